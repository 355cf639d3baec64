//! Calls of functions, methods and function values.

use super::expressions::Want;
use super::function::Deferred;
use super::names::Meaning;
use super::{Checker, Member, count, owned};
use crate::diagnostic::Problem;
use crate::ir::{Id, Kind};
use crate::model::{Bound, FnId, Origin};
use crate::source::Span;
use crate::syntax::ast::{Arith, Expr, ExprKind, Name};
use crate::types::{Head, Ty};

impl<'a> Checker<'a> {
    pub(super) fn call(
        &mut self,
        callee: &Expr<'a>,
        args: &[Expr<'a>],
        whole: Span,
        want: Want,
    ) -> Id {
        let span = callee.span;
        let ExprKind::Path(path) = callee.kind else {
            let callee = self.infer(callee);
            return self.call_value(callee, args, span);
        };
        match self.meaning(path) {
            None => self.abandon(args, span),
            Some(Meaning::Member(Member::Function(id)) | Meaning::Associated(id)) => self
                .prelude_call(id, args, span, whole)
                .unwrap_or_else(|| self.call_function(id, None, args, span, want)),
            Some(Meaning::Variant(id, index)) => self.variant(id, index, Some(args), span, want),
            Some(Meaning::Unit(id, factor)) => {
                let backing = self
                    .model
                    .units(Head::Def(id))
                    .map_or(Ty::ERROR, |units| units.backing);
                let Some(amount) =
                    self.arguments(&format!("`{}`", path.name.text), &[backing], args, span)
                else {
                    return self.invalid(span);
                };
                let (factor, ty) = (
                    self.push(Kind::Scalar(factor.bits()), backing, span),
                    self.types.make(Head::Def(id), &[]),
                );
                self.push(Kind::Arith(Arith::Mul, amount[0], factor), ty, span)
            }
            Some(meaning) => {
                let callee = self.value_of(meaning, path, Want::Any);
                self.call_value(callee, args, span)
            }
        }
    }

    fn call_value(&mut self, callee: Id, args: &[Expr<'a>], span: Span) -> Id {
        let ty = self.shallow(self.ty(callee));
        match self.known(ty, span, "this function") {
            Head::Function => {}
            Head::Error => return self.abandon(args, span),
            _ => {
                let shown = self.show(ty);
                self.report(span, Problem::NotCallable(&shown));
                return self.abandon(args, span);
            }
        }
        let mut params = self.types.args(ty).to_vec();
        let result = params.pop().unwrap_or(Ty::UNIT);
        let args = self
            .arguments("this function", &params, args, span)
            .unwrap_or_default();
        self.push(
            Kind::CallValue([callee].into_iter().chain(args).collect()),
            result,
            span,
        )
    }

    pub(super) fn arguments(
        &mut self,
        name: &str,
        params: &[Ty],
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Vec<Id>> {
        if params.len() != args.len() {
            self.report(
                span,
                Problem::ArgumentCount(
                    name,
                    &count(params.len(), "argument"),
                    &args.len().to_string(),
                ),
            );
            self.abandon(args, span);
            return None;
        }
        Some(
            args.iter()
                .zip(params)
                .map(|(arg, &ty)| self.expect(arg, ty))
                .collect(),
        )
    }

    /// Fresh type arguments for a function, and its parameters and result in terms of them.
    pub(super) fn instantiate(&mut self, id: FnId, span: Span) -> (Vec<Ty>, Vec<Ty>, Ty) {
        let mut actual = Vec::new();
        for index in 0..self.model.function(id).generics.len() {
            actual.push(self.fresh());
            if let Some(bound) = self.model.function(id).generics[index].bound {
                self.require(actual[index], bound, span);
            }
        }
        let function = self.model.function(id);
        let params = function
            .params
            .iter()
            .map(|param| self.types.substitute(param.ty, &actual))
            .collect();
        let result = self.types.substitute(function.result, &actual);
        (actual, params, result)
    }

    /// Types are inferred from the plain arguments, then from what is wanted, then from closures.
    fn call_function(
        &mut self,
        id: FnId,
        receiver: Option<Id>,
        args: &[Expr<'a>],
        span: Span,
        want: Want,
    ) -> Id {
        let (actual, params, result) = self.instantiate(id, span);
        let receiver = receiver.map(|receiver| self.coerce(receiver, params[0], span));
        let params = &params[usize::from(receiver.is_some())..];
        if params.len() != args.len() {
            return self.wrong_argument_count(id, params, args, span);
        }
        let expected = want.ty().filter(|_| !actual.is_empty());
        let hints = self.parameter_hints(params, result, expected);
        let mut checked = vec![Id(0); args.len()];
        for closures in [false, true] {
            if let (true, Some(expected)) = (closures, expected) {
                self.unify(result, expected);
            }
            for (index, arg) in args
                .iter()
                .enumerate()
                .filter(|(_, arg)| matches!(arg.kind, ExprKind::Closure(..)) == closures)
            {
                let open = self.resolve(params[index], None);
                checked[index] = if closures || hints[index] == open || !self.types.has_vars(open) {
                    self.expect(arg, open)
                } else {
                    let value = self.expr(arg, Want::Hint(hints[index]));
                    let target = if let Head::Dyn(_) = self.head(hints[index]) {
                        self.coerce(value, hints[index], arg.span)
                    } else {
                        value
                    };
                    self.coerce(target, open, arg.span)
                };
            }
        }
        if matches!(
            self.model.function(id).name.as_str(),
            "prelude::same" | "prelude::weak"
        ) {
            self.function
                .deferred
                .extend(actual.iter().copied().map(Deferred::Identity));
        }
        self.push(
            Kind::Call(id, actual, receiver.into_iter().chain(checked).collect()),
            result,
            span,
        )
    }

    /// What the parameters would be if the result were what is expected.
    fn parameter_hints(&mut self, params: &[Ty], result: Ty, expected: Option<Ty>) -> Vec<Ty> {
        let mark = self.inference_mark();
        expected.map(|expected| self.unify(expected, result));
        let hints = params
            .iter()
            .map(|&param| self.resolve(param, None))
            .collect();
        self.undo_inference(mark);
        hints
    }

    fn wrong_argument_count(
        &mut self,
        id: FnId,
        params: &[Ty],
        args: &[Expr<'a>],
        span: Span,
    ) -> Id {
        let function = self.model.function(id);
        let name = function.short_name().to_owned();
        let listed = function.params[function.params.len() - params.len()..].iter();
        let listed: Vec<_> = listed
            .map(|param| {
                format!(
                    "{}: {}",
                    param.name,
                    self.model.show(&self.types, param.ty, &function.generics)
                )
            })
            .collect();
        let problem = Problem::ArgumentCount(
            &format!("`{name}`"),
            &count(params.len(), "argument"),
            &args.len().to_string(),
        );
        self.report(span, problem)
            .hint(format!("it is `{name}({})`", listed.join(", ")));
        self.abandon(args, span)
    }

    pub(super) fn method_call(
        &mut self,
        receiver: &Expr<'a>,
        name: Name<'a>,
        args: &[Expr<'a>],
        want: Want,
    ) -> Id {
        let (value, span) = (self.infer(receiver), name.span);
        let ty = self.ty(value);
        let head = self.known(ty, receiver.span, "this value");
        if let Head::Dyn(of) = head {
            let methods = &self.model.traits[of.0].methods;
            if let Some(index) = methods
                .iter()
                .position(|&id| self.model.function(id).short_name() == name.text)
                && self.model.function(methods[index]).is_method()
            {
                let method = self.model.function(methods[index]);
                let mut types = method
                    .params
                    .iter()
                    .map(|param| param.ty)
                    .chain([method.result]);
                if types.any(|ty| self.mentions(ty, &|head| matches!(head, Head::Param(_)))) {
                    self.report(span, Problem::NeedsSelf(name.text));
                    return self.abandon(args, span);
                }
                let call = self.call_function(methods[index], Some(value), args, span, want);
                let kind = &mut self.function.body.exprs[call.0].kind;
                if let Kind::Call(_, _, args) = kind {
                    *kind = Kind::CallDyn(of, index, std::mem::take(args));
                }
                return call;
            }
        }
        match self.find_method(head, name) {
            Some(id) => self.call_function(id, Some(value), args, span, want),
            None if head == Head::Error => self.abandon(args, span),
            None => {
                self.unknown_method(ty, head, name);
                self.abandon(args, span)
            }
        }
    }

    fn find_method(&mut self, head: Head, name: Name<'a>) -> Option<FnId> {
        let builtin = |owner: &str| match self.builtins[owner].get(name.text) {
            Some(&Member::Function(id)) => Some(id),
            _ => None,
        };
        let id = match head {
            _ if let Some(owner) = builtin_owner(head) => return builtin(owner),
            Head::Param(index)
                if self.scope.generics[index as usize].bound == Some(Bound::Clone) =>
            {
                return builtin("Clone");
            }
            Head::Def(id) => id,
            _ => return None,
        };
        let namesakes = self
            .methods
            .get(&id)
            .and_then(|methods| methods.get(name.text))
            .into_iter()
            .flatten();
        let mut candidates: Vec<_> = namesakes
            .filter(|method| self.model.function(method.id).is_method())
            .copied()
            .collect();
        candidates.sort_by_key(|method| method.of);
        match candidates[..] {
            [] => {
                let def = self.model.def(id);
                let derived = [
                    ("Eq", def.derives.contains(&Bound::Eq)),
                    ("Ord", def.derives.contains(&Bound::Ord)),
                    ("Clone", def.derives.contains(&Bound::Clone)),
                    ("Display", def.derives_display),
                ];
                derived
                    .into_iter()
                    .find_map(|(of, is_derived)| builtin(of).filter(|_| is_derived))
            }
            [first, second, ..] if let (Some(a), Some(b)) = (first.of, second.of) => {
                self.report(name.span, Problem::AmbiguousMethod(name.text, a, b));
                Some(first.id)
            }
            [first, ..] => Some(first.id),
        }
    }

    pub(super) fn method_names(&self, head: Head) -> Vec<String> {
        match head {
            _ if let Some(owner) = builtin_owner(head) => owned(self.builtins[owner].keys()),
            Head::Def(id) => owned(
                self.methods
                    .get(&id)
                    .into_iter()
                    .flat_map(|methods| methods.keys()),
            ),
            Head::Dyn(of) => self.model.traits[of.0]
                .methods
                .iter()
                .map(|&id| self.model.function(id).short_name().to_owned())
                .collect(),
            _ => Vec::new(),
        }
    }

    fn unknown_method(&mut self, ty: Ty, head: Head, name: Name<'a>) {
        let (owner, text) = (self.show(ty), name.text);
        let has = |c: &Self, head| {
            !c.reports.is_full() && c.method_names(head).iter().any(|known| known == text)
        };
        let payload = matches!(head, Head::OPTION | Head::RESULT)
            .then(|| self.arg(ty, 0))
            .map(|payload| self.head(payload));
        let hint = match head {
            _ if payload.is_some_and(|payload| has(self, payload)) => {
                Some(super::UNWRAP_FIRST.into())
            }
            Head::Def(id) if self.field_index.contains_key(&(id, 0, text)) => Some(format!(
                "`{text}` is a field; if it holds a function, write `(x.{text})(…)`"
            )),
            Head::Def(_) if has(self, head) => {
                Some(format!("it takes no `self`; write `{owner}::{text}(…)`"))
            }
            Head::Def(id) if text == "clone" && self.model.def(id).origin == Origin::Script => {
                Some(format!("put `#[derive(Clone)]` above `{owner}`"))
            }
            Head::Param(_) if text == "clone" => {
                Some(format!("give it a bound: `[{owner}: Clone]`"))
            }
            _ if text == "to_string" => Some("write `str(x)`".into()),
            _ => None,
        };
        let report = self.report_unknown(name, Problem::NoMember(&owner, "method", text), |c| {
            c.method_names(head)
        });
        hint.map(|hint: String| report.hint(hint));
    }
}

/// The module of the built-in interface that holds a type's methods.
fn builtin_owner(head: Head) -> Option<&'static str> {
    match head {
        Head::String => Some("string"),
        Head::List => Some("List"),
        Head::Map => Some("Map"),
        Head::Weak => Some("weak"),
        Head::OPTION => Some("Option"),
        Head::RESULT => Some("Result"),
        _ => None,
    }
}
