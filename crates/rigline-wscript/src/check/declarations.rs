//! Enters types, traits, modules and function signatures into the model.

use super::{Checker, FileScope, Member, Members, PendingBody, Scope, TypeName};
use crate::diagnostic::Problem;
use crate::model::*;
use crate::syntax::ast::{self, Item, Labelled, Name, Payload, TypeDecl, TypeShape};
use crate::types::{Head, Ty};

/// The items of a file, and the module name that its functions are shown with.
type FileItems<'a, 'f> = (Option<&'a str>, &'f [Item<'a>]);

impl<'a> Checker<'a> {
    pub(super) fn declare_option_and_result(&mut self) {
        let [t, e] = [0, 1].map(|index| Some(self.types.make(Head::Param(index), &[])));
        for (name, variants) in [
            ("Option", [("None", None), ("Some", t)]),
            ("Result", [("Ok", t), ("Err", e)]),
        ] {
            let id = DefId(self.model.defs.len());
            self.variant_index.extend(
                variants
                    .iter()
                    .enumerate()
                    .map(|(index, (name, _))| ((id, *name), index)),
            );
            let variants = variants.map(|(name, payload)| Variant {
                name: name.into(),
                form: if payload.is_some() {
                    Form::Tuple
                } else {
                    Form::Bare
                },
                fields: payload
                    .into_iter()
                    .map(|ty| Field {
                        name: String::new(),
                        ty,
                    })
                    .collect(),
            });
            let derives = vec![Bound::Eq, Bound::Ord, Bound::Clone];
            self.model.defs.push(Def {
                name: name.into(),
                variants: variants.into(),
                derives,
                ..Def::default()
            });
            self.type_names.insert(name, TypeName::Def(id));
        }
    }

    /// Declares files whose items all see each other.
    pub(super) fn declare(&mut self, origin: Origin, files: &[FileItems<'a, '_>]) {
        let fresh = |file| Scope {
            origin,
            file,
            ..Scope::default()
        };
        self.scope = fresh(0);
        if origin == Origin::Interface {
            let functions = &self.model.functions;
            let standard = |member: &Member<'_>| match member {
                Member::Function(id) => functions[id.0].origin == Origin::Standard,
                _ => false,
            };
            self.modules
                .retain(|_, members| !members.values().any(standard));
        }
        let items = || files.iter().flat_map(|(_, items)| items.iter().copied());
        let named: Vec<_> = items()
            .filter_map(|item| Some((self.name_type(item)?, item)))
            .collect();
        for item in items() {
            if let Item::Alias(name, target) = item
                && let Some(target) = self.find_type_name(target)
            {
                self.type_names.insert(name.text, target);
            }
        }
        for &(name, item) in &named {
            match (name, item) {
                (TypeName::Def(id), Item::Type(decl)) => self.define_type(id, decl),
                (TypeName::Trait(id), Item::Trait(_, methods)) => self.define_trait(id, methods),
                _ => {}
            }
        }
        let mut reopened = Vec::new();
        for (file, &(module, items)) in files.iter().enumerate() {
            self.files
                .extend((origin == Origin::Script).then(FileScope::default));
            for &item in items {
                self.scope = fresh(file);
                match item {
                    Item::Function(function) => self.declare_top_level(module, function),
                    Item::Impl {
                        of,
                        target,
                        functions,
                    } => self.declare_impl(of, target, functions),
                    Item::Module(name, items) => {
                        self.declare_module(name, items, reopened.contains(&name.text));
                        reopened.push(name.text);
                    }
                    _ => {}
                }
            }
        }
        self.scope = fresh(0);
        for (name, item) in named {
            if let (TypeName::Def(id), Item::Type(decl)) = (name, item) {
                self.verify_derives(id, decl);
            }
        }
        self.settle_bounds();
    }

    /// Gives a type or trait its name, so that later declarations can mention it in any order.
    fn name_type(&mut self, item: Item<'a>) -> Option<TypeName> {
        let origin = self.scope.origin;
        let (name, entry) = match item {
            Item::Type(decl) => {
                let kind = match decl.shape {
                    TypeShape::Opaque => DefKind::Opaque,
                    TypeShape::Struct(_) => DefKind::Struct,
                    TypeShape::Enum(_) => DefKind::Enum,
                    TypeShape::Units(..) => DefKind::Units,
                };
                self.model.defs.push(Def {
                    name: decl.name.text.into(),
                    span: decl.name.span,
                    origin,
                    kind,
                    ..Def::default()
                });
                (decl.name, TypeName::Def(DefId(self.model.defs.len() - 1)))
            }
            Item::Trait(name, _) => {
                self.model.traits.push(Trait {
                    name: name.text.into(),
                    methods: Vec::new(),
                });
                (name, TypeName::Trait(TraitId(self.model.traits.len() - 1)))
            }
            _ => return None,
        };
        // A script may reuse the name of a host's type: it was valid before it met this host.
        let yields = |def: &Def| def.origin != origin && def.origin != Origin::Builtin;
        match self.type_names.get(name.text) {
            Some(&TypeName::Def(id)) if self.model.def(id).origin == origin => {
                self.report_duplicate("type", name, self.model.def(id).span)
            }
            Some(&TypeName::Def(id)) if yields(self.model.def(id)) => {
                _ = self.type_names.insert(name.text, entry)
            }
            None if !super::names::is_reserved(name.text, matches!(entry, TypeName::Trait(_))) => {
                _ = self.type_names.insert(name.text, entry)
            }
            _ => {
                _ = self
                    .report(name.span, Problem::Duplicate("type", name.text))
                    .hint("built-in types and traits count too; choose another name")
            }
        }
        Some(entry)
    }

    fn define_type(&mut self, id: DefId, decl: &TypeDecl<'a>) {
        (self.scope.self_type, self.scope.in_trait) = (Some(id), false);
        let variants = match decl.shape {
            TypeShape::Opaque => Vec::new(),
            TypeShape::Struct(fields) => {
                vec![self.define_variant(id, 0, &(decl.name, Payload::Fields(fields)))]
            }
            TypeShape::Enum(variants) => {
                self.require_distinct("variant", variants.iter().map(|variant| variant.0));
                self.variant_index.extend(
                    variants
                        .iter()
                        .enumerate()
                        .map(|(index, (name, _))| ((id, name.text), index)),
                );
                variants
                    .iter()
                    .enumerate()
                    .map(|(index, variant)| self.define_variant(id, index, variant))
                    .collect()
            }
            TypeShape::Units(backing, units) => {
                return self.define_units(id, decl.name, backing, units);
            }
        };
        self.model.defs[id.0].variants = variants;
        for name in decl.derives {
            match script_bound(name.text) {
                None if name.text == "Display" => self.model.defs[id.0].derives_display = true,
                Some(bound) => self.model.defs[id.0].derives.push(bound),
                None => {
                    _ = self.report(
                        name.span,
                        Problem::BadDerive(
                            name.text,
                            "only `Eq`, `Ord`, `Clone` and `Display` can be",
                        ),
                    )
                }
            }
        }
    }

    fn define_variant(
        &mut self,
        id: DefId,
        index: usize,
        (name, payload): &Labelled<'a, Payload<'a, ast::Type<'a>>>,
    ) -> Variant {
        let (form, fields) = match payload {
            Payload::Bare => (Form::Bare, Vec::new()),
            Payload::Tuple(types) => (
                Form::Tuple,
                types
                    .iter()
                    .map(|ty| Field {
                        name: String::new(),
                        ty: self.written_type(ty),
                    })
                    .collect(),
            ),
            Payload::Fields(fields) => {
                self.require_distinct("field", fields.iter().map(|field| field.0));
                self.field_index.extend(
                    fields
                        .iter()
                        .enumerate()
                        .map(|(at, (name, _))| ((id, index, name.text), at)),
                );
                (
                    Form::Fields,
                    fields
                        .iter()
                        .map(|(name, ty)| Field {
                            name: name.text.into(),
                            ty: self.written_type(ty),
                        })
                        .collect(),
                )
            }
        };
        Variant {
            name: name.text.into(),
            form,
            fields,
        }
    }

    fn verify_derives(&mut self, id: DefId, decl: &TypeDecl<'a>) {
        for name in decl.derives {
            let def = self.model.def(id);
            let Some(bound @ (Bound::Eq | Bound::Ord)) = script_bound(name.text) else {
                continue;
            };
            let types: Vec<Ty> = def
                .variants
                .iter()
                .flat_map(|variant| &variant.fields)
                .map(|field| field.ty)
                .collect();
            let why = if bound == Bound::Ord && !def.derives.contains(&Bound::Eq) {
                "`Eq` must be derived too".to_owned()
            } else if let Some(lacking) = types.into_iter().find_map(|ty| self.lacking(ty, bound)) {
                format!(
                    "it holds `{}`, which cannot be {}",
                    self.show(lacking),
                    super::bounds::need(bound)
                )
            } else {
                continue;
            };
            self.report(name.span, Problem::BadDerive(name.text, &why));
        }
    }

    fn define_trait(&mut self, id: TraitId, methods: &[ast::Function<'a>]) {
        (self.scope.self_type, self.scope.in_trait) = (None, true);
        self.require_distinct("method", methods.iter().map(|method| method.name));
        let (owner, receiver) = (
            self.model.traits[id.0].name.clone(),
            self.types.make(Head::Dyn(id), &[]),
        );
        for method in methods {
            let function = self.declare_function(Some(&owner), method, Some(receiver));
            if !self.model.function(function).is_method() {
                self.report(
                    method.name.span,
                    Problem::MisplacedSelf("a trait's method must take `self` first"),
                );
            }
            self.model.traits[id.0].methods.push(function);
        }
    }

    fn declare_top_level(&mut self, module: Option<&str>, function: &ast::Function<'a>) {
        let id = self.declare_function(module, function, None);
        let first = *self.files[self.scope.file]
            .functions
            .entry(function.name.text)
            .or_insert(id);
        if first != id {
            self.report_duplicate("function", function.name, self.model.function(first).span);
        }
    }

    fn declare_module(&mut self, name: Name<'a>, items: &[Item<'a>], reopened: bool) {
        let mut members: Members<'a> = self
            .modules
            .remove(name.text)
            .filter(|_| reopened)
            .unwrap_or_default();
        for item in items {
            let (member_name, member) = match *item {
                Item::Function(function) => (
                    function.name,
                    Member::Function(self.declare_function(Some(name.text), function, None)),
                ),
                Item::Const(name, ty, value) => (name, self.constant(ty, value)),
                _ => continue,
            };
            if members.insert(member_name.text, member).is_some() {
                self.report(
                    member_name.span,
                    Problem::Duplicate("name", member_name.text),
                );
            }
        }
        let table = if self.scope.origin == Origin::Builtin {
            &mut self.builtins
        } else {
            &mut self.modules
        };
        table.insert(name.text, members);
    }

    /// Enters a signature, and queues the body. `receiver` is the type of `self`, where it is
    /// allowed.
    pub(super) fn declare_function(
        &mut self,
        owner: Option<&str>,
        syntax: &ast::Function<'a>,
        receiver: Option<Ty>,
    ) -> FnId {
        if let (Some(_), Some((first, _))) = (receiver, syntax.generics.first()) {
            self.report(first.span, Problem::MisplacedGenerics);
        }
        self.require_distinct(
            "type parameter",
            syntax.generics.iter().map(|generic| generic.0),
        );
        self.scope.generics = (syntax.generics.iter())
            .map(|(name, bound)| Generic {
                name: name.text.into(),
                bound: bound.and_then(|bound| self.bound(bound)),
            })
            .collect();
        let params: Vec<Field> = (syntax.params.iter().enumerate())
            .map(|(index, param)| {
                let ty = match (param.ty, receiver) {
                    (Some(ty), _) => self.written_type(ty),
                    (None, Some(receiver)) if index == 0 => receiver,
                    _ => {
                        self.report(
                            param.name.span,
                            Problem::MisplacedSelf(
                                "`self` can only be the first parameter of a method",
                            ),
                        );
                        Ty::ERROR
                    }
                };
                Field {
                    name: param.name.text.into(),
                    ty,
                }
            })
            .collect();
        let result = syntax.result.map_or(Ty::UNIT, |ty| self.written_type(ty));
        for (index, (name, _)) in syntax.generics.iter().enumerate() {
            let used = |ty| {
                self.mentions(ty, &|head| {
                    head == Head::Param(index as u32) || head == Head::Error
                })
            };
            if !used(result) && !params.iter().any(|param| used(param.ty)) {
                self.report(name.span, Problem::UnusedTypeParameter(name.text));
            }
        }
        self.settle_bounds();
        let id = FnId(self.model.functions.len());
        self.bodies.extend(syntax.body.map(|_| PendingBody {
            id,
            syntax: *syntax,
            scope: self.scope.clone(),
        }));
        self.model.functions.push(Function {
            name: owner.map_or_else(
                || syntax.name.text.into(),
                |owner| [owner, "::", syntax.name.text].concat(),
            ),
            span: syntax.name.span,
            origin: self.scope.origin,
            generics: std::mem::take(&mut self.scope.generics),
            params,
            result,
            body: None,
        });
        id
    }

    fn bound(&mut self, name: Name<'a>) -> Option<Bound> {
        let bound = match (name.text, self.scope.origin) {
            ("Number", Origin::Builtin) => Some(Bound::Number),
            ("NumberOrChar", Origin::Builtin) => Some(Bound::NumberOrChar),
            ("Weak", Origin::Builtin) => Some(Bound::Weak),
            (other, _) => script_bound(other),
        };
        if bound.is_none() {
            self.report(name.span, Problem::BadBound(name.text));
        }
        bound
    }
}

pub(super) fn script_bound(name: &str) -> Option<Bound> {
    match name {
        "Eq" => Some(Bound::Eq),
        "Ord" => Some(Bound::Ord),
        "Clone" => Some(Bound::Clone),
        _ => None,
    }
}
