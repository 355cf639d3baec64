//! The table behind a map: found by hash, and put in key order only when someone walks it.

use super::{Object, Word};

const END: u32 = u32::MAX;

pub struct Table {
    entries: Vec<Entry>,
    /// The length is zero or a prime, and bounds that of `entries`. Taking ints modulo a prime
    /// keeps neighbours together for the cache, and evenly spaced keys from colliding.
    chains: Box<[Chain]>,
    /// Turns that division into two multiplications.
    reciprocal: u64,
    pub text_keys: bool,
    pub shared_values: bool,
    in_order: bool,
}

#[derive(Clone, Copy)]
struct Chain {
    first: u32,
    /// A bit for each hash in the chain, so that most misses never touch the entries.
    filter: u32,
}

const EMPTY: Chain = Chain {
    first: END,
    filter: 0,
};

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
            reciprocal: 0,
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
        if !TEXT {
            // Ints that were added in sequence lie in sequence, and need no hash.
            let guess = key.0.wrapping_sub(self.entries.first()?.key.0) as usize;
            if self
                .entries
                .get(guess)
                .is_some_and(|entry| entry.key == key)
            {
                return Some(guess);
            }
        }
        let hash = hash::<TEXT>(key);
        let chain = self
            .chains
            .get(self.chain(hash))
            .filter(|chain| chain.filter & filter_bit(hash) != 0)?;
        let mut at = chain.first as usize;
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
        let fraction = self.reciprocal.wrapping_mul(hash.into());
        ((u128::from(fraction) * self.chains.len() as u128) >> 64) as usize
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() == self.chains.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.chains.len() * (size_of::<Chain>() + size_of::<Entry>())
    }

    #[inline(never)]
    pub(super) fn grow(&mut self) {
        let is_prime = |n: usize| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        let mut chains = (self.chains.len() * 2 + 1).max(5);
        while !is_prime(chains) {
            chains += 2;
        }
        self.entries.reserve_exact(chains - self.entries.len());
        self.chains = vec![EMPTY; chains].into();
        self.reciprocal = u64::MAX / chains as u64 + 1;
        self.link_all();
    }

    /// Adds a key that is not there yet, to a table that is not full.
    #[inline(always)]
    pub(super) fn add<const TEXT: bool>(&mut self, key: Word, value: Word) {
        self.in_order &= self
            .entries
            .last()
            .is_none_or(|last| !TEXT && last.key.int() < key.int());
        self.entries.push(Entry {
            key,
            value,
            hash: hash::<TEXT>(key),
            next: END,
        });
        self.link(self.entries.len() - 1);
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
        let mut link = &mut self.chains[self.chain(self.entries[from].hash)].first;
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
            self.chains.fill(EMPTY);
            self.link_all();
        }
        &self.entries
    }

    fn link_all(&mut self) {
        (0..self.entries.len()).for_each(|at| self.link(at));
    }

    #[inline(always)]
    fn link(&mut self, at: usize) {
        let hash = self.entries[at].hash;
        let chain = &mut self.chains[self.chain(hash)];
        chain.filter |= filter_bit(hash);
        self.entries[at].next = std::mem::replace(&mut chain.first, at as u32);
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

#[inline(always)]
fn filter_bit(hash: u32) -> u32 {
    1 << (hash.wrapping_mul(0x9e37_79b9) >> 27)
}

#[inline(always)]
fn hash<const TEXT: bool>(key: Word) -> u32 {
    if TEXT {
        key.text().hash()
    } else {
        mix(key.0 >> 32).wrapping_add(key.0) as u32
    }
}

/// Scatters bits. The address of a static differs from run to run, so strings cannot be picked to
/// collide.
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
        fn behaves_like_an_ordered_map(
            steps in prop::collection::vec((0..4_u8, -40..40_i64), 0..200),
            stride in prop_oneof![Just(1), 1..1_i64 << 40],
        ) {
            let mut heap = Heap::new(1 << 20);
            let (table, mut model) = (heap.map(false, false).table(), BTreeMap::new());
            for (step, (action, key)) in steps.into_iter().enumerate() {
                let (key, value) = (key * stride, Word::from(step));
                match action {
                    0 => {
                        let removed = table.remove(key.into()).map(|entry| entry.value);
                        prop_assert_eq!(removed, model.remove(&key));
                    }
                    1 => {
                        let entries = table.ordered().iter().map(|e| (e.key.int(), e.value));
                        prop_assert!(entries.eq(model.clone()));
                    }
                    _ => {
                        prop_assert_eq!(table.get(key.into()), model.insert(key, value));
                        prop_assert!(heap.put(table, key.into(), value).is_ok());
                    }
                }
            }
        }
    }
}
