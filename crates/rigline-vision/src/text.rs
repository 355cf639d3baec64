//! A screen's text, with the place of each character.

mod ink;
mod page;
mod pattern;

use std::ops::Range;

use crate::{Match, Rect};
pub use page::Page;
pub use pattern::{Pattern, PatternError};

/// The text of a screen, line by line. Console text keeps its columns and its empty rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    text: String,
    /// One for each character that is not white space.
    symbols: Vec<Symbol>,
    legible: bool,
}

/// Characters that stand together.
#[derive(Debug, Clone)]
pub(crate) struct Word {
    pub characters: Vec<(char, Rect)>,
    /// The width of a cell, if the word was read by its glyphs.
    pub pitch: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Symbol {
    character: char,
    /// Where it starts in the text.
    offset: usize,
    rect: Rect,
    /// Whether it was read by its glyph.
    exact: bool,
    /// Whether white space precedes it. OCR cannot tell, and neither can a wrapped line.
    spaced: Option<bool>,
}

impl Reading {
    pub(crate) fn new(words: Vec<&Word>, screen_width: usize, legible: bool) -> Self {
        let mut reading = Self {
            text: String::new(),
            symbols: Vec::new(),
            legible,
        };
        let mut last_line: Option<Rect> = None;
        for (bounds, mut words) in lines(words) {
            words.sort_by_key(|word| word.rect().x);
            if let Some(last) = last_line {
                let empty_rows = words[0].pitch.map_or(0, |_| {
                    bounds.y.saturating_sub(last.bottom()) / bounds.height
                });
                reading
                    .text
                    .extend(std::iter::repeat_n('\n', 1 + empty_rows));
            }
            let mut edge = 0;
            for word in words {
                let gap = word.rect().x.saturating_sub(edge);
                let spaces = word
                    .pitch
                    .map_or(usize::from(edge > 0), |pitch| gap / pitch);
                let is_wrapped = |pitch| {
                    edge + spaces == 0
                        && last_line.is_some_and(|last| last.right() + pitch > screen_width)
                };
                let spaced = word
                    .pitch
                    .filter(|&pitch| !is_wrapped(pitch))
                    .map(|_| edge == 0 || spaces > 0);
                reading.text.extend(std::iter::repeat_n(' ', spaces));
                reading.push(word, spaced);
                edge = word.rect().right();
            }
            last_line = Some(bounds);
        }
        reading
    }

    /// The lines, joined by `\n`.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether a text that is not here can be called absent from the screen. It cannot while
    /// something that may be text has not been through OCR, or if OCR made nothing of it.
    pub fn is_legible(&self) -> bool {
        self.legible
    }

    /// The first place where the pattern matches.
    pub fn find(&self, pattern: &Pattern) -> Option<Match> {
        let span = pattern.find(self)?;
        let rects = self.symbols_in(&span).iter().map(|symbol| symbol.rect);
        Some(Match {
            rect: rects.reduce(Rect::union).unwrap_or(Rect::new(0, 0, 0, 0)),
            score: 1.0,
            text: self.text[span].to_owned(),
        })
    }

    /// The box of each character in a part of [`Reading::text`].
    pub fn rects_of(&self, span: &std::ops::Range<usize>) -> Vec<Rect> {
        self.symbols_in(span).iter().map(|it| it.rect).collect()
    }

    /// Whether the pattern is known not to match: the screen is legible, and no cell that could
    /// not be read may hide a part of the text.
    pub fn lacks(&self, pattern: &Pattern) -> bool {
        self.legible && !pattern.may_match(self)
    }

    /// The words on one line that look most like the pattern, unless even they are far off.
    pub fn closest(&self, pattern: &Pattern) -> Option<String> {
        let wanted: String = pattern.as_str().to_lowercase().chars().take(200).collect();
        let most_words = wanted.split_whitespace().count() + 1;
        let mut best = (0.4, None);
        for line in self.text.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            for count in most_words.saturating_sub(3).max(1)..=most_words {
                for candidate in words.windows(count).map(|words| words.join(" ")) {
                    let likeness =
                        strsim::normalized_levenshtein(&wanted, &candidate.to_lowercase());
                    if likeness > best.0 {
                        best = (likeness, Some(candidate));
                    }
                }
            }
        }
        best.1
    }

    fn push(&mut self, word: &Word, mut spaced: Option<bool>) {
        for &(character, rect) in &word.characters {
            let (offset, exact) = (self.text.len(), word.pitch.is_some());
            self.symbols.push(Symbol {
                character,
                offset,
                rect,
                exact,
                spaced,
            });
            self.text.push(character);
            spaced = exact.then_some(false);
        }
    }

    fn symbols_in(&self, span: &Range<usize>) -> &[Symbol] {
        let index = |offset| {
            self.symbols
                .partition_point(|symbol| symbol.offset < offset)
        };
        &self.symbols[index(span.start)..index(span.end)]
    }
}

impl Word {
    fn rect(&self) -> Rect {
        self.characters[0]
            .1
            .union(self.characters[self.characters.len() - 1].1)
    }
}

/// Groups words that share at least half of their height, from the top down.
fn lines(mut words: Vec<&Word>) -> Vec<(Rect, Vec<&Word>)> {
    words.sort_by_key(|word| word.rect().centre().1);
    let mut lines: Vec<(Rect, Vec<&Word>)> = Vec::new();
    for word in words {
        let rect = word.rect();
        match lines.last_mut() {
            Some((line, words))
                if line.rows().contains(&rect.centre().1)
                    || rect.rows().contains(&line.centre().1) =>
            {
                // A line keeps the height of its widest word, so that a tall stray joins no two.
                let is_widest = words.iter().all(|other| other.rect().width < rect.width);
                let Rect { y, height, .. } = if is_widest { rect } else { *line };
                *line = Rect {
                    y,
                    height,
                    ..line.union(rect)
                };
                words.push(word);
            }
            _ => lines.push((rect, vec![word])),
        }
    }
    lines
}
