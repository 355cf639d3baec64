//! Cuts a script into lines of tokens. It never fails: it notes a problem and goes on.

mod strings;

use std::ops::Range;

use rigline_report::{Diagnostic, Location, Source};

use crate::expr::{Hole, Term};
use crate::{Value, limits};

/// The hint for braces that were not meant as a hole.
pub(crate) const LITERAL_BRACES: &str =
    "For the braces themselves write \\{{, or use a '…' string.";

/// Longer marks come before the ones that they start with.
const MARKS: [&str; 15] = [
    "==", "!=", "<=", ">=", "->", "=", "<", ">", "/", "(", ")", "[", "]", ",", ".",
];

/// A statement or a step header. A string can make it span several lines of the file.
#[derive(Debug)]
pub(crate) struct Line<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    /// Where a missing token is reported.
    pub(crate) end: Location,
    /// The bytes of the file that it covers, dropped characters included and comment excluded.
    pub(crate) span: Range<usize>,
    pub(crate) problems: Vec<Diagnostic>,
}

impl Line<'_> {
    pub(crate) fn holes(&self) -> impl Iterator<Item = &Hole> {
        let terms = self.tokens.iter().filter_map(|token| match &token.kind {
            TokenKind::Quoted(term) => Some(term),
            _ => None,
        });
        terms.flat_map(Term::holes)
    }
}

#[derive(Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: TokenKind,
    /// The token as the script spells it.
    pub(crate) text: &'a str,
    pub(crate) offset: usize,
    pub(crate) location: Location,
}

#[derive(Debug)]
pub(crate) enum TokenKind {
    /// `###` and the rest of its line.
    Header,
    Word,
    /// `@name`.
    Handle,
    Number(Value),
    /// A string or a bare hole.
    Quoted(Term),
    Mark,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// Whether this is the given keyword, in any case, or the given mark.
    pub(crate) fn is(&self, spelling: &str) -> bool {
        self.text.eq_ignore_ascii_case(spelling) || (spelling == "=" && self.text == "==")
    }
}

pub(crate) struct Lexer<'a> {
    source: &'a Source,
    /// The text that is not read yet.
    rest: &'a str,
    line: u32,
    column: u32,
    problems: Vec<Diagnostic>,
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        loop {
            self.take_while(|c| is_blank(c) || c == '\n');
            if self.rest.is_empty() {
                return None;
            }
            if self.rest.starts_with("###") || !self.rest.starts_with('#') {
                return Some(self.statement());
            }
            self.take_while(|c| c != '\n');
        }
    }
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        Self {
            source,
            rest: source.text(),
            line: 1,
            column: 1,
            problems: Vec::new(),
        }
    }

    fn statement(&mut self) -> Line<'a> {
        let mut tokens = Vec::new();
        let mut span = self.offset()..self.offset();
        let end = loop {
            let (rest, offset, location) = (self.rest, self.offset(), self.here());
            if tokens.len() > limits::TOKENS_IN_STATEMENT || self.problems.len() > limits::PROBLEMS
            {
                let limit = limits::exceeded(limits::TOKENS_IN_STATEMENT, "tokens in a statement");
                self.report(limit.at(location.clone()));
                break location;
            }
            if let Some(kind) = self.token(span.is_empty()) {
                let text = &rest[..self.offset() - offset];
                tokens.push(Token {
                    kind,
                    text,
                    offset,
                    location,
                });
            }
            span.end = self.offset();
            let end = self.here();
            self.take_while(is_blank);
            if matches!(self.peek(), None | Some('\n' | '#')) {
                break end;
            }
        };
        self.take_while(|c| c != '\n');
        Line {
            tokens,
            end,
            span,
            problems: std::mem::take(&mut self.problems),
        }
    }

    /// Reads at least one character. Gives nothing for a character that starts no token.
    fn token(&mut self, starts_line: bool) -> Option<TokenKind> {
        let mut ahead = self.rest.chars();
        let (first, second) = (ahead.next()?, ahead.next().unwrap_or('\n'));
        Some(match first {
            '#' if starts_line => {
                self.take_while(|c| c != '\n');
                TokenKind::Header
            }
            '"' | '\'' => TokenKind::Quoted(self.string(first)),
            '{' if second == '{' => TokenKind::Quoted(self.bare_hole()),
            '0'..='9' => TokenKind::Number(self.number()),
            '-' if second.is_ascii_digit() => TokenKind::Number(self.number()),
            '@' if continues_word(second) && !self.rest.starts_with("@->") => {
                self.take(1);
                self.word();
                TokenKind::Handle
            }
            _ if starts_word(first) => {
                self.word();
                TokenKind::Word
            }
            _ => self.mark(first)?,
        })
    }

    fn word(&mut self) {
        let length = self.length_while(continues_word);
        let ends_in_arrow =
            self.rest[..length].ends_with('-') && self.rest[length..].starts_with('>');
        self.take(length - usize::from(ends_in_arrow));
    }

    fn number(&mut self) -> Value {
        let (rest, start, location) = (self.rest, self.offset(), self.here());
        self.take(1);
        self.take_while(|c| c.is_ascii_digit());
        let has_fraction = matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]);
        if has_fraction {
            self.take(1);
            self.take_while(|c| c.is_ascii_digit());
        }
        let text = &rest[..self.offset() - start];
        let value = if has_fraction {
            Value::from(text).to_number().map(Value::Decimal)
        } else {
            text.parse().ok().map(Value::Integer)
        };
        value.unwrap_or_else(|| {
            let problem = Diagnostic::new("parse-invalid-value", "This number is too large.");
            self.report(
                problem
                    .hint("Put it in quotes to use it as text.")
                    .at(location),
            );
            Value::Integer(0)
        })
    }

    fn mark(&mut self, first: char) -> Option<TokenKind> {
        if let Some(mark) = MARKS.iter().find(|mark| self.rest.starts_with(**mark)) {
            self.take(mark.len());
            return Some(TokenKind::Mark);
        }
        let message = format!("The character {first:?} cannot stand outside a string.");
        let problem = Diagnostic::new("parse-unexpected-token", message)
            .hint("Put the whole value in straight quotes: \"…\" or '…'.");
        self.report(problem.at(self.here()));
        self.take(first.len_utf8());
        None
    }

    fn report(&mut self, problem: Diagnostic) {
        if self.problems.len() <= limits::PROBLEMS {
            self.problems.push(problem);
        }
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn offset(&self) -> usize {
        self.source.text().len() - self.rest.len()
    }

    fn here(&self) -> Location {
        self.source.at(self.line, self.column)
    }

    fn length_while(&self, wanted: impl Fn(char) -> bool) -> usize {
        self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len())
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.length_while(wanted))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        for character in taken.chars() {
            match character {
                '\n' => (self.line, self.column) = (self.line + 1, 1),
                _ => self.column += character.len_utf16() as u32,
            }
        }
        taken
    }
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(starts_word) && text.chars().all(continues_word)
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r')
}

fn starts_word(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}
