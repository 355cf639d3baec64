//! Types, interned so that equal types have equal handles.

use foldhash::HashMap;

use crate::limits::deeper;
use crate::model::{DefId, TraitId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(u32);

impl Ty {
    pub const UNIT: Ty = Ty(0);
    pub const BOOL: Ty = Ty(1);
    pub const INT: Ty = Ty(2);
    pub const FLOAT: Ty = Ty(3);
    pub const CHAR: Ty = Ty(4);
    pub const STRING: Ty = Ty(5);
    pub const NEVER: Ty = Ty(6);
    pub const ERROR: Ty = Ty(7);
}

/// The outer part of a type. Its arguments are kept beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Head {
    Unit,
    Bool,
    Int,
    Float,
    Char,
    String,
    /// The type of code that does not finish.
    Never,
    /// The type of code that was refused. It fits everything, so that one slip is one error.
    Error,
    List,
    Map,
    Weak,
    /// The arguments are the parameters, then the result.
    Function,
    Dyn(TraitId),
    /// A struct, enum, handle or unit family, or `Option` or `Result`.
    Def(DefId),
    /// A type parameter of the enclosing function.
    Param(u32),
    /// A type that is still being inferred.
    Var(u32),
}

impl Head {
    pub const OPTION: Head = Head::Def(DefId::OPTION);
    pub const RESULT: Head = Head::Def(DefId::RESULT);

    pub fn is_key(self) -> bool {
        matches!(self, Head::Int | Head::Bool | Head::Char | Head::String)
    }
}

#[derive(Debug, Clone)]
pub struct Types {
    nodes: Vec<Node>,
    index: HashMap<Head, HashMap<Box<[Ty]>, Ty>>,
}

#[derive(Debug, Clone)]
struct Node {
    head: Head,
    args: Box<[Ty]>,
    has_vars: bool,
    has_params: bool,
}

impl Default for Types {
    fn default() -> Self {
        use Head::*;
        let mut types = Types {
            nodes: Vec::new(),
            index: HashMap::default(),
        };
        for head in [Unit, Bool, Int, Float, Char, String, Never, Error] {
            types.make(head, &[]);
        }
        types
    }
}

impl Types {
    pub fn make(&mut self, head: Head, args: &[Ty]) -> Ty {
        if let Some(&ty) = self.index.get(&head).and_then(|known| known.get(args)) {
            return ty;
        }
        let ty = Ty(self.nodes.len() as u32);
        let has_vars = matches!(head, Head::Var(_)) || args.iter().any(|&arg| self.has_vars(arg));
        let has_params = matches!(head, Head::Param(_))
            || args.iter().any(|arg| self.nodes[arg.0 as usize].has_params);
        self.nodes.push(Node {
            head,
            args: args.into(),
            has_vars,
            has_params,
        });
        self.index.entry(head).or_default().insert(args.into(), ty);
        ty
    }

    pub fn function(&mut self, params: impl IntoIterator<Item = Ty>, result: Ty) -> Ty {
        self.make(
            Head::Function,
            &params.into_iter().chain([result]).collect::<Vec<_>>(),
        )
    }

    pub fn head(&self, ty: Ty) -> Head {
        self.nodes[ty.0 as usize].head
    }

    pub fn args(&self, ty: Ty) -> &[Ty] {
        &self.nodes[ty.0 as usize].args
    }

    pub fn has_vars(&self, ty: Ty) -> bool {
        self.nodes[ty.0 as usize].has_vars
    }

    /// `ty` with each type parameter replaced by its entry in `actual`.
    pub fn substitute(&mut self, ty: Ty, actual: &[Ty]) -> Ty {
        self.substitute_shared(ty, actual, &mut HashMap::default())
    }

    /// Parts of a type can be shared, and `done` keeps the walk from visiting them again.
    fn substitute_shared(&mut self, ty: Ty, actual: &[Ty], done: &mut HashMap<Ty, Ty>) -> Ty {
        let node = &self.nodes[ty.0 as usize];
        match node.head {
            _ if !node.has_params => ty,
            Head::Param(index) => actual[index as usize],
            head => {
                let mut args = node.args.clone();
                for arg in &mut args {
                    let old = *arg;
                    *arg = done
                        .get(&old)
                        .copied()
                        .unwrap_or_else(|| deeper(|| self.substitute_shared(old, actual, done)));
                    if !self.args(old).is_empty() {
                        done.insert(old, *arg);
                    }
                }
                self.make(head, &args)
            }
        }
    }
}
