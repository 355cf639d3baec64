//! Values that are worked out while compiling: constants, unit factors and quantities.

use super::{Checker, Member, owned};
use crate::diagnostic::Problem;
use crate::limits::deeper;
use crate::model::{DefId, Units};
use crate::source::Span;
use crate::syntax::ast::{self, Arith, Binary, Expr, ExprKind, Labelled, Literal, Name, Number};
use crate::types::{Head, Ty};

impl<'a> Checker<'a> {
    pub(super) fn constant(&mut self, ty: &ast::Type<'a>, value: &Expr<'a>) -> Member<'a> {
        let ty = self.written_type(ty);
        match (ty, value.kind, fold(value, ty == Ty::FLOAT, &[])) {
            (Ty::INT, _, Some(number @ Number::Int(_))) | (Ty::FLOAT, _, Some(number)) => {
                Member::Scalar(ty, number.bits())
            }
            (Ty::BOOL, ExprKind::Literal(Literal::Bool(flag)), _) => {
                Member::Scalar(ty, flag.into())
            }
            (Ty::CHAR, ExprKind::Literal(Literal::Char(c)), _) => Member::Scalar(ty, c.into()),
            (Ty::STRING, ExprKind::Literal(Literal::String(text)), _) => Member::Text(text),
            _ => {
                self.report(value.span, Problem::NotConstant);
                Member::Scalar(Ty::ERROR, 0)
            }
        }
    }

    pub(super) fn define_units(
        &mut self,
        id: DefId,
        name: Name<'a>,
        backing: &ast::Type<'a>,
        units: &[Labelled<'a, Expr<'a>>],
    ) {
        let errors = self.reports.error_count();
        let ty = self.written_type(backing);
        if ![Ty::INT, Ty::FLOAT, Ty::ERROR].contains(&ty) {
            self.report(
                backing.span,
                Problem::BadUnitFamily("it must stand on `int` or `float`"),
            );
        }
        self.require_distinct("unit", units.iter().map(|unit| unit.0));
        let mut factors = Vec::new();
        for (unit, value) in units {
            let factor = match fold(value, ty == Ty::FLOAT, &factors) {
                Some(Number::Float(x)) if ty != Ty::FLOAT => whole(x).map(Number::Int),
                other => other,
            };
            match factor.map(Number::as_float) {
                None => _ = self.report(value.span, Problem::NotConstant),
                Some(x) if x > 0.0 && x.is_finite() => {}
                Some(_) => {
                    _ = self.report(
                        value.span,
                        Problem::BadUnitFamily("a factor must be positive and finite"),
                    )
                }
            }
            factors.push((unit.text.to_owned(), factor.unwrap_or(Number::Int(1))));
            self.unit_families.entry(unit.text).or_default().push(id);
        }
        if self.reports.error_count() == errors
            && factors
                .iter()
                .filter(|(_, factor)| factor.as_float() == 1.0)
                .count()
                != 1
        {
            self.report(
                name.span,
                Problem::BadUnitFamily("exactly one unit must have the factor 1"),
            );
        }
        self.model.defs[id.0].units = Some(Units {
            backing: if ty == Ty::FLOAT { ty } else { Ty::INT },
            factors,
        });
    }

    /// The type and value of a literal such as `1.5s`.
    pub(super) fn quantity(
        &mut self,
        amount: Number,
        unit: &str,
        expected: Option<Ty>,
        span: Span,
    ) -> (Ty, u64) {
        let families = self.unit_families.get(unit).cloned().unwrap_or_default();
        let id = match (expected.map(|ty| self.head(ty)), &families[..]) {
            (Some(Head::Def(id)), _) if families.contains(&id) => id,
            (_, &[only]) => only,
            (_, []) => {
                let report = self.report_unknown(
                    Name { text: unit, span },
                    Problem::Unknown("unit", unit),
                    |c| owned(c.unit_families.keys()),
                );
                if !report.has_hint() {
                    report.hint(
                        "a suffix needs a family, such as `units Span: int { ms = 1, s = 1000 }`",
                    );
                }
                return (Ty::ERROR, 0);
            }
            (_, &[a, b, ..]) => {
                let [a, b] = [a, b].map(|id| &self.model.def(id).name);
                let (why, hint) = (
                    format!("both `{a}` and `{b}` have `{unit}`"),
                    format!("annotate the type, or write `{a}::{unit}(…)`"),
                );
                self.report(span, Problem::BadUnit(&why)).hint(hint);
                return (Ty::ERROR, 0);
            }
        };
        let bits = match (
            amount,
            self.model
                .units(Head::Def(id))
                .and_then(|units| units.factor(unit)),
        ) {
            (Number::Int(n), Some(Number::Int(factor))) => {
                n.checked_mul(factor).map(|count| count as u64)
            }
            (Number::Float(x), Some(Number::Int(factor))) => {
                whole(x * factor as f64).map(|count| count as u64)
            }
            (_, factor) => factor.map(|factor| (amount.as_float() * factor.as_float()).to_bits()),
        };
        if bits.is_none() {
            self.report(
                span,
                Problem::BadUnit("it must be a whole number of base units that fits an int"),
            );
        }
        (
            self.types.make(Head::Def(id), &[]),
            bits.unwrap_or_default(),
        )
    }
}

/// The int that `x` stands for, allowing for the rounding in products such as `1.1 * 1000`.
fn whole(x: f64) -> Option<i64> {
    let close = (x - x.round()).abs() <= x.abs() * 4.0 * f64::EPSILON;
    (close && x.abs() < i64::MAX as f64).then_some(x.round() as i64)
}

fn fold(expr: &Expr<'_>, float: bool, known: &[(String, Number)]) -> Option<Number> {
    let inner = |expr| deeper(|| fold(expr, float, known));
    match expr.kind {
        ExprKind::Literal(Literal::Number(number, "")) => Some(if float {
            Number::Float(number.as_float())
        } else {
            number
        }),
        ExprKind::Path(path) if path.owner.is_none() => known
            .iter()
            .find(|(name, _)| name == path.name.text)
            .map(|entry| entry.1),
        ExprKind::Negate(operand) => inner(operand).map(Number::negated),
        ExprKind::Binary(Binary::Arith(op), _, left, right) => {
            match (op, inner(left)?, inner(right)?) {
                (Arith::Rem, ..) => None,
                (Arith::Add, Number::Int(a), Number::Int(b)) => a.checked_add(b).map(Number::Int),
                (Arith::Sub, Number::Int(a), Number::Int(b)) => a.checked_sub(b).map(Number::Int),
                (Arith::Mul, Number::Int(a), Number::Int(b)) => a.checked_mul(b).map(Number::Int),
                (Arith::Div, Number::Int(a), Number::Int(b)) if a.checked_rem(b) == Some(0) => {
                    Some(Number::Int(a / b))
                }
                (op, a, b) => {
                    let (a, b) = (a.as_float(), b.as_float());
                    let result = [a + b, a - b, a * b, a / b][op as usize];
                    // The sign of a computed NaN depends on the processor, and sorting would show
                    // it.
                    Some(Number::Float(if result.is_nan() {
                        f64::NAN
                    } else {
                        result
                    }))
                }
            }
        }
        _ => None,
    }
}
