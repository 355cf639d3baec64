//! Jumps, loops, calls and returns.

use super::*;
use crate::model::TraitId;
use crate::types::Head;
use crate::vm::Position;
use crate::vm::builtins::{Args, Native, OptionalFn};
use crate::vm::code::{Handler, Instr, Reg};
use crate::vm::linker::{Part, Target};
use crate::vm::trap::{Outcome, Trap};

handlers! { |ip, frame, vm, fuel|
    pub fn always {
        jump(ip, frame, vm, fuel)
    }

    /// Jumps if whether register `b` has shape `a` is `WHEN`.
    pub fn branch_on_shape[const WHEN: bool] {
        jump_if(
            (u32::from(frame.get(ip.b).object().shape().0) == ip.a) == WHEN,
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Jumps if whether string `b` equals string `c`, or else the constant `imm`, is `WHEN`.
    pub fn branch_on_text[const WHEN: bool, const CONSTANT: bool] {
        let other = if CONSTANT {
            Word(ip.imm)
        } else {
            frame.get(ip.c)
        };
        jump_if(
            frame.get(ip.b).text().equals(other.text()) == WHEN,
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Takes one of the `a` jumps that follow, by how far register `b` or its shape is above `imm`.
    /// One more jump follows those, for all other values.
    pub fn switch[const SHAPE: bool] {
        let key = if SHAPE {
            frame.get(ip.b).object().shape().0.into()
        } else {
            frame.get(ip.b).0
        };
        let skipped = (key.wrapping_sub(ip.imm).min(ip.a.into()) as i64 + 1) * INSTR_BYTES;
        jump(ip.offset(skipped), frame, vm, fuel + skipped)
    }

    /// Counts register `b` up, and jumps back while it is within the end in register `c`.
    pub fn next_in_range[const INCLUSIVE: bool] {
        let (old, end) = (frame.get(ip.b).int(), frame.get(ip.c).int());
        let new = old.wrapping_add(1);
        frame.set(ip.b, new);
        jump_if(
            if INCLUSIVE { old < end } else { new < end },
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Moves the next element of list `b` to register `a` and jumps back. Register `c` counts.
    pub fn next_in_list[const RETAIN: bool] {
        let index = frame.get(ip.c);
        let Some(item) = frame.get(ip.b).list().get(index) else {
            return next(ip, frame, vm, fuel);
        };
        frame.set(ip.c, Word(index.0 + 1));
        frame.set(ip.a, item.retained_if(RETAIN));
        jump(ip, frame, vm, fuel)
    }

    /// Like `next_in_list`, for the characters of a string. Register `c` counts bytes.
    pub fn next_in_text {
        let offset = frame.get(ip.c).0 as usize;
        let rest = frame
            .get(ip.b)
            .text()
            .as_str()
            .get(offset..)
            .unwrap_or_default();
        let Some(c) = rest.chars().next() else {
            return next(ip, frame, vm, fuel);
        };
        frame.set(ip.c, offset + c.len_utf8());
        frame.set(ip.a, c);
        jump(ip, frame, vm, fuel)
    }

    /// Calls the code at `imm`. In every call, the new frame starts at register `a`.
    fn call {
        enter(Ip::from_word(Word(ip.imm)), ip, frame, vm, fuel)
    }

    /// Compiles the wanted function `imm`, and becomes a plain call.
    pub fn call_unlinked {
        attempt!(link(ip, vm, call), ip, frame, vm);
        go(ip, frame, vm, fuel)
    }

    pub fn call_closure {
        let closure = frame.get(ip.b);
        frame.set(ip.a + Frame::CLOSURE, closure);
        enter(Ip::from_word(closure.object().get(0)), ip, frame, vm, fuel)
    }

    /// Calls method `c` of trait `b`, through dispatch table `imm`.
    pub fn call_dyn {
        let shape = usize::from(frame.get(ip.a + Frame::FIRST_PARAM).object().shape().0);
        match vm
            .linker
            .dispatch
            .get(ip.imm as usize)
            .and_then(|table| table.get(shape))
        {
            Some(&entry) if entry != Ip::NOWHERE => enter(entry, ip, frame, vm, fuel),
            _ => learn_method(ip, frame, vm, fuel),
        }
    }

    #[cold]
    #[inline(never)]
    fn learn_method {
        attempt!(link_method(ip, frame, vm), ip, frame, vm);
        go(ip, frame, vm, fuel)
    }

    /// Compiles the wanted function `imm`, and becomes a load of its address.
    pub fn load_unlinked {
        attempt!(link(ip, vm, data::load::<false>), ip, frame, vm);
        go(ip, frame, vm, fuel)
    }

    /// Returns register `b`, and pays `a` for the code up to here.
    pub fn ret {
        let (call, caller) = frame.caller();
        caller.set(call.out, frame.get(ip.b));
        vm.depth_left += 1;
        go_if_fuelled(call.offset(INSTR_BYTES), caller, vm, fuel - i64::from(ip.a))
    }

    /// Starts a function whose frame has `a` registers, more than the stack keeps room for.
    pub fn check_stack {
        if vm.stack.has_room(frame, ip.a) {
            next(ip, frame, vm, fuel)
        } else {
            overflow(ip, frame, vm, false)
        }
    }

    pub fn call_builtin {
        (vm.at, vm.fuel) = (
            Position {
                ip,
                frame,
                top: ip.b,
            },
            fuel,
        );
        // A built-in can take long or allocate much, so this does not wait for the fuel to run out.
        if vm.needs_tending() {
            attempt!(vm.tend(), ip, frame, vm);
        }
        let args = Args {
            site: ip.site(),
            frame,
        };
        match args.site.native {
            Native::Plain(run) => give(
                attempt!(run(vm, args), ip, frame, vm),
                ip,
                frame,
                vm,
                vm.fuel,
            ),
            Native::Optional(run) => jump_if(
                !attempt!(run_optional(run, ip.a, vm, args), ip, frame, vm).bool(),
                ip,
                frame,
                vm,
                vm.fuel,
            ),
        }
    }
}

pub fn leave(_: Ip, _: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    vm.fuel = fuel;
    Exit::Returned
}

#[inline(always)]
fn enter(entry: Ip, ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    vm.depth_left -= 1;
    if vm.depth_left < 0 {
        return overflow(ip, frame, vm, true);
    }
    go(entry, frame.enter(ip.a, ip), vm, fuel)
}

#[cold]
#[inline(never)]
fn overflow(ip: Ip, frame: Frame, vm: &mut Vm<'_>, too_deep: bool) -> Exit {
    vm.fail(
        ip,
        frame,
        if too_deep {
            Trap::CallsTooDeep
        } else {
            Trap::StackFull
        }
        .into(),
    )
}

/// Tells whether there was a value. Out of line, because its own result comes back through the
/// stack.
#[inline(never)]
fn run_optional(run: OptionalFn, out: Reg, vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    Ok(run(vm, args)?
        .inspect(|&value| args.frame.set(out, value))
        .is_some()
        .into())
}

#[inline(never)]
fn link(ip: Ip, vm: &mut Vm<'_>, run: Handler) -> Outcome<()> {
    let entry = vm.entry(vm.linker.wanted[ip.imm as usize].clone())?;
    ip.rewrite(Instr {
        run,
        imm: entry.word().0,
        ..*ip
    });
    Ok(())
}

#[inline(never)]
fn link_method(ip: Ip, frame: Frame, vm: &mut Vm<'_>) -> Outcome<()> {
    let shape = frame.get(ip.a + Frame::FIRST_PARAM).object().shape();
    let Head::Def(id) = vm.types.head(vm.heap.shape(shape).ty) else {
        unreachable!("only named types become `dyn`")
    };
    let def = vm.model.def(id);
    let methods = def
        .methods_for(TraitId(ip.b as usize))
        .expect("the checker saw the `impl`");
    let part = if def.units.is_some() {
        Part::Unboxing
    } else {
        Part::Whole
    };
    let entry = vm.entry(Target {
        function: methods[ip.c as usize],
        actual: Vec::new(),
        part,
    })?;
    let (table, shape) = (
        &mut vm.linker.dispatch[ip.imm as usize],
        usize::from(shape.0),
    );
    table.resize(table.len().max(shape + 1), Ip::NOWHERE);
    table[shape] = entry;
    Ok(())
}
