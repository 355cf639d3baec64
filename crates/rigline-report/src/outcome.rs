//! How a run ended, and the exit code that says so.

use serde::Serialize;

/// The exit code for a wrong command line or a missing script.
pub const USAGE_EXIT_CODE: u8 = 64;

/// How a run ended. A later variant outranks an earlier one, so a suite's outcome is the `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Outcome {
    /// Every statement was skipped, or `REQUIRES` cut a `.rig` short.
    Skipped,
    /// Nothing failed.
    Passed,
    /// A statement failed, or the run was interrupted.
    Failed,
    /// The run as a whole took too long.
    Timeout,
    /// The script was refused, and nothing ran.
    Parse,
    /// A machine could not be booted or a server could not be reached.
    Connection,
}

impl Outcome {
    /// What the process exits with.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Skipped | Self::Passed => 0,
            Self::Failed | Self::Timeout => 1,
            Self::Parse => 2,
            Self::Connection => 3,
        }
    }

    /// Whether the exit code is 0.
    pub fn is_ok(self) -> bool {
        self.exit_code() == 0
    }
}
