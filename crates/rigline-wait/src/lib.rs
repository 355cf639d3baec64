//! Deadlines and cancellation, shared by every wait in rigline.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, MutexGuard};

/// The longest a wait blocks before it looks at its [`Cancel`] again. The awaited event itself
/// always wakes the wait at once.
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(25);

/// How long one wait may last, and the switch that ends it early.
#[derive(Debug, Clone)]
pub struct Deadline {
    start: Instant,
    limit: Duration,
    cancel: Cancel,
}

impl Deadline {
    /// A deadline `limit` from now that nothing cancels.
    pub fn after(limit: Duration) -> Self {
        Cancel::default().deadline(limit)
    }

    /// The time that the wait was given.
    pub fn limit(&self) -> Duration {
        self.limit
    }

    /// The time that is left, zero once the deadline has passed.
    pub fn remaining(&self) -> Duration {
        self.limit.saturating_sub(self.start.elapsed())
    }

    /// The switch that ends this wait early.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// How long the caller may block before it must ask again, or why it must stop.
    pub fn slice(&self) -> Result<Duration, Stop> {
        if self.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        match self.remaining() {
            Duration::ZERO => Err(Stop::TimedOut(self.limit)),
            left => Ok(left.min(CANCEL_CHECK_INTERVAL)),
        }
    }

    /// Blocks until `ready` gives a value. It is asked at least once, and after each notification.
    pub fn wait_for<State, T>(
        &self,
        changed: &Condvar,
        state: &mut MutexGuard<'_, State>,
        mut ready: impl FnMut(&mut State) -> Option<T>,
    ) -> Result<T, Stop> {
        loop {
            if let Some(value) = ready(state) {
                return Ok(value);
            }
            changed.wait_for(state, self.slice()?);
        }
    }
}

/// A switch that ends every wait made from it. Clones share the switch.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A deadline `limit` from now that this switch can end early.
    pub fn deadline(&self, limit: Duration) -> Deadline {
        Deadline {
            start: Instant::now(),
            limit,
            cancel: self.clone(),
        }
    }

    /// Ends the waits in progress, and those that start before [`Cancel::reset`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets waits run again, so that clean-up can follow an interrupt.
    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Whether waits are being ended.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// The flag behind the switch, for a signal handler to set or a hot loop to read.
    pub fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }

    /// Pauses the thread, unless it is cancelled first.
    pub fn sleep(&self, time: Duration) -> Result<(), Stop> {
        let deadline = self.deadline(time);
        loop {
            match deadline.slice() {
                Ok(slice) => std::thread::sleep(slice),
                Err(Stop::TimedOut(_)) => return Ok(()),
                Err(Stop::Cancelled) => return Err(Stop::Cancelled),
            }
        }
    }
}

/// Why a wait ended without its event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The deadline passed; this is the time that the wait was given.
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    /// Someone flipped the wait's [`Cancel`].
    #[error("interrupted")]
    Cancelled,
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn a_wait_looks_once_even_with_no_time() {
        let state = Mutex::new(7);
        let seen =
            Deadline::after(Duration::ZERO)
                .wait_for(&Condvar::new(), &mut state.lock(), |n| Some(*n));
        assert_eq!(seen, Ok(7));
    }

    #[test]
    fn a_timeout_names_its_limit() {
        let limit = Duration::from_millis(5);
        let state = Mutex::new(());
        let seen = Deadline::after(limit).wait_for(&Condvar::new(), &mut state.lock(), |()| None);
        assert_eq!(seen, Err::<(), _>(Stop::TimedOut(limit)));
    }

    #[test]
    fn cancel_ends_an_endless_wait_until_reset() {
        let cancel = Cancel::default();
        let remote = cancel.clone();
        std::thread::spawn(move || remote.cancel());
        assert_eq!(cancel.sleep(Duration::MAX), Err(Stop::Cancelled));
        cancel.reset();
        assert_eq!(cancel.sleep(Duration::from_millis(1)), Ok(()));
    }
}
