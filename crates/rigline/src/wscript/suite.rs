//! The test functions of a script, and the `setup` that they share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigline_lab::{Error, Lab, Prepared};
use rigline_report::{Diagnostic, Outcome};
use rigline_wscript::Program;

use super::context::{BOOT_FAILED, Context};
use super::script::{Script, build, failure};
use super::{conclude, declarations, host_for, read, run_in};
use crate::{Reads, Scripts, Stop};

const PREFIX: &str = "test_";
const SETUP: &str = "setup";
const ENTRY_POINT: &str = "entry-point";

/// How often a test that waits for another's set-up looks whether it was stopped.
const PATIENCE: Duration = Duration::from_millis(50);

/// What a suite needs to know of a script.
pub(crate) struct Outline {
    pub tests: Vec<String>,
    pub has_main: bool,
    /// The files that it imports, and its own.
    pub files: Vec<PathBuf>,
}

/// Where the tests of one script keep the result of its `setup`, so that it runs only once even if
/// the cache cannot vouch for it.
pub(crate) type SetupSlot = Mutex<SetupState>;

#[derive(Default)]
pub(crate) enum SetupState {
    #[default]
    NotRun,
    Done(Prepared),
    /// The name of the test that saw it fail. Only that test's journal knows its secrets.
    FailedFor(String),
}

/// There is none for a script that does not compile.
pub(crate) fn outline(path: &Path) -> Option<Outline> {
    let program = build(&declarations(), &read(path).ok()?).ok()?;
    let names = program.functions().map(|function| function.name);
    Some(Outline {
        tests: names.filter(|name| name.starts_with(PREFIX)).collect(),
        has_main: program.function("main").is_some(),
        files: program.files().to_vec(),
    })
}

/// Runs one test function, on a fork of the lab as `setup` left it.
pub(crate) fn run_test(scripts: &Scripts, path: &Path, test: &str, slot: &SetupSlot) -> Outcome {
    let (journal, name) = (scripts.engine.journal(), path.display().to_string());
    scripts.inputs.mask_secrets(journal);
    let (cx, program) = match load(scripts, path, None) {
        Ok(loaded) => loaded,
        Err(problems) => return journal.refuse(&name, problems),
    };
    let has_setup = program.function(SETUP).is_some();
    let script = match enter(&cx, program, test) {
        Ok(script) => script,
        Err(problem) => return journal.refuse(&name, vec![problem]),
    };
    if has_setup {
        mask_named_secrets(&cx);
    }
    let (host, cancel) = (scripts.host(), &scripts.cancel);
    let lab = match has_setup {
        true => Some(prepared(scripts, path, test, slot).and_then(|it| it.fork(host, cancel))),
        false => (script.takes_lab()).then(|| Lab::for_script(path, host, cancel)),
    };
    let (problems, ended) = match lab.transpose() {
        Ok(lab) => run_in(&cx, script, lab, scripts),
        Err(error) => (error.diagnostics(), outcome_of(&error).into()),
    };
    conclude(journal, name, problems, ended).outcome
}

fn prepared(
    scripts: &Scripts,
    path: &Path,
    test: &str,
    slot: &SetupSlot,
) -> Result<Prepared, Error> {
    let mut slot = loop {
        match slot.try_lock_for(PATIENCE) {
            Some(slot) => break slot,
            None if scripts.cancel.is_cancelled() => return Err(Stop::Cancelled.into()),
            None => {}
        }
    };
    match &*slot {
        SetupState::Done(prepared) => return Ok(prepared.clone()),
        // That test's own retry tries again.
        SetupState::FailedFor(other) if other != test => {
            let message = format!("`{SETUP}` has failed; the report of {other} says why.");
            return Err(Error::Script(
                Diagnostic::new("state-setup-failed", message).into(),
            ));
        }
        _ => {}
    }
    let setup = |lab: &Lab, reads: &Reads| {
        let loaded = load(scripts, path, Some(reads));
        let (cx, program) = loaded.map_err(|mut problems| problems.remove(0))?;
        let script = enter(&cx, program, SETUP)?;
        script.record_files(path, reads);
        let result = script.call(&cx, None, Some(lab));
        let breakdown = cx.breakdowns.lock().pop();
        let problem = match result {
            Ok(0) => breakdown,
            Ok(code) => Some(failure(
                &cx,
                format_args!("{SETUP} exited with code {code}"),
            )),
            Err(problem) => Some(problem),
        };
        problem
            .inspect(|problem| scripts.failed_in(lab, Some(problem)))
            .map_or(Ok(()), |problem| Err(Box::new(problem)))
    };
    let prepared = Prepared::new(path, scripts.host(), &scripts.cancel, setup);
    *slot = match &prepared {
        Ok(prepared) => SetupState::Done(prepared.clone()),
        Err(_) => SetupState::FailedFor(test.to_owned()),
    };
    prepared
}

/// A secret is masked once it is read, but a `setup` that is cached reads nothing in this run, and
/// may have left one in a machine.
fn mask_named_secrets(cx: &Context) {
    for literal in cx.source.text().split('"') {
        cx.environment.get(literal);
    }
}

fn load(
    scripts: &Scripts,
    path: &Path,
    reads: Option<&Reads>,
) -> Result<(Arc<Context>, Program), Vec<Diagnostic>> {
    let source = read(path).map_err(|problem| vec![problem])?;
    let (engine, inputs, cancel) = (&scripts.engine, &scripts.inputs, &scripts.cancel);
    let cx = Arc::new(Context::new(source, engine, inputs, reads, cancel));
    build(&host_for(&cx), &cx.source).map(|program| (cx, program))
}

/// A function that returned `false` or `None` would otherwise pass.
fn enter(cx: &Context, program: Program, name: &str) -> Result<Script, Diagnostic> {
    let unfit = |message: String| {
        let hint = format!("Write `fn {name}(lab: Lab)`, which may return a `Result`.");
        Diagnostic::new(ENTRY_POINT, message).hint(hint)
    };
    let missing = || unfit(format!("the script has no `fn {name}`"));
    let entry = program.function(name).ok_or_else(missing)?;
    let types = Vec::from_iter(entry.params.iter().map(|param| &*param.type_name));
    let says_how_it_went =
        matches!(&*entry.result, "unit" | "int") || entry.result.starts_with("Result");
    if matches!(types[..], [] | ["Lab"]) && says_how_it_went {
        return Ok(Script::new(program, entry));
    }
    Err(unfit(format!("rigline cannot call `{entry}`")).at(cx.places.locate(&entry.place)))
}

fn outcome_of(error: &Error) -> Outcome {
    match error {
        Error::Script(problem) if problem.kind == BOOT_FAILED => Outcome::Connection,
        Error::Script(problem) if problem.kind == ENTRY_POINT => Outcome::Parse,
        other => other.outcome(),
    }
}
