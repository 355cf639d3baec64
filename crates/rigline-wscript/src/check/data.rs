//! Building lists, maps, structs and variants, and reaching into them.

use super::expressions::Want;
use super::function::Deferred;
use super::names::Meaning;
use super::{Checker, TypeName};
use crate::diagnostic::Problem;
use crate::ir::{Id, Kind};
use crate::model::{Bound, DefId, DefKind, Form};
use crate::source::Span;
use crate::syntax::ast::{Arith, Expr, Labelled, Name, Path};
use crate::types::{Head, Ty};

impl<'a> Checker<'a> {
    pub(super) fn list(&mut self, elements: &[Expr<'a>], span: Span, want: Want) -> Id {
        let ty = self.guided(Head::List, 1, want);
        let element = self.arg(ty, 0);
        let elements = elements
            .iter()
            .map(|value| self.expect(value, element))
            .collect();
        self.push(Kind::List(elements), ty, span)
    }

    pub(super) fn map(&mut self, entries: &[(Expr<'a>, Expr<'a>)], span: Span, want: Want) -> Id {
        let ty = self.guided(Head::Map, 2, want);
        let (key, value) = (self.arg(ty, 0), self.arg(ty, 1));
        match entries.first() {
            Some((first, _)) => self.require(key, Bound::Key, first.span),
            None if self.types.has_vars(key) => self
                .function
                .deferred
                .push(Deferred::InferredKey(key, span)),
            None => {}
        }
        let entries = entries
            .iter()
            .flat_map(|entry| [self.expect(&entry.0, key), self.expect(&entry.1, value)])
            .collect();
        self.push(Kind::Map(entries), ty, span)
    }

    /// The wanted type if it has this head, and else the head with open arguments.
    fn guided(&mut self, head: Head, arity: usize, want: Want) -> Ty {
        match want.ty().map(|ty| (self.head(ty), ty)) {
            Some((wanted, ty)) if wanted == head => self.shallow(ty),
            wanted => {
                let refused = matches!(wanted, Some((Head::Error, _)));
                let args: Vec<Ty> = (0..arity)
                    .map(|_| if refused { Ty::ERROR } else { self.fresh() })
                    .collect();
                self.types.make(head, &args)
            }
        }
    }

    pub(super) fn def_type(&mut self, id: DefId, want: Want) -> Ty {
        let arity = match id {
            DefId::OPTION => 1,
            DefId::RESULT => 2,
            _ => 0,
        };
        self.guided(Head::Def(id), arity, want)
    }

    /// `Media::Empty` with no `args`, or `Media::Iso(path)`.
    pub(super) fn variant(
        &mut self,
        id: DefId,
        index: usize,
        args: Option<&[Expr<'a>]>,
        span: Span,
        want: Want,
    ) -> Id {
        if !self.has_form(
            id,
            index,
            if args.is_some() {
                Form::Tuple
            } else {
                Form::Bare
            },
            span,
        ) {
            return self.abandon(args.unwrap_or_default(), span);
        }
        let ty = self.def_type(id, want);
        let fields = self.model.field_types(&mut self.types, ty, index);
        let name = format!("`{}`", self.model.def(id).variants[index].name);
        let values = self
            .arguments(&name, &fields, args.unwrap_or_default(), span)
            .unwrap_or_default();
        self.push(
            Kind::Construct(index, values, (0..fields.len()).collect()),
            ty,
            span,
        )
    }

    /// Reports a variant or struct that is written with the wrong brackets.
    pub(super) fn has_form(&mut self, id: DefId, index: usize, written: Form, span: Span) -> bool {
        let def = self.model.def(id);
        let variant = &def.variants[index];
        if variant.form == written {
            return true;
        }
        let (label, fields) = (def.label(index), variant.fields.iter());
        let form = match variant.form {
            Form::Bare => label.clone(),
            Form::Tuple => format!(
                "{label}({})",
                fields.map(|_| "…").collect::<Vec<_>>().join(", ")
            ),
            Form::Fields => format!(
                "{label} {{ {} }}",
                fields
                    .map(|field| format!("{}: …", field.name))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        };
        self.report(span, Problem::WrongForm(&label, &form));
        false
    }

    pub(super) fn struct_literal(
        &mut self,
        path: &Path<'a>,
        fields: &[Labelled<'a, Expr<'a>>],
    ) -> Id {
        let span = path.span();
        let Some((id, index)) = self
            .constructor(path)
            .filter(|&(id, index)| self.has_form(id, index, Form::Fields, span))
        else {
            return self.abandon(fields.iter().map(|field| &field.1), span);
        };
        let positions = self.field_positions(id, index, fields, false, span);
        let types = positions.iter().map(|position| {
            position.map_or(Ty::ERROR, |at| {
                self.model.def(id).variants[index].fields[at].ty
            })
        });
        let values = fields
            .iter()
            .zip(types.collect::<Vec<_>>())
            .map(|((_, value), ty)| self.expect(value, ty))
            .collect();
        let ty = self.def_type(id, Want::Any);
        self.push(
            Kind::Construct(index, values, positions.into_iter().flatten().collect()),
            ty,
            span,
        )
    }

    /// The struct that a bare name stands for, or the variant that `Enum::Variant` does.
    pub(super) fn constructor(&mut self, path: &Path<'a>) -> Option<(DefId, usize)> {
        let name = path.name;
        if path.owner.is_some() {
            if let Meaning::Variant(id, index) = self.meaning(path)? {
                return Some((id, index));
            }
        } else if let TypeName::Def(id) = self.find_type_name(name)? {
            match self.model.def(id).kind {
                DefKind::Struct => return Some((id, 0)),
                DefKind::Opaque => {
                    self.report(name.span, Problem::OpaqueType(name.text));
                    return None;
                }
                DefKind::Enum | DefKind::Units => {}
            }
        }
        self.report(name.span, Problem::Unknown("struct or variant", name.text));
        None
    }

    /// Where each written field is declared. Unless `partial`, every field must be written.
    pub(super) fn field_positions<T>(
        &mut self,
        id: DefId,
        index: usize,
        fields: &[Labelled<'a, T>],
        partial: bool,
        span: Span,
    ) -> Vec<Option<usize>> {
        self.require_distinct("field", fields.iter().map(|field| field.0));
        let mut written = vec![false; self.model.def(id).variants[index].fields.len()];
        let positions: Vec<_> = fields
            .iter()
            .map(|&(name, _)| {
                self.field_position(id, index, name)
                    .inspect(|&at| written[at] = true)
            })
            .collect();
        let declared = self.model.def(id).variants[index]
            .fields
            .iter()
            .zip(written);
        let missing: Vec<_> = declared
            .filter(|(_, written)| !written && !partial)
            .map(|(field, _)| format!("`{}`", field.name))
            .collect();
        if !missing.is_empty() && !positions.contains(&None) {
            self.report(
                span,
                Problem::MissingFields(&self.model.def(id).label(index), &missing.join(", ")),
            );
        }
        positions
    }

    fn field_position(&mut self, id: DefId, index: usize, name: Name<'a>) -> Option<usize> {
        let position = self.field_index.get(&(id, index, name.text)).copied();
        if position.is_none() {
            let known = |c: &Self| {
                c.model.def(id).variants[index]
                    .fields
                    .iter()
                    .map(|field| field.name.clone())
                    .collect()
            };
            self.report_unknown(
                name,
                Problem::NoMember(&self.model.def(id).label(index), "field", name.text),
                known,
            );
        }
        position
    }

    pub(super) fn field(&mut self, base: &Expr<'a>, name: Name<'a>) -> Id {
        let (value, span) = (self.infer(base), name.span);
        let head = self.known(self.ty(value), base.span, "this value");
        if let Some((factor, backing)) = self
            .model
            .units(head)
            .and_then(|units| Some((units.factor(name.text)?, units.backing)))
        {
            let factor = self.push(Kind::Scalar(factor.bits()), backing, span);
            return self.push(Kind::Arith(Arith::Div, value, factor), backing, span);
        }
        let mark = self.reports.mark();
        match head {
            Head::Error => {}
            Head::Def(id) if self.model.def(id).kind == DefKind::Struct => {
                if let Some(at) = self.field_position(id, 0, name) {
                    return self.push(
                        Kind::Field(value, at),
                        self.model.def(id).variants[0].fields[at].ty,
                        span,
                    );
                }
            }
            _ => {
                let owner = self.show(self.ty(value));
                let report = self.report(span, Problem::NoMember(&owner, "field", name.text));
                if matches!(head, Head::OPTION | Head::RESULT) {
                    report.hint(super::UNWRAP_FIRST);
                }
            }
        }
        if !self.reports.is_full()
            && self
                .method_names(head)
                .iter()
                .any(|method| method == name.text)
        {
            self.reports.since(mark)[0].hint(format!("it is a method; write `.{}()`", name.text));
        }
        self.invalid(span)
    }

    pub(super) fn index(&mut self, base: &Expr<'a>, index: &Expr<'a>, span: Span) -> Id {
        let value = self.infer(base);
        let (ty, at) = (
            self.ty(value),
            Span {
                start: base.span.end,
                end: span.end,
            },
        );
        let head = self.known(ty, base.span, "this value");
        let (key, element) = match head {
            Head::List => (Ty::INT, self.arg(ty, 0)),
            Head::Map => (self.arg(ty, 0), self.arg(ty, 1)),
            _ if let Some(method) = self.operator_method(head, "Index") => {
                let function = self.model.function(method);
                let (key, result) = (
                    function.params.get(1).map_or(Ty::ERROR, |param| param.ty),
                    function.result,
                );
                let index = self.expect(index, key);
                return self.push(
                    Kind::Call(method, Vec::new(), vec![value, index]),
                    result,
                    at,
                );
            }
            Head::Error => return self.abandon([index], span),
            _ => {
                let shown = self.show(ty);
                let report = self.report(span, Problem::NotIndexable(&shown));
                if head == Head::String {
                    report.hint("use `.slice(from, to)` or `.chars()`");
                }
                return self.abandon([index], span);
            }
        };
        let index = self.expect(index, key);
        self.push(Kind::Index(value, index), element, at)
    }
}
