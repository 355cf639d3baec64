//! A parsed script, with its includes in place.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rigline_report::Location;

use crate::assertion::Assertion;
use crate::compare::Patterns;
use crate::session::{Creator, Kind, OnSession, Opener};
use crate::{Context, Expr, Failure, Fields, Mode, Name, Parsed, Session, Value};

/// A script that has passed its checks. [`crate::Runner::parse`] makes one.
pub struct Script {
    pub(crate) path: String,
    pub(crate) dialect: Dialect,
    /// The first step is the one without a header.
    pub(crate) steps: Vec<Step>,
    pub(crate) patterns: Patterns,
}

impl Script {
    /// The first value without holes that is assigned to this variable outside any loop.
    pub fn first_literal(&self, variable: &Name) -> Option<&Value> {
        self.statements().find_map(|it| match &it.form {
            Form::Assign(name, value) if name == variable => value.literal(),
            _ => None,
        })
    }

    /// The place of the first statement that only a session of this kind can serve.
    pub fn first_need_of<S: Session>(&self) -> Option<&Location> {
        self.statements().find_map(|it| it.need_of(Kind::of::<S>()))
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.steps.iter().flat_map(|step| &step.statements)
    }
}

/// The two manners in which the one language is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Refuses all it can before running, and stops at the first failure.
    Rig,
    /// Finds most problems as it runs, and goes on after them.
    Visc,
}

impl Dialect {
    /// The dialect of a file of this name.
    pub fn of(path: &Path) -> Self {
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
    /// The subjects of the `EXPECT`s between this verb and the next one.
    pub(crate) expected_next: Option<Rc<RefCell<Vec<String>>>>,
}

impl Statement {
    fn need_of(&self, kind: Kind) -> Option<&Location> {
        let needs = match &self.form {
            Form::Expect(assertion) | Form::Requires(assertion) => {
                matches!(assertion.kinds()[..], [only] if only.is(kind))
            }
            Form::Open(_, own, _) | Form::Resume(_, own, ..) | Form::Close(_, own, _) => {
                own.is(kind)
            }
            other => other.acts_on().is_some_and(|own| own.is(kind)),
        };
        match &self.form {
            Form::Loop(block) if !needs => block.body.iter().find_map(|it| it.need_of(kind)),
            _ => needs.then_some(&self.location),
        }
    }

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
    RequiresTool(Name),
    Tool(Box<ToolUse>),
    Loop(Box<Loop>),
    Use(Name),
    Timeout(Parsed<Duration>),
    Open(Option<Name>, Kind, Opener),
    Resume(Option<Name>, Kind, Creator, OnSession),
    Close(Option<Name>, Kind, OnSession),
    On(Kind, OnSession),
    Free(FreeAction),
    /// The parser consumes this; no script holds it.
    End,
    /// The parser consumes this; no script holds it.
    Include(Arc<str>, Location),
}

impl Form {
    /// The kind that the active session must be of.
    pub(crate) fn acts_on(&self) -> Option<Kind> {
        match self {
            Self::On(kind, _) | Self::Close(None, kind, _) => Some(*kind),
            Self::Loop(block) if let Rounds::Rows(kind, _) = block.rounds => Some(kind),
            _ => None,
        }
    }
}

type FreeAction = Box<dyn Fn(&mut Context) -> Result<(), Failure>>;

pub(crate) struct Loop {
    pub(crate) rounds: Rounds,
    pub(crate) variable: Option<Name>,
    pub(crate) body: Vec<Statement>,
}

pub(crate) enum Rounds {
    Count(Expr),
    Rows(Kind, OnSession<Vec<Rc<dyn Fields>>>),
}

pub(crate) struct ToolUse {
    pub(crate) name: Name,
    pub(crate) args: Vec<(Name, Expr)>,
    pub(crate) result: Option<Name>,
}
