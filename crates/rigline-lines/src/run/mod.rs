//! Runs a script's statements in order and reports them.

mod assertions;
mod session;

use std::path::Path;
use std::time::Instant;

use rigline_report::{Diagnostic, Event, Journal, Outcome, RunSummary, StatementResult, Verdict};
use rigline_terminal::{End, Error, Terminal};

use self::session::Session;
use crate::output::Output;
use crate::script::{Statement, Verb};
use crate::transcript::Transcript;
use crate::{Options, Script};

impl Script {
    /// Runs the script against the program on `terminal`.
    ///
    /// The journal gets a statement for each assertion, each capture and each line that could not
    /// be typed, and an action for each line that was. The summary is left for the caller to emit.
    pub fn run(&self, terminal: &Terminal, options: &Options, journal: &Journal) -> RunSummary {
        let output = Output::new(self.statements.iter().map(|statement| &statement.verb));
        let transcript = Transcript::new(output, &options.error_pattern);
        let session = Session::new(terminal, options, transcript);
        let summary = RunSummary::new(self.source.path(), Outcome::Passed);
        let mut run = Run {
            session,
            journal,
            summary,
        };

        let location = self.source.at(1, 1);
        journal.emit(Event::StepStart {
            label: String::new(),
            location: location.clone(),
        });
        run.summary.step_count = 1;
        let is_complete = match run.session.start() {
            Ok(()) => self
                .statements
                .iter()
                .all(|statement| run.statement(statement)),
            Err(error) => {
                journal.emit(Event::RunDiagnostic {
                    diagnostic: error.diagnostic().at(location),
                });
                false
            }
        };
        let mut ok = is_complete && run.summary.failed == 0;
        if let (true, Some(End::Exited(exit))) = (ok, terminal.ended())
            && exit.is_mishap()
        {
            let problem = Diagnostic::new("terminal-ended", format!("The program {exit}."));
            let diagnostic = problem
                .at(self.source.at(1, 1))
                .attach("screen", terminal.screen().text());
            journal.emit(Event::RunDiagnostic { diagnostic });
            ok = false;
        }
        journal.emit(Event::StepEnd {
            label: String::new(),
            ok,
        });
        RunSummary {
            outcome: if ok { Outcome::Passed } else { Outcome::Failed },
            ..run.summary
        }
    }
}

struct Run<'a> {
    session: Session<'a>,
    journal: &'a Journal,
    summary: RunSummary,
}

impl<'a> Run<'a> {
    /// Says whether the script can go on.
    fn statement(&mut self, statement: &Statement) -> bool {
        let began = Instant::now();
        self.journal.at(statement.location.clone());
        let (session, journal) = (&mut self.session, self.journal);
        let problem = match &statement.verb {
            Verb::Enter(line) => return self.input(statement, |session| session.enter(line)),
            Verb::Run(arguments) => return self.input(statement, |session| session.run(arguments)),
            Verb::Break => return self.input(statement, Session::press_break),
            Verb::Buffer(keys) => {
                session.keys.extend_from_slice(keys);
                return true;
            }
            Verb::Timeout(limit) => {
                session.timeout = Some(*limit);
                return true;
            }
            Verb::Expect(text) => assertions::expect(session, journal, text),
            Verb::Unexpect(text) => assertions::unexpect(session, journal, text),
            Verb::Between(range) => assertions::between(session, range),
            Verb::Pass => assertions::pass(session),
            Verb::Capture => self.capture(statement),
        };
        self.report(statement, began, problem);
        true
    }

    fn input(
        &mut self,
        statement: &Statement,
        act: impl FnOnce(&mut Session<'a>) -> Result<(), Error>,
    ) -> bool {
        let began = Instant::now();
        let timeouts = self.session.timeouts;
        let result = act(&mut self.session);
        let machine = &self.session.options.machine;
        self.journal.action(
            machine,
            "type",
            &statement.text,
            began.elapsed(),
            result.is_ok(),
        );
        if self.session.timeouts > timeouts {
            self.journal.notice(format_args!(
                "{}: broken off by TIMEOUT",
                statement.location
            ));
        }
        let Err(error) = result else {
            return true;
        };
        let mut diagnostic = error.diagnostic();
        if matches!(error, Error::TimedOut { .. }) && self.session.timeout.is_none() {
            diagnostic = diagnostic.hint("To break off a line that runs for ever, set a TIMEOUT.");
        }
        self.report(statement, began, Some(diagnostic));
        matches!(
            error,
            Error::Refused(_)
                | Error::Ended {
                    end: End::Exited(_),
                    ..
                }
        )
    }

    fn capture(&self, statement: &Statement) -> Option<Diagnostic> {
        let began = Instant::now();
        let Options {
            capture_folder,
            machine,
            ..
        } = self.session.options;
        let script = Path::new(statement.location.path())
            .file_stem()
            .unwrap_or_default();
        let file = capture_folder.join(format!(
            "{}-{}.png",
            script.display(),
            statement.location.line
        ));
        let saved = std::fs::create_dir_all(capture_folder)
            .and_then(|()| std::fs::write(&file, self.session.terminal.capture(self.journal)));
        self.journal.action(
            machine,
            "capture",
            file.display(),
            began.elapsed(),
            saved.is_ok(),
        );
        let message = |error| format!("Cannot save {}: {error}.", file.display());
        saved
            .err()
            .map(|error| Diagnostic::new("capture-failed", message(error)))
    }

    fn report(&mut self, statement: &Statement, began: Instant, problem: Option<Diagnostic>) {
        let verdict = if problem.is_some() {
            Verdict::Failed
        } else {
            Verdict::Ok
        };
        self.summary.count(verdict);
        self.journal.emit(Event::Statement(StatementResult {
            verdict,
            location: statement.location.clone(),
            statement_type: statement.verb.statement_type(),
            text: statement.text.as_str().into(),
            snapshot: Default::default(),
            diagnostics: problem
                .map(|problem| problem.or_at(&statement.location))
                .into_iter()
                .collect(),
            duration: began.elapsed(),
        }));
    }
}
