//! What is kept of one attempt. It is bounded, whatever the test does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigline_report::{Diagnostic, Event, Outcome, Sink, StatementResult, Topic, Verdict};

use crate::Ran;

/// Past this many, a step keeps only its first problem.
const MOST_PROBLEMS: usize = 100;

/// How much is kept of the end of what a script prints.
const OUTPUT_BYTES: usize = 64 * 1024;

/// One attempt at a test. Its texts have had their secrets masked.
#[derive(Debug)]
pub struct Record {
    /// How it ended.
    pub outcome: Outcome,
    /// How long it took.
    pub duration: Duration,
    /// The script's steps, if its language has any.
    pub steps: Vec<Step>,
    /// The failures that belong to no step.
    pub loose: Vec<Diagnostic>,
    /// The message of the problem that the scheduler found, which never went through the journal.
    pub verdict: Option<String>,
    /// The end of what the script printed.
    pub output: String,
    /// The trace that was written of it.
    pub trace: Option<PathBuf>,
}

/// The statements under one heading.
#[derive(Debug, Default)]
pub struct Step {
    /// The heading, which may be empty.
    pub label: String,
    /// How long its statements took.
    pub duration: Duration,
    /// Whether it has statements, and all were skipped.
    pub is_skipped: bool,
    /// Why it failed.
    pub problems: Vec<Diagnostic>,
    pub(crate) has_statements: bool,
    pub(crate) has_skips: bool,
}

impl Record {
    /// Why it failed. A time limit comes first, since it says the most.
    pub fn problems(&self) -> Vec<&Diagnostic> {
        let in_steps = self.steps.iter().flat_map(|step| &step.problems);
        let mut problems = Vec::from_iter(in_steps.chain(&self.loose));
        problems.sort_by_key(|problem| problem.kind != TIMEOUT);
        problems
    }
}

/// The kind of the problem that a test past its time limit has.
pub(crate) const TIMEOUT: &str = "state-timeout";

/// A sink that fills a record. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Recorder(Arc<Mutex<Draft>>);

#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    loose: Vec<Diagnostic>,
    output: String,
    dropped_bytes: usize,
    problem_count: usize,
    /// Why the test was stopped, until the failure that this causes has been heard.
    cause: Option<Diagnostic>,
    verdict: Option<String>,
}

impl Recorder {
    /// The scheduler has found the test to fail. If it still reports a failure, the two are one.
    pub fn condemn(&self, cause: Diagnostic) {
        let mut draft = self.0.lock();
        draft.verdict = Some(cause.message.clone());
        draft.cause = Some(cause);
    }

    pub fn finish(&self, ran: Ran, duration: Duration) -> Record {
        let mut draft = std::mem::take(&mut *self.0.lock());
        draft.trim_output();
        if draft.dropped_bytes > 0 {
            let note = format!("… {} bytes left out\n", draft.dropped_bytes);
            draft.output.insert_str(0, &note);
        }
        draft.loose.extend(draft.cause);
        let mut record = Record {
            outcome: ran.outcome,
            duration,
            steps: draft.steps,
            loose: draft.loose,
            verdict: draft.verdict,
            output: draft.output,
            trace: ran.trace,
        };
        if !record.outcome.is_ok() && record.problems().is_empty() {
            let message = "The script ended with a failing exit code.";
            record.loose.push(Diagnostic::new("script-failed", message));
        }
        record
    }
}

impl Sink for Recorder {
    fn shows(&self, topic: Topic) -> bool {
        matches!(topic, Topic::Results | Topic::Output)
    }

    fn write(&mut self, event: &Event) {
        let mut draft = self.0.lock();
        match event {
            Event::StepStart { label, .. } => draft.steps.push(Step {
                label: label.clone(),
                ..Step::default()
            }),
            Event::Statement(result) => draft.statement(result),
            Event::ParseDiagnostic { diagnostic } | Event::RunDiagnostic { diagnostic }
                if draft.loose.len() < MOST_PROBLEMS =>
            {
                let problem = draft.with_cause(diagnostic);
                draft.loose.push(problem);
            }
            Event::Output { text } => {
                draft.output += text;
                if draft.output.len() > 2 * OUTPUT_BYTES {
                    draft.trim_output();
                }
            }
            _ => {}
        }
    }
}

impl Draft {
    fn statement(&mut self, result: &StatementResult) {
        let is_stop = self.cause.is_some();
        let failures = result
            .diagnostics
            .iter()
            .filter(|_| result.verdict == Verdict::Failed);
        let problems = Vec::from_iter(failures.map(|problem| self.with_cause(problem)));
        if self.steps.is_empty() {
            self.steps.push(Step::default());
        }
        let step = self.steps.last_mut().expect("there is one now");
        step.duration += result.duration;
        step.is_skipped =
            result.verdict == Verdict::Skipped && (step.is_skipped || !step.has_statements);
        step.has_statements = true;
        step.has_skips |= result.verdict == Verdict::Skipped;
        let has_room = self.problem_count < MOST_PROBLEMS || step.problems.is_empty();
        if has_room || is_stop {
            self.problem_count += problems.len();
            step.problems.extend(problems);
        }
    }

    /// The first failure after a stop is reported as its cause, with its own place and evidence.
    fn with_cause(&mut self, problem: &Diagnostic) -> Diagnostic {
        let Some(cause) = self.cause.take() else {
            return problem.clone();
        };
        let merged = Diagnostic {
            kind: cause.kind,
            message: cause.message,
            hint: cause.hint,
            ..problem.clone()
        };
        match problem.kind {
            "state-interrupted" => merged,
            _ => merged.attach("stopped with", &problem.message),
        }
    }

    fn trim_output(&mut self) {
        let excess = self.output.len().saturating_sub(OUTPUT_BYTES);
        let cut = self.output.ceil_char_boundary(excess);
        self.output = self.output.split_off(cut);
        self.dropped_bytes += cut;
    }
}
