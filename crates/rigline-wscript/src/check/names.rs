//! What names mean: written types, imports and paths.

use super::impls::BUILTIN_TRAITS;
use super::{Checker, Member, Module, TypeName, count, owned};
use crate::diagnostic::Problem;
use crate::ir::LocalId;
use crate::limits::deeper;
use crate::load::{Script, module_name};
use crate::model::{Bound, DefId, FnId, Origin};
use crate::syntax::ast::{self, Item, Name, Number, Path, TypeKind};
use crate::types::{Head, Ty};

/// Each built-in type with its number of arguments.
const BUILTIN_TYPES: [(&str, Head, usize); 11] = [
    ("int", Head::Int, 0),
    ("float", Head::Float, 0),
    ("bool", Head::Bool, 0),
    ("char", Head::Char, 0),
    ("unit", Head::Unit, 0),
    ("string", Head::String, 0),
    ("List", Head::List, 1),
    ("Map", Head::Map, 2),
    ("weak", Head::Weak, 1),
    ("Option", Head::OPTION, 1),
    ("Result", Head::RESULT, 2),
];

pub(super) fn is_reserved(name: &str, as_trait: bool) -> bool {
    BUILTIN_TYPES.iter().any(|builtin| builtin.0 == name)
        || as_trait && BUILTIN_TRAITS.contains(&name)
}

/// What a path in an expression stands for.
#[derive(Clone, Copy)]
pub(super) enum Meaning<'a> {
    Local(LocalId),
    Member(Member<'a>),
    Associated(FnId),
    Variant(DefId, usize),
    /// A unit of a family, with its factor.
    Unit(DefId, Number),
}

impl<'a> Checker<'a> {
    pub(super) fn written_type(&mut self, ty: &ast::Type<'a>) -> Ty {
        let (name, args) = match ty.kind {
            TypeKind::Named(name, args) => (name, args),
            TypeKind::Function(params, result) => {
                let params = self.written_types(params);
                let result = result.map_or(Ty::UNIT, |result| deeper(|| self.written_type(result)));
                return self.types.function(params, result);
            }
            TypeKind::Dyn(name) => {
                let found = if is_reserved(name.text, true) {
                    None
                } else {
                    Some(self.find_type_name(name))
                };
                match found {
                    Some(Some(TypeName::Trait(id))) => return self.types.make(Head::Dyn(id), &[]),
                    Some(None) => {}
                    _ => _ = self.report(name.span, Problem::NotDyn(name.text)),
                }
                return Ty::ERROR;
            }
        };
        let Some((head, arity)) = self.type_head(name) else {
            return Ty::ERROR;
        };
        if args.len() != arity {
            self.report(
                ty.span,
                Problem::TypeArguments(
                    name.text,
                    &count(arity, "type argument"),
                    &args.len().to_string(),
                ),
            );
            return Ty::ERROR;
        }
        let types = self.written_types(args);
        match head {
            Head::Map if self.scope.origin != Origin::Builtin => {
                self.require(types[0], Bound::Key, args[0].span)
            }
            Head::Weak if !matches!(self.types.head(types[0]), Head::Param(_)) => {
                self.require(types[0], Bound::Weak, args[0].span)
            }
            _ => {}
        }
        self.types.make(head, &types)
    }

    fn written_types(&mut self, types: &[ast::Type<'a>]) -> Vec<Ty> {
        types
            .iter()
            .map(|ty| deeper(|| self.written_type(ty)))
            .collect()
    }

    fn type_head(&mut self, name: Name<'a>) -> Option<(Head, usize)> {
        if let Some(index) = self
            .scope
            .generics
            .iter()
            .position(|generic| generic.name == name.text)
        {
            return Some((Head::Param(index as u32), 0));
        }
        if let Some(&(_, head, arity)) = BUILTIN_TYPES.iter().find(|builtin| builtin.0 == name.text)
        {
            return Some((head, arity));
        }
        if self.scope.in_trait && name.text == "Self" {
            return Some((Head::Param(0), 0));
        }
        if let TypeName::Def(id) = self.find_type_name(name)? {
            return Some((Head::Def(id), 0));
        }
        self.report(name.span, Problem::TraitAsType(name.text));
        None
    }

    pub(super) fn type_name(&self, name: &str) -> Option<TypeName> {
        self.type_names.get(name).copied().or(self
            .scope
            .self_type
            .filter(|_| name == "Self")
            .map(TypeName::Def))
    }

    pub(super) fn find_type_name(&mut self, name: Name<'a>) -> Option<TypeName> {
        let found = self.type_name(name.text);
        if found.is_none() {
            let known = |c: &Self| {
                owned(
                    c.type_names
                        .keys()
                        .chain(BUILTIN_TYPES.iter().map(|builtin| &builtin.0)),
                )
            };
            let report = self.report_unknown(name, Problem::Unknown("type", name.text), known);
            match name.text {
                "i64" | "i32" | "u64" | "u32" | "usize" => report.hint("whole numbers are `int`"),
                "f64" | "f32" | "double" => report.hint("fractions are `float`"),
                "str" => report.hint("text is `string`"),
                "Vec" => report.hint("did you mean `List`?"),
                _ => report,
            };
        }
        found
    }

    pub(super) fn resolve_imports(&mut self, scripts: &[Script<'a>]) {
        for (file, script) in scripts.iter().enumerate() {
            for item in &script.file.items {
                let (name, span, member) = match *item {
                    Item::UseFile(path, alias) => (module_name(path, alias), path.span, None),
                    Item::Use(Path { owner: None, name }) => (name, name.span, None),
                    Item::Use(Path {
                        owner: Some(owner),
                        name,
                    }) => (owner, owner.span, Some(name)),
                    _ => continue,
                };
                let module = script
                    .imports
                    .get(&span.start)
                    .map_or(Module::Declared(name.text), |&index| Module::File(index));
                let clash = match member {
                    None => self.files[file]
                        .modules
                        .insert(name.text, module)
                        .is_some_and(|old| old != module),
                    Some(member) => self.member(module, name, member).is_some_and(|found| {
                        self.files[file]
                            .imported
                            .insert(member.text, found)
                            .is_some_and(|old| old != found)
                    }),
                };
                if clash {
                    let name = member.unwrap_or(name);
                    self.report(name.span, Problem::Duplicate("import", name.text));
                }
            }
        }
    }

    fn member(
        &mut self,
        module: Module<'a>,
        owner: Name<'a>,
        name: Name<'a>,
    ) -> Option<Member<'a>> {
        let found = match module {
            Module::Declared(module) => self.modules[module].get(name.text).copied(),
            Module::File(file) => self.files[file]
                .functions
                .get(name.text)
                .copied()
                .map(Member::Function),
        };
        if found.is_none() {
            let is_type = self.type_names.contains_key(name.text);
            let report = self.report_unknown(
                name,
                Problem::NoMember(owner.text, "function", name.text),
                |c| match module {
                    Module::Declared(module) => owned(c.modules[module].keys()),
                    Module::File(file) => owned(c.files[file].functions.keys()),
                },
            );
            if is_type {
                report.hint(format!(
                    "types belong to no module; write plain `{}`",
                    name.text
                ));
            }
        }
        found
    }

    pub(super) fn meaning(&mut self, path: &Path<'a>) -> Option<Meaning<'a>> {
        let Some(owner) = path.owner else {
            return self.bare_meaning(path.name);
        };
        if let Some(&module) = self.files[self.scope.file].modules.get(owner.text) {
            return self.member(module, owner, path.name).map(Meaning::Member);
        }
        if let Some(TypeName::Def(id)) = self.type_name(owner.text) {
            return self.associated(id, path.name);
        }
        if self.modules.contains_key(owner.text) {
            self.report(owner.span, Problem::ModuleNotImported(owner.text));
        } else {
            let known = |c: &Self| {
                owned(
                    c.type_names
                        .keys()
                        .chain(c.files[c.scope.file].modules.keys()),
                )
            };
            self.report_unknown(owner, Problem::Unknown("module or type", owner.text), known);
        }
        None
    }

    fn bare_meaning(&mut self, name: Name<'a>) -> Option<Meaning<'a>> {
        if let Some(local) = self.use_local(name.text) {
            return Some(Meaning::Local(local));
        }
        let file = &self.files[self.scope.file];
        let member = (file.imported.get(name.text).copied())
            .or_else(|| file.functions.get(name.text).copied().map(Member::Function))
            .or_else(|| self.builtins["prelude"].get(name.text).copied());
        let found = member.map(Meaning::Member).or_else(|| {
            self.builtin_variant(name.text)
                .map(|(id, index)| Meaning::Variant(id, index))
        });
        if found.is_none() {
            let owner = self
                .variant_index
                .keys()
                .take_while(|_| !self.reports.is_full())
                .filter(|key| key.1 == name.text)
                .map(|key| &self.model.def(key.0).name)
                .min();
            let qualified = owner.map(|owner| format!("did you mean `{owner}::{}`?", name.text));
            let report = self.report_unknown(name, Problem::Unknown("name", name.text), |c| {
                let file = &c.files[c.scope.file];
                owned(
                    c.function
                        .visible
                        .keys()
                        .chain(file.functions.keys())
                        .chain(file.imported.keys())
                        .chain(c.builtins["prelude"].keys()),
                )
            });
            qualified.map(|hint| report.hint(hint));
        }
        found
    }

    /// `Some`, `None`, `Ok` or `Err`, which need no `Type::`.
    pub(super) fn builtin_variant(&self, name: &'a str) -> Option<(DefId, usize)> {
        [DefId::OPTION, DefId::RESULT]
            .into_iter()
            .find_map(|id| Some((id, *self.variant_index.get(&(id, name))?)))
    }

    fn associated(&mut self, id: DefId, name: Name<'a>) -> Option<Meaning<'a>> {
        if let Some(&index) = self.variant_index.get(&(id, name.text)) {
            return Some(Meaning::Variant(id, index));
        }
        if let Some(factor) = self
            .model
            .units(Head::Def(id))
            .and_then(|units| units.factor(name.text))
        {
            return Some(Meaning::Unit(id, factor));
        }
        let owner = self.model.def(id).name.clone();
        let namesakes = self
            .methods
            .get(&id)
            .and_then(|methods| methods.get(name.text))
            .map_or(&[][..], |found| found);
        match namesakes
            .iter()
            .find(|found| !self.model.function(found.id).is_method())
        {
            Some(function) => return Some(Meaning::Associated(function.id)),
            None if namesakes.is_empty() => self.report_unknown(
                name,
                Problem::NoMember(&owner, "variant or function", name.text),
                |c| {
                    let variants = c
                        .model
                        .def(id)
                        .variants
                        .iter()
                        .map(|variant| variant.name.clone());
                    variants
                        .chain(owned(
                            c.methods
                                .get(&id)
                                .into_iter()
                                .flat_map(|methods| methods.keys()),
                        ))
                        .collect()
                },
            ),
            None => self.report(
                name.span,
                Problem::WrongForm(name.text, &format!("value.{}(…)", name.text)),
            ),
        };
        None
    }
}
