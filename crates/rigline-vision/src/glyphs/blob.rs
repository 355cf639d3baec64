//! The shape of a small group of touching pixels.

use super::bitmap::{TALLEST, WIDEST};

/// Smaller blobs are everywhere in pictures, and say nothing about a font.
const FEWEST_PIXELS: usize = 7;

/// A flood fill. It keeps its memory between uses.
#[derive(Default)]
pub(super) struct Blob {
    pixels: Vec<(usize, usize)>,
}

impl Blob {
    /// A hash of the pixels that touch `first`, their first in reading order. `None` if they are
    /// too many, too few or too plain to be a telling glyph.
    pub fn shape(
        &mut self,
        first: (usize, usize),
        is_ink: impl Fn(usize, usize) -> bool,
    ) -> Option<u64> {
        // Most pixels of a picture stand alone, and are not worth setting up a fill for.
        let (x, y) = first;
        let later = [
            (x + 1, y),
            (x.wrapping_sub(1), y + 1),
            (x, y + 1),
            (x + 1, y + 1),
        ];
        if !later.iter().any(|&(x, y)| is_ink(x, y)) {
            return None;
        }
        // Columns are counted from WIDEST to the left of the first pixel.
        let mut rows = [0_u32; TALLEST];
        rows[0] = 1 << WIDEST;
        self.pixels.clear();
        self.pixels.push((WIDEST, 0));
        let (mut next, mut columns) = (0, 0_u32);
        while let Some(&(x, y)) = self.pixels.get(next) {
            next += 1;
            columns |= 1 << x;
            let is_too_wide = columns >> columns.trailing_zeros() >> WIDEST != 0;
            if is_too_wide || x == 2 * WIDEST - 1 || y == TALLEST - 1 {
                return None;
            }
            for (y, row) in rows
                .iter_mut()
                .enumerate()
                .take(y + 2)
                .skip(y.saturating_sub(1))
            {
                for x in x - 1..=x + 1 {
                    if *row >> x & 1 == 0 && is_ink((first.0 + x).wrapping_sub(WIDEST), first.1 + y)
                    {
                        *row |= 1 << x;
                        self.pixels.push((x, y));
                    }
                }
            }
        }
        let is_box = rows.iter().all(|&row| row == 0 || row == rows[0]);
        let mix = |hash: u64, &row: &u32| {
            (hash.rotate_left(23) ^ u64::from(row)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        (self.pixels.len() >= FEWEST_PIXELS && !is_box).then(|| rows.iter().fold(0, mix))
    }
}
