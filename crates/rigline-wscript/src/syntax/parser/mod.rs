//! A recursive-descent parser that recovers at the next statement or item.

mod blocks;
mod expressions;
mod items;
mod patterns;

use bumpalo::Bump;

use super::ast::{File, Name};
use super::lexer::tokenize;
use super::token::{Kind, Sign, Token};
use crate::diagnostic::{Problem, Reports};
use crate::limits::{self, deeper};
use crate::source::{SourceFile, Span};

/// Which kind of file is parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Script,
    Interface,
}

pub fn parse<'a>(
    source: &SourceFile,
    dialect: Dialect,
    arena: &'a Bump,
    reports: &mut Reports,
) -> File<'a> {
    let mark = reports.mark();
    let tokens = tokenize(arena.alloc_str(&source.text), source.base, arena, reports);
    let mut parser = Parser {
        tokens: &tokens,
        at: 0,
        arena,
        reports,
        dialect,
        mode: Mode::BRACES,
        depth: 0,
        failures: 0,
        last_failure: None,
    };
    let file = parser.file();
    reports.sort_since(mark);
    file
}

/// A syntax error that has been reported.
struct Failed;

type Parsed<T> = Result<T, Failed>;

struct Parser<'a, 't> {
    tokens: &'t [Token<'a>],
    at: usize,
    arena: &'a Bump,
    reports: &'t mut Reports,
    dialect: Dialect,
    mode: Mode,
    depth: usize,
    failures: usize,
    /// The token at which the last error was met. It is not reported twice.
    last_failure: Option<usize>,
}

/// What the innermost bracket or keyword makes of line breaks and of `Name {`.
#[derive(Clone, Copy)]
struct Mode {
    breaks_count: bool,
    struct_literals: bool,
}

impl Mode {
    const BRACES: Mode = Mode {
        breaks_count: true,
        struct_literals: true,
    };
    const PARENS: Mode = Mode {
        breaks_count: false,
        struct_literals: true,
    };
}

impl<'a> Parser<'a, '_> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at]
    }

    fn peek_second(&self) -> Token<'a> {
        self.tokens[(self.at + 1).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += usize::from(!self.at_end());
        token
    }

    fn at_end(&self) -> bool {
        self.at + 1 == self.tokens.len()
    }

    fn sees(&self, sign: Sign) -> bool {
        self.peek().sign() == Some(sign)
    }

    fn sees_word(&self, word: &str) -> bool {
        matches!(self.peek().kind, Kind::Name(name) if name == word)
    }

    /// Whether a line break ends what came before the next token.
    fn at_break(&self) -> bool {
        self.mode.breaks_count && self.peek().starts_line
    }

    fn eat(&mut self, sign: Sign) -> bool {
        let seen = self.sees(sign);
        self.at += usize::from(seen);
        seen
    }

    fn eat_inline(&mut self, sign: Sign) -> bool {
        !self.at_break() && self.eat(sign)
    }

    fn expect(&mut self, sign: Sign) -> Parsed<()> {
        if self.eat(sign) {
            Ok(())
        } else {
            self.missing(&format!("`{}`", sign.text()))
        }
    }

    fn name(&mut self, what: &str) -> Parsed<Name<'a>> {
        match self.peek().kind {
            Kind::Name(text) => Ok(Name {
                text,
                span: self.advance().span,
            }),
            _ => self.expected(what),
        }
    }

    /// The span from `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    fn alloc<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn with_mode<T>(&mut self, mode: Mode, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mode, mode);
        let parsed = parse(self);
        self.mode = outer;
        parsed
    }

    /// Parses one level of nesting, within the limit.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::SYNTAX_DEPTH {
            return self.fail(self.peek().span, Problem::TooDeep, None);
        }
        self.depth += 1;
        let parsed = deeper(|| parse(self));
        self.depth -= 1;
        parsed
    }

    /// Parses comma-separated elements and the sign that closes them.
    fn list<T: Copy>(
        &mut self,
        close: Sign,
        element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        self.separated(close, false, element)
    }

    fn separated<T: Copy>(
        &mut self,
        close: Sign,
        breaks_separate: bool,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let mode = if close == Sign::CloseBrace {
            Mode::BRACES
        } else {
            Mode::PARENS
        };
        self.with_mode(mode, |p| {
            let mut elements = Vec::new();
            while !p.eat(close) {
                elements.push(element(p)?);
                if !(p.eat(Sign::Comma) || p.sees(close) || breaks_separate && p.at_break()) {
                    return p.missing(&format!("`,` or `{}`", close.text()));
                }
            }
            Ok(&*p.arena.alloc_slice_copy(&elements))
        })
    }

    fn expected<T>(&mut self, wanted: &str) -> Parsed<T> {
        self.expected_with(wanted, None)
    }

    fn expected_with<T>(&mut self, wanted: &str, hint: Option<&str>) -> Parsed<T> {
        let found = self.peek();
        self.fail(
            found.span,
            Problem::Expected(wanted, &found.describe()),
            hint,
        )
    }

    /// Like [`Self::expected`], but also points at the line before when the sign belongs there.
    fn missing<T>(&mut self, wanted: &str) -> Parsed<T> {
        let (mark, found) = (self.reports.mark(), self.peek());
        let failed = self.expected(wanted);
        if let ([report], true) = (self.reports.since(mark), found.starts_line && self.at > 0) {
            report.also(self.tokens[self.at - 1].span, "it may belong after this");
        }
        failed
    }

    fn fail<T>(&mut self, span: Span, problem: Problem<'_>, hint: Option<&str>) -> Parsed<T> {
        self.failures += 1;
        let repeated = self.last_failure.replace(self.at) == Some(self.at);
        if !repeated && !matches!(self.peek().kind, Kind::Invalid) {
            let report = self.reports.add(span, problem);
            if let Some(hint) = hint {
                report.hint(hint);
            }
        }
        Err(Failed)
    }

    /// Whether an item seems to start on a new line here.
    fn at_item(&self) -> bool {
        use Sign::*;
        let named = matches!(self.peek_second().kind, Kind::Name(_) | Kind::String(_));
        let keyword = matches!(
            self.peek().sign(),
            Some(Fn | Struct | Enum | Trait | Impl | Use | Mod | Const | OpenAttribute)
        );
        self.peek().starts_line && named && (keyword || self.sees_word("units"))
    }

    /// Skips what is left of the construct that began at token `start`, until `resume` agrees.
    /// It is told how many braces are open, since unclosed parentheses are a common slip.
    fn recover(&mut self, start: usize, resume: impl Fn(&Self, isize) -> bool) {
        let braces = |token: &Token<'_>| match token.sign() {
            Some(Sign::OpenBrace | Sign::OpenMap) => 1,
            Some(Sign::CloseBrace) => -1,
            _ => 0,
        };
        let mut open: isize = self.tokens[start..self.at].iter().map(braces).sum();
        while !self.at_end() && (self.at == start || !resume(self, open)) {
            open += braces(&self.advance());
        }
        if self.at_end() {
            self.last_failure = Some(self.at);
        }
    }
}
