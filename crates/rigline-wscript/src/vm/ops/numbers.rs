//! Arithmetic and comparison.
//!
//! The left operand is register `b`, or its field `a`. The right operand is register `c`, or its
//! field `imm`, or the constant `imm`. There is a handler for each combination.

use super::*;
use crate::syntax::ast::{Arith, Compare};
use crate::vm::code::Handler;
use crate::vm::trap::Trap;

/// Where an operand is found.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Register,
    Field,
    Constant,
}

const REGISTER: u8 = Mode::Register as u8;
const FIELD: u8 = Mode::Field as u8;
const CONSTANT: u8 = Mode::Constant as u8;

/// Picks the instance of a generic handler for values that are known only when code is generated.
/// Each group is a value and the constants that it can equal.
macro_rules! select {
    ($handler:ident [$($chosen:expr),*]) => { $handler::<$({ $chosen }),*> as Handler };
    ($handler:ident $chosen:tt ($value:expr; $last:expr) $($rest:tt)*) => {
        select!(@take $handler $chosen $last; $($rest)*)
    };
    ($handler:ident $chosen:tt ($value:expr; $first:expr, $($others:expr),+) $($rest:tt)*) => {
        if $value == $first {
            select!(@take $handler $chosen $first; $($rest)*)
        } else {
            select!($handler $chosen ($value; $($others),+) $($rest)*)
        }
    };
    (@take $handler:ident [$($chosen:expr),*] $new:expr; $($rest:tt)*) => {
        select!($handler [$($chosen,)* $new] $($rest)*)
    };
}

pub fn arith_handler(op: Arith, float: bool, left: Mode, right: Mode) -> Handler {
    select!(arith [] (op as u8; 0, 1, 2, 3, 4) (float; false, true)
        (left as u8; REGISTER, FIELD) (right as u8; REGISTER, FIELD, CONSTANT))
}

pub fn update_handler(op: Arith, float: bool, element: bool, right: Mode) -> Handler {
    select!(update [] (op as u8; 0, 1, 2, 3, 4) (float; false, true)
        (element; false, true) (right as u8; REGISTER, FIELD, CONSTANT))
}

pub fn multiply_add_handler(float: bool, right: Mode) -> Handler {
    select!(multiply_add [] (float; false, true) (right as u8; REGISTER, FIELD, CONSTANT))
}

/// A jump that is taken when the comparison gives `when`.
pub fn branch_handler(op: Compare, float: bool, when: bool, left: Mode, right: Mode) -> Handler {
    select!(branch [] (op as u8; 0, 1, 2, 3, 4, 5) (float; false, true) (when; false, true)
        (left as u8; REGISTER, FIELD) (right as u8; REGISTER, FIELD, CONSTANT))
}

#[inline(always)]
fn left<const MODE: u8>(ip: Ip, frame: Frame) -> Word {
    if MODE == FIELD {
        frame.get(ip.b).object().get(ip.a as usize)
    } else {
        frame.get(ip.b)
    }
}

#[inline(always)]
fn right<const MODE: u8>(ip: Ip, frame: Frame) -> Word {
    match MODE {
        REGISTER => frame.get(ip.c),
        FIELD => frame.get(ip.c).object().get(ip.imm as usize),
        _ => Word(ip.imm),
    }
}

/// Gives nothing for a zero divisor.
#[inline(always)]
fn apply<const OP: u8, const FLOAT: bool>(a: Word, b: Word) -> Option<Word> {
    let op = const { [Arith::Add, Arith::Sub, Arith::Mul, Arith::Div, Arith::Rem][OP as usize] };
    Some(match (op, FLOAT) {
        (Arith::Add, true) => (a.float() + b.float()).into(),
        (Arith::Sub, true) => (a.float() - b.float()).into(),
        (Arith::Mul, true) => (a.float() * b.float()).into(),
        (Arith::Div, true) => (a.float() / b.float()).into(),
        (Arith::Rem, true) => (a.float() % b.float()).into(),
        (Arith::Add, _) => a.int().wrapping_add(b.int()).into(),
        (Arith::Sub, _) => a.int().wrapping_sub(b.int()).into(),
        (Arith::Mul, _) => a.int().wrapping_mul(b.int()).into(),
        _ if b.0 == 0 => return None,
        (Arith::Div, _) => a.int().wrapping_div(b.int()).into(),
        (Arith::Rem, _) => a.int().wrapping_rem(b.int()).into(),
    })
}

#[inline(always)]
fn holds<const OP: u8, T: PartialOrd>(a: T, b: T) -> bool {
    use Compare::*;
    match const { [Eq, Ne, Lt, Le, Gt, Ge][OP as usize] } {
        Eq => a == b,
        Ne => a != b,
        Lt => a < b,
        Le => a <= b,
        Gt => a > b,
        Ge => a >= b,
    }
}

/// The multiplier and shift that divide any int that is not negative by `divisor`, which is 2 or
/// more.
pub fn reciprocal(divisor: u32) -> (u64, u32) {
    let shift = (divisor - 1).ilog2();
    (
        (1_u128 << (64 + shift)).div_ceil(divisor.into()) as u64,
        shift,
    )
}

#[inline(always)]
fn quotient(n: i64, divisor: u32, multiplier: u64, shift: u32) -> i64 {
    if n < 0 {
        std::hint::cold_path();
        return n.checked_div(divisor.into()).unwrap_or_default();
    }
    (((u128::from(n as u64) * u128::from(multiplier)) >> 64) as u64).wrapping_shr(shift) as i64
}

#[cold]
#[inline(never)]
fn zero_divisor(ip: Ip, frame: Frame, vm: &mut Vm<'_>) -> Exit {
    vm.fail(ip, frame, Trap::DivisionByZero.into())
}

handlers! { |ip, frame, vm, fuel|
    fn arith[const OP: u8, const FLOAT: bool, const LEFT: u8, const RIGHT: u8] {
        match apply::<OP, FLOAT>(left::<LEFT>(ip, frame), right::<RIGHT>(ip, frame)) {
            Some(value) => give(value, ip, frame, vm, fuel),
            None => zero_divisor(ip, frame, vm),
        }
    }

    /// Changes field `a` of register `b` in place, or its element at register `a`.
    fn update[const OP: u8, const FLOAT: bool, const ELEMENT: bool, const RIGHT: u8] {
        let owner = frame.get(ip.b);
        let old = if ELEMENT {
            owner.list().get(frame.get(ip.a))
        } else {
            Some(owner.object().get(ip.a as usize))
        };
        let Some(old) = old else {
            return data::bad_index(ip, frame, vm, owner, frame.get(ip.a));
        };
        let Some(new) = apply::<OP, FLOAT>(old, right::<RIGHT>(ip, frame)) else {
            return zero_divisor(ip, frame, vm);
        };
        if ELEMENT {
            owner.list().items()[frame.get(ip.a).0 as usize] = new
        } else {
            owner.object().set(ip.a as usize, new)
        }
        next(ip, frame, vm, fuel)
    }

    /// Register `b` times the right operand, plus register `a`.
    fn multiply_add[const FLOAT: bool, const RIGHT: u8] {
        let product =
            apply::<{ Arith::Mul as u8 }, FLOAT>(frame.get(ip.b), right::<RIGHT>(ip, frame))
                .unwrap_or_default();
        give(
            apply::<{ Arith::Add as u8 }, FLOAT>(product, frame.get(ip.a)).unwrap_or_default(),
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Divides register `b` by the constant `c`, whose reciprocal is `imm` and `a`.
    pub fn divide_by_constant[const REMAINDER: bool] {
        let n = frame.get(ip.b).int();
        let quotient = quotient(n, ip.c, ip.imm, ip.a);
        give(
            if REMAINDER {
                n - quotient * i64::from(ip.c)
            } else {
                quotient
            },
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// The remainder of register `b` by a power of two, whose mask is `imm`.
    pub fn mask_remainder {
        let (n, mask) = (frame.get(ip.b).int(), ip.imm as i64);
        let bias = (n >> 63) & mask;
        give((n.wrapping_add(bias) & mask) - bias, ip, frame, vm, fuel)
    }

    /// Jumps if whether register `b` has any bit of `imm` is `WHEN`.
    pub fn branch_on_bits[const WHEN: bool] {
        jump_if(
            (frame.get(ip.b).0 & ip.imm != 0) == WHEN,
            ip,
            frame,
            vm,
            fuel,
        )
    }

    fn branch[const OP: u8, const FLOAT: bool, const WHEN: bool, const LEFT: u8, const RIGHT: u8] {
        let (a, b) = (left::<LEFT>(ip, frame), right::<RIGHT>(ip, frame));
        let result = if FLOAT {
            holds::<OP, _>(a.float(), b.float())
        } else {
            holds::<OP, _>(a.int(), b.int())
        };
        jump_if(result == WHEN, ip, frame, vm, fuel)
    }

    pub fn negate[const FLOAT: bool] {
        let value = frame.get(ip.b);
        give(
            if FLOAT {
                Word::from(-value.float())
            } else {
                value.int().wrapping_neg().into()
            },
            ip,
            frame,
            vm,
            fuel,
        )
    }

    pub fn to_float {
        give(frame.get(ip.b).int() as f64, ip, frame, vm, fuel)
    }

    pub fn to_int {
        give(frame.get(ip.b).float() as i64, ip, frame, vm, fuel)
    }

    pub fn square_root {
        give(frame.get(ip.b).float().sqrt(), ip, frame, vm, fuel)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_reciprocal_divides_exactly(
            n in prop_oneof![any::<i64>(), i64::MAX - 99..=i64::MAX],
            divisor in prop_oneof![2..99_u32, 2..=u32::MAX],
        ) {
            let (multiplier, shift) = reciprocal(divisor);
            prop_assert_eq!(quotient(n, divisor, multiplier, shift), n / i64::from(divisor));
        }
    }
}
