//! Which types can be compared, ordered, cloned, summed or used as keys.

use foldhash::HashSet;

use super::Checker;
use crate::diagnostic::Problem;
use crate::model::{Bound, DefKind, Origin};
use crate::source::Span;
use crate::types::{Head, Ty};

impl Checker<'_> {
    /// Notes that a type must meet a bound. It is judged once the type is known.
    pub(super) fn require(&mut self, ty: Ty, bound: Bound, span: Span) {
        self.function.required.push((ty, bound, span));
    }

    pub(super) fn settle_bounds(&mut self) {
        for (ty, bound, span) in std::mem::take(&mut self.function.required) {
            let ty = self.resolve(ty, Some(Ty::NEVER));
            let Some(lacking) = self.lacking(ty, bound) else {
                continue;
            };
            let (whole, part) = (self.show(ty), self.show(lacking));
            let hint = match (self.types.head(lacking), bound) {
                (_, Bound::Key) => Some("keys are `int`, `bool`, `char` or `string`".to_owned()),
                (_, Bound::Weak) => {
                    Some("`weak` takes a struct, enum, list, map or function".to_owned())
                }
                (Head::Param(_), Bound::Eq | Bound::Ord | Bound::Clone) => {
                    Some(format!("give it a bound: `[{part}: {bound:?}]`"))
                }
                (Head::Param(_), Bound::Less) => Some(format!("give it a bound: `[{part}: Ord]`")),
                (Head::Def(id), _) if self.model.def(id).origin == Origin::Script => match bound {
                    Bound::Eq | Bound::Clone => {
                        Some(format!("put `#[derive({bound:?})]` above `{part}`"))
                    }
                    Bound::Ord | Bound::Less => {
                        Some(format!("put `#[derive(Eq, Ord)]` above `{part}`"))
                    }
                    _ => None,
                },
                _ => None,
            };
            let report = self.report(span, Problem::UnmetBound(&whole, need(bound)));
            hint.map(|hint| report.hint(hint));
        }
    }

    /// The part of a resolved type that keeps it from meeting a bound.
    pub(super) fn lacking(&mut self, ty: Ty, bound: Bound) -> Option<Ty> {
        let (mut pending, mut seen, mut generic) = (vec![ty], HashSet::default(), false);
        while let Some(part) = pending.pop() {
            let (head, args) = (self.types.head(part), self.types.args(part));
            generic |= matches!(head, Head::Param(_));
            if !self.head_meets(head, bound) {
                return Some(part);
            }
            if matches!(bound, Bound::Eq | Bound::Ord)
                && !args.is_empty()
                && !self.proven.contains(&(part, bound))
                && seen.insert(part)
            {
                pending.extend(args);
            }
        }
        if !generic {
            self.proven
                .extend(seen.into_iter().map(|part| (part, bound)));
        }
        None
    }

    fn head_meets(&self, head: Head, bound: Bound) -> bool {
        use Head::*;
        match (head, bound) {
            (Error | Never | Var(_), _) => true,
            (_, Bound::Key) => head.is_key(),
            (_, Bound::Number) => matches!(head, Int | Float),
            (_, Bound::NumberOrChar) => matches!(head, Int | Float | Char),
            (Head::OPTION | Head::RESULT, Bound::Weak | Bound::Less) => false,
            (Def(id), _) => {
                let def = self.model.def(id);
                match bound {
                    Bound::Weak => def.kind != DefKind::Units,
                    _ if def.kind == DefKind::Units => true,
                    Bound::Eq => {
                        def.eq.is_some()
                            || def.derives.contains(&bound)
                            || def.origin != Origin::Script && def.name == "Value"
                    }
                    Bound::Ord | Bound::Less => {
                        def.cmp.is_some() || def.derives.contains(&Bound::Ord)
                    }
                    _ => def.origin != Origin::Script || def.derives.contains(&bound),
                }
            }
            (_, Bound::Weak) => matches!(head, List | Map | Function | Dyn(_)),
            (Param(index), _) => match self.scope.generics[index as usize].bound {
                Some(Bound::Ord) => bound != Bound::Clone,
                given => given == Some(bound),
            },
            (_, Bound::Eq) => matches!(head, Int | Float | Bool | Char | String | List | Map),
            (_, Bound::Ord) => matches!(head, Int | Float | Bool | Char | String | List | Unit),
            (_, Bound::Less) => matches!(head, Int | Float | Char | String),
            (_, Bound::Clone) => true,
        }
    }
}

/// Completes the sentence "this type cannot be …".
pub(super) fn need(bound: Bound) -> &'static str {
    match bound {
        Bound::Eq => "compared with `==`",
        Bound::Ord => "put in order",
        Bound::Less => "compared with `<`",
        Bound::Clone => "cloned",
        Bound::Number => "used as a number",
        Bound::NumberOrChar => "converted to `int`",
        Bound::Weak => "held weakly",
        Bound::Key => "a map key",
    }
}
