//! Source files, and places in them.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A position in a script, shown as `FILE:LINE:COL`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file, as it was named to the compiler.
    pub file: PathBuf,
    /// Counts from 1.
    pub line: u32,
    /// Counts characters from 1.
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.display(), self.line, self.column)
    }
}

/// A range of bytes. The files of a program lie end to end, so a span also names its file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end.max(self.start),
        }
    }

    /// The first byte alone, to point at a construct without underlining all its lines.
    pub fn first(self) -> Span {
        Span {
            start: self.start,
            end: self.end.min(self.start + 1),
        }
    }
}

/// Every text that went into one program.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    pub fn add(&mut self, path: &Path, text: &str) -> &SourceFile {
        let base = self
            .files
            .last()
            .map_or(0, |file| file.base + file.text.len() as u32 + 1);
        self.files.push(SourceFile {
            path: path.to_owned(),
            text: text.strip_prefix('\u{feff}').unwrap_or(text).to_owned(),
            base,
            line_starts: OnceLock::new(),
        });
        &self.files[self.files.len() - 1]
    }

    pub fn file(&self, span: Span) -> &SourceFile {
        &self.files[self.files.partition_point(|file| file.base <= span.start) - 1]
    }

    pub fn text(&self, span: Span) -> &str {
        let file = self.file(span);
        &file.text[file.range(span)]
    }

    pub fn place(&self, span: Span) -> Place {
        let file = self.file(span);
        let offset = file.range(span).start;
        let line = file.line_at(offset);
        let column = file.text[file.line_range(line).start..offset]
            .chars()
            .count();
        Place {
            file: file.path.clone(),
            line: line as u32 + 1,
            column: column as u32 + 1,
        }
    }

    /// The `///` lines right above `span`, without their markers.
    pub fn doc_above(&self, span: Span) -> String {
        let file = self.file(span);
        let above = &file.text[..file.line_range(file.line_at(file.range(span).start)).start];
        let mut lines: Vec<&str> = (above.lines().rev().map(str::trim))
            .filter(|line| !line.starts_with("#["))
            .map_while(|line| line.strip_prefix("///"))
            .map(|line| line.strip_prefix(' ').unwrap_or(line))
            .collect();
        lines.reverse();
        lines.join("\n")
    }
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    /// Where the file starts in the offsets that spans use.
    pub base: u32,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn range(&self, span: Span) -> Range<usize> {
        let local = |offset: u32| (offset - self.base) as usize;
        self.text.floor_char_boundary(local(span.start))
            ..self.text.ceil_char_boundary(local(span.end))
    }

    /// The line that holds a byte, counting from 0.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    pub fn line_range(&self, line: usize) -> Range<usize> {
        let starts = self.line_starts();
        starts[line]..starts.get(line + 1).copied().unwrap_or(self.text.len())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_breaks = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_breaks).collect()
        })
    }
}
