use std::io;
use std::path::PathBuf;

use rigline_wait::Stop;

use crate::Exit;

/// Why QEMU could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum QemuError {
    /// The program did not start.
    #[error("cannot start {}: {source}", program.display())]
    Spawn {
        /// The QEMU program.
        program: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// QEMU ended before it answered.
    #[error("{0}")]
    Ended(Exit),
    /// QEMU answered a monitor command with an error.
    #[error("QEMU refused `{command}`: {reason}")]
    Refused {
        /// The monitor command.
        command: &'static str,
        /// QEMU's own words.
        reason: String,
    },
    /// The machine's state could not be written to, or read from, its file.
    #[error("cannot store or read the machine's state: {0}")]
    State(#[source] io::Error),
    /// The deadline passed, or the wait was cancelled.
    #[error("waiting for QEMU: {0}")]
    Stopped(#[from] Stop),
}
