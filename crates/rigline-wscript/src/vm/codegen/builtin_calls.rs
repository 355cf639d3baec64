//! Calls of built-in, standard and host functions. The commonest have instructions of their own.

use super::*;
use crate::model::{NONE, SOME};
use crate::template::Spec;
use crate::vm::bridge::CALL_HOST;
use crate::vm::builtins;
use crate::vm::ops::numbers;

impl Builder<'_, '_> {
    pub(super) fn builtin_call(&mut self, id: Id, args: &[Id], out: Reg) -> Outcome<()> {
        let name = self.builtin_name(id).unwrap_or_default();
        let unary: Handler = match name {
            _ if self.variant_test(id).is_some() => return self.truth(id, out),
            _ if self.is_optional_call(id) => return self.wrap_optional(id, out),
            _ if name.starts_with("Option::") || name.starts_with("Result::") => {
                return self.unwrap(id, name, args, out);
            }
            "prelude::print" | "prelude::println" => {
                return self.print(id, args[0], name == "prelude::println", out);
            }
            "prelude::int" if self.head(args[0]) == Head::Float => numbers::to_int,
            "prelude::float" if self.head(args[0]) == Head::Int => numbers::to_float,
            "prelude::int" | "prelude::float" => return self.expr(args[0], Dest::Reg(out)),
            "math::sqrt" => numbers::square_root,
            "string::len" => data::text_length,
            "List::len" => data::list_length,
            "List::is_empty" => data::list_is_empty,
            "Map::contains_key" => {
                let operands = self.operands(args, Effects::NONE)?;
                let run = either!(data::has_entry, self.is_text_key(operands[1]));
                self.code
                    .emit(instr!(run, out, b: operands[0].0, c: operands[1].0));
                return Ok(());
            }
            _ => {
                let site = self.site(id)?;
                self.call_site(site, out, None);
                return Ok(());
            }
        };
        let b = self.operand(args[0], Effects::NONE)?;
        self.code.emit(instr!(unary, out, b));
        Ok(())
    }

    /// Generates a call that stores its last argument. Tells whether the expression is one.
    pub(super) fn storing_call(&mut self, id: Id) -> Outcome<bool> {
        let (Some(name @ ("List::push" | "List::set" | "Map::insert")), Kind::Call(_, _, args)) =
            (self.builtin_name(id), self.kind(id))
        else {
            return Ok(false);
        };
        let b = self.operand(args[0], self.effects_after(args, Effects::NONE)[0])?;
        match (name, &args[1..]) {
            ("List::set", &[index, value]) => {
                let (c, a, shared) = (
                    self.operand(index, self.effects(value))?,
                    self.handed_over(value)?,
                    self.is_shared(value),
                );
                self.at(id)
                    .emit(instr!(either!(data::set_element, shared), a, b, c));
            }
            (_, &[key, value]) => self.insert(id, b, key, value)?,
            _ => {
                let c = self.handed_over(args[1])?;
                self.at(id).emit(instr!(data::push, b, c));
            }
        }
        Ok(true)
    }

    /// Evaluates the arguments of a call that Rust code carries out.
    fn site(&mut self, id: Id) -> Outcome<Site> {
        let Kind::Call(function, actual, args) = self.kind(id) else {
            unreachable!("the caller has seen a call")
        };
        let native = self
            .builtin_name(id)
            .and_then(builtins::find)
            .unwrap_or(CALL_HOST);
        let args = self.operands(args, self.f.summary.own[id.0])?;
        self.at(id);
        if self.builtin_name(id) == Some("Map::remove") {
            self.is_text_key(args[1]);
        }
        Ok(Site {
            function: Some(*function),
            actual: actual.iter().map(|&ty| self.concrete(ty)).collect(),
            ..Site::new(native, args)
        })
    }

    /// Prints the parts of a string with holes without building the string.
    fn print(&mut self, id: Id, value: Id, line: bool, out: Reg) -> Outcome<()> {
        let mut site = match self.kind(value) {
            Kind::Format(values, specs) => {
                self.format_site(builtins::PRINT, value, values, specs.clone())?
            }
            _ => self.format_site(builtins::PRINT, id, &[value], vec![Spec::default()])?,
        };
        if line {
            site.args.push(self.text_argument("\n")?);
            site.specs.push(Spec::default());
        }
        self.call_site(site, out, None);
        Ok(())
    }

    /// Whether an expression is a built-in that can branch instead of building its `Option`.
    pub(super) fn is_optional_call(&self, id: Id) -> bool {
        let name = self.builtin_name(id).unwrap_or_default();
        matches!(name, "List::get" | "List::pop" | "Map::get")
            || matches!(builtins::find(name), Some(Native::Optional(_)))
    }

    /// Leaves the owned payload in `out`, or jumps to `absent` without writing to it.
    pub(super) fn optional_call(&mut self, id: Id, out: Reg, absent: Label) -> Outcome<()> {
        let (mark, ty) = (self.mark(), self.ty(id));
        let retain = self.vm.is_shared(self.vm.types.args(ty)[0]);
        let site = self.site(id)?;
        let absent = self.code.unwinding(mark.level, absent);
        let (b, _) = site.args[0];
        match self.builtin_name(id) {
            Some("List::get") => self.code.jump(
                instr!(either!(data::try_element, retain), a: out, b, c: site.args[1].0),
                absent,
            ),
            Some("List::pop") => self.code.jump(instr!(data::pop, a: out, b), absent),
            Some("Map::get") => self.look_up(b, site.args[1], out, retain, absent),
            _ => self.call_site(site, out, Some(absent)),
        }
        self.close(mark);
        Ok(())
    }

    fn wrap_optional(&mut self, id: Id, out: Reg) -> Outcome<()> {
        let (layout, absent, done) = (self.layout_of(id)?, self.code.label(), self.code.label());
        self.optional_call(id, out, absent)?;
        if !layout.transparent {
            self.new_record(layout.variants[SOME].shape, &[out], out);
        }
        self.code.jump(ALWAYS, done);
        self.code.bind(absent);
        self.empty_variant(&layout.variants[NONE], out);
        self.code.bind(done);
        Ok(())
    }

    pub(super) fn empty_variant(&mut self, record: &crate::vm::layout::Record, out: Reg) {
        match record.constant {
            Some(constant) => self
                .code
                .emit(instr!(data::load::<true>, out, imm: constant.0)),
            None => self.new_record(record.shape, &[], out),
        }
    }
}
