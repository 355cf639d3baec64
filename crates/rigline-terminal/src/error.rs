//! Why a call on a terminal failed, with the evidence.

use std::fmt;
use std::time::Duration;

use rigline_report::Diagnostic;

use crate::{Exit, Refusal};

/// Why a call on a [`Terminal`](crate::Terminal) failed. The message is one line; the evidence is
/// in [`Error::miss`], and both are in [`Error::diagnostic`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The deadline passed.
    #[error("timed out after {limit:?} waiting for {}", miss.awaited)]
    TimedOut {
        /// The time that the wait was given.
        limit: Duration,
        /// What the terminal showed instead.
        miss: Box<Miss>,
    },
    /// The terminal has ended, and its last output did not satisfy the wait.
    #[error("{end} while waiting for {}", miss.awaited)]
    Ended {
        /// How it ended.
        end: End,
        /// What the terminal showed instead.
        miss: Box<Miss>,
    },
    /// The deadline's switch was flipped.
    #[error("interrupted")]
    Cancelled,
    /// The input could not be typed whole.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Something that should be absent is there.
    #[error("the output has {pattern}")]
    Present {
        /// The pattern, as it is displayed.
        pattern: String,
        /// The line that has it.
        line: String,
    },
    /// Absence cannot be shown, because output was dropped before the check began.
    #[error(
        "cannot tell whether the output had {pattern}, because {bytes} unread bytes of it were \
         dropped; check sooner, or first wait for something after the flood"
    )]
    Dropped {
        /// The pattern, as it is displayed.
        pattern: String,
        /// How much was not searched.
        bytes: u64,
    },
}

/// How a terminal ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    /// Its program ended.
    Exited(Exit),
    /// It was closed.
    Closed,
    /// Its machine or connection went away, for this reason.
    Lost(String),
}

/// What a terminal showed when a wait failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Miss {
    /// The pattern as it is displayed, or words such as "the program to ask for input".
    pub awaited: String,
    /// The screen's text.
    pub screen: String,
    /// The recent line that is most like the pattern, if any is.
    pub closest_line: Option<String>,
    /// The last [`Miss::TAIL`] bytes of unread raw output.
    pub raw_tail: String,
    /// Whether there is more unread raw output than that.
    pub is_tail_cut: bool,
}

impl Miss {
    /// The length of [`Miss::raw_tail`].
    pub const TAIL: usize = 300;
}

impl Error {
    /// What the terminal showed, if a wait failed.
    pub fn miss(&self) -> Option<&Miss> {
        match self {
            Self::TimedOut { miss, .. } | Self::Ended { miss, .. } => Some(miss),
            _ => None,
        }
    }

    /// The error and its evidence for a report. It has no place yet.
    pub fn diagnostic(&self) -> Diagnostic {
        let kind = match self {
            Self::TimedOut { .. } => "terminal-timeout",
            Self::Ended { .. } => "terminal-ended",
            Self::Cancelled => "interrupted",
            Self::Refused(_) => "terminal-input-refused",
            Self::Present { .. } | Self::Dropped { .. } => "assert-failed",
        };
        let mut sentence = format!("{self}.");
        sentence[..1].make_ascii_uppercase();
        let diagnostic = Diagnostic::new(kind, sentence);
        match (self, self.miss()) {
            (Self::Present { line, .. }, _) => diagnostic.attach("line", line),
            (_, Some(miss)) => diagnostic
                .attach(
                    "closest line",
                    miss.closest_line.clone().unwrap_or_default(),
                )
                .attach("screen", &miss.screen),
            _ => diagnostic,
        }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(exit) => write!(f, "the program {exit}"),
            Self::Closed => f.write_str("the terminal was closed"),
            Self::Lost(reason) => write!(f, "the terminal ended ({reason})"),
        }
    }
}
