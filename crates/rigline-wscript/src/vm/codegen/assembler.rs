//! Collects instructions, resolves jumps, and releases owned registers on every way out of a scope.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;

use super::{ALWAYS, instr};
use crate::vm::builtins::Site;
use crate::vm::code::{Frame, INSTR_BYTES, Instr, Reg};
use crate::vm::linker::{Code, Spot};
use crate::vm::ops::{data, flow};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(usize);

pub struct Assembler {
    /// The place that new instructions are blamed on.
    pub spot: Spot,
    pub inlined: Vec<Spot>,
    lines: Vec<Line>,
    /// Code that is seldom run. It goes after the rest.
    cold: Vec<Line>,
    labels: usize,
    sites: Vec<Rc<Site>>,
    /// The registers that own a reference, oldest first. Each has a number that is never reused.
    owned: Vec<(Reg, usize)>,
    ever_owned: usize,
    /// The code that releases an owned register and those below it on the way to a label. Exits
    /// share it, so that many variables and many exits do not multiply.
    pads: HashMap<(usize, Label), Label>,
    epilogue: Option<Label>,
}

pub enum Line {
    Label(Label),
    Plain(Instr, Spot),
    Jump(Instr, Spot, Label),
    Return(Reg, Spot),
    /// Copies to neighbouring registers, which become one instruction.
    Copies(Reg, Vec<Reg>, Spot),
}

impl Assembler {
    pub fn new(spot: Spot) -> Self {
        let (inlined, lines, cold, sites, owned, pads) = Default::default();
        Assembler {
            spot,
            inlined,
            lines,
            cold,
            labels: 0,
            sites,
            owned,
            ever_owned: 0,
            pads,
            epilogue: None,
        }
    }

    pub fn emit(&mut self, instr: Instr) {
        self.lines.push(Line::Plain(instr, self.spot));
    }

    pub fn jump(&mut self, instr: Instr, to: Label) {
        self.lines.push(Line::Jump(instr, self.spot, to));
    }

    pub fn copy(&mut self, out: Reg, from: Reg) {
        match self.lines.last_mut() {
            _ if out == from => {}
            Some(Line::Copies(first, sources, _))
                if sources.len() < 3 && *first + sources.len() as Reg == out =>
            {
                sources.push(from)
            }
            _ => self.lines.push(Line::Copies(out, vec![from], self.spot)),
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.lines.push(Line::Label(label));
    }

    /// Keeps a site for as long as the code, and gives its address.
    pub fn keep(&mut self, site: Site) -> u64 {
        Rc::as_ptr(self.sites.push_mut(Rc::new(site))).expose_provenance() as u64
    }

    pub fn begin_cold(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.lines)
    }

    pub fn end_cold(&mut self, hot: Vec<Line>) {
        self.cold.extend(std::mem::replace(&mut self.lines, hot));
    }

    pub fn level(&self) -> usize {
        self.owned.len()
    }

    pub fn own(&mut self, reg: Reg) {
        self.ever_owned += 1;
        self.owned.push((reg, self.ever_owned));
    }

    pub fn owns_above(&self, level: usize, reg: Reg) -> bool {
        self.owned[level..].iter().any(|owned| owned.0 == reg)
    }

    /// Whether the newest owned register is `first` or a later one.
    pub fn owns_any_from(&self, first: Reg) -> bool {
        self.owned.last().is_some_and(|owned| owned.0 >= first)
    }

    pub fn disown_above(&mut self, level: usize) {
        self.owned.truncate(level);
    }

    pub fn release_above(&mut self, level: usize, except: Option<Reg>) {
        for index in (level..self.owned.len()).rev() {
            if Some(self.owned[index].0) != except {
                self.emit(instr!(data::release, b: self.owned[index].0));
            }
        }
    }

    /// Whether an exit to `level` releases so few registers that it should do so on the spot.
    pub fn is_near(&self, level: usize) -> bool {
        self.owned.len() - level <= 6
    }

    /// A label that releases the registers above `level`, and then goes to `target`.
    pub fn unwinding(&mut self, level: usize, target: Label) -> Label {
        let known = (level..self.owned.len())
            .rev()
            .find_map(|index| Some((index + 1, *self.pads.get(&(self.owned[index].1, target))?)));
        let (covered, mut next) = known.unwrap_or((level, target));
        for index in covered..self.owned.len() {
            let ((reg, number), pad) = (self.owned[index], self.label());
            self.cold.extend([
                Line::Label(pad),
                Line::Plain(instr!(data::release, b: reg), self.spot),
                Line::Jump(ALWAYS, self.spot, next),
            ]);
            self.pads.insert((number, target), pad);
            next = pad;
        }
        next
    }

    /// Leaves every scope above `level` for `target`.
    pub fn exit(&mut self, level: usize, mut target: Label) {
        if self.is_near(level) {
            self.release_above(level, None);
        } else {
            target = self.unwinding(level, target);
        }
        self.jump(ALWAYS, target);
    }

    /// Returns a register. If it is `moved`, its own reference goes to the caller.
    pub fn ret(&mut self, reg: Reg, moved: bool) {
        if moved || self.is_near(0) {
            self.release_above(0, moved.then_some(reg));
            return self.lines.push(Line::Return(reg, self.spot));
        }
        let epilogue = self.epilogue.unwrap_or_else(|| self.label());
        self.epilogue = Some(epilogue);
        self.copy(Frame::CLOSURE, reg);
        self.exit(0, epilogue);
    }

    pub fn finish(self, frame_size: Reg) -> Code {
        let check = (frame_size > Frame::SMALL).then_some(Line::Plain(
            instr!(flow::check_stack, a: frame_size),
            self.spot,
        ));
        let epilogue = self
            .epilogue
            .into_iter()
            .flat_map(|label| [Line::Label(label), Line::Return(Frame::CLOSURE, self.spot)]);
        let (mut positions, mut jumps) = (vec![0; self.labels], Vec::new());
        let (mut instrs, mut spots) = (Vec::new(), Vec::new());
        for line in check
            .into_iter()
            .chain(self.lines)
            .chain(self.cold)
            .chain(epilogue)
        {
            let position = instrs.len() as i64 * INSTR_BYTES;
            let (instr, spot) = match line {
                Line::Label(label) => {
                    positions[label.0] = position;
                    continue;
                }
                Line::Plain(instr, spot) => (instr, spot),
                Line::Jump(instr, spot, to) => {
                    jumps.push((instrs.len(), to));
                    (instr, spot)
                }
                Line::Return(reg, spot) => (
                    instr!(flow::ret, b: reg, a: (position + INSTR_BYTES) as u32),
                    spot,
                ),
                Line::Copies(out, sources, spot) => match sources[..] {
                    [a, b, c] => (instr!(data::copy_several::<3>, out, a, b, c), spot),
                    [a, b] => (instr!(data::copy_several::<2>, out, a, b), spot),
                    _ => (instr!(data::copy::<false>, out, b: sources[0]), spot),
                },
            };
            instrs.push(instr);
            spots.push(spot);
        }
        for (index, to) in jumps {
            instrs[index].out = (positions[to.0] - index as i64 * INSTR_BYTES) as u32;
        }
        Code {
            instrs: instrs.into_iter().map(Cell::new).collect(),
            spots,
            inlined: self.inlined,
            _sites: self.sites,
        }
    }
}
