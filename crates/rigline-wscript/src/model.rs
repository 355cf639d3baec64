//! What the checker knows about a program: its types, traits and functions.

use crate::ir::Body;
use crate::source::Span;
use crate::syntax::ast::Number;
use crate::types::{Head, Ty, Types};

#[derive(Debug, Default)]
pub struct Model {
    pub defs: Vec<Def>,
    pub traits: Vec<Trait>,
    pub functions: Vec<Function>,
    /// Whether `same` or `weak` may be given an enum. If not, equal variants can share an object.
    pub observes_enum_identity: bool,
}

impl Model {
    pub fn def(&self, id: DefId) -> &Def {
        &self.defs[id.0]
    }

    pub fn function(&self, id: FnId) -> &Function {
        &self.functions[id.0]
    }

    pub fn units(&self, head: Head) -> Option<&Units> {
        let Head::Def(id) = head else { return None };
        self.def(id).units.as_ref()
    }

    /// The type that stands behind a unit family; any other type is itself.
    pub fn backing(&self, head: Head) -> Head {
        self.units(head).map_or(head, |units| {
            if units.backing == Ty::FLOAT {
                Head::Float
            } else {
                Head::Int
            }
        })
    }

    /// Whether values of the type are objects, shared by reference.
    pub fn is_shared(&self, head: Head) -> bool {
        use Head::*;
        !matches!(self.backing(head), Unit | Bool | Int | Float | Char | Never)
    }

    /// The types of one variant's fields. A struct has the one variant 0.
    pub fn field_types(&self, types: &mut Types, ty: Ty, variant: usize) -> Vec<Ty> {
        let Head::Def(id) = types.head(ty) else {
            return Vec::new();
        };
        let actual = types.args(ty).to_vec();
        self.def(id).variants[variant]
            .fields
            .iter()
            .map(|field| types.substitute(field.ty, &actual))
            .collect()
    }

    /// A type as a script writes it. The tail of a very large one is left out.
    pub fn show(&self, types: &Types, ty: Ty, generics: &[Generic]) -> String {
        let mut text = String::new();
        self.write_type(types, ty, generics, &mut text);
        text
    }

    fn write_type(&self, types: &Types, ty: Ty, generics: &[Generic], out: &mut String) {
        if out.len() > 200 {
            return out.push('…');
        }
        let list = |open: &str, args: &[Ty], close: &str, out: &mut String| {
            *out += open;
            for (i, &arg) in args.iter().enumerate() {
                *out += if i > 0 { ", " } else { "" };
                self.write_type(types, arg, generics, out);
            }
            *out += close;
        };
        let args = types.args(ty);
        *out += match types.head(ty) {
            Head::Unit | Head::Never => "unit",
            Head::Bool => "bool",
            Head::Int => "int",
            Head::Float => "float",
            Head::Char => "char",
            Head::String => "string",
            Head::Error | Head::Var(_) => "_",
            Head::List => "List",
            Head::Map => "Map",
            Head::Weak => "weak",
            Head::Def(id) => &self.def(id).name,
            Head::Param(index) => generics
                .get(index as usize)
                .map_or("_", |generic| &generic.name),
            Head::Dyn(id) => return *out += &format!("dyn {}", self.traits[id.0].name),
            Head::Function => {
                let (params, result) = args.split_at(args.len() - 1);
                list("fn(", params, ")", out);
                return if result != [Ty::UNIT] {
                    list(" -> ", result, "", out)
                };
            }
        };
        if !args.is_empty() {
            list("[", args, "]", out);
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct DefId(pub usize);

impl DefId {
    pub const OPTION: DefId = DefId(0);
    pub const RESULT: DefId = DefId(1);
}

/// The positions of the built-in variants, which are also their order.
pub const NONE: usize = 0;
pub const SOME: usize = 1;
pub const OK: usize = 0;
pub const ERR: usize = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TraitId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FnId(pub usize);

/// Where a declaration comes from. A later origin sees the earlier ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Builtin,
    Standard,
    Host,
    Interface,
    Script,
}

/// A named type.
#[derive(Debug, Default)]
pub struct Def {
    pub name: String,
    pub span: Span,
    pub origin: Origin,
    pub kind: DefKind,
    pub variants: Vec<Variant>,
    pub units: Option<Units>,
    pub derives: Vec<Bound>,
    /// Every value prints, so this only makes `fmt` callable by name.
    pub derives_display: bool,
    /// Hand-written `Eq`, `Ord` and `Display`, which also apply inside other values.
    pub eq: Option<FnId>,
    pub cmp: Option<FnId>,
    pub fmt: Option<FnId>,
    /// For each trait it implements, the methods in the trait's order.
    pub impls: Vec<(TraitId, Vec<FnId>)>,
}

impl Def {
    pub fn has_variants(&self) -> bool {
        matches!(self.kind, DefKind::Struct | DefKind::Enum)
    }

    pub fn methods_for(&self, of: TraitId) -> Option<&[FnId]> {
        self.impls
            .iter()
            .find(|(id, _)| *id == of)
            .map(|(_, methods)| &methods[..])
    }

    /// A variant's name as it is printed: `Disk`, `Media::Iso` or `Some`.
    pub fn label(&self, variant: usize) -> String {
        let name = &self.variants[variant].name;
        if self.kind == DefKind::Enum && self.origin != Origin::Builtin {
            format!("{}::{name}", self.name)
        } else {
            name.clone()
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DefKind {
    Struct,
    #[default]
    Enum,
    Opaque,
    Units,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub name: String,
    pub form: Form,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Bare,
    Tuple,
    Fields,
}

/// A field or a parameter. The fields of a tuple variant have empty names.
#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    pub ty: Ty,
}

#[derive(Debug)]
pub struct Units {
    pub backing: Ty,
    pub factors: Vec<(String, Number)>,
}

impl Units {
    pub fn factor(&self, unit: &str) -> Option<Number> {
        self.factors
            .iter()
            .find(|(name, _)| name == unit)
            .map(|&(_, factor)| factor)
    }
}

#[derive(Debug)]
pub struct Trait {
    pub name: String,
    /// Functions without bodies, whose `self` is the `dyn` type.
    pub methods: Vec<FnId>,
}

#[derive(Debug)]
pub struct Function {
    /// With its module or type, as in `Disk::grow`.
    pub name: String,
    pub span: Span,
    pub origin: Origin,
    pub generics: Vec<Generic>,
    pub params: Vec<Field>,
    pub result: Ty,
    pub body: Option<Body>,
}

impl Function {
    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    pub fn is_method(&self) -> bool {
        self.params
            .first()
            .is_some_and(|param| param.name == "self")
    }
}

#[derive(Debug, Clone)]
pub struct Generic {
    pub name: String,
    pub bound: Option<Bound>,
}

/// Something that a type must be able to do. Scripts can name only the first three.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bound {
    Eq,
    Ord,
    Clone,
    /// `<` and its kin, which take fewer types than sorting does.
    Less,
    Number,
    NumberOrChar,
    Weak,
    Key,
}
