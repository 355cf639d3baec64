//! The bounds that keep a script from taking the process down with it.

/// Brackets, blocks, prefix operators and strings inside one another.
pub const SYNTAX_DEPTH: usize = 256;
/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Parts of one type that are still being inferred.
pub const TYPE_PARTS: u32 = 600;
/// Steps taken to decide whether one `match` is exhaustive, beyond a few for each of its arms.
pub const MATCH_STEPS: usize = 2_000_000;
/// Errors, and warnings, that one compilation shows.
pub const DIAGNOSTICS: usize = 100;
/// Calls in progress.
pub const CALL_DEPTH: i32 = 10_000;
/// Nesting of data that is printed, compared or cloned.
pub const DATA_DEPTH: usize = 200;
/// Bytes that `repeat` and padding may make.
pub const REPEAT_BYTES: usize = 64 << 20;
/// Bytes in any one string.
pub const STRING_BYTES: usize = 512 << 20;
/// Bytes of JSON, TOML or XML that are parsed at once.
pub const DOCUMENT_BYTES: usize = 64 << 20;
/// Environment variables that a run can set, and bytes in each.
pub const VARIABLES: usize = 1024;
pub const VARIABLE_BYTES: usize = 128 << 10;
/// Bytes that a run may hold, unless the host says otherwise.
pub const DEFAULT_MEMORY: usize = 2 << 30;
/// The most that a host can allow. Below it, no count of references can pass 32 bits.
pub const MAX_MEMORY: usize = 16 << 30;

/// Runs one level of a recursion whose depth a script controls, on a new stack if need be.
#[inline]
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(384 << 10, 8 << 20, level)
}

/// Runs code that is not ours, with a megabyte of stack at least.
pub fn roomy<T>(foreign: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 8 << 20, foreign)
}
