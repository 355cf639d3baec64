//! Text to tokens. It never fails: what it cannot read becomes a token for the parser to report.

use crate::Place;

/// The backslash is first, so that quoting does not escape its own escapes.
pub(super) const ESCAPES: [(char, char); 5] = [
    ('\\', '\\'),
    ('"', '"'),
    ('n', '\n'),
    ('t', '\t'),
    ('r', '\r'),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub place: Place,
    /// The column of the first token of its line.
    pub indent: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Word,
    /// With its unit, and with whatever else clings to it.
    Number,
    /// With its quotes and escapes.
    Text,
    /// A string that reaches the end of its line.
    OpenText,
    /// `<name>`
    Schema,
    Mark(char),
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    place: Place,
    indent: Option<u32>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            place: Place { line: 1, column: 1 },
            indent: None,
        }
    }

    pub fn token(&mut self) -> Token<'a> {
        loop {
            self.take(self.span(0, char::is_whitespace));
            if !self.rest.starts_with('#') && !self.rest.starts_with("//") {
                break;
            }
            self.take(self.span(0, |c| c != '\n'));
        }
        let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
        let (kind, length) = match self.rest.chars().next() {
            None => (Kind::End, 0),
            Some('"') => self.text(),
            Some('0'..='9' | '-') => (Kind::Number, self.span(1, in_word)),
            Some(first) if first.is_alphabetic() || first == '_' => {
                (Kind::Word, self.span(0, in_word))
            }
            Some('<') if self.rest[self.span(1, in_word)..].starts_with('>') => {
                (Kind::Schema, self.span(1, in_word) + 1)
            }
            Some(mark) => (Kind::Mark(mark), mark.len_utf8()),
        };
        let (place, indent) = (self.place, *self.indent.get_or_insert(self.place.column));
        Token {
            kind,
            text: self.take(length),
            place,
            indent,
        }
    }

    fn text(&self) -> (Kind, usize) {
        let mut is_escaped = true;
        for (offset, character) in self.rest.char_indices() {
            match character {
                '\n' | '\r' => return (Kind::OpenText, offset),
                '"' if !is_escaped => return (Kind::Text, offset + 1),
                _ => is_escaped = character == '\\' && !is_escaped,
            }
        }
        (Kind::OpenText, self.rest.len())
    }

    /// Where the run of characters that starts at `from` ends.
    fn span(&self, from: usize, belongs: impl Fn(char) -> bool) -> usize {
        let end = self.rest[from..].find(|character| !belongs(character));
        end.map_or(self.rest.len(), |end| from + end)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        for character in taken.chars() {
            if character == '\n' {
                (self.place.line, self.place.column, self.indent) = (self.place.line + 1, 1, None);
            } else {
                self.place.column += character.len_utf16() as u32;
            }
        }
        taken
    }
}
