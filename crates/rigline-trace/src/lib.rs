//! Records a run, and writes it as one HTML file.
//!
//! Recording only keeps what the journal hands over, within fixed limits. Terminals are replayed,
//! pictures encoded and secrets covered when the file is written, which a run that passes may
//! never need.
//!
//! ```
//! use rigline_report::Journal;
//! use rigline_trace::Trace;
//!
//! let trace = Trace::new("hello.ws");
//! let journal = Journal::new(vec![trace.sink()]);
//! journal.output("the password is hunter2\n");
//! journal.mask("hunter2");
//!
//! assert!(trace.html(&journal).contains("the password is ***"));
//! ```

mod film;
mod history;
mod page;
mod recorder;
mod step;

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use rigline_report::{Event, Journal, Sink, Topic};

use crate::recorder::Recorder;

/// The record of one run. Clones share it.
#[derive(Clone)]
pub struct Trace(Arc<Mutex<Recorder>>);

impl Trace {
    /// An empty trace, whose clock starts now. `title` is the script's or the test's name.
    pub fn new(title: impl Into<String>) -> Self {
        Self(Arc::new(Mutex::new(Recorder::new(title.into()))))
    }

    /// The sink for the run's journal. Only machines made under that journal are shown.
    pub fn sink(&self) -> Box<dyn Sink> {
        Box::new(self.clone())
    }

    /// The page for the run so far, with every secret that `journal` knows by now masked.
    pub fn html(&self, journal: &Journal) -> String {
        page::html(&self.0.lock(), journal)
    }

    /// Writes [`Trace::html`] to a file, and makes the folders that lead to it.
    pub fn save(&self, path: &Path, journal: &Journal) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, self.html(journal))
    }
}

impl Sink for Trace {
    fn shows(&self, topic: Topic) -> bool {
        topic != Topic::Progress
    }

    fn write(&mut self, event: &Event) {
        self.0.lock().record(event);
    }
}
