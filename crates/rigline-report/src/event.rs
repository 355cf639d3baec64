//! What happens in a run. The serialized form of an event is its NDJSON line.

use std::sync::Arc;
use std::time::Duration;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::{Diagnostic, Evidence, Json, Location, Outcome};

/// Something that happened.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type")]
pub enum Event {
    /// A reason why a script will not run.
    #[serde(rename = "parse.diagnostic")]
    ParseDiagnostic {
        /// The reason.
        diagnostic: Diagnostic,
    },
    /// A problem that `lint` found.
    #[serde(rename = "lint.diagnostic")]
    LintDiagnostic {
        /// The problem.
        diagnostic: Diagnostic,
    },
    /// The end of `lint` for one file.
    #[serde(rename = "lint.summary")]
    LintSummary(LintSummary),
    /// A group of statements begins.
    #[serde(rename = "step.start")]
    StepStart {
        /// The header's text; empty for the statements before the first header.
        label: String,
        /// The header's place.
        location: Location,
    },
    /// A group of statements is over.
    #[serde(rename = "step.end")]
    StepEnd {
        /// The header's text.
        label: String,
        /// Whether none of its statements failed.
        ok: bool,
    },
    /// A statement ran or was skipped.
    #[serde(rename = "statement.result")]
    Statement(StatementResult),
    /// A failure that belongs to no statement, such as a program's uncaught error.
    #[serde(rename = "run.diagnostic")]
    RunDiagnostic {
        /// The failure.
        diagnostic: Diagnostic,
    },
    /// The end of a run.
    #[serde(rename = "run.summary")]
    RunSummary(RunSummary),
    /// The engine did something to a machine.
    #[serde(rename = "machine.action")]
    Action(Action),
    /// One line that the user should see.
    #[serde(rename = "notice")]
    Notice {
        /// The line, without a line end.
        message: String,
    },
    /// The script printed or logged something.
    #[serde(rename = "script.output")]
    Output {
        /// The text, with whatever line ends it should have.
        text: String,
    },
    /// What rigline is busy with.
    #[serde(rename = "progress")]
    Progress {
        /// Replaces the earlier text; `None` clears it.
        text: Option<String>,
    },
    /// What a machine showed. It has no NDJSON line.
    #[serde(skip)]
    Evidence(Evidence),
}

/// The groups of events that a sink can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// Diagnostics, steps, statements and summaries.
    Results,
    /// [`Event::Action`].
    Actions,
    /// [`Event::Notice`].
    Notices,
    /// [`Event::Output`].
    Output,
    /// [`Event::Progress`].
    Progress,
    /// [`Event::Evidence`].
    Evidence,
}

impl Event {
    /// The group that the event is in.
    pub fn topic(&self) -> Topic {
        match self {
            Self::Action(_) => Topic::Actions,
            Self::Notice { .. } => Topic::Notices,
            Self::Output { .. } => Topic::Output,
            Self::Progress { .. } => Topic::Progress,
            Self::Evidence(_) => Topic::Evidence,
            _ => Topic::Results,
        }
    }
}

/// How one statement went.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatementResult {
    /// Written as the fields `ok` and `skipped`.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Where the statement starts.
    pub location: Location,
    /// A stable name for the form of the statement, such as `ExpectStmt`.
    pub statement_type: &'static str,
    /// The statement as the console shows it, which is its first line only.
    #[serde(skip)]
    pub text: Arc<str>,
    /// The session's state after the statement, if its kind records any.
    pub snapshot: serde_json::Map<String, Json>,
    /// Why it failed or was skipped, or warnings if it passed.
    pub diagnostics: Vec<Diagnostic>,
    /// How long it took.
    #[serde(rename = "durationMs", serialize_with = "as_milliseconds")]
    pub duration: Duration,
}

/// Whether a statement passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It ran and passed.
    Ok,
    /// It ran and failed.
    Failed,
    /// It did not run, or it was a requirement that is not met.
    Skipped,
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Verdict", 2)?;
        fields.serialize_field("ok", &(*self != Self::Failed))?;
        fields.serialize_field("skipped", &(*self == Self::Skipped))?;
        fields.end()
    }
}

/// The totals of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    /// The script, as the user named it.
    pub source_path: String,
    /// Written as the field `ok`.
    #[serde(rename = "ok", serialize_with = "as_ok")]
    pub outcome: Outcome,
    /// Steps that were started.
    pub step_count: u64,
    /// Statements that passed.
    #[serde(skip)]
    pub passed: u64,
    /// Statements that failed.
    pub failed: u64,
    /// Statements that were skipped.
    pub skipped: u64,
}

impl RunSummary {
    /// A summary that has counted nothing.
    pub fn new(source_path: impl Into<String>, outcome: Outcome) -> Self {
        Self {
            source_path: source_path.into(),
            outcome,
            step_count: 0,
            passed: 0,
            failed: 0,
            skipped: 0,
        }
    }

    /// Counts one statement.
    pub fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Ok => self.passed += 1,
            Verdict::Failed => self.failed += 1,
            Verdict::Skipped => self.skipped += 1,
        }
    }
}

/// The totals of `lint` for one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LintSummary {
    /// The script, as the user named it.
    pub source_path: String,
    /// Whether it was read and has no problems.
    pub ok: bool,
    /// How many diagnostics came before this.
    pub problems: usize,
    /// Why it could not be checked, such as `file-not-found`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'static str>,
}

/// Something that the engine did to a machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Action {
    /// The machine's name.
    pub machine: String,
    /// What was done, such as `exec`.
    pub action: &'static str,
    /// With what, such as the command.
    pub detail: String,
    /// Whether it worked.
    pub ok: bool,
    /// The place in the script that asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// How long it took.
    #[serde(rename = "durationMs", serialize_with = "as_milliseconds")]
    pub duration: Duration,
}

/// Keeps microseconds, because many statements take less than a millisecond.
fn as_milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1000.0)
}

fn as_ok<S: Serializer>(outcome: &Outcome, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(outcome.is_ok())
}
