//! The suite for programs: each attempt's events between a `file.start` and a `file.end`.

use std::collections::HashMap;
use std::io::{self, Seek, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::{Event, Ndjson, Outcome, Sink, Topic};
use serde::Serialize;
use tempfile::SpooledTempFile;

use crate::{Case, Record, Reporter, Summary};

/// An attempt's events wait in memory up to this size, and then in a file with no name.
const MEMORY_BYTES: usize = 256 * 1024;

/// How much of what one attempt prints is passed on.
const OUTPUT_BYTES: usize = 4 << 20;

/// Writes NDJSON. One attempt at a time has the stream, and its events go out as they happen. Those
/// of the others wait, so that attempts never mingle.
pub struct SuiteNdjson(Arc<Mutex<Lanes>>);

/// A case's index, and the number of the attempt.
type Id = (usize, u32);

struct Lanes {
    stream: Box<dyn Write + Send>,
    live: Option<Id>,
    held: HashMap<Id, SpooledTempFile>,
    /// Attempts that ended while another had the stream.
    ended: SpooledTempFile,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
enum Line<'a> {
    #[serde(rename = "file.start")]
    Start(Who<'a>),
    #[serde(rename = "file.error")]
    Error {
        #[serde(flatten)]
        who: Who<'a>,
        error: &'a str,
    },
    #[serde(rename = "file.end")]
    End {
        #[serde(flatten)]
        who: Who<'a>,
        outcome: Outcome,
        duration_ms: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        flaky: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        trace: Option<String>,
    },
    #[serde(rename = "suite.summary")]
    Summary {
        #[serde(flatten)]
        counts: &'a Summary,
        ok: bool,
        exit_code: u8,
        duration_ms: u64,
    },
}

#[derive(Serialize)]
struct Who<'a> {
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
}

impl SuiteNdjson {
    /// Errors in writing are dropped: a reader that has gone must not stop the clean-up.
    pub fn new(stream: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(Lanes {
            stream: Box::new(stream),
            live: None,
            held: HashMap::new(),
            ended: SpooledTempFile::new(MEMORY_BYTES),
        })))
    }
}

impl Reporter for SuiteNdjson {
    fn started(&mut self, case: &Case, attempt: u32) -> Option<Box<dyn Sink>> {
        let (id, mut lanes) = ((case.index, attempt), self.0.lock());
        lanes.held.insert(id, SpooledTempFile::new(MEMORY_BYTES));
        lanes.send(id, &Line::Start(Who::of(case, attempt)).bytes());
        lanes.hand_over();
        Some(Box::new(Rationed {
            events: Ndjson::new(Lane(Arc::clone(&self.0), id)),
            printed: 0,
        }))
    }

    fn attempted(&mut self, case: &Case, attempt: u32, record: &Record) {
        let (id, mut lanes) = ((case.index, attempt), self.0.lock());
        if let Some(error) = &record.verdict {
            let who = Who::of(case, attempt);
            lanes.send(id, &Line::Error { who, error }.bytes());
        }
        let end = Line::End {
            who: Who::of(case, attempt),
            outcome: record.outcome,
            duration_ms: record.duration.as_millis() as u64,
            flaky: (attempt > 1 && record.outcome.is_ok()).then_some(true),
            trace: record.trace.as_ref().map(|it| it.display().to_string()),
        };
        lanes.send(id, &end.bytes());
        match lanes.held.remove(&id) {
            Some(events) => pour(events, &mut lanes.ended),
            None => lanes.live = None,
        }
        lanes.hand_over();
    }

    fn close(&mut self, counts: &Summary) -> io::Result<()> {
        let line = Line::Summary {
            counts,
            ok: counts.outcome().is_ok(),
            exit_code: counts.outcome().exit_code(),
            duration_ms: counts.duration.as_millis() as u64,
        };
        let stream = &mut self.0.lock().stream;
        let _ = (stream.write_all(&line.bytes())).and_then(|()| stream.flush());
        Ok(())
    }
}

impl Lanes {
    /// A test that was left behind has no lane any more, and is not heard.
    fn send(&mut self, id: Id, bytes: &[u8]) {
        if let Some(held) = self.held.get_mut(&id) {
            let _ = held.write_all(bytes);
        } else if self.live == Some(id) {
            let _ = (self.stream.write_all(bytes)).and_then(|()| self.stream.flush());
        }
    }

    fn hand_over(&mut self) {
        if self.live.is_some() {
            return;
        }
        let ended = std::mem::replace(&mut self.ended, SpooledTempFile::new(MEMORY_BYTES));
        pour(ended, &mut self.stream);
        self.live = self.held.keys().min().copied();
        if let Some(events) = self.live.and_then(|id| self.held.remove(&id)) {
            pour(events, &mut self.stream);
        }
    }
}

fn pour(mut events: SpooledTempFile, target: &mut impl Write) {
    let _ = events.rewind().and_then(|()| io::copy(&mut events, target));
    let _ = target.flush();
}

impl Line<'_> {
    fn bytes(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("a line has only string keys");
        (json + "\n").into_bytes()
    }
}

impl<'a> Who<'a> {
    fn of(case: &'a Case, attempt: u32) -> Self {
        Self {
            source: case.test.file.display().to_string(),
            test: case.test.function.as_deref(),
            round: case.round,
            attempt: (attempt > 1).then_some(attempt),
        }
    }
}

struct Lane(Arc<Mutex<Lanes>>, Id);

impl Write for Lane {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().send(self.1, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps a script that prints without end from filling the disk.
struct Rationed {
    events: Ndjson,
    printed: usize,
}

impl Sink for Rationed {
    fn shows(&self, topic: Topic) -> bool {
        self.events.shows(topic)
    }

    fn write(&mut self, event: &Event) {
        match event {
            Event::Output { .. } if self.printed > OUTPUT_BYTES => {}
            Event::Output { text } => {
                self.printed += text.len().max(64);
                let text = match self.printed > OUTPUT_BYTES {
                    true => "… the rest is left out\n".to_owned(),
                    false => text.clone(),
                };
                self.events.write(&Event::Output { text });
            }
            _ => self.events.write(event),
        }
    }
}
