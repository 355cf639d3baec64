//! `rigline repl`: steps typed live, over one set of sessions and variables.

mod history;
mod prompt;

use std::fs;
use std::path::Path;

use clap::Args;
use rigline::Cancel;
use rigline::report::{Console, Event, Format, Journal, Json, Status, inert};
use rigline::steps::{self, Disk, Loader, Runner};

use super::run::Common;
use super::{Failure, say};
use prompt::Prompt;

/// Each line is a script of this name, so it goes on after a failure.
const LINE_NAME: &str = "repl.visc";

/// The syntax and summary of each command.
const COMMANDS: [(&str, &str); 9] = [
    (":help", "Lists these commands."),
    (":verbs", "Lists the verbs and subjects."),
    (":vars", "Lists the variables."),
    (":state", "Says where the app session is."),
    (":snapshot", "Prints all its state as JSON."),
    (":load FILE", "Runs a script in these sessions."),
    (
        ":save FILE [--raw]",
        "Writes the lines so far as a script; only --raw keeps their secrets.",
    ),
    (":quit", "Ends, as Ctrl-D does."),
    (":exit", "The same."),
];

#[derive(Args)]
pub struct Repl {
    #[command(flatten)]
    common: Common,
}

struct Conversation {
    runner: Runner,
    journal: Journal,
    cancel: Cancel,
    /// `--app`, which a saved script must know too.
    app: Option<String>,
    /// The lines that parsed.
    script: String,
}

impl Repl {
    pub fn run(self) -> Result<u8, Failure> {
        if self.common.json {
            return Err(Failure::usage(
                "the REPL has no --json; :snapshot prints its state",
            ));
        }
        let console = Console::stdout()
            .with_actions(self.common.verbose)
            .answering();
        let journal = Journal::new(vec![Box::new(Status::stderr()), Box::new(console)]);
        let mut scripts = self.common.scripts(Format::Console)?;
        scripts.engine = scripts.engine.with_journal(journal.clone());
        scripts.inputs.mask_secrets(&journal);
        // The other signals end the process, and all that it has started with it.
        signal_hook::flag::register(signal_hook::consts::SIGINT, scripts.cancel.flag())
            .map_err(Failure::other)?;
        let mut conversation = Conversation {
            runner: scripts
                .step_runner(LINE_NAME.as_ref())
                .provide(scripts.app.clone()),
            journal,
            cancel: scripts.cancel,
            app: scripts.app.url,
            script: String::new(),
        };
        let mut prompt = Prompt::new().map_err(Failure::other)?;
        while let Some(line) = prompt
            .read(&mut conversation.runner)
            .map_err(Failure::other)?
        {
            match conversation.answer(line.trim()) {
                Ok(true) => prompt.remember(&line, &conversation.journal),
                Ok(false) => break,
                Err(problem) => conversation.print(&format!("error: {problem}")),
            }
        }
        Ok(0)
    }
}

impl Conversation {
    /// Says whether to go on.
    fn answer(&mut self, line: &str) -> Result<bool, String> {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match &*command.to_lowercase() {
            ":quit" | ":exit" => return Ok(false),
            ":help" => {
                let rows = COMMANDS.map(|(syntax, summary)| vec![syntax.into(), summary.into()]);
                super::table(&rows).iter().for_each(say);
            }
            ":verbs" => say(steps::language().help().trim_end()),
            ":vars" => self.print(&self.variables()),
            ":state" => self.print(&state(&self.runner.snapshot().into())),
            ":snapshot" => self.print(&format!("{:#}", Json::from(self.runner.snapshot()))),
            ":load" => {
                let path = file(rest)?;
                let text = Disk
                    .read(path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                self.play(path, text);
            }
            ":save" => self.save(rest)?,
            _ if command.starts_with(':') => {
                return Err(format!("there is no {command}; :help lists the commands"));
            }
            _ if line.starts_with("###") => self.script.extend([line, "\n"]),
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => self.play(LINE_NAME.as_ref(), line.into()),
        }
        Ok(true)
    }

    fn play(&mut self, path: &Path, text: Vec<u8>) {
        match self.runner.parse(path, text.clone(), &Disk) {
            Ok(script) => {
                let source = steps::decode(path, text).expect("it has parsed");
                self.script.extend([source.text().trim_end(), "\n"]);
                self.cancel.reset();
                self.runner.run(&script);
            }
            Err(problems) => {
                (problems.into_iter())
                    .for_each(|diagnostic| self.journal.emit(Event::RunDiagnostic { diagnostic }));
            }
        }
    }

    fn save(&self, words: &str) -> Result<(), String> {
        let raw = words
            .trim()
            .strip_suffix("--raw")
            .or(words.trim().strip_prefix("--raw"));
        let path = file(raw.unwrap_or(words))?;
        let (script, variables) = match raw {
            Some(_) => (self.script.clone(), Vec::new()),
            None => steps::without_secrets(&self.script, &self.journal),
        };
        let app = self
            .app
            .iter()
            .map(|url| format!("@app = {}\n", Json::from(&**url)));
        fs::write(path, String::from_iter(app.chain([script])))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        let needs =
            (!variables.is_empty()).then(|| format!("; to run it, set {}", variables.join(", ")));
        self.print(&format!(
            "saved {}{}",
            path.display(),
            needs.unwrap_or_default()
        ));
        Ok(())
    }

    fn variables(&self) -> String {
        let mut lines =
            Vec::from_iter(
                self.runner
                    .variables()
                    .map(|(name, value)| match name.is_secret() {
                        true => format!("@{name} = ***"),
                        false => format!("@{name} = {}", Json::from(value)),
                    }),
            );
        lines.sort();
        lines.join("\n")
    }

    /// What a server or a guest has said must neither show secrets nor steer the terminal.
    fn print(&self, text: &str) {
        say(inert(&self.journal.redact(text)));
    }
}

fn file(words: &str) -> Result<&Path, String> {
    let name = words.trim().trim_matches('"');
    (!name.is_empty())
        .then_some(name.as_ref())
        .ok_or("name a file".into())
}

fn state(snapshot: &Json) -> String {
    let text = |json: &Json| json.as_str().map_or_else(|| json.to_string(), Into::into);
    let (session, record, query) = (&snapshot["session"], &snapshot["po"], &snapshot["query"]);
    let mut lines = vec![match session {
        Json::Null => "not signed in".into(),
        _ => format!(
            "signed in: {} at {}",
            text(&session["user"]),
            text(&session["uri"])
        ),
    }];
    if let Some(frames) = snapshot["navStack"].as_array() {
        let names = Vec::from_iter(frames.iter().map(|frame| text(&frame["name"])));
        lines.push(format!("open: {}", names.join(" > ")));
    }
    if !query.is_null() {
        let (total, selected) = (&query["totalItems"], &query["selectedCount"]);
        lines.push(format!(
            "query: {}, {total} rows, {selected} selected",
            text(&query["name"])
        ));
    }
    if !record.is_null() {
        let edit = if record["isInEdit"] == true {
            ", in edit"
        } else {
            ""
        };
        lines.push(format!(
            "record: {} {}{edit}",
            text(&record["type"]),
            text(&record["objectId"])
        ));
    }
    lines.join("\n")
}
