//! Unification: fills in the types that a function leaves open.

use super::Checker;
use crate::limits::TYPE_PARTS;
use crate::types::{Head, Ty};

/// What is known about one function's open types.
#[derive(Default)]
pub(super) struct Inference {
    bindings: Vec<Option<Ty>>,
    /// Each change to `bindings` with what it replaced, so that a failed attempt can be undone.
    trail: Vec<(u32, Option<Ty>)>,
    /// The parts that the walk in progress may still visit.
    allowance: u32,
    pub overflowed: bool,
}

impl Inference {
    fn set(&mut self, var: u32, ty: Ty) {
        self.trail
            .push((var, self.bindings[var as usize].replace(ty)));
    }

    /// Counts one part of a type, and tells whether the walk may go on.
    fn step(&mut self) -> bool {
        self.allowance = self.allowance.saturating_sub(1);
        self.overflowed |= self.allowance == 0;
        self.allowance > 0
    }
}

impl Checker<'_> {
    pub(super) fn fresh(&mut self) -> Ty {
        let bindings = &mut self.function.inference.bindings;
        bindings.push(None);
        self.types.make(Head::Var(bindings.len() as u32 - 1), &[])
    }

    /// `ty` with its outer part filled in, as far as that is known.
    pub(super) fn shallow(&mut self, ty: Ty) -> Ty {
        let inference = &mut self.function.inference;
        let mut end = ty;
        while let Head::Var(var) = self.types.head(end)
            && let Some(next) = inference.bindings[var as usize]
        {
            end = next;
        }
        // Shortening the path keeps long chains of open types linear.
        let mut at = ty;
        while let Head::Var(var) = self.types.head(at)
            && let Some(next) = inference.bindings[var as usize].filter(|&next| next != end)
        {
            inference.set(var, end);
            at = next;
        }
        end
    }

    pub(super) fn head(&mut self, ty: Ty) -> Head {
        let ty = self.shallow(ty);
        self.types.head(ty)
    }

    pub(super) fn arg(&mut self, ty: Ty, index: usize) -> Ty {
        let ty = self.shallow(ty);
        self.types.args(ty)[index]
    }

    /// `ty` with all that is known filled in. Parts that are still open become `open`, if given.
    pub(super) fn resolve(&mut self, ty: Ty, open: Option<Ty>) -> Ty {
        self.function.inference.allowance = TYPE_PARTS;
        self.resolve_part(ty, open)
    }

    fn resolve_part(&mut self, ty: Ty, open: Option<Ty>) -> Ty {
        let ty = self.shallow(ty);
        match self.types.head(ty) {
            _ if !self.types.has_vars(ty) => ty,
            Head::Var(_) => open.unwrap_or(ty),
            _ if !self.function.inference.step() => Ty::ERROR,
            head => {
                let mut args = self.types.args(ty).to_vec();
                args.iter_mut()
                    .for_each(|arg| *arg = self.resolve_part(*arg, open));
                self.types.make(head, &args)
            }
        }
    }

    /// Makes two types equal if that can be done, and changes nothing if not.
    pub(super) fn unify(&mut self, a: Ty, b: Ty) -> bool {
        let mark = self.inference_mark();
        self.function.inference.allowance = TYPE_PARTS;
        let unified = self.unify_parts(a, b);
        if !unified {
            self.undo_inference(mark);
        }
        unified
    }

    fn unify_parts(&mut self, a: Ty, b: Ty) -> bool {
        let (a, b) = (self.shallow(a), self.shallow(b));
        match (self.types.head(a), self.types.head(b)) {
            _ if a == b => true,
            (_, Head::Var(var)) => self.bind(var, a),
            (Head::Var(var), _) => self.bind(var, b),
            (Head::Error, _) | (_, Head::Error) => true,
            (left, right)
                if left != right || self.types.args(a).len() != self.types.args(b).len() =>
            {
                false
            }
            _ if !self.function.inference.step() => true,
            _ => (0..self.types.args(a).len())
                .all(|i| self.unify_parts(self.types.args(a)[i], self.types.args(b)[i])),
        }
    }

    fn bind(&mut self, var: u32, ty: Ty) -> bool {
        let ty = self.resolve_part(ty, None);
        let circular = self.occurs(var, ty);
        if !circular {
            self.function.inference.set(var, ty);
        }
        !circular
    }

    fn occurs(&self, var: u32, ty: Ty) -> bool {
        self.types.has_vars(ty)
            && (self.types.head(ty) == Head::Var(var)
                || self.types.args(ty).iter().any(|&arg| self.occurs(var, arg)))
    }

    pub(super) fn inference_mark(&self) -> usize {
        self.function.inference.trail.len()
    }

    pub(super) fn undo_inference(&mut self, mark: usize) {
        let Inference {
            bindings, trail, ..
        } = &mut self.function.inference;
        trail
            .drain(mark..)
            .rev()
            .for_each(|(var, old)| bindings[var as usize] = old);
    }

    /// Whether any part of a written type passes `test`.
    pub(super) fn mentions(&self, ty: Ty, test: &dyn Fn(Head) -> bool) -> bool {
        test(self.types.head(ty))
            || self
                .types
                .args(ty)
                .iter()
                .any(|&arg| self.mentions(arg, test))
    }

    pub(super) fn show(&mut self, ty: Ty) -> String {
        let ty = self.resolve(ty, None);
        self.model.show(&self.types, ty, &self.scope.generics)
    }
}
