//! Strings with holes, and the prelude functions that no signature can describe.

use super::function::Deferred;
use super::{Checker, count};
use crate::diagnostic::Problem;
use crate::ir::{Id, Kind};
use crate::model::{FnId, Origin};
use crate::source::Span;
use crate::syntax::ast::{Compare, Expr, ExprKind, Literal, Part};
use crate::template::{self, Piece, Spec};
use crate::types::Ty;

impl<'a> Checker<'a> {
    pub(super) fn interpolation(&mut self, parts: &[Part<'a>], span: Span) -> Id {
        let mark = self.reports.mark();
        let (values, specs) = (parts.iter())
            .map(|part| match *part {
                Part::Text(text) => self.text_part(text, span),
                Part::Hole(value, spec) => {
                    let value = self.infer(value);
                    let part = self.value_part(value, spec.unwrap_or_default(), true);
                    if parts.len() > 1 {
                        self.rendered_at_once(part, span)
                    } else {
                        part
                    }
                }
            })
            .unzip();
        // Unknown names in a string are often a shell's, and one remark about braces covers them
        // all.
        if let Some(first) = self
            .reports
            .since(mark)
            .first_mut()
            .filter(|first| first.code == "unknown-name" && !first.has_hint())
        {
            first.hint("braces in a string hold an expression; write `{{` and `}}` for plain ones");
            self.reports.discard_since(mark + 1);
        }
        self.push(Kind::Format(values, specs), Ty::STRING, span)
    }

    /// Renders an object before the next hole is evaluated, since that may change it.
    fn rendered_at_once(&mut self, (value, spec): (Id, Spec), span: Span) -> (Id, Spec) {
        if let Ty::INT | Ty::FLOAT | Ty::BOOL | Ty::CHAR | Ty::STRING = self.shallow(self.ty(value))
        {
            return (value, spec);
        }
        (
            self.push(Kind::Format(vec![value], vec![spec]), Ty::STRING, span),
            Spec::default(),
        )
    }

    fn text_part(&mut self, text: &str, span: Span) -> (Id, Spec) {
        (
            self.push(Kind::Text(text.into()), Ty::STRING, span),
            Spec::default(),
        )
    }

    fn value_part(&mut self, value: Id, spec: Spec, in_hole: bool) -> (Id, Spec) {
        self.function
            .deferred
            .extend((spec != Spec::default()).then_some(Deferred::Spec {
                value,
                spec,
                in_hole,
            }));
        (value, spec)
    }

    /// Checks a call of `id` if it is one of the special forms.
    pub(super) fn prelude_call(
        &mut self,
        id: FnId,
        args: &[Expr<'a>],
        span: Span,
        whole: Span,
    ) -> Option<Id> {
        let function = self.model.function(id);
        if function.origin != Origin::Builtin {
            return None;
        }
        let (kind, ty) = match (function.short_name(), args) {
            ("println", []) => (
                Kind::Call(id, vec![Ty::STRING], vec![self.text_part("", span).0]),
                Ty::UNIT,
            ),
            ("str", [value]) => (
                Kind::Format(vec![self.infer(value)], vec![Spec::default()]),
                Ty::STRING,
            ),
            ("fmt", [template, values @ ..]) => (self.format(template, values, span), Ty::STRING),
            ("assert", [test]) => (Kind::Assert(self.expect(test, Ty::BOOL), None), Ty::UNIT),
            ("assert", [test, message]) => (
                Kind::Assert(
                    self.expect(test, Ty::BOOL),
                    Some(self.expect(message, Ty::STRING)),
                ),
                Ty::UNIT,
            ),
            ("assert_eq", [left, right]) => (
                Kind::Assert(self.compare(Compare::Eq, span, left, right), None),
                Ty::UNIT,
            ),
            _ => return None,
        };
        // A failed assertion quotes its span.
        let span = if matches!(kind, Kind::Assert(..)) {
            whole
        } else {
            span
        };
        Some(self.push(kind, ty, span))
    }

    fn format(&mut self, template: &Expr<'a>, values: &[Expr<'a>], span: Span) -> Kind {
        let text = self.expect(template, Ty::STRING);
        let values: Vec<Id> = values.iter().map(|value| self.infer(value)).collect();
        let ExprKind::Literal(Literal::String(literal)) = template.kind else {
            return Kind::FormatWith([text].into_iter().chain(values).collect());
        };
        let pieces = match template::parse(literal) {
            Ok(pieces) => pieces,
            Err(why) => {
                self.report(template.span, Problem::BadFormat(&why.to_string()));
                return Kind::FormatWith(values);
            }
        };
        let slots = pieces
            .iter()
            .filter(|piece| matches!(piece, Piece::Slot(_)))
            .count();
        if slots != values.len() {
            let problem = Problem::ArgumentCount(
                "this template",
                &count(slots, "value"),
                &values.len().to_string(),
            );
            self.report(span.to(template.span), problem);
            return Kind::FormatWith(values);
        }
        let mut next = 0;
        let (values, specs) = (pieces.into_iter())
            .map(|piece| match piece {
                Piece::Text(text) => self.text_part(text, span),
                Piece::Slot(spec) => {
                    next += 1;
                    self.value_part(values[next - 1], spec, false)
                }
            })
            .unzip();
        Kind::Format(values, specs)
    }
}
