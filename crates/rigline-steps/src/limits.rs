//! How large a script may be. Below these limits, time and memory grow linearly.

use std::fmt::Display;

use rigline_report::Diagnostic;

/// Bytes in a script, with each included file counted every time it is included.
pub(crate) const SCRIPT_BYTES: usize = 32 << 20;
pub(crate) const STATEMENTS: usize = 1_000_000;
pub(crate) const TOKENS_IN_STATEMENT: usize = 10_000;
pub(crate) const INCLUDES: usize = 10_000;
pub(crate) const INCLUDE_DEPTH: usize = 32;
pub(crate) const LOOP_DEPTH: usize = 64;
pub(crate) const PROBLEMS: usize = 200;

/// Bytes in a string once its holes are filled.
pub(crate) const STRING_BYTES: usize = 64 << 20;

pub(crate) fn exceeded(limit: usize, of: impl Display) -> Diagnostic {
    let message = format!("This is past the limit of {limit} {of}.");
    Diagnostic::new("parse-limit-exceeded", message)
}
