//! The things that scripts drive, and which of them is active.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use rigline_report::{Diagnostic, Json};

use crate::failure::Cause;
use crate::{Context, Failure, Name};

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
}

/// A session of any kind.
pub(crate) trait AnySession: Any {
    fn kind(&self) -> Kind;
    fn state(&self) -> serde_json::Map<String, Json>;
    fn broke_down(&self) -> Option<Diagnostic>;
}

pub(crate) type OnSession = Box<dyn Fn(&mut dyn AnySession, &mut Context) -> Result<(), Failure>>;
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

/// The open sessions. The key of the unnamed one is `None`.
#[derive(Default)]
pub(crate) struct Sessions {
    open: HashMap<Option<Name>, Entry>,
    active: Option<Option<Name>>,
    opened_so_far: u64,
}

struct Entry {
    session: Box<dyn AnySession>,
    opened_by: &'static str,
    serial: u64,
}

impl Sessions {
    pub(crate) fn open(
        &mut self,
        name: &Option<Name>,
        opened_by: &'static str,
        open: impl FnOnce() -> Result<Box<dyn AnySession>, Failure>,
    ) -> Result<(), Failure> {
        self.active = None;
        if let Some(problem) = self
            .open
            .remove(name)
            .and_then(|old| old.session.broke_down())
        {
            return Err(problem.into());
        }
        self.opened_so_far += 1;
        self.open.insert(
            name.clone(),
            Entry {
                session: open()?,
                opened_by,
                serial: self.opened_so_far,
            },
        );
        self.active = Some(name.clone());
        Ok(())
    }

    /// Makes a named session the active one, if it is open.
    pub(crate) fn switch(&mut self, name: &Name) -> bool {
        let name = Some(name.clone());
        let is_open = self.open.contains_key(&name);
        if is_open {
            self.active = Some(name);
        }
        is_open
    }

    pub(crate) fn breakdown(&self) -> Option<Diagnostic> {
        self.open
            .values()
            .find_map(|entry| entry.session.broke_down())
    }

    pub(crate) fn deactivate(&mut self) {
        self.active = None;
    }

    /// The active session for a verb or subject, `user`, that needs one of `kind`.
    pub(crate) fn active_as(
        &mut self,
        kind: Kind,
        user: &str,
    ) -> Result<&mut dyn AnySession, Failure> {
        let entry = self
            .active
            .as_ref()
            .and_then(|name| self.open.get_mut(name));
        let Some(Entry { session, .. }) = entry else {
            return Err(Failure::new(Cause::NoSession, kind.missing(user)));
        };
        if session.kind().is(kind) {
            return Ok(&mut **session);
        }
        let hint = format!(
            "The active session is {}. USE switches to another.",
            session.kind().noun
        );
        Err(Failure::new(
            Cause::NoSession,
            kind.missing(user).hint(hint),
        ))
    }

    pub(crate) fn active(&self) -> Option<&dyn AnySession> {
        Some(&*self.active_entry()?.session)
    }

    pub(crate) fn active_was_opened_by(&self, verb: &str) -> bool {
        self.active_entry()
            .is_some_and(|entry| entry.opened_by == verb)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.open.keys().flatten()
    }

    /// The verbs that opened the sessions.
    pub(crate) fn openers(&self) -> impl Iterator<Item = &'static str> {
        self.open.values().map(|entry| entry.opened_by)
    }

    fn active_entry(&self) -> Option<&Entry> {
        self.open.get(self.active.as_ref()?)
    }
}

impl Drop for Sessions {
    /// Closes the newest first, since it may depend on an older one.
    fn drop(&mut self) {
        let mut entries: Vec<_> = self.open.drain().map(|(_, entry)| entry).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.serial));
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
