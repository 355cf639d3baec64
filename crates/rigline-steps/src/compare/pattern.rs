//! Regular expressions that are compiled once and never hold a run up.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use fancy_regex::{Assertion, Expr, Regex, RegexBuilder};
use rigline_report::Diagnostic;

use super::dialect::{respelled, with_lenient_ends};
use crate::limits;

const TIME_LIMIT: Duration = Duration::from_secs(1);

/// Ends a search that its caller has stopped waiting for.
const BACKTRACK_LIMIT: usize = 50_000_000;

/// A search of at most this many automaton steps is far below the time limit, and needs no watch.
const SURELY_QUICK: usize = 2_000_000;

const LONGEST_SOURCE: usize = 64 << 10;

/// Bounds memory when a loop builds a new pattern in every round.
const MOST_KEPT: usize = 2048;

/// The compiled patterns of one script.
#[derive(Default)]
pub(crate) struct Patterns(RefCell<HashMap<Arc<str>, Arc<Pattern>>>);

impl Patterns {
    pub(crate) fn compile(&self, source: Arc<str>) -> Result<Arc<Pattern>, Diagnostic> {
        let mut kept = self.0.borrow_mut();
        if let Some(pattern) = kept.get(&source) {
            return Ok(Arc::clone(pattern));
        }
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        let pattern = Arc::new(Pattern::new(&source)?);
        kept.insert(source, Arc::clone(&pattern));
        Ok(pattern)
    }
}

#[derive(Debug)]
pub(crate) struct Pattern {
    /// In the spelling of Rust's engines.
    pub(super) source: String,
    pub(super) backtracks: bool,
    regex: Regex,
    /// The most steps that one byte of text can take, unless the search backtracks.
    steps_per_byte: Option<usize>,
}

/// The search was stopped before it had an answer.
pub(super) struct GaveUp;

impl Pattern {
    fn new(source: &str) -> Result<Self, Diagnostic> {
        if source.len() > LONGEST_SOURCE {
            return Err(limits::exceeded(LONGEST_SOURCE, "bytes in a pattern"));
        }
        let size = |pattern: &str| Ok(automaton_size(&Expr::parse_tree(pattern)?.expr));
        let (source, rewritten) = (respelled(source), with_lenient_ends(source));
        let backtracks = size(&source).map_err(invalid)?.is_none();
        let regex = RegexBuilder::new(&rewritten)
            .backtrack_limit(BACKTRACK_LIMIT)
            .build();
        Ok(Self {
            source,
            backtracks,
            regex: regex.map_err(invalid)?,
            steps_per_byte: size(&rewritten).map_err(invalid)?,
        })
    }

    pub(super) fn match_end(self: &Arc<Self>, text: Arc<str>) -> Result<Option<usize>, GaveUp> {
        let steps = self
            .steps_per_byte
            .map(|steps| steps.saturating_mul(text.len()));
        if steps.is_some_and(|steps| steps <= SURELY_QUICK) {
            return self.search(&text);
        }
        // The library cannot be interrupted, so a search that may be slow gets its own thread.
        let (answer, answered) = mpsc::channel();
        let pattern = Arc::clone(self);
        std::thread::spawn(move || answer.send(pattern.search(&text)));
        answered.recv_timeout(TIME_LIMIT).map_err(|_| GaveUp)?
    }

    fn search(&self, text: &str) -> Result<Option<usize>, GaveUp> {
        let found = self.regex.find(text).map_err(|_| GaveUp)?;
        Ok(found.map(|found| found.end()))
    }
}

fn invalid(error: fancy_regex::Error) -> Diagnostic {
    let reason = match error {
        fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
        other => other.to_string(),
    };
    Diagnostic::new(
        "parse-invalid-value",
        format!("This is not a valid pattern: {reason}."),
    )
    .hint("A '…' string keeps backslashes; in \"…\" they must be doubled.")
}

/// Roughly the number of states in an automaton for `expr`, if one can match it.
fn automaton_size(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Literal { val, .. } => Some(val.len()),
        Expr::Assertion(Assertion::EndTextIgnoreTrailingNewlines { .. }) => None,
        Expr::Empty | Expr::Any { .. } | Expr::Assertion(_) | Expr::Delegate { .. } => Some(4),
        Expr::Group(inner) => automaton_size(inner),
        Expr::Concat(parts) | Expr::Alt(parts) => parts.iter().try_fold(1, |sum: usize, part| {
            Some(sum.saturating_add(automaton_size(part)?))
        }),
        Expr::Repeat { child, lo, hi, .. } => {
            let copies = if *hi == usize::MAX { lo } else { hi };
            Some(automaton_size(child)?.saturating_mul(copies.saturating_add(1)))
        }
        _ => None,
    }
}
