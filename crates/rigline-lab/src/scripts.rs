//! What a lab needs from whoever uses it.

use std::path::Path;
use std::sync::Arc;

use rigline_machine::{Engine, Reads, Spec};
use rigline_report::Diagnostic;
use rigline_wait::Cancel;

use crate::{Entry, Event, Lab};

/// Runs and type-checks a lab's scripts.
pub trait ScriptRunner: Send + Sync {
    /// Everything that is wrong with the script in `path`, which must define `entry`.
    fn check(&self, path: &Path, entry: Entry) -> Vec<Diagnostic>;

    /// Runs a script to its end. What it prints goes to [`Lab::journal`].
    fn run(&self, call: Call<'_>) -> Result<(), Box<Diagnostic>>;

    /// Like [`ScriptRunner::run`], but an exit code that the script chooses is no error.
    fn run_command(&self, call: Call<'_>) -> Result<u8, Box<Diagnostic>> {
        self.run(call).map(|()| 0)
    }

    /// The value that a variable, by the name given to [`Reads::variable`], would have now.
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

/// One run of a provision, a `first_boot`, a handler or any other script.
pub struct Call<'a> {
    /// The script's file. Its relative paths start in the folder of this.
    pub path: &'a Path,
    /// The script's `lab`, which knows its [`Lab::this_vm`].
    pub lab: Lab,
    /// With an event the script is entered at `handle(event, lab)`, and else at `main(lab)`.
    pub event: Option<&'a Event>,
    /// Told of each host file and environment variable, by its name, before the script reads it.
    pub reads: &'a Reads,
    /// Ends the script early.
    pub cancel: &'a Cancel,
}

/// The engine and the languages behind a lab.
#[derive(Clone)]
#[non_exhaustive]
pub struct Host {
    /// Where machines come from, and where the lab reports.
    pub engine: Engine,
    /// What runs the lab's scripts.
    pub scripts: Arc<dyn ScriptRunner>,
    /// What reads a `vm`'s `setup`. Without it, such a machine is refused.
    pub setups: Option<Arc<DescribeSetup>>,
}

/// Gives the machine that has the script in this file as its set-up.
pub type DescribeSetup = dyn Fn(&Path) -> Result<Spec, Diagnostic> + Send + Sync;

impl Host {
    /// A host for labs.
    pub fn new(engine: Engine, scripts: Arc<dyn ScriptRunner>) -> Self {
        Self {
            engine,
            scripts,
            setups: None,
        }
    }
}
