//! Arithmetic, comparison, logic and assignment.

use super::Checker;
use super::expressions::Want;
use crate::diagnostic::Problem;
use crate::ir::{Id, Kind, Update};
use crate::model::Bound;
use crate::source::Span;
use crate::syntax::ast::{Arith, Binary, Compare, Expr, ExprKind};
use crate::types::{Head, Ty};

impl<'a> Checker<'a> {
    pub(super) fn binary(
        &mut self,
        op: Binary,
        at: Span,
        left: &Expr<'a>,
        right: &Expr<'a>,
        want: Want,
    ) -> Id {
        match op {
            Binary::Arith(op) => {
                let family = want.ty().filter(|&ty| {
                    let head = self.head(ty);
                    self.model.units(head).is_some()
                });
                let first = self.expr(left, family.map_or(Want::Any, Want::Hint));
                match self.operation(op, at, first, right, family) {
                    (Update::Builtin(op), second, ty) => {
                        self.push(Kind::Arith(op, first, second), ty, at)
                    }
                    (Update::Call(method), second, ty) => {
                        self.push(Kind::Call(method, Vec::new(), vec![first, second]), ty, at)
                    }
                }
            }
            Binary::Compare(op) => self.compare(op, at, left, right),
            Binary::And | Binary::Or => {
                let (left, right) = (self.expect(left, Ty::BOOL), self.expect(right, Ty::BOOL));
                self.push(
                    if op == Binary::And {
                        Kind::And(left, right)
                    } else {
                        Kind::Or(left, right)
                    },
                    Ty::BOOL,
                    at,
                )
            }
            Binary::Range { .. } => {
                self.report(at, Problem::MisplacedRange);
                self.abandon([left, right], at)
            }
            Binary::Assign(op) => self.assign(op, at, left, right),
        }
    }

    /// Checks the right operand against the left, and gives the operation and its result type.
    fn operation(
        &mut self,
        op: Arith,
        at: Span,
        left: Id,
        right: &Expr<'a>,
        family: Option<Ty>,
    ) -> (Update, Id, Ty) {
        let mut ty = self.shallow(self.ty(left));
        if matches!(self.types.head(ty), Head::Var(_) | Head::Never) {
            self.unify(ty, Ty::INT);
            ty = Ty::INT;
        }
        let (head, builtin) = (self.types.head(ty), Update::Builtin(op));
        let backing = self.model.units(head).map(|units| units.backing);
        match (head, op, backing) {
            (Head::Int | Head::Float, Arith::Mul, _) => {
                let value = self.expr(right, Want::Hint(family.unwrap_or(ty)));
                let scaled = self.head(self.ty(value));
                if self
                    .model
                    .units(scaled)
                    .is_some_and(|units| units.backing == ty)
                {
                    return (builtin, value, self.ty(value));
                }
                (builtin, self.coerce(value, ty, right.span), ty)
            }
            (_, Arith::Mul, Some(backing)) => (builtin, self.expect(right, backing), ty),
            (_, Arith::Div, Some(backing)) => {
                let value = self.expr(right, Want::Hint(ty));
                if self.head(self.ty(value)) == head {
                    (builtin, value, backing)
                } else {
                    (builtin, self.coerce(value, backing, right.span), ty)
                }
            }
            (Head::Int | Head::Float | Head::Error, ..)
            | (Head::String, Arith::Add, _)
            | (_, _, Some(_)) => (builtin, self.expect(right, ty), ty),
            _ if let Some(method) = self.operator_method(head, op.trait_name()) => {
                (Update::Call(method), self.expect(right, ty), ty)
            }
            _ => {
                self.bad_operator(op.symbol(), op.trait_name(), ty, at);
                (builtin, self.abandon([right], at), Ty::ERROR)
            }
        }
    }

    fn bad_operator(&mut self, symbol: &str, needed_trait: &str, ty: Ty, at: Span) {
        let (shown, head) = (self.show(ty), self.head(ty));
        let report = self.report(at, Problem::BadOperator(symbol, &shown));
        match head {
            Head::OPTION | Head::RESULT => report.hint(super::UNWRAP_FIRST),
            Head::Def(_) => report.hint(format!("it needs an `impl {needed_trait} for {shown}`")),
            Head::List if symbol == "+" => report.hint("join lists with `.concat(other)`"),
            _ => report,
        };
    }

    pub(super) fn negate(&mut self, operand: &Expr<'a>, span: Span, want: Want) -> Id {
        let value = self.expr(operand, want.softened());
        let ty = self.ty(value);
        if let Head::Var(_) = self.head(ty) {
            self.unify(ty, Ty::INT);
        }
        let head = self.head(ty);
        let kind = match (self.model.backing(head), &self.function.body[value].kind) {
            (Head::Int, &Kind::Scalar(bits)) => Kind::Scalar(bits.wrapping_neg()),
            (Head::Float, &Kind::Scalar(bits)) => Kind::Scalar((-f64::from_bits(bits)).to_bits()),
            (Head::Int | Head::Float | Head::Error | Head::Never, _) => Kind::Negate(value),
            _ if let Some(method) = self.operator_method(head, "Neg") => {
                Kind::Call(method, Vec::new(), vec![value])
            }
            _ => {
                self.bad_operator("-", "Neg", ty, span);
                return self.invalid(span);
            }
        };
        self.push(kind, ty, span)
    }

    pub(super) fn compare(
        &mut self,
        op: Compare,
        at: Span,
        left: &Expr<'a>,
        right: &Expr<'a>,
    ) -> Id {
        let first = self.infer(left);
        let ty = self.value_type(first);
        let second = self.expect(right, ty);
        self.require(
            ty,
            if op.is_equality() {
                Bound::Eq
            } else {
                Bound::Less
            },
            at,
        );
        self.push(Kind::Compare(op, first, second), Ty::BOOL, at)
    }

    fn assign(&mut self, op: Option<Arith>, at: Span, target: &Expr<'a>, value: &Expr<'a>) -> Id {
        let place = self.infer(target);
        let ty = self.ty(place);
        match (&self.function.body[place].kind, target.kind) {
            (&Kind::Local(id), ExprKind::Path(_)) => {
                self.function.body.locals[id.0].assigned = true
            }
            (Kind::Field(..), ExprKind::Field(..)) | (Kind::Index(..), ExprKind::Index(..)) => {}
            _ if ty == Ty::ERROR => {}
            _ => _ = self.report(target.span, Problem::NotAssignable),
        }
        let (update, checked) = match op {
            None => (None, self.expect(value, ty)),
            Some(op) => {
                let (update, checked, result) = self.operation(op, at, place, value, None);
                if !self.unify(ty, result) {
                    self.mismatch(ty, result, target.span.to(value.span));
                }
                (Some(update), checked)
            }
        };
        self.push(Kind::Assign(place, update, checked), Ty::UNIT, at)
    }
}
