//! The two ways in which a thread waits for a local terminal: spinning and sleeping.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rigline_pty::Interest;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

/// How long a reply is spun for.
const SPIN: Duration = Duration::from_micros(100);
/// A yield that takes this long gave the processor to somebody with work of their own.
const LOST_TURN: Duration = Duration::from_millis(1);
/// How many times as long as a lost turn there is no spinning afterwards.
const PENALTY: u32 = 20;

/// Keeps a thread awake just after typing, when a reply is likely. Waking a processor takes
/// several times as long as a quick program needs to answer.
pub(crate) struct Spin {
    ends_at: Instant,
    /// On a busy machine a sleeper gets the processor back sooner than a spinner.
    banned_until: Instant,
}

impl Spin {
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            ends_at: now,
            banned_until: now,
        }
    }

    pub fn renew(&mut self) {
        let now = Instant::now();
        if now >= self.banned_until {
            self.ends_at = now + SPIN;
        }
    }

    /// Says whether `is_due` came to hold before the time for spinning was up.
    pub fn until(&mut self, is_due: impl Fn() -> bool) -> bool {
        while !is_due() {
            let before = Instant::now();
            if before >= self.ends_at {
                return false;
            }
            std::thread::yield_now();
            let away = before.elapsed();
            if away > LOST_TURN {
                self.banned_until = before + away * PENALTY;
            }
        }
        true
    }
}

/// Wakes one sleeping thread, and costs no system call if that thread is awake.
pub(crate) struct Alarm {
    fd: OwnedFd,
    is_set: AtomicBool,
}

impl Alarm {
    pub fn new() -> io::Result<Self> {
        let fd = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self {
            fd,
            is_set: AtomicBool::new(false),
        })
    }

    pub fn ring(&self) {
        if self.is_set.swap(false, SeqCst) {
            // It fails only if the counter is full, and then the sleeper wakes anyway.
            let _ = rustix::io::write(&self.fd, &1u64.to_ne_bytes());
        }
    }

    /// Sleeps until the driver needs attention or the alarm rings. `has_news` is asked once the
    /// alarm is set, for what happened just before.
    pub fn sleep(&self, master: BorrowedFd, interest: Interest, has_news: impl Fn() -> bool) {
        self.is_set.store(true, SeqCst);
        if !has_news() {
            let mut fds = [
                PollFd::new(&self.fd, PollFlags::IN),
                PollFd::new(&master, interest.flags),
            ];
            let count = if interest.flags.is_empty() { 1 } else { 2 };
            let timer = interest.timer.and_then(|timer| timer.try_into().ok());
            // Any failure is a wake-up for nothing, and the caller looks again.
            let _ = poll(&mut fds[..count], timer.as_ref());
            if !fds[0].revents().is_empty() {
                let _ = rustix::io::read(&self.fd, &mut [0; 8]);
            }
        }
        self.is_set.store(false, SeqCst);
    }
}
