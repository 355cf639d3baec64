//! Gathers the statements between a loop's first line and its `END`.

use rigline_report::{Diagnostic, Location};

use super::{File, Parser};
use crate::script::{Form, Statement};
use crate::{Name, limits};

pub(super) struct Loop {
    /// Missing if the line did not parse; its `END` is still not a stray one.
    head: Option<Statement>,
    pub(super) location: Location,
    body: Vec<Statement>,
}

impl Loop {
    /// Its variable, if that holds a row.
    pub(super) fn row(&self) -> Option<&Name> {
        match &self.head.as_ref()?.form {
            form @ Form::Loop(block) => form.acts_on().and(block.variable.as_ref()),
            _ => None,
        }
    }
}

impl Parser<'_> {
    pub(super) fn open_loop(
        &mut self,
        location: Location,
        head: Option<Statement>,
    ) -> Result<(), Diagnostic> {
        if self.loops.len() == limits::LOOP_DEPTH {
            return Err(self
                .problems
                .last_straw(limits::LOOP_DEPTH, "loops inside each other"));
        }
        self.loops.push(Loop {
            head,
            location,
            body: Vec::new(),
        });
        Ok(())
    }

    pub(super) fn close_loop(&mut self, file: &File) -> Result<(), Diagnostic> {
        let Some(Loop { head, body, .. }) = self.pop_loop(file) else {
            let problem = Diagnostic::new("parse-unexpected-token", "This END closes no loop.");
            return Err(problem.hint("Remove it, or add the loop that it belongs to."));
        };
        if let Some(mut head) = head {
            if let Form::Loop(block) = &mut head.form {
                block.body = body;
            }
            self.push(head);
        }
        Ok(())
    }

    /// Refuses `what` inside a loop. The loop is given up, since its `END` was probably forgotten.
    pub(super) fn outside_loops(&mut self, what: &str, file: &File) -> Result<(), Diagnostic> {
        if self.loops.is_empty() {
            return Ok(());
        }
        self.pop_loop(file);
        let message = format!("{what} cannot stand inside a loop.");
        Err(Diagnostic::new("parse-unexpected-token", message)
            .hint("Move it out, or close the loop above it with END."))
    }

    fn pop_loop(&mut self, file: &File) -> Option<Loop> {
        (self.loops.len() > file.outer_loops).then(|| self.loops.pop())?
    }

    pub(super) fn push(&mut self, statement: Statement) {
        match (self.loops.last_mut(), self.script.steps.last_mut()) {
            (Some(open), _) => open.body.push(statement),
            (None, step) => step
                .expect("a script starts with a step")
                .statements
                .push(statement),
        }
    }
}
