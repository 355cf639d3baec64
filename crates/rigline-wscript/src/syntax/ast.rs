//! The syntax tree. It lives in an arena, so that a tree of any depth is freed at once.

use crate::source::Span;
use crate::template::Spec;

#[derive(Debug, Default)]
pub struct File<'a> {
    pub items: Vec<Item<'a>>,
    /// Whether a declaration was lost to a syntax error, so that names cannot be trusted.
    pub lost_items: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// `name` or `owner::name`.
#[derive(Debug, Clone, Copy)]
pub struct Path<'a> {
    pub owner: Option<Name<'a>>,
    pub name: Name<'a>,
}

impl Path<'_> {
    pub fn span(&self) -> Span {
        self.owner.unwrap_or(self.name).span.to(self.name.span)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    /// `use module` or `use module::item`.
    Use(Path<'a>),
    /// `use "path"`, perhaps `as name`.
    UseFile(Name<'a>, Option<Name<'a>>),
    Function(&'a Function<'a>),
    Type(&'a TypeDecl<'a>),
    Trait(Name<'a>, &'a [Function<'a>]),
    Impl {
        of: Option<Name<'a>>,
        target: Name<'a>,
        functions: &'a [Function<'a>],
    },
    Module(Name<'a>, &'a [Item<'a>]),
    Const(Name<'a>, &'a Type<'a>, &'a Expr<'a>),
    Alias(Name<'a>, Name<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Function<'a> {
    pub name: Name<'a>,
    /// Each type parameter with its bound.
    pub generics: &'a [(Name<'a>, Option<Name<'a>>)],
    pub params: &'a [Param<'a>],
    pub result: Option<&'a Type<'a>>,
    /// From `fn` to the end of the return type.
    pub header: Span,
    /// Absent in declarations, and where the body has a syntax error.
    pub body: Option<&'a Expr<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Param<'a> {
    pub name: Name<'a>,
    pub ty: Option<&'a Type<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct TypeDecl<'a> {
    pub name: Name<'a>,
    pub derives: &'a [Name<'a>],
    pub shape: TypeShape<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum TypeShape<'a> {
    Opaque,
    Struct(&'a [Labelled<'a, Type<'a>>]),
    Enum(&'a [Labelled<'a, Payload<'a, Type<'a>>>]),
    Units(&'a Type<'a>, &'a [Labelled<'a, Expr<'a>>]),
}

pub type Labelled<'a, T> = (Name<'a>, T);

/// What follows the name of a variant or struct, in a declaration or a pattern.
#[derive(Debug, Clone, Copy)]
pub enum Payload<'a, T> {
    Bare,
    Tuple(&'a [T]),
    Fields(&'a [Labelled<'a, T>]),
}

#[derive(Debug, Clone, Copy)]
pub struct Type<'a> {
    pub kind: TypeKind<'a>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub enum TypeKind<'a> {
    Named(Name<'a>, &'a [Type<'a>]),
    Function(&'a [Type<'a>], Option<&'a Type<'a>>),
    Dyn(Name<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub enum ExprKind<'a> {
    Literal(Literal<'a>),
    Interpolation(&'a [Part<'a>]),
    Path(&'a Path<'a>),
    List(&'a [Expr<'a>]),
    Map(&'a [(Expr<'a>, Expr<'a>)]),
    Struct(&'a Path<'a>, &'a [Labelled<'a, Expr<'a>>]),
    Closure(&'a [Param<'a>], Option<&'a Type<'a>>, &'a Expr<'a>),
    Call(&'a Expr<'a>, &'a [Expr<'a>]),
    Method(&'a Expr<'a>, &'a Name<'a>, &'a [Expr<'a>]),
    Field(&'a Expr<'a>, Name<'a>),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    Try(&'a Expr<'a>),
    Negate(&'a Expr<'a>),
    Not(&'a Expr<'a>),
    /// The span is that of the operator.
    Binary(Binary, Span, &'a Expr<'a>, &'a Expr<'a>),
    Block(&'a [Stmt<'a>], Option<&'a Expr<'a>>),
    If(&'a Condition<'a>, &'a Expr<'a>, Option<&'a Expr<'a>>),
    Match(&'a Expr<'a>, &'a [Arm<'a>]),
    While(&'a Condition<'a>, &'a Expr<'a>),
    Loop(&'a Expr<'a>),
    For(&'a Name<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Return(Option<&'a Expr<'a>>),
    Break,
    Continue,
}

#[derive(Debug, Clone, Copy)]
pub enum Literal<'a> {
    Unit,
    Bool(bool),
    Char(char),
    String(&'a str),
    /// A number, and its unit suffix or `""`.
    Number(Number, &'a str),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn as_float(self) -> f64 {
        match self {
            Number::Int(n) => n as f64,
            Number::Float(x) => x,
        }
    }

    pub fn negated(self) -> Number {
        match self {
            Number::Int(n) => Number::Int(n.wrapping_neg()),
            Number::Float(x) => Number::Float(-x),
        }
    }

    /// The number as a register holds it.
    pub fn bits(self) -> u64 {
        match self {
            Number::Int(n) => n as u64,
            Number::Float(x) => x.to_bits(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Part<'a> {
    Text(&'a str),
    Hole(&'a Expr<'a>, Option<Spec>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Arith(Arith),
    Compare(Compare),
    And,
    Or,
    Range { inclusive: bool },
    Assign(Option<Arith>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arith {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
}

impl Arith {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%"][self as usize]
    }

    pub fn trait_name(self) -> &'static str {
        ["Add", "Sub", "Mul", "Div", "Rem"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Compare {
    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Compare::Eq | Compare::Ne)
    }

    /// The comparison that gives the same answer with its operands swapped.
    pub fn mirrored(self) -> Compare {
        use Compare::*;
        [Eq, Ne, Gt, Ge, Lt, Le][self as usize]
    }
}

/// The head of an `if` or a `while`: a test, or `let pattern = value`.
#[derive(Debug, Clone, Copy)]
pub struct Condition<'a> {
    pub pattern: Option<Pattern<'a>>,
    pub value: Expr<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Stmt<'a> {
    Let(&'a Let<'a>),
    Expr(Expr<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Let<'a> {
    pub pattern: Pattern<'a>,
    pub ty: Option<&'a Type<'a>>,
    pub value: Expr<'a>,
    pub otherwise: Option<&'a Expr<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Arm<'a> {
    pub pattern: Pattern<'a>,
    pub guard: Option<&'a Expr<'a>>,
    pub body: Expr<'a>,
}

#[derive(Debug, Clone, Copy)]
pub struct Pattern<'a> {
    pub kind: PatternKind<'a>,
    pub span: Span,
}

#[derive(Debug, Clone, Copy)]
pub enum PatternKind<'a> {
    Wildcard,
    Literal(Literal<'a>),
    /// A binding, a variant or a struct. `rest` tells whether the fields end in `..`.
    Named {
        path: &'a Path<'a>,
        payload: Payload<'a, Pattern<'a>>,
        rest: bool,
    },
    Or(&'a [Pattern<'a>]),
}
