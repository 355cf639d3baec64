//! The reasons for which a run stops early.

use crate::limits::{CALL_DEPTH, DATA_DEPTH};

/// Boxed, so that a result fits in registers.
pub type Outcome<T> = Result<T, Box<Trap>>;

#[derive(Debug, thiserror::Error)]
pub enum Trap {
    #[error("division by zero")]
    DivisionByZero,
    #[error("index {index} is out of range for a list of length {len}")]
    BadIndex { index: i64, len: usize },
    #[error("the map has no key {0}")]
    MissingKey(String),
    #[error("`{0}` cannot be a map key")]
    BadKey(String),
    /// A failed `unwrap`, `expect` or assertion, with the values that explain it.
    #[error("{0}")]
    Unexpected(String),
    #[error("bad format: {0}")]
    BadFormat(String),
    #[error("bad pattern: {0}")]
    BadPattern(#[from] regex::Error),
    #[error("cannot clamp between {0} and {1}: the lower bound must not exceed the upper")]
    BadClamp(f64, f64),
    #[error("more than {CALL_DEPTH} nested calls; does a recursion lack its base case?")]
    CallsTooDeep,
    #[error("the calls in progress hold too many variables")]
    StackFull,
    #[error("data is nested more than {DATA_DEPTH} deep; does it contain itself?")]
    DataTooDeep,
    #[error("out of memory: the script may hold {0} MiB")]
    OutOfMemory(usize),
    #[error("the string would be longer than {0} MiB")]
    StringTooLong(usize),
    #[error("the script has made too many distinct types")]
    TooManyTypes,
    #[error("the budget of {0} instructions is spent")]
    BudgetSpent(u64),
    #[error("interrupted")]
    Interrupted,
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
    /// A host function faulted.
    #[error("{0}")]
    Host(String),
    #[error("the host gave a value that is not of type `{0}`")]
    HostValue(String),
    #[error("`{0}` is declared, but nothing implements it")]
    Unbound(String),
    #[error("exited with code {0}")]
    Exit(i64),
}
