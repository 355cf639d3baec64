//! Checks patterns against the type they match, and binds their names.

use super::expressions::Want;
use super::{Checker, count};
use crate::diagnostic::Problem;
use crate::ir::{LocalId, Pattern};
use crate::limits::deeper;
use crate::model::{DefId, Form};
use crate::source::Span;
use crate::syntax::ast::{self, Literal, Name, Path, PatternKind, Payload};
use crate::types::{Head, Ty};

/// The names that a pattern has bound so far.
#[derive(Default)]
struct Bindings<'a> {
    made: Vec<(&'a str, LocalId)>,
    /// Those of an earlier alternative, which this one must bind again.
    shared: Vec<(&'a str, LocalId)>,
}

impl<'a> Checker<'a> {
    pub(super) fn whole_pattern(&mut self, pattern: &ast::Pattern<'a>, ty: Ty) -> Pattern {
        self.pattern(pattern, ty, &mut Bindings::default())
    }

    fn pattern(
        &mut self,
        pattern: &ast::Pattern<'a>,
        ty: Ty,
        bindings: &mut Bindings<'a>,
    ) -> Pattern {
        let span = pattern.span;
        match pattern.kind {
            PatternKind::Wildcard => Pattern::Any,
            PatternKind::Literal(Literal::String(text)) => {
                self.matches_type(ty, Ty::STRING, span);
                Pattern::Text(text.into())
            }
            PatternKind::Literal(literal) => {
                let (found, bits) = self.scalar(literal, Some(ty), span);
                self.matches_type(ty, found, span);
                if found == Ty::UNIT {
                    Pattern::Any
                } else {
                    Pattern::Scalar(bits)
                }
            }
            PatternKind::Named {
                path,
                payload,
                rest,
            } => deeper(|| self.named_pattern(path, payload, rest, ty, bindings)),
            PatternKind::Or(alternatives) => self.alternatives(alternatives, ty, bindings),
        }
    }

    fn matches_type(&mut self, subject: Ty, pattern: Ty, span: Span) -> bool {
        self.unify(subject, pattern) || {
            let wraps = matches!(self.head(subject), Head::OPTION | Head::RESULT);
            let report = self.mismatch(subject, pattern, span);
            report.hint(if wraps {
                "match its variants: `Some` and `None`, or `Ok` and `Err`"
            } else {
                "a pattern has the type of the value it matches"
            });
            false
        }
    }

    fn alternatives(
        &mut self,
        alternatives: &[ast::Pattern<'a>],
        ty: Ty,
        bindings: &mut Bindings<'a>,
    ) -> Pattern {
        let before = bindings.made.len();
        let mut patterns = vec![self.pattern(&alternatives[0], ty, bindings)];
        let first = &bindings.made[before..];
        for alternative in &alternatives[1..] {
            let mut again = Bindings {
                made: Vec::new(),
                shared: first.to_vec(),
            };
            patterns.push(self.pattern(alternative, ty, &mut again));
            let uneven = first
                .iter()
                .find(|bound| !again.made.contains(bound))
                .or(again.made.iter().find(|bound| !first.contains(bound)));
            if let Some((name, _)) = uneven {
                self.report(alternative.span, Problem::UnevenBindings(name));
            }
        }
        Pattern::Or(patterns)
    }

    fn bind_pattern(&mut self, name: Name<'a>, ty: Ty, bindings: &mut Bindings<'a>) -> Pattern {
        let id = match bindings
            .shared
            .iter()
            .position(|(shared, _)| *shared == name.text)
        {
            Some(at) => {
                let id = bindings.shared.remove(at).1;
                self.matches_type(self.function.body.locals[id.0].ty, ty, name.span);
                id
            }
            None => self.bind_local(name.text, ty),
        };
        bindings.made.push((name.text, id));
        Pattern::Bind(id)
    }

    fn named_pattern(
        &mut self,
        path: &Path<'a>,
        payload: Payload<'a, ast::Pattern<'a>>,
        rest: bool,
        ty: Ty,
        bindings: &mut Bindings<'a>,
    ) -> Pattern {
        let (name, span) = (path.name, path.span());
        let (form, parts): (_, Vec<_>) = match payload {
            Payload::Bare => (Form::Bare, Vec::new()),
            Payload::Tuple(parts) => (Form::Tuple, parts.iter().collect()),
            Payload::Fields(fields) => {
                (Form::Fields, fields.iter().map(|field| &field.1).collect())
            }
        };
        let found = match (path.owner, self.unqualified_variant(name.text, ty, form)) {
            (None, Some(variant)) => Some(variant),
            (None, None) if form == Form::Bare => return self.bind_pattern(name, ty, bindings),
            (None, None) if form == Form::Tuple => {
                self.unknown_variant(name, ty);
                None
            }
            _ => self.constructor(path),
        };
        let mut positions = vec![None; parts.len()];
        let (mut index, mut types) = (0, Vec::new());
        if let Some((id, variant)) =
            found.filter(|&(id, variant)| self.has_form(id, variant, form, span))
        {
            let own = self.def_type(id, Want::Hint(ty));
            let own = if self.matches_type(ty, own, span) {
                own
            } else {
                self.def_type(id, Want::Hint(Ty::ERROR))
            };
            (index, types) = (
                variant,
                self.model.field_types(&mut self.types, own, variant),
            );
            match payload {
                Payload::Fields(fields) => {
                    positions = self.field_positions(id, variant, fields, rest, span)
                }
                _ if parts.len() == types.len() => positions = (0..parts.len()).map(Some).collect(),
                _ => {
                    _ = self.report(
                        span,
                        Problem::ArgumentCount(
                            &format!("`{}`", name.text),
                            &count(types.len(), "pattern"),
                            &parts.len().to_string(),
                        ),
                    )
                }
            }
        }
        let mut fields = vec![Pattern::Any; types.len()];
        for (part, position) in parts.into_iter().zip(positions) {
            let checked = self.pattern(part, position.map_or(Ty::ERROR, |at| types[at]), bindings);
            if let Some(at) = position {
                fields[at] = checked;
            }
        }
        Pattern::Variant(index, fields)
    }

    fn unqualified_variant(&mut self, name: &'a str, ty: Ty, form: Form) -> Option<(DefId, usize)> {
        match self.head(ty) {
            Head::Def(id) if let Some(&index) = self.variant_index.get(&(id, name)) => {
                Some((id, index))
            }
            _ => self
                .builtin_variant(name)
                .filter(|_| form == Form::Tuple || name == "None"),
        }
    }

    fn unknown_variant(&mut self, name: Name<'a>, ty: Ty) {
        let owner = self.show(ty);
        let known = match self.head(ty) {
            Head::Error => return,
            Head::Def(id) => self
                .model
                .def(id)
                .variants
                .iter()
                .map(|variant| variant.name.clone())
                .collect(),
            _ => Vec::new(),
        };
        self.report_unknown(
            name,
            Problem::NoMember(&owner, "variant", name.text),
            |_| known,
        );
    }
}
