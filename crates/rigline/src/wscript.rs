//! wscript with the lab API bound to the engine.
//!
//! A host function only converts values and words errors; waiting and matching are the engine's.

mod agent;
mod context;
mod environment;
mod lab;
mod machine;
mod places;
mod records;
mod screen;
mod script;
mod segment;
mod setup;
mod standard;
mod suite;
mod term;

use std::path::Path;
use std::sync::Arc;

use rigline_lab::{Call, Entry, Lab, Member, ScriptRunner};
use rigline_report::{Diagnostic, Event, Journal, LintSummary, Outcome, RunSummary, Source};
use rigline_steps::{Disk, Inputs, Loader};
use rigline_wscript::{Host, Severity};

pub(crate) use setup::WscriptSetup;
pub(crate) use suite::{SetupSlot, entry_of_whole, outline, run_test};

use self::context::{BOOT_FAILED, Context};
use self::environment::{Environment, given_variable};
use self::places::Places;
use self::script::{Script, failure_of, with_vmlab};
use crate::{Cancel, Ended, Scripts};

/// Runs and checks the scripts of a lab.
#[derive(Debug, Clone)]
pub struct Wscript {
    inputs: Inputs,
}

impl Wscript {
    /// Scripts take their environment from `inputs`.
    pub fn new(inputs: Inputs) -> Self {
        Self { inputs }
    }

    /// The text of a `.wscripti` file that declares the standard modules and the lab API.
    pub fn interface() -> String {
        declarations().interface()
    }

    /// The lab API as Markdown, with a section for each type and module.
    pub fn reference() -> String {
        declarations().reference()
    }

    fn call(&self, call: Call<'_>, setting_up: Option<Member>) -> Result<(), Box<Diagnostic>> {
        let path = call.path.display();
        match self.exit_code(call, setting_up)? {
            0 => Ok(()),
            code => Err(failure_of(path, format_args!("it exited with code {code}")).into()),
        }
    }

    fn exit_code(&self, call: Call<'_>, setting_up: Option<Member>) -> Result<u8, Box<Diagnostic>> {
        let Call {
            path,
            lab,
            event,
            reads,
            cancel,
            ..
        } = call;
        let entry = if event.is_some() {
            Entry::Handle
        } else {
            Entry::Main
        };
        let cx = Context::new(read(path)?, lab.engine(), &self.inputs, Some(reads), cancel);
        let cx = Arc::new(Context { setting_up, ..cx });
        let script = compile(&cx, entry).map_err(|mut problems| problems.remove(0))?;
        script.record_files(path, reads);
        Ok(script.call(&cx, event, Some(&lab))?)
    }
}

impl ScriptRunner for Wscript {
    fn check(&self, path: &Path, entry: Entry) -> Vec<Diagnostic> {
        let source = read(path).map_err(|problem| vec![problem]);
        let script = source.and_then(|source| Script::compile(&declarations(), &source, entry));
        script.err().unwrap_or_default()
    }

    fn run(&self, call: Call<'_>) -> Result<(), Box<Diagnostic>> {
        self.call(call, None)
    }

    fn run_command(&self, call: Call<'_>) -> Result<u8, Box<Diagnostic>> {
        self.exit_code(call, None)
    }

    fn variable(&self, name: &str) -> Option<String> {
        given_variable(&self.inputs, name)
    }
}

/// Runs a script as `rigline run` does. Only a `main` that takes a lab is given one.
pub(crate) fn run(scripts: &Scripts, path: &Path, content: Vec<u8>) -> Ended {
    let (journal, name) = (scripts.engine.journal(), path.display().to_string());
    let cx = match rigline_steps::decode(path, content) {
        Ok(source) => Context::new(
            source,
            &scripts.engine,
            &scripts.inputs,
            None,
            &scripts.cancel,
        ),
        Err(problem) => return journal.refuse(&name, vec![problem]).into(),
    };
    let cx = Arc::new(Context {
        args: scripts.args.clone(),
        ..cx
    });
    let script = match compile(&cx, Entry::Main) {
        Ok(script) => script,
        Err(problems) => return journal.refuse(&name, problems).into(),
    };
    for warning in script.warnings(&cx) {
        journal.notice(warning.to_string().lines().next().unwrap_or_default());
    }
    let lab = script
        .takes_lab()
        .then(|| Lab::for_script(path, scripts.host(), &scripts.cancel));
    let (problems, ended) = match lab.transpose() {
        Ok(lab) => run_in(&cx, script, lab, scripts),
        Err(error) => (error.diagnostics(), error.outcome().into()),
    };
    conclude(journal, name, problems, ended)
}

fn conclude(journal: &Journal, name: String, problems: Vec<Diagnostic>, ended: Ended) -> Ended {
    for diagnostic in problems {
        journal.emit(Event::RunDiagnostic { diagnostic });
    }
    journal.emit(Event::RunSummary(RunSummary::new(name, ended.outcome)));
    ended
}

fn run_in(
    cx: &Arc<Context>,
    script: Script,
    lab: Option<Lab>,
    scripts: &Scripts,
) -> (Vec<Diagnostic>, Ended) {
    let result = script.call(cx, None, lab.as_ref());
    if let Some(lab) = lab {
        lab.machines()
            .iter()
            .for_each(|member| machine::note_crash(member, cx));
        if result != Ok(0) {
            scripts.failed_in(&lab, result.as_ref().err());
        }
        lab.close();
    }
    let mut problems = Vec::from_iter(result.clone().err());
    for breakdown in cx.breakdowns.lock().drain(..) {
        if !problems
            .iter()
            .any(|told| told.kind == BOOT_FAILED && told.message.contains(&breakdown.message))
        {
            problems.push(breakdown);
        }
    }
    let ended = match result {
        _ if problems.iter().any(|problem| problem.kind == BOOT_FAILED) => {
            Outcome::Connection.into()
        }
        Ok(0) if problems.is_empty() => Outcome::Passed.into(),
        Ok(exit_code @ 1..) => Ended {
            outcome: Outcome::Failed,
            exit_code,
        },
        _ => Outcome::Failed.into(),
    };
    (problems, ended)
}

/// Checks a script, which need not have a `main`. Warnings are shown, and fail nothing.
pub(crate) fn lint(journal: &Journal, path: &Path, content: Vec<u8>) -> Outcome {
    let source_path = path.display().to_string();
    let source = match rigline_steps::decode(path, content) {
        Ok(source) => source,
        Err(problem) => return journal.lint(&source_path, vec![problem]),
    };
    let places = Places::starting_with(&source);
    let found = with_vmlab(
        &source,
        |text| declarations().check_source(path, text),
        |it| Some(it),
    );
    let (errors, warnings): (Vec<_>, Vec<_>) =
        found.iter().partition(|it| it.severity == Severity::Error);
    for problem in errors.iter().chain(&warnings) {
        journal.emit(Event::LintDiagnostic {
            diagnostic: places.problem(problem),
        });
    }
    let ok = errors.is_empty();
    journal.emit(Event::LintSummary(LintSummary {
        source_path,
        ok,
        problems: errors.len(),
        error: None,
    }));
    if ok { Outcome::Passed } else { Outcome::Parse }
}

fn compile(cx: &Arc<Context>, entry: Entry) -> Result<Script, Vec<Diagnostic>> {
    Script::compile(&host_for(cx), &cx.source, entry)
}

fn host_for(cx: &Arc<Context>) -> Host {
    let mut host = api(&cx.environment, &cx.cancel);
    standard::replace(&mut host, cx);
    host
}

fn read(path: &Path) -> Result<Source, Diagnostic> {
    let content = Disk.read(path).map_err(|error| {
        Diagnostic::new(
            "resolve-file",
            format!("Cannot read {}: {error}.", path.display()),
        )
    })?;
    rigline_steps::decode(path, content)
}

/// The API for a script that is only checked.
fn declarations() -> Host {
    api(&Arc::default(), &Cancel::default())
}

fn api(environment: &Arc<Environment>, cancel: &Cancel) -> Host {
    let mut host = Host::new();
    environment::register(&mut host, environment, cancel);
    for register in [
        lab::register,
        machine::register,
        agent::register,
        screen::register,
        term::register,
        segment::register,
        records::register,
    ] {
        register(&mut host);
    }
    host
}
