//! Turns the journal's events into steps.
//!
//! Every action is a step, until a statement on the same line claims it. So the languages that
//! have statements and the one that has only calls need no recorder of their own.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rigline_report::{
    Action, Diagnostic, Event, Evidence, Json, Live, Location, Outcome, StatementResult, Tape,
    Verdict,
};

use crate::film::Film;
use crate::history::History;
use crate::step::{Exhibit, Kind, State, Step, TerminalName};

/// The most exhibits that wait for a step, and the most calls that one statement claims.
const MOST_PER_STEP: usize = 100;

/// The most bytes of one printed text.
const LONGEST_LOG: usize = 16 << 10;

pub(crate) struct Recorder {
    pub title: String,
    pub history: History,
    /// `None` until the run is over.
    pub outcome: Option<Outcome>,
    /// What waits for the next step.
    pub pending: Vec<Exhibit>,
    began: Instant,
    group: Option<Arc<str>>,
    printing_at: Option<Location>,
    /// A call's error that came before the call's action.
    call_error: Option<Box<Diagnostic>>,
    tapes: Vec<(Arc<TerminalName>, Live<Tape>)>,
    terminal_count: u64,
    films: Vec<Film>,
}

impl Recorder {
    pub fn new(title: String) -> Self {
        Self {
            title,
            history: History::default(),
            outcome: None,
            pending: Vec::new(),
            began: Instant::now(),
            group: None,
            printing_at: None,
            call_error: None,
            tapes: Vec::new(),
            terminal_count: 0,
            films: Vec::new(),
        }
    }

    pub fn record(&mut self, event: &Event) {
        if !matches!(event, Event::Action(Action { ok: false, .. }))
            && let Some(error) = self.call_error.take()
        {
            self.problem(Kind::Call, State::Handled, *error);
        }
        match event {
            Event::Statement(result) => self.statement(result),
            Event::Action(action) => self.action(action),
            Event::Evidence(evidence) => self.evidence(evidence.clone()),
            Event::Output { text } => self.log(text),
            Event::Notice { message } => self.hold(Exhibit::Notice(message.clone())),
            Event::StepStart { label, .. } => {
                self.group = (!label.is_empty()).then(|| label.as_str().into());
            }
            Event::StepEnd { .. } => self.group = None,
            Event::ParseDiagnostic { diagnostic } | Event::RunDiagnostic { diagnostic } => {
                self.failure(diagnostic);
            }
            Event::RunSummary(summary) => self.outcome = Some(summary.outcome),
            _ => {}
        }
    }

    fn statement(&mut self, result: &StatementResult) {
        let state = match result.verdict {
            Verdict::Ok => State::Passed,
            Verdict::Failed => State::Failed,
            Verdict::Skipped => State::Skipped,
        };
        let place = Some(&result.location);
        let is_own = |call: &Step| call.kind == Kind::Call && call.is_on_line_of(place);
        for _ in 0..MOST_PER_STEP {
            let Some(call) = self.history.pop_if(is_own) else {
                break;
            };
            self.pending.splice(..0, call.exhibits);
        }
        let diagnostics = result.diagnostics.iter().cloned().map(Box::new);
        self.pending.extend(diagnostics.map(Exhibit::Diagnostic));
        if !result.snapshot.is_empty() {
            let session = Json::Object(result.snapshot.clone());
            self.pending.push(Exhibit::Session(format!("{session:#}")));
        }
        let text = Arc::clone(&result.text);
        self.add(
            Kind::Statement,
            state,
            text,
            place.cloned(),
            result.duration,
        );
    }

    fn action(&mut self, action: &Action) {
        let state = if action.ok {
            State::Passed
        } else {
            State::Handled
        };
        let text = caption(action);
        self.pending.push(Exhibit::Action(Box::new(action.clone())));
        (self.pending).extend(self.call_error.take().map(Exhibit::Diagnostic));
        self.add(
            Kind::Call,
            state,
            text,
            action.location.clone(),
            action.duration,
        );
    }

    fn log(&mut self, text: &str) {
        let text = match text.trim_end_matches('\n') {
            // Cutting at a blank leaves no half of a secret that is learnt later.
            long if long.len() > LONGEST_LOG => {
                let start = &long[..long.floor_char_boundary(LONGEST_LOG)];
                let words = start.rsplit_once(char::is_whitespace);
                format!("{} …", words.map_or(start, |(words, _)| words)).into()
            }
            short => short.into(),
        };
        let location = self.printing_at.take();
        self.add(Kind::Log, State::Passed, text, location, Duration::ZERO);
    }

    fn evidence(&mut self, evidence: Evidence) {
        match evidence {
            Evidence::Command {
                ending,
                stdout,
                stderr,
            } => self.hold(Exhibit::Command {
                ending,
                stdout,
                stderr,
            }),
            Evidence::Exchange {
                summary,
                request,
                reply,
            } => self.hold(Exhibit::Exchange([summary, request, reply])),
            Evidence::Capture { png, text } => self.hold(Exhibit::Capture { png, text }),
            Evidence::Terminal {
                machine,
                is_console,
                tape,
            } => {
                self.terminal_count += 1;
                let name = TerminalName {
                    id: self.terminal_count,
                    machine,
                    is_console,
                };
                self.tapes.push((Arc::new(name), tape));
            }
            Evidence::Display { machine, camera } => self.films.push(Film::new(&machine, camera)),
            Evidence::Printing(location) => self.printing_at = Some(location),
            Evidence::CallError(error) => {
                let is_its_call = |step: &Step| {
                    step.state == State::Handled
                        && !step.is_explained()
                        && step.is_on_line_of(error.location.as_ref())
                };
                match self.history.pop_if(is_its_call) {
                    Some(mut call) => {
                        call.exhibits.push(Exhibit::Diagnostic(error));
                        self.history.push(call);
                    }
                    None => self.call_error = Some(error),
                }
            }
        }
    }

    /// A failure that a call's error led to takes that error's place.
    fn failure(&mut self, diagnostic: &Diagnostic) {
        let place = diagnostic.location.as_ref();
        let mut later = Vec::new();
        while later.len() < MOST_PER_STEP
            && let Some(step) = (self.history)
                .pop_if(|step| step.state == State::Passed && step.is_on_line_of(place))
        {
            later.push(step);
        }
        let is_cause = |step: &Step| step.state == State::Handled && step.is_on_line_of(place);
        let cause = self.history.pop_if(is_cause);
        let is_claimed = cause.is_some();
        if let Some(mut call) = cause {
            call.state = State::Failed;
            (call.exhibits).retain(|exhibit| !matches!(exhibit, Exhibit::Diagnostic(_)));
            (call.exhibits).push(Exhibit::Diagnostic(Box::new(diagnostic.clone())));
            self.history.push(call);
        }
        later
            .into_iter()
            .rev()
            .for_each(|step| self.history.push(step));
        if !is_claimed {
            self.problem(Kind::Problem, State::Failed, diagnostic.clone());
        }
    }

    fn problem(&mut self, kind: Kind, state: State, diagnostic: Diagnostic) {
        let text = diagnostic.message.lines().next().unwrap_or_default().into();
        let location = diagnostic.location.clone();
        self.pending.push(Exhibit::Diagnostic(Box::new(diagnostic)));
        self.add(kind, state, text, location, Duration::ZERO);
    }

    fn hold(&mut self, exhibit: Exhibit) {
        if self.pending.len() < MOST_PER_STEP {
            self.pending.push(exhibit);
        }
    }

    /// Ends a step now, with all that terminals and displays have shown since the last.
    fn add(
        &mut self,
        kind: Kind,
        state: State,
        text: Arc<str>,
        location: Option<Location>,
        duration: Duration,
    ) {
        let mut exhibits = mem::take(&mut self.pending);
        self.tapes.retain(|(name, Live(tape))| {
            let is_open = Arc::strong_count(tape) > 1;
            if let Some(reel) = tape.take() {
                exhibits.reserve_exact(1);
                exhibits.push(Exhibit::Output(Arc::clone(name), reel));
            }
            is_open
        });
        self.films.retain_mut(|film| film.collect(&mut exhibits));
        self.history.push(Step {
            number: 0,
            kind,
            state,
            text,
            group: self.group.clone(),
            location,
            end: self.began.elapsed(),
            duration,
            exhibits,
        });
    }
}

/// A line that a `SCRIPT` file typed is its own caption.
fn caption(action: &Action) -> Arc<str> {
    let line = (action.location.as_ref()).and_then(|place| place.source().line(place.line));
    if line.is_some_and(|line| !line.is_empty() && line.trim() == action.detail.trim()) {
        return action.detail.as_str().into();
    }
    let words = [&action.machine, ": ", action.action, " ", &action.detail];
    words.concat().trim_end().into()
}
