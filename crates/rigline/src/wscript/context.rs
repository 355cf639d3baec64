//! What the host functions of one run share.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rigline_lab::Member;
use rigline_report::{Diagnostic, Evidence, Journal, Source};
use rigline_steps::Inputs;
use rigline_wscript::Call;

use super::environment::Environment;
use super::places::Places;
use crate::script::folder_of;
use crate::{Cancel, Deadline, Engine, Reads};

/// A result as a script sees it.
pub(super) type Answer<T = ()> = Result<T, String>;

/// A result whose error has the script's text as its message, and the evidence besides.
pub(super) type Attempt<T = ()> = Result<T, Diagnostic>;

/// The kind of an error that means that a machine could not be booted.
pub(super) const BOOT_FAILED: &str = "machine-boot";

/// The limit of a call that has none of its own, and takes only moments on a sound machine.
const USUAL_LIMIT: Duration = Duration::from_secs(120);

pub(super) struct Context {
    pub engine: Engine,
    pub cancel: Cancel,
    pub source: Source,
    pub places: Places,
    pub environment: Arc<Environment>,
    /// What `process::args` gives.
    pub args: Vec<String>,
    /// The machine that the script sets up, if it is a set-up.
    pub setting_up: Option<Member>,
    /// Numbers the names of forks.
    pub forks: AtomicU32,
    /// The latest error that the script was given. If the script ends with it, the report shows
    /// its evidence.
    pub last_error: Mutex<Option<Diagnostic>>,
    /// Crashes and failed boots, which fail the run whatever the script makes of them.
    pub breakdowns: Mutex<Vec<Diagnostic>>,
}

impl Context {
    /// `reads` is given if the result of the run may be cached.
    pub fn new(
        source: Source,
        engine: &Engine,
        inputs: &Inputs,
        reads: Option<&Reads>,
        cancel: &Cancel,
    ) -> Self {
        Self {
            engine: engine.clone(),
            cancel: cancel.clone(),
            places: Places::starting_with(&source),
            source,
            environment: Arc::new(Environment {
                inputs: inputs.clone(),
                journal: engine.journal().clone(),
                reads: reads.cloned(),
                own: Mutex::default(),
            }),
            args: Vec::new(),
            setting_up: None,
            forks: AtomicU32::new(0),
            last_error: Mutex::default(),
            breakdowns: Mutex::default(),
        }
    }

    /// Where relative paths on the host start.
    pub fn folder(&self) -> &Path {
        folder_of(self.source.path().as_ref())
    }

    pub fn reads(&self) -> Option<&Reads> {
        self.environment.reads.as_ref()
    }

    pub fn journal(&self) -> &Journal {
        self.engine.journal()
    }

    /// Does a script's call, and credits what the engine reports meanwhile to the call's line.
    pub fn answer<T>(&self, call: &Call, work: impl FnOnce() -> Attempt<T>) -> Answer<T> {
        let location = self.places.locate(&call.place());
        self.journal().at(location.clone());
        work().map_err(|error| {
            let text = error.message.clone();
            let error = error.or_at(&location);
            (self.journal()).evidence(|| Evidence::CallError(Box::new(error.clone())));
            *self.last_error.lock() = Some(error);
            text
        })
    }

    /// Like [`Context::answer`], for the parts of the engine that do not write to the journal.
    pub fn record<T>(
        &self,
        call: &Call,
        (subject, action, detail): (&str, &'static str, impl Display),
        work: impl FnOnce() -> Attempt<T>,
    ) -> Answer<T> {
        let start = Instant::now();
        let answer = self.answer(call, work);
        (self.journal()).action(subject, action, detail, start.elapsed(), answer.is_ok());
        answer
    }

    /// A script's timeout. A negative one is no time at all.
    pub fn within(&self, seconds: i64) -> Deadline {
        self.cancel
            .deadline(Duration::from_secs(at_least_zero(seconds)))
    }

    pub fn soon(&self) -> Deadline {
        self.cancel.deadline(USUAL_LIMIT)
    }

    /// For work that grows with the size of a machine or a file.
    pub fn eventually(&self) -> Deadline {
        self.cancel.deadline(Duration::MAX)
    }

    /// Says that the result depends on something that cannot be checked later.
    pub fn forbid_caching(&self) {
        // No environment has a variable with `=` in its name, so this never matches.
        let reading = |reads: &Reads| reads.variable("what the host's programs read=", Some(""));
        self.reads().into_iter().for_each(reading);
    }

    /// The host's path for a file that is about to be read.
    pub fn input(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.folder().join(path);
        self.reads().inspect(|reads| reads.file(&path));
        path
    }
}

pub(super) fn at_least_zero(number: i64) -> u64 {
    number.try_into().unwrap_or(0)
}

pub(super) fn milliseconds(number: i64) -> Duration {
    Duration::from_millis(at_least_zero(number))
}

/// An error that has no evidence.
pub(super) fn plain(error: impl Display) -> Diagnostic {
    Diagnostic::new("script-error", error.to_string())
}

/// The same evidence under the words that scripts know.
pub(super) fn reworded(evidence: Diagnostic, message: String) -> Diagnostic {
    Diagnostic {
        message,
        ..evidence
    }
}

pub(super) fn from_lab(error: rigline_lab::Error) -> Diagnostic {
    let evidence = error.diagnostics().pop().unwrap_or_else(|| plain(""));
    reworded(evidence, error.to_string())
}
