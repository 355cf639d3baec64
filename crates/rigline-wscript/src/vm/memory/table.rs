//! The table behind a map: found by hash, and put in key order only when someone walks it.

use super::{Object, Word};

const END: u32 = u32::MAX;

pub struct Table {
    entries: Vec<Entry>,
    /// The first entry of each chain. The length is zero or a power of two, and bounds `entries`.
    chains: Box<[u32]>,
    pub text_keys: bool,
    pub shared_values: bool,
    in_order: bool,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub key: Word,
    pub value: Word,
    hash: u32,
    next: u32,
}

impl Table {
    pub(super) fn new(text_keys: bool, shared_values: bool) -> Self {
        Table {
            entries: Vec::new(),
            chains: Box::default(),
            text_keys,
            shared_values,
            in_order: true,
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn find<const TEXT: bool>(&mut self, key: Word) -> Option<&mut Word> {
        let at = self.position::<TEXT>(key)?;
        self.entries.get_mut(at).map(|entry| &mut entry.value)
    }

    pub fn get(&mut self, key: Word) -> Option<Word> {
        if self.text_keys {
            self.find::<true>(key)
        } else {
            self.find::<false>(key)
        }
        .copied()
    }

    #[inline(always)]
    fn position<const TEXT: bool>(&self, key: Word) -> Option<usize> {
        let hash = hash::<TEXT>(key);
        let mut at = *self.chains.get(self.chain(hash))? as usize;
        loop {
            let entry = self.entries.get(at)?;
            if entry.key == key || TEXT && entry.hash == hash && entry.key.text().equals(key.text())
            {
                return Some(at);
            }
            at = entry.next as usize;
        }
    }

    fn chain(&self, hash: u32) -> usize {
        hash as usize & self.chains.len().wrapping_sub(1)
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() * 2 >= self.chains.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.chains.len() * (size_of::<u32>() + size_of::<Entry>() / 2)
    }

    #[inline(never)]
    pub(super) fn grow(&mut self) {
        let chains = (self.chains.len() * 2).max(8);
        self.entries.reserve_exact(chains / 2 - self.entries.len());
        self.chains = vec![END; chains].into();
        self.link_all();
    }

    /// Adds a key that is not there yet, to a table that is not full.
    #[inline(always)]
    pub(super) fn add<const TEXT: bool>(&mut self, key: Word, value: Word) {
        self.in_order &= self
            .entries
            .last()
            .is_none_or(|last| !TEXT && last.key.int() < key.int());
        let hash = hash::<TEXT>(key);
        let next = std::mem::replace(
            &mut self.chains[self.chain(hash)],
            self.entries.len() as u32,
        );
        self.entries.push(Entry {
            key,
            value,
            hash,
            next,
        });
    }

    /// Takes an entry out. Its references pass to the caller.
    pub fn remove(&mut self, key: Word) -> Option<Entry> {
        let at = if self.text_keys {
            self.position::<true>(key)
        } else {
            self.position::<false>(key)
        }?;
        let last = self.entries.len() - 1;
        self.redirect(at, self.entries[at].next);
        if at != last {
            self.redirect(last, at as u32);
            self.in_order = false;
        }
        Some(self.entries.swap_remove(at))
    }

    /// Makes the link that leads to entry `from` lead to `to`.
    fn redirect(&mut self, from: usize, to: u32) {
        let mut link = &mut self.chains[self.chain(self.entries[from].hash)];
        while *link as usize != from {
            let at = *link as usize;
            link = &mut self.entries[at].next;
        }
        *link = to;
    }

    /// The entries by ascending key.
    pub fn ordered(&mut self) -> &[Entry] {
        if !std::mem::replace(&mut self.in_order, true) {
            // A stable sort takes linear time when only a few entries are out of place.
            if self.text_keys {
                self.entries
                    .sort_by(|a, b| a.key.text().compare(b.key.text()));
            } else {
                self.entries.sort_by_key(|entry| entry.key.int());
            }
            self.chains.fill(END);
            self.link_all();
        }
        &self.entries
    }

    fn link_all(&mut self) {
        for at in 0..self.entries.len() {
            let chain = self.chain(self.entries[at].hash);
            self.entries[at].next = std::mem::replace(&mut self.chains[chain], at as u32);
        }
    }

    pub(super) fn each_reference(&self, mut visit: impl FnMut(Object)) {
        if self.text_keys {
            self.entries
                .iter()
                .for_each(|entry| visit(entry.key.object()));
        }
        if self.shared_values {
            self.entries
                .iter()
                .for_each(|entry| visit(entry.value.object()));
        }
    }
}

/// Runs of neighbouring ints stay neighbours, which the processor's cache rewards.
#[inline(always)]
fn hash<const TEXT: bool>(key: Word) -> u32 {
    if TEXT {
        key.text().hash()
    } else {
        mix(key.0 >> 6).wrapping_add(key.0) as u32
    }
}

/// Scatters bits. The address of a static differs from run to run, so keys cannot be picked to collide.
#[inline(always)]
pub(super) fn mix(bits: u64) -> u64 {
    static SALT: u8 = 0;
    let product = u128::from(bits ^ (&raw const SALT).addr() as u64) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::super::Heap;
    use super::*;

    proptest! {
        #[test]
        fn behaves_like_an_ordered_map(steps in prop::collection::vec((0..4_u8, -40..40_i64), 0..200), stride in 1..5000_i64) {
            let mut heap = Heap::new(1 << 20);
            let (table, mut model) = (heap.map(false, false).table(), BTreeMap::new());
            for (step, (action, key)) in steps.into_iter().enumerate() {
                let (key, value) = (key * stride, Word::from(step));
                match action {
                    0 => prop_assert_eq!(table.remove(key.into()).map(|entry| entry.value), model.remove(&key)),
                    1 => prop_assert!(table.ordered().iter().map(|entry| (entry.key.int(), entry.value)).eq(model.clone())),
                    _ => {
                        prop_assert_eq!(table.get(key.into()), model.insert(key, value));
                        prop_assert!(heap.put(table, key.into(), value).is_ok());
                    }
                }
            }
        }
    }
}
