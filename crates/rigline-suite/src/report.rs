//! Report files. Each test's part is put aside on disk as it ends, so memory does not grow with
//! the suite, and the parts come out in the suite's order however the tests finished.

mod junit;
mod sarif;
mod tap;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::str::FromStr;

use rigline_report::Diagnostic;

use crate::{Finished, Reporter, Summary};

/// A format and where it goes, written `FORMAT[:PATH]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReportTarget {
    kind: Kind,
    /// The file, unless it goes to stdout.
    pub path: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Junit,
    Tap,
    Sarif,
}

/// Why there will be no report.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// The format is not known.
    #[error("write junit, tap or sarif, and then :PATH unless it is for stdout")]
    Unknown,
    /// Its file cannot be written.
    #[error("cannot write the report {place}: {source}")]
    Unwritable {
        /// The file.
        place: String,
        /// What the system said.
        source: io::Error,
    },
}

impl FromStr for ReportTarget {
    type Err = ReportError;

    fn from_str(text: &str) -> Result<Self, ReportError> {
        let (format, path) = text.split_once(':').unwrap_or((text, ""));
        let kind = match format.to_lowercase().as_str() {
            "junit" => Kind::Junit,
            "tap" => Kind::Tap,
            "sarif" => Kind::Sarif,
            _ => return Err(ReportError::Unknown),
        };
        let path = (!path.is_empty()).then(|| path.into());
        Ok(Self { kind, path })
    }
}

impl ReportTarget {
    fn unwritable(&self, source: io::Error) -> ReportError {
        let place = (self.path.as_ref()).map_or("to stdout".into(), |it| it.display().to_string());
        ReportError::Unwritable { place, source }
    }
}

/// Writes one report when the suite is over.
pub struct Report {
    target: ReportTarget,
    stream: BufWriter<Box<dyn Write>>,
    format: Box<dyn Format>,
    parts: Parts,
    failure: Option<io::Error>,
}

trait Format {
    /// The text for one test.
    fn part(&mut self, test: &Finished) -> String;

    /// The whole report, around the parts.
    fn write(&self, parts: &Parts, summary: &Summary, out: &mut dyn Write) -> io::Result<()>;
}

impl Report {
    /// Empties the file now, so that no earlier run's report is left to be believed. `tool` is the
    /// name that the report gives for its maker.
    pub fn create(target: ReportTarget, tool: &'static str) -> Result<Self, ReportError> {
        let open = || -> io::Result<(Box<dyn Write>, File)> {
            let Some(path) = &target.path else {
                return Ok((Box::new(io::stdout()), tempfile::tempfile()?));
            };
            path.parent().map(fs::create_dir_all).transpose()?;
            Ok((Box::new(File::create(path)?), tempfile::tempfile()?))
        };
        let (stream, file) = open().map_err(|error| target.unwritable(error))?;
        Ok(Self {
            format: match target.kind {
                Kind::Junit => Box::new(junit::Junit::new(tool)),
                Kind::Tap => Box::new(tap::Tap),
                Kind::Sarif => Box::new(sarif::Sarif::new(tool)),
            },
            target,
            stream: BufWriter::new(stream),
            parts: Parts {
                file,
                length: 0,
                spans: Vec::new(),
            },
            failure: None,
        })
    }
}

impl Reporter for Report {
    fn finished(&mut self, test: &Finished) {
        let kept = self.parts.keep(test.case.index, &self.format.part(test));
        self.failure = self.failure.take().or(kept.err());
    }

    fn close(&mut self, summary: &Summary) -> io::Result<()> {
        let mut write = || {
            self.failure.take().map_or(Ok(()), Err)?;
            self.format.write(&self.parts, summary, &mut self.stream)?;
            self.stream.flush()
        };
        match write() {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(io::Error::other(self.target.unwritable(error)))
            }
            _ => Ok(()),
        }
    }
}

struct Parts {
    file: File,
    length: u64,
    /// The offset and size of each test's part.
    spans: Vec<(u64, usize)>,
}

impl Parts {
    fn keep(&mut self, index: usize, part: &str) -> io::Result<()> {
        self.spans.resize(self.spans.len().max(index + 1), (0, 0));
        self.spans[index] = (self.length, part.len());
        self.length += part.len() as u64;
        self.file.write_all(part.as_bytes())
    }

    fn get(&self, index: usize) -> io::Result<Vec<u8>> {
        let (offset, size) = self.spans[index];
        let mut part = vec![0; size];
        self.file.read_exact_at(&mut part, offset).map(|()| part)
    }
}

/// What is said of a test that the suite stopped before.
const NOT_RUN: &str = "not run, because the suite stopped early";

/// A problem's message, with the evidence that it came with.
fn with_evidence(mut text: String, problem: &Diagnostic) -> String {
    for attachment in &problem.attachments {
        text += &format!("\n{}:\n{}", attachment.label, attachment.text.trim_end());
    }
    text
}
