//! What became of each test, and of the suite.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rigline_report::Outcome;
use serde::Serialize;

use crate::{Record, Test};

/// A test's place in a run. A test that is repeated has several.
#[derive(Debug, Clone)]
pub struct Case {
    /// Its position in the reports, from 0.
    pub index: usize,
    /// What runs.
    pub test: Arc<Test>,
    /// Which repetition it is, from 1, if there are several.
    pub round: Option<u32>,
}

impl Case {
    /// `name`, told apart from that of the other repetitions.
    pub(crate) fn numbered(&self, name: &str) -> String {
        match self.round {
            Some(round) => format!("{name} [{round}]"),
            None => name.to_owned(),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.numbered(&self.test.name()))
    }
}

/// A test that will not run again.
#[derive(Debug)]
pub struct Finished {
    /// Which.
    pub case: Case,
    /// Its attempts in order; none if the suite stopped before it.
    pub attempts: Vec<Record>,
}

impl Finished {
    /// The attempts that failed before one passed.
    pub fn flakes(&self) -> &[Record] {
        match self.attempts.split_last() {
            Some((last, earlier)) if last.outcome.is_ok() => earlier,
            _ => &[],
        }
    }
}

/// How many tests ended in each way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// All of them.
    #[serde(rename = "files")]
    pub total: usize,
    /// Those that passed, the flaky ones included.
    pub passed: usize,
    /// [`Outcome::Failed`].
    pub failed: usize,
    /// [`Outcome::Skipped`].
    pub skipped: usize,
    /// [`Outcome::Timeout`].
    pub timeout: usize,
    /// [`Outcome::Connection`].
    pub connection: usize,
    /// [`Outcome::Parse`].
    pub parse: usize,
    /// Those that passed only on a retry.
    #[serde(skip_serializing_if = "is_default")]
    pub flaky: usize,
    /// Those that never started.
    #[serde(skip_serializing_if = "is_default")]
    pub not_run: usize,
    /// Whether a signal ended the run.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: bool,
    /// The time since the suite started.
    #[serde(skip)]
    pub duration: Duration,
}

impl Summary {
    /// The worst of the outcomes. A suite that was cut short has failed.
    pub fn outcome(&self) -> Outcome {
        match self {
            _ if self.connection > 0 => Outcome::Connection,
            _ if self.parse > 0 => Outcome::Parse,
            _ if self.failures() > 0 || self.interrupted => Outcome::Failed,
            _ => Outcome::Passed,
        }
    }

    pub(crate) fn failures(&self) -> usize {
        self.failed + self.timeout + self.connection + self.parse
    }

    pub(crate) fn done(&self) -> usize {
        self.passed + self.skipped + self.not_run + self.failures()
    }

    pub(crate) fn count(&mut self, test: &Finished) {
        self.flaky += usize::from(!test.flakes().is_empty());
        *match test.attempts.last().map(|record| record.outcome) {
            None => &mut self.not_run,
            Some(Outcome::Passed) => &mut self.passed,
            Some(Outcome::Skipped) => &mut self.skipped,
            Some(Outcome::Failed) => &mut self.failed,
            Some(Outcome::Timeout) => &mut self.timeout,
            Some(Outcome::Parse) => &mut self.parse,
            Some(Outcome::Connection) => &mut self.connection,
        } += 1;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{} ok", self.passed, self.total)?;
        let counts = [
            (self.failed, "failed"),
            (self.timeout, "timed out"),
            (self.connection, "connection"),
            (self.parse, "parse"),
            (self.skipped, "skipped"),
            (self.flaky, "flaky"),
            (self.not_run, "not run"),
        ];
        for (count, what) in counts.into_iter().filter(|(count, _)| *count > 0) {
            write!(formatter, ", {count} {what}")?;
        }
        let note = if self.interrupted {
            ", interrupted"
        } else {
            ""
        };
        write!(formatter, "{note}  ({} ms)", self.duration.as_millis())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
