//! How large a lab file may be. Below these limits, time and memory grow linearly.

pub(crate) const FILE_BYTES: usize = 8 << 20;
/// Blocks and lists together.
pub(crate) const DEPTH: usize = 32;
pub(crate) const PROBLEMS: usize = 200;
pub(crate) const SEGMENTS: usize = 256;
pub(crate) const NICS: usize = 1024;
/// Those of the lab count once for each segment.
pub(crate) const RULES: usize = 16384;
/// How many known names are searched for one that is close to an unknown one.
pub(crate) const NAMES_COMPARED: usize = 4096;
