//! The lock around a terminal's state, and the one loop in which every wait runs.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rigline_pty::RequestId;
use rigline_wait::{Deadline, Stop};

use crate::state::State;
use crate::{End, Error, Size};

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
    interruptions: u64,
}

/// Why a wait cannot go on.
pub(crate) enum Halt {
    Stopped(Stop),
    Ended(End),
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
            interruptions: state.interruption.0,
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

    pub fn end(&self, end: End) {
        let connection = self.state.lock().connection;
        self.lose(connection, end);
    }

    /// Ends the terminal, unless it has moved on to another port.
    pub fn lose(&self, connection: u64, end: End) {
        self.change_and_interrupt(|state| {
            if state.connection == connection {
                state.finish(end.clone());
                interrupt(state, end);
            }
        });
    }

    pub fn interrupt_waits(&self, cause: End) {
        self.change_and_interrupt(|state| interrupt(state, cause));
    }

    fn change_and_interrupt(&self, change: impl FnOnce(&mut State)) {
        let port = self.change(|state| {
            change(state);
            state.port.clone()
        });
        if let Some(port) = port {
            port.interrupt();
        }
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
                    self.lose(connection, End::Lost(error.to_string()));
                }
            });
            state.is_sending = false;
        }
    }
}

fn interrupt(state: &mut State, cause: End) {
    state.interruption = (state.interruption.0 + 1, state.end.clone().unwrap_or(cause));
}

impl Wait<'_> {
    /// Blocks until the state may have changed. The caller has just looked at it.
    pub fn pause(&mut self, deadline: &Deadline) -> Result<(), Halt> {
        if self.state.interruption.0 != self.interruptions {
            return Err(Halt::Ended(self.state.interruption.1.clone()));
        }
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
        // What has come since belongs to another life of the terminal, and must not be looked at.
        if self.state.interruption.0 != self.interruptions && self.state.end.is_none() {
            return Err(Halt::Ended(self.state.interruption.1.clone()));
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
            Halt::Ended(end) => self.state.ended(end, awaited, expected),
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
