//! What can go wrong with a machine, and how it is told.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use rigline_cache::CacheError;
use rigline_protocol::{Failure, ProtocolError};
use rigline_qemu::QemuError;
use rigline_report::Diagnostic;
use rigline_wait::Stop;

use crate::{Capability, Printed};

/// A failed call on a machine.
#[derive(Debug, thiserror::Error)]
#[error("{machine}: {kind}")]
pub struct Error {
    /// The machine's name.
    pub machine: String,
    /// What went wrong.
    pub kind: Box<ErrorKind>,
}

/// What went wrong with a machine.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The machine has ended under a call, or before it.
    #[error("{0}")]
    Died(Death),
    /// The machine is switched off.
    #[error("not running")]
    NotRunning,
    /// The guest ran, but no agent answered in time.
    #[error("not ready after {waited:?}")]
    NotReady {
        /// How long it was given.
        waited: Duration,
        /// The last lines on its console.
        console: String,
    },
    /// The machine cannot do this at all.
    #[error("no {capability} capability: {reason}")]
    Missing {
        /// What it lacks.
        capability: Capability,
        /// Why.
        reason: &'static str,
    },
    /// A command was killed, with all that it started.
    #[error("exec `{command}` {stop}")]
    Killed {
        /// The command.
        command: String,
        /// Whether it ran out of time or was interrupted.
        stop: Stop,
        /// What it had printed by then.
        partial: Printed,
    },
    /// A command's output could not be passed on.
    #[error("cannot keep the command's output: {0}")]
    Output(#[source] io::Error),
    /// A folder would be copied into itself without end.
    #[error("cannot copy {} into itself", .0.display())]
    CopyIntoItself(PathBuf),
    /// There is no snapshot of that name.
    #[error("no snapshot \"{name}\"")]
    NoSnapshot {
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// That is no name for a snapshot.
    #[error("invalid snapshot name `{0}` (alphanumeric, '-', '_', '.')")]
    SnapshotName(String),
    /// The machine's description contradicts itself.
    #[error("{0}")]
    Description(String),
    /// The host lacks something that a guest needs.
    #[error(transparent)]
    Host(#[from] HostError),
    /// A program could not start, or a file could not be copied.
    #[error(transparent)]
    Agent(#[from] Failure),
    /// A message was too large, or made no sense.
    #[error("cannot talk to the agent: {0}")]
    Protocol(#[from] ProtocolError),
    /// A set-up script failed, and nothing was cached.
    #[error("the set-up failed: {0}")]
    Setup(Box<Diagnostic>),
    /// An image cannot be used.
    #[error(transparent)]
    Image(#[from] rigline_image::Error),
    /// A folder cannot be shared.
    #[error(transparent)]
    Share(#[from] rigline_share::Error),
    /// The network could not be set up.
    #[error(transparent)]
    Network(#[from] rigline_network::NetworkError),
    /// qemu-guest-agent failed.
    #[error(transparent)]
    QemuAgent(#[from] rigline_qga::Error),
    /// QEMU failed.
    #[error(transparent)]
    Qemu(#[from] QemuError),
    /// The cache cannot be used.
    #[error(transparent)]
    Cache(#[from] CacheError),
    /// The deadline passed, or the wait was cancelled.
    #[error(transparent)]
    Stopped(#[from] Stop),
}

/// What the host lacks.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// There is no QEMU.
    #[error(
        "cannot find QEMU ({}); install it (`sudo apt-get install qemu-system-x86` on Debian and \
         Ubuntu), or name the program in RIGLINE_QEMU",
        .0.display()
    )]
    NoQemu(PathBuf),
    /// An environment variable has a value that means nothing.
    #[error("{name} is `{value}`, but should be {expected}")]
    Setting {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What it may be.
        expected: &'static str,
    },
    /// A part of the default guest is not on the host and could not be fetched.
    #[error("cannot fetch {what} with the package manager ({reason}); {remedy}")]
    Fetch {
        /// The part.
        what: &'static str,
        /// What went wrong.
        reason: String,
        /// How else to supply it.
        remedy: &'static str,
    },
    /// A file that the guest is made from cannot be used.
    #[error("cannot use {} as the {role}: {source}", path.display())]
    File {
        /// What the file is for, such as `kernel`.
        role: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: io::Error,
    },
    /// The system refused something.
    #[error("cannot {action}: {source}")]
    System {
        /// What was tried.
        action: &'static str,
        /// What the system said.
        source: io::Error,
    },
}

impl HostError {
    pub(crate) fn file(
        role: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File {
            role,
            path: path.into(),
            source,
        }
    }

    pub(crate) fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::System { action, source }
    }
}

/// Why a machine is no more.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Death {
    /// The cause, such as the kernel's panic message.
    pub reason: Arc<str>,
    /// The last lines on its console.
    pub console: Arc<str>,
    /// Whether it crashed or was killed, rather than shut down by its guest.
    pub is_crash: bool,
}

impl Death {
    pub(crate) fn new(reason: impl Into<Arc<str>>) -> Self {
        Self {
            reason: reason.into(),
            console: Arc::default(),
            is_crash: true,
        }
    }
}

impl fmt::Display for Death {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl ErrorKind {
    /// Why the wait ended, if this is only a wait that ended without its event.
    pub fn stop(&self) -> Option<Stop> {
        match self {
            Self::Stopped(stop)
            | Self::Killed { stop, .. }
            | Self::Qemu(QemuError::Stopped(stop))
            | Self::Image(rigline_image::Error::Stopped(stop))
            | Self::Cache(CacheError::Stopped(stop)) => Some(*stop),
            Self::NotReady { waited, .. } => Some(Stop::TimedOut(*waited)),
            _ => None,
        }
    }

    pub(crate) fn on(self, machine: &str) -> Error {
        Error {
            machine: machine.to_owned(),
            kind: Box::new(self),
        }
    }
}

impl Error {
    /// The error with its evidence, for a report.
    pub fn diagnostic(&self) -> Diagnostic {
        if let ErrorKind::Setup(cause) = &*self.kind {
            let message = format!("{}: the set-up failed. {}", self.machine, cause.message);
            return Diagnostic {
                message,
                ..*cause.clone()
            };
        }
        let kind = match (&*self.kind, self.kind.stop()) {
            (_, Some(Stop::TimedOut(_))) => "state-timeout",
            (_, Some(Stop::Cancelled)) => "state-interrupted",
            (ErrorKind::Died(_), _) => "machine-died",
            (ErrorKind::NotRunning, _) => "machine-not-running",
            (ErrorKind::Missing { .. }, _) => "machine-capability",
            (ErrorKind::NoSnapshot { .. }, _) => "resolve-snapshot",
            _ => "machine-error",
        };
        let diagnostic = Diagnostic::new(kind, self.to_string());
        match &*self.kind {
            ErrorKind::Died(death) => diagnostic.attach("console", &*death.console),
            ErrorKind::NotReady { console, .. } => diagnostic.attach("console", console).hint(
                "No agent answered. A slow guest needs a longer TIMEOUT. An image needs cloud-init, \
                 systemd 256 or qemu-guest-agent. TempleOS needs the agent typed in, and its boot \
                 menu a key. Drive any other with agent=off.",
            ),
            ErrorKind::Killed { partial, .. } => diagnostic
                .attach("stdout", String::from_utf8_lossy(&partial.stdout))
                .attach("stderr", String::from_utf8_lossy(&partial.stderr)),
            ErrorKind::NoSnapshot { name, known } => diagnostic.suggesting(name, known),
            _ => diagnostic,
        }
    }
}
