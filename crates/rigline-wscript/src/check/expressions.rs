//! The walk over expressions, and how a value meets the type that is wanted of it.

use super::names::Meaning;
use super::{Checker, Member};
use crate::diagnostic::{Problem, Report};
use crate::ir::{self, Id, Kind};
use crate::limits::deeper;
use crate::model::Origin;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Literal, Number, Path};
use crate::types::{Head, Ty};

/// What the surroundings expect of an expression.
#[derive(Clone, Copy)]
pub(super) enum Want {
    Any,
    /// A type that guides literals and closures. The caller judges the outcome.
    Hint(Ty),
    Exactly(Ty),
}

impl Want {
    pub fn ty(self) -> Option<Ty> {
        match self {
            Want::Any => None,
            Want::Hint(ty) | Want::Exactly(ty) => Some(ty),
        }
    }

    pub fn softened(self) -> Want {
        self.ty().map_or(Want::Any, Want::Hint)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn infer(&mut self, expr: &Expr<'a>) -> Id {
        self.expr(expr, Want::Any)
    }

    pub(super) fn expect(&mut self, expr: &Expr<'a>, ty: Ty) -> Id {
        self.expr(expr, Want::Exactly(ty))
    }

    pub(super) fn expr(&mut self, expr: &Expr<'a>, want: Want) -> Id {
        let id = deeper(|| self.by_kind(expr, want));
        if let Want::Exactly(ty) = want {
            self.coerce(id, ty, expr.span)
        } else {
            id
        }
    }

    fn by_kind(&mut self, expr: &Expr<'a>, want: Want) -> Id {
        let span = expr.span;
        match expr.kind {
            ExprKind::Literal(Literal::String(text)) => {
                self.push(Kind::Text(text.into()), Ty::STRING, span)
            }
            ExprKind::Literal(literal) => {
                let (ty, bits) = self.scalar(literal, want.ty(), span);
                self.push(Kind::Scalar(bits), ty, span)
            }
            ExprKind::Interpolation(parts) => self.interpolation(parts, span),
            ExprKind::Path(path) => self.value(path, want),
            ExprKind::List(elements) => self.list(elements, span, want),
            ExprKind::Map(entries) => self.map(entries, span, want),
            ExprKind::Struct(path, fields) => self.struct_literal(path, fields),
            ExprKind::Closure(params, result, body) => {
                self.closure(params, result, body, span, want)
            }
            ExprKind::Call(callee, args) => self.call(callee, args, span, want),
            ExprKind::Method(receiver, name, args) => self.method_call(receiver, *name, args, want),
            ExprKind::Field(base, name) => self.field(base, name),
            ExprKind::Index(base, index) => self.index(base, index, span),
            ExprKind::Try(operand) => self.propagate(operand, span),
            ExprKind::Negate(operand) => self.negate(operand, span, want),
            ExprKind::Not(operand) => {
                let operand = self.expect(operand, Ty::BOOL);
                self.push(Kind::Not(operand), Ty::BOOL, span)
            }
            ExprKind::Binary(op, at, left, right) => self.binary(op, at, left, right, want),
            ExprKind::Block(statements, tail) => {
                self.scoped(|c| c.block(statements, tail, span, want))
            }
            ExprKind::If(condition, then, otherwise) => {
                self.branches(condition, then, otherwise, span, want)
            }
            ExprKind::Match(subject, arms) => self.match_arms(subject, arms, span, want),
            ExprKind::While(condition, body) => self.repeat(Some(condition), body, span),
            ExprKind::Loop(body) => self.repeat(None, body, span),
            ExprKind::For(name, source, body) => self.for_loop(*name, source, body, span),
            ExprKind::Return(value) => self.leave(value, span),
            ExprKind::Break => self.jump(Kind::Break, span),
            ExprKind::Continue => self.jump(Kind::Continue, span),
        }
    }

    /// The type and bits of any literal but a string.
    pub(super) fn scalar(
        &mut self,
        literal: Literal<'a>,
        expected: Option<Ty>,
        span: Span,
    ) -> (Ty, u64) {
        match literal {
            Literal::Unit | Literal::String(_) => (Ty::UNIT, 0),
            Literal::Bool(flag) => (Ty::BOOL, flag.into()),
            Literal::Char(c) => (Ty::CHAR, c.into()),
            Literal::Number(number @ Number::Int(_), "") => (Ty::INT, number.bits()),
            Literal::Number(number, "") => (Ty::FLOAT, number.bits()),
            Literal::Number(number, unit) => self.quantity(number, unit, expected, span),
        }
    }

    fn value(&mut self, path: &Path<'a>, want: Want) -> Id {
        match self.meaning(path) {
            Some(meaning) => self.value_of(meaning, path, want),
            None => self.invalid(path.span()),
        }
    }

    pub(super) fn value_of(&mut self, meaning: Meaning<'a>, path: &Path<'a>, want: Want) -> Id {
        let span = path.span();
        let what = match meaning {
            Meaning::Local(id) => {
                return self.push(Kind::Local(id), self.function.body.locals[id.0].ty, span);
            }
            Meaning::Member(Member::Scalar(ty, bits)) => {
                return self.push(Kind::Scalar(bits), ty, span);
            }
            Meaning::Member(Member::Text(text)) => {
                return self.push(Kind::Text(text.into()), Ty::STRING, span);
            }
            Meaning::Member(Member::Function(id))
                if self.model.function(id).origin == Origin::Script =>
            {
                let (actual, params, result) = self.instantiate(id, span);
                let ty = self.types.function(params, result);
                return self.push(Kind::Function(id, actual), ty, span);
            }
            Meaning::Variant(id, index) => return self.variant(id, index, None, span, want),
            Meaning::Member(_) => "the built-in function",
            Meaning::Associated(_) | Meaning::Unit(..) => "the associated function",
        };
        let name = path.owner.map_or(path.name.text.to_owned(), |owner| {
            format!("{}::{}", owner.text, path.name.text)
        });
        self.refuse(span, Problem::NotAValue(what, &name))
    }

    /// Makes a checked expression fit a type, as `dyn` if need be, or reports that it does not.
    pub(super) fn coerce(&mut self, id: Id, wanted: Ty, span: Span) -> Id {
        let found = self.ty(id);
        if found == Ty::NEVER || self.unify(wanted, found) {
            return id;
        }
        if let (Head::Dyn(of), Head::Def(def)) = (self.head(wanted), self.head(found))
            && self.model.def(def).methods_for(of).is_some()
        {
            return self.push(Kind::ToDyn(id), wanted, span);
        }
        self.mismatch(wanted, found, span);
        self.invalid(span)
    }

    pub(super) fn mismatch(&mut self, wanted: Ty, found: Ty, span: Span) -> &mut Report {
        let (wanted_text, found_text) = (self.show(wanted), self.show(found));
        let wraps = |c: &mut Self, outer: Ty, inner: Ty| {
            let payload =
                matches!(c.head(outer), Head::OPTION | Head::RESULT).then(|| c.arg(outer, 0));
            payload.is_some_and(|payload| c.resolve(payload, None) == c.resolve(inner, None))
        };
        let hint = match (self.head(wanted), self.head(found)) {
            (Head::Float, Head::Int) => {
                "convert it with `float(n)`, or write a literal such as `2.0`".into()
            }
            (Head::Int, Head::Float) => {
                "convert it with `int(x)`, or make the other side a float".into()
            }
            (Head::String, Head::Int | Head::Float | Head::Char | Head::Bool) => {
                "turn it into text with `str(x)` or \"{x}\"".into()
            }
            (Head::Dyn(of), Head::Def(_)) => format!(
                "`{found_text}` needs an `impl {} for {found_text}`",
                self.model.traits[of.0].name
            ),
            _ if wraps(self, found, wanted) => super::UNWRAP_FIRST.into(),
            (Head::OPTION, _) if wraps(self, wanted, found) => "wrap it in `Some(…)`".into(),
            (Head::RESULT, _) if wraps(self, wanted, found) => "wrap it in `Ok(…)`".into(),
            (Head::Unit, _) => "add `;` to drop the value, or declare a return type".into(),
            _ => String::new(),
        };
        let report = self.report(span, Problem::Mismatch(&wanted_text, &found_text));
        if hint.is_empty() {
            report
        } else {
            report.hint(hint)
        }
    }

    /// The outer part of a type that must be known by now.
    pub(super) fn known(&mut self, ty: Ty, span: Span, what: &str) -> Head {
        let head = self.head(ty);
        if !matches!(head, Head::Var(_)) {
            return head;
        }
        self.report(span, Problem::TypeNeeded(what));
        self.unify(ty, Ty::ERROR);
        Head::Error
    }

    pub(super) fn push(&mut self, kind: Kind, ty: Ty, span: Span) -> Id {
        self.function.body.exprs.push(ir::Expr { kind, ty, span });
        self.function.body.root()
    }

    pub(super) fn ty(&self, id: Id) -> Ty {
        self.function.body[id].ty
    }

    pub(super) fn unit(&mut self, span: Span) -> Id {
        self.push(Kind::Scalar(0), Ty::UNIT, span)
    }

    /// Stands in for an expression whose error has been reported.
    pub(super) fn invalid(&mut self, span: Span) -> Id {
        self.push(Kind::Scalar(0), Ty::ERROR, span)
    }

    pub(super) fn refuse(&mut self, span: Span, problem: Problem<'_>) -> Id {
        self.report(span, problem);
        self.invalid(span)
    }

    /// Looks for errors in the operands of something that is itself refused.
    pub(super) fn abandon<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e Expr<'a>>,
        span: Span,
    ) -> Id
    where
        'a: 'e,
    {
        operands
            .into_iter()
            .for_each(|operand| _ = self.expect(operand, Ty::ERROR));
        self.invalid(span)
    }
}
