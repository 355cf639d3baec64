//! Tests, generated as jumps.

use super::numbers::{Source, binary};
use super::*;
use crate::limits::deeper;
use crate::model::{ERR, NONE, OK, Origin, SOME};
use crate::syntax::ast::{Arith, Compare};
use crate::vm::builtins;
use crate::vm::ops::numbers::{self, Mode};

impl Builder<'_, '_> {
    /// Jumps to `target` if the test gives `when`, and else falls through.
    pub(super) fn branch(&mut self, test: Id, when: bool, target: Label) -> Outcome<()> {
        deeper(|| match *self.kind(test) {
            Kind::Scalar(bits) => {
                if (bits != 0) == when {
                    self.code.jump(ALWAYS, target);
                }
                Ok(())
            }
            Kind::Not(inner) => self.branch(inner, !when, target),
            Kind::And(left, right) | Kind::Or(left, right) => {
                let (decisive, skip) = (matches!(self.kind(test), Kind::Or(..)), self.code.label());
                self.branch(left, decisive, if decisive == when { target } else { skip })?;
                self.branch(right, when, target)?;
                self.code.bind(skip);
                Ok(())
            }
            _ => self.scope(|b| {
                let level = b.code.level();
                let jump = b.test(test, when)?;
                let target = b.code.unwinding(level, target);
                b.code.jump(jump, target);
                Ok(())
            }),
        })
    }

    /// Evaluates the operands of a simple test, and gives the jump that decides it.
    fn test(&mut self, id: Id, when: bool) -> Outcome<Instr> {
        match *self.kind(id) {
            Kind::Compare(op, left, right) => self.comparison(id, op, left, right, when),
            Kind::Call(_, _, ref args) if let Some(variant) = self.variant_test(id) => {
                let (b, shape) = (
                    self.operand(args[0], Effects::NONE)?,
                    self.layout_of(args[0])?.variants[0].shape,
                );
                let run = either!(flow::branch_on_shape, when == (variant == 0));
                Ok(instr!(run, b, a: shape.0.into()))
            }
            _ => Ok(against(
                Compare::Ne,
                when,
                self.right_source(id, Effects::NONE)?,
                0,
            )),
        }
    }

    /// The variant that a call such as `is_some()` asks about.
    pub(super) fn variant_test(&self, id: Id) -> Option<usize> {
        match self.builtin_name(id)? {
            "Option::is_none" => Some(NONE),
            "Option::is_some" => Some(SOME),
            "Result::is_ok" => Some(OK),
            "Result::is_err" => Some(ERR),
            _ => None,
        }
    }

    fn comparison(
        &mut self,
        id: Id,
        op: Compare,
        left: Id,
        right: Id,
        when: bool,
    ) -> Outcome<Instr> {
        if let Some(float) = self.compares_as_numbers(op, left) {
            if let (Kind::Arith(Arith::Rem, n, divisor), false, true, Some(0)) = (
                self.kind(left),
                float,
                op.is_equality(),
                self.constant(right),
            ) && let Some(divisor) = self
                .constant(*divisor)
                .filter(|divisor| divisor.is_power_of_two())
            {
                let run = either!(numbers::branch_on_bits, when == (op == Compare::Ne));
                return Ok(instr!(run, b: self.operand(*n, Effects::NONE)?, imm: divisor - 1));
            }
            let (op, left, right) = if self.constant(left).is_some() {
                (op.mirrored(), right, left)
            } else {
                (op, left, right)
            };
            let (left, right) = self.sources(left, right)?;
            return Ok(binary(
                numbers::branch_handler(op, float, when, left.mode, right.mode),
                left,
                right,
            ));
        }
        if let (Kind::Text(text), true) = (self.kind(right), op.is_equality()) {
            let b = self.operand(left, Effects::NONE)?;
            return self.text_test(b, text, when == (op == Compare::Eq));
        }
        let operands = self.operands(&[left, right], self.f.summary.own[id.0])?;
        Ok(self.compare_registers(id, op, left, operands, when))
    }

    pub(super) fn text_test(&mut self, b: Reg, text: &str, when_equal: bool) -> Outcome<Instr> {
        let run = if when_equal {
            flow::branch_on_text::<true, true>
        } else {
            flow::branch_on_text::<false, true>
        };
        Ok(instr!(run, b, imm: self.vm.constant_text(text)?.0))
    }

    /// Whether the operands are floats, if an instruction can compare them. A type parameter that
    /// turns out to be `float` keeps the total order that its bound promises.
    fn compares_as_numbers(&mut self, op: Compare, left: Id) -> Option<bool> {
        let is_generic = matches!(self.vm.types.head(self.f.body[left].ty), Head::Param(_));
        let float = self.head(left) == Head::Float;
        (!(self.is_shared(left) || float && is_generic && !op.is_equality())).then_some(float)
    }

    fn compare_registers(
        &mut self,
        id: Id,
        op: Compare,
        left: Id,
        operands: Vec<(Reg, Ty)>,
        when: bool,
    ) -> Instr {
        let [b, c] = [operands[0].0, operands[1].0];
        if let Some(float) = self.compares_as_numbers(op, left) {
            return instr!(
                numbers::branch_handler(op, float, when, Mode::Register, Mode::Register),
                b,
                c
            );
        }
        if op.is_equality() && operands[0].1 == Ty::STRING {
            let run = if when == (op == Compare::Eq) {
                flow::branch_on_text::<true, false>
            } else {
                flow::branch_on_text::<false, false>
            };
            return instr!(run, b, c);
        }
        let verdict = self.register();
        self.at(id);
        self.call_site(
            Site::new(
                if op.is_equality() {
                    builtins::EQUAL
                } else {
                    builtins::COMPARE
                },
                operands,
            ),
            verdict,
            None,
        );
        against(op, when, Source::register(verdict), op.is_equality().into())
    }

    /// Turns a test into a `bool`.
    pub(super) fn truth(&mut self, test: Id, out: Reg) -> Outcome<()> {
        let (otherwise, done) = (self.code.label(), self.code.label());
        self.branch(test, false, otherwise)?;
        self.code.emit(instr!(data::load::<false>, out, imm: 1));
        self.code.jump(ALWAYS, done);
        self.code.bind(otherwise);
        self.code.emit(instr!(data::load::<false>, out));
        self.code.bind(done);
        Ok(())
    }

    pub(super) fn assertion(&mut self, id: Id, test: Id, message: Option<Id>) -> Outcome<()> {
        let comparison = if let Kind::Compare(op, left, right) = *self.kind(test) {
            Some((op, left, right))
        } else {
            None
        };
        let operands = comparison.map_or(Ok(Vec::new()), |(_, left, right)| {
            self.operands(&[left, right], Effects::ALL)
        })?;
        let failed = self.out_of_line(|b| {
            let mut args = vec![match message {
                Some(message) => (b.operand(message, Effects::CALL)?, Ty::STRING),
                None => b.text_argument(&b.quotation(id))?,
            }];
            args.extend(
                comparison
                    .map(|(op, ..)| b.text_argument(op.symbol()))
                    .transpose()?,
            );
            b.at(id);
            b.fault(builtins::FAIL_ASSERTION, [args, operands.clone()].concat());
            Ok(())
        })?;
        let Some((op, left, _)) = comparison else {
            return self.branch(test, false, failed);
        };
        let jump = self.compare_registers(test, op, left, operands, false);
        self.code.jump(jump, failed);
        Ok(())
    }

    pub(super) fn text_argument(&mut self, text: &str) -> Outcome<(Reg, Ty)> {
        let out = self.register();
        self.code
            .emit(instr!(data::load::<false>, out, imm: self.vm.constant_text(text)?.0));
        Ok((out, Ty::STRING))
    }
}

impl<'r> Builder<'_, 'r> {
    /// The source of an expression on one line, within reason.
    fn quotation(&self, id: Id) -> String {
        let source = self.vm.program.sources.text(self.f.body[id].span);
        let (kept, rest) = source.split_at(source.floor_char_boundary(160));
        let lines: Vec<_> = kept.lines().map(str::trim).collect();
        lines.join(" ") + if rest.is_empty() { "" } else { "…" }
    }

    /// The name of the built-in or standard function that an expression calls.
    pub(super) fn builtin_name(&self, id: Id) -> Option<&'r str> {
        let &Kind::Call(function, ..) = self.kind(id) else {
            return None;
        };
        let function = self.vm.model.function(function);
        matches!(function.origin, Origin::Builtin | Origin::Standard).then_some(&function.name)
    }
}

/// A jump that compares an int with a constant.
fn against(op: Compare, when: bool, value: Source, constant: u64) -> Instr {
    binary(
        numbers::branch_handler(op, false, when, value.mode, Mode::Constant),
        value,
        Source::constant(constant),
    )
}
