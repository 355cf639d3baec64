//! What a driver is told and what it reports.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

/// Names a request in the events that answer it. The sender chooses it.
pub type RequestId = u64;

/// Something for a terminal to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// Types bytes, and ends in [`Event::Done`] or [`Event::Refused`]. With no bytes, it only
    /// reports the moment. Requests for [`When::Now`] overtake those that wait.
    Type {
        /// The request's name.
        id: RequestId,
        /// What to type.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// When to begin.
        when: When,
    },
    /// Forgets what a request has not typed yet. It gets no further event.
    Withdraw {
        /// The request's name.
        id: RequestId,
    },
    /// Changes the window's size.
    Resize(Size),
    /// Follows the answers to every query that came before an [`Event::Asked`].
    Answered,
}

/// The moment at which typing begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum When {
    /// At once.
    Now,
    /// Once the program waits for input.
    Waiting,
    /// Once the program waits for input or seems to poll for keys, which never blocks.
    Listening,
    /// Once nothing on the terminal runs, or after a second. Ctrl-C is lost on a shell that has
    /// read a command and has yet to hand it the terminal.
    Settled,
}

/// Something that happened on a terminal. Events come in the order of the stream.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// Bytes that the terminal was sent, echo included.
    Output(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The moment that a request waited for has come. All earlier output has been reported.
    Waiting {
        /// The request's name.
        id: RequestId,
        /// How the driver knows.
        certainty: Certainty,
    },
    /// Bytes went in. Their echo, if any, is in later output.
    Typed {
        /// All or part of a request.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// The terminal's modes at that moment, where there is a kernel to ask.
        modes: Option<Modes>,
    },
    /// A request was typed to its end.
    Done {
        /// The request's name.
        id: RequestId,
    },
    /// A request cannot be typed to its end.
    Refused {
        /// The request's name.
        id: RequestId,
        /// The cause.
        why: Refusal,
    },
    /// The program may be waiting for the answer to a terminal query rather than for a person.
    /// Requests that wait are held until [`Command::Answered`].
    Asked,
    /// The program has ended and all its output has been reported. This is the last event.
    Exited(Exit),
}

/// How it is known that a program wants input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certainty {
    /// The kernel shows it blocked on the terminal.
    Known,
    /// The kernel would not say, and the program has been quiet.
    Assumed,
}

/// Why input was not typed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// The kernel would drop the end of the line.
    #[error(
        "the line is longer than the 4095 bytes that the terminal holds, and it has no end-of-file \
         key to pass the line on in pieces; send shorter lines or run `stty eof ^D`"
    )]
    LineTooLong,
    /// The system refused the write.
    #[error("cannot write to the terminal: {0}")]
    Write(String),
}

/// The termios settings that decide what a typed byte echoes as. A key that is off is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Modes {
    /// `ICANON`: the kernel collects whole lines.
    pub canonical: bool,
    /// `ECHO`: the kernel echoes.
    pub echo: bool,
    /// `ECHONL`: the kernel echoes a line's end even with echo off.
    pub echo_newline: bool,
    /// `ECHOCTL`: control characters echo as `^C`.
    pub echo_carets: bool,
    /// `ICRNL`: Enter arrives as a line feed.
    pub enter_is_newline: bool,
    /// `OPOST`: output is processed. Programs that relay to another terminal turn this off.
    pub processes_output: bool,
    /// `VEOF`.
    pub end_of_file: u8,
    /// `VERASE`.
    pub erase: u8,
    /// `VWERASE`.
    pub erase_word: u8,
    /// `VKILL`.
    pub erase_line: u8,
    /// `VINTR`, `VQUIT` and `VSUSP`, with `ISIG`.
    pub signals: [u8; 3],
    /// `VSTART` and `VSTOP`, with `IXON`.
    pub flow: [u8; 2],
}

impl Modes {
    /// The modes of a new terminal.
    pub const COOKED: Self = Self {
        canonical: true,
        echo: true,
        echo_newline: false,
        echo_carets: true,
        enter_is_newline: true,
        processes_output: true,
        end_of_file: 0x04,
        erase: 0x7f,
        erase_word: 0x17,
        erase_line: 0x15,
        signals: [0x03, 0x1c, 0x1a],
        flow: [0x11, 0x13],
    };

    /// Whether the byte reaches the program as a line feed.
    pub fn is_newline(&self, byte: u8) -> bool {
        byte == b'\n' || (byte == b'\r' && self.enter_is_newline)
    }

    /// Whether the byte raises a signal, which also throws away unread input.
    pub fn is_signal(&self, byte: u8) -> bool {
        byte != 0 && self.signals.contains(&byte)
    }
}

/// A window's size in character cells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// The width.
    pub cols: u16,
    /// The height.
    pub rows: u16,
}

impl Default for Size {
    fn default() -> Self {
        Self {
            cols: 120,
            rows: 32,
        }
    }
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
}

impl Exit {
    /// Whether the program crashed, or a shell could not start it. What such a program did not
    /// print shows nothing.
    pub fn is_mishap(self) -> bool {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
        match self {
            Self::Code(code) => matches!(code, 126 | 127),
            Self::Signal(signal) => matches!(signal, SIGABRT | SIGBUS | SIGFPE | SIGILL | SIGSEGV),
        }
    }

    /// The status as a shell reports it: the code, or 128 plus the signal.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.saturating_add(128),
        }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        match status.signal() {
            Some(signal) => Self::Signal(signal),
            None => Self::Code(libc::WEXITSTATUS(status.into_raw())),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
        }
    }
}
