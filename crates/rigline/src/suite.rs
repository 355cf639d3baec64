//! Scripts as a suite: finding the tests, and running each on machines of its own.
//!
//! [`find`] gives the tests, a [`ScriptTests`] runs them, and a [`Schedule`] says when.

mod find;
pub(crate) mod outline;

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use rigline_report::{Diagnostic, Journal, Outcome};
use rigline_trace::Trace;

pub use find::{FindError, Found, find, find_for};
pub use rigline_suite::*;

use crate::wscript::{self, SetupSlot};
use crate::{Scripts, Spares};

/// What one test is expected to need, with the fork that is prepared for the next.
const BYTES_PER_JOB: usize = 768 << 20;

/// How many scripts' set-ups are held. The tests of one script start one after another.
const HELD_SETUPS: usize = 16;

/// Runs each test with a journal, secrets and machines of its own.
pub struct ScriptTests {
    scripts: Scripts,
    jobs: NonZeroUsize,
    traces: Traces,
    spares: Arc<Spares>,
    setups: Mutex<VecDeque<(PathBuf, Arc<SetupSlot>)>>,
}

/// Which tests leave a trace, and where.
#[derive(Debug, Clone)]
pub struct Traces {
    /// Below it, traces lie as their scripts do.
    pub folder: PathBuf,
    /// Whether a test that passes leaves one too.
    pub of_all: bool,
}

impl ScriptTests {
    /// Tests run with the settings of `scripts`, `jobs` at a time.
    pub fn new(scripts: Scripts, jobs: NonZeroUsize, traces: Traces) -> Self {
        Self {
            scripts,
            jobs,
            traces,
            spares: Arc::default(),
            setups: Mutex::default(),
        }
    }

    fn run_with(&self, scripts: &Scripts, test: &Test) -> Outcome {
        let file = &test.file;
        let function = test.function.as_deref();
        match function.or_else(|| wscript::entry_of_whole(file)) {
            Some(name) => wscript::run_test(scripts, file, name, &self.setup_of(file)),
            None => scripts.run(file).unwrap_or_else(|error| {
                let problem = Diagnostic::new("resolve-file", error.to_string());
                (scripts.engine.journal()).refuse(&test.name(), vec![problem])
            }),
        }
    }

    fn setup_of(&self, script: &Path) -> Arc<SetupSlot> {
        let mut setups = self.setups.lock();
        if let Some((_, slot)) = setups.iter().find(|(path, _)| path == script) {
            return Arc::clone(slot);
        }
        let slot = Arc::default();
        setups.push_front((script.to_owned(), Arc::clone(&slot)));
        setups.truncate(HELD_SETUPS);
        slot
    }
}

impl Runner for ScriptTests {
    fn run(&self, mut attempt: Attempt) -> Ran {
        let trace = Trace::new(attempt.case.to_string());
        attempt.sinks.push(trace.sink());
        let (path, journal) = (self.traces.path(&attempt), Journal::new(attempt.sinks));
        let engine = self.scripts.engine.clone().with_spares(&self.spares);
        let scripts = Scripts {
            engine: engine.with_journal(journal.clone()),
            cancel: attempt.cancel,
            ..self.scripts.clone()
        };
        let outcome = self.run_with(&scripts, &attempt.case.test);
        if outcome.is_ok() && !self.traces.of_all {
            // That of an earlier failure would mislead.
            let _ = fs::remove_file(path);
            return outcome.into();
        }
        let saved = trace.save(&path, &journal).inspect_err(|error| {
            journal.notice(format_args!("cannot write {}: {error}", path.display()));
        });
        let trace = saved.is_ok().then_some(path);
        Ran { outcome, trace }
    }

    fn expect(&self, waiting: usize) {
        self.spares.allow(waiting.min(self.jobs.get()));
    }
}

impl Traces {
    fn path(&self, Attempt { case, number, .. }: &Attempt) -> PathBuf {
        let inside = case.test.file.components().filter_map(|part| match part {
            Component::Normal(name) => Some(name),
            Component::ParentDir => Some("__".as_ref()),
            _ => None,
        });
        let mut path = self.folder.join(PathBuf::from_iter(inside));
        let endings = [
            case.test.function.clone(),
            case.round.map(|round| round.to_string()),
            (*number > 1).then(|| format!("attempt-{number}")),
            Some("html".to_owned()),
        ];
        for ending in endings.into_iter().flatten() {
            path.add_extension(ending);
        }
        path
    }
}

/// How many tests this host can run at once: one a core, as far as the free memory goes.
pub fn usual_jobs() -> NonZeroUsize {
    let cores = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let fitting = free_memory().map_or(usize::MAX, |bytes| bytes / BYTES_PER_JOB);
    cores.min(NonZeroUsize::new(fitting).unwrap_or(NonZeroUsize::MIN))
}

/// The host's, or the limit of the container that this runs in if that is less.
fn free_memory() -> Option<usize> {
    let number_after = |file: &str, label: &str| -> Option<usize> {
        let text = fs::read_to_string(file).ok()?;
        let (_, rest) = text.split_once(label)?;
        rest.split_whitespace().next()?.parse().ok()
    };
    let free = number_after("/proc/meminfo", "MemAvailable:")? << 10;
    Some(free.min(number_after("/sys/fs/cgroup/memory.max", "").unwrap_or(usize::MAX)))
}
