//! Taking the payload out of an `Option` or a `Result`: `?`, `unwrap` and their kin.

use super::*;
use crate::model::{ERR, NONE, OK, SOME};
use crate::vm::builtins;

impl Builder<'_, '_> {
    pub(super) fn propagate(&mut self, value: Id, out: Reg) -> Outcome<()> {
        let layout = self.layout_of(value)?;
        if self.is_optional_call(value) {
            let absent = self.out_of_line(|b| {
                let none = b.register();
                b.empty_variant(&layout.variants[NONE], none);
                b.code.own(none);
                b.leave_with(none);
                Ok(())
            })?;
            return self.optional_call(value, out, absent);
        }
        let subject = self.operand(value, Effects::NONE)?;
        let failed = self.out_of_line(|b| {
            b.leave_with(subject);
            Ok(())
        })?;
        let success = if self.head(value) == Head::OPTION {
            SOME
        } else {
            OK
        };
        self.payload(&layout, subject, success, out, failed);
        Ok(())
    }

    /// Copies the payload of one variant to `out`, or jumps if the value is the other variant.
    fn payload(&mut self, layout: &Layout, subject: Reg, variant: usize, out: Reg, other: Label) {
        self.unless_variant(layout, subject, variant, other);
        let shared = layout.variants[variant].fields[0].shared;
        let run = if layout.transparent {
            data::copy::<true>
        } else {
            either!(data::get_field, shared)
        };
        self.code.emit(instr!(run, out, b: subject));
    }

    pub(super) fn unless_variant(
        &mut self,
        layout: &Layout,
        subject: Reg,
        variant: usize,
        other: Label,
    ) {
        // A transparent `Some` has no shape of its own, so the test is for the first variant.
        let tested = if layout.variants.len() == 2 {
            0
        } else {
            variant
        };
        let run = either!(flow::branch_on_shape, tested != variant);
        self.code.jump(
            instr!(run, b: subject, a: layout.variants[tested].shape.0.into()),
            other,
        );
    }

    /// `unwrap`, `unwrap_err`, `expect` and `unwrap_or`.
    pub(super) fn unwrap(&mut self, id: Id, name: &str, args: &[Id], out: Reg) -> Outcome<()> {
        let (layout, ty, done) = (self.layout_of(args[0])?, self.ty(id), self.code.label());
        let (second, is_result) = (args.get(1).copied(), name.starts_with("Result"));
        // The second argument is always evaluated, so it waits for a failure only if that cannot be
        // seen.
        let lazy = second.filter(|&second| self.is_trivial(second));
        let fused = self.is_optional_call(args[0]) && lazy == second;
        let operands = self.operands(
            if fused {
                &[]
            } else {
                &args[..args.len() - usize::from(lazy.is_some())]
            },
            Effects::NONE,
        )?;
        let failed = self.out_of_line(|b| {
            if name.ends_with("unwrap_or") {
                match lazy {
                    Some(default) => b.expr(default, Dest::Reg(out))?,
                    None => b.copy(out, operands[1].0, ty),
                }
                b.code.jump(ALWAYS, done);
                return Ok(());
            }
            let heading = match (lazy, operands.get(1), name) {
                (Some(message), ..) => (b.operand(message, Effects::NONE)?, Ty::STRING),
                (_, Some(&message), _) => message,
                (.., "Option::unwrap") => b.text_argument("`unwrap` met `None`")?,
                (.., "Result::unwrap") => b.text_argument("`unwrap` met an `Err`")?,
                _ => b.text_argument("`unwrap_err` met an `Ok`")?,
            };
            b.at(id);
            b.fault(
                builtins::FAIL_UNWRAP,
                [heading]
                    .into_iter()
                    .chain(operands.first().copied().filter(|_| is_result))
                    .collect(),
            );
            Ok(())
        })?;
        let variant = match name {
            "Result::unwrap_err" => ERR,
            _ if is_result => OK,
            _ => SOME,
        };
        match operands.first() {
            Some(&(subject, _)) => self.payload(&layout, subject, variant, out, failed),
            None => self.optional_call(args[0], out, failed)?,
        }
        self.code.bind(done);
        Ok(())
    }
}
