//! One character cell in one bit a pixel.

use std::hash::{Hash, Hasher};

pub(super) const WIDEST: usize = 16;
pub(super) const TALLEST: usize = 32;

/// Rows from the top; a row's lowest bit is its leftmost pixel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Bitmap(pub [u16; TALLEST]);

impl Bitmap {
    /// From rows as font files have them: padded to whole bytes, with the highest bit leftmost.
    pub fn from_bytes(bytes: &[u8], width: usize) -> Self {
        let mut bitmap = Self::default();
        for (row, bytes) in bitmap.0.iter_mut().zip(bytes.chunks(width.div_ceil(8))) {
            let bits = u16::from_be_bytes([bytes[0], *bytes.get(1).unwrap_or(&0)]);
            *row = bits.reverse_bits() & full_row(width);
        }
        bitmap
    }

    pub fn get(&self, x: usize, y: usize) -> bool {
        x < WIDEST && self.0.get(y).is_some_and(|row| row >> x & 1 == 1)
    }

    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|row| row.count_ones()).sum()
    }

    /// The first pixel in reading order.
    pub fn first_pixel(&self) -> Option<(usize, usize)> {
        let y = self.0.iter().position(|&row| row != 0)?;
        Some((self.0[y].trailing_zeros() as usize, y))
    }

    pub fn inverted(mut self, width: usize, height: usize) -> Self {
        for row in &mut self.0[..height] {
            *row ^= full_row(width);
        }
        self
    }
}

impl Hash for Bitmap {
    fn hash<H: Hasher>(&self, state: &mut H) {
        u16::hash_slice(&self.0, state);
    }
}

pub(super) fn full_row(width: usize) -> u16 {
    u16::MAX >> (WIDEST - width)
}
