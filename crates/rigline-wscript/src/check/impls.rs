//! `impl` blocks: inherent methods, a script's own traits and the built-in ones.

use super::declarations::script_bound;
use super::{Checker, Method, TypeName, owned};
use crate::diagnostic::Problem;
use crate::model::{DefId, DefKind, FnId, Origin};
use crate::syntax::ast::{self, Name};
use crate::types::{Head, Ty};

pub(super) const BUILTIN_TRAITS: [&str; 10] = [
    "Add", "Sub", "Mul", "Div", "Rem", "Neg", "Eq", "Ord", "Display", "Index",
];

/// A method that a trait asks for. `Ty::ERROR` stands for any type.
struct Wanted {
    name: String,
    params: Vec<Ty>,
    result: Ty,
}

impl<'a> Checker<'a> {
    pub(super) fn declare_impl(
        &mut self,
        of: Option<Name<'a>>,
        target: Name<'a>,
        functions: &[ast::Function<'a>],
    ) {
        let Some(id) = self.impl_target(of, target) else {
            return;
        };
        self.scope.self_type = Some(id);
        let (owner, receiver) = (
            self.model.def(id).name.clone(),
            self.types.make(Head::Def(id), &[]),
        );
        let mut given = Vec::new();
        for function in functions {
            let method = Method {
                id: self.declare_function(Some(&owner), function, Some(receiver)),
                of: of.map(|of| of.text),
            };
            let namesakes = self
                .methods
                .entry(id)
                .or_default()
                .entry(function.name.text)
                .or_default();
            let clash = namesakes
                .iter()
                .find(|other| other.of == method.of)
                .map(|other| other.id);
            namesakes.push(method);
            if let Some(first) = clash {
                self.report_duplicate("method", function.name, self.model.function(first).span);
            } else if of.is_none()
                && self
                    .model
                    .units(Head::Def(id))
                    .is_some_and(|units| units.factor(function.name.text).is_some())
            {
                self.report(
                    function.name.span,
                    Problem::Duplicate("name", function.name.text),
                )
                .hint("the family has a unit of this name");
            }
            given.push((function, method.id));
        }
        if let Some(of) = of {
            self.implement(of, id, &given);
        }
    }

    fn impl_target(&mut self, of: Option<Name<'a>>, target: Name<'a>) -> Option<DefId> {
        let known = if super::names::is_reserved(target.text, false) {
            None
        } else {
            Some(self.find_type_name(target)?)
        };
        if let Some(TypeName::Def(id)) = known {
            let def = self.model.def(id);
            let operator =
                of.is_some_and(|of| of.text != "Display" && BUILTIN_TRAITS.contains(&of.text));
            if def.origin == self.scope.origin && !(def.kind == DefKind::Units && operator) {
                return Some(id);
            }
        }
        self.report(target.span, Problem::BadImplTarget(target.text));
        None
    }

    fn implement(&mut self, of: Name<'a>, id: DefId, given: &[(&ast::Function<'a>, FnId)]) {
        let Some(wanted) = self.wanted_methods(of, id) else {
            return;
        };
        let mut methods = Vec::new();
        for want in &wanted {
            let Some(&(syntax, function)) = given
                .iter()
                .find(|(syntax, _)| syntax.name.text == want.name)
            else {
                let signature = self.show_wanted(want);
                self.report(of.span, Problem::MissingMethod(of.text, &signature));
                continue;
            };
            let found = self.model.function(function);
            let fits =
                |want: Ty, found: Ty| want == found || want == Ty::ERROR || found == Ty::ERROR;
            let same_params = found.params.len() == want.params.len() + 1
                && want
                    .params
                    .iter()
                    .zip(&found.params[1..])
                    .all(|(&want, found)| fits(want, found.ty));
            if found.is_method() && same_params && fits(want.result, found.result) {
                methods.push(function);
            } else {
                let signature = self.show_wanted(want);
                self.report(syntax.header, Problem::WrongSignature(of.text, &signature));
            }
        }
        for (syntax, _) in given
            .iter()
            .filter(|(syntax, _)| wanted.iter().all(|want| want.name != syntax.name.text))
        {
            let known = wanted.iter().map(|want| want.name.clone()).collect();
            self.report_unknown(
                syntax.name,
                Problem::NoMember(of.text, "method", syntax.name.text),
                |_| known,
            );
        }
        let def = &mut self.model.defs[id.0];
        let mut repeated = script_bound(of.text).is_some_and(|bound| def.derives.contains(&bound));
        match (of.text, self.type_names.get(of.text)) {
            (_, Some(&TypeName::Trait(of))) => {
                repeated = def.methods_for(of).is_some();
                def.impls.push((of, methods));
            }
            ("Eq", _) => def.eq = given.first().map(|method| method.1),
            ("Ord", _) => def.cmp = given.first().map(|method| method.1),
            ("Display", _) => def.fmt = methods.pop(),
            _ => {}
        }
        if repeated {
            self.report(
                of.span,
                Problem::Duplicate("the implementation of", of.text),
            );
        }
    }

    fn wanted_methods(&mut self, of: Name<'a>, id: DefId) -> Option<Vec<Wanted>> {
        let this = self.types.make(Head::Def(id), &[]);
        let (name, params, result) = match (of.text, self.type_names.get(of.text)) {
            (_, Some(&TypeName::Trait(id))) => {
                let methods = self.model.traits[id.0]
                    .methods
                    .iter()
                    .map(|&id| self.model.function(id));
                let wanted = methods.map(|method| Wanted {
                    name: method.short_name().into(),
                    params: method
                        .params
                        .iter()
                        .skip(1)
                        .map(|param| self.types.substitute(param.ty, &[this]))
                        .collect(),
                    result: self.types.substitute(method.result, &[this]),
                });
                return Some(wanted.collect());
            }
            ("Add" | "Sub" | "Mul" | "Div" | "Rem", _) => (of.text, vec![this], this),
            ("Neg", _) => ("neg", vec![], this),
            ("Eq", _) => ("eq", vec![this], Ty::BOOL),
            ("Ord", _) => ("cmp", vec![this], Ty::INT),
            ("Display", _) => ("fmt", vec![], Ty::STRING),
            ("Index", _) => ("index", vec![Ty::ERROR], Ty::ERROR),
            _ => {
                let known = |c: &Self| owned(c.type_names.keys().chain(&BUILTIN_TRAITS));
                self.report_unknown(of, Problem::Unknown("trait", of.text), known);
                return None;
            }
        };
        Some(vec![Wanted {
            name: name.to_lowercase(),
            params,
            result,
        }])
    }

    fn show_wanted(&mut self, want: &Wanted) -> String {
        let params: String = want
            .params
            .iter()
            .map(|&ty| format!(", _: {}", self.show(ty)))
            .collect();
        let result = if want.result == Ty::UNIT {
            String::new()
        } else {
            format!(" -> {}", self.show(want.result))
        };
        format!("fn {}(self{params}){result}", want.name)
    }

    /// The method behind an operator, if the type implements its trait.
    pub(super) fn operator_method(&self, head: Head, of: &str) -> Option<FnId> {
        let Head::Def(id) = head else { return None };
        let candidates = self.methods.get(&id)?.get(of.to_lowercase().as_str())?;
        let method = candidates.iter().find(|method| method.of == Some(of))?;
        (self.model.function(method.id).origin == Origin::Script).then_some(method.id)
    }
}
