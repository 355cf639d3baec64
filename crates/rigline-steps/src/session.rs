//! The things that scripts drive, and which of them is active.

mod open;

use std::any::{Any, TypeId};
use std::rc::Rc;

use rigline_report::{Diagnostic, Journal, Json};

use crate::{Context, Failure, Name, Value};
pub(crate) use open::Sessions;

/// Something that a script opens and drives. It is closed by being dropped.
pub trait Session: Any {
    /// What error messages call it: "a machine".
    const NOUN: &'static str;

    /// The names of the verbs that open one.
    const OPENED_BY: &'static [&'static str];

    /// The `snapshot` that reports record after each statement.
    fn snapshot(&self) -> serde_json::Map<String, Json> {
        serde_json::Map::new()
    }

    /// How it has broken, if it has. A run must not pass because no statement happened to look.
    fn breakdown(&self) -> Option<Diagnostic> {
        None
    }

    /// The session itself, if it is one that a script moves around in.
    fn navigation(&mut self) -> Option<&mut dyn Navigation> {
        None
    }
}

/// A session with a stack of screens, whose state decides what a script may do next.
pub trait Navigation {
    /// Called before each verb while the session is active. An error fails that statement.
    fn admit(&mut self, verb: &'static str, cx: &mut Context) -> Result<(), Failure>;

    /// How many screens are open.
    fn depth(&self) -> usize;

    /// Closes the screens that a round of a loop has left open. An error ends the loop.
    fn unwind(&mut self, depth: usize, cx: &mut Context) -> Result<(), Failure>;

    /// Fills `{{@session.x}}`, `{{Messages.Key}}` and the like; it is given that whole text.
    fn fields(&self) -> Rc<dyn Fields>;

    /// The names that a statement could use now, for completion.
    fn names(&self) -> Vec<String>;
}

/// Values by name, such as the cells of a row.
pub trait Fields: Any {
    /// One value, or why there is none. If it is a secret, `journal` is told.
    fn field(&self, name: &str, journal: &Journal) -> Result<Value, Diagnostic>;
}

/// A session of any kind.
pub(crate) trait AnySession: Any {
    fn kind(&self) -> Kind;
    fn state(&self) -> serde_json::Map<String, Json>;
    fn broke_down(&self) -> Option<Diagnostic>;
    fn as_navigation(&mut self) -> Option<&mut dyn Navigation>;
}

pub(crate) type OnSession<T = ()> =
    Box<dyn Fn(&mut dyn AnySession, &mut Context) -> Result<T, Failure>>;
pub(crate) type Creator = fn() -> Box<dyn AnySession>;
pub(crate) type Opener = Box<dyn Fn(&mut Context) -> Result<Box<dyn AnySession>, Failure>>;

impl<S: Session> AnySession for S {
    fn kind(&self) -> Kind {
        Kind::of::<S>()
    }

    fn state(&self) -> serde_json::Map<String, Json> {
        self.snapshot()
    }

    fn broke_down(&self) -> Option<Diagnostic> {
        self.breakdown()
    }

    fn as_navigation(&mut self) -> Option<&mut dyn Navigation> {
        self.navigation()
    }
}

impl dyn AnySession {
    pub(crate) fn downcast<S: Session>(&mut self) -> &mut S {
        let session: &mut dyn Any = self;
        session
            .downcast_mut()
            .expect("the runner checks the kind first")
    }
}

/// What is known about a type of session without having one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Kind {
    id: TypeId,
    noun: &'static str,
    pub(crate) opened_by: &'static [&'static str],
}

impl Kind {
    pub(crate) fn of<S: Session>() -> Self {
        Self {
            id: TypeId::of::<S>(),
            noun: S::NOUN,
            opened_by: S::OPENED_BY,
        }
    }

    pub(crate) fn is(self, other: Self) -> bool {
        self.id == other.id
    }

    /// The error for a verb or subject, `user`, that finds no session of this kind.
    pub(crate) fn missing(self, user: &str) -> Diagnostic {
        let openers = self.opened_by.join(" or ");
        let message = format!("{user} needs {}; add {openers} first.", self.noun);
        Diagnostic::new("state-no-session", message)
    }
}

pub(crate) fn unknown_session<'a>(
    name: &Name,
    known: impl Iterator<Item = &'a Name>,
) -> Diagnostic {
    Diagnostic::new(
        "resolve-session",
        format!("No session named @{name} has been opened."),
    )
    .hint(format!(
        "Put @{name} after the verb that opens the session."
    ))
    .suggesting(name.as_str(), known)
}
