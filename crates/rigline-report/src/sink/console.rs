//! Results for people: a line for each statement, and a closing count.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use super::explain::explain;
use super::page::{Page, Style};
use super::{Sink, Stream};
use crate::text::one_line;
use crate::{
    Action, Event, Evidence, Json, LintSummary, Outcome, RunSummary, StatementResult, Topic,
    Verdict,
};

const STATEMENT_WIDTH: usize = 100;

/// Statements that are quicker than this are shown without their time.
const NOTABLE_DURATION: Duration = Duration::from_secs(1);

/// Writes steps, statements, diagnostics and summaries as text.
pub struct Console {
    stream: Stream,
    page: Page,
    shows_actions: bool,
    is_answering: bool,
    refusal_is_announced: bool,
}

impl Console {
    /// Writes without colour.
    pub fn new(writer: impl Write + Send + 'static) -> Self {
        Self {
            stream: Stream::new(writer),
            page: Page {
                text: String::new(),
                coloured: false,
            },
            shows_actions: false,
            is_answering: false,
            refusal_is_announced: false,
        }
    }

    /// Writes to stdout, in colour if that is a terminal and `NO_COLOR` is unset or empty.
    pub fn stdout() -> Self {
        Self::on_standard_stream(io::stdout())
    }

    /// Writes to stderr, in colour if that is a terminal and `NO_COLOR` is unset or empty.
    pub fn stderr() -> Self {
        Self::on_standard_stream(io::stderr())
    }

    /// Turns colour on or off.
    pub fn with_colour(mut self, coloured: bool) -> Self {
        self.page.coloured = coloured;
        self
    }

    /// Whether to write a line for each action on a machine, and for each attribute of an app's
    /// current record.
    pub fn with_actions(mut self, shown: bool) -> Self {
        self.shows_actions = shown;
        self
    }

    /// Answers statements as they are typed: with what a command printed, and with no totals.
    pub fn answering(mut self) -> Self {
        self.is_answering = true;
        self
    }

    fn on_standard_stream(stream: impl Write + IsTerminal + Send + 'static) -> Self {
        let allowed = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let coloured = allowed && stream.is_terminal();
        Self::new(stream).with_colour(coloured)
    }
}

impl Sink for Console {
    fn shows(&self, topic: Topic) -> bool {
        match topic {
            Topic::Actions => self.shows_actions,
            Topic::Evidence => self.is_answering,
            other => other == Topic::Results,
        }
    }

    fn write(&mut self, event: &Event) {
        let page = &mut self.page;
        page.text.clear();
        match event {
            Event::StepStart { label, .. } if !label.is_empty() => {
                let label = one_line(label, 2 * STATEMENT_WIDTH);
                page.line(Style::Bold, format_args!("### {label}"));
            }
            Event::Statement(result) => {
                statement(page, result, self.is_answering);
                if self.shows_actions {
                    attributes(page, &result.snapshot);
                }
            }
            Event::Action(done) => action(page, done),
            Event::ParseDiagnostic { diagnostic } => {
                if !std::mem::replace(&mut self.refusal_is_announced, true) {
                    page.line(Style::Red, "parse failed");
                }
                explain(page, diagnostic, 2, Style::Red);
            }
            Event::LintDiagnostic { diagnostic } | Event::RunDiagnostic { diagnostic } => {
                explain(page, diagnostic, 0, Style::Red);
            }
            Event::LintSummary(summary) => lint_summary(page, summary),
            Event::Evidence(Evidence::Command { stdout, stderr, .. }) => {
                (stdout.lines().chain(stderr.lines()))
                    .for_each(|line| page.line(Style::Plain, line));
            }
            Event::RunSummary(summary) if !self.is_answering => {
                self.refusal_is_announced = false;
                run_summary(page, summary);
            }
            _ => {}
        }
        self.stream.send(page.text.as_bytes());
    }
}

fn statement(page: &mut Page, result: &StatementResult, is_answer: bool) {
    let (mark, word, style) = match result.verdict {
        Verdict::Ok => ("✓ ", "ok   ", Style::Green),
        Verdict::Failed => ("✗ ", "fail ", Style::Red),
        Verdict::Skipped => ("↓ ", "skip ", Style::Yellow),
    };
    let (margin, mark) = if is_answer { (0, word) } else { (2, mark) };
    page.indent(margin).add(style, mark);
    page.add(Style::Plain, &one_line(&result.text, STATEMENT_WIDTH));
    if result.duration >= NOTABLE_DURATION {
        page.add(Style::Dim, &format!("  ({:.1?})", result.duration));
    }
    page.end_line();
    let severity = match result.verdict {
        Verdict::Failed => Style::Red,
        Verdict::Ok | Verdict::Skipped => Style::Yellow,
    };
    for diagnostic in &result.diagnostics {
        explain(page, diagnostic, 4, severity);
    }
}

fn attributes(page: &mut Page, snapshot: &serde_json::Map<String, Json>) {
    let attributes = snapshot
        .get("po")
        .and_then(|it| it["attributes"].as_array());
    for attribute in attributes.into_iter().flatten() {
        let text = |key| one_line(attribute[key].as_str().unwrap_or_default(), STATEMENT_WIDTH);
        let marks = [
            ("isVisible", false, " (hidden)"),
            ("isReadOnly", true, " (read-only)"),
            ("isRequired", true, " (required)"),
            ("isValueChanged", true, " (changed)"),
        ];
        let marks = marks
            .iter()
            .filter(|(key, when, _)| attribute[key] == *when);
        let marks = String::from_iter(marks.map(|(.., mark)| *mark));
        let row = format!(
            "{:24} {:22} {}{marks}",
            text("name"),
            text("type"),
            text("displayValue")
        );
        page.indent(6).line(Style::Dim, row.trim_end());
    }
}

fn action(page: &mut Page, done: &Action) {
    let detail = one_line(&done.detail, STATEMENT_WIDTH);
    let ending = if done.ok { "" } else { ", failed" };
    let text = format!(
        "· {}: {} {detail}  ({:.1?}{ending})",
        done.machine, done.action, done.duration
    );
    page.indent(2).line(Style::Dim, text);
}

fn lint_summary(page: &mut Page, summary: &LintSummary) {
    let path = &summary.source_path;
    match (summary.error, summary.problems) {
        (Some(error), _) => page.line(Style::Red, format_args!("{error}  {path}")),
        (None, 0) => page.line(Style::Green, format_args!("ok {path} (no problems)")),
        (None, count) => page.line(Style::Red, format_args!("{count} problem(s) in {path}")),
    }
}

fn run_summary(page: &mut Page, summary: &RunSummary) {
    let total = summary.passed + summary.failed + summary.skipped;
    // A refused script and a program without statements have nothing to count.
    if total == 0 {
        return;
    }
    let mut counts = format!("{}/{total} ok", summary.passed);
    for (count, what) in [(summary.failed, "failed"), (summary.skipped, "skipped")] {
        if count > 0 {
            counts += &format!(", {count} {what}");
        }
    }
    let style = match summary.outcome {
        Outcome::Passed => Style::Green,
        Outcome::Skipped => Style::Yellow,
        _ => Style::Red,
    };
    page.end_line();
    page.line(style, counts);
}
