//! The file of `run --trace`.

use std::fs;
use std::path::{Path, PathBuf};

use rigline::Kind;
use rigline::report::{Journal, Sink};
use rigline_trace::Trace;

use super::Failure;

pub struct TraceFile {
    /// Writes to the trace, and to the sinks that it was started with.
    pub journal: Journal,
    trace: Trace,
    path: PathBuf,
}

impl TraceFile {
    /// Writes an empty trace at once, so that a bad path costs no run, and a run that is killed
    /// leaves no older run's trace behind.
    pub fn start(
        path: PathBuf,
        script: &Path,
        mut sinks: Vec<Box<dyn Sink>>,
    ) -> Result<Self, Failure> {
        if Kind::of_file(&path).is_some() {
            let problem = format!("--trace would overwrite the script {}", path.display());
            return Err(Failure::Usage(problem));
        }
        let trace = Trace::new(script.display().to_string());
        sinks.push(trace.sink());
        let journal = Journal::new(sinks);
        let file = Self {
            journal,
            trace,
            path,
        };
        file.save().map_err(Failure::Usage)?;
        Ok(file)
    }

    /// Writes the trace, or removes it if there was no script to run.
    pub fn finish(self, has_run: bool) -> Result<(), Failure> {
        if has_run {
            return self.save().map_err(Failure::Other);
        }
        if self.path.is_file() {
            let _ = fs::remove_file(&self.path);
        }
        Ok(())
    }

    fn save(&self) -> Result<(), String> {
        (self.trace.save(&self.path, &self.journal))
            .map_err(|error| format!("cannot write {}: {error}", self.path.display()))
    }
}
