//! A parsed script, with its includes in place.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rigline_report::Location;

use crate::assertion::Assertion;
use crate::compare::Patterns;
use crate::session::{Kind, OnSession, Opener};
use crate::{Context, Expr, Failure, Mode, Name, Parsed};

/// A script that has passed its checks. [`crate::Runner::parse`] makes one.
pub struct Script {
    pub(crate) path: String,
    pub(crate) dialect: Dialect,
    /// The first step is the one without a header.
    pub(crate) steps: Vec<Step>,
    pub(crate) patterns: Patterns,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Refuses all it can before running, and stops at the first failure.
    Rig,
    /// Finds most problems as it runs, and goes on after them.
    Visc,
}

impl Dialect {
    pub(crate) fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("visc") => Self::Visc,
            _ => Self::Rig,
        }
    }
}

pub(crate) struct Step {
    pub(crate) label: String,
    pub(crate) location: Location,
    pub(crate) statements: Vec<Statement>,
}

pub(crate) struct Statement {
    pub(crate) form: Form,
    /// The name of the row that parsed it.
    pub(crate) verb: &'static str,
    pub(crate) statement_type: &'static str,
    pub(crate) text: Arc<str>,
    pub(crate) location: Location,
    pub(crate) folder: Rc<Path>,
    pub(crate) in_cleanup: bool,
}

impl Statement {
    /// Whether `@mode` may no longer follow.
    pub(crate) fn fixes_mode(&self) -> bool {
        !matches!(
            self.form,
            Form::Assign(..) | Form::Mode(_) | Form::Expects | Form::Cleanup
        )
    }
}

pub(crate) enum Form {
    Assign(Name, Expr),
    Mode(Mode),
    Expects,
    Cleanup,
    Expect(Box<Assertion>),
    Requires(Box<Assertion>),
    Repeat(Box<Repeat>),
    Use(Name),
    Timeout(Parsed<Duration>),
    Open(Option<Name>, Opener),
    On(Kind, OnSession),
    Free(FreeAction),
    /// The parser consumes this; no script holds it.
    End,
    /// The parser consumes this; no script holds it.
    Include(Arc<str>, Location),
}

type FreeAction = Box<dyn Fn(&mut Context) -> Result<(), Failure>>;

pub(crate) struct Repeat {
    pub(crate) count: Expr,
    pub(crate) index: Option<Name>,
    pub(crate) body: Vec<Statement>,
}
