//! Assignment to variables, fields, elements and entries.
//!
//! The place is evaluated first. A compound assignment then reads the old value, and only then
//! evaluates its right side.

use super::numbers::{Source, binary};
use super::*;
use crate::ir::Update;
use crate::syntax::ast::Arith;
use crate::vm::ops::numbers::{self, Mode};

/// A place whose parts are in registers.
#[derive(Clone, Copy)]
enum Place {
    Variable(Reg),
    /// A field, or the content of a captured variable's cell.
    Field(Reg, u32),
    Element([Reg; 2]),
    Entry(Reg, (Reg, Ty)),
}

impl Builder<'_, '_> {
    pub(super) fn assign(
        &mut self,
        id: Id,
        target: Id,
        update: Option<Update>,
        value: Id,
    ) -> Outcome<()> {
        let (update, value) = self
            .as_append(target, value)
            .filter(|_| update.is_none())
            .map_or((update, value), |added| {
                (Some(Update::Builtin(Arith::Add)), added)
            });
        let later = self.effects(value)
            | if let Some(Update::Call(_)) = update {
                Effects::CALL
            } else {
                Effects::NONE
            };
        let (place, shared) = (self.place(target, later)?, self.is_shared(target));
        let new = match (update, place) {
            (None, Place::Variable(reg)) if !shared => return self.expr(value, Dest::Reg(reg)),
            (None, _) => self.handed_over(value)?,
            (Some(Update::Builtin(_)), Place::Variable(_) | Place::Field(..)) if shared => {
                return self.append(id, target, place, value);
            }
            (Some(Update::Builtin(op)), Place::Variable(reg)) => {
                return self.arith(id, op, target, value, reg);
            }
            (Some(Update::Builtin(op)), Place::Field(b, a)) if !later.stores => {
                return self.update(id, op, (b, a, false), value);
            }
            (Some(Update::Builtin(op)), Place::Element([b, a]))
                if !shared && self.is_trivial(value) =>
            {
                return self.update(id, op, (b, a, true), value);
            }
            (Some(update), _) => self.updated(id, target, place, update, value)?,
        };
        self.at(if let Kind::Index(..) = self.kind(target) {
            target
        } else {
            id
        });
        self.store(place, new, shared);
        Ok(())
    }

    /// What `s = s + added` adds to a string variable.
    fn as_append(&mut self, target: Id, value: Id) -> Option<Id> {
        let &Kind::Arith(Arith::Add, left, added) = self.kind(value) else {
            return None;
        };
        let operands = (self.kind(target), self.kind(left));
        let same_variable = matches!(operands, (Kind::Local(a), Kind::Local(b)) if a == b);
        (same_variable && self.head(target) == Head::String).then_some(added)
    }

    /// Whether evaluating an expression earlier or later cannot be told apart.
    pub(super) fn is_trivial(&self, id: Id) -> bool {
        matches!(
            self.kind(id),
            Kind::Scalar(_) | Kind::Text(_) | Kind::Local(_)
        )
    }

    fn place(&mut self, target: Id, later: Effects) -> Outcome<Place> {
        Ok(match *self.kind(target) {
            Kind::Local(local) => self
                .variable(target)
                .map_or(Place::Field(self.f.locals[&local], 0), Place::Variable),
            Kind::Field(base, field) => {
                Place::Field(self.operand(base, later)?, self.slot(base, field)?)
            }
            Kind::Index(base, index) => {
                let parts = self.operands(&[base, index], later)?;
                if self.head(base) == Head::List {
                    Place::Element([parts[0].0, parts[1].0])
                } else {
                    Place::Entry(parts[0].0, parts[1])
                }
            }
            _ => unreachable!("the checker saw a place"),
        })
    }

    /// Reads the old value into a register that owns it.
    fn old_value(&mut self, target: Id, place: Place) -> Outcome<Reg> {
        let (out, ty, shared) = (self.register(), self.ty(target), self.is_shared(target));
        match place {
            Place::Variable(reg) => self.copy(out, reg, ty),
            Place::Field(b, a) => {
                self.code
                    .emit(instr!(either!(data::get_field, shared), out, b, a))
            }
            Place::Element(parts) => self.read_element(target, parts, out, shared)?,
            Place::Entry(map, (key, _)) => self.read_element(target, [map, key], out, shared)?,
        }
        if shared {
            self.code.own(out);
        }
        Ok(out)
    }

    fn store(&mut self, place: Place, value: Reg, shared: bool) {
        let store = match place {
            Place::Variable(out) if shared => instr!(data::replace, out, b: value),
            Place::Variable(out) => return self.code.copy(out, value),
            Place::Field(b, a) => instr!(either!(data::set_field, shared), b, a, c: value),
            Place::Element([b, c]) => instr!(either!(data::set_element, shared), b, c, a: value),
            Place::Entry(b, key) => {
                instr!(either!(data::set_entry, self.is_text_key(key)), b, c: key.0, a: value)
            }
        };
        self.code.emit(store);
    }

    pub(super) fn insert(&mut self, id: Id, map: Reg, key: Id, value: Id) -> Outcome<()> {
        let key = (self.operand(key, self.effects(value))?, self.ty(key));
        let value = self.handed_over(value)?;
        self.at(id);
        self.store(Place::Entry(map, key), value, false);
        Ok(())
    }

    /// Changes a number where it is stored.
    fn update(
        &mut self,
        id: Id,
        op: Arith,
        (b, a, element): (Reg, u32, bool),
        value: Id,
    ) -> Outcome<()> {
        let (float, right) = (
            self.head(value) == Head::Float,
            self.right_source(value, Effects::NONE)?,
        );
        let run = numbers::update_handler(op, float, element, right.mode);
        self.at(id)
            .emit(instr!(run, b, a, c: right.reg, imm: right.detail));
        Ok(())
    }

    /// The general compound assignment: gives the register with the new value.
    fn updated(
        &mut self,
        id: Id,
        target: Id,
        place: Place,
        update: Update,
        value: Id,
    ) -> Outcome<Reg> {
        let out = self.register();
        let old = self.old_value(target, place)?;
        match update {
            Update::Call(method) => {
                let base = self.registers(Frame::FIRST_PARAM as usize + 2);
                self.code.copy(base + Frame::FIRST_PARAM, old);
                self.own_into(value, base + Frame::FIRST_PARAM + 1)?;
                self.call_target(id, Target::function(method, Vec::new()), base, out);
            }
            Update::Builtin(_) if self.is_shared(target) => {
                let c = self.operand(value, Effects::NONE)?;
                self.at(id).emit(instr!(data::concat, out, b: old, c));
            }
            Update::Builtin(op) => {
                let (float, right) = (
                    self.head(target) == Head::Float,
                    self.right_source(value, Effects::NONE)?,
                );
                self.at(id).emit(Instr {
                    out,
                    ..binary(
                        numbers::arith_handler(op, float, Mode::Register, right.mode),
                        Source::register(old),
                        right,
                    )
                });
            }
        }
        Ok(out)
    }

    /// Grows a string in place. If the right side may change the place, the old string is put back
    /// first.
    fn append(&mut self, id: Id, target: Id, place: Place, value: Id) -> Outcome<()> {
        let effects = self.effects(value);
        let may_change = if let Place::Variable(_) = place {
            effects.assigns
        } else {
            effects.releases
        };
        let added = if may_change {
            let (piece, mark) = (self.register(), self.mark());
            let old = self.old_value(target, place)?;
            self.expr(value, Dest::Reg(piece))?;
            self.store(place, old, true);
            self.forget(mark);
            self.code.own(piece);
            piece
        } else {
            self.operand(value, Effects::NONE)?
        };
        self.at(id).emit(match place {
            Place::Field(b, a) => instr!(data::append_to_field, b, a, c: added),
            Place::Variable(b) => instr!(data::append, b, c: added),
            _ => unreachable!("only variables and fields grow in place"),
        });
        Ok(())
    }
}
