//! The prelude, and the operations that generated code leaves to Rust.

use super::Native::{self, Optional, Plain};
use super::{Args, Vm};
use crate::template::{self, Piece};
use crate::types::Head;
use crate::vm::memory::{Heap, Word};
use crate::vm::trap::{Outcome, Trap};

pub(super) fn function(name: &str) -> Option<Native> {
    Some(match name {
        "same" => Plain(|vm, args| {
            let [(a, a_type), (b, b_type)] = [args.typed(0), args.typed(1)];
            let comparable = a_type == b_type || vm.is_shared(a_type) && vm.is_shared(b_type);
            let is_float = vm.model.backing(vm.types.head(a_type)) == Head::Float;
            Ok((comparable
                && if is_float {
                    a.float() == b.float()
                } else {
                    a == b
                })
            .into())
        }),
        "weak" => Plain(|vm, args| Ok(vm.heap.downgrade(args.word(0).object()))),
        "upgrade" => Optional(|_, args| Ok(Heap::upgrade(args.word(0).object()))),
        "clone" => Plain(|vm, args| vm.deep_clone(args.typed(0), 0)),
        _ => return None,
    })
}

pub const FORMAT: Native =
    Plain(|vm, args| with_formatted(vm, args, |vm, text| vm.heap.text(text)));

pub const PRINT: Native =
    Plain(|vm, args| with_formatted(vm, args, |vm, text| vm.print(text).map(Word::from)));

fn with_formatted(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    finish: impl FnOnce(&mut Vm<'_>, &str) -> Outcome<Word>,
) -> Outcome<Word> {
    let mut text = std::mem::take(&mut vm.scratch);
    text.clear();
    for (index, spec) in args.site.specs.iter().enumerate() {
        vm.lay_out(args.typed(index), spec, &mut text)?;
    }
    let result = finish(vm, &text);
    vm.scratch = text;
    result
}

pub const FORMAT_WITH: Native = Plain(|vm, args| {
    let (mut text, mut unused) = (String::new(), 1..args.site.args.len());
    for piece in template::parse(args.str(0)).map_err(|why| Trap::BadFormat(why.to_string()))? {
        match piece {
            Piece::Text(plain) => text += plain,
            Piece::Slot(spec) => {
                let index = unused.next().ok_or_else(|| {
                    Trap::BadFormat("the template has more placeholders than values".into())
                })?;
                vm.lay_out(args.typed(index), &spec, &mut text)?;
            }
        }
    }
    vm.heap.text(&text)
});

pub const DISPLAY: Native = Plain(|vm, args| {
    let mut text = String::new();
    vm.render(args.typed(0), false, 0, &mut text)?;
    vm.heap.text(&text)
});

pub const EQUAL: Native =
    Plain(|vm, args| vm.equal(args.typed(0), args.word(1), 0).map(Word::from));

/// Gives -1, 0 or 1.
pub const COMPARE: Native = Plain(|vm, args| {
    vm.compare(args.typed(0), args.word(1), 0)
        .map(|order| (order as i64).into())
});

/// Takes a heading, and for a `Result` the whole value, whose payload explains the failure.
pub const FAIL_UNWRAP: Native = Plain(|vm, args| {
    let mut message = args.str(0).to_owned();
    if args.site.args.len() > 1 {
        let (result, ty) = args.typed(1);
        for payload in vm.layout(ty)?.open(result).1 {
            message += ": ";
            vm.render(payload, false, 0, &mut message)?;
        }
    }
    Err(Trap::Unexpected(message).into())
});

/// Takes a heading, then for a comparison its sign and both operands.
pub const FAIL_ASSERTION: Native = Plain(|vm, args| {
    let mut message = format!("assertion failed: {}", args.str(0));
    if args.site.args.len() > 1 {
        message += &format!("\n  expected: left {} right", args.str(1));
        for (index, side) in [(2, "      left"), (3, "     right")] {
            message += &format!("\n{side}: ");
            vm.render(args.typed(index), true, 0, &mut message)?;
        }
    }
    Err(Trap::Unexpected(message).into())
});

pub const REPORT_MISSING_KEY: Native = Plain(|vm, args| {
    let mut key = String::new();
    vm.render(args.typed(0), true, 0, &mut key)?;
    Err(Trap::MissingKey(key).into())
});

pub const REFUSE_KEY: Native =
    Plain(|vm, args| Err(Trap::BadKey(vm.model.show(&vm.types, args.typed(0).1, &[])).into()));
