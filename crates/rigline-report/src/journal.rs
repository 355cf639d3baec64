//! The handle that everything writes events to.

mod sanitize;

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use crate::secrets::Secrets;
use crate::text::{Keep, shorten};
use crate::{
    Action, Console, Diagnostic, Event, Evidence, LintSummary, Location, Ndjson, Outcome,
    RunSummary, ScriptOutput, Sink, Status, Topic,
};

/// The most characters of a value that [`Journal::quote`] puts in a sentence.
const LONGEST_QUOTE: usize = 60;

/// The most letters of a password that [`Journal::mask_password`] takes for an ordinary word.
const LONGEST_WORD: usize = 7;

/// How many bytes from each end of a command's output [`Journal::excerpt`] keeps.
const EXCERPT_END: usize = 16 * 1024;

/// Where a run's events go. Clones share the sinks, the secrets and the current place.
/// The default journal shows nothing.
#[derive(Clone, Default)]
pub struct Journal(Arc<Shared>);

#[derive(Default)]
struct Shared {
    sinks: Mutex<Vec<Box<dyn Sink>>>,
    topics: Vec<Topic>,
    secrets: Arc<RwLock<Secrets>>,
    location: Mutex<Option<Location>>,
}

/// The ways in which the command line uses stdout and stderr. Notices and progress always go to
/// stderr.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Results and the script's output on stdout.
    Console,
    /// The script's output on stdout and results on stderr.
    ConsoleOnStderr,
    /// NDJSON, and nothing else, on stdout.
    Ndjson,
}

impl Format {
    /// The sinks of [`Journal::standard`], for a journal that has others too.
    pub fn sinks(self, verbose: bool) -> Vec<Box<dyn Sink>> {
        // The status line comes first, so that it is erased before another sink writes.
        let mut sinks: Vec<Box<dyn Sink>> = vec![Box::new(Status::stderr())];
        sinks.push(match self {
            Format::Console => Box::new(Console::stdout().with_actions(verbose)),
            Format::ConsoleOnStderr => Box::new(Console::stderr().with_actions(verbose)),
            Format::Ndjson => Box::new(Ndjson::new(std::io::stdout())),
        });
        if self != Format::Ndjson {
            sinks.push(Box::new(ScriptOutput::stdout()));
        }
        sinks
    }
}

impl Journal {
    /// A journal that writes each event to `sinks`, in order, before it returns.
    pub fn new(sinks: Vec<Box<dyn Sink>>) -> Self {
        Self::default().branch(sinks)
    }

    /// A journal with other sinks that shares this one's secrets.
    pub fn branch(&self, sinks: Vec<Box<dyn Sink>>) -> Self {
        use Topic::{Actions, Notices, Output, Progress, Results};
        let mut topics = vec![Results, Actions, Notices, Output, Progress, Topic::Evidence];
        topics.retain(|&topic| sinks.iter().any(|sink| sink.shows(topic)));
        Self(Arc::new(Shared {
            sinks: Mutex::new(sinks),
            topics,
            secrets: Arc::clone(&self.0.secrets),
            location: Mutex::default(),
        }))
    }

    /// A journal on the process's stdout and stderr. `verbose` adds a console line for each action.
    pub fn standard(format: Format, verbose: bool) -> Self {
        Self::new(format.sinks(verbose))
    }

    /// Whether any sink shows `topic`. Ask before building an event that is costly.
    pub fn shows(&self, topic: Topic) -> bool {
        self.0.topics.contains(&topic)
    }

    /// Writes an event.
    pub fn emit(&self, mut event: Event) {
        let topic = event.topic();
        if !self.shows(topic) {
            return;
        }
        sanitize::event(&mut event, &self.0.secrets.read());
        for sink in self.0.sinks.lock().iter_mut() {
            if sink.shows(topic) {
                sink.write(&event);
            }
        }
    }

    /// Sets the place in the script that later actions are credited to.
    pub fn at(&self, location: Location) {
        *self.0.location.lock() = Some(location);
    }

    /// The place last given to [`Journal::at`].
    pub fn location(&self) -> Option<Location> {
        self.0.location.lock().clone()
    }

    /// Records something done to a machine. `detail` is formatted only if a sink shows it.
    pub fn action(
        &self,
        machine: &str,
        action: &'static str,
        detail: impl Display,
        duration: Duration,
        ok: bool,
    ) {
        self.emit_with(Topic::Actions, || {
            Event::Action(Action {
                machine: machine.to_owned(),
                action,
                detail: detail.to_string(),
                ok,
                location: self.location(),
                duration,
            })
        });
    }

    /// Records what a machine showed. `evidence` is called only if a sink shows it.
    pub fn evidence(&self, evidence: impl FnOnce() -> Evidence) {
        self.emit_with(Topic::Evidence, || Event::Evidence(evidence()));
    }

    /// Tells the user one line.
    pub fn notice(&self, message: impl Display) {
        self.emit_with(Topic::Notices, || Event::Notice {
            message: message.to_string(),
        });
    }

    /// Passes on what the script prints or logs. No line end is added.
    pub fn output(&self, text: impl Display) {
        self.emit_with(Topic::Output, || Event::Output {
            text: text.to_string(),
        });
    }

    /// Why what the script prints is being lost, if it is.
    pub fn lost_output(&self) -> Option<std::io::ErrorKind> {
        self.0
            .sinks
            .lock()
            .iter()
            .find_map(|sink| sink.lost_output())
    }

    /// Shows what rigline is busy with, until the next event or [`Journal::clear_progress`].
    pub fn progress(&self, text: impl Display) {
        self.emit_with(Topic::Progress, || Event::Progress {
            text: Some(text.to_string()),
        });
    }

    /// Erases the progress text.
    pub fn clear_progress(&self) {
        self.emit(Event::Progress { text: None });
    }

    /// Reports a script that will not run, with the summary that closes its run.
    pub fn refuse(&self, source_path: &str, problems: Vec<Diagnostic>) -> Outcome {
        for diagnostic in problems {
            self.emit(Event::ParseDiagnostic { diagnostic });
        }
        let summary = RunSummary::new(source_path, Outcome::Parse);
        self.emit(Event::RunSummary(summary));
        Outcome::Parse
    }

    /// Reports what `lint` found in one file, with its summary.
    pub fn lint(&self, source_path: &str, problems: Vec<Diagnostic>) -> Outcome {
        let ok = problems.is_empty();
        let summary = LintSummary {
            source_path: source_path.to_owned(),
            ok,
            problems: problems.len(),
            error: None,
        };
        for diagnostic in problems {
            self.emit(Event::LintDiagnostic { diagnostic });
        }
        self.emit(Event::LintSummary(summary));
        if ok { Outcome::Passed } else { Outcome::Parse }
    }

    /// Shows `secret` as `***` in every later event: as it is, escaped, or wrapped over lines.
    pub fn mask(&self, secret: &str) {
        self.0.secrets.write().add(secret);
    }

    /// Shows `secret` as `***` wherever it follows `lead`.
    pub fn mask_after(&self, lead: &str, secret: &str) {
        self.0.secrets.write().add_after(lead, secret);
    }

    /// Like [`Journal::mask`], but not for a short word in lower case, such as `guest`. Covering
    /// that in ordinary text would garble reports and give it away, so its user must hide it in
    /// the places where it is a password.
    pub fn mask_password(&self, password: &str) {
        if password.len() > LONGEST_WORD || !password.bytes().all(|it| it.is_ascii_lowercase()) {
            self.mask(password);
        }
    }

    /// `text` with its secrets masked. Use it before cutting or encoding a text yourself.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.secrets.read().mask(text)
    }

    /// `text` made fit for a sentence: masked, then shortened, then quoted and escaped.
    pub fn quote(&self, text: &str) -> String {
        let masked = self.0.secrets.read().mask_excerpt(text);
        format!("{:?}", shorten(&masked, LONGEST_QUOTE, Keep::Ends))
    }

    /// Output of any length as text. Of a long one it is both ends, with no half of a secret at
    /// the cuts.
    pub fn excerpt(&self, bytes: &[u8]) -> String {
        let Some(left_out @ 1..) = bytes.len().checked_sub(2 * EXCERPT_END) else {
            return String::from_utf8_lossy(bytes).into_owned();
        };
        let secrets = self.0.secrets.read();
        let [head, tail] = [&bytes[..EXCERPT_END], &bytes[EXCERPT_END + left_out..]].map(|end| {
            let text = String::from_utf8_lossy(end);
            let whole = text.trim_matches(char::REPLACEMENT_CHARACTER);
            secrets.mask_excerpt(whole).into_owned()
        });
        format!("{head}\n… {left_out} bytes left out …\n{tail}")
    }

    /// Where `text` has secrets, in order, counting those that its start or its end cuts through.
    pub fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        self.0.secrets.read().find_in_excerpt(text)
    }

    /// Whether anything is being masked.
    pub fn has_secrets(&self) -> bool {
        !self.0.secrets.read().is_empty()
    }

    fn emit_with(&self, topic: Topic, event: impl FnOnce() -> Event) {
        if self.shows(topic) {
            self.emit(event());
        }
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Journal").field(&self.0.topics).finish()
    }
}
