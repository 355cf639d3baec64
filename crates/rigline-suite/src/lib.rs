//! Runs tests as a suite: side by side, with retries and time limits, into reports.
//!
//! It knows nothing of machines or languages. A [`Runner`] makes one [`Attempt`] at a [`Test`],
//! and writes to a journal. [`Schedule::run`] decides what runs when, and tells each [`Reporter`].

mod console;
mod ndjson;
mod record;
mod report;
mod schedule;
mod select;
mod verdict;

use std::io;
use std::path::PathBuf;

use rigline_report::{Outcome, Sink};
use rigline_wait::Cancel;

pub use console::{Detail, SuiteConsole};
pub use ndjson::SuiteNdjson;
pub use record::{Record, Step};
pub use report::{Report, ReportError, ReportTarget};
pub use schedule::Schedule;
pub use select::{Selection, Shard, ShardError};
pub use verdict::{Case, Finished, Summary};

/// Something that passes or fails as a whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Test {
    /// Its script, as the user would name it.
    pub file: PathBuf,
    /// Which of the script's functions it is, unless it is the whole script.
    pub function: Option<String>,
    /// Whether it must not run beside another that says the same.
    pub is_serial: bool,
}

impl Test {
    /// `FILE`, or `FILE::FUNCTION`.
    pub fn name(&self) -> String {
        match &self.function {
            Some(function) => format!("{}::{function}", self.file.display()),
            None => self.file.display().to_string(),
        }
    }
}

/// Runs tests, each on a thread of its own.
pub trait Runner: Send + Sync {
    /// Runs a test to its end. It may panic.
    fn run(&self, attempt: Attempt) -> Ran;

    /// Hears how many tests have yet to start, to prepare for them.
    fn expect(&self, _waiting: usize) {}
}

/// One go at a test.
pub struct Attempt {
    /// What to run.
    pub case: Case,
    /// 1, and more for a retry.
    pub number: u32,
    /// What its journal must write to.
    pub sinks: Vec<Box<dyn Sink>>,
    /// Fires once to stop the test, and again to stop its clean-up.
    pub cancel: Cancel,
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ran {
    /// Whether it passed, and if not, why.
    pub outcome: Outcome,
    /// The trace that was written of it.
    pub trace: Option<PathBuf>,
}

impl From<Outcome> for Ran {
    fn from(outcome: Outcome) -> Self {
        let trace = None;
        Self { outcome, trace }
    }
}

/// Follows a suite. All calls come from one thread.
pub trait Reporter {
    /// An attempt starts. The sink, if there is one, gets its events.
    fn started(&mut self, _case: &Case, _attempt: u32) -> Option<Box<dyn Sink>> {
        None
    }

    /// An attempt has ended.
    fn attempted(&mut self, _case: &Case, _attempt: u32, _record: &Record) {}

    /// A test has had its last attempt, or will have none.
    fn finished(&mut self, _test: &Finished) {}

    /// Time has passed.
    fn tick(&mut self, _so_far: &Summary, _running: &[&Case]) {}

    /// The suite is over.
    fn close(&mut self, summary: &Summary) -> io::Result<()>;
}
