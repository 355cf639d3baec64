//! Does what one statement says.

use super::tool;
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
    admit(statement, script, sessions, cx)?;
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
        Form::RequiresTool(name) => {
            let deadline = cx.deadline().clone();
            (cx.state.tools.find(name, &deadline)?).map_err(Failure::unavailable)?;
        }
        Form::Tool(using) => tool::call(using, script, sessions, cx)?,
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
        Form::Open(name, kind, open) => sessions.open(name, *kind, statement.verb, || open(cx))?,
        Form::Resume(name, kind, create, act) => {
            act(sessions.resume(name, *kind, statement.verb, *create)?, cx)?;
        }
        Form::Close(name, kind, act) => {
            sessions.close(name, *kind, statement.verb, |session| act(session, cx))?;
        }
        Form::On(kind, act) => act(sessions.active_as(*kind, statement.verb)?, cx)?,
        Form::Free(act) => act(cx)?,
        Form::Expects | Form::Cleanup => {}
        Form::Loop(_) | Form::End | Form::Include(..) => {
            unreachable!("the parser and the run handle a script's structure")
        }
    }
    Ok(())
}

/// Points the journal and the holes at this statement, and lets the active session refuse it.
pub(super) fn admit(
    statement: &Statement,
    script: &Script,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Failure> {
    cx.journal().at(statement.location.clone());
    if let Some(kind) = statement.form.acts_on() {
        sessions.active_as(kind, statement.verb)?;
    }
    let navigation = sessions.navigation();
    cx.state.variables.session = navigation.as_ref().map(|it| it.fields());
    let is_guarded = match statement.form {
        // A .rig script may turn to its machines while an app waits for an answer.
        Form::Use(_) | Form::Resume(..) | Form::Close(..) => script.dialect == Dialect::Visc,
        Form::Open(..) | Form::Timeout(_) => false,
        _ => statement.fixes_mode(),
    };
    match navigation {
        Some(navigation) if is_guarded => navigation.admit(statement.verb, cx),
        _ => Ok(()),
    }
}
