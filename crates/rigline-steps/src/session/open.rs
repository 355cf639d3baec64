//! The open sessions, and which of them is active.

use std::any::TypeId;
use std::collections::HashMap;

use rigline_report::{Diagnostic, Json};

use super::{AnySession, Creator, Kind, Navigation, unknown_session};
use crate::failure::Cause;
use crate::{Context, Failure, Name};

#[derive(Default)]
pub(crate) struct Sessions {
    open: HashMap<Key, Entry>,
    active: Option<Key>,
    opened_so_far: u64,
}

/// Each kind can have one session without a name.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Named(Name),
    Unnamed(TypeId),
}

struct Entry {
    session: Box<dyn AnySession>,
    opened_by: &'static str,
    serial: u64,
}

/// A session, and how many screens it had open.
pub(crate) struct Place(Key, usize);

impl Key {
    fn of(name: &Option<Name>, kind: Kind) -> Self {
        name.clone().map_or(Self::Unnamed(kind.id), Self::Named)
    }
}

impl Sessions {
    pub(crate) fn open(
        &mut self,
        name: &Option<Name>,
        kind: Kind,
        opened_by: &'static str,
        open: impl FnOnce() -> Result<Box<dyn AnySession>, Failure>,
    ) -> Result<(), Failure> {
        let key = Key::of(name, kind);
        self.active = None;
        if let Some(problem) = (self.open.remove(&key)).and_then(|old| old.session.broke_down()) {
            return Err(problem.into());
        }
        self.opened_so_far += 1;
        let entry = Entry {
            session: open()?,
            opened_by,
            serial: self.opened_so_far,
        };
        self.open.insert(key.clone(), entry);
        self.active = Some(key);
        Ok(())
    }

    /// Makes a session active, after creating it if it is not open.
    pub(crate) fn resume(
        &mut self,
        name: &Option<Name>,
        kind: Kind,
        verb: &'static str,
        create: Creator,
    ) -> Result<&mut dyn AnySession, Failure> {
        let key = Key::of(name, kind);
        if !self.open.contains_key(&key) {
            self.open(name, kind, verb, || Ok(create()))?;
        }
        self.active = Some(key);
        self.active_as(kind, verb)
    }

    /// Has `leave` end the named or the active session. One with a name is then closed, and if it
    /// was active, the unnamed one of its kind takes over.
    pub(crate) fn close(
        &mut self,
        name: &Option<Name>,
        kind: Kind,
        verb: &str,
        leave: impl FnOnce(&mut dyn AnySession) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let key = match name {
            Some(name) if !self.names().any(|open| open == name) => {
                let unknown = unknown_session(name, self.names());
                return Err(Failure::new(Cause::NoSession, unknown));
            }
            Some(name) => Some(Key::Named(name.clone())),
            None => self.active.clone(),
        };
        leave(self.get_as(key.clone(), kind, verb)?)?;
        if let Some(named @ Key::Named(_)) = &key {
            self.open.remove(named);
            if self.active == key {
                self.active = Some(Key::Unnamed(kind.id));
            }
        }
        Ok(())
    }

    /// Makes a named session the active one, if it is open.
    pub(crate) fn switch(&mut self, name: &Name) -> bool {
        self.switch_to(Key::Named(name.clone()))
    }

    /// Like [`Sessions::switch`], also for the unnamed session of a kind.
    pub(crate) fn switch_as(&mut self, name: &Option<Name>, kind: Kind) -> bool {
        self.switch_to(Key::of(name, kind))
    }

    pub(crate) fn breakdown(&self) -> Option<Diagnostic> {
        (self.open.values()).find_map(|entry| entry.session.broke_down())
    }

    pub(crate) fn deactivate(&mut self) {
        self.active = None;
    }

    /// The active session for a verb or subject, `user`, that needs one of `kind`. `USE` cannot
    /// name the unnamed sessions, so among those the kind picks.
    pub(crate) fn active_as(
        &mut self,
        kind: Kind,
        user: &str,
    ) -> Result<&mut dyn AnySession, Failure> {
        if matches!(self.active, Some(Key::Unnamed(_))) {
            self.switch_to(Key::Unnamed(kind.id));
        }
        self.get_as(self.active.clone(), kind, user)
    }

    pub(crate) fn active(&self) -> Option<&dyn AnySession> {
        Some(&*self.active_entry()?.session)
    }

    pub(crate) fn snapshot(&self) -> serde_json::Map<String, Json> {
        self.active().map(AnySession::state).unwrap_or_default()
    }

    pub(crate) fn navigation(&mut self) -> Option<&mut dyn Navigation> {
        (self.open.get_mut(self.active.as_ref()?)?.session).as_navigation()
    }

    pub(crate) fn place(&mut self) -> Option<Place> {
        let depth = self.navigation()?.depth();
        Some(Place(self.active.clone()?, depth))
    }

    pub(crate) fn return_to(&mut self, place: Place, cx: &mut Context) -> Result<(), Failure> {
        let Place(key, depth) = place;
        let navigation = (self.open.get_mut(&key)).and_then(|it| it.session.as_navigation());
        navigation.map_or(Ok(()), |navigation| navigation.unwind(depth, cx))
    }

    pub(crate) fn active_was_opened_by(&self, verb: &str) -> bool {
        (self.active_entry()).is_some_and(|entry| entry.opened_by == verb)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.open.keys().filter_map(|key| match key {
            Key::Named(name) => Some(name),
            Key::Unnamed(_) => None,
        })
    }

    /// The verbs that opened the sessions.
    pub(crate) fn openers(&self) -> impl Iterator<Item = &'static str> {
        self.open.values().map(|entry| entry.opened_by)
    }

    fn switch_to(&mut self, key: Key) -> bool {
        let is_open = self.open.contains_key(&key);
        if is_open {
            self.active = Some(key);
        }
        is_open
    }

    fn get_as(
        &mut self,
        key: Option<Key>,
        kind: Kind,
        user: &str,
    ) -> Result<&mut dyn AnySession, Failure> {
        let Some(Entry { session, .. }) = key.and_then(|key| self.open.get_mut(&key)) else {
            return Err(Failure::new(Cause::NoSession, kind.missing(user)));
        };
        if session.kind().is(kind) {
            return Ok(&mut **session);
        }
        let noun = session.kind().noun;
        let hint = format!("The active session is {noun}. USE switches to another.");
        let problem = kind.missing(user).hint(hint);
        Err(Failure::new(Cause::NoSession, problem))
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
