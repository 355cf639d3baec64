//! A register machine that leans on static types: values are untagged words, and fields, calls
//! and reference counts are all settled before the code runs.
//!
//! A function is compiled when it is first called, once for each set of type arguments. Each run
//! has its own code and heap, so runs share nothing that changes.

mod bridge;
mod builtins;
mod code;
mod codegen;
mod layout;
mod linker;
mod memory;
mod ops;
mod trap;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use self::code::{Exit, Frame, INSTR_BYTES, Instr, Ip, Reg, Stack};
use self::linker::{Linker, Target};
use self::memory::{Heap, Word};
use self::trap::Outcome;
pub use self::trap::Trap;
use crate::host::Value;
use crate::limits;
use crate::model::{FnId, Model};
use crate::program::Program;
use crate::run::{Returned, Run, StackFrame};
use crate::types::Types;

/// The fuel between two looks at the interrupt flag, the budget and the heap.
const SLICE: i64 = 8192 * INSTR_BYTES;
/// Printed text is held back until there is this much, or it is this old, or the host is called.
const OUTPUT_BYTES: usize = 16 << 10;
const OUTPUT_DELAY: Duration = Duration::from_millis(20);
/// For a host that asks where text is printed, this many prints are written one by one.
const SEPARATE_PRINTS: u32 = 1000;

/// Calls a function of a program, and gives its result or what stopped it and where.
pub fn execute(
    run: Run<'_>,
    function: FnId,
    args: Vec<Value>,
) -> Result<Returned, (Box<Trap>, Vec<StackFrame>)> {
    let program = run.program;
    let mut stack = Stack::new();
    let mut vm = Vm {
        heap: Heap::new(run.memory_limit),
        depth_left: limits::CALL_DEPTH,
        at: Position {
            ip: Ip::NOWHERE,
            frame: stack.bottom(),
            top: 0,
        },
        fuel: 0,
        granted: 0,
        spent: 0,
        stack,
        failure: None,
        failed_at: None,
        program,
        model: &program.checked.model,
        types: program.checked.types.clone(),
        layouts: Default::default(),
        linker: Linker::default(),
        patterns: Default::default(),
        scratch: String::new(),
        unflushed: String::new(),
        flushed_at: Instant::now(),
        prints_told: 0,
        run,
    };
    let result = vm.call_from_host(function, args);
    let flushed = vm.flush();
    result
        .and_then(|value| flushed.map(|()| value))
        .map_err(|trap| (trap, vm.backtrace()))
}

struct Vm<'r> {
    heap: Heap,
    depth_left: i32,
    /// Where the script is, while Rust code runs on its behalf.
    at: Position,
    fuel: i64,
    /// What `fuel` was last set to.
    granted: i64,
    spent: i64,
    stack: Stack,
    failure: Option<Box<Trap>>,
    /// The innermost place that the failure passed through.
    failed_at: Option<(Ip, Frame)>,
    program: &'r Program,
    model: &'r Model,
    /// The program's types, and those that generic functions come to need.
    types: Types,
    layouts: layout::Layouts,
    linker: Linker,
    patterns: builtins::Patterns,
    /// A buffer for building text, kept for its capacity.
    scratch: String,
    unflushed: String,
    flushed_at: Instant,
    prints_told: u32,
    run: Run<'r>,
}

#[derive(Clone, Copy)]
struct Position {
    ip: Ip,
    frame: Frame,
    /// The first register that the frame is not using.
    top: Reg,
}

/// Stands in for the caller when Rust calls a script function: takes the result, then stops.
static BACK_TO_RUST: [Instr; 2] = [Instr {
    out: Frame::CLOSURE,
    ..Instr::new(ops::flow::leave)
}; 2];

impl Vm<'_> {
    fn call_function(&mut self, id: FnId, args: &[Word]) -> Outcome<Word> {
        let entry = self.entry(Target::function(id, Vec::new()))?;
        limits::deeper(|| self.invoke(entry, Word::UNIT, args))
    }

    #[inline(always)]
    fn call_closure(&mut self, closure: Word, args: &[Word]) -> Outcome<Word> {
        self.invoke(Ip::from_word(closure.object().get(0)), closure, args)
    }

    /// Runs script code to its end. It borrows the arguments, and the result is the caller's.
    #[inline(always)]
    fn invoke(&mut self, entry: Ip, closure: Word, args: &[Word]) -> Outcome<Word> {
        let outer = self.at;
        let link = outer.frame.enter(outer.top, outer.ip);
        let frame = link.enter(Frame::FIRST_PARAM, Ip::of_fixed(&BACK_TO_RUST));
        frame.set(Frame::CLOSURE, closure);
        (Frame::FIRST_PARAM..)
            .zip(args)
            .for_each(|(reg, &arg)| frame.set(reg, arg));
        self.depth_left -= 1;
        if self.depth_left < 0 {
            return Err(Trap::CallsTooDeep.into());
        }
        let exit = (entry.run)(entry, frame, self, self.fuel);
        if exit != Exit::Returned {
            self.resume(exit)?;
        }
        self.at = outer;
        Ok(link.get(Frame::CLOSURE))
    }

    #[inline(never)]
    fn resume(&mut self, mut exit: Exit) -> Outcome<()> {
        while exit == Exit::Paused {
            let Position { ip, frame, .. } = self.at;
            if self.fuel < 0 {
                self.refuel()
                    .inspect_err(|_| self.failed_at = Some((ip, frame)))?;
            }
            exit = (ip.run)(ip, frame, self, self.fuel);
        }
        self.failure.take().map_or(Ok(()), Err)
    }

    #[cold]
    fn refuel(&mut self) -> Outcome<()> {
        self.spent += self.granted - self.fuel;
        let budget = self.run.budget.map_or(i64::MAX, |budget| {
            i64::try_from(budget)
                .unwrap_or(i64::MAX)
                .saturating_mul(INSTR_BYTES)
        });
        if self.spent > budget {
            return Err(Trap::BudgetSpent(self.run.budget.unwrap_or_default()).into());
        }
        self.granted = SLICE.min(budget.saturating_sub(self.spent));
        self.fuel = self.granted;
        if !self.unflushed.is_empty() && self.flushed_at.elapsed() > OUTPUT_DELAY {
            self.flush()?;
        }
        self.tend()
    }

    #[inline(always)]
    fn needs_tending(&self) -> bool {
        self.run.interrupt.load(Ordering::Relaxed) | self.heap.wants_collection()
    }

    /// Looks for cycles if the heap has grown. Every object must be whole when this is called.
    #[cold]
    fn tend(&mut self) -> Outcome<()> {
        if self.heap.wants_collection() {
            self.heap.collect_cycles();
        }
        self.poll()
    }

    /// Lets long work in Rust notice an interrupt or a full heap.
    fn poll(&self) -> Outcome<()> {
        if self.run.interrupt.load(Ordering::Relaxed) {
            Err(Trap::Interrupted.into())
        } else {
            self.heap.admit(0)
        }
    }

    #[cold]
    #[inline(never)]
    fn fail(&mut self, ip: Ip, frame: Frame, trap: Box<Trap>) -> Exit {
        self.failed_at.get_or_insert((ip, frame));
        self.failure = Some(trap);
        Exit::Failed
    }

    fn print(&mut self, text: &str) -> Outcome<()> {
        let mut is_due = false;
        if let Some(tell) = &mut self.run.on_print
            && self.unflushed.is_empty()
            && let Some(spot) = self.linker.locate(self.at.ip).next()
        {
            tell(self.program.sources.place(spot.span));
            self.prints_told = self.prints_told.saturating_add(1);
            is_due = self.prints_told <= SEPARATE_PRINTS;
        }
        self.unflushed += text;
        if is_due || self.unflushed.len() > OUTPUT_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Outcome<()> {
        if self.unflushed.is_empty() {
            return Ok(());
        }
        let written = self
            .run
            .output
            .write_all(self.unflushed.as_bytes())
            .and_then(|()| self.run.output.flush());
        self.unflushed.clear();
        self.flushed_at = Instant::now();
        Ok(written.map_err(Trap::Output)?)
    }

    /// The calls that were in progress at the failure, innermost first.
    fn backtrace(&self) -> Vec<StackFrame> {
        let calls = std::iter::successors(self.failed_at, |(_, frame)| {
            Some(frame.caller()).filter(|(ip, _)| *ip != Ip::NOWHERE)
        });
        let located = calls.flat_map(|(ip, _)| self.linker.locate(ip));
        let describe = |spot: &linker::Spot| {
            let name = &self.model.function(spot.function).name;
            StackFrame {
                function: if spot.in_closure {
                    format!("closure in {name}")
                } else {
                    name.clone()
                },
                place: self.program.sources.place(spot.span),
            }
        };
        located.map(describe).collect()
    }
}
