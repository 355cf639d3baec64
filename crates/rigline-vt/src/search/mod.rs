//! Looks for a pattern in a stream as it grows, visiting each byte a bounded number of times.

mod automaton;
mod pattern;

use self::automaton::{Scan, Stuck};
use self::pattern::Kind;
pub use self::pattern::{Pattern, PatternError};
use crate::Stream;

/// How far back a regular expression that the automaton cannot run is tried again.
const REGEX_WINDOW: u64 = 16 << 10;
/// Up to this much unread text, a predicate is asked after every read.
const CHEAP_PREDICATE: u64 = 4 << 10;

/// One search through a [`Stream`]'s unread text.
pub struct Search<'a> {
    pattern: &'a Pattern,
    /// Where the unread text began.
    start: u64,
    /// The place up to which the text has been seen.
    seen: u64,
    missed: u64,
    scan: Option<Scan<'a>>,
}

/// What a [`Search`] knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// A match ends at this place, whatever comes next.
    Found(u64),
    /// The answer depends on what comes next, as with `$`, `\b` or `\d+` at the end of the text.
    /// Once nothing more is coming, ask [`Search::conclude`].
    Undecided,
    /// There is no match so far.
    Missing,
}

impl<'a> Search<'a> {
    /// A search from the first unread byte.
    pub fn new(pattern: &'a Pattern, stream: &Stream) -> Self {
        let scan = match pattern.kind() {
            Kind::Regex(regex) => Scan::new(regex),
            _ => None,
        };
        let start = stream.read_to();
        Self {
            pattern,
            start,
            seen: start,
            missed: 0,
            scan,
        }
    }

    /// How many bytes were dropped before the search saw them. If any, a miss proves nothing.
    pub fn missed(&self) -> u64 {
        self.missed
    }

    /// Looks at the text that is new.
    pub fn advance(&mut self, stream: &Stream) -> Progress {
        if stream.read_to() != self.start {
            // Another reader has taken the text.
            *self = Self::new(self.pattern, stream);
        }
        self.missed += stream.kept_from().saturating_sub(self.seen);
        self.seen = self.seen.max(stream.kept_from());
        let end = stream.end();

        if let Some(scan) = &mut self.scan {
            match scan.advance(stream.since(self.seen).as_bytes(), self.seen) {
                Ok(progress) => {
                    self.seen = end;
                    return progress;
                }
                Err(Stuck) => self.scan = None,
            }
        }
        if let Kind::Predicate(_) = self.pattern.kind() {
            // Asking again only once the text has grown by a part keeps the total work linear.
            let length = stream.unread().len() as u64;
            if length > CHEAP_PREDICATE && end - self.seen < length / 4 {
                let is_refused = end == self.seen;
                return if is_refused {
                    Progress::Missing
                } else {
                    Progress::Undecided
                };
            }
        }
        let is_literal = matches!(self.pattern.kind(), Kind::Literal(_) | Kind::AsciiCaseless);
        match self.look_again(stream) {
            Some(place) if is_literal || place < end => Progress::Found(place),
            Some(_) => Progress::Undecided,
            None => Progress::Missing,
        }
    }

    /// Where the first match ends if the text stops here.
    pub fn conclude(&mut self, stream: &Stream) -> Option<u64> {
        match (self.advance(stream), &self.scan) {
            (Progress::Found(place), _) => Some(place),
            (Progress::Missing, _) => None,
            (Progress::Undecided, Some(scan)) => scan.match_if_ended(),
            (Progress::Undecided, None) => self.look_again(stream),
        }
    }

    /// Searches the new text together with as much old text as a match could reach back into.
    fn look_again(&mut self, stream: &Stream) -> Option<u64> {
        let reach = match self.pattern.kind() {
            Kind::Literal(_) | Kind::AsciiCaseless => self.pattern.text().len() as u64,
            Kind::Regex(_) => REGEX_WINDOW,
            Kind::Predicate(_) => u64::MAX,
        };
        let unread = stream.unread();
        let fresh = stream.since(self.seen.saturating_sub(reach).max(self.start));
        let found = self.pattern.find_from(unread, unread.len() - fresh.len());
        if found.is_none() {
            self.seen = stream.end();
        }
        found.map(|end| stream.end() - (unread.len() - end) as u64)
    }
}
