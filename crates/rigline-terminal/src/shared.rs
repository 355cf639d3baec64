//! The lock around a terminal's state, and the one loop in which every wait runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rigline_pty::RequestId;
use rigline_wait::{Deadline, Stop};

use crate::state::State;
use crate::{End, Error, Port, Size};

type Sink = Box<dyn FnMut(&[u8]) + Send>;

pub(crate) struct Shared {
    pub state: Mutex<State>,
    /// Taken before `state`.
    pub pass_through: Mutex<Option<Sink>>,
    changed: Condvar,
    /// Counts changes. It goes up only under the lock, but is read without it.
    version: AtomicU64,
}

/// One wait in progress. It may have one request open, which is withdrawn when the wait is over.
pub(crate) struct Wait<'a> {
    shared: &'a Shared,
    pub state: MutexGuard<'a, State>,
    pub request: Option<RequestId>,
    connection: u64,
}

/// Why a wait cannot go on.
pub(crate) enum Halt {
    Stopped(Stop),
    Ended(End),
    /// The state may belong to another life of the terminal by now, and must not be searched.
    Disconnected(End),
}

impl Shared {
    pub fn new(size: Size) -> Self {
        Self {
            state: Mutex::new(State::new(size)),
            pass_through: Mutex::new(None),
            changed: Condvar::new(),
            version: AtomicU64::new(0),
        }
    }

    pub fn wait(&self) -> Wait<'_> {
        let mut state = self.state.lock();
        state.waits += 1;
        Wait {
            shared: self,
            connection: state.connection,
            state,
            request: None,
        }
    }

    /// Changes the state, tells the waits and sends the commands that resulted.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        self.version.fetch_add(1, Ordering::SeqCst);
        self.changed.notify_all();
        self.send_outbox(&mut state);
        result
    }

    /// Ends the terminal, unless it has moved on to another port.
    pub fn lose(&self, connection: u64, reason: String) {
        self.upset(|state| {
            if state.connection == connection {
                state.finish(End::Lost(reason));
            }
            state.port.clone()
        });
    }

    /// Makes a change that must also reach a wait that is driving the port, which `change` returns.
    pub fn upset(
        &self,
        change: impl FnOnce(&mut State) -> Option<Arc<dyn Port>>,
    ) -> Option<Arc<dyn Port>> {
        self.change(change).inspect(|port| port.interrupt())
    }

    /// One thread sends at a time, and takes over what others add meanwhile. So commands keep
    /// their order, and a port that blocks never holds up the thread that pushes events.
    fn send_outbox(&self, state: &mut MutexGuard<'_, State>) {
        while !state.is_sending && !state.outbox.is_empty() {
            let Some(port) = state.port.clone() else {
                return;
            };
            let (commands, connection) = (std::mem::take(&mut state.outbox), state.connection);
            state.is_sending = true;
            MutexGuard::unlocked(state, move || {
                if let Err(error) = commands
                    .into_iter()
                    .try_for_each(|command| port.send(command))
                {
                    self.lose(connection, error.to_string());
                }
            });
            state.is_sending = false;
        }
    }
}

impl Wait<'_> {
    /// Blocks until the state may have changed. The caller has just looked at it.
    pub fn pause(&mut self, deadline: &Deadline) -> Result<(), Halt> {
        if let Some(end) = &self.state.end {
            return Err(Halt::Ended(end.clone()));
        }
        self.state.vt.trim();
        let limit = deadline.slice().map_err(Halt::Stopped)?;

        let shared = self.shared;
        let seen = shared.version.load(Ordering::SeqCst);
        let is_over = || shared.version.load(Ordering::SeqCst) != seen;
        shared.send_outbox(&mut self.state);
        let was_driven = self.state.port.clone().is_some_and(|port| {
            MutexGuard::unlocked(&mut self.state, move || port.drive(limit, &is_over))
        });
        if !was_driven && !is_over() {
            shared.changed.wait_for(&mut self.state, limit);
        }
        if self.state.connection != self.connection {
            return Err(Halt::Disconnected(self.state.last_end.clone()));
        }
        Ok(())
    }

    pub fn forget_request(&mut self) {
        if let Some(id) = self.request.take() {
            self.state.forget(id);
        }
    }

    /// The error for a halt. `expected` is the text to find a close line for.
    pub fn error(&mut self, halt: Halt, awaited: &str, expected: &str) -> Error {
        match halt {
            Halt::Stopped(Stop::Cancelled) => Error::Cancelled,
            Halt::Stopped(Stop::TimedOut(limit)) => Error::TimedOut {
                limit,
                miss: self.state.miss(awaited, expected),
            },
            Halt::Ended(end) | Halt::Disconnected(end) => self.state.ended(end, awaited, expected),
        }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.forget_request();
        self.state.waits -= 1;
        self.shared.send_outbox(&mut self.state);
    }
}
