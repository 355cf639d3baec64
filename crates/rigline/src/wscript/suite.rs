//! The test functions of a script, and the `setup` that they share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use regex::Regex;
use rigline_lab::{Error, Lab, Prepared};
use rigline_report::{Diagnostic, Outcome};
use rigline_steps::Inputs;
use rigline_wscript::{Program, Signature};

use super::context::{BOOT_FAILED, Context};
use super::script::{Script, build, failure};
use super::{conclude, declarations, host_for, read, run_in};
use crate::{Kind, Reads, Scripts, Stop};

const PREFIX: &str = "test_";
const SETUP: &str = "setup";
const MAIN: &str = "main";
const ENTRY_POINT: &str = "entry-point";

/// How often a test that waits for another's set-up looks whether it was stopped.
const PATIENCE: Duration = Duration::from_millis(50);

/// A comment, or else a name that is declared or called.
static CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(?:^|\s)//.*|(\w+)\s*\(").expect("the pattern is sound"));

/// What a suite needs to know of a script.
pub(crate) struct Outline {
    pub tests: Vec<String>,
    /// The functions that nothing calls, and whose names nearly are those of tests.
    pub misnamed: Vec<String>,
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
    let source = read(path).ok()?;
    let program = build(&declarations(), &source).ok()?;
    let (tests, others): (Vec<_>, _) = program
        .functions()
        .partition(|it| it.name.starts_with(PREFIX));
    let misnamed = (others.into_iter())
        .filter(|it| looks_like_a_test(it) && !is_called(&it.name, source.text()));
    Some(Outline {
        tests: tests.into_iter().map(|it| it.name).collect(),
        misnamed: misnamed.map(|it| it.name).collect(),
        has_main: program.function(MAIN).is_some(),
        files: program.files().to_vec(),
    })
}

/// The function for [`run_test`], if a script that is one test as a whole cannot just be run: it is
/// a wscript that has no `main`, or has a `setup` that it does not call itself.
pub(crate) fn entry_of_whole(path: &Path) -> Option<&'static str> {
    Kind::of_file(path).filter(|kind| *kind == Kind::Wscript)?;
    let source = read(path).ok()?;
    let program = build(&declarations(), &source).ok()?;
    let expects_setup = program.function(SETUP).is_some() && !is_called(SETUP, source.text());
    (expects_setup || program.function(MAIN).is_none()).then_some(MAIN)
}

fn looks_like_a_test(function: &Signature) -> bool {
    let name = function.name.to_lowercase();
    let first_word = name.split('_').next().unwrap_or_default();
    takes_at_most_a_lab(function)
        && (name.starts_with("test") || strsim::osa_distance(first_word, "test") == 1)
}

fn takes_at_most_a_lab(function: &Signature) -> bool {
    let types = Vec::from_iter(function.params.iter().map(|param| &*param.type_name));
    matches!(types[..], [] | ["Lab"])
}

/// Whether the function occurs in more than its declaration.
fn is_called(function: &str, text: &str) -> bool {
    let names = CALL.captures_iter(text).filter_map(|it| it.get(1));
    names.filter(|name| name.as_str() == function).count() > 1
}

/// Runs one test function, on a fork of the lab as `setup` left it.
pub(crate) fn run_test(scripts: &Scripts, path: &Path, test: &str, slot: &SetupSlot) -> Outcome {
    let (journal, name) = (scripts.engine.journal(), path.display().to_string());
    let (cx, program) = match load(scripts, path, None) {
        Ok(loaded) => loaded,
        Err(problems) => {
            scripts.inputs.mask_secrets(journal);
            return journal.refuse(&name, problems);
        }
    };
    let has_setup = program.function(SETUP).is_some();
    with_named_variables(&scripts.inputs, path, &program).mask_secrets(journal);
    let script = match enter(&cx, program, test) {
        Ok(script) => script,
        Err(problem) => return journal.refuse(&name, vec![problem]),
    };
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

/// The inputs, with each variable that the script names counted as given, however short it is. A
/// `setup` that is cached reads nothing in this run, but may have left a secret in a machine.
fn with_named_variables(inputs: &Inputs, path: &Path, program: &Program) -> Inputs {
    let files = program.files().iter().map(PathBuf::as_path).chain([path]);
    let text = String::from_iter(files.flat_map(std::fs::read_to_string));
    let variables = inputs.process_env.clone().into_iter();
    let mut inputs = inputs.clone();
    (inputs.env_file).extend(variables.filter(|(name, _)| text.contains(&format!("\"{name}\""))));
    inputs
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
    let Some(entry) = program.function(name) else {
        return Err(match name {
            MAIN => Diagnostic::new(
                ENTRY_POINT,
                "the script has no `fn test_…` and no `fn main`",
            )
            .hint("Add one. If it is a module for scripts elsewhere, end its name in .wscript."),
            _ => unfit(format!("the script has no `fn {name}`")),
        }
        .at(cx.source.at(1, 1)));
    };
    let place = cx.places.locate(&entry.place);
    if !name.starts_with(PREFIX) && ![MAIN, SETUP].contains(&name) {
        let message = format!("`{name}` looks like a test, but would never run");
        let hint = format!("Start its name with `{PREFIX}`, call it, or remove it.");
        return Err(Diagnostic::new(ENTRY_POINT, message).hint(hint).at(place));
    }
    let says_how_it_went =
        matches!(&*entry.result, "unit" | "int") || entry.result.starts_with("Result");
    if takes_at_most_a_lab(&entry) && says_how_it_went {
        return Ok(Script::new(program, entry));
    }
    Err(unfit(format!("rigline cannot call `{entry}`")).at(place))
}

fn outcome_of(error: &Error) -> Outcome {
    match error {
        Error::Script(problem) if problem.kind == BOOT_FAILED => Outcome::Connection,
        Error::Script(problem) if problem.kind == ENTRY_POINT => Outcome::Parse,
        other => other.outcome(),
    }
}
