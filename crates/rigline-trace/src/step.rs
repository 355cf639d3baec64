//! One step as it was recorded.

use std::sync::Arc;
use std::time::Duration;

use rigline_report::{Action, Diagnostic, Json, Location, Mark, Reel};
use serde::Serialize;

use crate::film::Still;

/// What an exhibit weighs before its content is counted.
const EXHIBIT_WEIGHT: usize = size_of::<Exhibit>() + 64;

/// A statement, a call or a printed line.
pub(crate) struct Step {
    /// Counted from 1, through the steps that are left out too.
    pub number: u64,
    pub kind: Kind,
    pub state: State,
    pub text: Arc<str>,
    /// The header that it comes under.
    pub group: Option<Arc<str>>,
    pub location: Option<Location>,
    /// Since the trace began.
    pub end: Duration,
    pub duration: Duration,
    pub exhibits: Vec<Exhibit>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Statement,
    Call,
    Log,
    /// A failure outside any statement or call.
    Problem,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Passed,
    Failed,
    Skipped,
    /// A call gave an error, and the script went on.
    Handled,
}

/// Something that happened during a step.
pub(crate) enum Exhibit {
    Output(Arc<TerminalName>, Reel),
    Screen(Arc<str>, Arc<Still>, Option<Mark>),
    Command {
        ending: String,
        stdout: String,
        stderr: String,
    },
    /// A summary, the request and the reply.
    Exchange([String; 3]),
    Capture {
        png: Arc<[u8]>,
        text: String,
    },
    Action(Box<Action>),
    Notice(String),
    Diagnostic(Box<Diagnostic>),
    /// The session's state, as JSON.
    Session(String),
}

/// Tells one terminal from the others.
pub(crate) struct TerminalName {
    pub id: u64,
    pub machine: String,
    pub is_console: bool,
}

impl Step {
    /// About how many bytes of memory it holds.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + self.text.len()
            + self.exhibits.iter().map(Exhibit::weight).sum::<usize>()
    }

    pub fn is_explained(&self) -> bool {
        (self.exhibits.iter()).any(|exhibit| matches!(exhibit, Exhibit::Diagnostic(_)))
    }

    pub fn is_on_line_of(&self, other: Option<&Location>) -> bool {
        (self.location.as_ref().zip(other))
            .is_some_and(|(own, other)| own.line == other.line && own.path() == other.path())
    }
}

impl Exhibit {
    fn weight(&self) -> usize {
        EXHIBIT_WEIGHT
            + match self {
                Self::Output(_, reel) => reel.bytes.capacity(),
                Self::Screen(_, still, _) => still.weight(),
                Self::Command { stdout, stderr, .. } => stdout.len() + stderr.len(),
                Self::Exchange(texts) => texts.iter().map(String::len).sum(),
                Self::Capture { png, text } => png.len() + text.len(),
                Self::Action(action) => action.detail.len(),
                Self::Notice(text) | Self::Session(text) => text.len(),
                Self::Diagnostic(diagnostic) => {
                    let attached = diagnostic.attachments.iter().map(|it| it.text.len());
                    let details = diagnostic.details.iter().map(|(_, it)| text_of(it).len());
                    diagnostic.message.len() + attached.chain(details).sum::<usize>()
                }
            }
    }
}

/// A string as it is, and any other value as JSON.
pub(crate) fn text_of(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
