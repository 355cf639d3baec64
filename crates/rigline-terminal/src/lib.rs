//! A live terminal: type when the program is ready, and wait for what it shows.
//!
//! ```
//! use std::{process::Command, time::Duration};
//!
//! use rigline_terminal::{Exit, Pattern, Size, Terminal, View};
//! use rigline_wait::Deadline;
//!
//! let deadline = Deadline::after(Duration::from_secs(30));
//! let shell = Terminal::spawn(Command::new("sh"), Size::default())?;
//! shell.send_line("echo $((6 * 7))", &deadline)?;
//! shell.expect(View::Text, &Pattern::literal("42"), &deadline)?;
//! shell.send_line("exit 3", &deadline)?;
//! assert_eq!(shell.wait_for_exit(&deadline)?, Exit::Code(3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Terminal`] reaches its program through a [`Port`]:
//!
//! | The program is | Use |
//! |---|---|
//! | a child of this process | [`Terminal::spawn`] |
//! | on this host, started by someone else | [`Terminal::local`] |
//! | behind a byte stream, such as a serial line | [`Terminal::open`] with a [`StreamPort`] |
//! | behind a [`rigline_pty::Driver`] elsewhere | [`Terminal::open`] with a port of your own |

mod error;
mod expect;
mod input;
mod last_line;
mod local;
mod port;
mod rest;
mod shared;
mod spawn;
mod state;
mod stream;
mod terminal;

pub use error::{End, Error, Miss};
pub use local::{ExitReport, Program};
pub use port::{Inlet, Port};
pub use rigline_pty::{Certainty, Command, Event, Exit, Refusal, Size, When, attach};
pub use rigline_vt::{
    Chord, ChordError, Pattern, PatternError, RETAINED, ScreenText, View, closest_line,
};
pub use stream::StreamPort;
pub use terminal::{Saved, TERM, Terminal};
