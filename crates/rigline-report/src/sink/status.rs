//! Notices, and the progress line.

use std::io::{self, IsTerminal, Write};

use super::{Sink, Stream};
use crate::text::one_line;
use crate::{Event, Topic, inert};

const ERASE_LINE: &str = "\r\x1b[K";

/// A progress line that wraps could not be erased.
const PROGRESS_WIDTH: usize = 76;

/// Writes notices and, on a terminal, progress. Put it before other sinks on the same terminal:
/// it erases the progress line when they are about to write.
pub struct Status {
    stream: Stream,
    on_terminal: bool,
    progress_is_shown: bool,
}

impl Status {
    /// Progress is shown only if `on_terminal`.
    pub fn new(writer: impl Write + Send + 'static, on_terminal: bool) -> Self {
        Self {
            stream: Stream::new(writer),
            on_terminal,
            progress_is_shown: false,
        }
    }

    /// Writes to the process's stderr.
    pub fn stderr() -> Self {
        Self::new(io::stderr(), io::stderr().is_terminal())
    }

    fn erase_progress(&mut self) {
        if std::mem::take(&mut self.progress_is_shown) {
            self.stream.send(ERASE_LINE.as_bytes());
        }
    }
}

impl Sink for Status {
    fn shows(&self, topic: Topic) -> bool {
        (self.on_terminal && topic != Topic::Evidence) || topic == Topic::Notices
    }

    fn write(&mut self, event: &Event) {
        self.erase_progress();
        match event {
            Event::Notice { message } => {
                let line = format!("rigline: {}\n", inert(message));
                self.stream.send(line.as_bytes());
            }
            Event::Progress { text: Some(text) } => {
                self.stream.send(one_line(text, PROGRESS_WIDTH).as_bytes());
                self.progress_is_shown = true;
            }
            _ => {}
        }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.erase_progress();
    }
}
