//! One function body from start to finish, with its variables and closures.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::exhaustive::Coverage;
use super::expressions::Want;
use super::infer::Inference;
use super::{Checker, PendingBody};
use crate::diagnostic::Problem;
use crate::ir::{Body, Closure, Id, Kind, Local, LocalId};
use crate::model::{Bound, DefKind};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, Name, Param};
use crate::template::Spec;
use crate::types::{Head, Ty};

#[derive(Default)]
pub(super) struct FunctionState<'a> {
    pub body: Body,
    pub inference: Inference,
    pub visible: HashMap<&'a str, LocalId>,
    /// Each binding in scope with the one that it hides.
    hidden: Vec<(&'a str, Option<LocalId>)>,
    /// For each local, the number of frames that were open where it was made.
    depths: Vec<usize>,
    /// The function, then the closures that enclose the current expression.
    pub frames: Vec<Frame>,
    /// The written return type, to point at.
    pub result_span: Option<Span>,
    pub required: Vec<(Ty, Bound, Span)>,
    pub deferred: Vec<Deferred<'a>>,
}

pub(super) struct Frame {
    pub result: Ty,
    /// For each enclosing loop, whether it has a `break`.
    pub loops: Vec<bool>,
    captures: BTreeSet<LocalId>,
}

/// A check that waits until the function's types are known.
pub(super) enum Deferred<'a> {
    Known(Name<'a>, Ty),
    Dropped(Id),
    InferredKey(Ty, Span),
    /// `fmt` has always taken a spec that does not fit, so only in a hole is that an error.
    Spec {
        value: Id,
        spec: Spec,
        in_hole: bool,
    },
    Identity(Ty),
    Coverage(Coverage),
}

impl<'a> Checker<'a> {
    pub(super) fn function_body(&mut self, PendingBody { id, syntax, scope }: PendingBody<'a>) {
        let Some(body) = syntax.body else { return };
        let errors = self.reports.error_count();
        self.scope = scope;
        self.function = FunctionState {
            result_span: syntax.result.map(|ty| ty.span),
            ..FunctionState::default()
        };
        let result = self.model.function(id).result;
        self.enter_frame(result);
        for (index, param) in syntax.params.iter().enumerate() {
            self.bind_local(param.name.text, self.model.function(id).params[index].ty);
        }
        self.expect(body, result);
        self.settle_bounds();
        for deferred in std::mem::take(&mut self.function.deferred) {
            self.settle(deferred, errors);
        }
        let mut body = std::mem::take(&mut self.function.body);
        for expr in &mut body.exprs {
            expr.ty = self.resolve(expr.ty, Some(Ty::UNIT));
            if let Kind::Call(_, actual, _) | Kind::Function(_, actual) = &mut expr.kind {
                actual
                    .iter_mut()
                    .for_each(|ty| *ty = self.resolve(*ty, Some(Ty::UNIT)));
            }
        }
        body.locals
            .iter_mut()
            .for_each(|local| local.ty = self.resolve(local.ty, Some(Ty::UNIT)));
        if self.function.inference.overflowed {
            self.report(syntax.name.span, Problem::TypeTooLarge);
        }
        self.model.functions[id.0].body = Some(body);
    }

    /// In a body that has errors, open types are likely their doing and go unreported.
    fn settle(&mut self, deferred: Deferred<'a>, errors_before: usize) {
        match deferred {
            Deferred::Known(name, ty) => {
                let ty = self.resolve(ty, None);
                if self.types.has_vars(ty) && self.reports.error_count() == errors_before {
                    let what = format!("`{}`", name.text);
                    let hint = format!(
                        "so far it is `{}`; write it in full, as in `let {}: … =`",
                        self.show(ty),
                        name.text
                    );
                    self.report(name.span, Problem::TypeNeeded(&what))
                        .hint(hint);
                }
            }
            Deferred::Dropped(id) => {
                if self.head(self.ty(id)) == Head::RESULT {
                    self.report(self.function.body[id].span, Problem::UnusedResult);
                }
            }
            Deferred::InferredKey(ty, span) => {
                let (head, shown) = (self.head(ty), self.show(ty));
                match head {
                    Head::Param(_) => {
                        _ = self.report(
                            span,
                            Problem::UnmetBound(&shown, super::bounds::need(Bound::Key)),
                        )
                    }
                    Head::Var(_) | Head::Error => {}
                    _ if head.is_key() => {}
                    _ => _ = self.report(span, Problem::BadKey(&shown)),
                }
            }
            Deferred::Spec {
                value,
                spec,
                in_hole,
            } => {
                let head = self.head(self.ty(value));
                if let Some(why) = spec
                    .misfit(head)
                    .filter(|_| !matches!(head, Head::Param(_) | Head::Error))
                {
                    self.report(
                        self.function.body[value].span,
                        if in_hole {
                            Problem::BadFormat(why)
                        } else {
                            Problem::FormatWillFault(why)
                        },
                    );
                }
            }
            Deferred::Identity(ty) => {
                self.model.observes_enum_identity |= match self.head(ty) {
                    Head::Def(id) => self.model.def(id).kind == DefKind::Enum,
                    head => matches!(head, Head::Param(_) | Head::Dyn(_)),
                }
            }
            Deferred::Coverage(coverage) => {
                if coverage.well_typed {
                    self.check_coverage(coverage);
                }
            }
        }
    }

    pub(super) fn closure(
        &mut self,
        params: &[Param<'a>],
        result: Option<&ast::Type<'a>>,
        body: &Expr<'a>,
        span: Span,
        want: Want,
    ) -> Id {
        let wanted = want.ty().map(|ty| self.shallow(ty));
        let expected = wanted
            .filter(|&ty| self.types.head(ty) == Head::Function)
            .map(|ty| self.types.args(ty).to_vec());
        let expected = expected.filter(|parts| parts.len() == params.len() + 1);
        // Where a closure of another shape is wanted, the mismatch is the one error to report.
        let doomed = expected.is_none()
            && wanted.is_some_and(|ty| matches!(self.types.head(ty), Head::Function | Head::Error));
        let mut part = |written: Option<&ast::Type<'a>>, index: usize| match (written, &expected) {
            (Some(ty), _) => self.written_type(ty),
            (None, Some(parts)) => parts[index],
            (None, None) if doomed => Ty::ERROR,
            (None, None) => self.fresh(),
        };
        let types: Vec<Ty> = params
            .iter()
            .enumerate()
            .map(|(index, param)| part(param.ty, index))
            .collect();
        let result = part(result, params.len());
        let errors = self.reports.error_count();
        self.enter_frame(result);
        let (locals, body) = self.scoped(|c| {
            let locals = params
                .iter()
                .zip(&types)
                .map(|(param, &ty)| c.bind_local(param.name.text, ty))
                .collect();
            (locals, c.expect(body, result))
        });
        let captures = self
            .function
            .frames
            .pop()
            .map(|frame| frame.captures.into_iter().collect())
            .unwrap_or_default();
        for (param, &ty) in params.iter().zip(&types) {
            if expected.is_none() && self.reports.error_count() == errors {
                self.known(ty, param.name.span, &format!("`{}`", param.name.text));
            }
        }
        let ty = self.types.function(types, result);
        self.push(
            Kind::Closure(Closure {
                params: locals,
                captures,
                body,
            }),
            ty,
            span,
        )
    }

    fn enter_frame(&mut self, result: Ty) {
        self.function.frames.push(Frame {
            result,
            loops: Vec::new(),
            captures: BTreeSet::new(),
        });
    }

    pub(super) fn frame(&mut self) -> &mut Frame {
        self.function
            .frames
            .last_mut()
            .expect("a body is checked inside its function's frame")
    }

    /// Forgets the variables that `check` binds.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.function.hidden.len();
        let checked = check(self);
        let FunctionState {
            visible, hidden, ..
        } = &mut self.function;
        for (name, outer) in hidden.drain(mark..).rev() {
            match outer {
                Some(outer) => visible.insert(name, outer),
                None => visible.remove(name),
            };
        }
        checked
    }

    pub(super) fn bind_local(&mut self, name: &'a str, ty: Ty) -> LocalId {
        let function = &mut self.function;
        let id = LocalId(function.body.locals.len());
        function.body.locals.push(Local {
            ty,
            assigned: false,
            captured: false,
        });
        function.depths.push(function.frames.len());
        function
            .hidden
            .push((name, function.visible.insert(name, id)));
        id
    }

    /// Finds a variable, and has every closure between it and here capture it.
    pub(super) fn use_local(&mut self, name: &str) -> Option<LocalId> {
        let function = &mut self.function;
        let id = *function.visible.get(name)?;
        for frame in &mut function.frames[function.depths[id.0]..] {
            frame.captures.insert(id);
            function.body.locals[id.0].captured = true;
        }
        Some(id)
    }
}
