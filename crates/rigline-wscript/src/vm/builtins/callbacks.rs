//! The methods of `List` and `Map` that take a function. Each walks a snapshot.

use super::Native::{self, Optional, Plain};
use super::{Args, Vm};
use crate::limits::deeper;
use crate::vm::memory::{List, Word};
use crate::vm::trap::Outcome;

pub(super) fn list_method(name: &str) -> Option<Native> {
    Some(match name {
        "map" => Plain(|vm, args| {
            walk(vm, args, |vm, items| {
                gather(vm, args, items.iter().map(|&item| [item]))
            })
        }),
        "map_indexed" => Plain(|vm, args| {
            walk(vm, args, |vm, items| {
                gather(
                    vm,
                    args,
                    items
                        .iter()
                        .enumerate()
                        .map(|(index, &item)| [index.into(), item]),
                )
            })
        }),
        "zip_with" => Plain(|vm, args| {
            let others = vm.snapshot(args.list(1))?;
            let zipped = walk(vm, args, |vm, items| {
                gather(
                    vm,
                    args,
                    items
                        .iter()
                        .zip(others.items())
                        .map(|(&item, &mut other)| [item, other]),
                )
            });
            vm.heap.release(others.into());
            zipped
        }),
        "fold" => Plain(fold),
        "filter" => Plain(|vm, args| {
            let kept = vm.heap.list(args.list(0).is_shared(), 0)?;
            each_passing(vm, args, |vm, item| {
                vm.heap.push(kept, item.retained_if(kept.is_shared()))
            })?;
            Ok(kept.into())
        }),
        "count" => Plain(|vm, args| each_passing(vm, args, |_, _| Ok(())).map(Word::from)),
        "any" => Plain(|vm, args| {
            Ok(first_giving(vm, args, true, |_, item| item)?
                .is_some()
                .into())
        }),
        "all" => Plain(|vm, args| {
            Ok(first_giving(vm, args, false, |_, item| item)?
                .is_none()
                .into())
        }),
        "find" => Optional(|vm, args| {
            first_giving(vm, args, true, |_, item| {
                item.retained_if(args.list(0).is_shared())
            })
        }),
        "position" => Optional(|vm, args| first_giving(vm, args, true, |index, _| index.into())),
        "sort_by" => Plain(|vm, args| {
            let order = args.word(1);
            deeper(|| {
                vm.sort_with(args.list(0), |vm, a, b| {
                    Ok(vm.call_closure(order, &[a, b])?.int() > 0)
                })
            })
        }),
        _ => return None,
    })
}

pub(super) fn map_method(name: &str) -> Option<Native> {
    Some(match name {
        "each" => Plain(|vm, args| {
            walk_entries(vm, args, |vm, keys, values| {
                entries(keys, values)
                    .try_fold(Word::UNIT, |_, entry| vm.call_closure(args.word(1), &entry))
            })
        }),
        "map" => Plain(|vm, args| {
            walk_entries(vm, args, |vm, keys, values| {
                gather(vm, args, entries(keys, values))
            })
        }),
        "filter" => Plain(|vm, args| {
            walk_entries(vm, args, |vm, keys, values| {
                let kept = vm.heap.map(keys.is_shared(), values.is_shared());
                for [key, value] in entries(keys, values) {
                    if vm.call_closure(args.word(1), &[key, value])?.bool() {
                        vm.heap
                            .put(kept.table(), key, value.retained_if(values.is_shared()))?;
                    }
                }
                Ok(kept)
            })
        }),
        _ => return None,
    })
}

fn walk<T>(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    visit: impl FnOnce(&mut Vm<'_>, &[Word]) -> Outcome<T>,
) -> Outcome<T> {
    let snapshot = vm.snapshot(args.list(0))?;
    let result = deeper(|| visit(vm, snapshot.items()))?;
    vm.heap.release(snapshot.into());
    Ok(result)
}

fn walk_entries(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    visit: impl FnOnce(&mut Vm<'_>, List, List) -> Outcome<Word>,
) -> Outcome<Word> {
    let (keys, values) = (vm.keys(args.word(0))?, vm.values(args.word(0))?);
    let result = deeper(|| visit(vm, keys, values))?;
    vm.heap.release(keys.into());
    vm.heap.release(values.into());
    Ok(result)
}

fn entries(keys: List, values: List) -> impl ExactSizeIterator<Item = [Word; 2]> {
    keys.items()
        .iter()
        .zip(values.items())
        .map(|(&key, &mut value)| [key, value])
}

/// Lists what the last argument returns for each set of inputs. Its result is the last type
/// argument.
fn gather<const N: usize>(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    inputs: impl ExactSizeIterator<Item = [Word; N]>,
) -> Outcome<Word> {
    let function = args.word(args.site.args.len() - 1);
    let results = vm.heap.list(
        vm.is_shared(args.site.actual[args.site.actual.len() - 1]),
        inputs.len(),
    )?;
    for input in inputs {
        let result = vm.call_closure(function, &input)?;
        vm.heap.push(results, result)?;
    }
    Ok(results.into())
}

fn fold(vm: &mut Vm<'_>, args: Args<'_>) -> Outcome<Word> {
    let (shared, step) = (vm.is_shared(args.site.actual[1]), args.word(2));
    walk(vm, args, |vm, items| {
        items
            .iter()
            .try_fold(args.word(1).retained_if(shared), |so_far, &item| {
                let next = vm.call_closure(step, &[so_far, item])?;
                vm.heap.release_if(shared, so_far);
                Ok(next)
            })
    })
}

/// Visits the elements that pass the test, and counts them.
fn each_passing(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    visit: impl Fn(&mut Vm<'_>, Word) -> Outcome<()>,
) -> Outcome<usize> {
    let test = args.word(1);
    walk(vm, args, |vm, items| {
        items.iter().try_fold(0, |count, &item| {
            if vm.call_closure(test, &[item])?.bool() {
                visit(vm, item).map(|()| count + 1)
            } else {
                Ok(count)
            }
        })
    })
}

fn first_giving(
    vm: &mut Vm<'_>,
    args: Args<'_>,
    answer: bool,
    pick: impl FnOnce(usize, Word) -> Word,
) -> Outcome<Option<Word>> {
    let test = args.word(1);
    walk(vm, args, |vm, items| {
        for (index, &item) in items.iter().enumerate() {
            if vm.call_closure(test, &[item])?.bool() == answer {
                return Ok(Some(pick(index, item)));
            }
        }
        Ok(None)
    })
}
