//! Reads console text exactly, by comparing pixels with the glyphs of bitmap fonts.
//!
//! Nothing is assumed about where the text lies. A blob of one colour that has the shape of a
//! known glyph suggests a font and a cell; the whole line through that cell is then read, and
//! the suggestion that explains it best is kept.

mod bitmap;
mod blob;
mod font;
mod formats;
mod line;
mod screen;

use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::text::Word;
use crate::{Frame, Page, Reading, Rect};
use blob::Blob;
pub use font::Font;
pub use formats::FontError;

/// Only these start a line; the rest of a font is found beside them or on their grid.
const SEED_CHARACTERS: RangeInclusive<char> = '!'..='~';

/// The fonts that a screen is compared with. The default holds GNU Unifont alone.
#[derive(Clone)]
pub struct Fonts {
    fonts: Vec<Font>,
    /// The glyphs whose first blob has a given shape.
    seeds: HashMap<u64, Vec<Seed>>,
}

/// A glyph, as where in its cell its first pixel is.
#[derive(Clone, Copy, PartialEq)]
struct Seed {
    font: usize,
    x: usize,
    y: usize,
}

/// What [`Fonts::read`] made of a frame.
#[derive(Debug, Clone)]
pub struct Glyphs {
    frame: Frame,
    region: Rect,
    words: Vec<Word>,
    /// The cells that need no further reading.
    explained: Vec<Rect>,
    complete: bool,
}

impl Fonts {
    /// Adds a font, unless the same one is there already.
    pub fn add(&mut self, font: Font) {
        if self.fonts.contains(&font) {
            return;
        }
        for (_, glyph) in font
            .glyphs
            .iter()
            .filter(|(character, _)| SEED_CHARACTERS.contains(character))
        {
            let Some((x, y)) = glyph.first_pixel() else {
                continue;
            };
            if let Some(shape) = Blob::default().shape((x, y), |x, y| glyph.get(x, y)) {
                let (seeds, seed) = (
                    self.seeds.entry(shape).or_default(),
                    Seed {
                        font: self.fonts.len(),
                        x,
                        y,
                    },
                );
                if !seeds.contains(&seed) {
                    seeds.push(seed);
                }
            }
        }
        self.fonts.push(font);
    }

    /// Reads the characters whose middle is in `region`.
    pub fn read(&self, frame: &Frame, region: Rect) -> Glyphs {
        screen::read(self, frame, region)
    }
}

impl Default for Fonts {
    fn default() -> Self {
        let mut fonts = Self {
            fonts: Vec::new(),
            seeds: HashMap::default(),
        };
        fonts.add(Font::unifont());
        fonts
    }
}

impl Glyphs {
    /// Whether nothing is left that could be text. If something is, [`Glyphs::page`] has it.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// The text that was read by its glyphs.
    pub fn reading(&self) -> Reading {
        Reading::new(
            self.words.iter().collect(),
            self.frame.width(),
            self.complete,
        )
    }

    /// The whole reading of a frame that has no [`Glyphs::page`].
    pub fn reading_without_ocr(&self) -> Reading {
        let legible = self.complete || !self.words.is_empty();
        Reading::new(self.words.iter().collect(), self.frame.width(), legible)
    }

    /// What the glyphs did not explain, prepared for Tesseract. `None` if that is nothing.
    pub fn page(&self) -> Option<Page> {
        let area = self
            .region
            .intersection(self.frame.bounds())
            .filter(|_| !self.complete)?;
        Page::new(&self.frame, area, &self.explained)
    }

    /// The glyphs' text together with what Tesseract printed, as TSV, for [`Glyphs::page`].
    pub fn reading_with(&self, page: &Page, tsv: &str) -> Reading {
        let recognised = page.words(tsv);
        let words: Vec<_> = self.words.iter().chain(&recognised).collect();
        let legible = !words.is_empty();
        Reading::new(words, self.frame.width(), legible)
    }
}
