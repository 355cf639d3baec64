//! Turns a checked function into instructions, for one set of type arguments.
//!
//! Three rules hold throughout:
//!
//! - An expression writes its destination last, after all that it reads.
//! - A callee borrows its arguments, and its result belongs to the caller.
//! - A register borrows an object, rather than counting a reference to it, whenever the code that
//!   runs meanwhile cannot free it. `effects` says which code can.

mod assembler;
mod assignment;
mod builtin_calls;
mod calls;
mod conditions;
mod control;
mod effects;
mod matching;
mod numbers;
mod optionals;
mod values;

use std::rc::Rc;

use foldhash::HashMap;

use self::assembler::{Assembler, Label};
use self::effects::Effects;
pub use self::effects::Summary;
use super::Vm;
use super::builtins::{Native, Site};
use super::code::{Frame, Handler, Instr, Reg};
use super::layout::Layout;
use super::linker::{Code, Part, Spot, Target};
use super::ops::{data, flow};
use super::trap::Outcome;
use crate::ir::{Body, Id, Kind, LocalId};
use crate::model::FnId;
use crate::types::{Head, Ty};

/// Writes an instruction: its handler, then the operands that it uses.
macro_rules! instr {
    ($run:expr $(, $field:ident $(: $value:expr)?)*) => {
        $crate::vm::code::Instr { $($field $(: $value)?,)* ..$crate::vm::code::Instr::new($run) }
    };
}
use instr;

/// The instance of a handler that has one `bool` parameter.
macro_rules! either {
    ($($handler:ident)::+, $flag:expr) => {
        if $flag {
            $($handler)::+::<true> as $crate::vm::code::Handler
        } else {
            $($handler)::+::<false>
        }
    };
}
use either;

pub(super) fn compile(vm: &mut Vm<'_>, target: &Target) -> Outcome<Code> {
    let activation = Activation::new(vm, target.function, target.actual.clone(), Dest::Return, 0);
    let span = vm.model.function(target.function).span;
    let spot = Spot {
        span,
        function: target.function,
        in_closure: matches!(target.part, Part::Closure(_)),
        inlined_at: None,
    };
    let mut builder = Builder {
        vm,
        code: Assembler::new(spot),
        f: activation,
        next_reg: Frame::FIRST_PARAM,
        frame_size: 0,
    };
    builder.function(target.part)?;
    Ok(builder.code.finish(builder.frame_size))
}

struct Builder<'v, 'r> {
    vm: &'v mut Vm<'r>,
    code: Assembler,
    /// The function being compiled, or the one being inlined into it.
    f: Activation<'r>,
    next_reg: Reg,
    frame_size: Reg,
}

struct Activation<'r> {
    function: FnId,
    body: &'r Body,
    actual: Vec<Ty>,
    summary: Rc<Summary>,
    /// The register of each variable in scope. It holds a cell if the variable needs one.
    locals: HashMap<LocalId, Reg>,
    loops: Vec<Loop>,
    /// Where `return` puts its value, and the way out if the function is inlined.
    result: Dest,
    exit: Option<Label>,
    /// How many owned registers belong to the callers that it is inlined into.
    level: usize,
}

impl<'r> Activation<'r> {
    fn new(vm: &mut Vm<'r>, function: FnId, actual: Vec<Ty>, result: Dest, level: usize) -> Self {
        let body = vm
            .model
            .function(function)
            .body
            .as_ref()
            .expect("only script functions are compiled");
        Activation {
            function,
            body,
            actual,
            summary: vm.summary(function),
            locals: HashMap::default(),
            loops: Vec::new(),
            result,
            exit: None,
            level,
        }
    }
}

#[derive(Clone, Copy)]
struct Loop {
    again: Label,
    done: Label,
    level: usize,
}

/// Where the value of an expression goes. An object there is owned.
#[derive(Clone, Copy, PartialEq)]
enum Dest {
    Reg(Reg),
    Discard,
    Return,
}

/// The registers in use and the owned ones among them, at the start of a scope.
#[derive(Clone, Copy)]
struct Mark {
    reg: Reg,
    level: usize,
}

impl<'r> Builder<'_, 'r> {
    fn function(&mut self, part: Part) -> Outcome<()> {
        let (params, root, closure) = match part {
            Part::Closure(id) if let Kind::Closure(closure) = self.kind(id) => {
                (closure.params.clone(), closure.body, Some(closure))
            }
            _ => (
                (0..self.vm.model.function(self.f.function).params.len())
                    .map(LocalId)
                    .collect(),
                self.f.body.root(),
                None,
            ),
        };
        let mut regs: Vec<Reg> = (self.registers(params.len())..)
            .take(params.len())
            .collect();
        if part == Part::Unboxing {
            let b = std::mem::replace(&mut regs[0], self.register());
            self.code
                .emit(instr!(data::get_field::<false>, out: regs[0], b));
        }
        if let Some(closure) = closure.filter(|closure| !closure.captures.is_empty()) {
            let (record, start) = (
                self.closure_record(&closure.captures)?,
                self.registers(closure.captures.len()),
            );
            let count = closure.captures.len() as u32;
            let run = if count == 1 {
                data::get_field::<false>
            } else {
                data::get_fields
            };
            self.code
                .emit(instr!(run, out: start, b: Frame::CLOSURE, a: 1, c: count));
            self.f.locals.extend(
                closure
                    .captures
                    .iter()
                    .zip(&record.fields[1..])
                    .map(|(&local, slot)| (local, start + slot.index - 1)),
            );
        }
        for (reg, local) in regs.into_iter().zip(params) {
            self.adopt(local, reg, true)?;
        }
        self.expr(root, Dest::Return)
    }

    /// Makes a variable of a borrowed value. It shares the register if that is `stable` and it
    /// never changes.
    fn adopt(&mut self, local: LocalId, source: Reg, stable: bool) -> Outcome<()> {
        let declared = &self.f.body.locals[local.0];
        if stable && !declared.assigned {
            self.f.locals.insert(local, source);
            return Ok(());
        }
        let (reg, ty) = (self.register(), self.concrete(declared.ty));
        self.copy(reg, source, ty);
        self.own_local(local, reg)
    }

    /// Makes a variable of the owned value in `reg`.
    fn own_local(&mut self, local: LocalId, reg: Reg) -> Outcome<()> {
        let declared = &self.f.body.locals[local.0];
        let ty = self.concrete(declared.ty);
        if declared.needs_cell() {
            let shape = self.vm.anonymous_record(&[ty])?.shape;
            self.code
                .emit(instr!(data::new_small::<1>, out: reg, a: reg, imm: shape.0.into()));
        }
        if declared.needs_cell() || self.vm.is_shared(ty) {
            self.code.own(reg);
        }
        self.f.locals.insert(local, reg);
        Ok(())
    }

    fn copy(&mut self, out: Reg, from: Reg, ty: Ty) {
        if self.vm.is_shared(ty) {
            self.code.emit(instr!(data::copy::<true>, out, b: from))
        } else {
            self.code.copy(out, from)
        }
    }

    /// Calls a built-in. An optional one jumps to `absent` if it has no value.
    fn call_site(&mut self, site: Site, out: Reg, absent: Option<Label>) {
        let call =
            instr!(flow::call_builtin, out, a: out, b: self.next_reg, imm: self.code.keep(site));
        match absent {
            Some(label) => self.code.jump(call, label),
            None => self.code.emit(call),
        }
    }

    /// Calls a built-in that only faults.
    fn fault(&mut self, native: Native, args: Vec<(Reg, Ty)>) {
        self.call_site(Site::new(native, args), Frame::CLOSURE, None);
    }

    /// Generates code that is seldom run, away from the rest. It must not fall through.
    fn out_of_line(&mut self, generate: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<Label> {
        let (label, mark, hot) = (self.code.label(), self.mark(), self.code.begin_cold());
        self.code.bind(label);
        generate(self)?;
        self.forget(mark);
        self.code.end_cold(hot);
        Ok(label)
    }

    fn register(&mut self) -> Reg {
        self.registers(1)
    }

    fn registers(&mut self, count: usize) -> Reg {
        self.next_reg += count as Reg;
        self.frame_size = self.frame_size.max(self.next_reg);
        self.next_reg - count as Reg
    }

    fn mark(&self) -> Mark {
        Mark {
            reg: self.next_reg,
            level: self.code.level(),
        }
    }

    /// Ends a scope, and releases what it owns.
    fn close(&mut self, mark: Mark) {
        self.code.release_above(mark.level, None);
        self.forget(mark);
    }

    /// Ends a scope whose references have been handed on, or whose end is never reached.
    fn forget(&mut self, mark: Mark) {
        self.code.disown_above(mark.level);
        self.next_reg = mark.reg;
    }

    fn scope<T>(&mut self, generate: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let mark = self.mark();
        let result = generate(self)?;
        self.close(mark);
        Ok(result)
    }

    /// Blames the instructions that follow on an expression.
    fn at(&mut self, id: Id) -> &mut Assembler {
        self.code.spot.span = self.f.body[id].span;
        &mut self.code
    }

    fn kind(&self, id: Id) -> &'r Kind {
        &self.f.body[id].kind
    }

    fn concrete(&mut self, ty: Ty) -> Ty {
        if self.f.actual.is_empty() {
            ty
        } else {
            self.vm.types.substitute(ty, &self.f.actual)
        }
    }

    fn ty(&mut self, id: Id) -> Ty {
        self.concrete(self.f.body[id].ty)
    }

    /// The outer type of an expression, with a unit family replaced by its number type.
    fn head(&mut self, id: Id) -> Head {
        let ty = self.ty(id);
        self.vm.model.backing(self.vm.types.head(ty))
    }

    fn is_shared(&mut self, id: Id) -> bool {
        let ty = self.ty(id);
        self.vm.is_shared(ty)
    }

    fn layout_of(&mut self, id: Id) -> Outcome<Rc<Layout>> {
        let ty = self.ty(id);
        self.vm.layout(ty)
    }

    fn effects(&self, id: Id) -> Effects {
        self.f.summary.effects[id.0]
    }
}

/// The instance of a handler that has two `bool` parameters, from all four in counting order.
fn one_of(handlers: [Handler; 4], first: bool, second: bool) -> Handler {
    handlers[usize::from(first) * 2 + usize::from(second)]
}

const ALWAYS: Instr = Instr::new(flow::always);
