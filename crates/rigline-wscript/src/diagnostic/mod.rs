//! Compile errors and warnings, as data and as text.

mod problem;
mod render;

use std::fmt;
use std::path::PathBuf;

pub(crate) use self::problem::Problem;
use crate::limits;
use crate::source::{Place, Sources, Span};

/// All that one compilation had to say: errors first, then warnings.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    files: Vec<PathBuf>,
}

impl Diagnostics {
    pub(crate) fn new(reports: Reports, sources: &Sources, files: Vec<PathBuf>) -> Self {
        let (mut errors, mut warnings): (Vec<_>, Vec<_>) =
            (reports.list.into_iter()).partition(|report| report.severity == Severity::Error);
        errors.truncate(limits::DIAGNOSTICS);
        warnings.truncate(limits::DIAGNOSTICS);
        let list = errors
            .into_iter()
            .chain(warnings)
            .map(|report| report.locate(sources));
        Self {
            list: list.collect(),
            files,
        }
    }

    /// Whether the program is refused.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|found| found.severity == Severity::Error)
    }

    /// Whether there is nothing to say.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The errors, then the warnings.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.list.iter()
    }

    /// The files that were read: the entry file, its imports, `wscript.toml` and interfaces.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Every message with its source lines, with or without terminal colours.
    pub fn render(&self, colour: bool) -> String {
        self.iter()
            .map(|found| found.render(colour) + "\n")
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}

/// One error or warning.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    /// Whether it refuses the program.
    pub severity: Severity,
    /// A stable name for the kind of problem, such as `type-mismatch`.
    pub code: &'static str,
    /// What is wrong, in one line.
    pub title: String,
    /// The place at fault, then any places that explain it. Never empty.
    pub labels: Vec<Label>,
    /// What would fix it.
    pub hint: Option<String>,
}

impl Diagnostic {
    /// The place at fault.
    pub fn place(&self) -> &Place {
        &self.labels[0].start
    }

    /// The code of every kind of diagnostic.
    pub fn codes() -> &'static [&'static str] {
        Problem::CODES
    }
}

/// Whether a diagnostic refuses the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// Nothing runs.
    Error,
    /// The program runs all the same.
    Warning,
}

/// A stretch of source with a remark on it.
#[derive(Debug, Clone)]
pub struct Label {
    /// Its first character.
    pub start: Place,
    /// Just past its last character.
    pub end: Place,
    /// The remark.
    pub text: String,
    excerpt: render::Excerpt,
}

/// Collects reports while a program is compiled.
#[derive(Debug, Default)]
pub(crate) struct Reports {
    list: Vec<Report>,
    errors: usize,
}

impl Reports {
    pub fn add(&mut self, span: Span, problem: Problem<'_>) -> &mut Report {
        let report = problem.report(span);
        self.errors += usize::from(report.severity == Severity::Error);
        self.list.push_mut(report)
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether further errors would go unseen, so that costly hints can be skipped.
    pub fn is_full(&self) -> bool {
        self.errors > limits::DIAGNOSTICS
    }

    pub fn mark(&self) -> usize {
        self.list.len()
    }

    pub fn since(&mut self, mark: usize) -> &mut [Report] {
        &mut self.list[mark..]
    }

    pub fn discard_since(&mut self, mark: usize) {
        self.errors -= self
            .list
            .drain(mark..)
            .filter(|r| r.severity == Severity::Error)
            .count();
    }

    pub fn sort_since(&mut self, mark: usize) {
        self.list[mark..].sort_by_key(|report| report.labels[0].0.start);
    }
}

/// A diagnostic whose spans have not yet been turned into places.
#[derive(Debug)]
pub(crate) struct Report {
    severity: Severity,
    pub code: &'static str,
    title: String,
    labels: Vec<(Span, String)>,
    hint: Option<String>,
}

impl Report {
    pub fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn has_hint(&self) -> bool {
        self.hint.is_some()
    }

    pub fn also(&mut self, span: Span, label: impl Into<String>) -> &mut Self {
        self.labels.push((span, label.into()));
        self
    }

    /// Hints at the candidate that `name` is most likely a slip for, if any is close.
    pub fn suggest<'a>(
        &mut self,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> &mut Self {
        let (lower, reach) = (name.to_lowercase(), (name.len() / 3).max(1));
        let nearest = (candidates.into_iter())
            .filter(|other| {
                *other != name && other.len().abs_diff(name.len()) <= reach && name.len() < 64
            })
            .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
            .filter(|&(distance, other)| distance <= reach && distance < other.len())
            .min();
        match nearest {
            Some((_, other)) => self.hint(format!("did you mean `{other}`?")),
            None => self,
        }
    }

    fn locate(self, sources: &Sources) -> Diagnostic {
        let label = |(span, text): (Span, String)| Label {
            start: sources.place(span),
            end: sources.place(Span {
                start: span.end,
                end: span.end,
            }),
            text,
            excerpt: render::Excerpt::new(sources.file(span), span),
        };
        Diagnostic {
            severity: self.severity,
            code: self.code,
            title: self.title,
            labels: self.labels.into_iter().map(label).collect(),
            hint: self.hint,
        }
    }
}
