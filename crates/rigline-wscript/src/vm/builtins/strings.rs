//! The methods of `string`.

use super::Native::{self, Optional, Plain};
use super::{Args, Vm, clamped};
use crate::limits::REPEAT_BYTES;
use crate::vm::memory::{Text, Word};
use crate::vm::trap::{Outcome, Trap};

pub(super) fn method(name: &str) -> Option<Native> {
    Some(match name {
        "bytes_len" => Plain(|_, args| Ok(args.text(0).len().into())),
        "is_empty" => Plain(|_, args| Ok(args.str(0).is_empty().into())),
        "chars" => Plain(|vm, args| {
            vm.heap
                .list_of(false, args.str(0).chars().map(Word::from))
                .map(Word::from)
        }),
        "trim" => Plain(|vm, args| vm.heap.part_of(args.text(0), args.str(0).trim())),
        "trim_start" => Plain(|vm, args| vm.heap.part_of(args.text(0), args.str(0).trim_start())),
        "trim_end" => Plain(|vm, args| vm.heap.part_of(args.text(0), args.str(0).trim_end())),
        "to_upper" => Plain(|vm, args| vm.heap.text(&args.str(0).to_uppercase())),
        "to_lower" => Plain(|vm, args| vm.heap.text(&args.str(0).to_lowercase())),
        "starts_with" => Plain(|_, args| Ok(args.str(0).starts_with(args.str(1)).into())),
        "ends_with" => Plain(|_, args| Ok(args.str(0).ends_with(args.str(1)).into())),
        "contains" => Plain(|_, args| Ok(search(args.str(0), args.str(1)).is_some().into())),
        "find" => Optional(|_, args| {
            let text = args.str(0);
            Ok(search(text, args.str(1)).map(|at| {
                if args.text(0).is_ascii() {
                    at
                } else {
                    text[..at].chars().count()
                }
                .into()
            }))
        }),
        "split" => Plain(split),
        "replace" => Plain(replace),
        "slice" => Plain(slice),
        "repeat" => Plain(|vm, args| vm.heap.text(&repeated(args.str(0), args.int(1))?)),
        "pad_left" => Plain(|vm, args| vm.heap.text(&(padding(args)? + args.str(0)))),
        "pad_right" => Plain(|vm, args| vm.heap.text(&(args.str(0).to_owned() + &padding(args)?))),
        "parse_int" => {
            Optional(|_, args| Ok(args.str(0).trim().parse::<i64>().ok().map(Word::from)))
        }
        "parse_float" => {
            Optional(|_, args| Ok(args.str(0).trim().parse::<f64>().ok().map(Word::from)))
        }
        _ => return None,
    })
}

/// The byte offset of the first occurrence. Short texts are not worth preparing a searcher for.
#[inline]
fn search(text: &str, needle: &str) -> Option<usize> {
    let (text, needle) = (text.as_bytes(), needle.as_bytes());
    match *needle {
        [] => Some(0),
        [only] if text.len() < 16 => text.iter().position(|&byte| byte == only),
        [only] => memchr::memchr(only, text),
        [first, ..] if text.len() < 256 => {
            memchr::memchr_iter(first, text).find(|&at| text[at..].starts_with(needle))
        }
        _ => memchr::memmem::find(text, needle),
    }
}

/// The stretches between occurrences of a separator that is not empty.
fn pieces<'t>(text: &'t str, separator: &str) -> impl Iterator<Item = &'t str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = search(text, separator);
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn split(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    match args.str(1) {
        "" => vm.list_of_parts(args.text(0), args.str(0).split_inclusive(|_| true)),
        separator => vm.list_of_parts(args.text(0), pieces(args.str(0), separator)),
    }
}

impl Vm<'_> {
    #[inline]
    pub(super) fn list_of_parts<'t>(
        &mut self,
        whole: Text,
        parts: impl Iterator<Item = &'t str>,
    ) -> Outcome<Word> {
        let list = self.heap.list(true, 12)?;
        for part in parts {
            let part = self.heap.part_of(whole, part)?;
            self.heap.push(list, part)?;
        }
        Ok(list.into())
    }
}

fn replace(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    let (text, from, to) = (args.str(0), args.str(1), args.str(2));
    if from.is_empty() {
        vm.heap
            .admit_text((args.text(0).char_count() + 1).saturating_mul(to.len()))?;
        return vm.heap.text(&text.replace(from, to));
    }
    vm.join(pieces(text, from), to)
}

impl Vm<'_> {
    pub(super) fn join<'t>(
        &mut self,
        parts: impl Iterator<Item = &'t str>,
        separator: &str,
    ) -> Outcome<Word> {
        self.scratch.clear();
        for (index, part) in parts.enumerate() {
            if index > 0 && !separator.is_empty() {
                self.scratch += separator;
            }
            self.scratch += part;
            self.heap.admit_text(self.scratch.len())?;
        }
        self.heap.text(&self.scratch)
    }
}

fn slice(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    let (whole, text) = (args.text(0), args.str(0));
    let range = clamped(args.int(1), args.int(2), text.len());
    if whole.is_ascii() {
        return vm.heap.part_of(whole, &text[range]);
    }
    let offset = |text: &str, chars| {
        text.char_indices()
            .nth(chars)
            .map_or(text.len(), |(at, _)| at)
    };
    let rest = &text[offset(text, range.start)..];
    vm.heap.part_of(whole, &rest[..offset(rest, range.len())])
}

fn repeated(text: &str, times: i64) -> Outcome<String> {
    let times = times.max(0) as usize;
    if text.len().saturating_mul(times) > REPEAT_BYTES {
        Err(Trap::StringTooLong(REPEAT_BYTES >> 20).into())
    } else {
        Ok(text.repeat(times))
    }
}

fn padding(args: Args<'_>) -> Outcome<String> {
    let fill = args.str(2).chars().next().unwrap_or(' ');
    repeated(
        fill.encode_utf8(&mut [0; 4]),
        args.int(1).saturating_sub(args.text(0).char_count() as i64),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn pieces_agree_with_the_standard_library(text in "[abé]{0,300}", separator in "[abé]{1,3}") {
            prop_assert!(super::pieces(&text, &separator).eq(text.split(&separator)));
        }
    }
}
