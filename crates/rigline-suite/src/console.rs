//! The suite for people: a line for each test, a live line of progress, and a closing summary.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rigline_report::{
    Buffer, Console, Diagnostic, Event, Outcome, ScriptOutput, Sink, Status, Topic, inert,
};

use crate::{Case, Finished, Record, Reporter, Summary, Test};

/// How many of a test's problems, and of the last lines that it printed, are shown.
const SHOWN_PROBLEMS: usize = 20;
const SHOWN_LINES: usize = 40;
const LINE_WIDTH: usize = 240;

const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

/// How much is said of each test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only the notices and the progress on stderr.
    Nothing,
    /// One line, and why it failed.
    Failures,
    /// Also what a passing test printed.
    Output,
    /// Each statement as it runs, on stderr. It suits one test at a time.
    Live,
}

/// Writes results as text, and notices and progress to stderr.
pub struct SuiteConsole {
    stream: Box<dyn Write>,
    is_coloured: bool,
    detail: Detail,
    status: Arc<Mutex<Status>>,
    progress: String,
    rerun: Box<dyn Fn(&Test) -> String>,
    /// The closing lines of each test that failed or was flaky, with its position.
    recap: Vec<(usize, String)>,
}

impl SuiteConsole {
    /// `rerun` gives the command that runs one test again.
    pub fn new(
        stream: impl Write + IsTerminal + 'static,
        detail: Detail,
        rerun: impl Fn(&Test) -> String + 'static,
    ) -> Self {
        let allows_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            is_coloured: allows_colour && stream.is_terminal(),
            stream: Box::new(stream),
            detail,
            status: Arc::new(Mutex::new(Status::stderr())),
            progress: String::new(),
            rerun: Box::new(rerun),
            recap: Vec::new(),
        }
    }

    fn say(&mut self, text: &str) {
        let mut status = self.status.lock();
        status.write(&Event::Progress { text: None });
        self.progress.clear();
        if self.detail != Detail::Nothing {
            let _ = (self.stream.write_all(text.as_bytes())).and_then(|()| self.stream.flush());
        }
    }

    fn paint(&self, colour: u8, text: &str) -> String {
        match self.is_coloured {
            true => format!("\x1b[{colour}m{text}\x1b[0m"),
            false => text.to_owned(),
        }
    }

    fn headline(&self, case: &Case, attempt: u32, record: &Record) -> String {
        let (mark, colour, remark) = match record.outcome {
            Outcome::Passed | Outcome::Skipped if attempt > 1 => ("✓", YELLOW, ", flaky"),
            Outcome::Passed => ("✓", GREEN, ""),
            Outcome::Skipped => ("↓", YELLOW, ""),
            Outcome::Failed => ("✗", RED, ""),
            Outcome::Timeout => ("✗", RED, ", timeout"),
            Outcome::Parse => ("✗", RED, ", parse"),
            Outcome::Connection => ("✗", RED, ", connection"),
        };
        let mut note = format!("{} ms{remark}", record.duration.as_millis());
        if attempt > 1 {
            note += &format!(", attempt {attempt}");
        }
        let (mark, name) = (self.paint(colour, mark), single_line(&case.to_string()));
        format!("  {mark} {name} ({note})\n")
    }

    fn explanation(&self, problems: &[&Diagnostic]) -> String {
        let text = Buffer::default();
        let mut console = Console::new(text.clone()).with_colour(self.is_coloured);
        for &problem in problems.iter().take(SHOWN_PROBLEMS) {
            let diagnostic = problem.clone();
            console.write(&Event::RunDiagnostic { diagnostic });
        }
        let text = text.text();
        let more = (problems.len() > SHOWN_PROBLEMS).then_some("… and more");
        let lines = text.lines().chain(more);
        lines.flat_map(|line| ["    ", line, "\n"]).collect()
    }
}

impl Reporter for SuiteConsole {
    fn started(&mut self, _: &Case, _: u32) -> Option<Box<dyn Sink>> {
        let mut live: Vec<Box<dyn Sink>> = Vec::new();
        if self.detail == Detail::Live {
            live.push(Box::new(Console::stderr()));
            live.push(Box::new(ScriptOutput::new(io::stderr())));
        }
        let status = Arc::clone(&self.status);
        Some(Box::new(Passing { status, live }))
    }

    fn attempted(&mut self, case: &Case, attempt: u32, record: &Record) {
        let mut text = self.headline(case, attempt, record);
        if self.detail != Detail::Live {
            text += &self.explanation(&record.problems());
            if self.detail == Detail::Output || !record.outcome.is_ok() {
                text += &printed(&record.output);
            }
        }
        if record.outcome.is_ok() {
            text += &trace_line(record);
        }
        self.say(&text);
    }

    fn finished(&mut self, test: &Finished) {
        let Some(last) = test.attempts.last() else {
            return;
        };
        if let Some(failure) = test.attempts.iter().rfind(|it| !it.outcome.is_ok()) {
            let headline = self.headline(&test.case, test.attempts.len() as u32, last);
            let rerun = single_line(&(self.rerun)(&test.case.test));
            let lines = format!("{headline}    rerun: {rerun}\n{}", trace_line(failure));
            self.recap.push((test.case.index, lines));
        }
    }

    fn tick(&mut self, so_far: &Summary, running: &[&Case]) {
        if self.detail == Detail::Live {
            return;
        }
        let names = Vec::from_iter(running.iter().map(ToString::to_string)).join(", ");
        let (seconds, failures) = (so_far.duration.as_secs(), so_far.failures());
        let (done, total) = (so_far.done(), so_far.total);
        let doing = if so_far.interrupted {
            "stopping"
        } else {
            "running"
        };
        let text = format!("[{seconds:>3}s] {done}/{total}, {failures} failed; {doing} {names}");
        let mut status = self.status.lock();
        if status.shows(Topic::Progress) && text != self.progress {
            self.progress.clone_from(&text);
            status.write(&Event::Progress { text: Some(text) });
        }
    }

    fn close(&mut self, summary: &Summary) -> io::Result<()> {
        self.recap.sort();
        let mut text = String::from_iter(self.recap.drain(..).map(|(_, lines)| lines));
        if !text.is_empty() {
            text.insert_str(0, "\nSummary\n");
        }
        let colour = if summary.outcome().is_ok() {
            GREEN
        } else {
            RED
        };
        self.say(&format!(
            "{text}\n{}\n",
            self.paint(colour, &summary.to_string())
        ));
        Ok(())
    }
}

fn printed(output: &str) -> String {
    let mut lines = Vec::from_iter(output.lines().rev().take(SHOWN_LINES).map(|line| {
        let start = &line[..line.floor_char_boundary(LINE_WIDTH)];
        format!("      | {}\n", inert(start))
    }));
    if !lines.is_empty() {
        lines.push("    output:\n".to_owned());
    }
    lines.into_iter().rev().collect()
}

fn trace_line(record: &Record) -> String {
    let path = record.trace.iter().map(|path| path.display().to_string());
    path.map(|path| format!("    trace: {}\n", single_line(&path)))
        .collect()
}

/// Even a file's name can hold a line end.
pub(crate) fn single_line(text: &str) -> String {
    inert(text).replace('\n', "\\n")
}

/// What is shown of a test while it runs.
struct Passing {
    status: Arc<Mutex<Status>>,
    live: Vec<Box<dyn Sink>>,
}

impl Sink for Passing {
    fn shows(&self, topic: Topic) -> bool {
        topic == Topic::Notices || self.live.iter().any(|sink| sink.shows(topic))
    }

    fn write(&mut self, event: &Event) {
        if event.topic() == Topic::Notices {
            self.status.lock().write(event);
        }
        let sinks = self.live.iter_mut().filter(|it| it.shows(event.topic()));
        sinks.for_each(|sink| sink.write(event));
    }
}
