//! The handlers of the instructions.
//!
//! Each handler ends by calling the next one. An optimising build turns those calls into jumps;
//! any other build returns to a loop after each instruction. So that the calls can become jumps,
//! a handler keeps nothing on the stack whose address it passes on.

pub mod data;
pub mod flow;
pub mod numbers;

use super::Vm;
use super::code::{Exit, Frame, INSTR_BYTES, Ip};
use super::memory::{Object, Word};

/// Declares handlers that share one set of parameter names.
macro_rules! handlers {
    (|$ip:ident, $frame:ident, $vm:ident, $fuel:ident| $(
        $(#[$meta:meta])* $visibility:vis fn $name:ident $([$($generics:tt)*])? $body:block
    )+) => {
        $($(#[$meta])* $visibility fn $name $(<$($generics)*>)?
            ($ip: Ip, $frame: Frame, $vm: &mut Vm<'_>, $fuel: i64) -> Exit $body)+
    };
}
use handlers;

/// Unwraps an outcome, or ends the handler with its fault.
macro_rules! attempt {
    ($outcome:expr, $ip:ident, $frame:ident, $vm:ident) => {
        match $outcome {
            Ok(value) => value,
            Err(trap) => return $vm.fail($ip, $frame, trap),
        }
    };
}
use attempt;

#[inline(always)]
fn go(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    if cfg!(tail_calls) {
        (ip.run)(ip, frame, vm, fuel)
    } else {
        pause(ip, frame, vm, fuel)
    }
}

#[inline(always)]
fn pause(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    (vm.at.ip, vm.at.frame, vm.fuel) = (ip, frame, fuel);
    Exit::Paused
}

#[inline(always)]
fn next(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    go(ip.offset(INSTR_BYTES), frame, vm, fuel)
}

/// Writes the result and goes on.
#[inline(always)]
fn give(value: impl Into<Word>, ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    frame.set(ip.out, value);
    next(ip, frame, vm, fuel)
}

/// Takes the instruction's jump. Going back costs the code in between, going forward refunds it,
/// and a return pays for its own position, so the fuel counts exactly the instructions run.
#[inline(always)]
fn jump(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    let distance = i64::from(ip.out as i32);
    go_if_fuelled(
        ip.offset(distance),
        frame,
        vm,
        fuel + distance - INSTR_BYTES,
    )
}

#[inline(always)]
fn go_if_fuelled(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    if fuel < 0 {
        std::hint::cold_path();
        return pause(ip, frame, vm, fuel);
    }
    go(ip, frame, vm, fuel)
}

#[inline(always)]
fn jump_if(taken: bool, ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    if taken {
        jump(ip, frame, vm, fuel)
    } else {
        next(ip, frame, vm, fuel)
    }
}

/// Gives up a reference and goes on.
#[inline(always)]
fn release_then_next(value: Word, ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    if value.object().let_go() {
        destroy_then_next(ip, frame, vm, fuel, value.object())
    } else {
        next(ip, frame, vm, fuel)
    }
}

/// Out of line, so that the usual path saves no registers.
#[inline(never)]
fn destroy_then_next(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64, object: Object) -> Exit {
    vm.heap.destroy(object);
    next(ip, frame, vm, fuel)
}
