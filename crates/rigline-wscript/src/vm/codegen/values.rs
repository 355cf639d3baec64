//! The walk over expressions, and those that read or build data.

use super::*;
use crate::limits::deeper;
use crate::syntax::ast::Arith;
use crate::vm::builtins;
use crate::vm::memory::ShapeId;

/// Longer list literals are filled one element at a time, so that they need few registers.
const LIST_IN_ONE_STEP: usize = 16;

impl Builder<'_, '_> {
    pub(super) fn expr(&mut self, id: Id, dest: Dest) -> Outcome<()> {
        deeper(|| match self.kind(id) {
            Kind::Block(statements, tail) => self.block(statements, *tail, dest),
            Kind::If(test, then, otherwise) => self.branches(*test, *then, *otherwise, dest),
            Kind::Match(subject, _) if self.f.body[*subject].ty == Ty::NEVER => {
                self.expr(*subject, Dest::Discard)
            }
            Kind::Match(subject, arms) => self.matching(*subject, arms, dest),
            Kind::Return(value) => self.leave(*value),
            Kind::Break | Kind::Continue => {
                self.leave_round(id);
                Ok(())
            }
            _ if self.statement(id)? => self.unit(dest),
            _ => self.deliver(id, dest),
        })
    }

    /// Generates an expression of type unit that needs no register. Tells whether it is one.
    fn statement(&mut self, id: Id) -> Outcome<bool> {
        match *self.kind(id) {
            Kind::Assign(place, update, value) => {
                self.scope(|b| b.assign(id, place, update, value))?
            }
            Kind::While(test, body) => self.repeat(test, body)?,
            Kind::ForRange {
                variable,
                from,
                to,
                inclusive,
                body,
            } => self.scope(|b| b.for_range(variable, [from, to], inclusive, body))?,
            Kind::ForEach(variable, source, body) => {
                self.scope(|b| b.for_each(variable, source, body))?
            }
            Kind::Assert(test, message) => self.scope(|b| b.assertion(id, test, message))?,
            _ => return self.scope(|b| b.storing_call(id)),
        }
        Ok(true)
    }

    pub(super) fn unit(&mut self, dest: Dest) -> Outcome<()> {
        let reg = if let Dest::Reg(reg) = dest {
            reg
        } else {
            Frame::CLOSURE
        };
        if dest != Dest::Discard {
            self.code.emit(instr!(data::load::<false>, out: reg));
        }
        if dest == Dest::Return {
            self.code.ret(reg, false);
        }
        Ok(())
    }

    fn deliver(&mut self, id: Id, dest: Dest) -> Outcome<()> {
        let (mark, shared) = (self.mark(), self.is_shared(id));
        match (dest, self.variable(id)) {
            (Dest::Reg(out), _) => return self.scope(|b| b.compute(id, out)),
            (Dest::Discard, _) if matches!(self.kind(id), Kind::Scalar(_)) => {}
            (Dest::Return, Some(reg)) if !shared => self.code.ret(reg, false),
            (Dest::Return, Some(reg)) if self.code.is_near(0) && self.code.owns_above(0, reg) => {
                self.code.ret(reg, true)
            }
            _ => {
                let out = self.register();
                self.scope(|b| b.compute(id, out))?;
                match dest {
                    Dest::Return => self.code.ret(out, false),
                    _ if shared => self.code.emit(instr!(data::release, b: out)),
                    _ => {}
                }
            }
        }
        self.forget(mark);
        Ok(())
    }

    /// Leaves the value in `out`. What it owns on the way is for the caller's scope to release.
    fn compute(&mut self, id: Id, out: Reg) -> Outcome<()> {
        match self.kind(id) {
            &Kind::Scalar(imm) => self.code.emit(instr!(data::load::<false>, out, imm)),
            Kind::Text(_) | Kind::Local(_) | Kind::Field(..) | Kind::Index(..) => {
                let retain = self.is_shared(id);
                self.read(id, out, retain, Effects::NONE)?;
            }
            Kind::Function(..) | Kind::Closure(_) => self.closure(id, out)?,
            Kind::Call(function, actual, args) => self.call(id, *function, actual, args, out)?,
            Kind::CallValue(operands) => self.call_value(id, operands, out)?,
            Kind::CallDyn(of, method, args) => self.call_dyn(id, *of, *method, args, out)?,
            &Kind::Arith(Arith::Add, left, right) if self.head(id) == Head::String => {
                self.join(id, left, right, out)?
            }
            &Kind::Arith(op, left, right) => self.arith(id, op, left, right, out)?,
            &Kind::Negate(operand) => self.negate(operand, out)?,
            Kind::Not(_) | Kind::Compare(..) | Kind::And(..) | Kind::Or(..) => {
                self.truth(id, out)?
            }
            Kind::Format(values, specs) => {
                let site = self.format_site(builtins::FORMAT, id, values, specs.clone())?;
                self.call_site(site, out, None);
            }
            Kind::FormatWith(values) => {
                let site = self.format_site(builtins::FORMAT_WITH, id, values, Vec::new())?;
                self.call_site(site, out, None);
            }
            Kind::List(elements) => self.list(id, elements, out)?,
            Kind::Map(entries) => self.map(id, entries, out)?,
            Kind::Construct(variant, values, positions) => {
                self.construct(id, *variant, values, positions, out)?
            }
            &Kind::ToDyn(value) if self.is_shared(value) => self.expr(value, Dest::Reg(out))?,
            &Kind::ToDyn(value) => self.construct(value, 0, &[value], &[0], out)?,
            &Kind::Try(value) => self.propagate(value, out)?,
            _ => unreachable!("`expr` and `block` deal with statements and control flow"),
        }
        Ok(())
    }

    /// The register of a plain variable.
    pub(super) fn variable(&self, id: Id) -> Option<Reg> {
        let &Kind::Local(local) = self.kind(id) else {
            return None;
        };
        (!self.f.body.locals[local.0].needs_cell()).then(|| self.f.locals[&local])
    }

    /// A register that has the value until the scope ends, provided that only `later` happens
    /// meanwhile.
    pub(super) fn operand(&mut self, id: Id, later: Effects) -> Outcome<Reg> {
        if let Some(reg) = self.stable_variable(id, later) {
            return Ok(reg);
        }
        let reg = self.register();
        if !self.borrow_into(id, reg, later)? {
            self.own_into(id, reg)?;
        }
        Ok(reg)
    }

    pub(super) fn stable_variable(&self, id: Id, later: Effects) -> Option<Reg> {
        let &Kind::Local(local) = self.kind(id) else {
            return None;
        };
        self.variable(id)
            .filter(|_| !(later.assigns && self.f.body.locals[local.0].assigned))
    }

    /// Reads an object without counting the reference, if that is safe. Tells whether it did.
    pub(super) fn borrow_into(&mut self, id: Id, out: Reg, later: Effects) -> Outcome<bool> {
        let borrowable = match self.kind(id) {
            Kind::Text(_) => true,
            Kind::Local(_) => self.stable_variable(id, later).is_some() || !later.releases,
            Kind::Field(..) | Kind::Index(..) => !later.releases,
            _ => false,
        } && self.is_shared(id);
        if borrowable {
            deeper(|| self.read(id, out, false, later))?;
        }
        Ok(borrowable)
    }

    pub(super) fn own_into(&mut self, id: Id, out: Reg) -> Outcome<()> {
        self.expr(id, Dest::Reg(out))?;
        if self.is_shared(id) {
            self.code.own(out);
        }
        Ok(())
    }

    /// A register whose reference the very next instruction takes over.
    pub(super) fn handed_over(&mut self, id: Id) -> Outcome<Reg> {
        if !self.is_shared(id) {
            return self.operand(id, Effects::NONE);
        }
        let reg = self.register();
        self.expr(id, Dest::Reg(reg)).map(|()| reg)
    }

    /// Evaluates operands in order. They stay valid through `last`.
    pub(super) fn operands(&mut self, ids: &[Id], last: Effects) -> Outcome<Vec<(Reg, Ty)>> {
        ids.iter()
            .zip(self.effects_after(ids, last))
            .map(|(&id, later)| Ok((self.operand(id, later)?, self.ty(id))))
            .collect()
    }

    /// For each expression, the effects of those that follow it and then of `last`.
    pub(super) fn effects_after(&self, ids: &[Id], mut last: Effects) -> Vec<Effects> {
        let mut after = vec![last; ids.len()];
        for (&id, slot) in ids.iter().zip(&mut after).rev() {
            (*slot, last) = (last, last | self.effects(id));
        }
        after
    }

    fn read(&mut self, id: Id, out: Reg, retain: bool, later: Effects) -> Outcome<()> {
        match *self.kind(id) {
            Kind::Text(ref text) => self.code.emit(
                instr!(either!(data::load, retain), out, imm: self.vm.constant_text(text)?.0),
            ),
            Kind::Local(local) => match self.variable(id) {
                Some(b) if retain => self.code.emit(instr!(data::copy::<true>, out, b)),
                Some(from) => self.code.copy(out, from),
                None => self
                    .code
                    .emit(instr!(either!(data::get_field, retain), out, b: self.f.locals[&local])),
            },
            Kind::Field(base, field) => {
                let (b, a) = (self.operand(base, later)?, self.slot(base, field)?);
                self.code
                    .emit(instr!(either!(data::get_field, retain), out, b, a));
            }
            Kind::Index(base, index) => {
                let container = self.operand(base, later | self.effects(index))?;
                if let Some((origin, imm)) = self
                    .constant_offset(index)
                    .filter(|_| self.head(base) == Head::List)
                {
                    let c = origin.map_or(Ok(0), |origin| self.operand(origin, Effects::NONE))?;
                    let forms = [
                        data::get_element_at::<false, false>,
                        data::get_element_at::<false, true>,
                        data::get_element_at::<true, false>,
                        data::get_element_at::<true, true>,
                    ];
                    self.at(id).emit(
                        instr!(one_of(forms, retain, origin.is_some()), out, b: container, c, imm),
                    );
                    return Ok(());
                }
                let key = self.operand(index, Effects::NONE)?;
                self.read_element(id, [container, key], out, retain)?;
            }
            _ => unreachable!("only places and string literals are read"),
        }
        Ok(())
    }

    /// Reads the element or entry that the `Index` expression `id` names.
    pub(super) fn read_element(
        &mut self,
        id: Id,
        [container, key]: [Reg; 2],
        out: Reg,
        retain: bool,
    ) -> Outcome<()> {
        let &Kind::Index(base, index) = self.kind(id) else {
            unreachable!("the caller has seen an index")
        };
        self.at(id);
        if self.head(base) == Head::List {
            self.code
                .emit(instr!(either!(data::get_element, retain), out, b: container, c: key));
            return Ok(());
        }
        let key = (key, self.ty(index));
        let missing = self.out_of_line(|b| {
            b.fault(builtins::REPORT_MISSING_KEY, vec![key]);
            Ok(())
        })?;
        self.look_up(container, key, out, retain, missing);
        Ok(())
    }

    pub(super) fn look_up(
        &mut self,
        map: Reg,
        key: (Reg, Ty),
        out: Reg,
        retain: bool,
        missing: Label,
    ) {
        let forms = [
            data::try_entry::<false, false>,
            data::try_entry::<false, true>,
            data::try_entry::<true, false>,
            data::try_entry::<true, true>,
        ];
        let run = one_of(forms, self.is_text_key(key), retain);
        self.code
            .jump(instr!(run, a: out, b: map, c: key.0), missing);
    }

    /// An inferred map can end up with a type of key that no map can have. Using one faults.
    pub(super) fn is_text_key(&mut self, key: (Reg, Ty)) -> bool {
        if !self.vm.types.head(key.1).is_key() {
            self.fault(builtins::REFUSE_KEY, vec![key]);
        }
        key.1 == Ty::STRING
    }

    pub(super) fn slot(&mut self, record: Id, field: usize) -> Outcome<u32> {
        Ok(self.layout_of(record)?.variants[0].fields[field].index)
    }

    pub(super) fn format_site(
        &mut self,
        native: Native,
        id: Id,
        values: &[Id],
        specs: Vec<crate::template::Spec>,
    ) -> Outcome<Site> {
        let args = self.operands(values, self.f.summary.own[id.0])?;
        self.at(id);
        Ok(Site {
            specs,
            ..Site::new(native, args)
        })
    }

    /// Joins two strings, or a whole chain of them in one step.
    fn join(&mut self, id: Id, left: Id, right: Id, out: Reg) -> Outcome<()> {
        let mut parts = vec![right, left];
        while let Some(&Kind::Arith(Arith::Add, left, right)) =
            parts.last().map(|&last| self.kind(last))
        {
            parts.pop();
            parts.extend([right, left]);
        }
        parts.reverse();
        let site = self.format_site(
            builtins::FORMAT,
            id,
            &parts,
            vec![Default::default(); parts.len()],
        )?;
        match site.args[..] {
            [(b, _), (c, _)] => self.code.emit(instr!(data::concat, out, b, c)),
            _ => self.call_site(site, out, None),
        }
        Ok(())
    }

    fn list(&mut self, id: Id, elements: &[Id], out: Reg) -> Outcome<()> {
        let (mark, ty) = (self.mark(), self.ty(id));
        let run = either!(data::new_list, self.vm.is_shared(self.vm.types.args(ty)[0]));
        let (first, count) = (
            self.registers(elements.len().min(LIST_IN_ONE_STEP)),
            elements.len() as u32,
        );
        if elements.len() <= LIST_IN_ONE_STEP {
            (first..)
                .zip(elements)
                .try_for_each(|(reg, &element)| self.own_into(element, reg))?;
            self.at(id)
                .emit(instr!(run, out, b: first, a: count, c: count));
        } else {
            self.at(id).emit(instr!(run, out: first, c: count));
            self.code.own(first);
            for &element in elements {
                self.scope(|b| {
                    b.handed_over(element)
                        .map(|c| b.code.emit(instr!(data::push, b: first, c)))
                })?;
            }
            self.code.copy(out, first);
        }
        self.forget(mark);
        Ok(())
    }

    fn map(&mut self, id: Id, entries: &[Id], out: Reg) -> Outcome<()> {
        let (mark, ty, map) = (self.mark(), self.ty(id), self.register());
        let [key, value] = [0, 1].map(|index| self.vm.types.args(ty)[index]);
        let [a, b] = [key == Ty::STRING, self.vm.is_shared(value)].map(u32::from);
        self.code.emit(instr!(data::new_map, out: map, a, b));
        self.code.own(map);
        for entry in entries.chunks(2) {
            self.scope(|b| b.insert(id, map, entry[0], entry[1]))?;
        }
        self.code.copy(out, map);
        self.forget(mark);
        Ok(())
    }

    /// Builds a variant of the type of `id`.
    fn construct(
        &mut self,
        id: Id,
        variant: usize,
        values: &[Id],
        positions: &[usize],
        out: Reg,
    ) -> Outcome<()> {
        let (mark, layout) = (self.mark(), self.layout_of(id)?);
        let record = &layout.variants[variant];
        match *values {
            [] => self.empty_variant(record, out),
            [value] if layout.transparent => self.expr(value, Dest::Reg(out))?,
            _ => {
                let first = self.registers(values.len());
                let mut regs: Vec<Reg> = (first..).take(values.len()).collect();
                for ((&value, &position), later) in values
                    .iter()
                    .zip(positions)
                    .zip(self.effects_after(values, Effects::NONE))
                {
                    let slot = record.fields[position];
                    match self.stable_variable(value, later) {
                        Some(reg) if values.len() <= 3 && !slot.shared => {
                            regs[slot.index as usize] = reg
                        }
                        _ => self.own_into(value, first + slot.index)?,
                    }
                }
                self.new_record(record.shape, &regs, out);
            }
        }
        self.forget(mark);
        Ok(())
    }

    /// More than three registers must be neighbours.
    pub(super) fn new_record(&mut self, shape: ShapeId, fields: &[Reg], out: Reg) {
        let imm = shape.0.into();
        self.code.emit(match *fields {
            [] => instr!(data::new_small::<0>, out, imm),
            [a] => instr!(data::new_small::<1>, out, imm, a),
            [a, b] => instr!(data::new_small::<2>, out, imm, a, b),
            [a, b, c] => instr!(data::new_small::<3>, out, imm, a, b, c),
            [b, ..] => instr!(data::new_record, out, imm, a: fields.len() as u32, b),
        });
    }
}
