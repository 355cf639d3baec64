//! Operators, calls and literals.

use super::{Failed, Mode, Parsed, Parser};
use crate::diagnostic::Problem;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::token::{Kind, Segment, Sign, Token};

impl<'a> Parser<'a, '_> {
    pub(super) fn expr(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|p| p.binary(0))
    }

    pub(super) fn boxed_expr(&mut self) -> Parsed<&'a Expr<'a>> {
        self.expr().map(|expr| self.alloc(expr))
    }

    /// Parses operators that bind at least as tightly as `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expr<'a>> {
        let mut left = self.prefixed()?;
        while let Some((op, level)) = self.peek().sign().and_then(operator)
            && level >= floor
            && !self.at_break()
        {
            let at = self.advance().span;
            let right = if let Binary::Assign(_) = op {
                self.expr()?
            } else {
                self.binary(level + 1)?
            };
            left = self.node(
                left.span,
                ExprKind::Binary(op, at, self.alloc(left), self.alloc(right)),
            );
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Parsed<Expr<'a>> {
        let make = match self.peek().sign() {
            Some(Sign::Minus) => ExprKind::Negate,
            Some(Sign::Not) => ExprKind::Not,
            _ => return self.postfixed(),
        };
        let start = self.advance().span;
        let operand = self.nested(Self::prefixed)?;
        Ok(self.node(start, make(self.alloc(operand))))
    }

    // host.disks[0].size()?
    fn postfixed(&mut self) -> Parsed<Expr<'a>> {
        let start = self.peek().span;
        let mut expr = self.atom().map(|kind| self.node(start, kind))?;
        loop {
            let kind = if self.eat(Sign::Dot) {
                let name = self.name("a field or method name")?;
                if self.eat_inline(Sign::OpenParen) {
                    ExprKind::Method(
                        self.alloc(expr),
                        self.alloc(name),
                        self.list(Sign::CloseParen, Self::expr)?,
                    )
                } else {
                    ExprKind::Field(self.alloc(expr), name)
                }
            } else if self.eat_inline(Sign::OpenParen) {
                ExprKind::Call(self.alloc(expr), self.list(Sign::CloseParen, Self::expr)?)
            } else if self.eat_inline(Sign::OpenSquare) {
                ExprKind::Index(self.alloc(expr), self.enclosed(Sign::CloseSquare)?)
            } else if self.eat_inline(Sign::Question) {
                ExprKind::Try(self.alloc(expr))
            } else {
                return Ok(expr);
            };
            expr = self.node(start, kind);
        }
    }

    fn enclosed(&mut self, close: Sign) -> Parsed<&'a Expr<'a>> {
        let inner = self.with_mode(Mode::PARENS, Self::boxed_expr)?;
        self.expect(close)?;
        Ok(inner)
    }

    fn atom(&mut self) -> Parsed<ExprKind<'a>> {
        if let Some(literal) = self.literal() {
            return Ok(ExprKind::Literal(literal));
        }
        let sign = match self.peek().kind {
            Kind::Name(_) => return self.named(),
            Kind::String(segments) => return self.interpolation(segments),
            Kind::Sign(sign) => sign,
            _ => return self.expected("an expression"),
        };
        match sign {
            Sign::SelfValue => {
                let name = Name {
                    text: "self",
                    span: self.advance().span,
                };
                Ok(ExprKind::Path(self.alloc(Path { owner: None, name })))
            }
            Sign::OpenParen if self.eat(sign) => Ok(self.enclosed(Sign::CloseParen)?.kind),
            Sign::OpenSquare if self.eat(sign) => {
                Ok(ExprKind::List(self.list(Sign::CloseSquare, Self::expr)?))
            }
            Sign::OpenMap if self.eat(sign) => {
                Ok(ExprKind::Map(self.list(Sign::CloseBrace, Self::entry)?))
            }
            Sign::Bar | Sign::Or => self.closure(),
            _ => self.control_flow(sign),
        }
    }

    pub(super) fn literal(&mut self) -> Option<Literal<'a>> {
        let literal = match self.peek().kind {
            Kind::Number(number, suffix) => Literal::Number(number, suffix),
            Kind::Char(c) => Literal::Char(c),
            Kind::String(&[Segment::Text(text)]) => Literal::String(text),
            Kind::Sign(Sign::True) => Literal::Bool(true),
            Kind::Sign(Sign::False) => Literal::Bool(false),
            Kind::Sign(Sign::OpenParen) if self.peek_second().sign() == Some(Sign::CloseParen) => {
                self.advance();
                Literal::Unit
            }
            _ => return None,
        };
        self.advance();
        Some(literal)
    }

    // Media::Drive { disk, boot: true }
    fn named(&mut self) -> Parsed<ExprKind<'a>> {
        let path = self.path("a name").map(|path| self.alloc(path))?;
        if self.sees(Sign::Not)
            && self.peek_second().sign() == Some(Sign::OpenParen)
            && !self.at_break()
        {
            return self.expected_with("`(`", Some("there are no macros; remove the `!`"));
        }
        if !(self.mode.struct_literals && self.eat_inline(Sign::OpenBrace)) {
            return Ok(ExprKind::Path(path));
        }
        let fields = self.list(Sign::CloseBrace, |p| {
            let name = p.name("a field name")?;
            if p.eat(Sign::Colon) {
                return Ok((name, p.expr()?));
            }
            Ok((
                name,
                p.node(
                    name.span,
                    ExprKind::Path(p.alloc(Path { owner: None, name })),
                ),
            ))
        })?;
        Ok(ExprKind::Struct(path, fields))
    }

    fn entry(&mut self) -> Parsed<(Expr<'a>, Expr<'a>)> {
        let key = self.expr()?;
        self.expect(Sign::Colon)?;
        Ok((key, self.expr()?))
    }

    // |a: int, b| -> int { a + b }
    fn closure(&mut self) -> Parsed<ExprKind<'a>> {
        let has_params = self.advance().sign() == Some(Sign::Bar);
        let params = if has_params {
            self.list(Sign::Bar, Self::param)?
        } else {
            &[]
        };
        let result = self.type_after(Sign::Arrow)?;
        let body = if result.is_some() {
            self.block()?
        } else {
            self.expr()?
        };
        Ok(ExprKind::Closure(params, result, self.alloc(body)))
    }

    // "got {names.join(", ")} in {seconds:.1}s"
    fn interpolation(&mut self, segments: &'a [Segment<'a>]) -> Parsed<ExprKind<'a>> {
        let mut parts = Vec::new();
        for segment in segments {
            match *segment {
                Segment::Text("") => {}
                Segment::Text(text) => parts.push(Part::Text(text)),
                Segment::Hole(tokens, spec, brace) => {
                    parts.push(Part::Hole(self.hole(tokens, brace)?, spec))
                }
            }
        }
        self.advance();
        Ok(ExprKind::Interpolation(self.arena.alloc_slice_copy(&parts)))
    }

    /// Whatever is wrong inside a hole, the likely cause is a brace that was meant as text.
    fn hole(&mut self, tokens: &'a [Token<'a>], brace: Span) -> Parsed<&'a Expr<'a>> {
        let mark = self.reports.mark();
        let mut inner = Parser {
            tokens,
            at: 0,
            reports: self.reports,
            mode: Mode::PARENS,
            failures: 0,
            last_failure: None,
            ..*self
        };
        match inner.boxed_expr() {
            Ok(expr) if inner.at_end() && inner.failures == 0 => Ok(expr),
            Ok(_) | Err(Failed) => {
                self.reports.discard_since(mark);
                self.fail(brace, Problem::BadHole, None)
            }
        }
    }

    pub(super) fn node(&self, start: Span, kind: ExprKind<'a>) -> Expr<'a> {
        Expr {
            kind,
            span: self.since(start),
        }
    }
}

/// A binary operator and how tightly it binds.
pub(super) fn operator(sign: Sign) -> Option<(Binary, u8)> {
    Some(match sign {
        Sign::Star => (Binary::Arith(Arith::Mul), 6),
        Sign::Slash => (Binary::Arith(Arith::Div), 6),
        Sign::Percent => (Binary::Arith(Arith::Rem), 6),
        Sign::Plus => (Binary::Arith(Arith::Add), 5),
        Sign::Minus => (Binary::Arith(Arith::Sub), 5),
        Sign::Equal => (Binary::Compare(Compare::Eq), 4),
        Sign::NotEqual => (Binary::Compare(Compare::Ne), 4),
        Sign::Less => (Binary::Compare(Compare::Lt), 4),
        Sign::LessEqual => (Binary::Compare(Compare::Le), 4),
        Sign::Greater => (Binary::Compare(Compare::Gt), 4),
        Sign::GreaterEqual => (Binary::Compare(Compare::Ge), 4),
        Sign::And => (Binary::And, 3),
        Sign::Or => (Binary::Or, 2),
        Sign::Until => (Binary::Range { inclusive: false }, 1),
        Sign::Through => (Binary::Range { inclusive: true }, 1),
        Sign::Assign => (Binary::Assign(None), 0),
        _ => (Binary::Assign(Some(sign.compound()?)), 0),
    })
}
