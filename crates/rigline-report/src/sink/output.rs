//! What a script prints.

use std::io::{self, IsTerminal, Write};

use super::{Sink, Stream};
use crate::{Event, Topic, inert};

/// Writes what the script prints or logs, and nothing else.
pub struct ScriptOutput {
    stream: Stream,
    on_terminal: bool,
}

impl ScriptOutput {
    /// Writes the text as it is, since a file or a pipe takes it as data.
    pub fn new(writer: impl Write + Send + 'static) -> Self {
        Self {
            stream: Stream::new(writer),
            on_terminal: false,
        }
    }

    /// On a terminal the text is made inert, since scripts print what guests send.
    pub fn stdout() -> Self {
        Self {
            on_terminal: io::stdout().is_terminal(),
            ..Self::new(io::stdout())
        }
    }
}

impl Sink for ScriptOutput {
    fn shows(&self, topic: Topic) -> bool {
        topic == Topic::Output
    }

    fn lost_output(&self) -> Option<io::ErrorKind> {
        self.stream.failure
    }

    fn write(&mut self, event: &Event) {
        let Event::Output { text } = event else {
            return;
        };
        if self.on_terminal {
            let text = text.replace("\r\n", "\n");
            self.stream.send(inert(&text).as_bytes());
        } else {
            self.stream.send(text.as_bytes());
        }
    }
}
