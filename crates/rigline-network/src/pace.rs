//! Interrupt moderation for the switch.
//!
//! QEMU writes frames one at a time. Waking up for each takes the processor from the guests, so
//! during a bulk transfer the switch lets a few gather. At other times nothing is held.

use std::time::{Duration, Instant};

use smoltcp::wire::EthernetFrame;

use crate::Mac;

const PAUSE: Duration = Duration::from_micros(600);
const WINDOW: Duration = Duration::from_millis(2);
const BULK_BYTES: usize = 64 * 1024;

pub(crate) struct Pace {
    window_start: Instant,
    bytes: usize,
    was_bulk: bool,
}

impl Pace {
    pub fn new() -> Self {
        Self {
            window_start: Instant::now(),
            bytes: 0,
            was_bulk: false,
        }
    }

    pub fn count(&mut self, frame: &[u8]) {
        if EthernetFrame::new_checked(frame).is_ok_and(|f| Mac::from(f.dst_addr()) != Mac::GATEWAY)
        {
            self.bytes += frame.len();
        }
    }

    /// How long to let frames gather before the next turn.
    pub fn pause(&mut self) -> Option<Duration> {
        let elapsed = self.window_start.elapsed();
        if elapsed >= WINDOW {
            self.was_bulk = self.bytes >= BULK_BYTES && elapsed < 2 * WINDOW;
            (self.window_start, self.bytes) = (Instant::now(), 0);
        }
        self.was_bulk.then_some(PAUSE)
    }
}
