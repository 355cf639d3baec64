//! One run of a script: which statements run, which are skipped, and what is reported.

use std::time::{Duration, Instant};

use rigline_report::{Diagnostic, Event, Outcome, RunSummary, StatementResult, Topic, Verdict};

use super::execute::execute;
use crate::context::State;
use crate::failure::Cause;
use crate::script::{Dialect, Form, Script, Statement};
use crate::session::Sessions;
use crate::{Context, Failure, core_verbs};

pub(super) struct Run<'a> {
    pub(super) script: &'a Script,
    pub(super) state: &'a mut State,
    pub(super) sessions: &'a mut Sessions,
    summary: RunSummary,
    /// The statements outside `CLEANUP` are being skipped.
    body_is_halted: bool,
    /// The statements after a `CLEANUP` are being skipped, up to the next `CLEANUP`.
    cleanup_is_halted: bool,
    mode_is_fixed: bool,
    pub(super) interrupts: u32,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        script: &'a Script,
        state: &'a mut State,
        sessions: &'a mut Sessions,
    ) -> Self {
        Self {
            script,
            state,
            sessions,
            summary: RunSummary::new(&script.path, Outcome::Skipped),
            body_is_halted: false,
            cleanup_is_halted: false,
            mode_is_fixed: false,
            interrupts: 0,
        }
    }

    pub(super) fn all_steps(&mut self) -> Outcome {
        for step in &self.script.steps {
            let (label, location) = (step.label.clone(), step.location.clone());
            self.state
                .journal
                .emit(Event::StepStart { label, location });
            let failed_before = self.summary.failed;
            step.statements
                .iter()
                .for_each(|statement| self.statement(statement));
            self.summary.step_count += 1;
            let (label, ok) = (step.label.clone(), self.summary.failed == failed_before);
            self.state.journal.emit(Event::StepEnd { label, ok });
        }
        self.report_late_interrupt();
        if let Some(problem) = self
            .sessions
            .breakdown()
            .filter(|_| self.summary.outcome.is_ok())
        {
            self.fail_run(problem);
        }
        // A `.rig` has to BOOT before it can ask what it REQUIRES, and that alone is no pass.
        if self.is_rig() && self.body_is_halted && self.summary.outcome == Outcome::Passed {
            self.summary.outcome = Outcome::Skipped;
        }
        let RunSummary {
            passed,
            failed,
            skipped,
            ..
        } = self.summary;
        if self.is_rig() && passed + failed + skipped == 0 {
            let message = "No statement ran, so nothing was tested.";
            self.fail_run(
                Diagnostic::new("state-nothing-ran", message)
                    .hint("Check the count of each REPEAT."),
            );
        }
        self.state
            .journal
            .emit(Event::RunSummary(self.summary.clone()));
        self.summary.outcome
    }

    pub(super) fn statement(&mut self, statement: &Statement) {
        if matches!(statement.form, Form::Cleanup) {
            self.report_late_interrupt();
            self.cleanup_is_halted = false;
        }
        if self.skips(statement) {
            self.follow_sessions(statement);
            return self.report(statement, Verdict::Skipped, Vec::new(), Duration::ZERO);
        }
        self.mode_is_fixed |= statement.fixes_mode();
        let start = Instant::now();
        let mut cx = Context::new(self.state, statement);
        let result = match &statement.form {
            _ if cx.state.cancel.is_cancelled() => Err(interrupted().into()),
            Form::Mode(_) if self.mode_is_fixed => Err(core_verbs::late_mode().into()),
            Form::Loop(block) => return self.repeat(statement, block),
            _ => execute(statement, self.script, self.sessions, &mut cx),
        };
        let warnings = cx.warnings;
        self.conclude(statement, result, warnings, start);
    }

    /// Gives a statement that ran its verdict, and decides what that means for the later ones.
    pub(super) fn conclude(
        &mut self,
        statement: &Statement,
        mut result: Result<(), Failure>,
        mut diagnostics: Vec<Diagnostic>,
        start: Instant,
    ) {
        if self.take_interrupt() {
            let mut diagnostic = interrupted();
            if let Err(failure) = result {
                diagnostic.details = failure.diagnostic.details;
                diagnostic.attachments = failure.diagnostic.attachments;
            }
            result = Err(diagnostic.into());
        }
        let verdict = match result {
            Ok(()) => Verdict::Ok,
            Err(failure) => {
                let (verdict, diagnostic) = self.judge(statement, failure);
                diagnostics.insert(0, diagnostic);
                verdict
            }
        };
        self.report(statement, verdict, diagnostics, start.elapsed());
        if (verdict, self.interrupts) == (Verdict::Failed, 0)
            && let Some((listener, session)) =
                self.state.on_failure.as_ref().zip(self.sessions.active())
        {
            listener(session);
        }
    }

    fn judge(&mut self, statement: &Statement, failure: Failure) -> (Verdict, Diagnostic) {
        let Failure {
            mut diagnostic,
            cause,
        } = failure;
        if matches!(statement.form, Form::Requires(_) | Form::RequiresTool(_))
            && matches!(cause, Cause::Unmet | Cause::NoSession)
        {
            self.cleanup_is_halted |= statement.in_cleanup;
            self.body_is_halted |= !statement.in_cleanup;
            diagnostic.kind = "state-requires-unmet";
            diagnostic.message += " Skipping the rest, up to a CLEANUP.";
            diagnostic.location = None;
            return (Verdict::Skipped, *diagnostic);
        }
        if cause == Cause::NoSession && self.is_rig() && self.body_is_halted {
            let message = "The script stopped before it opened the session that this is for.";
            return (Verdict::Skipped, Diagnostic::new(diagnostic.kind, message));
        }
        if cause == Cause::Connection {
            self.reach(Outcome::Connection);
        }
        self.body_is_halted |= self.is_rig();
        (Verdict::Failed, *diagnostic)
    }

    pub(super) fn skips(&self, statement: &Statement) -> bool {
        match statement.form {
            Form::Cleanup => false,
            Form::Expects if !self.is_rig() => false,
            _ if statement.in_cleanup => self.cleanup_is_halted || self.interrupts > 1,
            _ => self.body_is_halted,
        }
    }

    /// Lets a skipped statement still choose the session. Otherwise clean-up that was written for
    /// a guest could run on the host that happened to be active at the failure.
    fn follow_sessions(&mut self, skipped: &Statement) {
        let lands_elsewhere = match &skipped.form {
            _ if !self.is_rig() => false,
            Form::Use(name) => !self.sessions.switch(name),
            Form::Open(..) => !self.sessions.active_was_opened_by(skipped.verb),
            Form::Resume(name, kind, ..) => !self.sessions.switch_as(name, *kind),
            Form::Loop(block) => {
                return block
                    .body
                    .iter()
                    .for_each(|inner| self.follow_sessions(inner));
            }
            _ => false,
        };
        if lands_elsewhere {
            self.sessions.deactivate();
        }
    }

    fn take_interrupt(&mut self) -> bool {
        let fired = self.state.cancel.is_cancelled();
        if fired {
            self.state.cancel.reset();
            self.interrupts += 1;
            self.body_is_halted = true;
        }
        fired
    }

    /// Reports an interrupt that came while no statement was running.
    fn report_late_interrupt(&mut self) {
        if self.take_interrupt() {
            self.fail_run(interrupted());
        }
    }

    fn fail_run(&mut self, diagnostic: Diagnostic) {
        self.reach(Outcome::Failed);
        self.state.journal.emit(Event::RunDiagnostic { diagnostic });
    }

    fn report(
        &mut self,
        statement: &Statement,
        verdict: Verdict,
        diagnostics: Vec<Diagnostic>,
        duration: Duration,
    ) {
        self.summary.count(verdict);
        self.reach(match verdict {
            Verdict::Ok => Outcome::Passed,
            Verdict::Failed => Outcome::Failed,
            Verdict::Skipped => Outcome::Skipped,
        });
        if !self.state.journal.shows(Topic::Results) {
            return;
        }
        // Only the reports that go into detail show it, and it is costly to make.
        let snapshot = (self.state.journal.shows(Topic::Actions)).then(|| self.sessions.snapshot());
        let placed = diagnostics
            .into_iter()
            .map(|diagnostic| diagnostic.or_at(&statement.location));
        self.state.journal.emit(Event::Statement(StatementResult {
            verdict,
            location: statement.location.clone(),
            statement_type: statement.statement_type,
            text: statement.text.clone(),
            snapshot: snapshot.unwrap_or_default(),
            diagnostics: placed.collect(),
            duration,
        }));
    }

    fn reach(&mut self, outcome: Outcome) {
        self.summary.outcome = self.summary.outcome.max(outcome);
    }

    fn is_rig(&self) -> bool {
        self.script.dialect == Dialect::Rig
    }
}

pub(super) fn interrupted() -> Diagnostic {
    Diagnostic::new("state-interrupted", "The run was interrupted.")
}
