//! Scripts and places in them.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::ser::{Serialize, SerializeStruct, Serializer};

/// A line is masked whole each time it is quoted, so one with more bytes than this is not quoted.
const LONGEST_QUOTED_LINE: usize = 1 << 20;

/// A place in a script, printed as `FILE:LINE:COL`. Cloning one copies no text.
#[derive(Clone)]
pub struct Location {
    source: Source,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in UTF-16 units as editors do.
    pub column: u32,
}

impl Location {
    /// A place in a file whose text is not at hand, so reports quote no line for it.
    pub fn new(path: impl Into<String>, line: u32, column: u32) -> Self {
        Source::new(path, "").at(line, column)
    }

    /// The file, as the user named it.
    pub fn path(&self) -> &str {
        self.source.path()
    }

    /// The script. Its text is not masked.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The text of the line, and the byte offset of the column in it.
    pub(crate) fn line_text(&self) -> Option<(&str, usize)> {
        let text = self.source.line(self.line)?;
        let mut column = 1;
        let offset = text.char_indices().find_map(|(offset, character)| {
            let reached = column >= self.column as usize;
            column += character.len_utf16();
            reached.then_some(offset)
        });
        Some((text, offset.unwrap_or(text.len())))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path(), self.line, self.column)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        (self.line, self.column, self.path()) == (other.line, other.column, other.path())
    }
}

impl Eq for Location {}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Location", 3)?;
        fields.serialize_field("sourcePath", self.path())?;
        fields.serialize_field("line", &self.line)?;
        fields.serialize_field("column", &self.column)?;
        fields.end()
    }
}

/// A script's name and text. Places made from it let reports quote the line. Clones share it.
#[derive(Debug, Clone)]
pub struct Source(Arc<SourceFile>);

#[derive(Debug)]
struct SourceFile {
    path: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// `path` is what reports print. `text` has no byte order mark.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Arc::new(SourceFile {
            path: path.into(),
            text: text.into(),
            line_starts: OnceLock::new(),
        }))
    }

    /// The file, as the user named it.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The whole script.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The place at a line and a UTF-16 column, both counted from 1.
    pub fn at(&self, line: u32, column: u32) -> Location {
        Location {
            source: self.clone(),
            line,
            column,
        }
    }

    /// The place of a byte offset. It takes time in proportion to the length of the line.
    pub fn locate(&self, offset: usize) -> Location {
        let offset = self.text().floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let before = &self.text()[self.line_starts()[line - 1]..offset];
        self.at(line as u32, before.encode_utf16().count() as u32 + 1)
    }

    /// The text of a line, counted from 1, unless it is too long to quote.
    pub fn line(&self, number: u32) -> Option<&str> {
        let starts = self.line_starts();
        let start = *starts.get((number as usize).checked_sub(1)?)?;
        let end = starts
            .get(number as usize)
            .map_or(self.text().len(), |&end| end);
        (end - start <= LONGEST_QUOTED_LINE).then(|| self.text()[start..end].lines().next())?
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let later = self.text().match_indices('\n').map(|(end, _)| end + 1);
            std::iter::once(0).chain(later).collect()
        })
    }
}

/// The line that a diagnostic points at, split at the column, with secrets masked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snippet {
    /// The text left of the column.
    pub before: String,
    /// The text from the column on.
    pub after: String,
}
