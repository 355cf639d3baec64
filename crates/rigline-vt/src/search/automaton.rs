//! Runs a regular expression over a stream, keeping the automaton's state between reads.

use parking_lot::Mutex;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::start;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::Hir;

use super::{PatternError, Progress};

const LARGEST_AUTOMATON: usize = 10 << 20;

pub(super) struct Regex {
    lazy: DFA,
    /// Finds the texts that every match begins with, many times faster than the automaton steps.
    prefixes: Option<Prefilter>,
    /// Slower, but it knows word boundaries outside ASCII.
    general: PikeVM,
    /// The states that the last search built.
    spare_cache: Mutex<Option<Cache>>,
}

/// The lazy automaton cannot go on: it met a Unicode `\b` beside text that is not ASCII.
pub(super) struct Stuck;

pub(super) struct Scan<'a> {
    regex: &'a Regex,
    /// Present until the scan is dropped.
    cache: Option<Cache>,
    state: LazyStateID,
    /// The end of the best match that needs no more text.
    matched: Option<u64>,
    /// The end of the best match if the text stopped where it does.
    if_ended: Option<u64>,
}

impl Regex {
    pub fn new(tree: &Hir) -> Result<Self, PatternError> {
        let refuse = |error: &dyn std::error::Error| PatternError(error.to_string());
        let limits = thompson::Config::new()
            .nfa_size_limit(Some(LARGEST_AUTOMATON))
            .which_captures(WhichCaptures::Implicit);
        let nfa = thompson::Compiler::new()
            .configure(limits)
            .build_from_hir(tree);
        let nfa = nfa.map_err(|error| refuse(&error))?;
        let prefixes =
            Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, tree).filter(Prefilter::is_fast);
        let lazy = DFA::builder()
            .configure(
                DFA::config()
                    .unicode_word_boundary(true)
                    .specialize_start_states(prefixes.is_some())
                    .skip_cache_capacity_check(true),
            )
            .build_from_nfa(nfa.clone());
        Ok(Self {
            lazy: lazy.map_err(|error| refuse(&error))?,
            prefixes,
            general: PikeVM::new_from_nfa(nfa).map_err(|error| refuse(&error))?,
            spare_cache: Mutex::new(None),
        })
    }

    pub fn find_from(&self, text: &str, from: usize) -> Option<usize> {
        let input = Input::new(text).range(from..);
        let mut cache = self.take_cache();
        let quick = self.lazy.try_search_fwd(&mut cache, &input);
        *self.spare_cache.lock() = Some(cache);
        match quick {
            Ok(found) => found.map(|found| found.offset()),
            Err(_) => Some(
                self.general
                    .find(&mut self.general.create_cache(), input)?
                    .end(),
            ),
        }
    }

    fn take_cache(&self) -> Cache {
        self.spare_cache
            .lock()
            .take()
            .unwrap_or_else(|| self.lazy.create_cache())
    }
}

impl<'a> Scan<'a> {
    pub fn new(regex: &'a Regex) -> Option<Self> {
        let mut cache = regex.take_cache();
        let state = regex
            .lazy
            .start_state(&mut cache, &start::Config::new())
            .ok()?;
        Some(Self {
            regex,
            cache: Some(cache),
            state,
            matched: None,
            if_ended: None,
        })
    }

    /// Takes the bytes that begin at `place`.
    pub fn advance(&mut self, bytes: &[u8], place: u64) -> Result<Progress, Stuck> {
        let (dfa, cache) = (&self.regex.lazy, self.cache.as_mut().ok_or(Stuck)?);
        let mut state = self.state;
        let mut prefixes = self.regex.prefixes.as_ref();
        let mut at = 0;
        while at < bytes.len() {
            if state.is_start()
                && let Some(finder) = prefixes
            {
                let next = finder.find(bytes, (at..bytes.len()).into());
                prefixes = prefixes.filter(|_| next.is_some());
                // A prefix may be cut off by the end of the read.
                let last_chance = bytes.len().saturating_sub(finder.max_needle_len());
                let skip_to = next.map_or(last_chance, |prefix| prefix.start);
                if skip_to > at {
                    at = skip_to;
                    let context = start::Config::new().look_behind(Some(bytes[at - 1]));
                    state = dfa.start_state(cache, &context).or(Err(Stuck))?;
                }
            }
            state = dfa.next_state(cache, state, bytes[at]).or(Err(Stuck))?;
            if state.is_tagged() {
                // The automaton shows a match one byte after its end.
                if state.is_match() {
                    self.matched = Some(place + at as u64);
                } else if state.is_dead() {
                    break;
                } else if state.is_quit() {
                    return Err(Stuck);
                }
            }
            at += 1;
        }
        self.state = state;

        let mut future = Future {
            dfa,
            clears: cache.clear_count(),
            cache,
        };
        let matches_at_end = future.at_end(state)?;
        self.if_ended = matches_at_end
            .then_some(place + bytes.len() as u64)
            .or(self.matched);
        let Some(end) = self.if_ended else {
            return Ok(Progress::Missing);
        };
        let is_final = future.keeps(state, matches_at_end)?;
        Ok(if is_final {
            Progress::Found(end)
        } else {
            Progress::Undecided
        })
    }

    pub fn match_if_ended(&self) -> Option<u64> {
        self.if_ended
    }
}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        *self.regex.spare_cache.lock() = self.cache.take();
    }
}

/// Tries out what may come next.
struct Future<'a> {
    dfa: &'a DFA,
    cache: &'a mut Cache,
    clears: usize,
}

impl Future<'_> {
    /// Whether every next byte gives the same verdict as the end of the text, and ends the search.
    fn keeps(&mut self, state: LazyStateID, matches_at_end: bool) -> Result<bool, Stuck> {
        let mut nexts = self.successors(state)?;
        nexts.dedup();
        for next in nexts {
            let is_over = next.is_match() == matches_at_end
                && !self.at_end(next)?
                && self.successors(next)?.iter().all(LazyStateID::is_dead);
            if !is_over {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn successors(&mut self, state: LazyStateID) -> Result<Vec<LazyStateID>, Stuck> {
        let dfa = self.dfa;
        let mut nexts = Vec::new();
        for byte in dfa
            .byte_classes()
            .representatives(..=u8::MAX)
            .filter_map(|unit| unit.as_u8())
        {
            let next = dfa.next_state(self.cache, state, byte).or(Err(Stuck))?;
            nexts.push(self.checked(next)?);
        }
        // A byte that the automaton cannot read is a letter or not, like some byte that it can.
        nexts.retain(|next| !next.is_quit());
        Ok(nexts)
    }

    fn at_end(&mut self, state: LazyStateID) -> Result<bool, Stuck> {
        let next = self.dfa.next_eoi_state(self.cache, state).or(Err(Stuck))?;
        Ok(self.checked(next)?.is_match())
    }

    /// A cache that overflows is cleared, which voids the state that the scan is to go on from.
    fn checked(&self, state: LazyStateID) -> Result<LazyStateID, Stuck> {
        if self.cache.clear_count() == self.clears {
            Ok(state)
        } else {
            Err(Stuck)
        }
    }
}
