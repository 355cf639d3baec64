//! Patterns.

use super::{Parsed, Parser};
use crate::syntax::ast::*;
use crate::syntax::token::{Kind, Sign};

impl<'a> Parser<'a, '_> {
    // Reply::Code(200 | 204) | Reply::Redirect { hops: 0, .. }
    pub(super) fn pattern(&mut self) -> Parsed<Pattern<'a>> {
        let first = self.nested(Self::alternative)?;
        if !self.sees(Sign::Bar) || self.at_break() {
            return Ok(first);
        }
        let mut alternatives = vec![first];
        while self.eat_inline(Sign::Bar) {
            alternatives.push(self.nested(Self::alternative)?);
        }
        Ok(Pattern {
            kind: PatternKind::Or(self.arena.alloc_slice_copy(&alternatives)),
            span: self.since(first.span),
        })
    }

    fn alternative(&mut self) -> Parsed<Pattern<'a>> {
        let start = self.peek().span;
        let negative = matches!(self.peek_second().kind, Kind::Number(..)) && self.eat(Sign::Minus);
        if let Kind::Number(Number::Float(_), "") = self.peek().kind {
            return self.expected_with(
                "a pattern",
                Some("floats cannot be matched; use a guard, as in `x if x < 0.5`"),
            );
        }
        let kind = match self.literal() {
            Some(Literal::Number(number, suffix)) if negative => {
                PatternKind::Literal(Literal::Number(number.negated(), suffix))
            }
            Some(literal) => PatternKind::Literal(literal),
            None if self.eat(Sign::Underscore) => PatternKind::Wildcard,
            None => self.named_pattern()?,
        };
        Ok(Pattern {
            kind,
            span: self.since(start),
        })
    }

    fn named_pattern(&mut self) -> Parsed<PatternKind<'a>> {
        let path = self.path("a pattern").map(|path| self.alloc(path))?;
        let mut rest = false;
        let payload = if self.eat_inline(Sign::OpenParen) {
            Payload::Tuple(self.list(Sign::CloseParen, Self::pattern)?)
        } else if self.eat_inline(Sign::OpenBrace) {
            let fields = self.list(Sign::CloseBrace, |p| {
                if rest {
                    return p.expected("`}` after `..`");
                }
                rest = p.eat(Sign::Until);
                (!rest).then(|| p.field_pattern()).transpose()
            })?;
            Payload::Fields(
                self.arena
                    .alloc_slice_copy(&fields.iter().flatten().copied().collect::<Vec<_>>()),
            )
        } else {
            Payload::Bare
        };
        Ok(PatternKind::Named {
            path,
            payload,
            rest,
        })
    }

    fn field_pattern(&mut self) -> Parsed<Labelled<'a, Pattern<'a>>> {
        let name = self.name("a field name or `..`")?;
        if self.eat(Sign::Colon) {
            return Ok((name, self.pattern()?));
        }
        let path = self.alloc(Path { owner: None, name });
        Ok((
            name,
            Pattern {
                kind: PatternKind::Named {
                    path,
                    payload: Payload::Bare,
                    rest: false,
                },
                span: name.span,
            },
        ))
    }
}
