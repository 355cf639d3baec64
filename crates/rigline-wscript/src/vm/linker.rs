//! Keeps the compiled functions of a run, and compiles more as they are needed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::Vm;
use super::builtins::Site;
use super::code::{Instr, Ip};
use super::codegen::{self, Summary};
use super::trap::{Outcome, Trap};
use crate::ir::Id;
use crate::model::FnId;
use crate::source::Span;
use crate::types::Ty;

/// Generic functions can ask for ever new types, and each set is compiled afresh.
const MOST_INSTANCES: usize = 200_000;

#[derive(Default)]
pub struct Linker {
    entries: HashMap<Target, Ip>,
    code: BTreeMap<Ip, Code>,
    /// What instructions that have not run yet will need compiled. They hold positions in this
    /// list.
    pub wanted: Vec<Target>,
    /// For each `dyn` call, the method's code by the receiver's shape.
    pub dispatch: Vec<Vec<Ip>>,
    pub summaries: HashMap<FnId, Rc<Summary>>,
    instances: usize,
}

/// Something that can be called.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub function: FnId,
    pub actual: Vec<Ty>,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    /// A method of a unit family, reached through `dyn`, whose `self` arrives in a box.
    Unboxing,
    Closure(Id),
}

impl Target {
    pub fn function(function: FnId, actual: Vec<Ty>) -> Self {
        Target {
            function,
            actual,
            part: Part::Whole,
        }
    }
}

pub struct Code {
    pub instrs: Box<[Cell<Instr>]>,
    /// Where each instruction comes from.
    pub spots: Vec<Spot>,
    /// The calls that were inlined, which spots refer to.
    pub inlined: Vec<Spot>,
    /// Instructions hold the addresses of these.
    pub _sites: Vec<Rc<Site>>,
}

#[derive(Clone, Copy)]
pub struct Spot {
    pub span: Span,
    pub function: FnId,
    pub in_closure: bool,
    pub inlined_at: Option<u32>,
}

impl Linker {
    /// The place of an instruction, then those of the calls that it was inlined through.
    pub fn locate(&self, ip: Ip) -> impl Iterator<Item = &Spot> {
        self.code
            .range(..=ip)
            .next_back()
            .into_iter()
            .flat_map(move |(&start, code)| {
                std::iter::successors(code.spots.get(ip.index_from(start)), |spot| {
                    Some(&code.inlined[spot.inlined_at? as usize])
                })
            })
    }
}

impl Vm<'_> {
    pub(super) fn entry(&mut self, target: Target) -> Outcome<Ip> {
        if let Some(&entry) = self.linker.entries.get(&target) {
            return Ok(entry);
        }
        self.linker.instances += usize::from(!target.actual.is_empty());
        if self.linker.instances > MOST_INSTANCES {
            return Err(Trap::TooManyTypes.into());
        }
        let code = crate::limits::deeper(|| codegen::compile(self, &target))?;
        let entry = Ip::start_of(&code.instrs);
        self.linker.code.insert(entry, code);
        self.linker.entries.insert(target, entry);
        Ok(entry)
    }
}
