//! What can go wrong with a lab, and how it is told.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigline_machine::ErrorKind;
use rigline_network::NetworkError;
use rigline_report::{Diagnostic, Outcome};
use rigline_wait::Stop;

use crate::Kind;

/// A failed call on a lab. Its text is what a script gets back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The lab file or its scripts have problems, or ask for what rigline does not do.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Refused(Vec<Diagnostic>),
    /// There is no machine of that name.
    #[error("no vm or container \"{name}\" in lab \"{lab}\"")]
    NoMachine {
        /// The name that was asked for.
        name: String,
        /// The lab's name.
        lab: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The machine is of this kind, not the one that was asked for.
    #[error("\"{0}\" is a {1} — use lab.{1}()")]
    OtherKind(String, Kind),
    /// The script belongs to no machine.
    #[error(
        "this_vm() is only available inside a machine's own provision or a template first-boot \
         script"
    )]
    NoThisVm,
    /// The machine declares no such login.
    #[error("`{selector}` is not a login declared on machine `{machine}`; it has {known}")]
    NoLogin {
        /// What was asked for.
        selector: String,
        /// The machine's name.
        machine: String,
        /// The logins that it has.
        known: String,
    },
    /// The machine did not become ready in time.
    #[error("{machine}: not ready after {}s", waited.as_secs())]
    NotReady {
        /// The machine's name.
        machine: String,
        /// How long it was given.
        waited: Duration,
        /// The last lines on its console.
        console: String,
    },
    /// The machine will never become ready.
    #[error("{machine} stopped while waiting for ready")]
    StoppedEarly {
        /// The machine's name.
        machine: String,
        /// Why it stopped, if that is known.
        reason: String,
        /// The last lines on its console.
        console: String,
    },
    /// The machine did not stop in time.
    #[error("{0}: still Running after {seconds}s", seconds = .1.as_secs())]
    StillRunning(String, Duration),
    /// The machine has no address.
    #[error("{0}: no IPv4 address reported by agent")]
    NoAddress(String),
    /// The machine has no snapshot of that name.
    #[error("\"{0}\" has no snapshot \"{1}\"")]
    NoSnapshot(String, String),
    /// The engine failed, at no one machine.
    #[error(transparent)]
    Engine(Box<ErrorKind>),
    /// One of the lab's scripts failed.
    #[error("{0}")]
    Script(Box<Diagnostic>),
    /// Another process holds the lab.
    #[error("the lab in {} is in use by another process", .0.display())]
    Busy(PathBuf),
    /// The store has no such template.
    #[error("there is no template {0}; build it with `rigline template build`")]
    NoTemplate(String),
    /// An image could not be fetched, or is not the one that was asked for.
    #[error("cannot use {image}: {reason}")]
    Source {
        /// Its address or file.
        image: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A machine's screen could not be saved.
    #[error("{0}: {1}")]
    Screen(String, String),
    /// The cache cannot be used.
    #[error(transparent)]
    Cache(#[from] rigline_cache::CacheError),
    /// An image cannot be used.
    #[error(transparent)]
    Image(#[from] rigline_image::Error),
    /// A file of the lab's cannot be read or written.
    #[error("cannot use {}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: io::Error,
    },
    /// A machine failed.
    #[error(transparent)]
    Machine(#[from] rigline_machine::Error),
    /// The network refused something.
    #[error(transparent)]
    Network(#[from] NetworkError),
    /// The wait was cancelled.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self::Engine(Box::new(kind))
    }
}

impl Error {
    /// The error with its evidence, for a report.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let plain = |kind| Diagnostic::new(kind, self.to_string());
        vec![match self {
            Self::Refused(problems) => return problems.clone(),
            Self::Script(problem) => Diagnostic::clone(problem),
            Self::Machine(error) => error.diagnostic(),
            Self::NoMachine { name, known, .. } => plain("resolve-machine").suggesting(name, known),
            Self::NotReady { console, .. } => plain("state-timeout").attach("console", console),
            Self::StoppedEarly {
                reason, console, ..
            } => (plain("machine-died").attach("reason", reason)).attach("console", console),
            _ => plain("lab-error"),
        }]
    }

    /// The first problem, with any further ones as its evidence.
    pub fn diagnostic(&self) -> Diagnostic {
        let mut problems = self.diagnostics();
        let first = problems.remove(0);
        let others = Vec::from_iter(problems.iter().map(ToString::to_string));
        first.attach("also", others.join("\n"))
    }

    /// How a run or a command ends if this is why.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Refused(_) => Outcome::Parse,
            Self::Machine(error) if matches!(*error.kind, ErrorKind::NotRunning) => Outcome::Failed,
            Self::Machine(_)
            | Self::NotReady { .. }
            | Self::StoppedEarly { .. }
            | Self::NoTemplate(_)
            | Self::Source { .. }
            | Self::Image(_)
            | Self::Cache(_)
            | Self::Network(_) => Outcome::Connection,
            _ => Outcome::Failed,
        }
    }

    pub(crate) fn refusing(problems: Vec<Diagnostic>) -> Result<(), Self> {
        match problems.is_empty() {
            true => Ok(()),
            false => Err(Self::Refused(problems)),
        }
    }

    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |source| Self::File { path, source }
    }
}
