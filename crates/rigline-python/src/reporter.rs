//! Makes a call for Python: without the GIL, into the journal, and with an exception if it fails.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use pyo3::prelude::*;
use rigline::report::{
    Diagnostic, Event, Evidence, Journal, Location, Outcome, RunSummary, Source, Status,
};
use rigline::steps::{Inputs, Name};
use rigline::{Cancel, Engine, Trace};

use crate::failure::Attempt;
use crate::wait::wait;

/// A line of a Python file.
type Place = (String, u32);

/// Where the calls on one machine or lab are reported.
#[derive(Clone)]
pub struct Reporter {
    journal: Journal,
    subject: Arc<str>,
    /// The callers' files, if a trace is being recorded.
    sources: Option<Arc<Mutex<HashMap<String, Source>>>>,
}

impl Reporter {
    /// Notices and progress go to stderr in any case.
    pub fn new(recording: Option<&Recording>, subject: &str) -> Self {
        match recording {
            Some(recording) => recording.reporter.about(subject),
            None => Self {
                journal: Journal::new(vec![Box::new(Status::stderr())]),
                subject: subject.into(),
                sources: None,
            },
        }
    }

    pub fn about(&self, subject: &str) -> Self {
        let subject = subject.into();
        Self {
            subject,
            ..self.clone()
        }
    }

    pub fn subject(&self) -> &str {
        &self.subject
    }

    pub fn engine(&self) -> Attempt<Engine> {
        Ok(Engine::from_env()?.with_journal(self.journal.clone()))
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn mask_secrets(&self, variables: &[(String, String)]) {
        for (_, value) in (variables.iter()).filter(|(name, _)| Name::new(name).is_secret()) {
            self.journal.mask(value);
        }
    }

    /// An exception's notes end up in logs, unlike its fields.
    pub fn mask_notes(&self, error: &Bound<'_, PyAny>) -> PyResult<()> {
        let Some(notes) = error.getattr_opt("__notes__")? else {
            return Ok(());
        };
        let notes: Vec<String> = notes.extract()?;
        let masked = Vec::from_iter(notes.iter().map(|note| self.journal.redact(note)));
        error.setattr("__notes__", masked)
    }

    /// For work that the engine writes to the journal itself.
    pub fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        operation: &'static str,
        work: impl FnOnce(&Cancel) -> Attempt<T> + Send + 'static,
    ) -> PyResult<T> {
        let (reporter, place) = (self.clone(), self.caller(py)?);
        let result = wait(py, move |cancel| {
            let location = place.and_then(|place| reporter.locate(place));
            location
                .clone()
                .into_iter()
                .for_each(|it| reporter.journal.at(it));
            work(cancel).inspect_err(|failure| {
                let mut problem = failure.diagnostic.clone();
                problem.location = location;
                reporter.journal.evidence(|| Evidence::CallError(problem));
            })
        })?;
        result.or_else(|failure| {
            let error = failure.raise(py, &self.subject, operation);
            self.mask_notes(error.value(py)).and(Err(error))
        })
    }

    /// For work that it does not.
    pub fn record<T: Send + 'static>(
        &self,
        py: Python<'_>,
        (action, detail): (&'static str, impl ToString),
        work: impl FnOnce(&Cancel) -> Attempt<T> + Send + 'static,
    ) -> PyResult<T> {
        let (reporter, detail) = (self.clone(), detail.to_string());
        self.call(py, action, move |cancel| {
            let (start, result) = (Instant::now(), work(cancel));
            let (subject, time) = (&reporter.subject, start.elapsed());
            (reporter.journal).action(subject, action, detail, time, result.is_ok());
            result
        })
    }

    fn caller(&self, py: Python<'_>) -> PyResult<Option<Place>> {
        if self.sources.is_none() {
            return Ok(None);
        }
        (py.import("rigline._trace")?.call_method0("caller")?).extract()
    }

    fn locate(&self, (file, line): Place) -> Option<Location> {
        let mut sources = self.sources.as_ref()?.lock();
        let source = sources.entry(file).or_insert_with_key(|file| {
            let text = std::fs::read_to_string(file).unwrap_or_default();
            Source::new(file, text.trim_start_matches('\u{feff}'))
        });
        Some(source.at(line, 1))
    }
}

/// A trace in the making.
#[pyclass(frozen, module = "rigline._native")]
pub struct Recording {
    trace: Trace,
    title: String,
    reporter: Reporter,
}

#[pymethods]
impl Recording {
    #[new]
    fn new(title: String) -> Self {
        let trace = Trace::new(&title);
        let journal = Journal::new(vec![Box::new(Status::stderr()), trace.sink()]);
        Inputs::from_process().mask_secrets(&journal);
        let reporter = Reporter {
            journal,
            subject: "".into(),
            sources: Some(Arc::default()),
        };
        Self {
            trace,
            title,
            reporter,
        }
    }

    fn mask(&self, py: Python<'_>, secret: &str) {
        py.detach(|| self.reporter.journal.mask(secret));
    }

    fn finish(&self, py: Python<'_>, failure: Option<String>, place: Option<Place>) {
        let outcome = match failure {
            Some(_) => Outcome::Failed,
            None => Outcome::Passed,
        };
        let journal = &self.reporter.journal;
        py.detach(|| {
            if let Some(message) = failure {
                let mut diagnostic = Diagnostic::new("assert-failed", message);
                diagnostic.location = place.and_then(|place| self.reporter.locate(place));
                journal.emit(Event::RunDiagnostic { diagnostic });
            }
            journal.emit(Event::RunSummary(RunSummary::new(&self.title, outcome)));
        });
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| self.trace.html(&self.reporter.journal))
    }
}
