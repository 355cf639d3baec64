//! The methods of `Value`, the enum that JSON, TOML and XML are read into.

use super::Native::{self, Optional, Plain};
use super::{Args, Vm};
use crate::types::Ty;
use crate::vm::memory::Word;
use crate::vm::trap::Outcome;

pub(super) fn method(name: &str) -> Option<Native> {
    Some(match name {
        "get" => Optional(|vm, args| child(vm, args, "Map", |map| map.table().get(args.word(1)))),
        "at" => Optional(|vm, args| child(vm, args, "List", |list| list.list().get(args.word(1)))),
        "keys" => Plain(|vm, args| match payload(vm, args, "Map")? {
            Some((map, _)) => vm.keys(map).map(Word::from),
            None => vm.heap.list(true, 0).map(Word::from),
        }),
        "len" => Plain(|vm, args| {
            let len = match open(vm, args)? {
                ("List", Some((list, _))) => list.list().len(),
                ("Map", Some((map, _))) => map.table().len(),
                ("String", Some((text, _))) => text.text().char_count(),
                _ => 0,
            };
            Ok(len.into())
        }),
        "is_null" => Plain(|vm, args| Ok(open(vm, args)?.1.is_none().into())),
        "as_bool" => Optional(|vm, args| copy_of(vm, args, "Bool")),
        "as_int" => Optional(|vm, args| copy_of(vm, args, "Int")),
        "as_float" => Optional(|vm, args| {
            Ok(copy_of(vm, args, "Float")?
                .or(copy_of(vm, args, "Int")?.map(|n| (n.int() as f64).into())))
        }),
        "as_string" => Optional(|vm, args| copy_of(vm, args, "String")),
        "as_list" => Optional(|vm, args| copy_of(vm, args, "List")),
        "as_map" => Optional(|vm, args| copy_of(vm, args, "Map")),
        _ => return None,
    })
}

/// The receiver's variant and payload.
fn open<'r>(vm: &mut Vm<'r>, args: Args<'_>) -> Outcome<(&'r str, Option<(Word, Ty)>)> {
    let (value, ty) = args.typed(0);
    let layout = vm.layout(ty)?;
    let (variant, mut fields) = layout.open(value);
    Ok((&vm.def_of(ty).variants[variant].name, fields.next()))
}

fn payload(vm: &mut Vm<'_>, args: Args<'_>, variant: &str) -> Outcome<Option<(Word, Ty)>> {
    open(vm, args).map(|(found, payload)| payload.filter(|_| found == variant))
}

fn copy_of(vm: &mut Vm<'_>, args: Args<'_>, variant: &str) -> Outcome<Option<Word>> {
    payload(vm, args, variant)?
        .map(|payload| vm.deep_clone(payload, 0))
        .transpose()
}

fn child(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    variant: &str,
    pick: impl FnOnce(Word) -> Option<Word>,
) -> Outcome<Option<Word>> {
    let found = payload(vm, args, variant)?.and_then(|(container, _)| pick(container));
    found
        .map(|child| vm.deep_clone((child, args.typed(0).1), 0))
        .transpose()
}
