//! Reads names of one or several words, and looks ahead.

use rigline_report::Diagnostic;

use super::Args;
use crate::expr::{Filling, Hole, Term};
use crate::lexer::{Token, TokenKind};
use crate::variables::no_row;
use crate::{Expr, Name};

impl<'a> Args<'a> {
    pub(super) fn field(&mut self, owner: &str) -> Result<Expr, Diagnostic> {
        let (name, location) = (Name::new(owner), self.location());
        if !name.is_reserved() && !self.around.rows.contains(&&name) {
            return Err(no_row("parse-unexpected-token", &name).at(location));
        }
        self.handle();
        self.expect_keyword(".")?;
        let hole = Hole {
            filling: Filling::parse(&format!("@{owner}.{}", self.dotted("a name")?)),
            location: location.clone(),
        };
        let term = Term::Hole(hole.into());
        Ok(Expr { term, location })
    }

    /// Reads one word.
    pub fn identifier(&mut self, what: &str) -> Result<&'a str, Diagnostic> {
        Ok(self.word().ok_or_else(|| self.expected(what))?.text)
    }

    /// Reads words that are joined by dots.
    pub fn dotted(&mut self, what: &str) -> Result<String, Diagnostic> {
        let mut name = self.identifier(what)?.to_owned();
        while self.keyword(".") {
            name.extend([".", self.identifier("a name after the dot")?]);
        }
        Ok(name)
    }

    /// Reads a word, or a string whose holes stay as they are written.
    pub fn label(&mut self, what: &str) -> Result<String, Diagnostic> {
        let is_string = |token: &Token| token.text.starts_with(['"', '\'']);
        match self.next_if(is_string) {
            Some(Token {
                kind: TokenKind::Quoted(Term::Literal(text)),
                ..
            }) => Ok(text.to_string()),
            Some(token) => Ok(token.text.trim_matches('"').to_owned()),
            None => self.identifier(what).map(Into::into),
        }
    }

    /// Whether this keyword or mark comes after `skipped` more tokens.
    pub fn is_at(&self, skipped: usize, keyword: &str) -> bool {
        self.tokens.get(skipped).is_some_and(|it| it.is(keyword))
    }

    /// Has `read` read something, and also gives the text of what it read.
    pub fn spelled<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<(T, String), Diagnostic> {
        let before = self.tokens;
        let read = read(self)?;
        let (mut text, mut end) = (String::new(), usize::MAX);
        for token in &before[..before.len() - self.tokens.len()] {
            text.extend([if token.offset > end { " " } else { "" }, token.text]);
            end = token.end();
        }
        Ok((read, text))
    }
}
