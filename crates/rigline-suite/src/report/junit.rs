//! JUnit XML: a `testsuite` for each file, and a `testcase` for each step or test function.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use rigline_report::{Diagnostic, Outcome, inert};

use super::{Format, NOT_RUN, Parts, with_evidence};
use crate::{Finished, Record, Step, Summary};

pub(super) struct Junit {
    tool: &'static str,
    /// Each test's file and counts, by its position.
    tests: BTreeMap<usize, (String, Counts)>,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    time: Duration,
}

struct TestCase {
    name: String,
    time: Duration,
    body: String,
}

impl Junit {
    pub fn new(tool: &'static str) -> Self {
        let tests = BTreeMap::new();
        Self { tool, tests }
    }
}

impl Format for Junit {
    fn part(&mut self, test: &Finished) -> String {
        let file = test.case.test.file.display().to_string();
        let whole = test.case.test.function.as_deref().unwrap_or(&file);
        let mut counts = Counts::default();
        let mut cases = match test.attempts.last() {
            Some(record) => cases(record, whole, &mut counts),
            None => {
                counts.skipped = 1;
                vec![TestCase {
                    name: whole.to_owned(),
                    time: Duration::ZERO,
                    body: format!("      <skipped message=\"{NOT_RUN}\" />\n"),
                }]
            }
        };
        counts.tests = cases.len();
        counts.time = test.attempts.iter().map(|record| record.duration).sum();
        if let (Some(last), Some(record)) = (cases.last_mut(), test.attempts.last()) {
            last.body.extend(test.flakes().iter().map(flake));
            last.body += &system_out(record);
        }
        let class = attribute(&file);
        let element = |TestCase { name, time, body }| {
            let (name, time) = (attribute(&test.case.numbered(&name)), time.as_secs_f64());
            let start = format!(r#"<testcase name="{name}" classname="{class}" time="{time:.3}""#);
            match body.is_empty() {
                true => format!("    {start} />\n"),
                false => format!("    {start}>\n{body}    </testcase>\n"),
            }
        };
        let part = cases.into_iter().map(element).collect();
        self.tests.insert(test.case.index, (class, counts));
        part
    }

    fn write(&self, parts: &Parts, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        let tests = Vec::from_iter(&self.tests);
        let sum = |tests: &[(&usize, &(String, Counts))]| {
            let counts = tests.iter().map(|(_, (_, counts))| *counts);
            counts.fold(Counts::default(), Counts::plus)
        };
        let total = Counts {
            time: summary.duration,
            ..sum(&tests)
        };
        writeln!(out, r#"<?xml version="1.0" encoding="utf-8"?>"#)?;
        writeln!(out, r#"<testsuites name="{}" {total}>"#, self.tool)?;
        for file in tests.chunk_by(|(_, (one, _)), (_, (other, _))| one == other) {
            let (_, (name, _)) = file[0];
            writeln!(out, r#"  <testsuite name="{name}" {}>"#, sum(file))?;
            for (index, _) in file {
                out.write_all(&parts.get(**index)?)?;
            }
            writeln!(out, "  </testsuite>")?;
        }
        writeln!(out, "</testsuites>")
    }
}

/// A case for each step, and one called `whole` for what belongs to none.
fn cases(record: &Record, whole: &str, counts: &mut Counts) -> Vec<TestCase> {
    let mut case = |name: &str, time, problems: &[Diagnostic], is_skipped| TestCase {
        name: if name.is_empty() { "(step)" } else { name }.to_owned(),
        time,
        body: verdict(problems, is_skipped, counts),
    };
    let steps = record.steps.iter();
    // The step in which the whole was cut short has not passed either.
    let is_skipped =
        |step: &Step| step.is_skipped || (step.has_skips && record.outcome == Outcome::Skipped);
    let mut cases = Vec::from_iter(
        steps.map(|step| case(&step.label, step.duration, &step.problems, is_skipped(step))),
    );
    if cases.is_empty() || !record.loose.is_empty() {
        let time = (record.duration).saturating_sub(cases.iter().map(|it| it.time).sum());
        let is_skipped = record.outcome == Outcome::Skipped;
        cases.push(case(whole, time, &record.loose, is_skipped));
    }
    cases
}

fn verdict(problems: &[Diagnostic], is_skipped: bool, counts: &mut Counts) -> String {
    let Some(first) = problems.first() else {
        counts.skipped += usize::from(is_skipped);
        return if is_skipped {
            "      <skipped />\n"
        } else {
            ""
        }
        .to_owned();
    };
    let (tag, count) = match is_check(first) {
        true => ("failure", &mut counts.failures),
        false => ("error", &mut counts.errors),
    };
    *count += 1;
    let lines = Vec::from_iter(problems.iter().map(describe)).join("\n");
    format!("      <{tag} {}>{}</{tag}>\n", about(first), text(&lines))
}

/// Whether the test found something wrong, as against being unable to look.
fn is_check(problem: &Diagnostic) -> bool {
    match problem.kind {
        "script-failed" => true,
        "script-fault" => problem.message.contains(": assertion failed"),
        kind => kind.starts_with("assert-") || kind.starts_with("guard-"),
    }
}

/// As Maven's Surefire marks a test that passed on a retry.
fn flake(record: &Record) -> String {
    let element = |first: &&Diagnostic| {
        let trace = format!("<stackTrace>{}</stackTrace>", text(&describe(first)));
        format!(
            "      <flakyFailure {}>{trace}</flakyFailure>\n",
            about(first)
        )
    };
    record.problems().first().map(element).unwrap_or_default()
}

/// The trace is named in the way that Jenkins and GitLab link to a file.
fn system_out(record: &Record) -> String {
    let mut output = record.output.clone();
    let trace = record.trace.iter();
    output.extend(trace.map(|path| format!("\n[[ATTACHMENT|{}]]\n", path.display())));
    match output.is_empty() {
        true => output,
        false => format!("      <system-out>{}</system-out>\n", text(&output)),
    }
}

fn about(problem: &Diagnostic) -> String {
    let message = attribute(&problem.message);
    format!(r#"message="{message}" type="{}""#, problem.kind)
}

fn describe(problem: &Diagnostic) -> String {
    let place = problem.location.as_ref();
    let place = place.map_or(String::new(), |it| format!("{}:{} ", it.line, it.column));
    let mut line = format!("[{}] {place}{}", problem.kind, problem.message);
    line.extend(problem.hint.iter().map(|hint| format!("  hint: {hint}")));
    with_evidence(line, problem)
}

/// XML has no way at all to write most control characters, nor U+FFFE and U+FFFF.
fn text(raw: &str) -> String {
    let legal = inert(raw).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    (legal.replace('&', "&amp;").replace('<', "&lt;")).replace('>', "&gt;")
}

fn attribute(raw: &str) -> String {
    (text(raw).replace('"', "&quot;").replace('\n', "&#10;")).replace('\t', "&#9;")
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            tests: self.tests + other.tests,
            failures: self.failures + other.failures,
            errors: self.errors + other.errors,
            skipped: self.skipped + other.skipped,
            time: self.time + other.time,
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            r#"tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3}""#,
            self.tests,
            self.failures,
            self.errors,
            self.skipped,
            self.time.as_secs_f64()
        )
    }
}
