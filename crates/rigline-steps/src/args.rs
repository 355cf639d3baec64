//! The cursor that verbs and subjects read their arguments from.

mod names;

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;

use rigline_report::{Diagnostic, Location};

use crate::expr::Term;
use crate::lexer::{Token, TokenKind};
use crate::{Expr, Language, Name, Parsed, Value};

/// See [`Args::on_lint`].
pub(crate) type Lint = Box<dyn FnOnce(Option<&str>) -> Result<(), Diagnostic>>;

/// The tokens of one statement that follow its verb or subject.
///
/// Where a method takes `what`, that names the argument for error messages: "a command".
/// The parser refuses tokens that are left over, and gives errors the row's syntax as their hint.
pub struct Args<'a> {
    /// The tokens that are not read yet.
    pub(crate) tokens: &'a [Token<'a>],
    pub(crate) around: &'a Around<'a>,
    /// The variables that the statement sets.
    pub(crate) declared: Vec<Name>,
    pub(crate) statement_type: Option<&'static str>,
    pub(crate) lints: Vec<Lint>,
    end: &'a Location,
    keys: Vec<&'static str>,
}

/// What the parser knows at a line.
pub(crate) struct Around<'a> {
    pub(crate) language: &'a Language,
    pub(crate) folder: &'a Path,
    /// The variables of the loops over rows that the line is in.
    pub(crate) rows: Vec<&'a Name>,
    /// The verbs so far that open a session.
    pub(crate) openers: &'a HashSet<&'static str>,
}

impl<'a> Args<'a> {
    pub(crate) fn new(tokens: &'a [Token<'a>], end: &'a Location, around: &'a Around<'a>) -> Self {
        Self {
            tokens,
            around,
            statement_type: None,
            declared: Vec::new(),
            lints: Vec::new(),
            end,
            keys: Vec::new(),
        }
    }

    /// Reads a string, a hole, or bare text without blanks, which keeps its spelling:
    /// `off`, `007`, `2GiB`, `ctrl-c`, `logs/app.txt`.
    pub fn text(&mut self, what: &str) -> Result<Expr, Diagnostic> {
        let is_bare = |token: &Token| {
            matches!(token.kind, TokenKind::Word | TokenKind::Number(_))
                || token.is(".")
                || token.is("/")
        };
        let Some(first) = self.tokens.first().filter(|token| is_bare(token)) else {
            return self.value(what);
        };
        let mut text = String::new();
        while let Some(token) =
            self.next_if(|token| is_bare(token) && token.offset == first.offset + text.len())
        {
            text += token.text;
        }
        Ok(Expr {
            term: Term::Literal(text.into()),
            location: first.location.clone(),
        })
    }

    /// Reads what [`Args::text`] does, unless the statement ends here.
    pub fn optional_text(&mut self, what: &str) -> Result<Option<Expr>, Diagnostic> {
        (!self.is_empty()).then(|| self.text(what)).transpose()
    }

    /// Reads what [`Args::text`] does and converts it with `parse`: now for a literal, else when
    /// the statement runs. A failure reads `'TEXT' is not WHAT: ERROR.`
    pub fn parsed<T, E: Display>(
        &mut self,
        what: &'static str,
        parse: impl Fn(&str) -> Result<T, E> + 'static,
    ) -> Result<Parsed<T>, Diagnostic> {
        Parsed::new(self.text(what)?, what, parse)
    }

    /// Reads one value with its type: a string, a number, `true`, `false`, `null`, a hole, or a
    /// word, which is its own text, or `@scope.attribute` or `@row.column`.
    pub fn value(&mut self, what: &str) -> Result<Expr, Diagnostic> {
        let Some(token) = self.tokens.first() else {
            return Err(self.expected(what));
        };
        let term = match &token.kind {
            TokenKind::Quoted(term) => term.clone(),
            TokenKind::Number(number) => Term::Literal(number.clone()),
            TokenKind::Word if token.is("true") => Term::Literal(true.into()),
            TokenKind::Word if token.is("false") => Term::Literal(false.into()),
            TokenKind::Word if token.is("null") => Term::Literal(Value::Null),
            TokenKind::Word => Term::Literal(token.text.into()),
            TokenKind::Handle => return self.field(&token.text[1..]),
            _ => return Err(self.unexpected(what)),
        };
        self.tokens = &self.tokens[1..];
        Ok(Expr {
            term,
            location: token.location.clone(),
        })
    }

    /// Gives the statement another `statementType` than its verb's.
    pub fn report_as(&mut self, statement_type: &'static str) {
        self.statement_type = Some(statement_type);
    }

    /// Reads a keyword, in any case, or a mark such as `,` if it is next.
    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.next_if(|token| token.is(keyword)).is_some()
    }

    /// Reads a keyword or a mark that must be next.
    pub fn expect_keyword(&mut self, keyword: &str) -> Result<(), Diagnostic> {
        if self.keyword(keyword) {
            return Ok(());
        }
        Err(self.expected(&format!("'{keyword}'")))
    }

    /// Reads `key=` and gives the key as `known` spells it, or nothing at the statement's end.
    /// Only the `repeatable` ones among the known keys may be given twice.
    pub fn key(
        &mut self,
        known: &[&'static str],
        repeatable: &[&str],
    ) -> Result<Option<&'static str>, Diagnostic> {
        if self.is_empty() {
            return Ok(None);
        }
        let token = self.word().ok_or_else(|| self.unexpected("key=value"))?;
        let refuse =
            |message| Diagnostic::new("parse-unexpected-token", message).at(token.location.clone());
        let Some(&key) = known.iter().find(|key| token.is(key)) else {
            return Err(refuse(format!("There is no key '{}'.", token.text))
                .hint(format!("The keys are: {}.", known.join(", ")))
                .suggesting(token.text, known));
        };
        if self.keys.contains(&key) && !repeatable.contains(&key) {
            return Err(
                refuse(format!("The key '{key}' is given twice.")).hint("Keep one of them.")
            );
        }
        self.keys.push(key);
        self.expect_keyword("=")?;
        Ok(Some(key))
    }

    /// Reads an `@name` that the statement binds, if one is next. Reserved names are refused.
    pub fn optional_name(&mut self) -> Result<Option<Name>, Diagnostic> {
        let location = self.location();
        match self.handle() {
            Some(name) if name.is_reserved() => {
                let message = format!("The name @{name} is reserved.");
                let problem = Diagnostic::new("parse-unexpected-token", message);
                Err(problem.hint("Choose another name.").at(location))
            }
            name => Ok(name),
        }
    }

    /// Reads `-> @var` if it is next, and declares the variable.
    pub fn result_variable(&mut self) -> Result<Option<Name>, Diagnostic> {
        self.variable_after("->")
    }

    /// Reads `EXPECTING ERROR` if it is next.
    pub fn expecting_error(&mut self) -> Result<bool, Diagnostic> {
        let location = self.location();
        let present = self.keyword("EXPECTING");
        if present {
            self.expect_keyword("ERROR")
                .map_err(|problem| problem.at(location))?;
        }
        Ok(present)
    }

    /// Whether the statement ends here.
    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    /// The place of the next token, or of the statement's end.
    pub fn location(&self) -> Location {
        self.tokens
            .first()
            .map_or(self.end, |token| &token.location)
            .clone()
    }

    /// The folder of the file that holds the statement.
    pub fn folder(&self) -> &Path {
        self.around.folder
    }

    /// Adds a check that only linting makes, such as of a file that a run might yet create. It is
    /// given the verb that opened the active session, where that is known.
    pub fn on_lint(
        &mut self,
        check: impl FnOnce(Option<&str>) -> Result<(), Diagnostic> + 'static,
    ) {
        self.lints.push(Box::new(check));
    }

    /// The error for a piece that is missing here.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let message = match self.tokens.first() {
            Some(token) => format!("Expected {what} but found {}.", described(token)),
            None => format!("Expected {what} before the end of the line."),
        };
        Diagnostic::new("parse-expected", message).at(self.location())
    }

    /// The error for a token that is not the `what` that belongs here.
    pub fn unexpected(&self, what: &str) -> Diagnostic {
        let mut problem = self.expected(what);
        let Some(token) = self.tokens.first() else {
            return problem;
        };
        problem.kind = "parse-unexpected-token";
        match token.kind {
            TokenKind::Handle => problem.hint(format!(
                "To use a variable, write {{{{{}}}}}.",
                &token.text[1..]
            )),
            _ => problem,
        }
    }

    pub(crate) fn finish(&self) -> Result<(), Diagnostic> {
        let Some(token) = self.tokens.first() else {
            return Ok(());
        };
        let message = format!("The statement is complete before {}.", described(token));
        Err(Diagnostic::new("parse-unexpected-token", message).at(self.location()))
    }

    /// Reads a keyword and an `@name` if the keyword is next, and declares the variable.
    pub fn variable_after(&mut self, keyword: &str) -> Result<Option<Name>, Diagnostic> {
        self.keyword(keyword).then(|| self.variable()).transpose()
    }

    /// Reads an `@name` and declares it.
    pub(crate) fn variable(&mut self) -> Result<Name, Diagnostic> {
        let name = self
            .optional_name()?
            .ok_or_else(|| self.expected("an @name"))?;
        self.declared.push(name.clone());
        Ok(name)
    }

    /// Reads any `@name`, if one is next.
    pub fn handle(&mut self) -> Option<Name> {
        let token = self.next_if(|token| matches!(token.kind, TokenKind::Handle))?;
        Some(Name::new(&token.text[1..]))
    }

    pub(crate) fn word(&mut self) -> Option<&'a Token<'a>> {
        self.next_if(|token| matches!(token.kind, TokenKind::Word))
    }

    fn next_if(&mut self, wanted: impl Fn(&Token) -> bool) -> Option<&'a Token<'a>> {
        let token = self.tokens.first().filter(|token| wanted(token))?;
        self.tokens = &self.tokens[1..];
        Some(token)
    }
}

fn described(token: &Token) -> String {
    match token.kind {
        TokenKind::Quoted(Term::Hole(_)) => "a hole".into(),
        TokenKind::Quoted(_) => "a string".into(),
        _ => format!("'{}'", token.text),
    }
}
