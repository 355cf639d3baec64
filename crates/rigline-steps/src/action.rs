//! What a verb's parse function returns.

use crate::script::Form;
use crate::session::{Kind, OnSession};
use crate::{Context, Failure, Name, Session};

/// What a statement does each time it runs.
pub struct Action(pub(crate) Form);

impl Action {
    /// Acts on the active session, which must be an `S`.
    pub fn on<S: Session>(
        act: impl Fn(&mut S, &mut Context) -> Result<(), Failure> + 'static,
    ) -> Self {
        let act: OnSession = Box::new(move |session, cx| act(session.downcast(), cx));
        Self(Form::On(Kind::of::<S>(), act))
    }

    /// Creates a session and makes it the active one. An earlier session of the same name, or the
    /// earlier unnamed one, is dropped first. If `open` fails, no session is active.
    pub fn open<S: Session>(
        name: Option<Name>,
        open: impl Fn(&mut Context) -> Result<S, Failure> + 'static,
    ) -> Self {
        Self(Form::Open(
            name,
            Box::new(move |cx| Ok(Box::new(open(cx)?))),
        ))
    }

    /// Needs no session.
    pub fn new(act: impl Fn(&mut Context) -> Result<(), Failure> + 'static) -> Self {
        Self(Form::Free(Box::new(act)))
    }
}
