//! The moments of any rectangle of the screen's 4×4 blocks, for a few rows of blocks at a time.

use fearless_simd::{Simd, i32x16, prelude::*};

use super::Plane;
use super::moments::{Moments, RUN, Run};
use crate::Rect;

/// A block's side in pixels.
pub(super) const BLOCK: usize = 4;

/// Follows a scan down a plane.
pub(super) struct Blocks<'a> {
    plane: &'a Plane,
    /// For each corner between blocks, the moments of all above and left of it. Rows form a ring.
    corners: Vec<Vec<Moments>>,
    rows_taken: usize,
}

impl<'a> Blocks<'a> {
    /// Remembers the latest `rows` rows of blocks.
    pub fn new(plane: &'a Plane, rows: usize) -> Self {
        Self {
            plane,
            corners: vec![vec![Moments::default(); plane.width / BLOCK + 1]; rows + 1],
            rows_taken: 0,
        }
    }

    /// Takes in the rows of blocks above `bottom`.
    #[inline(always)]
    pub fn extend_to<S: Simd>(&mut self, simd: S, bottom: usize) {
        let ring = self.corners.len();
        for y in self.rows_taken..bottom {
            let [above, below] = self
                .corners
                .get_disjoint_mut([y % ring, (y + 1) % ring])
                .expect("the ring has two rows");
            let runs = above[1..].chunks(RUN / BLOCK);
            let (mut sum, mut square) = (0, 0_i64);
            for (run, (above, below)) in runs.zip(below[1..].chunks_mut(RUN / BLOCK)).enumerate() {
                let [mut sums, mut squares] = [i32x16::splat(simd, 0); 2];
                for row in y * BLOCK..(y + 1) * BLOCK {
                    let pixels = Run::new(self.plane.run(simd, run * RUN, row));
                    sums += pixels.sums();
                    squares += pixels.times(pixels);
                }
                let blocks = sums.as_slice().iter().zip(squares.as_slice());
                for ((above, below), (&sums, &squares)) in above.iter().zip(below).zip(blocks) {
                    sum += sums;
                    square += i64::from(squares);
                    below.sum = above.sum + f64::from(sum);
                    below.squares = above.squares + square as f64;
                }
            }
        }
        self.rows_taken = bottom;
    }

    /// The moments of `blocks`, and of each rectangle like it further right.
    #[inline(always)]
    pub fn along(&self, blocks: Rect) -> Along<'_> {
        let row = |y: usize| &self.corners[y % self.corners.len()];
        let (top, bottom) = (row(blocks.y), row(blocks.bottom()));
        let (left, right, count) = (blocks.x, blocks.right(), top.len() - blocks.right());
        Along([
            &top[left..][..count],
            &top[right..][..count],
            &bottom[left..][..count],
            &bottom[right..][..count],
        ])
    }
}

/// The four corners of a rectangle as it slides to the right.
pub(super) struct Along<'a>([&'a [Moments]; 4]);

impl Along<'_> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0[0].len()
    }

    #[inline(always)]
    pub fn at(&self, x: usize) -> Moments {
        let [a, b, c, d] = self.0;
        Moments {
            sum: a[x].sum - b[x].sum - c[x].sum + d[x].sum,
            squares: a[x].squares - b[x].squares - c[x].squares + d[x].squares,
        }
    }
}
