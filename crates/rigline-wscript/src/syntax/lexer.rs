//! Splits source text into tokens.

use bumpalo::Bump;

use super::ast::Number;
use super::token::{Kind, Sign, Token};
use crate::diagnostic::{Problem, Report, Reports};
use crate::source::Span;

/// The tokens of a file that starts at offset `base`. The last one is [`Kind::End`].
pub fn tokenize<'a>(
    text: &'a str,
    base: u32,
    arena: &'a Bump,
    reports: &mut Reports,
) -> Vec<Token<'a>> {
    let mut lexer = Lexer {
        text,
        at: 0,
        base,
        arena,
        reports,
        open_holes: 0,
    };
    if text.starts_with("#!") {
        lexer.skip_line();
    }
    let mut tokens: Vec<Token<'a>> = Vec::with_capacity(text.len() / 4);
    loop {
        let mut token = lexer.token();
        if let Kind::End = token.kind {
            // An error at the end of the file is shown on the last line that has code.
            let end = tokens.last().map_or(base, |last| last.span.end);
            token.span = Span { start: end, end };
            tokens.push(token);
            return tokens;
        }
        tokens.push(token);
    }
}

pub(super) struct Lexer<'a, 'r> {
    pub text: &'a str,
    pub at: usize,
    base: u32,
    pub arena: &'a Bump,
    pub reports: &'r mut Reports,
    /// The holes of string literals that enclose the current position.
    pub open_holes: usize,
}

impl<'a> Lexer<'a, '_> {
    pub fn token(&mut self) -> Token<'a> {
        let starts_line = self.skip_blanks();
        let start = self.at;
        let kind = match self.peek(0) {
            None => Kind::End,
            Some(b'0'..=b'9') => self.number(),
            Some(b'"') => self.string(),
            Some(b'\'') => self.char(),
            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => {
                let word = self.take_while(is_word_byte);
                Sign::keyword(word).map_or(Kind::Name(word), Kind::Sign)
            }
            Some(_) => self.mark(),
        };
        Token {
            kind,
            span: self.span_from(start),
            starts_line,
        }
    }

    /// Skips blanks and comments, and tells whether they held a line break.
    fn skip_blanks(&mut self) -> bool {
        let start = self.at;
        loop {
            match (self.peek(0), self.peek(1)) {
                (Some(b' ' | b'\t' | b'\r' | b'\n'), _) => self.at += 1,
                (Some(b'/'), Some(b'/')) => self.skip_line(),
                (Some(b'/'), Some(b'*')) => self.skip_block_comment(),
                _ => return self.text.as_bytes()[start..self.at].contains(&b'\n'),
            }
        }
    }

    fn skip_line(&mut self) {
        self.take_while(|byte| byte != b'\n');
    }

    fn skip_block_comment(&mut self) {
        let (start, mut depth) = (self.at, 0_usize);
        loop {
            match (self.peek(0), self.peek(1)) {
                (Some(b'/'), Some(b'*')) => (depth, self.at) = (depth + 1, self.at + 2),
                (Some(b'*'), Some(b'/')) => (depth, self.at) = (depth - 1, self.at + 2),
                (Some(_), _) => self.at += 1,
                (None, _) => {
                    self.report(start, Problem::Unclosed("comment", "*/"));
                    return;
                }
            }
            if depth == 0 {
                return;
            }
        }
    }

    fn mark(&mut self) -> Kind<'a> {
        if let Some(sign) = Sign::mark(self.rest()) {
            self.at += sign.text().len();
            return Kind::Sign(sign);
        }
        let start = self.at;
        let stray = self.take_char().unwrap_or_default();
        let report = self.report(
            start,
            Problem::StrayCharacter(&stray.escape_debug().to_string()),
        );
        match stray {
            '&' | '^' | '~' => {
                report.hint("there are no references or bit operators; `&&` is \"and\"")
            }
            '#' => report.hint("comments start with `//`, and maps with `#{`"),
            '“' | '”' | '`' => report.hint("strings take plain double quotes"),
            _ => report,
        };
        Kind::Invalid
    }

    fn number(&mut self) -> Kind<'a> {
        let start = self.at;
        let value = if matches!(self.rest().as_bytes(), [b'0', b'x' | b'X', ..]) {
            self.at += 2;
            let digits = self.take_while(|byte| byte.is_ascii_hexdigit() || byte == b'_');
            i64::from_str_radix(&digits.replace('_', ""), 16)
                .ok()
                .map(Number::Int)
        } else {
            self.decimal()
        };
        let suffix = self.take_while(is_word_byte);
        let Some(value) = value else {
            self.report(
                start,
                Problem::BadNumber("an int has digits, and is at most 9223372036854775807"),
            );
            return Kind::Invalid;
        };
        Kind::Number(value, suffix)
    }

    fn decimal(&mut self) -> Option<Number> {
        let is_digit = |byte: u8| byte.is_ascii_digit() || byte == b'_';
        let start = self.at;
        let whole = self.take_while(is_digit);
        if let [b'.', b'0'..=b'9', ..] = self.rest().as_bytes() {
            self.at += 1;
            self.take_while(is_digit);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.rest().as_bytes()
        {
            self.at += 2;
            self.take_while(is_digit);
        }
        let digits = self.text[start..self.at].replace('_', "");
        if self.at == start + whole.len() {
            digits.parse().ok().map(Number::Int)
        } else {
            digits.parse().ok().map(Number::Float)
        }
    }

    pub fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn take_char(&mut self) -> Option<char> {
        self.rest()
            .chars()
            .next()
            .inspect(|c| self.at += c.len_utf8())
    }

    /// `keep` must treat all bytes beyond ASCII alike, so that no character is cut in two.
    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.bytes().take_while(|&byte| keep(byte)).count()];
        self.at += taken.len();
        taken
    }

    pub fn span_from(&self, start: usize) -> Span {
        Span {
            start: self.base + start as u32,
            end: self.base + self.at as u32,
        }
    }

    pub fn report(&mut self, start: usize, problem: Problem<'_>) -> &mut Report {
        self.reports.add(self.span_from(start), problem)
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
