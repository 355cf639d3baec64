//! Flow control for one direction of one channel.

use crate::MAX_PAYLOAD;

/// How much a sender may have unacknowledged.
const SIZE: u32 = 2 * 1024 * 1024;

/// What a frame costs besides its payload, so that empty frames cannot pile up for free.
const FRAME_COST: usize = 128;

/// The sender's side: how much more the receiver has room for.
#[derive(Debug, Clone, Copy)]
pub struct Window(i64);

impl Default for Window {
    fn default() -> Self {
        Self(SIZE.into())
    }
}

impl Window {
    /// Whether another frame, of any size, may be sent.
    pub fn is_open(self) -> bool {
        self.0 > 0
    }

    /// Counts a frame that was sent.
    pub fn spend(&mut self, payload: usize) {
        self.0 -= i64::from(cost(payload));
    }

    /// Takes in the receiver's credit.
    pub fn refill(&mut self, credit: u32) {
        self.0 = (self.0 + i64::from(credit)).min(SIZE.into());
    }
}

/// The receiver's side: what it holds, and what it has used but not yet acknowledged.
#[derive(Debug, Clone, Copy, Default)]
pub struct Receipts {
    held: u64,
    used: u32,
}

impl Receipts {
    /// Counts a frame that arrived. Returns false if the sender has ignored its window.
    #[must_use]
    pub fn hold(&mut self, payload: usize) -> bool {
        self.held += u64::from(cost(payload));
        // A sender may start a frame on its last credit, and a restore reopens its window.
        self.held <= 2 * u64::from(SIZE + cost(MAX_PAYLOAD))
    }

    /// Counts a frame that was used. Returns credit for the sender once enough has built up.
    #[must_use]
    pub fn release(&mut self, payload: usize) -> Option<u32> {
        self.held = self.held.saturating_sub(cost(payload).into());
        self.used += cost(payload);
        (self.used >= SIZE / 4).then(|| std::mem::take(&mut self.used))
    }
}

fn cost(payload: usize) -> u32 {
    u32::try_from(payload + FRAME_COST).expect("payloads are bounded")
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn an_honest_sender_is_never_refused_or_starved(
            moves in prop::collection::vec(prop::option::of(0..=MAX_PAYLOAD), 0..200),
        ) {
            let (mut window, mut receipts) = (Window::default(), Receipts::default());
            let mut queue = VecDeque::new();
            for size in moves {
                if let Some(size) = size.filter(|_| window.is_open()) {
                    window.spend(size);
                    prop_assert!(receipts.hold(size));
                    queue.push_back(size);
                } else if let Some(size) = queue.pop_front() {
                    window.refill(receipts.release(size).unwrap_or(0));
                }
                prop_assert!(window.is_open() || !queue.is_empty());
            }
        }
    }

    #[test]
    fn a_flood_of_empty_frames_is_noticed() {
        let mut receipts = Receipts::default();
        assert!(!(0..100_000).all(|_| receipts.hold(0)));
    }
}
