//! What a running statement can reach.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rigline_report::{Diagnostic, Journal, Location};
use rigline_wait::{Cancel, Deadline};

use crate::expr::{Conversion, Filling, Hole, Term};
use crate::script::Statement;
use crate::variables::Variables;
use crate::{Expr, Failure, Fields, Language, Mode, Name, Parsed, Tools, Value};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Handed to a verb or a subject each time its statement runs.
pub struct Context<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) warnings: Vec<Diagnostic>,
    statement: &'a Statement,
    deadline: Deadline,
}

/// All that lasts from one statement to the next, except the sessions.
pub(crate) struct State {
    pub(crate) language: Language,
    pub(crate) variables: Variables,
    pub(crate) tools: Tools,
    pub(crate) journal: Journal,
    pub(crate) cancel: Cancel,
    pub(crate) timeout: Option<Duration>,
    pub(crate) script_mode: Mode,
    pub(crate) forced_mode: Option<Mode>,
    pub(crate) provided: Vec<Box<dyn Any>>,
    pub(crate) on_failure: Option<FailureListener>,
}

type FailureListener = Box<dyn Fn(&dyn Any)>;

impl<'a> Context<'a> {
    pub(crate) fn new(state: &'a mut State, statement: &'a Statement) -> Self {
        let deadline = state
            .cancel
            .deadline(state.timeout.unwrap_or(DEFAULT_TIMEOUT));
        Self {
            state,
            warnings: Vec::new(),
            statement,
            deadline,
        }
    }

    /// Fills the holes of an argument. Each call draws `@uuid` and `@random` anew.
    pub fn value(&mut self, expr: &Expr) -> Result<Value, Failure> {
        self.state.variables.evaluate(&expr.term)
    }

    /// An argument as text.
    pub fn text(&mut self, expr: &Expr) -> Result<Arc<str>, Failure> {
        Ok(self.value(expr)?.to_text())
    }

    /// An argument as a host path. A relative one starts at [`Context::folder`].
    pub fn path(&mut self, expr: &Expr) -> Result<PathBuf, Failure> {
        let path = self.text(expr)?;
        Ok(self.folder().join(&*path))
    }

    /// The converted value of an argument.
    pub fn get<T: Clone>(&mut self, parsed: &Parsed<T>) -> Result<T, Failure> {
        match &parsed.0 {
            Conversion::Done(value) => Ok(value.clone()),
            Conversion::Pending(expr, convert) => Ok(convert(&self.text(expr)?)?),
        }
    }

    /// Sets a variable. If its name is secret, the value is masked from now on.
    pub fn set(&mut self, variable: &Name, value: impl Into<Value>) {
        self.state.variables.set(variable, value.into());
    }

    /// A variable, if it is set.
    pub fn variable(&self, name: &Name) -> Option<Value> {
        self.state.variables.read(name).cloned()
    }

    /// The row that a running loop has bound to this name.
    pub fn row(&self, name: &Name) -> Option<Rc<dyn Fields>> {
        self.state.variables.row(name).cloned()
    }

    /// An environment variable, as `{{env:NAME}}` gives it.
    pub fn environment(&mut self, name: &str) -> Result<Arc<str>, Failure> {
        let filling = Filling::Environment {
            name: Name::in_environment(name),
            fallback: None,
        };
        let location = self.location().clone();
        let hole = Hole { filling, location };
        self.state.variables.mask_environment(&hole);
        Ok((self.state.variables.evaluate(&Term::Hole(hole.into()))?).to_text())
    }

    /// Whether an `EXPECT` between this verb and the next one has a subject that is `wanted`.
    pub fn is_expected_next(&self, wanted: impl Fn(&str) -> bool) -> bool {
        let subjects = self.statement.expected_next.as_ref();
        subjects.is_some_and(|subjects| subjects.borrow().iter().any(|it| wanted(it)))
    }

    /// The statement's deadline: the script's `TIMEOUT`, else 30 s, from the statement's start.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// A deadline from now for a slow verb: the script's `TIMEOUT`, else `default`.
    pub fn deadline_or(&self, default: Duration) -> Deadline {
        self.state
            .cancel
            .deadline(self.timeout().unwrap_or(default))
    }

    /// The time that the script set with `TIMEOUT`, if it did.
    pub fn timeout(&self) -> Option<Duration> {
        self.state.timeout
    }

    /// The run's journal, whose current place is this statement.
    pub fn journal(&self) -> &Journal {
        &self.state.journal
    }

    /// Where the statement starts.
    pub fn location(&self) -> &Location {
        &self.statement.location
    }

    /// The folder of the file that holds the statement.
    pub fn folder(&self) -> &Path {
        &self.statement.folder
    }

    /// `--mode`, else the script's `@mode`.
    pub fn mode(&self) -> Mode {
        self.state.forced_mode.unwrap_or(self.state.script_mode)
    }

    /// What would give another script the variables and environment that this one has now.
    pub fn inputs(&self) -> crate::Inputs {
        self.state.variables.as_inputs()
    }

    /// Adds a diagnostic to the statement's result without failing it.
    pub fn warn(&mut self, diagnostic: Diagnostic) {
        self.warnings.push(diagnostic);
    }

    /// The value of this type that was given to [`crate::Runner::provide`].
    pub fn provided<T: Any>(&self) -> Option<&T> {
        self.state
            .provided
            .iter()
            .find_map(|value| value.downcast_ref())
    }
}
