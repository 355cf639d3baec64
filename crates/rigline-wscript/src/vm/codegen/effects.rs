//! What evaluating an expression can do to values that other code has borrowed.

use std::rc::Rc;

use crate::ir::{Body, Expr, Kind, Update};
use crate::model::{FnId, Origin};
use crate::types::{Head, Ty};
use crate::vm::Vm;

/// The most expressions that a function may have, with all that it calls, and still be inlined.
const INLINE_SIZE: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// It may assign to a variable of the same function.
    pub assigns: bool,
    /// It may drop a reference that a variable or an object holds.
    pub releases: bool,
    /// It may change a field or an element.
    pub stores: bool,
}

impl Effects {
    pub const NONE: Effects = Effects {
        assigns: false,
        releases: false,
        stores: false,
    };
    /// What unknown script code can do.
    pub const CALL: Effects = Effects {
        assigns: false,
        releases: true,
        stores: true,
    };
    pub const ALL: Effects = Effects {
        assigns: true,
        ..Effects::CALL
    };
}

impl std::ops::BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        Effects {
            assigns: self.assigns | other.assigns,
            releases: self.releases | other.releases,
            stores: self.stores | other.stores,
        }
    }
}

/// Holds for every set of type arguments.
#[derive(Default)]
pub struct Summary {
    /// For each expression, including those inside it.
    pub(super) effects: Vec<Effects>,
    /// For each expression, what it does after its operands are evaluated.
    pub(super) own: Vec<Effects>,
    /// Its size, if it is small and calls only functions that are inlined too.
    pub(super) inline_size: Option<usize>,
}

impl Vm<'_> {
    pub(super) fn summary(&mut self, function: FnId) -> Rc<Summary> {
        if let Some(known) = self.linker.summaries.get(&function) {
            return Rc::clone(known);
        }
        // A recursive call finds this blank one, and so is not inlined.
        self.linker.summaries.insert(function, Rc::default());
        let summary = self
            .model
            .function(function)
            .body
            .as_ref()
            .map(|body| crate::limits::deeper(|| self.summarise(body)));
        let summary = Rc::new(summary.unwrap_or_default());
        self.linker.summaries.insert(function, Rc::clone(&summary));
        summary
    }

    fn summarise(&mut self, body: &Body) -> Summary {
        let mut summary = Summary {
            inline_size: Some(body.exprs.len()),
            ..Summary::default()
        };
        for expr in &body.exprs {
            let (own, added_size) = self.own_effects(body, expr);
            let mut all = own;
            expr.kind
                .each_child(|child| all = all | summary.effects[child.0]);
            summary.effects.push(all);
            summary.own.push(own);
            summary.inline_size = summary
                .inline_size
                .zip(added_size)
                .map(|(size, added)| size + added)
                .filter(|&size| size <= INLINE_SIZE);
        }
        summary
    }

    /// Also gives what the expression adds to its function's size, or nothing if it bars inlining.
    fn own_effects(&mut self, body: &Body, expr: &Expr) -> (Effects, Option<usize>) {
        let may_call = |vm: &Self, operands: &[crate::ir::Id]| {
            if operands.iter().all(|&id| vm.is_inert(body[id].ty)) {
                Effects::NONE
            } else {
                Effects::CALL
            }
        };
        let effects = match &expr.kind {
            Kind::Call(callee, _, _) if self.model.function(*callee).origin == Origin::Script => {
                let callee = self.summary(*callee);
                let inlined = callee
                    .effects
                    .last()
                    .filter(|_| callee.inline_size.is_some());
                return (
                    inlined.map_or(Effects::CALL, |&effects| Effects {
                        assigns: false,
                        ..effects
                    }),
                    callee.inline_size,
                );
            }
            Kind::CallValue(_) | Kind::CallDyn(..) => return (Effects::CALL, None),
            Kind::Closure(_) => return (Effects::NONE, None),
            Kind::Assign(place, update, _) => {
                let assigns = matches!(body[*place].kind, Kind::Local(_));
                let plain = Effects {
                    assigns,
                    releases: self.is_shared(body[*place].ty),
                    stores: true,
                };
                if let Some(Update::Call(_)) = update {
                    return (plain | Effects::CALL, None);
                }
                plain
            }
            Kind::Call(callee, _, args) => {
                let callee = self.model.function(*callee);
                match callee.short_name() {
                    _ if callee.origin != Origin::Builtin => Effects::NONE,
                    "len" | "is_empty" | "get" | "first" | "last" | "contains_key" | "keys"
                    | "values" | "join" | "slice" | "concat" => Effects::NONE,
                    "is_some" | "is_none" | "is_ok" | "is_err" | "unwrap" | "expect"
                    | "unwrap_or" | "unwrap_err" | "push" | "clone" => Effects::NONE,
                    _ => Effects {
                        stores: true,
                        ..may_call(self, args)
                    },
                }
            }
            Kind::Compare(_, left, _) => may_call(self, &[*left]),
            Kind::Format(values, _) | Kind::FormatWith(values) => may_call(self, values),
            _ => Effects::NONE,
        };
        (effects, Some(0))
    }

    /// Whether no built-in can run script code or free anything on account of a value of this type.
    fn is_inert(&self, ty: Ty) -> bool {
        let is_copied = |ty| matches!(ty, Ty::UNIT | Ty::BOOL | Ty::INT | Ty::FLOAT | Ty::CHAR);
        match self.types.head(ty) {
            Head::List | Head::Map => self.types.args(ty).last().copied().is_some_and(is_copied),
            _ => is_copied(ty) || ty == Ty::STRING,
        }
    }
}
