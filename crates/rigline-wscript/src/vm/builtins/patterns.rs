//! The `regex` module.

use std::rc::Rc;

use foldhash::HashMap;
use regex::Regex;

use super::Native::{self, Optional, Plain};
use super::{Args, Vm};
use crate::limits::roomy;
use crate::vm::memory::Word;
use crate::vm::trap::{Outcome, Trap};

/// The patterns that a run has compiled lately.
#[derive(Default)]
pub struct Patterns(HashMap<Box<str>, Rc<Regex>>);

impl Patterns {
    const KEPT: usize = 64;

    fn get(&mut self, pattern: &str) -> Outcome<Rc<Regex>> {
        if let Some(known) = self.0.get(pattern) {
            return Ok(Rc::clone(known));
        }
        if self.0.len() == Self::KEPT {
            self.0.clear();
        }
        let compiled = Rc::new(roomy(|| Regex::new(pattern)).map_err(Trap::from)?);
        self.0.insert(pattern.into(), Rc::clone(&compiled));
        Ok(compiled)
    }
}

pub(super) fn function(name: &str) -> Option<Native> {
    Some(match name {
        "is_match" => {
            Plain(|vm, args| Ok(vm.patterns.get(args.str(0))?.is_match(args.str(1)).into()))
        }
        "find" => Optional(|vm, args| {
            let found = vm.patterns.get(args.str(0))?.find(args.str(1));
            found
                .map(|found| vm.heap.part_of(args.text(1), found.as_str()))
                .transpose()
        }),
        "find_all" => Plain(|vm, args| {
            let pattern = vm.patterns.get(args.str(0))?;
            vm.list_of_parts(
                args.text(1),
                pattern.find_iter(args.str(1)).map(|found| found.as_str()),
            )
        }),
        "split" => Plain(|vm, args| {
            let pattern = vm.patterns.get(args.str(0))?;
            vm.list_of_parts(args.text(1), pattern.split(args.str(1)))
        }),
        "captures" => Optional(|vm, args| {
            let Some(groups) = vm.patterns.get(args.str(0))?.captures(args.str(1)) else {
                return Ok(None);
            };
            vm.list_of_parts(
                args.text(1),
                groups
                    .iter()
                    .map(|group| group.map_or("", |group| group.as_str())),
            )
            .map(Some)
        }),
        "replace" => Plain(replace),
        _ => return None,
    })
}

fn replace(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    let (pattern, text, with) = (vm.patterns.get(args.str(0))?, args.str(1), args.str(2));
    let (mut out, mut done, references) = (String::new(), 0, with.matches('$').count());
    for groups in pattern.captures_iter(text) {
        let found = groups.get_match();
        vm.heap
            .admit_text(out.len() + with.len() + references.saturating_mul(found.len()))?;
        vm.poll()?;
        out += &text[done..found.start()];
        groups.expand(with, &mut out);
        done = found.end();
    }
    vm.heap.text(&(out + &text[done..]))
}
