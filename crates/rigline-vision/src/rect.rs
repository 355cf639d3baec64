//! Rectangles of pixels.

use std::fmt;
use std::ops::Range;

/// A rectangle of pixels; `x, y` is its top left corner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

/// Why a list of numbers is not a region.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RegionError {
    /// The list has this many elements.
    #[error("region needs [x, y, w, h], got {0} elements")]
    Length(usize),
    /// No screen has a pixel in it.
    #[error("region {0:?} is empty; it is [x, y, w, h] in pixels")]
    Empty([i64; 4]),
}

impl Rect {
    /// The region that holds all of any screen.
    pub const EVERYTHING: Self = Self::new(0, 0, usize::MAX, usize::MAX);

    /// A rectangle from its top left corner and its size.
    pub const fn new(x: usize, y: usize, width: usize, height: usize) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    /// A script's region: `[]` for everything, or `[x, y, w, h]`. What lies left of or above the
    /// screen is cut off.
    pub fn from_list(list: &[i64]) -> Result<Self, RegionError> {
        let [x, y, width, height] = match *list {
            [] => return Ok(Self::EVERYTHING),
            [x, y, width, height] => [x, y, width, height],
            _ => return Err(RegionError::Length(list.len())),
        };
        let clip = |edge: i64| usize::try_from(edge).unwrap_or(0);
        let span = |start: i64, length| clip(start)..clip(start.saturating_add(length));
        Self::spanning(span(x, width), span(y, height))
            .ok_or(RegionError::Empty([x, y, width, height]))
    }

    /// The middle pixel, rounded down.
    pub fn centre(self) -> (usize, usize) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }

    /// The columns that it covers.
    pub fn columns(self) -> Range<usize> {
        self.x..self.right()
    }

    /// The rows that it covers.
    pub fn rows(self) -> Range<usize> {
        self.y..self.bottom()
    }

    /// The first column after it.
    pub fn right(self) -> usize {
        self.x.saturating_add(self.width)
    }

    /// The first row below it.
    pub fn bottom(self) -> usize {
        self.y.saturating_add(self.height)
    }

    /// Whether this pixel is inside.
    pub fn contains(self, (x, y): (usize, usize)) -> bool {
        self.columns().contains(&x) && self.rows().contains(&y)
    }

    /// The pixels that both have, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        Self::spanning(
            self.x.max(other.x)..self.right().min(other.right()),
            self.y.max(other.y)..self.bottom().min(other.bottom()),
        )
    }

    /// The smallest rectangle around both.
    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        Self::new(
            x,
            y,
            self.right().max(other.right()) - x,
            self.bottom().max(other.bottom()) - y,
        )
    }

    /// This with a margin on each side, as far as the origin allows.
    pub(crate) fn grown(self, across: usize, down: usize) -> Self {
        let (x, y) = (self.x.saturating_sub(across), self.y.saturating_sub(down));
        Self::new(x, y, self.right() + across - x, self.bottom() + down - y)
    }

    fn spanning(columns: Range<usize>, rows: Range<usize>) -> Option<Self> {
        let rect = Self::new(columns.start, rows.start, columns.len(), rows.len());
        (rect.width > 0 && rect.height > 0).then_some(rect)
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "[{}, {}, {}, {}]",
            self.x, self.y, self.width, self.height
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_clipped_or_named() {
        assert_eq!(Rect::from_list(&[]), Ok(Rect::EVERYTHING));
        assert_eq!(Rect::from_list(&[-5, 2, 10, 3]), Ok(Rect::new(0, 2, 5, 3)));
        assert_eq!(Rect::from_list(&[1, 2]), Err(RegionError::Length(2)));
        for empty in [[1, 1, 0, 5], [1, 1, 5, -1], [-9, 0, 9, 9], [i64::MAX; 4]] {
            assert_eq!(Rect::from_list(&empty), Err(RegionError::Empty(empty)));
        }
    }
}
