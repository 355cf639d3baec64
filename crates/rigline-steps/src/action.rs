//! What a verb's parse function returns.

use std::rc::Rc;

use crate::script::{Form, Loop, Rounds};
use crate::session::{Kind, OnSession};
use crate::{Context, Failure, Fields, Name, Session};

/// What a statement does each time it runs.
pub struct Action(pub(crate) Form);

impl Action {
    /// Acts on the active session, which must be an `S`.
    pub fn on<S: Session>(
        act: impl Fn(&mut S, &mut Context) -> Result<(), Failure> + 'static,
    ) -> Self {
        Self(Form::On(Kind::of::<S>(), erased(act)))
    }

    /// Creates a session and makes it the active one. An earlier session of the same name, or the
    /// earlier unnamed one of its kind, is dropped first. If `open` fails, no session is active.
    pub fn open<S: Session>(
        name: Option<Name>,
        open: impl Fn(&mut Context) -> Result<S, Failure> + 'static,
    ) -> Self {
        Self(Form::Open(
            name,
            Kind::of::<S>(),
            Box::new(move |cx| Ok(Box::new(open(cx)?))),
        ))
    }

    /// Makes a session the active one, after creating it if it is not open, and acts on it.
    pub fn resume<S: Session + Default>(
        name: Option<Name>,
        act: impl Fn(&mut S, &mut Context) -> Result<(), Failure> + 'static,
    ) -> Self {
        let kind = Kind::of::<S>();
        Self(Form::Resume(
            name,
            kind,
            || Box::<S>::default(),
            erased(act),
        ))
    }

    /// Acts on the named or else the active session, and then drops it unless it is unnamed.
    pub fn close<S: Session>(
        name: Option<Name>,
        act: impl Fn(&mut S, &mut Context) -> Result<(), Failure> + 'static,
    ) -> Self {
        Self(Form::Close(name, Kind::of::<S>(), erased(act)))
    }

    /// Runs the lines up to `END` for each row that `list` gives, with `variable` bound to it.
    /// The verb's syntax must end in `… END`.
    pub fn each_row<S: Session>(
        variable: Option<Name>,
        list: impl Fn(&mut S, &mut Context) -> Result<Vec<Rc<dyn Fields>>, Failure> + 'static,
    ) -> Self {
        Self(Form::Loop(Box::new(Loop {
            rounds: Rounds::Rows(Kind::of::<S>(), erased(list)),
            variable,
            body: Vec::new(),
        })))
    }

    /// Needs no session.
    pub fn new(act: impl Fn(&mut Context) -> Result<(), Failure> + 'static) -> Self {
        Self(Form::Free(Box::new(act)))
    }
}

fn erased<S: Session, T>(
    act: impl Fn(&mut S, &mut Context) -> Result<T, Failure> + 'static,
) -> OnSession<T> {
    Box::new(move |session, cx| act(session.downcast(), cx))
}
