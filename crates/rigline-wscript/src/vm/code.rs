//! Instructions, and the registers that they work on.
//!
//! Like the views in `memory`, these rely on the code generator: a register lies within its
//! function's frame and is written before it is read, and a jump stays within its function.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use super::Vm;
use super::builtins::Site;
use super::memory::Word;
use crate::limits::CALL_DEPTH;

/// Carries out one instruction and goes on to the next. The last argument is the fuel.
pub type Handler = fn(Ip, Frame, &mut Vm<'_>, i64) -> Exit;

/// Why handlers have handed control back.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// Go on from the saved position.
    Paused,
    Returned,
    Failed,
}

pub type Reg = u32;

/// The meaning of the operands is up to the handler.
#[derive(Clone, Copy)]
pub struct Instr {
    pub run: Handler,
    /// The register for the result or, for a jump, its distance in bytes.
    pub out: Reg,
    pub a: u32,
    pub b: u32,
    pub c: u32,
    pub imm: u64,
}

/// Fuel is counted in bytes of code, so that a jump can pay with its own distance.
pub const INSTR_BYTES: i64 = size_of::<Instr>() as i64;

impl Instr {
    pub const fn new(run: Handler) -> Self {
        Instr {
            run,
            out: 0,
            a: 0,
            b: 0,
            c: 0,
            imm: 0,
        }
    }
}

/// The address of an instruction. Code is kept until the run ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ip(*const Instr);

impl Ip {
    pub const NOWHERE: Ip = Ip(ptr::null());

    pub fn start_of(code: &[Cell<Instr>]) -> Ip {
        Ip(code.as_ptr().cast())
    }

    pub fn of_fixed(code: &'static [Instr]) -> Ip {
        Ip(code.as_ptr())
    }

    pub fn from_word(word: Word) -> Ip {
        Ip(ptr::with_exposed_provenance(word.0 as usize))
    }

    pub fn word(self) -> Word {
        self.0.expose_provenance().into()
    }

    #[inline(always)]
    pub fn offset(self, bytes: i64) -> Ip {
        Ip(self.0.wrapping_byte_offset(bytes as isize))
    }

    /// How many instructions this lies after `start`.
    pub fn index_from(self, start: Ip) -> usize {
        (self.0.addr() - start.0.addr()) / size_of::<Instr>()
    }

    /// Replaces an instruction with a quicker one, once it has learnt what it needed.
    pub fn rewrite(self, instr: Instr) {
        // SAFETY: only generated code rewrites itself. It lives in cells, on one thread.
        unsafe { self.0.cast_mut().write(instr) }
    }

    pub fn site<'a>(self) -> &'a Site {
        // SAFETY: instructions that call built-ins hold the address of a site, kept as long as the
        // code.
        unsafe { &*ptr::with_exposed_provenance(self.imm as usize) }
    }
}

impl std::ops::Deref for Ip {
    type Target = Instr;

    #[inline(always)]
    fn deref(&self) -> &Instr {
        // SAFETY: an `Ip` that is run points at an instruction. `NOWHERE` only marks the bottom
        // frame.
        unsafe { &*self.0 }
    }
}

/// The registers of one call.
#[derive(Clone, Copy)]
pub struct Frame(*mut Word);

impl Frame {
    /// The instruction that made the call.
    pub const CALL: Reg = 0;
    pub const CALLER: Reg = 1;
    /// The closure that is called. After it is unpacked, the result may wait here.
    pub const CLOSURE: Reg = 2;
    pub const FIRST_PARAM: Reg = 3;
    /// Frames up to this size are not checked, because the stack keeps room for them.
    pub const SMALL: Reg = 256;

    #[inline(always)]
    pub fn get(self, reg: Reg) -> Word {
        // SAFETY: the register is within the frame, and the frame within the stack.
        unsafe { self.0.add(reg as usize).read() }
    }

    #[inline(always)]
    pub fn set(self, reg: Reg, value: impl Into<Word>) {
        // SAFETY: as in `get`.
        unsafe { self.0.add(reg as usize).write(value.into()) }
    }

    /// Starts a frame at register `base`, for a call made by `ip`.
    #[inline(always)]
    pub fn enter(self, base: Reg, ip: Ip) -> Frame {
        let callee = Frame(self.0.wrapping_add(base as usize));
        callee.set(Self::CALL, ip.word());
        callee.set(Self::CALLER, self.0.expose_provenance());
        callee
    }

    /// The call that made this frame, and the frame that it was made from.
    #[inline(always)]
    pub fn caller(self) -> (Ip, Frame) {
        (
            Ip::from_word(self.get(Self::CALL)),
            Frame(ptr::with_exposed_provenance_mut(
                self.get(Self::CALLER).0 as usize,
            )),
        )
    }
}

/// The frames of all calls in progress. The system backs only the part that is touched.
pub struct Stack(Box<[MaybeUninit<Word>]>);

impl Stack {
    const WORDS: usize = 32 << 20;
    const KEPT_FOR_SMALL_FRAMES: usize = (CALL_DEPTH as usize + 2) * (Frame::SMALL as usize + 16);

    pub fn new() -> Self {
        Stack(Box::new_uninit_slice(Self::WORDS))
    }

    pub fn bottom(&mut self) -> Frame {
        Frame(self.0.as_mut_ptr().cast())
    }

    pub fn has_room(&self, frame: Frame, registers: u32) -> bool {
        let used = (frame.0.addr() - self.0.as_ptr().addr()) / size_of::<Word>();
        used + registers as usize + Self::KEPT_FOR_SMALL_FRAMES < Self::WORDS
    }
}
