//! A parsed script.

use std::ops::RangeInclusive;
use std::time::Duration;

use rigline_report::{Location, Source};
use rigline_terminal::Chord;

/// A `SCRIPT` file with no problems.
#[derive(Debug, Clone)]
pub struct Script {
    pub(crate) source: Source,
    pub(crate) program: Option<String>,
    pub(crate) statements: Vec<Statement>,
}

impl Script {
    /// The command line on the first line, if there is one.
    pub fn program(&self) -> Option<&str> {
        self.program.as_deref()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Statement {
    pub location: Location,
    pub text: String,
    pub verb: Verb,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Verb {
    Enter(String),
    /// With what follows the keyword, its space included.
    Run(String),
    Break,
    Buffer(Vec<Chord>),
    Timeout(Duration),
    Expect(String),
    Unexpect(String),
    Between(RangeInclusive<f64>),
    Pass,
    Capture,
}

impl Verb {
    /// The name by which reports know it.
    pub fn statement_type(&self) -> &'static str {
        match self {
            Self::Enter(_) => "EnterStmt",
            Self::Run(_) => "RunStmt",
            Self::Break => "BreakStmt",
            Self::Buffer(_) => "BufferStmt",
            Self::Timeout(_) => "TimeoutStmt",
            Self::Expect(_) => "ExpectStmt",
            Self::Unexpect(_) => "UnexpectStmt",
            Self::Between(_) => "BetweenStmt",
            Self::Pass => "PassStmt",
            Self::Capture => "CaptureStmt",
        }
    }
}
