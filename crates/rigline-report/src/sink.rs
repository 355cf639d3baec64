//! The places that events are written to.

mod console;
mod explain;
mod ndjson;
mod output;
mod page;
mod status;

use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;

pub use console::Console;
pub use ndjson::Ndjson;
pub use output::ScriptOutput;
pub use status::Status;

use crate::{Event, Topic};

/// Turns events into a report. Events arrive one at a time, with their secrets masked.
pub trait Sink: Send {
    /// Whether this sink wants the events of `topic`. The answer must not change.
    fn shows(&self, topic: Topic) -> bool;

    /// Writes one event. It must not call the journal.
    fn write(&mut self, event: &Event);

    /// Why what the script prints is being lost, if it is.
    fn lost_output(&self) -> Option<io::ErrorKind> {
        None
    }
}

/// A writer in memory whose clones share their contents, to read back what a sink wrote.
#[derive(Debug, Clone, Default)]
pub struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    /// Everything written so far.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A sink's writer.
struct Stream {
    writer: Box<dyn Write + Send>,
    failure: Option<io::ErrorKind>,
}

impl Stream {
    fn new(writer: impl Write + Send + 'static) -> Self {
        Self {
            writer: Box::new(writer),
            failure: None,
        }
    }

    /// An error is only noted: a reader that has gone must not stop a run's clean-up.
    fn send(&mut self, bytes: &[u8]) {
        let written = self
            .writer
            .write_all(bytes)
            .and_then(|()| self.writer.flush());
        self.failure = self.failure.or(written.err().map(|error| error.kind()));
    }
}
