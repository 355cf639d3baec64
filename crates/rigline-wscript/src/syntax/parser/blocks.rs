//! Blocks, statements, branches and loops.

use super::expressions::operator;
use super::{Failed, Mode, Parsed, Parser};
use crate::diagnostic::Problem;
use crate::limits::deeper;
use crate::syntax::ast::*;
use crate::syntax::token::{Kind, Sign};

impl<'a> Parser<'a, '_> {
    pub(super) fn block(&mut self) -> Parsed<Expr<'a>> {
        let open = self.peek().span;
        self.expect(Sign::OpenBrace)?;
        let (mut statements, mut terminated) = (Vec::new(), false);
        loop {
            while self.eat(Sign::Semicolon) {
                terminated = true;
            }
            if self.eat(Sign::CloseBrace) {
                break;
            }
            if self.at_end() {
                return self.fail(open, Problem::Unclosed("block", "}"), None);
            }
            if self.at_item() {
                return self.expected_with(
                    "a statement or `}`",
                    Some("declarations go at the top level; is a `}` missing above?"),
                );
            }
            let start = self.at;
            terminated = false;
            match self.with_mode(Mode::BRACES, Self::statement) {
                Ok(statement) => statements.push(statement),
                Err(Failed) => self.recover(start, Self::resumes_block),
            }
        }
        let tail = match statements.last() {
            Some(&Stmt::Expr(last)) if !terminated => statements.pop().map(|_| self.alloc(last)),
            _ => None,
        };
        Ok(self.node(
            open,
            ExprKind::Block(self.arena.alloc_slice_copy(&statements), tail),
        ))
    }

    /// Whether the next token surely starts a statement, or ends the block.
    fn resumes_block(&self, open_braces: isize) -> bool {
        use Sign::*;
        let starts = match self.peek().kind {
            Kind::Sign(sign) => matches!(sign, Let | If | For | While | Loop | Match | Return),
            Kind::Name(_) => self.tokens[self.at - 1]
                .sign()
                .is_none_or(|sign| sign != Comma && sign.nesting() <= 0),
            _ => false,
        };
        open_braces <= 0
            && (self.sees(CloseBrace) || self.sees(Semicolon) || starts && self.peek().starts_line)
    }

    fn statement(&mut self) -> Parsed<Stmt<'a>> {
        let statement = if self.eat(Sign::Let) {
            Stmt::Let(self.binding()?)
        } else {
            Stmt::Expr(self.expr()?)
        };
        if self.at_break()
            || self.at_end()
            || self.sees(Sign::Semicolon)
            || self.sees(Sign::CloseBrace)
        {
            return Ok(statement);
        }
        let hint = if self.sees_word("as") {
            "there are no casts; use `int(x)` or `float(x)`"
        } else {
            "two statements on one line need a `;` between them"
        };
        self.expected_with("the end of the statement", Some(hint))
    }

    // let Some(n) = text.parse_int() else { return }
    fn binding(&mut self) -> Parsed<&'a Let<'a>> {
        if self.sees_word("mut") && matches!(self.peek_second().kind, Kind::Name(_)) {
            return self.expected_with(
                "a variable name",
                Some("every variable can be assigned; remove `mut`"),
            );
        }
        let pattern = self.pattern()?;
        let ty = self.type_after(Sign::Colon)?;
        if !self.eat(Sign::Assign) {
            let found = self.peek();
            let at = if found.starts_line {
                self.since(pattern.span)
            } else {
                found.span
            };
            return self.fail(
                at,
                Problem::Expected("`=` and a value", &found.describe()),
                None,
            );
        }
        let is_plain = matches!(
            pattern.kind,
            PatternKind::Wildcard
                | PatternKind::Named {
                    payload: Payload::Bare,
                    path: Path { owner: None, .. },
                    ..
                }
        );
        let value = if is_plain { self.expr()? } else { self.head()? };
        let otherwise = self
            .eat(Sign::Else)
            .then(|| self.boxed_block())
            .transpose()?;
        Ok(self.alloc(Let {
            pattern,
            ty,
            value,
            otherwise,
        }))
    }

    pub(super) fn control_flow(&mut self, keyword: Sign) -> Parsed<ExprKind<'a>> {
        Ok(match keyword {
            Sign::OpenBrace => self.block()?.kind,
            Sign::If => self.branches()?.kind,
            Sign::Match if self.eat(keyword) => {
                let subject = self.head()?;
                self.expect(Sign::OpenBrace)?;
                ExprKind::Match(
                    self.alloc(subject),
                    self.separated(Sign::CloseBrace, true, Self::arm)?,
                )
            }
            Sign::While if self.eat(keyword) => {
                ExprKind::While(self.condition()?, self.boxed_block()?)
            }
            Sign::Loop if self.eat(keyword) => ExprKind::Loop(self.boxed_block()?),
            Sign::For if self.eat(keyword) => {
                let name = self.binder("a name for the loop variable")?;
                self.expect(Sign::In)?;
                let source = self.head()?;
                ExprKind::For(self.alloc(name), self.alloc(source), self.boxed_block()?)
            }
            Sign::Return if self.eat(keyword) => {
                let closed = self.peek().sign().is_some_and(|sign| {
                    sign.nesting() < 0 || matches!(sign, Sign::Semicolon | Sign::Comma)
                });
                let bare = closed || self.at_break() || self.at_end();
                ExprKind::Return((!bare).then(|| self.boxed_expr()).transpose()?)
            }
            Sign::Break if self.eat(keyword) => ExprKind::Break,
            Sign::Continue if self.eat(keyword) => ExprKind::Continue,
            _ => {
                let leads_line = self.at_break() && operator(keyword).is_some();
                return self.expected_with(
                    "an expression",
                    leads_line
                        .then_some("to continue a line, end the one before with the operator"),
                );
            }
        })
    }

    // if let Some(n) = found { n } else if strict { 0 } else { 1 }
    fn branches(&mut self) -> Parsed<Expr<'a>> {
        let start = self.advance().span;
        let (condition, then) = (self.condition()?, self.boxed_block()?);
        // A chain of `else if` is long, not deep, so it does not count as nesting.
        let otherwise = self.eat(Sign::Else).then(|| {
            if self.sees(Sign::If) {
                deeper(|| self.branches())
            } else {
                self.block()
            }
        });
        let otherwise = otherwise
            .transpose()?
            .map(|otherwise| self.alloc(otherwise));
        Ok(self.node(start, ExprKind::If(condition, then, otherwise)))
    }

    fn condition(&mut self) -> Parsed<&'a Condition<'a>> {
        let mut pattern = None;
        if self.eat(Sign::Let) {
            pattern = Some(self.pattern()?);
            self.expect(Sign::Assign)?;
        }
        let value = self.head()?;
        Ok(self.alloc(Condition { pattern, value }))
    }

    fn arm(&mut self) -> Parsed<Arm<'a>> {
        let pattern = self.pattern()?;
        let guard = self
            .eat(Sign::If)
            .then(|| self.head())
            .transpose()?
            .map(|guard| self.alloc(guard));
        self.expect(Sign::FatArrow)?;
        Ok(Arm {
            pattern,
            guard,
            body: self.expr()?,
        })
    }

    /// An expression that a block follows, so that `Name {` does not start a struct literal.
    fn head(&mut self) -> Parsed<Expr<'a>> {
        let head = self.with_mode(
            Mode {
                struct_literals: false,
                ..self.mode
            },
            Self::expr,
        )?;
        let ahead = self.tokens[self.at..]
            .iter()
            .take(3)
            .map(|token| token.sign());
        if ahead.eq([Some(Sign::OpenBrace), None, Some(Sign::Colon)]) {
            return self.expected_with("a block", Some("put a struct literal in parentheses here"));
        }
        Ok(head)
    }

    fn boxed_block(&mut self) -> Parsed<&'a Expr<'a>> {
        self.block().map(|block| self.alloc(block))
    }
}
