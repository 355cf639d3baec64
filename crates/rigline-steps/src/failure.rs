//! Why a statement did not pass.

use rigline_report::Diagnostic;

/// A statement's diagnostic, and what it means for the run. Any [`Diagnostic`] converts to an
/// ordinary failure; one without a place gets the statement's.
#[derive(Debug)]
pub struct Failure {
    pub(crate) diagnostic: Box<Diagnostic>,
    pub(crate) cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Ordinary,
    Connection,
    /// An assertion is false or has nothing to look at.
    Unmet,
    /// The session that the statement needs is not there.
    NoSession,
}

impl Failure {
    /// A machine could not be booted or a server could not be reached: the run exits with 3.
    pub fn connection(diagnostic: Diagnostic) -> Self {
        Self::new(Cause::Connection, diagnostic)
    }

    /// A subject has no value although nothing is broken, like an exit code before any command.
    /// `EXPECT` fails on it, and `REQUIRES` skips.
    pub fn unavailable(diagnostic: Diagnostic) -> Self {
        Self::new(Cause::Unmet, diagnostic)
    }

    /// What is reported.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.diagnostic
    }

    /// The same failure with another diagnostic.
    pub fn amend(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        Self::new(self.cause, change(*self.diagnostic))
    }

    pub(crate) fn new(cause: Cause, diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic: Box::new(diagnostic),
            cause,
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new(Cause::Ordinary, diagnostic)
    }
}
