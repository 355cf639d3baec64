//! The engine's errors, sorted into the package's exceptions.

use std::fmt::Display;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use rigline::display::DisplayError;
use rigline::lab::network::NetworkError;
use rigline::report::Diagnostic;
use rigline::{Capability, ErrorKind, HostError, Stop, lab, terminal};

pub type Attempt<T = ()> = Result<T, Failure>;

pub struct Failure {
    class: Class,
    pub diagnostic: Box<Diagnostic>,
}

/// Which exception it becomes. `rigline._errors.from_engine` knows them by these names.
#[derive(Debug)]
pub enum Class {
    General,
    Value,
    Validation,
    Host,
    Image,
    Network,
    Died,
    Expectation,
    NotFound,
    Unavailable,
    Timeout(Duration),
}

impl Failure {
    pub fn new(class: Class, message: impl Display) -> Self {
        Self::of(class, Diagnostic::new("python-error", message.to_string()))
    }

    pub fn of(class: Class, diagnostic: Diagnostic) -> Self {
        let diagnostic = Box::new(diagnostic);
        Self { class, diagnostic }
    }

    /// The exception for a failed `operation` on `machine`.
    pub fn raise(self, py: Python<'_>, machine: &str, operation: &str) -> PyErr {
        let build = || {
            let evidence = PyDict::new(py);
            for attachment in &self.diagnostic.attachments {
                evidence.set_item(&attachment.label, &attachment.text)?;
            }
            if let Some(hint) = &self.diagnostic.hint {
                evidence.set_item("hint", &**hint)?;
            }
            let (class, seconds) = match self.class {
                Class::Timeout(limit) => ("Timeout".to_owned(), limit.as_secs_f64()),
                class => (format!("{class:?}"), 0.0),
            };
            let message = self.diagnostic.to_string();
            let facts = (class, message, evidence, machine, operation, seconds);
            py.import("rigline._errors")?
                .call_method1("from_engine", facts)
        };
        build().map_or_else(|error| error, PyErr::from_value)
    }
}

fn class_of(error: &ErrorKind) -> Class {
    match (error, error.stop()) {
        (_, Some(stop)) => class_of_stop(stop),
        (ErrorKind::Died(_), _) => Class::Died,
        (
            ErrorKind::Missing {
                capability: Capability::Exec,
                ..
            },
            _,
        ) => Class::Unavailable,
        (ErrorKind::Description(_) | ErrorKind::SnapshotName(_), _) => Class::Validation,
        (ErrorKind::Image(_) | ErrorKind::Host(HostError::File { .. }), _) => Class::Image,
        (ErrorKind::Host(_) | ErrorKind::Cache(_) | ErrorKind::Qemu(_), _) => Class::Host,
        (ErrorKind::Network(_), _) => Class::Network,
        _ => Class::General,
    }
}

fn class_of_stop(stop: Stop) -> Class {
    match stop {
        Stop::TimedOut(limit) => Class::Timeout(limit),
        Stop::Cancelled => Class::General,
    }
}

impl From<rigline::Error> for Failure {
    fn from(error: rigline::Error) -> Self {
        let mut diagnostic = error.diagnostic();
        if let ErrorKind::Killed { partial, .. } = &*error.kind {
            // Unlike a report, a caller wants blank output too.
            let streams = [("stdout", &partial.stdout), ("stderr", &partial.stderr)];
            let attach = |(label, bytes): (&str, &Vec<u8>)| rigline::report::Attachment {
                label: label.to_owned(),
                text: String::from_utf8_lossy(bytes).into_owned(),
            };
            diagnostic.attachments = streams.map(attach).into();
        }
        Self::of(class_of(&error.kind), diagnostic)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::new(class_of_stop(stop), stop)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self::new(Class::Host, error)
    }
}

impl From<NetworkError> for Failure {
    fn from(error: NetworkError) -> Self {
        Self::new(Class::Network, error)
    }
}

impl From<terminal::Error> for Failure {
    fn from(error: terminal::Error) -> Self {
        let class = match &error {
            terminal::Error::TimedOut { limit, .. } => Class::Timeout(*limit),
            terminal::Error::Cancelled | terminal::Error::Refused(_) => Class::General,
            _ => Class::Expectation,
        };
        Self::of(class, error.diagnostic())
    }
}

impl From<DisplayError> for Failure {
    fn from(error: DisplayError) -> Self {
        let class = match &error {
            DisplayError::Miss(miss) => Class::Timeout(miss.limit),
            DisplayError::Stopped(stop) => class_of_stop(*stop),
            DisplayError::Ended(_) => Class::Died,
            DisplayError::TesseractMissing(_) => Class::Host,
            DisplayError::Key(_)
            | DisplayError::UnknownButton(_)
            | DisplayError::EmptyRegion(_)
            | DisplayError::Threshold(_) => Class::Value,
            _ => Class::General,
        };
        Self::new(class, error)
    }
}

impl From<lab::Error> for Failure {
    fn from(error: lab::Error) -> Self {
        let class = match &error {
            lab::Error::Machine(error) => class_of(&error.kind),
            lab::Error::Engine(kind) => class_of(kind),
            lab::Error::Stopped(stop) => class_of_stop(*stop),
            lab::Error::Refused(_) => Class::Validation,
            lab::Error::Network(_) | lab::Error::NoAddress(_) => Class::Network,
            _ => Class::General,
        };
        Self::of(class, error.diagnostic())
    }
}
