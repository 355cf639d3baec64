//! Arithmetic, with constants and fields folded into the instruction.

use super::*;
use crate::syntax::ast::Arith;
use crate::vm::ops::numbers::{self, Mode};

/// An operand of a numeric instruction: a register, one of its fields, or a constant.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub mode: Mode,
    pub reg: Reg,
    /// The field or the constant.
    pub detail: u64,
}

impl Source {
    pub fn register(reg: Reg) -> Self {
        Source {
            mode: Mode::Register,
            reg,
            detail: 0,
        }
    }

    pub fn constant(detail: u64) -> Self {
        Source {
            mode: Mode::Constant,
            reg: 0,
            detail,
        }
    }
}

/// An instruction with its two operands filled in.
pub(super) fn binary(run: Handler, left: Source, right: Source) -> Instr {
    instr!(run, b: left.reg, a: left.detail as u32, c: right.reg, imm: right.detail)
}

impl Builder<'_, '_> {
    pub(super) fn arith(
        &mut self,
        id: Id,
        op: Arith,
        mut left: Id,
        mut right: Id,
        out: Reg,
    ) -> Outcome<()> {
        let float = self.head(left) == Head::Float;
        if matches!(op, Arith::Add | Arith::Mul) && self.constant(left).is_some() {
            (left, right) = (right, left);
        }
        if op == Arith::Add && self.multiply_add(left, right, float, out)? {
            return Ok(());
        }
        if let (Arith::Div | Arith::Rem, false, Some(divisor @ 2..=0x7fff_ffff_ffff_ffff)) =
            (op, float, self.constant(right))
        {
            let special = match u32::try_from(divisor) {
                _ if op == Arith::Rem && divisor.is_power_of_two() => {
                    Some(instr!(numbers::mask_remainder, imm: divisor - 1))
                }
                Ok(c) => {
                    let (imm, a) = numbers::reciprocal(c);
                    Some(instr!(
                        either!(numbers::divide_by_constant, op == Arith::Rem),
                        a,
                        c,
                        imm
                    ))
                }
                Err(_) => None,
            };
            if let Some(special) = special {
                let b = self.operand(left, Effects::NONE)?;
                self.code.emit(Instr { out, b, ..special });
                return Ok(());
            }
        }
        let (left, right) = self.sources(left, right)?;
        self.at(id).emit(Instr {
            out,
            ..binary(
                numbers::arith_handler(op, float, left.mode, right.mode),
                left,
                right,
            )
        });
        Ok(())
    }

    /// Generates `a * b + c` or `c + a * b` as one instruction. Tells whether the sum is one of
    /// those.
    pub(super) fn multiply_add(
        &mut self,
        left: Id,
        right: Id,
        float: bool,
        out: Reg,
    ) -> Outcome<bool> {
        let (a, b, addend, addend_first) = match (self.kind(left), self.kind(right)) {
            (_, &Kind::Arith(Arith::Mul, a, b)) => (a, b, left, true),
            (&Kind::Arith(Arith::Mul, a, b), _) => (a, b, right, false),
            _ => return Ok(false),
        };
        let (a, b) = if self.constant(a).is_some() {
            (b, a)
        } else {
            (a, b)
        };
        if self.constant(addend).is_some() || matches!(self.kind(a), Kind::Field(..)) {
            return Ok(false);
        }
        let early = addend_first
            .then(|| self.operand(addend, self.effects(right)))
            .transpose()?;
        let later = if addend_first {
            Effects::NONE
        } else {
            self.effects(addend)
        };
        let (a, b) = (
            self.operand(a, self.effects(b) | later)?,
            self.right_source(b, later)?,
        );
        let addend = early.map_or_else(|| self.operand(addend, Effects::NONE), Ok)?;
        self.code.emit(Instr {
            out,
            a: addend,
            ..binary(
                numbers::multiply_add_handler(float, b.mode),
                Source::register(a),
                b,
            )
        });
        Ok(true)
    }

    pub(super) fn negate(&mut self, operand: Id, out: Reg) -> Outcome<()> {
        let (float, b) = (
            self.head(operand) == Head::Float,
            self.operand(operand, Effects::NONE)?,
        );
        self.code
            .emit(instr!(either!(numbers::negate, float), out, b));
        Ok(())
    }

    pub(super) fn sources(&mut self, left: Id, right: Id) -> Outcome<(Source, Source)> {
        Ok((
            self.source(left, self.effects(right))?,
            self.right_source(right, Effects::NONE)?,
        ))
    }

    /// A field is read only when the instruction runs, so nothing may change it before that.
    fn source(&mut self, id: Id, later: Effects) -> Outcome<Source> {
        match *self.kind(id) {
            Kind::Field(base, field) if !later.stores => Ok(Source {
                mode: Mode::Field,
                reg: self.operand(base, later)?,
                detail: self.slot(base, field)?.into(),
            }),
            Kind::Local(local) if !later.stores && self.variable(id).is_none() => Ok(Source {
                mode: Mode::Field,
                reg: self.f.locals[&local],
                detail: 0,
            }),
            _ => self.operand(id, later).map(Source::register),
        }
    }

    pub(super) fn right_source(&mut self, id: Id, later: Effects) -> Outcome<Source> {
        self.constant(id)
            .map_or_else(|| self.source(id, later), |bits| Ok(Source::constant(bits)))
    }

    pub(super) fn constant(&self, id: Id) -> Option<u64> {
        if let &Kind::Scalar(bits) = self.kind(id) {
            Some(bits)
        } else {
            None
        }
    }

    /// Reads an int as a constant, or as an expression plus a constant.
    pub(super) fn constant_offset(&self, id: Id) -> Option<(Option<Id>, u64)> {
        match *self.kind(id) {
            Kind::Scalar(bits) => Some((None, bits)),
            Kind::Arith(Arith::Add, origin, offset) => Some((Some(origin), self.constant(offset)?)),
            Kind::Arith(Arith::Sub, origin, offset) => {
                Some((Some(origin), self.constant(offset)?.wrapping_neg()))
            }
            _ => None,
        }
    }
}
