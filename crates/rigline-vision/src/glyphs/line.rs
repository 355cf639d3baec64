//! Reads one line of cells in one font.

use std::ops::Range;

use super::Font;
use super::bitmap::Bitmap;
use crate::{Frame, Rect};

/// Stands for a cell that has ink, but no glyph of the font.
pub(super) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// Greek and Cyrillic, which share glyphs with Latin.
const ALPHABETS: [Range<char>; 2] = ['\u{370}'..'\u{400}', '\u{400}'..'\u{530}'];

/// The cells of a line that were not blank.
pub(super) struct Line {
    /// The words that are mostly known. A cursor or a block is a space.
    pub cells: Vec<(char, Rect)>,
    pub known: usize,
    pub unknown: usize,
}

/// Reads cells from left to right.
pub(super) struct LineReader<'a> {
    pub frame: &'a Frame,
    pub font: &'a Font,
    /// The colours of the latest glyph, of the glyph that suggested this line, and of the line
    /// before. They are how a glyph is told from a background picture.
    pub inks: [Option<u32>; 3],
}

impl LineReader<'_> {
    /// Reads every cell in line with `first`, the leftmost, that `is_free` allows.
    pub fn line(&mut self, first: Rect, is_free: impl Fn(Rect) -> bool) -> Line {
        let mut cells = Vec::new();
        let mut cell = first;
        while cell.right() <= self.frame.width() {
            let found = is_free(cell).then(|| self.narrow_or_wide(cell)).flatten();
            cell.x = found.map_or(cell, |(_, rect)| rect).right();
            cells.extend(found);
        }
        let unknown_in = |cells: &[(char, Rect)]| {
            cells
                .iter()
                .filter(|&&(character, _)| character == UNKNOWN)
                .count()
        };
        let mut line = Line {
            cells: Vec::new(),
            known: 0,
            unknown: unknown_in(&cells),
        };
        for word in cells.chunk_by_mut(|(_, left), (_, right)| left.right() == right.x) {
            if unknown_in(word) * 4 <= word.len() {
                self.settle_alphabet(word);
                line.known += word.len() - unknown_in(word);
                line.cells.extend_from_slice(word);
            }
        }
        line
    }

    /// Whether the pixels of the ink's colour make a glyph in this cell.
    pub fn has_glyph(&self, cell: Rect) -> bool {
        let mask = |ink| {
            self.mask(
                Rect {
                    width: self.font.width,
                    ..cell
                },
                ink,
            )
        };
        self.inks[0].is_some_and(|ink| self.font.character(&mask(ink)).is_some())
    }

    fn narrow_or_wide(&mut self, cell: Rect) -> Option<(char, Rect)> {
        let font = self.font;
        // VGA's ninth column only repeats the eighth or the background.
        let narrow = Rect {
            width: font.width,
            ..cell
        };
        let common = self.character(narrow, |mask| font.character(mask))?;
        if common != UNKNOWN {
            return Some((common, cell));
        }
        let wide = Rect {
            width: 2 * font.width,
            ..cell
        };
        let can_be_wide = (font.is_unifont || !font.wide.is_empty())
            && narrow == cell
            && wide.right() <= self.frame.width();
        let mut attempt = |rect: Rect, look_up: &dyn Fn(&Bitmap) -> Option<char>| {
            self.character(rect, look_up)
                .filter(|&character| character != UNKNOWN)
        };
        if let Some(character) = attempt(narrow, &|mask| font.character_under_cursor(mask)) {
            return Some((character, cell));
        }
        if can_be_wide
            && let Some(character) = attempt(wide, &|mask| font.rare_character(mask, wide.width))
        {
            return Some((character, wide));
        }
        Some((
            attempt(narrow, &|mask| font.rare_character(mask, font.width)).unwrap_or(UNKNOWN),
            cell,
        ))
    }

    /// `None` if the cell shows only background.
    fn character(&mut self, cell: Rect, look_up: impl Fn(&Bitmap) -> Option<char>) -> Option<char> {
        let corner = self.frame.row(cell.y)[cell.x];
        let like_corner = self.mask(cell, corner);
        let unlike_corner = like_corner.inverted(cell.width, cell.height);
        let (x, y) = unlike_corner.first_pixel()?;
        let other = self.frame.row(cell.y + y)[cell.x + x];
        if self.mask(cell, other) == unlike_corner {
            let found = [(other, unlike_corner), (corner, like_corner)]
                .iter()
                .find_map(|(ink, mask)| Some((*ink, look_up(mask)?)));
            return Some(self.note(found).unwrap_or(UNKNOWN));
        }
        let masks = self
            .inks
            .map(|ink| Some((ink?, self.mask(cell, ink?))).filter(|(_, mask)| !mask.is_blank()));
        let found = masks
            .iter()
            .flatten()
            .find_map(|(ink, mask)| Some((*ink, look_up(mask)?)));
        self.note(found)
            .or(masks[..2].iter().any(Option::is_some).then_some(UNKNOWN))
    }

    fn note(&mut self, found: Option<(u32, char)>) -> Option<char> {
        let (ink, character) = found?;
        self.inks[0] = Some(ink);
        Some(character)
    }

    fn mask(&self, cell: Rect, colour: u32) -> Bitmap {
        let bits = |pixels: &[u32]| {
            let weighted = pixels
                .iter()
                .enumerate()
                .map(|(x, &pixel)| u32::from(pixel == colour) << x);
            weighted.sum::<u32>() as u16
        };
        let mut mask = Bitmap::default();
        for (row, pixels) in mask.0.iter_mut().zip(self.frame.rows_of(cell)) {
            // A length that is known here lets the usual width be compared as one vector.
            *row = match <&[u32; 8]>::try_from(pixels) {
                Ok(eight) => bits(eight),
                Err(_) => bits(pixels),
            };
        }
        mask
    }

    /// Spells a word in one alphabet, if one letter belongs to it and all the others can.
    fn settle_alphabet(&self, word: &mut [(char, Rect)]) {
        for letters in word.split_mut(|(character, _)| !character.is_alphabetic()) {
            for alphabet in &ALPHABETS {
                if !letters.iter().any(|(letter, _)| alphabet.contains(letter)) {
                    continue;
                }
                let twins: Option<Vec<char>> = letters
                    .iter()
                    .map(|&(letter, _)| self.font.twin(letter, alphabet))
                    .collect();
                for ((letter, _), twin) in letters.iter_mut().zip(twins.into_iter().flatten()) {
                    *letter = twin;
                }
            }
        }
    }
}
