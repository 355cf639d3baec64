//! Turns values into text.

use std::fmt::{self, Write};

use super::Vm;
use crate::limits::{REPEAT_BYTES, deeper};
use crate::model::{DefId, DefKind, Form, Units};
use crate::syntax::ast::Number;
use crate::template::{Align, Radix, Spec};
use crate::types::{Head, Ty};
use crate::vm::memory::Word;
use crate::vm::trap::{Outcome, Trap};

impl Vm<'_> {
    /// Writes a value as a placeholder asks.
    #[inline]
    pub(super) fn lay_out(
        &mut self,
        (value, ty): (Word, Ty),
        spec: &Spec,
        out: &mut String,
    ) -> Outcome<()> {
        match (ty, spec.width, spec.precision, spec.radix) {
            (Ty::STRING, 0, None, None) => *out += value.text().as_str(),
            (Ty::INT, 0, None, None) => *out += itoa::Buffer::new().format(value.int()),
            _ => self.lay_out_any((value, ty), spec, out)?,
        }
        self.heap.admit_text(out.len())
    }

    fn lay_out_any(
        &mut self,
        (value, ty): (Word, Ty),
        spec: &Spec,
        out: &mut String,
    ) -> Outcome<()> {
        if let Some(why) = spec.misfit(self.types.head(ty)) {
            return Err(Trap::BadFormat(why.into()).into());
        }
        if spec.width > REPEAT_BYTES || ty == Ty::FLOAT && spec.precision > Some(REPEAT_BYTES) {
            return Err(Trap::StringTooLong(REPEAT_BYTES >> 20).into());
        }
        let start = out.len();
        match (spec.radix, spec.precision) {
            (Some(Radix::LowerHex), _) => put(out, format_args!("{:x}", value.0)),
            (Some(Radix::UpperHex), _) => put(out, format_args!("{:X}", value.0)),
            (Some(Radix::Binary), _) => put(out, format_args!("{:b}", value.0)),
            (Some(Radix::Octal), _) => put(out, format_args!("{:o}", value.0)),
            (None, Some(chars)) if ty == Ty::STRING => {
                out.extend(value.text().as_str().chars().take(chars))
            }
            (None, Some(decimals)) => {
                // No float has more decimals than this, and Rust refuses a very large precision.
                let exact = decimals.min(1100);
                put(out, format_args!("{:.exact$}", value.float()));
                out.extend(
                    std::iter::repeat_n('0', decimals - exact)
                        .filter(|_| value.float().is_finite()),
                );
            }
            (None, None) => self.render((value, ty), false, 0, out)?,
        }
        if spec.width > 0 {
            pad(out, start, spec, ty == Ty::INT || ty == Ty::FLOAT);
        }
        Ok(())
    }

    /// `quoted` shows strings and characters as literals, which is how they look inside other
    /// values.
    pub(in crate::vm) fn render(
        &mut self,
        (value, ty): (Word, Ty),
        quoted: bool,
        depth: usize,
        out: &mut String,
    ) -> Outcome<()> {
        match self.types.head(ty) {
            Head::Int => *out += itoa::Buffer::new().format(value.int()),
            Head::Float => write_float(value.float(), out),
            Head::Bool => *out += if value.bool() { "true" } else { "false" },
            Head::Char if quoted => put(out, format_args!("{:?}", value.char())),
            Head::Char => out.push(value.char()),
            Head::String if quoted => put(out, format_args!("{:?}", value.text().as_str())),
            Head::String => *out += value.text().as_str(),
            Head::Weak => *out += "<weak>",
            Head::Function => *out += "<fn>",
            Head::Dyn(_) => {
                let real = self.heap.shape(value.object().shape()).ty;
                let content = if self.is_shared(real) {
                    value
                } else {
                    value.object().get(0)
                };
                self.render((content, real), quoted, depth, out)?;
            }
            Head::List | Head::Map | Head::Def(_) => self.inside([(value, ty)], depth, |vm| {
                deeper(|| vm.render_composite(value, ty, depth + 1, out))
            })?,
            _ => *out += "()",
        }
        self.heap.admit_text(out.len())
    }

    /// A `Display` method may change what is being printed, so each step looks at the container
    /// anew.
    fn render_composite(
        &mut self,
        value: Word,
        ty: Ty,
        depth: usize,
        out: &mut String,
    ) -> Outcome<()> {
        let head = self.types.head(ty);
        if let Head::Def(id) = head {
            return self.render_named(id, value, ty, depth, out);
        }
        let parts = self.types.args(ty).to_vec();
        *out += if head == Head::List { "[" } else { "#{" };
        for index in 0_usize.. {
            let entry = || {
                value
                    .table()
                    .ordered()
                    .get(index)
                    .map(|entry| (Some(entry.key), entry.value))
            };
            let found = if head == Head::List {
                value.list().get(index.into()).map(|item| (None, item))
            } else {
                entry()
            };
            let Some((key, item)) = found else { break };
            *out += if index > 0 { ", " } else { "" };
            if let Some(key) = key {
                self.render((key, parts[0]), true, depth, out)?;
                *out += ": ";
            }
            self.render((item, parts[parts.len() - 1]), true, depth, out)?;
        }
        *out += if head == Head::List { "]" } else { "}" };
        Ok(())
    }

    fn render_named(
        &mut self,
        id: DefId,
        value: Word,
        ty: Ty,
        depth: usize,
        out: &mut String,
    ) -> Outcome<()> {
        let def = self.model.def(id);
        if let Some(method) = def.fmt {
            let text = self.call_function(method, &[value])?;
            *out += text.text().as_str();
            self.heap.release(text);
        } else if let Some(units) = &def.units {
            write_quantity(value, units, out);
        } else if def.kind == DefKind::Opaque {
            put(out, format_args!("<{}>", def.name));
        } else {
            let layout = self.layout(ty)?;
            let (index, fields) = layout.open(value);
            let variant = &def.variants[index];
            let (open, close) = match variant.form {
                Form::Bare => ("", ""),
                Form::Tuple => ("(", ")"),
                Form::Fields => (" { ", " }"),
            };
            put(out, format_args!("{}{open}", def.label(index)));
            for (position, (field, declared)) in fields.zip(&variant.fields).enumerate() {
                *out += if position > 0 { ", " } else { "" };
                if variant.form == Form::Fields {
                    put(out, format_args!("{}: ", declared.name));
                }
                self.render(field, true, depth, out)?;
            }
            *out += close;
        }
        Ok(())
    }
}

fn put(out: &mut String, text: fmt::Arguments<'_>) {
    out.write_fmt(text)
        .expect("writing to a string cannot fail");
}

/// Widens the text that starts at `start`.
fn pad(out: &mut String, start: usize, spec: &Spec, is_number: bool) {
    let missing = spec.width.saturating_sub(out[start..].chars().count());
    if is_number && spec.zeros && spec.align.is_none() {
        return out.insert_str(
            start + usize::from(out[start..].starts_with('-')),
            &"0".repeat(missing),
        );
    }
    let before = match spec
        .align
        .unwrap_or(if is_number { Align::Right } else { Align::Left })
    {
        Align::Left => 0,
        Align::Centre => missing / 2,
        Align::Right => missing,
    };
    let fill = |count| std::iter::repeat_n(spec.fill.unwrap_or(' '), count);
    out.insert_str(start, &fill(before).collect::<String>());
    out.extend(fill(missing - before));
}

fn write_float(x: f64, out: &mut String) {
    if x.fract() == 0.0 {
        put(out, format_args!("{x:.1}"))
    } else {
        put(out, format_args!("{x}"))
    }
}

/// Writes a quantity in the largest unit that suits it.
fn write_quantity(value: Word, units: &Units, out: &mut String) {
    let suits = |factor: Number| match factor {
        Number::Int(factor) => value.int() != 0 && value.int() % factor == 0,
        Number::Float(factor) => factor <= value.float().abs(),
    };
    let largest = units
        .factors
        .iter()
        .rev()
        .filter(|unit| suits(unit.1))
        .max_by(|a, b| a.1.as_float().total_cmp(&b.1.as_float()));
    if let Some((name, factor)) =
        largest.or_else(|| units.factors.iter().find(|unit| unit.1.as_float() == 1.0))
    {
        match *factor {
            Number::Int(factor) => *out += itoa::Buffer::new().format(value.int() / factor),
            Number::Float(factor) => write_float(value.float() / factor, out),
        }
        *out += name;
    }
}
