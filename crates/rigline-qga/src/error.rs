use std::ffi::OsString;
use std::io;

use rigline_protocol::Failure;
use rigline_wait::Stop;

/// Why a call to the guest agent failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    #[error("lost the connection to qemu-guest-agent: {0}")]
    Disconnected(io::Error),
    #[error("qemu-guest-agent sent a malformed reply: {0}")]
    Malformed(String),
    #[error(
        "qemu-guest-agent does not allow {command} ({reason}); enable it in the agent's configuration in the guest"
    )]
    Disabled {
        command: &'static str,
        reason: String,
    },
    #[error("qemu-guest-agent failed at {command}: {reason}")]
    Refused {
        command: &'static str,
        reason: String,
    },
    #[error(
        "the command printed more than the 16 MiB that qemu-guest-agent keeps; send its output to a file and download that"
    )]
    Truncated,
    #[error("the input is more than the 32 MiB that qemu-guest-agent takes; upload it as a file")]
    InputTooLarge,
    #[error(
        "qemu-guest-agent cannot be given the name {0:?}, which is not UTF-8; rename it, or copy an archive"
    )]
    NotUnicode(OsString),
    #[error("cannot {action} in the guest: {reason}")]
    Script { action: String, reason: String },
    #[error("cannot {0} in a Windows guest")]
    NotOnWindows(&'static str),
    #[error(transparent)]
    Copy(#[from] Failure),
    #[error(transparent)]
    Stopped(#[from] Stop),
}

impl Error {
    pub(crate) fn malformed(reason: impl ToString) -> Self {
        Self::Malformed(excerpt(&reason.to_string()))
    }
}

/// A guest's words, cut short and made safe to print.
pub(crate) fn excerpt(text: &str) -> String {
    text.trim()
        .chars()
        .take(500)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
