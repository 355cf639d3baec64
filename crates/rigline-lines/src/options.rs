//! What the command line can change about a run.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use regex::Regex;
use rigline_wait::Cancel;

const USUAL_ERRORS: &str = r"^\s*\?.*ERROR|ERROR in line|Syntax error|Traceback|^(Syntax|Indentation)Error:|^Uncaught\b|^(Parse|Runtime) error";

/// The settings of one run.
#[derive(Debug, Clone)]
pub struct Options {
    /// A line of output that matches makes the next `PASS` fail.
    pub error_pattern: ErrorPattern,
    /// What `BREAK` and `TIMEOUT` press.
    pub break_key: BreakKey,
    /// What `RUN` types.
    pub run_command: String,
    /// Where `CAPTURE` saves `SCRIPTNAME-LINE.png`. It is created when needed.
    pub capture_folder: PathBuf,
    /// How long the program may take to start, to finish a line with no `TIMEOUT`, or to obey a
    /// break, before the run fails.
    pub patience: Duration,
    /// The machine's name in the journal's actions.
    pub machine: String,
    /// Ends the run early, as a failure.
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            error_pattern: USUAL_ERRORS.parse().expect("the built-in pattern is valid"),
            break_key: BreakKey::CtrlC,
            run_command: "RUN".into(),
            capture_folder: PathBuf::from("."),
            patience: Duration::from_secs(60),
            machine: "local".into(),
            cancel: Cancel::default(),
        }
    }
}

/// A regular expression that finds error messages. Parse it from its source.
#[derive(Debug, Clone)]
pub struct ErrorPattern(pub(crate) Regex);

/// The key that breaks a program off. Parse it from `ctrl-c` or `esc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BreakKey {
    /// Ctrl-C.
    CtrlC,
    /// Escape.
    Escape,
}

/// Why an option's value cannot be used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum OptionError {
    /// The error pattern is no regular expression.
    #[error("bad pattern: {0}")]
    Pattern(#[from] regex::Error),
    /// The break key is unknown.
    #[error("unknown break key `{0}`; use `ctrl-c` or `esc`")]
    BreakKey(String),
}

impl FromStr for ErrorPattern {
    type Err = OptionError;

    fn from_str(source: &str) -> Result<Self, OptionError> {
        Ok(Self(Regex::new(source)?))
    }
}

impl BreakKey {
    pub(crate) fn byte(self) -> u8 {
        match self {
            Self::CtrlC => 0x03,
            Self::Escape => 0x1b,
        }
    }
}

impl FromStr for BreakKey {
    type Err = OptionError;

    fn from_str(name: &str) -> Result<Self, OptionError> {
        match name.to_ascii_lowercase().as_str() {
            "ctrl-c" => Ok(Self::CtrlC),
            "esc" | "escape" => Ok(Self::Escape),
            _ => Err(OptionError::BreakKey(name.into())),
        }
    }
}
