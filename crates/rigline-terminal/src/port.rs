//! How a terminal and its program reach each other.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::shared::Shared;
use crate::state::State;
use crate::{Command, Event};

/// Carries a terminal's commands to a [`rigline_pty::Driver`], or to something that acts like one.
/// The events go back through an [`Inlet`].
pub trait Port: Send + Sync {
    /// Passes a command on, in order. An error ends the terminal.
    ///
    /// It is also called from inside [`Inlet::push`], to answer queries, so it must not wait for
    /// the thread that pushes. A command carries at most 32 KiB.
    fn send(&self, command: Command) -> io::Result<()>;

    /// Ends the program. A port that is replaced is only dropped.
    fn close(&self);

    /// Lends the port the thread of a wait, for at most `limit` or until `is_over` holds, which
    /// saves a thread switch for each event. A port that pushes from its own thread says `false`.
    fn drive(&self, _limit: Duration, _is_over: &dyn Fn() -> bool) -> bool {
        false
    }

    /// Makes a [`Port::drive`] in progress ask `is_over` again.
    fn interrupt(&self) {}
}

/// Where a [`Port`] reports to. It does nothing once its terminal is gone or has another port.
#[derive(Debug, Clone)]
pub struct Inlet {
    shared: Weak<Shared>,
    connection: u64,
}

impl Inlet {
    pub(crate) fn new(shared: &Arc<Shared>, connection: u64) -> Self {
        Self {
            shared: Arc::downgrade(shared),
            connection,
        }
    }

    /// Takes the next event. It never waits for the script, so a flow-control window can be
    /// refilled as soon as it returns.
    pub fn push(&self, event: Event) {
        let Some(shared) = self.shared.upgrade() else {
            return;
        };
        let mut sink = shared.pass_through.lock();
        let is_current = |state: &State| state.connection == self.connection && state.end.is_none();
        if let (Some(sink), Event::Output(bytes)) = (&mut *sink, &event)
            && is_current(&shared.state.lock())
        {
            sink(bytes);
        }
        // The sink's lock moves in, so that it is free again when answers are sent.
        shared.change(move |state| {
            if is_current(state) {
                state.apply(event, sink.is_none());
            }
        });
    }

    /// Says that the connection is gone, like [`Terminal::end`](crate::Terminal::end).
    pub fn end(&self, reason: impl Into<String>) {
        if let Some(shared) = self.shared.upgrade() {
            shared.lose(self.connection, reason.into());
        }
    }
}
