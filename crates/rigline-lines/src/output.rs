//! The lines of output that no assertion has consumed.
//!
//! Every question that the script will ask is known before it starts. So each line is matched once
//! against all of them as it arrives, and only the answers are kept. A script consumes at most one
//! line per assertion, so each question needs only that many matching lines, plus one. Endless
//! output therefore takes bounded memory, and yet no line that matters is ever dropped.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::rc::Rc;

use aho_corasick::AhoCorasick;

use crate::numbers::{Numbers, number};
use crate::script::Verb;

/// How many of the latest lines are kept to show with a failure.
const RECENT_LINES: usize = 100;
/// How many bytes of a line are kept to show.
const SHOWN_LENGTH: usize = 500;

/// A line's position in the output.
pub(crate) type LineId = u64;

pub(crate) struct Output<'a> {
    texts: HashMap<&'a str, usize>,
    finder: AhoCorasick,
    containing: Vec<Lines>,
    numbers: Numbers,
    most_needed: usize,
    consumed: HashSet<LineId>,
    recent: VecDeque<(LineId, Rc<str>)>,
}

#[derive(Clone, Default)]
struct Lines {
    remaining: VecDeque<(LineId, Rc<str>)>,
    added: usize,
}

impl<'a> Output<'a> {
    pub fn new(verbs: impl Iterator<Item = &'a Verb>) -> Self {
        let (mut texts, mut needles, mut ranges) = (HashMap::new(), Vec::new(), Vec::new());
        let mut most_needed = 1;
        for verb in verbs {
            most_needed += usize::from(matches!(verb, Verb::Expect(_) | Verb::Between(_)));
            match verb {
                Verb::Expect(text) | Verb::Unexpect(text) => {
                    texts.entry(text.as_str()).or_insert_with(|| {
                        needles.push(text);
                        needles.len() - 1
                    });
                }
                Verb::Between(range) => ranges.push(range),
                _ => {}
            }
        }
        Self {
            containing: vec![Lines::default(); needles.len()],
            finder: AhoCorasick::new(needles).expect("only gigabytes of text are too much"),
            texts,
            numbers: Numbers::new(ranges.into_iter()),
            most_needed,
            consumed: HashSet::new(),
            recent: VecDeque::new(),
        }
    }

    /// The length of the longest text that is looked for.
    pub fn longest_text(&self) -> usize {
        self.finder.max_pattern_len()
    }

    /// Adds a line. A very long one may come in overlapping parts under the same id.
    pub fn add(&mut self, id: LineId, line: &str) {
        let shown: Rc<str> = line[..line.floor_char_boundary(SHOWN_LENGTH)].into();
        for found in self.finder.find_overlapping_iter(line) {
            let lines = &mut self.containing[found.pattern().as_usize()];
            let is_new = lines.remaining.back().is_none_or(|(last, _)| *last != id);
            if is_new && lines.added < self.most_needed {
                lines.added += 1;
                lines.remaining.push_back((id, Rc::clone(&shown)));
            }
        }
        if let Some(value) = number(line) {
            self.numbers.add(value, id, self.most_needed);
        }
        if self.recent.len() == RECENT_LINES {
            self.recent.pop_front();
        }
        self.recent.push_back((id, shown));
    }

    /// The start of the first remaining line that contains one of the script's texts.
    pub fn first_containing(&mut self, text: &str) -> Option<(LineId, Rc<str>)> {
        let lines = &mut self.containing[self.texts[text]].remaining;
        while lines
            .pop_front_if(|(id, _)| self.consumed.contains(id))
            .is_some()
        {}
        lines.front().cloned()
    }

    /// Consumes the first remaining line that contains the text, and says whether there was one.
    pub fn consume_containing(&mut self, text: &str) -> bool {
        self.first_containing(text)
            .is_some_and(|(id, _)| self.consumed.insert(id))
    }

    /// Consumes the first remaining line that is a number in the range.
    pub fn consume_between(&mut self, range: &RangeInclusive<f64>) -> bool {
        std::iter::from_fn(|| self.numbers.take_first(range)).any(|id| self.consumed.insert(id))
    }

    /// Those of the latest lines that remain.
    pub fn recent(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.recent
            .iter()
            .filter(|(id, _)| !self.consumed.contains(id))
            .map(|(_, line)| &**line)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_verb() -> impl Strategy<Value = Verb> {
        prop_oneof![
            6 => " ?[12a]{0,3}".prop_map(Verb::Enter),
            1 => "[12a]{1,2}".prop_map(Verb::Expect),
            1 => "[12a]{1,2}".prop_map(Verb::Unexpect),
            1 => (0..25u8, 0..100u8).prop_map(|(low, more)| Verb::Between(low.into()..=(low + more).into())),
        ]
    }

    proptest! {
        #[test]
        fn it_answers_as_a_plain_list_of_lines_would(verbs in prop::collection::vec(any_verb(), 0..80)) {
            let mut output = Output::new(verbs.iter());
            let mut list: Vec<&str> = Vec::new();
            for (id, verb) in (0..).zip(&verbs) {
                let mut consume = |test: &dyn Fn(&str) -> bool| {
                    list.iter().position(|line| test(line)).map(|at| list.remove(at)).is_some()
                };
                match verb {
                    Verb::Expect(text) => prop_assert_eq!(
                        output.consume_containing(text),
                        consume(&|line| line.contains(text))
                    ),
                    Verb::Between(range) => prop_assert_eq!(
                        output.consume_between(range),
                        consume(&|line| number(line).is_some_and(|value| range.contains(&value)))
                    ),
                    Verb::Unexpect(text) => prop_assert_eq!(
                        output.first_containing(text).map(|(_, line)| line.to_string()),
                        list.iter().find(|line| line.contains(text)).map(|line| line.to_string())
                    ),
                    Verb::Enter(line) => {
                        output.add(id, line);
                        list.push(line);
                    }
                    _ => unreachable!(),
                }
            }
            prop_assert_eq!(output.recent().collect::<Vec<_>>(), list);
        }
    }
}
