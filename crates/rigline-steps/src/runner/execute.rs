//! Does what one statement says.

use crate::failure::Cause;
use crate::script::{Dialect, Form, Script, Statement};
use crate::session::{Sessions, unknown_session};
use crate::{Context, Failure};

pub(super) fn execute(
    statement: &Statement,
    script: &Script,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Failure> {
    cx.journal().at(statement.location.clone());
    match &statement.form {
        Form::Assign(name, value) => {
            let value = cx.value(value)?;
            cx.set(name, value);
        }
        Form::Mode(mode) => cx.state.script_mode = *mode,
        Form::Timeout(limit) => cx.state.timeout = Some(cx.get(limit)?),
        Form::Expect(assertion) | Form::Requires(assertion) => {
            assertion.verify(sessions, &script.patterns, cx)?;
        }
        Form::Use(name) => {
            if !sessions.switch(name) {
                // The clean-up lines that follow must not reach some other session.
                if script.dialect == Dialect::Rig {
                    sessions.deactivate();
                }
                return Err(Failure::new(
                    Cause::NoSession,
                    unknown_session(name, sessions.names()),
                ));
            }
        }
        Form::Open(name, open) => sessions.open(name, statement.verb, || open(cx))?,
        Form::On(kind, act) => act(sessions.active_as(*kind, statement.verb)?, cx)?,
        Form::Free(act) => act(cx)?,
        Form::Expects | Form::Cleanup => {}
        Form::Repeat(_) | Form::End | Form::Include(..) => {
            unreachable!("the parser and the run handle a script's structure")
        }
    }
    Ok(())
}
