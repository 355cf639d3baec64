//! Makes and grows strings, lists, maps and records.

use std::ptr;

use super::{Header, Heap, List, Object, ShapeId, Table, Text, Word};
use crate::host::AnyHandle;
use crate::limits::STRING_BYTES;
use crate::vm::trap::{Outcome, Trap};

impl Heap {
    pub fn text(&mut self, text: &str) -> Outcome<Word> {
        self.text_known(text, text.is_ascii())
    }

    /// A string that is cut from `whole`, which spares looking at it again.
    #[inline]
    pub fn part_of(&mut self, whole: Text, part: &str) -> Outcome<Word> {
        if part.len() == whole.len() {
            return Ok(Word::from(whole).retained());
        }
        self.text_known(part, whole.is_ascii() || part.is_ascii())
    }

    #[inline]
    fn text_known(&mut self, text: &str, ascii: bool) -> Outcome<Word> {
        let new = self.blank_text(text.len(), ascii)?;
        write_bytes(new, 0, text);
        Ok(new.into())
    }

    pub fn concat(&mut self, left: Text, right: Text) -> Outcome<Word> {
        let new = self.blank_text(
            left.len() + right.len(),
            left.is_ascii() && right.is_ascii(),
        )?;
        write_bytes(new, 0, left.as_str());
        write_bytes(new, left.len(), right.as_str());
        Ok(new.into())
    }

    /// Takes over a reference to `left`. If it is the only one, the string grows where it is.
    pub fn append(&mut self, left: Text, right: Text) -> Outcome<Word> {
        if !left.0.is_unique() || left.0 == right.0 {
            let joined = self.concat(left, right)?;
            self.release(left.into());
            return Ok(joined);
        }
        let (mut object, start, len) = (left.0, left.len(), left.len() + right.len());
        let words = len.div_ceil(8);
        if words >= Self::room(object) {
            self.admit_text(len)?;
            self.admit(len)?;
            object = self.enlarge(object, 2 + words + words / 2);
        }
        if words > start.div_ceil(8) {
            object.set(words, Word(0));
        }
        object.set(0, len.into());
        if !right.is_ascii() {
            object.update(|header| header.flags &= !Header::ASCII);
        }
        write_bytes(Text(object), start, right.as_str());
        Ok(object.into())
    }

    /// Faults unless a string of this many bytes could be made.
    #[inline]
    pub fn admit_text(&self, len: usize) -> Outcome<()> {
        if len > STRING_BYTES {
            Err(Trap::StringTooLong(STRING_BYTES >> 20).into())
        } else {
            self.admit(len)
        }
    }

    #[inline(always)]
    fn blank_text(&mut self, len: usize, ascii: bool) -> Outcome<Text> {
        let words = len.div_ceil(8);
        let object = match self.allocate_quickly(ShapeId::STRING, 1 + words) {
            Some(object) => object,
            None => self
                .admit_text(len)
                .map(|()| self.allocate(ShapeId::STRING, 1 + words))?,
        };
        object.set(words, Word(0));
        object.set(0, len.into());
        object.update(|header| header.flags = if ascii { Header::ASCII } else { 0 });
        Ok(Text(object))
    }

    /// An empty list with room for at least `capacity` elements.
    #[inline]
    pub fn list(&mut self, shared: bool, capacity: usize) -> Outcome<List> {
        const MOST_INLINE: usize = 16;
        let inline = if (1..=MOST_INLINE).contains(&capacity) {
            capacity
        } else {
            4
        };
        let list = List(self.allocate(
            if shared {
                ShapeId::SHARED_LIST
            } else {
                ShapeId::COPIED_LIST
            },
            List::INLINE + inline,
        ));
        list.0.set(0, Word(0));
        list.set_storage(list.0.slot(List::INLINE), inline);
        if capacity > inline {
            self.grow(list, capacity)?;
        }
        Ok(list)
    }

    /// A list of values that stay with their present owner too.
    pub fn list_of(&mut self, shared: bool, items: impl Iterator<Item = Word>) -> Outcome<List> {
        let list = self.list(shared, items.size_hint().0)?;
        items
            .into_iter()
            .try_for_each(|item| self.push(list, item.retained_if(shared)))?;
        Ok(list)
    }

    /// Takes over the reference to `value`.
    #[inline]
    pub fn push(&mut self, list: List, value: Word) -> Outcome<()> {
        while !list.push_within_capacity(value) {
            self.grow(list, (list.len() * 2).max(8))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn grow(&mut self, list: List, capacity: usize) -> Outcome<()> {
        self.admit((capacity - list.len()) * 8)?;
        let buffer = match list.buffer() {
            Some(buffer) => self.enlarge(buffer, capacity),
            None => {
                let buffer = self.allocate(ShapeId::BUFFER, capacity);
                list.items()
                    .iter()
                    .enumerate()
                    .for_each(|(index, &item)| buffer.set(index, item));
                buffer
            }
        };
        list.set_storage(buffer.slot(0), capacity);
        Ok(())
    }

    pub fn map(&mut self, text_keys: bool, shared_values: bool) -> Word {
        self.wrap(ShapeId::MAP, Table::new(text_keys, shared_values))
    }

    /// Takes over the reference to `value`, but not the one to `key`.
    #[inline(always)]
    pub fn insert<const TEXT: bool>(
        &mut self,
        table: &mut Table,
        key: Word,
        value: Word,
    ) -> Outcome<()> {
        if let Some(slot) = table.find::<TEXT>(key) {
            let old = std::mem::replace(slot, value);
            self.release_if(table.shared_values, old);
            return Ok(());
        }
        if table.is_full() {
            let before = table.bytes();
            self.admit(before)?;
            table.grow();
            self.bytes += table.bytes() - before;
        }
        table.add::<TEXT>(key.retained_if(TEXT), value);
        Ok(())
    }

    /// [`Self::insert`] for callers that do not know the kind of key.
    pub fn put(&mut self, table: &mut Table, key: Word, value: Word) -> Outcome<()> {
        if table.text_keys {
            self.insert::<true>(table, key, value)
        } else {
            self.insert::<false>(table, key, value)
        }
    }

    pub fn clear(&mut self, table: &mut Table) {
        let old = std::mem::replace(table, Table::new(table.text_keys, table.shared_values));
        self.bytes -= old.bytes();
        old.each_reference(|object| self.release(object.into()));
    }

    pub fn handle(&mut self, handle: AnyHandle) -> Word {
        self.wrap(ShapeId::HANDLE, handle)
    }

    /// A record that takes over the references among `fields`, each given with its position.
    pub fn record(
        &mut self,
        shape: ShapeId,
        fields: impl ExactSizeIterator<Item = (u32, Word)>,
    ) -> Object {
        let object = self.allocate(shape, fields.len());
        fields.for_each(|(slot, value)| object.set(slot as usize, value));
        object
    }
}

#[inline(always)]
fn write_bytes(into: Text, offset: usize, text: &str) {
    debug_assert!(offset + text.len() <= into.len());
    // SAFETY: the string has room for its length, and nothing else can see these bytes of it.
    unsafe {
        ptr::copy_nonoverlapping(
            text.as_ptr(),
            into.0.slot(1).cast::<u8>().add(offset),
            text.len(),
        )
    }
}
