//! What a script remembers of one machine.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigline_report::Diagnostic;
use rigline_steps::{Failure, Session};
use rigline_terminal::{End, Terminal, When};

use crate::{Capability, Deadline, Death, Error, Machine};

pub(crate) struct MachineSession {
    /// The terminal of the latest `SPAWN`. It comes first so that it closes before its machine.
    pub terminal: Option<Arc<Terminal>>,
    /// The terminal that was open at each snapshot.
    pub saved_terminals: HashMap<String, Option<Arc<Terminal>>>,
    pub machine: Machine,
    /// What the latest `EXEC` left.
    pub last_exec: Option<LastExec>,
    /// Whether a `SPAWN` came after it, so that `ExitCode` means the terminal's program.
    pub spawned_last: bool,
    /// Whether the script has waited for a kernel panic, which is then no surprise.
    pub expected_panic: bool,
    /// When the machine was last given something to show on its screen.
    pub last_stirred: Cell<Instant>,
}

pub(crate) struct LastExec {
    pub code: i32,
    pub stdout: Arc<str>,
    pub stderr: Arc<str>,
}

impl Session for MachineSession {
    const NOUN: &str = "a machine";
    const OPENED_BY: &[&str] = &["BOOT", "LOCAL"];

    fn breakdown(&self) -> Option<Diagnostic> {
        let death = self.machine.death().filter(|_| !self.expected_panic)?;
        crash_report(self.machine.name(), &death)
    }
}

/// A last line, typed to a program on the host, gets the time to take effect.
impl Drop for MachineSession {
    fn drop(&mut self) {
        if let Some(terminal) = self
            .terminal
            .as_ref()
            .filter(|_| !self.machine.has(Capability::Power))
        {
            let _ = terminal.send_when(When::Settled, [], &Deadline::after(Duration::from_secs(2)));
        }
    }
}

impl MachineSession {
    pub fn new(machine: Machine) -> Self {
        Self {
            terminal: None,
            saved_terminals: HashMap::new(),
            machine,
            last_exec: None,
            spawned_last: false,
            expected_panic: false,
            last_stirred: Cell::new(Instant::now()),
        }
    }

    /// The open terminal. On a machine with no agent, that is its console.
    pub fn terminal(&self) -> Result<Arc<Terminal>, Failure> {
        match &self.terminal {
            Some(terminal) => Ok(Arc::clone(terminal)),
            None if !self.machine.has(Capability::Exec) => self.machine.console().map_err(failed),
            None => {
                let problem = Diagnostic::new("state-no-terminal", "No terminal is open.");
                Err(Failure::unavailable(problem.hint("Add SPAWN first.")))
            }
        }
    }

    /// Whether keys go to the display: there is one, and no terminal is open.
    pub fn types_on_screen(&self) -> bool {
        self.terminal.is_none() && self.machine.has(Capability::Display)
    }

    /// Explains a failed call on one of this machine's terminals.
    pub fn terminal_failed(&self, error: rigline_terminal::Error) -> Failure {
        let mut diagnostic = error.diagnostic();
        if let rigline_terminal::Error::Ended {
            end: End::Lost(_), ..
        } = error
        {
            if self.terminal.is_none() {
                // The screen is the console's, and its tail says more.
                diagnostic.attachments = Box::default();
            }
            diagnostic = diagnostic.attach("console", self.machine.console_tail());
        }
        diagnostic.into()
    }
}

/// What fails the run, if the machine's end was a crash.
pub(crate) fn crash_report(machine: &str, death: &Death) -> Option<Diagnostic> {
    let report = Diagnostic::new("machine-died", format!("{machine}: {death}"));
    (death.is_crash).then(|| report.attach("console", &*death.console))
}

/// Explains a failed call on a machine.
pub(super) fn failed(error: Error) -> Failure {
    let diagnostic = error.diagnostic();
    match error.kind.stop() {
        Some(crate::Stop::TimedOut(_)) => diagnostic
            .hint("TIMEOUT gives the steps that follow it more time.")
            .into(),
        _ => diagnostic.into(),
    }
}
