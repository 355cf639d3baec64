//! Moving values, and working on records, lists, maps and strings.
//!
//! `RETAIN` makes a result a counted reference rather than a borrowed one. `SHARED` says that the
//! value being overwritten is an object. A value that is stored hands its reference over.

use super::*;
use crate::vm::memory::ShapeId;
use crate::vm::trap::{Outcome, Trap};

handlers! { |ip, frame, vm, fuel|
    pub fn load[const RETAIN: bool] {
        give(Word(ip.imm).retained_if(RETAIN), ip, frame, vm, fuel)
    }

    /// Gives the object of a named function, whose code is in register `b`.
    pub fn load_function {
        let function = Word(ip.imm);
        function.object().set(0, frame.get(ip.b));
        give(function.retained(), ip, frame, vm, fuel)
    }

    pub fn copy[const RETAIN: bool] {
        give(frame.get(ip.b).retained_if(RETAIN), ip, frame, vm, fuel)
    }

    /// Copies registers `a`, `b` and `c`, or the first `N` of them, to neighbouring registers.
    pub fn copy_several[const N: usize] {
        (ip.out..)
            .zip(&[ip.a, ip.b, ip.c][..N])
            .for_each(|(to, &from)| frame.set(to, frame.get(from)));
        next(ip, frame, vm, fuel)
    }

    pub fn release {
        release_then_next(frame.get(ip.b), ip, frame, vm, fuel)
    }

    /// Moves register `b` to a variable that holds an object.
    pub fn replace {
        let old = frame.get(ip.out);
        frame.set(ip.out, frame.get(ip.b));
        release_then_next(old, ip, frame, vm, fuel)
    }

    /// Builds a record of shape `imm` from registers `a`, `b` and `c`, or the first `N` of them.
    pub fn new_small[const N: usize] {
        let Some(record) = vm.heap.allocate_quickly(ShapeId(ip.imm as u16), N) else {
            return make_room(ip, frame, vm, fuel, N);
        };
        [ip.a, ip.b, ip.c][..N]
            .iter()
            .enumerate()
            .for_each(|(slot, &reg)| record.set(slot, frame.get(reg)));
        give(record, ip, frame, vm, fuel)
    }

    /// Builds a record of shape `imm` from the `a` registers that start at `b`.
    pub fn new_record {
        let record = vm.heap.allocate(ShapeId(ip.imm as u16), ip.a as usize);
        (0..ip.a).for_each(|slot| record.set(slot as usize, frame.get(ip.b + slot)));
        give(record, ip, frame, vm, fuel)
    }

    pub fn get_field[const RETAIN: bool] {
        give(
            frame
                .get(ip.b)
                .object()
                .get(ip.a as usize)
                .retained_if(RETAIN),
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Copies `c` fields of register `b`, starting at field `a`.
    pub fn get_fields {
        let record = frame.get(ip.b).object();
        for offset in 0..ip.c {
            frame.set(ip.out + offset, record.get((ip.a + offset) as usize));
        }
        next(ip, frame, vm, fuel)
    }

    pub fn set_field[const SHARED: bool] {
        let old = frame
            .get(ip.b)
            .object()
            .swap(ip.a as usize, frame.get(ip.c));
        if SHARED {
            release_then_next(old, ip, frame, vm, fuel)
        } else {
            next(ip, frame, vm, fuel)
        }
    }

    /// Builds a list with room for `c` from the `a` registers that start at `b`.
    pub fn new_list[const SHARED: bool] {
        let list = attempt!(vm.heap.list(SHARED, ip.c as usize), ip, frame, vm);
        (0..ip.a).for_each(|index| _ = list.push_within_capacity(frame.get(ip.b + index)));
        give(list, ip, frame, vm, fuel)
    }

    /// Element `c` of list `b`.
    pub fn get_element[const RETAIN: bool] {
        let (list, index) = (frame.get(ip.b), frame.get(ip.c));
        let Some(item) = list.list().get(index) else {
            return bad_index(ip, frame, vm, list, index);
        };
        give(item.retained_if(RETAIN), ip, frame, vm, fuel)
    }

    /// The element of list `b` at the constant `imm`, or that far from register `c` if `RELATIVE`.
    pub fn get_element_at[const RETAIN: bool, const RELATIVE: bool] {
        let (list, index) = (
            frame.get(ip.b),
            Word(if RELATIVE {
                frame.get(ip.c).0.wrapping_add(ip.imm)
            } else {
                ip.imm
            }),
        );
        let Some(item) = list.list().get(index) else {
            return bad_index(ip, frame, vm, list, index);
        };
        give(item.retained_if(RETAIN), ip, frame, vm, fuel)
    }

    /// Sets element `c` of list `b` to register `a`.
    pub fn set_element[const SHARED: bool] {
        let (list, index) = (frame.get(ip.b), frame.get(ip.c));
        let Some(slot) = list.list().items().get_mut(index.0 as usize) else {
            return bad_index(ip, frame, vm, list, index);
        };
        let old = std::mem::replace(slot, frame.get(ip.a));
        if SHARED {
            release_then_next(old, ip, frame, vm, fuel)
        } else {
            next(ip, frame, vm, fuel)
        }
    }

    /// Like the other optional operations, it sets register `a`, or jumps if there is no value.
    pub fn try_element[const RETAIN: bool] {
        let item = frame.get(ip.b).list().get(frame.get(ip.c));
        offer(
            item.map(|item| item.retained_if(RETAIN)),
            ip,
            frame,
            vm,
            fuel,
        )
    }

    pub fn pop {
        offer(frame.get(ip.b).list().pop(), ip, frame, vm, fuel)
    }

    pub fn push {
        if frame.get(ip.b).list().push_within_capacity(frame.get(ip.c)) {
            next(ip, frame, vm, fuel)
        } else {
            grow_and_push(ip, frame, vm, fuel)
        }
    }

    #[inline(never)]
    fn grow_and_push {
        attempt!(
            vm.heap.push(frame.get(ip.b).list(), frame.get(ip.c)),
            ip,
            frame,
            vm
        );
        tend_then_next(ip, frame, vm, fuel)
    }

    /// Follows work whose time or memory the fuel does not reflect.
    #[inline(always)]
    fn tend_then_next {
        if vm.needs_tending() {
            attempt!(vm.tend(), ip, frame, vm);
        }
        next(ip, frame, vm, fuel)
    }

    pub fn new_map {
        give(vm.heap.map(ip.a != 0, ip.b != 0), ip, frame, vm, fuel)
    }

    /// The value of map `b` at key `c`.
    pub fn try_entry[const TEXT: bool, const RETAIN: bool] {
        let value = frame.get(ip.b).table().find::<TEXT>(frame.get(ip.c));
        offer(
            value.map(|value| value.retained_if(RETAIN)),
            ip,
            frame,
            vm,
            fuel,
        )
    }

    pub fn has_entry[const TEXT: bool] {
        give(
            frame
                .get(ip.b)
                .table()
                .find::<TEXT>(frame.get(ip.c))
                .is_some(),
            ip,
            frame,
            vm,
            fuel,
        )
    }

    /// Sets key `c` of map `b` to register `a`.
    pub fn set_entry[const TEXT: bool] {
        attempt!(
            insert::<TEXT>(vm, frame.get(ip.b), frame.get(ip.c), frame.get(ip.a)),
            ip,
            frame,
            vm
        );
        next(ip, frame, vm, fuel)
    }

    pub fn concat {
        frame.set(
            ip.out,
            attempt!(
                vm.heap
                    .concat(frame.get(ip.b).text(), frame.get(ip.c).text()),
                ip,
                frame,
                vm
            ),
        );
        tend_then_next(ip, frame, vm, fuel)
    }

    /// Adds string `c` to the string variable `b`.
    pub fn append {
        frame.set(
            ip.b,
            attempt!(
                vm.heap
                    .append(frame.get(ip.b).text(), frame.get(ip.c).text()),
                ip,
                frame,
                vm
            ),
        );
        tend_then_next(ip, frame, vm, fuel)
    }

    /// Adds string `c` to field `a` of register `b`.
    pub fn append_to_field {
        let (record, slot) = (frame.get(ip.b).object(), ip.a as usize);
        record.set(
            slot,
            attempt!(
                vm.heap
                    .append(record.get(slot).text(), frame.get(ip.c).text()),
                ip,
                frame,
                vm
            ),
        );
        tend_then_next(ip, frame, vm, fuel)
    }

    pub fn list_length {
        give(frame.get(ip.b).list().len(), ip, frame, vm, fuel)
    }

    pub fn list_is_empty {
        give(frame.get(ip.b).list().len() == 0, ip, frame, vm, fuel)
    }

    pub fn text_length {
        give(frame.get(ip.b).text().char_count(), ip, frame, vm, fuel)
    }
}

#[inline(always)]
fn offer(value: Option<Word>, ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64) -> Exit {
    let Some(value) = value else {
        return jump(ip, frame, vm, fuel);
    };
    frame.set(ip.a, value);
    next(ip, frame, vm, fuel)
}

#[inline(never)]
fn insert<const TEXT: bool>(vm: &mut Vm<'_>, map: Word, key: Word, value: Word) -> Outcome<()> {
    vm.heap.insert::<TEXT>(map.table(), key, value)
}

/// Frees up a slot of the size that the instruction needs, and runs it again.
#[cold]
#[inline(never)]
fn make_room(ip: Ip, frame: Frame, vm: &mut Vm<'_>, fuel: i64, fields: usize) -> Exit {
    let spare = vm.heap.allocate(ShapeId::NONE, fields);
    vm.heap.release(spare.into());
    go(ip, frame, vm, fuel)
}

#[cold]
#[inline(never)]
pub(super) fn bad_index(ip: Ip, frame: Frame, vm: &mut Vm<'_>, list: Word, index: Word) -> Exit {
    vm.fail(
        ip,
        frame,
        Trap::BadIndex {
            index: index.int(),
            len: list.list().len(),
        }
        .into(),
    )
}
