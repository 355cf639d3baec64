//! What a terminal knows, and how each event changes it.

use std::sync::Arc;

use rigline_pty::RequestId;
use rigline_report::Tape;
use rigline_vt::Vt;

use crate::{Certainty, Command, End, Error, Event, Miss, Port, Refusal, Size, View, When};

/// The most that one command carries.
pub(crate) const LARGEST_INPUT: usize = 32 << 10;
/// A program that asks without ever reading gets no more answers than this at a time.
const MOST_UNTYPED_ANSWERS: usize = 64;
/// No request has this id.
const ANSWER: RequestId = 0;

pub(crate) struct State {
    pub vt: Vt,
    /// Where output is copied to, for a trace.
    pub tape: Option<Arc<Tape>>,
    pub end: Option<End>,
    pub port: Option<Arc<dyn Port>>,
    /// Counts ports, so that the inlet and the waits of an old one can be told.
    pub connection: u64,
    /// Commands to send once the lock is free.
    pub outbox: Vec<Command>,
    pub is_sending: bool,
    /// How many waits are in progress.
    pub waits: usize,
    /// Why the last port went. The terminal may be live again before a wait gets to look.
    pub last_end: End,
    requests: Vec<Request>,
    last_id: RequestId,
    untyped_answers: usize,
    /// A guest cannot claim to have typed more than it was given.
    untyped_bytes: usize,
}

struct Request {
    id: RequestId,
    certainty: Certainty,
    outcome: Option<Result<(), Refusal>>,
}

impl State {
    pub fn new(size: Size) -> Self {
        Self {
            vt: Vt::new(size),
            tape: None,
            end: None,
            port: None,
            connection: 0,
            outbox: Vec::new(),
            is_sending: false,
            waits: 0,
            last_end: End::Closed,
            requests: Vec::new(),
            last_id: ANSWER,
            untyped_answers: 0,
            untyped_bytes: 0,
        }
    }

    pub fn apply(&mut self, event: Event, answers_queries: bool) {
        match event {
            Event::Output(bytes) => {
                self.vt.output(&bytes);
                self.record(&bytes);
                // A wait trims once it has seen the text.
                if self.waits == 0 {
                    self.vt.trim();
                }
                let answers = self.vt.take_answers();
                let is_wanted = answers_queries && self.untyped_answers < MOST_UNTYPED_ANSWERS;
                if is_wanted && (1..=LARGEST_INPUT).contains(&answers.len()) {
                    self.untyped_answers += 1;
                    self.type_bytes(ANSWER, answers, When::Now);
                }
            }
            Event::Waiting { id, certainty } => {
                self.vt.waiting(certainty);
                if let Some(request) = self.request_mut(id) {
                    request.certainty = certainty;
                }
            }
            Event::Typed { bytes, modes } => {
                if let Some(left) = self.untyped_bytes.checked_sub(bytes.len()) {
                    self.untyped_bytes = left;
                    self.vt.typed(&bytes, modes);
                }
            }
            Event::Done { id } => self.conclude(id, Ok(())),
            Event::Refused { id, why } => self.conclude(id, Err(why)),
            Event::Asked => self.outbox.push(Command::Answered),
            Event::Exited(exit) => self.finish(End::Exited(exit)),
        }
    }

    pub fn record(&self, output: &[u8]) {
        if let Some(tape) = &self.tape {
            let Size { cols, rows } = self.vt.size();
            tape.record((cols, rows), output);
        }
    }

    /// Starts the tape again, with the output that led to the present screen.
    pub fn rewind_tape(&mut self) {
        if let Some(tape) = &self.tape {
            tape.rewind();
            let Size { cols, rows } = self.vt.size();
            tape.record((cols, rows), self.vt.stream(View::Raw).history().as_bytes());
        }
    }

    /// The first cause stands, except that closing is final.
    pub fn finish(&mut self, end: End) {
        if self.end.is_none() || end == End::Closed {
            self.vt.finish();
            self.end = Some(end);
        }
    }

    /// Gives the port up, which fails every wait. The caller drops it once the lock is free.
    pub fn disconnect(&mut self, cause: End) -> Option<Arc<dyn Port>> {
        self.last_end = self.end.clone().unwrap_or(cause);
        self.connection += 1;
        self.outbox.clear();
        self.requests.clear();
        self.untyped_answers = 0;
        self.port.take()
    }

    /// Asks for bytes to be typed. The caller must [`State::forget`] the request.
    pub fn request(&mut self, bytes: &[u8], when: When) -> RequestId {
        self.last_id += 1;
        let id = self.last_id;
        self.requests.push(Request {
            id,
            certainty: Certainty::Known,
            outcome: None,
        });
        self.type_bytes(id, bytes.to_vec(), when);
        id
    }

    pub fn outcome(&mut self, id: RequestId) -> Option<Result<Certainty, Refusal>> {
        let request = self.request_mut(id)?;
        Some(request.outcome.clone()?.map(|()| request.certainty))
    }

    /// Drops a request, and withdraws it if it is still open.
    pub fn forget(&mut self, id: RequestId) {
        if self
            .request_mut(id)
            .is_some_and(|request| request.outcome.is_none())
        {
            self.outbox.push(Command::Withdraw { id });
        }
        self.requests.retain(|request| request.id != id);
    }

    pub fn ended(&mut self, end: End, awaited: &str, expected: &str) -> Error {
        Error::Ended {
            end,
            miss: self.miss(awaited, expected),
        }
    }

    /// The evidence for a wait that failed. `expected` is the text to find a close line for.
    pub fn miss(&mut self, awaited: &str, expected: &str) -> Box<Miss> {
        let screen = self.vt.screen();
        let lines = self.vt.stream(View::Text).last_lines(500).lines();
        // The screen has the echo, which would often be the closest line and never the one meant.
        let closest_line = crate::closest_line(expected, lines)
            .or_else(|| crate::closest_line(expected, screen.unwrapped().lines()))
            .map(|line| line.trim_end().into());
        let raw = self.vt.stream(View::Raw).unread();
        let cut = raw.ceil_char_boundary(raw.len().saturating_sub(Miss::TAIL));
        Box::new(Miss {
            awaited: awaited.into(),
            screen: screen.text().into(),
            closest_line,
            raw_tail: raw[cut..].into(),
            is_tail_cut: cut > 0,
        })
    }

    fn type_bytes(&mut self, id: RequestId, bytes: Vec<u8>, when: When) {
        self.untyped_bytes += bytes.len();
        self.outbox.push(Command::Type { id, bytes, when });
    }

    fn conclude(&mut self, id: RequestId, outcome: Result<(), Refusal>) {
        match self.request_mut(id) {
            Some(request) => request.outcome = Some(outcome),
            None if id == ANSWER => self.untyped_answers = self.untyped_answers.saturating_sub(1),
            None => {}
        }
    }

    fn request_mut(&mut self, id: RequestId) -> Option<&mut Request> {
        self.requests.iter_mut().find(|request| request.id == id)
    }
}
