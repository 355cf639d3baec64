//! Equality, order and cloning of values of any type.

use std::cmp::Ordering;

use super::Vm;
use crate::limits::{DATA_DEPTH, deeper};
use crate::model::DefKind;
use crate::types::{Head, Ty};
use crate::vm::memory::Word;
use crate::vm::trap::{Outcome, Trap};

impl Vm<'_> {
    /// Goes one level into composite values. They are held meanwhile, since a script's own `eq`,
    /// `cmp` or `fmt` may drop every other reference to them.
    pub(super) fn inside<T, const N: usize>(
        &mut self,
        values: [(Word, Ty); N],
        depth: usize,
        visit: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        if depth >= DATA_DEPTH {
            return Err(Trap::DataTooDeep.into());
        }
        self.poll()?;
        let shared = self.is_shared(values[0].1);
        let held = values.map(|(value, _)| value.retained_if(shared));
        let result = visit(self)?;
        held.into_iter()
            .for_each(|value| self.heap.release_if(shared, value));
        Ok(result)
    }

    pub(super) fn equal(&mut self, (a, ty): (Word, Ty), b: Word, depth: usize) -> Outcome<bool> {
        match self.model.backing(self.types.head(ty)) {
            Head::Float => Ok(a.float() == b.float()),
            Head::String => Ok(a.text().equals(b.text())),
            Head::List | Head::Map | Head::Def(_) => self.inside([(a, ty), (b, ty)], depth, |vm| {
                deeper(|| vm.equal_composites(a, b, ty, depth + 1))
            }),
            _ => Ok(a == b),
        }
    }

    fn equal_composites(&mut self, a: Word, b: Word, ty: Ty, depth: usize) -> Outcome<bool> {
        let unequal = |vm: &mut Self, left, right| {
            Ok(if vm.equal(left, right, depth)? {
                Ordering::Equal
            } else {
                Ordering::Less
            })
        };
        match self.types.head(ty) {
            Head::Def(id) if let Some(method) = self.model.def(id).eq => {
                self.call_function(method, &[a, b]).map(Word::bool)
            }
            // Two `Some`s of one object can be the same word, and must still ask its own `eq`.
            head if a == b && head != Head::OPTION => Ok(true),
            Head::List if a.list().len() != b.list().len() => Ok(false),
            Head::Map => {
                let (mut index, value_type) = (0, self.types.args(ty)[1]);
                while let Some(entry) = a.table().ordered().get(index).copied() {
                    let Some(other) = b.table().get(entry.key) else {
                        return Ok(false);
                    };
                    if !self.equal((entry.value, value_type), other, depth)? {
                        return Ok(false);
                    }
                    index += 1;
                }
                Ok(a.table().len() == b.table().len())
            }
            _ => self
                .first_difference(a, b, ty, unequal)
                .map(Ordering::is_eq),
        }
    }

    pub(super) fn compare(
        &mut self,
        (a, ty): (Word, Ty),
        b: Word,
        depth: usize,
    ) -> Outcome<Ordering> {
        match self.model.backing(self.types.head(ty)) {
            Head::Float => Ok(a.float().total_cmp(&b.float())),
            Head::String => Ok(a.text().compare(b.text())),
            head @ (Head::List | Head::Def(_)) => {
                self.inside([(a, ty), (b, ty)], depth, |vm| match head {
                    Head::Def(id) if let Some(method) = vm.model.def(id).cmp => {
                        Ok(vm.call_function(method, &[a, b])?.int().cmp(&0))
                    }
                    _ => deeper(|| {
                        vm.first_difference(a, b, ty, |vm, left, right| {
                            vm.compare(left, right, depth + 1)
                        })
                    }),
                })
            }
            _ => Ok(a.int().cmp(&b.int())),
        }
    }

    /// Walks two lists, structs or enums side by side until `order` tells two parts apart.
    fn first_difference(
        &mut self,
        a: Word,
        b: Word,
        ty: Ty,
        order: impl Fn(&mut Self, (Word, Ty), Word) -> Outcome<Ordering>,
    ) -> Outcome<Ordering> {
        let mut found = Ordering::Equal;
        if self.types.head(ty) == Head::List {
            let (mut index, element) = (0_usize, self.types.args(ty)[0]);
            while let (Ordering::Equal, Some(left), Some(right)) = (
                found,
                a.list().get(index.into()),
                b.list().get(index.into()),
            ) {
                (found, index) = (order(self, (left, element), right)?, index + 1);
            }
            return Ok(found.then(a.list().len().cmp(&b.list().len())));
        }
        let layout = self.layout(ty)?;
        let ((first, mut lefts), (second, mut rights)) = (layout.open(a), layout.open(b));
        found = first.cmp(&second);
        while let (Ordering::Equal, Some(left), Some(right)) = (found, lefts.next(), rights.next())
        {
            found = order(self, left, right.0)?;
        }
        Ok(found)
    }

    pub(super) fn deep_clone(&mut self, (value, ty): (Word, Ty), depth: usize) -> Outcome<Word> {
        let head = self.types.head(ty);
        let is_composite = match head {
            Head::Def(id) => matches!(self.model.def(id).kind, DefKind::Struct | DefKind::Enum),
            _ => matches!(head, Head::List | Head::Map),
        };
        if !is_composite {
            return Ok(value.retained_if(self.is_shared(ty)));
        }
        self.inside([(value, ty)], depth, |vm| {
            deeper(|| vm.clone_composite(value, ty, depth + 1))
        })
    }

    fn clone_composite(&mut self, value: Word, ty: Ty, depth: usize) -> Outcome<Word> {
        let element = self.types.args(ty).last().copied().unwrap_or(ty);
        match self.types.head(ty) {
            Head::List if !value.list().is_shared() => self
                .heap
                .list_of(false, value.list().items().iter().copied())
                .map(Word::from),
            Head::List => {
                let copy = self.heap.list(true, value.list().len())?;
                for &item in &*value.list().items() {
                    let item = self.deep_clone((item, element), depth)?;
                    self.heap.push(copy, item)?;
                }
                Ok(copy.into())
            }
            Head::Map => {
                let copy = self
                    .heap
                    .map(value.table().text_keys, value.table().shared_values);
                for entry in value.table().ordered().to_vec() {
                    let item = self.deep_clone((entry.value, element), depth)?;
                    self.heap.put(copy.table(), entry.key, item)?;
                }
                Ok(copy)
            }
            _ => {
                let layout = self.layout(ty)?;
                let (variant, fields) = layout.open(value);
                let copies = fields
                    .map(|field| self.deep_clone(field, depth))
                    .collect::<Outcome<Vec<_>>>()?;
                Ok(self.construct(&layout, variant, &copies))
            }
        }
    }
}
