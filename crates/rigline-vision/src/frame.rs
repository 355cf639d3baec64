//! A screen's pixels at one moment.

use std::fmt;
use std::sync::Arc;

use crate::{PictureError, Rect};

pub(crate) const LONGEST_SIDE: usize = 8192;

/// A screen's pixels, each `0x00RRGGBB`. Clones share them until one is written to.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    width: usize,
    height: usize,
    pixels: Arc<Vec<u32>>,
}

impl Frame {
    /// A black frame. Each side has from 1 to 8192 pixels.
    pub fn new(width: usize, height: usize) -> Result<Self, PictureError> {
        if ![width, height]
            .iter()
            .all(|side| (1..=LONGEST_SIDE).contains(side))
        {
            return Err(PictureError::Size { width, height });
        }
        let pixels = Arc::new(vec![0; width * height]);
        Ok(Self {
            width,
            height,
            pixels,
        })
    }

    /// Its width in pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Its height in pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The rectangle that it fills.
    pub fn bounds(&self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    /// One row of pixels. Panics if there is no such row.
    #[inline]
    pub fn row(&self, y: usize) -> &[u32] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// One row of pixels, to draw on. Panics if there is no such row.
    pub fn row_mut(&mut self, y: usize) -> &mut [u32] {
        &mut Arc::make_mut(&mut self.pixels)[y * self.width..][..self.width]
    }

    /// A copy of one part. Panics if the part is not inside the frame.
    pub fn crop(&self, part: Rect) -> Self {
        assert_eq!(part.intersection(self.bounds()), Some(part));
        Self {
            width: part.width,
            height: part.height,
            pixels: Arc::new(self.rows_of(part).flatten().copied().collect()),
        }
    }

    #[inline]
    pub(crate) fn rows_of(&self, part: Rect) -> impl Iterator<Item = &[u32]> {
        part.rows().map(move |y| &self.row(y)[part.columns()])
    }

    /// Boxes around all that differs from `old`, a frame of the same size. Changes at most `gap`
    /// rows apart share a box.
    pub(crate) fn changes_since(&self, old: &Self, gap: usize) -> Vec<Rect> {
        let mut changes: Vec<Rect> = Vec::new();
        for y in (0..self.height).filter(|&y| self.row(y) != old.row(y)) {
            let same = || {
                self.row(y)
                    .iter()
                    .zip(old.row(y))
                    .map(|(new, old)| new == old)
            };
            let left = same().take_while(|&same| same).count();
            let right = self.width - same().rev().take_while(|&same| same).count();
            let change = Rect::new(left, y, right - left, 1);
            match changes.last_mut() {
                Some(last) if y <= last.bottom() + gap => *last = last.union(change),
                _ => changes.push(change),
            }
        }
        changes
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frame({}x{})", self.width, self.height)
    }
}

/// Rec. 601 grey, rounded to the nearest level.
#[inline(always)]
pub(crate) fn grey(pixel: u32) -> u8 {
    let (red, green, blue) = (pixel >> 16 & 0xff, pixel >> 8 & 0xff, pixel & 0xff);
    ((red * 9798 + green * 19235 + blue * 3735 + (1 << 14)) >> 15) as u8
}

/// How far apart two colours are in the channel where they differ most.
#[inline]
pub(crate) fn contrast(one: u32, other: u32) -> u8 {
    let channel = |shift: u32| ((one >> shift) as u8).abs_diff((other >> shift) as u8);
    channel(0).max(channel(8)).max(channel(16))
}
