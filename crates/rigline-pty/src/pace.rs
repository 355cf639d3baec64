//! Decides when to look at the program again.
//!
//! The kernel sends no event when a process blocks, so we must look. A program mostly blocks just
//! after it was typed to or has written, so looks are dense then and thin out afterwards. They
//! are also rationed by what they cost, which under emulation is a hundred times more.

use std::time::{Duration, Instant};

/// The gap between looks at a program that has long been silent, where looks are cheap.
const WIDEST_GAP: Duration = Duration::from_micros(400);
/// Over time, looks take one part in this many of a processor.
const SHARE: u32 = 12;
/// How many looks may follow each other before the ration applies.
const BURST: u32 = 8;

pub(crate) struct Pace {
    cost: Duration,
    last_activity: Instant,
    wanted: Instant,
    /// When the looks so far will have been paid for.
    paid: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self {
            cost: Duration::from_micros(50),
            last_activity: now,
            wanted: now,
            paid: now,
        }
    }

    pub fn next(&self) -> Instant {
        let rationed = self.paid.checked_sub(self.cost * SHARE * BURST);
        rationed.map_or(self.wanted, |rationed| rationed.max(self.wanted))
    }

    /// A new wait begins, with a fresh ration.
    pub fn restart(&mut self, now: Instant) {
        self.paid = now;
        self.saw_activity(now);
    }

    pub fn saw_activity(&mut self, now: Instant) {
        self.last_activity = now;
        self.wanted = now;
    }

    pub fn looked(&mut self, start: Instant, end: Instant) {
        // One slow look more likely lost the processor than did more work.
        self.cost = (end - start)
            .min(self.cost * 2)
            .max(Duration::from_micros(1));
        self.paid = self.paid.max(start) + self.cost * SHARE;
        self.wanted = end
            + ((end - self.last_activity) / 4)
                .min(WIDEST_GAP)
                .max(self.cost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many looks of the given cost are made in a simulated second.
    fn looks_in_a_second(cost: Duration, floods: bool) -> u32 {
        let start = Instant::now();
        let (mut pace, mut now, mut looks) = (Pace::new(start), start, 0);
        while now < start + Duration::from_secs(1) {
            pace.looked(now, now + cost);
            if floods {
                pace.saw_activity(now + cost);
            }
            now = pace.next().max(now + cost);
            looks += 1;
        }
        looks
    }

    #[test]
    fn cheap_looks_stay_dense_through_a_long_silence() {
        assert!(looks_in_a_second(Duration::from_micros(10), false) > 2000);
    }

    #[test]
    fn costly_looks_keep_to_their_share_even_in_a_flood() {
        for floods in [false, true] {
            assert!(looks_in_a_second(Duration::from_millis(1), floods) < 110);
        }
    }
}
