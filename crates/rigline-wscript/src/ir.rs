//! Checked function bodies: every name is resolved and every expression has its type.

use std::ops::Index;

use crate::model::{FnId, TraitId};
use crate::source::Span;
use crate::syntax::ast::{Arith, Compare};
use crate::template::Spec;
use crate::types::Ty;

/// A function with the closures inside it. Its first locals are its parameters.
#[derive(Debug, Default)]
pub struct Body {
    /// Children come before their parents, and the whole body is last.
    pub exprs: Vec<Expr>,
    pub locals: Vec<Local>,
}

impl Body {
    pub fn root(&self) -> Id {
        Id(self.exprs.len() - 1)
    }
}

impl Index<Id> for Body {
    type Output = Expr;

    fn index(&self, id: Id) -> &Expr {
        &self.exprs[id.0]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub usize);

#[derive(Debug)]
pub struct Local {
    pub ty: Ty,
    pub assigned: bool,
    pub captured: bool,
}

impl Local {
    /// Whether closures must share the variable itself, rather than copies of its value.
    pub fn needs_cell(&self) -> bool {
        self.assigned && self.captured
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Ty,
    /// The place that a fault in this expression is blamed on.
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    /// Any constant of a copied type, as a register holds it.
    Scalar(u64),
    Text(Box<str>),
    Local(LocalId),
    /// A function as a value, with its type arguments.
    Function(FnId, Vec<Ty>),
    Closure(Closure),
    Call(FnId, Vec<Ty>, Vec<Id>),
    /// The function, then its arguments.
    CallValue(Vec<Id>),
    /// A trait's method by position. The receiver is the first argument.
    CallDyn(TraitId, usize, Vec<Id>),
    Negate(Id),
    Not(Id),
    Arith(Arith, Id, Id),
    Compare(Compare, Id, Id),
    And(Id, Id),
    Or(Id, Id),
    /// Values laid out one after the other. All are evaluated before the first is rendered.
    Format(Vec<Id>, Vec<Spec>),
    /// `fmt` with a template that is known only at run time, then its arguments.
    FormatWith(Vec<Id>),
    Assert(Id, Option<Id>),
    List(Vec<Id>),
    /// Keys and values in turn.
    Map(Vec<Id>),
    /// A variant, its values in the order written, and the field that each one is for.
    Construct(usize, Vec<Id>, Vec<usize>),
    Field(Id, usize),
    Index(Id, Id),
    ToDyn(Id),
    /// The place is a `Local`, a `Field` or an `Index`.
    Assign(Id, Option<Update>, Id),
    Block(Vec<Id>, Option<Id>),
    Let(LocalId, Id),
    LetElse(Pattern, Id, Id),
    If(Id, Id, Option<Id>),
    Match(Id, Vec<Arm>),
    /// With no condition, it is `loop`.
    While(Option<Id>, Id),
    ForRange {
        variable: LocalId,
        from: Id,
        to: Id,
        inclusive: bool,
        body: Id,
    },
    ForEach(LocalId, Id, Id),
    Return(Id),
    Break,
    Continue,
    Try(Id),
}

/// The operation of a compound assignment.
#[derive(Debug, Clone, Copy)]
pub enum Update {
    Builtin(Arith),
    Call(FnId),
}

#[derive(Debug)]
pub struct Closure {
    pub params: Vec<LocalId>,
    pub captures: Vec<LocalId>,
    pub body: Id,
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Id>,
    pub body: Id,
}

#[derive(Debug, Clone)]
pub enum Pattern {
    Any,
    Bind(LocalId),
    Scalar(u64),
    Text(Box<str>),
    /// A variant, with a pattern for each of its fields. A struct has the one variant 0.
    Variant(usize, Vec<Pattern>),
    Or(Vec<Pattern>),
}

impl Pattern {
    /// Whether it takes any value without looking at it.
    pub fn is_wild(&self) -> bool {
        matches!(self, Pattern::Any | Pattern::Bind(_))
    }
}

impl Kind {
    /// Visits the expressions that evaluating this one may evaluate.
    pub fn each_child(&self, mut visit: impl FnMut(Id)) {
        use Kind::*;
        let mut all = |ids: &[Id]| ids.iter().copied().for_each(&mut visit);
        match self {
            Scalar(_) | Text(_) | Local(_) | Function(..) | Closure(_) | Break | Continue => {}
            Call(_, _, ids) | CallValue(ids) | CallDyn(_, _, ids) | Format(ids, _) => all(ids),
            FormatWith(ids) | List(ids) | Map(ids) | Construct(_, ids, _) => all(ids),
            Negate(a) | Not(a) | Field(a, _) | ToDyn(a) | Let(_, a) | Return(a) | Try(a) => {
                all(&[*a])
            }
            Arith(_, a, b) | Compare(_, a, b) | And(a, b) | Or(a, b) | Index(a, b) => {
                all(&[*a, *b])
            }
            Assign(a, _, b) | LetElse(_, a, b) | ForEach(_, a, b) => all(&[*a, *b]),
            Assert(a, b) | While(b, a) => all(&[*a, b.unwrap_or(*a)]),
            If(a, b, c) => all(&[*a, *b, c.unwrap_or(*b)]),
            ForRange { from, to, body, .. } => all(&[*from, *to, *body]),
            Block(ids, tail) => {
                all(ids);
                all(tail.as_slice());
            }
            Match(subject, arms) => {
                all(&[*subject]);
                arms.iter()
                    .for_each(|arm| all(&[arm.body, arm.guard.unwrap_or(arm.body)]));
            }
        }
    }
}
