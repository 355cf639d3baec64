//! Events for programs: one JSON object on each line.

use std::io::Write;

use super::{Sink, Stream};
use crate::{Event, Topic};

/// Writes everything but notices and progress as NDJSON.
pub struct Ndjson {
    stream: Stream,
    line: Vec<u8>,
}

impl Ndjson {
    /// Each event is written and flushed as it happens.
    pub fn new(writer: impl Write + Send + 'static) -> Self {
        Self {
            stream: Stream::new(writer),
            line: Vec::new(),
        }
    }
}

impl Sink for Ndjson {
    fn shows(&self, topic: Topic) -> bool {
        matches!(topic, Topic::Results | Topic::Actions | Topic::Output)
    }

    fn write(&mut self, event: &Event) {
        self.line.clear();
        serde_json::to_writer(&mut self.line, event).expect("events have only string keys");
        self.line.push(b'\n');
        self.stream.send(&self.line);
    }
}
