//! The methods of `List` and `Map` that take no function.

use std::cmp::Ordering;

use super::Native::{self, Optional, Plain};
use super::{Args, Vm, clamped};
use crate::types::{Head, Ty};
use crate::vm::memory::{List, Word};
use crate::vm::trap::{Outcome, Trap};

pub(super) fn list_method(name: &str) -> Option<Native> {
    Some(match name {
        "first" => Optional(|_, args| Ok(held(args.list(0), args.list(0).items().first()))),
        "last" => Optional(|_, args| Ok(held(args.list(0), args.list(0).items().last()))),
        "insert" => Plain(|vm, args| {
            let list = args.list(0);
            let at = index_below(args, list.len() + 1)?;
            vm.heap
                .push(list, args.word(2).retained_if(list.is_shared()))?;
            list.items()[at..].rotate_right(1);
            Ok(Word::UNIT)
        }),
        "remove" => Plain(|_, args| {
            let list = args.list(0);
            list.items()[index_below(args, list.len())?..].rotate_left(1);
            Ok(list.pop().unwrap_or_default())
        }),
        "clear" => Plain(|vm, args| Ok(vm.empty(args.list(0)))),
        "reverse" => Plain(|_, args| {
            args.list(0).items().reverse();
            Ok(Word::UNIT)
        }),
        "contains" => Plain(|vm, args| Ok(index_of(vm, args)?.is_some().into())),
        "index_of" => Optional(index_of),
        "sort" => Plain(sort),
        "min" => Optional(|vm, args| extreme(vm, args, Ordering::Less)),
        "max" => Optional(|vm, args| extreme(vm, args, Ordering::Greater)),
        "sum" => Plain(|_, args| {
            let items = args.list(0).items().iter();
            Ok(match args.site.actual[0] {
                Ty::FLOAT => items.fold(0.0, |sum, item| sum + item.float()).into(),
                _ => items
                    .fold(0_i64, |sum, item| sum.wrapping_add(item.int()))
                    .into(),
            })
        }),
        "join" => Plain(|vm, args| {
            vm.join(
                args.list(0).items().iter().map(|item| item.text().as_str()),
                args.str(1),
            )
        }),
        "slice" => Plain(|vm, args| {
            let list = args.list(0);
            let part = &list.items()[clamped(args.int(1), args.int(2), list.len())];
            vm.heap
                .list_of(list.is_shared(), part.iter().copied())
                .map(Word::from)
        }),
        "concat" => Plain(|vm, args| {
            let items = |list: List| (0..list.len()).map(move |index| list.items()[index]);
            vm.heap
                .list_of(
                    args.list(0).is_shared(),
                    items(args.list(0)).chain(items(args.list(1))),
                )
                .map(Word::from)
        }),
        "clone" => return super::prelude::function(name),
        _ => return None,
    })
}

pub(super) fn map_method(name: &str) -> Option<Native> {
    Some(match name {
        "len" => Plain(|_, args| Ok(args.table().len().into())),
        "is_empty" => Plain(|_, args| Ok((args.table().len() == 0).into())),
        "remove" => Optional(|vm, args| {
            let removed = args.table().remove(args.word(1));
            Ok(removed
                .inspect(|entry| vm.heap.release_if(args.table().text_keys, entry.key))
                .map(|entry| entry.value))
        }),
        "clear" => Plain(|vm, args| {
            vm.heap.clear(args.table());
            Ok(Word::UNIT)
        }),
        "keys" => Plain(|vm, args| vm.keys(args.word(0)).map(Word::from)),
        "values" => Plain(|vm, args| vm.values(args.word(0)).map(Word::from)),
        "clone" => return super::prelude::function(name),
        _ => return None,
    })
}

impl Vm<'_> {
    pub(super) fn keys(&mut self, map: Word) -> Outcome<List> {
        self.heap.list_of(
            map.table().text_keys,
            map.table().ordered().iter().map(|entry| entry.key),
        )
    }

    pub(super) fn values(&mut self, map: Word) -> Outcome<List> {
        self.heap.list_of(
            map.table().shared_values,
            map.table().ordered().iter().map(|entry| entry.value),
        )
    }

    /// A copy that script code cannot change while it is walked.
    pub(super) fn snapshot(&mut self, list: List) -> Outcome<List> {
        self.heap
            .list_of(list.is_shared(), list.items().iter().copied())
    }

    fn empty(&mut self, list: List) -> Word {
        while let Some(item) = list.pop() {
            self.heap.release_if(list.is_shared(), item);
        }
        Word::UNIT
    }

    /// A stable sort by an order that may fault, change the list or contradict itself.
    pub(super) fn sort_with(
        &mut self,
        list: List,
        mut is_greater: impl FnMut(&mut Self, Word, Word) -> Outcome<bool>,
    ) -> Outcome<Word> {
        let snapshot = self.snapshot(list)?;
        let mut sorted = snapshot.items().to_vec();
        merge_sort(&mut sorted, &mut Vec::new(), &mut |a, b| {
            is_greater(self, a, b)
        })?;
        self.empty(list);
        sorted
            .into_iter()
            .try_for_each(|item| self.heap.push(list, item.retained_if(list.is_shared())))?;
        self.heap.release(snapshot.into());
        Ok(Word::UNIT)
    }
}

fn held(list: List, item: Option<&Word>) -> Option<Word> {
    item.map(|item| item.retained_if(list.is_shared()))
}

fn index_below(args: Args<'_>, bound: usize) -> Outcome<usize> {
    let index = args.int(1);
    Ok(usize::try_from(index)
        .ok()
        .filter(|&at| at < bound)
        .ok_or_else(|| Trap::BadIndex {
            index,
            len: args.list(0).len(),
        })?)
}

fn index_of(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Option<Word>> {
    let (list, (wanted, ty)) = (args.list(0), args.typed(1));
    if let Ty::INT | Ty::CHAR | Ty::BOOL = ty {
        return Ok(list
            .items()
            .iter()
            .position(|&item| item == wanted)
            .map(Word::from));
    }
    let mut index = 0_usize;
    while let Some(item) = list.get(index.into()) {
        if vm.equal((item, ty), wanted, 0)? {
            return Ok(Some(index.into()));
        }
        index += 1;
    }
    Ok(None)
}

fn extreme(vm: &mut Vm<'_>, args: Args<'_>, better: Ordering) -> Outcome<Option<Word>> {
    let items = vm.snapshot(args.list(0))?;
    let mut best = items.items().first();
    for item in items.items().iter().skip(1) {
        if vm.compare((*item, args.site.actual[0]), *best.unwrap_or(item), 0)? == better {
            best = Some(item);
        }
    }
    let best = held(items, best);
    vm.heap.release(items.into());
    Ok(best)
}

fn sort(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    let (list, ty) = (args.list(0), args.site.actual[0]);
    match vm.model.backing(vm.types.head(ty)) {
        Head::Int | Head::Char | Head::Bool => list.items().sort_unstable_by_key(|item| item.int()),
        Head::Float => list
            .items()
            .sort_unstable_by(|a, b| a.float().total_cmp(&b.float())),
        Head::String => list.items().sort_by(|a, b| a.text().compare(b.text())),
        _ => {
            return vm.sort_with(list, |vm, a, b| {
                vm.compare((a, ty), b, 0).map(Ordering::is_gt)
            });
        }
    }
    Ok(Word::UNIT)
}

/// The standard library's sort cannot stop for a fault, and may panic if the order is not total.
fn merge_sort(
    items: &mut [Word],
    spare: &mut Vec<Word>,
    is_greater: &mut impl FnMut(Word, Word) -> Outcome<bool>,
) -> Outcome<()> {
    let middle = items.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut items[..middle], spare, is_greater)?;
    merge_sort(&mut items[middle..], spare, is_greater)?;
    if middle > 4 && !is_greater(items[middle - 1], items[middle])? {
        return Ok(());
    }
    spare.clear();
    spare.extend_from_slice(&items[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle && right < items.len() {
        let take_right = is_greater(spare[left], items[right])?;
        items[left + right - middle] =
            std::hint::select_unpredictable(take_right, items[right], spare[left]);
        (left, right) = (
            left + usize::from(!take_right),
            right + usize::from(take_right),
        );
    }
    items[left + right - middle..right].copy_from_slice(&spare[left..]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn merge_sort_is_stable(numbers in prop::collection::vec(0..200_u64, 0..80)) {
            let mut sorted: Vec<Word> = numbers.into_iter().map(Word).collect();
            let mut expected = sorted.clone();
            expected.sort_by_key(|n| n.0 / 10);
            let mut by_tens = |a: Word, b: Word| Ok(a.0 / 10 > b.0 / 10);
            prop_assert!(merge_sort(&mut sorted, &mut Vec::new(), &mut by_tens).is_ok());
            prop_assert_eq!(sorted, expected);
        }
    }
}
