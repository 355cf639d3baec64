//! The rounds of `REPEAT`, and of a loop over a session's rows.

use std::rc::Rc;
use std::time::Instant;

use super::execute::admit;
use super::run::{Run, interrupted};
use crate::script::{Loop, Rounds, Statement};
use crate::variables::Binding;
use crate::{Context, Failure, core_verbs};

type Bindings = Box<dyn Iterator<Item = Binding>>;

impl Run<'_> {
    /// A loop has a result of its own only if it fails or warns.
    pub(super) fn repeat(&mut self, statement: &Statement, block: &Loop) {
        let start = Instant::now();
        let mut cx = Context::new(self.state, statement);
        let bindings = admit(statement, self.script, self.sessions, &mut cx).and_then(|()| {
            Ok(match &block.rounds {
                Rounds::Count(count) => {
                    let count = core_verbs::rounds(&cx.value(count)?, cx.journal())?;
                    Box::new((0..count).map(|round| Binding::Value(round.into()))) as Bindings
                }
                Rounds::Rows(kind, list) => {
                    let rows = list(self.sessions.active_as(*kind, statement.verb)?, &mut cx)?;
                    Box::new(rows.into_iter().map(|row: Rc<_>| Binding::Row(row)))
                }
            })
        });
        let warnings = cx.warnings;
        if !warnings.is_empty() {
            self.conclude(statement, Ok(()), warnings, start);
        }
        let result = bindings.and_then(|bindings| {
            let name = block.variable.as_ref();
            let earlier = name.map(|name| (name, self.state.variables.replace(name, None)));
            let result = self.rounds(statement, block, bindings);
            if let Some((name, binding)) = earlier {
                self.state.variables.replace(name, binding);
            }
            result
        });
        if result.is_err() {
            self.conclude(statement, result, Vec::new(), start);
        }
    }

    fn rounds(
        &mut self,
        statement: &Statement,
        block: &Loop,
        bindings: Bindings,
    ) -> Result<(), Failure> {
        let interrupts_before = self.interrupts;
        // An interrupt also ends a loop in the clean-up, which otherwise goes on.
        let is_over = |run: &Self| run.skips(statement) || run.interrupts > interrupts_before;
        for binding in bindings {
            if self.state.cancel.is_cancelled() {
                return Err(interrupted().into());
            }
            if let Some(name) = &block.variable {
                self.state.variables.replace(name, Some(binding));
            }
            let place = self.sessions.place();
            block.body.iter().for_each(|inner| self.statement(inner));
            if is_over(self) {
                break;
            }
            if let Some(place) = place {
                (self.sessions).return_to(place, &mut Context::new(self.state, statement))?;
            }
        }
        Ok(())
    }
}
