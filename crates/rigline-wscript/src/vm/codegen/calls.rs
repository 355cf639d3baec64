//! Calls of script functions, inlining, and closures.

use super::*;
use crate::model::{Origin, TraitId};
use crate::vm::layout::Record;

impl Builder<'_, '_> {
    pub(super) fn call(
        &mut self,
        id: Id,
        function: FnId,
        actual: &[Ty],
        args: &[Id],
        out: Reg,
    ) -> Outcome<()> {
        if self.vm.model.function(function).origin != Origin::Script {
            return self.builtin_call(id, args, out);
        }
        let actual = actual.iter().map(|&ty| self.concrete(ty)).collect();
        if self.vm.summary(function).inline_size.is_some() {
            return self.inline(id, function, actual, args, out);
        }
        let base = self.pass(args)?;
        self.call_target(id, Target::function(function, actual), base, out);
        Ok(())
    }

    pub(super) fn call_target(&mut self, id: Id, target: Target, base: Reg, out: Reg) {
        let imm = self.want(target);
        self.at(id)
            .emit(instr!(flow::call_unlinked, out, a: base, imm));
    }

    fn want(&mut self, target: Target) -> u64 {
        self.vm.linker.wanted.push(target);
        self.vm.linker.wanted.len() as u64 - 1
    }

    pub(super) fn call_value(&mut self, id: Id, operands: &[Id], out: Reg) -> Outcome<()> {
        let b = self.operand(operands[0], self.effects_after(operands, Effects::CALL)[0])?;
        let a = self.pass(&operands[1..])?;
        self.at(id).emit(instr!(flow::call_closure, out, a, b));
        Ok(())
    }

    pub(super) fn call_dyn(
        &mut self,
        id: Id,
        of: TraitId,
        method: usize,
        args: &[Id],
        out: Reg,
    ) -> Outcome<()> {
        let a = self.pass(args)?;
        let imm = self.vm.linker.dispatch.len() as u64;
        self.vm.linker.dispatch.push(Vec::new());
        self.at(id)
            .emit(instr!(flow::call_dyn, out, a, b: of.0 as u32, c: method as u32, imm));
        Ok(())
    }

    /// Puts the arguments where the callee's frame will have them, and gives the start of that
    /// frame. A callee never writes to its parameters, so the caller releases them from there
    /// afterwards.
    fn pass(&mut self, args: &[Id]) -> Outcome<Reg> {
        let base = self.registers(Frame::FIRST_PARAM as usize);
        for (&arg, later) in args.iter().zip(self.effects_after(args, Effects::CALL)) {
            let reg = self.register();
            if !self.borrow_into(arg, reg, later)? {
                self.own_into(arg, reg)?;
            }
        }
        Ok(base)
    }

    fn inline(
        &mut self,
        id: Id,
        function: FnId,
        actual: Vec<Ty>,
        args: &[Id],
        out: Reg,
    ) -> Outcome<()> {
        let args = self.operands(args, self.f.summary.own[id.0])?;
        let call = self.at(id).spot;
        self.code.spot = Spot {
            function,
            in_closure: false,
            inlined_at: Some(self.code.inlined.len() as u32),
            ..call
        };
        self.code.inlined.push(call);
        let exit = self.code.label();
        let callee = Activation {
            exit: Some(exit),
            ..Activation::new(self.vm, function, actual, Dest::Reg(out), self.code.level())
        };
        let caller = std::mem::replace(&mut self.f, callee);
        self.scope(|b| {
            args.iter()
                .enumerate()
                .try_for_each(|(index, &(reg, _))| b.adopt(LocalId(index), reg, true))?;
            b.expr(b.f.body.root(), Dest::Reg(out))
        })?;
        self.code.bind(exit);
        (self.f, self.code.spot) = (caller, call);
        Ok(())
    }

    /// A function value: its code, then the values or cells that it captures.
    pub(super) fn closure(&mut self, id: Id, out: Reg) -> Outcome<()> {
        let (target, captures) = match self.kind(id) {
            Kind::Closure(closure) => (
                Target {
                    function: self.f.function,
                    actual: self.f.actual.clone(),
                    part: Part::Closure(id),
                },
                &closure.captures[..],
            ),
            Kind::Function(function, actual) => (
                Target::function(
                    *function,
                    actual.iter().map(|&ty| self.concrete(ty)).collect(),
                ),
                &[][..],
            ),
            _ => unreachable!("the caller has seen a function value"),
        };
        let (record, imm) = (self.closure_record(captures)?, self.want(target.clone()));
        let first = self.registers(record.fields.len());
        self.at(id)
            .emit(instr!(flow::load_unlinked, out: first, imm));
        if target.part == Part::Whole {
            let function = self.vm.constant_function(&target, record.shape);
            self.code
                .emit(instr!(data::load_function, out, b: first, imm: function.0));
            return Ok(());
        }
        for (local, slot) in captures.iter().zip(&record.fields[1..]) {
            self.copy(first + slot.index, self.f.locals[local], slot.ty);
        }
        self.new_record(
            record.shape,
            &(first..).take(record.fields.len()).collect::<Vec<_>>(),
            out,
        );
        Ok(())
    }

    pub(super) fn closure_record(&mut self, captures: &[LocalId]) -> Outcome<Record> {
        // For the layout it matters only that code is copied and that a cell is shared.
        let (code, cell) = (Ty::INT, Ty::STRING);
        let captured = captures.iter().map(|local| &self.f.body.locals[local.0]);
        let types: Vec<Ty> = [code]
            .into_iter()
            .chain(captured.map(|local| {
                if local.needs_cell() {
                    cell
                } else {
                    self.concrete(local.ty)
                }
            }))
            .collect();
        self.vm.anonymous_record(&types)
    }
}
