//! Lines that are numbers, kept so that the first one in a range is found in logarithmic time.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::output::LineId;

const NO_LINE: LineId = LineId::MAX;

/// The value of a decimal number such as `-.5` or `1E3`, with spaces around it or not.
pub(crate) fn number(text: &str) -> Option<f64> {
    // Adding zero turns -0 into 0.
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .map(|value| value + 0.0)
}

/// The bounds that a script uses cut the number line into slots: one for each bound, and one for
/// each gap. Every range is a run of slots.
pub(crate) struct Numbers {
    bounds: Vec<f64>,
    slots: Vec<Slot>,
    /// A segment tree: the first line of each slot at the leaves, and the earlier child above.
    earliest: Vec<LineId>,
}

#[derive(Clone, Default)]
struct Slot {
    lines: VecDeque<LineId>,
    added: usize,
}

impl Numbers {
    pub fn new<'a>(ranges: impl Iterator<Item = &'a RangeInclusive<f64>>) -> Self {
        let mut bounds: Vec<f64> = ranges
            .flat_map(|range| [*range.start(), *range.end()])
            .collect();
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        let slots = 2 * bounds.len() + 1;
        Self {
            bounds,
            slots: vec![Slot::default(); slots],
            earliest: vec![NO_LINE; 2 * slots],
        }
    }

    /// Adds a line, unless `most` like it have been added already.
    pub fn add(&mut self, value: f64, line: LineId, most: usize) {
        let index = self.slot_of(value);
        let slot = &mut self.slots[index];
        if slot.added < most {
            slot.added += 1;
            slot.lines.push_back(line);
            self.update(index);
        }
    }

    /// Removes and returns the first line in one of the ranges given at the start.
    pub fn take_first(&mut self, range: &RangeInclusive<f64>) -> Option<LineId> {
        let leaves = self.slots.len();
        let mut low = leaves + self.slot_of(*range.start());
        let mut high = leaves + self.slot_of(*range.end()) + 1;
        let mut best = (NO_LINE, 0);
        while low < high {
            let edges = [
                (low % 2 == 1).then_some(low),
                (high % 2 == 1).then_some(high - 1),
            ];
            best = edges
                .into_iter()
                .flatten()
                .map(|node| (self.earliest[node], node))
                .fold(best, Ord::min);
            (low, high) = (low.div_ceil(2), high / 2);
        }
        let (line, mut node) = Some(best).filter(|&(line, _)| line != NO_LINE)?;
        while node < leaves {
            node = 2 * node + usize::from(self.earliest[2 * node] != line);
        }
        self.slots[node - leaves].lines.pop_front();
        self.update(node - leaves);
        Some(line)
    }

    fn slot_of(&self, value: f64) -> usize {
        let below = self.bounds.partition_point(|&bound| bound < value);
        2 * below + usize::from(self.bounds.get(below) == Some(&value))
    }

    fn update(&mut self, slot: usize) {
        let mut node = self.slots.len() + slot;
        self.earliest[node] = self.slots[slot].lines.front().copied().unwrap_or(NO_LINE);
        while node > 1 {
            node /= 2;
            self.earliest[node] = self.earliest[2 * node].min(self.earliest[2 * node + 1]);
        }
    }
}
