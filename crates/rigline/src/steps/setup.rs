//! A step script as a machine's set-up.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::{Diagnostic, Event, Journal, Sink, Topic, Verdict};
use rigline_steps::{Disk, Inputs, Loader, Runner, Script, Session};

use super::session::MachineSession;
use crate::{Cancel, Engine, Machine, Reads, Setting, Setup};

#[derive(Debug)]
pub(crate) struct StepSetup {
    script: PathBuf,
    inputs: Inputs,
    engine: Engine,
}

/// What `BOOT` does in a set-up, in place of booting.
pub(super) enum InSetup {
    /// It leaves its settings and the variables at that point here, and stops the script.
    Describing(Rc<RefCell<(Vec<Setting>, Inputs)>>),
    /// It takes the machine that is being set up, once.
    Running(RefCell<Option<Machine>>),
}

/// Lets a set-up with no `BOOT` of its own parse before there is a machine.
pub(crate) struct NoMachineYet;

impl Session for NoMachineYet {
    const NOUN: &str = "no machine yet";
    const OPENED_BY: &[&str] = &["BOOT"];
}

impl StepSetup {
    pub fn new(script: PathBuf, inputs: Inputs, engine: Engine) -> Self {
        Self {
            script,
            inputs,
            engine,
        }
    }

    /// The settings of the `BOOT` that the script starts with, if it does. Nothing is started.
    pub fn own_boot(&self) -> Result<(Vec<Setting>, Inputs), Diagnostic> {
        let found = Rc::default();
        let journal = self.engine.journal().branch(Vec::new());
        let mut runner = (self.runner(journal, Cancel::default()))
            .provide(InSetup::Describing(Rc::clone(&found)))
            .with_session(NoMachineYet);
        let script = self.parse(&runner, &Disk)?;
        runner.run(&script);
        Ok(found.take())
    }

    fn runner(&self, journal: Journal, cancel: Cancel) -> Runner {
        Runner::new(super::language(), self.inputs.clone(), journal, cancel)
    }

    fn parse(&self, runner: &Runner, loader: &dyn Loader) -> Result<Script, Diagnostic> {
        let content = loader.read(&self.script).map_err(|error| {
            let message = format!("Cannot read the set-up {}: {error}.", self.script.display());
            Diagnostic::new("resolve-file", message)
        })?;
        (runner.parse(&self.script, content, loader)).map_err(|mut problems| problems.remove(0))
    }
}

impl Setup for StepSetup {
    fn script(&self) -> &Path {
        &self.script
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.inputs.get(name)
    }

    fn run(
        &self,
        machine: &Machine,
        reads: &Reads,
        cancel: &Cancel,
    ) -> Result<(), Box<Diagnostic>> {
        let problem = Arc::default();
        let watcher = Watcher {
            outer: self.engine.journal().clone(),
            problem: Arc::clone(&problem),
        };
        let (inputs, record) = (self.inputs.clone(), reads.clone());
        let mut runner = (self.runner(
            self.engine.journal().branch(vec![Box::new(watcher)]),
            cancel.clone(),
        ))
        .provide(InSetup::Running(RefCell::new(Some(machine.clone()))))
        .with_session(MachineSession::new(machine.clone()))
        .on_read(move |name| record.variable(name, inputs.get(name).as_deref()));
        let script = self.parse(&runner, &Recorded(reads))?;
        runner.run(&script);
        if runner.was_interrupted() {
            // The runner has reset the switch for its own clean-up; the outer script stops too.
            cancel.cancel();
        }
        let problem = problem.lock().take();
        problem.map_or(Ok(()), |problem| Err(Box::new(problem)))
    }
}

struct Recorded<'a>(&'a Reads);

impl Loader for Recorded<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.file(path);
        Disk.read(path)
    }

    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.identify(path)
    }
}

/// Shows a set-up's steps as progress, and keeps the first reason why it did not run to its end.
struct Watcher {
    outer: Journal,
    problem: Arc<Mutex<Option<Diagnostic>>>,
}

impl Sink for Watcher {
    fn shows(&self, topic: Topic) -> bool {
        topic == Topic::Results
    }

    fn write(&mut self, event: &Event) {
        let problem = match event {
            Event::Statement(result) if result.verdict == Verdict::Ok => {
                return (self.outer)
                    .progress(format_args!("setting up: done with {}", result.location));
            }
            // A set-up that skipped its steps would be cached half done.
            Event::Statement(result) => result.diagnostics.last(),
            Event::RunDiagnostic { diagnostic } => Some(diagnostic),
            _ => None,
        };
        let mut first = self.problem.lock();
        *first = first.take().or_else(|| problem.cloned());
    }
}
