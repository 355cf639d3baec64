//! What machines showed, for sinks that keep more than text.
//!
//! Terminals and displays change far more often than steps end. So each is announced once, and
//! the sink takes what is new when it wants to. Their content cannot be masked before it is
//! drawn: whoever draws it must cover what [`Journal::secrets_in`](crate::Journal::secrets_in)
//! finds.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Diagnostic, Location};

/// Something that shows how a step went. It comes before the step's own event, unless it says
/// otherwise.
#[derive(Debug, Clone, PartialEq)]
pub enum Evidence {
    /// A command ended.
    Command {
        /// How, such as `exited with code 1`.
        ending: String,
        /// Both ends of its standard output.
        stdout: String,
        /// Both ends of its standard error.
        stderr: String,
    },
    /// An app's server was asked something.
    Exchange {
        /// What was asked and how it ended, such as `POST GetQuery: 200 OK in 2 ms`.
        summary: String,
        /// Both ends of the request's body, without its credentials.
        request: String,
        /// Both ends of the reply's body, without its credentials.
        reply: String,
    },
    /// A terminal was opened.
    Terminal {
        /// Its machine's name.
        machine: String,
        /// Whether it is the serial console.
        is_console: bool,
        /// Its output, from now on. Only one sink can take it.
        tape: Live<Tape>,
    },
    /// A machine has a display.
    Display {
        /// The machine's name.
        machine: String,
        /// What it shows, from now on.
        camera: Live<dyn Camera>,
    },
    /// The script saved a picture of a terminal.
    Capture {
        /// The file's content.
        png: Arc<[u8]>,
        /// The text in the picture, not masked, to tell whether the picture may be shown.
        text: String,
    },
    /// The place in the script of the output that follows.
    Printing(Location),
    /// A call gave the script an error, which it may yet handle. The call's action, if it has one,
    /// is just before or just after this.
    CallError(Box<Diagnostic>),
}

/// A handle on something that goes on changing. It equals only its own clones.
pub struct Live<T: ?Sized>(pub Arc<T>);

/// Holds a terminal's output until a sink takes it.
#[derive(Default)]
pub struct Tape(Mutex<Option<Reel>>);

/// A stretch of a terminal's output.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reel {
    /// Whether it starts from a blank terminal.
    pub starts_afresh: bool,
    /// Columns and rows.
    pub size: (u16, u16),
    /// The output. Of a flood it is the end, at least [`Reel::KEPT`] bytes and at most twice that.
    pub bytes: Vec<u8>,
}

/// Looks at a display.
pub trait Camera: Send + Sync {
    /// What it shows, if that has changed or has been searched since the last call.
    fn shoot(&self) -> Option<Shot>;

    /// Whether the display is gone for good.
    fn is_gone(&self) -> bool;
}

/// A display at one moment.
pub struct Shot {
    /// Its picture.
    pub pixels: Box<dyn Pixels>,
    /// What a search found there.
    pub mark: Option<Mark>,
}

/// A picture of at least one pixel.
pub trait Pixels {
    /// Its rows from the top, each pixel `0x00RRGGBB`.
    fn rows(&self) -> Vec<&[u32]>;
}

/// A box around what a search found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// Left, top, width and height, in pixels.
    pub rect: [usize; 4],
    /// Whether the search was content with it. If not, it is the near miss.
    pub is_match: bool,
}

impl Tape {
    /// Adds output that a terminal of this size was given.
    pub fn record(&self, size: (u16, u16), bytes: &[u8]) {
        self.0.lock().get_or_insert_default().extend(size, bytes);
    }

    /// Starts again from a blank terminal.
    pub fn rewind(&self) {
        *self.0.lock() = Some(Reel {
            starts_afresh: true,
            ..Reel::default()
        });
    }

    /// Takes what was recorded since the last call.
    pub fn take(&self) -> Option<Reel> {
        self.0.lock().take()
    }
}

impl Reel {
    /// How much of a flood is always kept: many screens full.
    pub const KEPT: usize = 64 << 10;

    /// Adds the stretch that came next.
    pub fn append(&mut self, next: Self) {
        if next.starts_afresh {
            *self = next;
        } else {
            self.extend(next.size, &next.bytes);
        }
    }

    fn extend(&mut self, size: (u16, u16), bytes: &[u8]) {
        self.size = size;
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(Self::KEPT);
        let cut = if excess > Self::KEPT { excess } else { 0 };
        let from_old = cut.min(self.bytes.len());
        self.bytes.drain(..from_old);
        self.bytes.extend_from_slice(&bytes[cut - from_old..]);
    }
}

impl<T: ?Sized> Clone for Live<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> PartialEq for Live<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> fmt::Debug for Live<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Live")
    }
}
