//! Draws a diagnostic over the source lines that it points at.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use super::{Diagnostic, Label, Severity};
use crate::source::{SourceFile, Span};

/// Lines longer than this are generated code, and are pointed at without being shown.
const LONGEST_SHOWN_LINE: usize = 2000;

impl Diagnostic {
    /// The message with its source lines, with or without terminal colours.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group =
            annotate_snippets::Group::with_title(level.primary_title(&self.title).id(self.code));
        let same_line =
            |a: &Label, b: &Label| (&a.start.file, a.start.line) == (&b.start.file, b.start.line);
        let mut kind = AnnotationKind::Primary;
        for labels in self.labels.chunk_by(same_line) {
            let (place, line) = (&labels[0].start, &labels[0].excerpt.line);
            let path = place.file.to_string_lossy();
            if line.trim().is_empty() {
                group = group.element(
                    Origin::path(path)
                        .line(place.line as usize)
                        .char_column(place.column as usize),
                );
                continue;
            }
            let mut snippet = Snippet::source(line)
                .line_start(place.line as usize)
                .path(path);
            for label in labels {
                snippet =
                    snippet.annotation(kind.span(label.excerpt.marked.clone()).label(&label.text));
                kind = AnnotationKind::Context;
            }
            group = group.element(snippet);
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.with_name("hint").message(hint));
        }
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group])
    }
}

/// The line on which a span starts, and the span's part of it.
#[derive(Debug, Clone, Default)]
pub(super) struct Excerpt {
    line: String,
    marked: Range<usize>,
}

impl Excerpt {
    pub fn new(file: &SourceFile, span: Span) -> Self {
        let range = file.range(span);
        let whole = file.line_range(file.line_at(range.start));
        let line = file.text[whole.clone()].trim_end_matches(['\r', '\n']);
        if line.len() > LONGEST_SHOWN_LINE {
            return Self::default();
        }
        let within = |offset: usize| (offset - whole.start).min(line.len());
        Self {
            line: line.to_owned(),
            marked: within(range.start)..within(range.end),
        }
    }
}
