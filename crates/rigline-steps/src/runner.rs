//! The entry point: parses, lints and runs scripts over one set of variables and sessions.

mod execute;
mod loops;
mod run;
mod tool;

use std::any::Any;
use std::io;
use std::path::Path;

use rigline_report::{Diagnostic, Event, Journal, LintSummary, Outcome};
use rigline_wait::Cancel;

use crate::context::State;
use crate::parser::{Parser, Purpose};
use crate::session::{Kind, Sessions};
use crate::variables::Variables;
use crate::{Inputs, Language, Loader, Mode, Name, Script, Session, Tools, Value};
use run::Run;

/// Runs scripts. Variables and sessions last from one script to the next, so each test file gets
/// a runner of its own. Dropping it closes the sessions, newest first.
///
/// A path that ends in `.visc` is treated as that dialect, and any other as `.rig`.
pub struct Runner {
    sessions: Sessions,
    state: State,
    was_interrupted: bool,
}

impl Runner {
    /// When `cancel` fires, the running statement fails, the runner resets `cancel`, and the
    /// script skips to `CLEANUP`. When it fires again, the clean-up is skipped too.
    pub fn new(language: Language, inputs: Inputs, journal: Journal, cancel: Cancel) -> Self {
        let state = State {
            forced_mode: inputs.mode,
            variables: Variables::new(inputs, journal.clone()),
            language,
            tools: Tools::default(),
            journal,
            cancel,
            timeout: None,
            script_mode: Mode::default(),
            provided: Vec::new(),
            on_failure: None,
        };
        Self {
            sessions: Sessions::default(),
            state,
            was_interrupted: false,
        }
    }

    /// Gives verbs a value, such as the engine's settings, through [`crate::Context::provided`].
    pub fn provide(mut self, value: impl Any) -> Self {
        self.state.provided.push(Box::new(value));
        self
    }

    /// Gives `TOOL` these to call.
    pub fn with_tools(mut self, tools: Tools) -> Self {
        self.state.tools = tools;
        self
    }

    /// Starts with `session` open and active, as if the first verb that opens one had run.
    pub fn with_session<S: Session>(mut self, session: S) -> Self {
        let opened = self
            .sessions
            .open(&None, Kind::of::<S>(), S::OPENED_BY[0], || {
                Ok(Box::new(session))
            });
        opened.expect("nothing was open that could have broken");
        self
    }

    /// Has `listener` told the name of each input that a script reads, for [`Inputs::get`].
    pub fn on_read(mut self, listener: impl Fn(&str) + 'static) -> Self {
        self.state.variables.on_read(Box::new(listener));
        self
    }

    /// Shows `listener` the active session, if it is an `S`, right after a statement has failed.
    /// An interrupt is not such a failure.
    pub fn on_failure<S: Session>(mut self, listener: impl Fn(&S) + 'static) -> Self {
        let listener =
            move |session: &dyn Any| session.downcast_ref().into_iter().for_each(&listener);
        self.state.on_failure = Some(Box::new(listener));
        self
    }

    /// Parses and runs a file, and reports either its run or its refusal. If the file cannot be
    /// read, nothing is reported.
    pub fn run_file(&mut self, path: &Path, loader: &dyn Loader) -> io::Result<Outcome> {
        Ok(match self.parse(path, loader.read(path)?, loader) {
            Ok(script) => self.run(&script),
            Err(problems) => self
                .state
                .journal
                .refuse(&path.display().to_string(), problems),
        })
    }

    /// Checks a file and reports the result, also if the file cannot be read.
    pub fn lint_file(&self, path: &Path, loader: &dyn Loader) -> io::Result<Outcome> {
        let (journal, source_path) = (&self.state.journal, path.display().to_string());
        let bytes = loader.read(path).inspect_err(|error| {
            journal.emit(Event::LintSummary(LintSummary {
                source_path: source_path.clone(),
                ok: false,
                problems: 0,
                error: Some(match error.kind() {
                    io::ErrorKind::NotFound => "file-not-found",
                    _ => "file-unreadable",
                }),
            }));
        })?;
        let checked = self.parser(path, loader).parse(path, bytes, Purpose::Lint);
        Ok(journal.lint(&source_path, checked.err().unwrap_or_default()))
    }

    /// Parses `bytes` as the file `path`, with `loader` for its includes. It reports nothing, but
    /// tells the journal the secrets that it finds.
    pub fn parse(
        &self,
        path: &Path,
        bytes: Vec<u8>,
        loader: &dyn Loader,
    ) -> Result<Script, Vec<Diagnostic>> {
        self.parser(path, loader).parse(path, bytes, Purpose::Run)
    }

    /// Runs a script that this runner parsed, and reports it from its first step to its summary.
    pub fn run(&mut self, script: &Script) -> Outcome {
        self.state.variables.restart();
        let mut run = Run::new(script, &mut self.state, &mut self.sessions);
        let outcome = run.all_steps();
        self.was_interrupted = run.interrupts > 0;
        outcome
    }

    /// Whether the `Cancel` fired during the last run.
    pub fn was_interrupted(&self) -> bool {
        self.was_interrupted
    }

    /// The variables, in no order.
    pub fn variables(&self) -> impl Iterator<Item = (&Name, &Value)> {
        self.state.variables.values()
    }

    /// The active session's state, as reports record it.
    pub fn snapshot(&self) -> serde_json::Map<String, serde_json::Value> {
        self.sessions.snapshot()
    }

    /// The names that a statement could use now: `@sessions`, tools, and the active session's own.
    pub fn live_names(&mut self) -> Vec<String> {
        let own = self.sessions.navigation().map(|it| it.names());
        let sessions = self.sessions.names().map(|name| format!("@{name}"));
        let tools = self.state.tools.names().map(Name::to_string);
        sessions
            .chain(tools)
            .chain(own.unwrap_or_default())
            .collect()
    }

    fn parser<'a>(&'a self, path: &Path, loader: &'a dyn Loader) -> Parser<'a> {
        Parser::new(path, loader, &self.state, &self.sessions)
    }
}
