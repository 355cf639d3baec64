//! Exact sums of pixels, of their squares and of their products with a template.

use fearless_simd::{Simd, i16x32, i32x16, prelude::*, u8x64, u16x32};

use super::Plane;

/// Pixels in one vector. Each lane of a result adds up four neighbours.
pub(super) const RUN: usize = 64;

/// The sum of some pixels, and that of their squares.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Moments {
    pub sum: f64,
    pub squares: f64,
}

/// A run's even pixels and its odd ones.
#[derive(Clone, Copy)]
pub(super) struct Run<S: Simd>(i16x32<S>, i16x32<S>);

impl Moments {
    /// `count²` times the variance.
    #[inline(always)]
    pub fn spread(self, count: f64) -> f64 {
        (count * self.squares - self.sum * self.sum).max(0.0)
    }
}

/// The screen's product with the template at `x, y`, and its moments under the whole rectangle.
#[inline(always)]
pub(super) fn under<S: Simd>(
    simd: S,
    template: &Plane,
    screen: &Plane,
    (x, y): (usize, usize),
) -> (f64, Moments) {
    let mut totals = [0_i64; 3];
    for left in (0..template.width).step_by(RUN) {
        let mut inside = [0; RUN];
        inside[..RUN.min(template.width - left)].fill(u8::MAX);
        let inside = u8x64::from_slice(simd, &inside);
        // The tallest strip of the brightest pixels still fits.
        let [mut products, mut sums, mut squares] = [i32x16::splat(simd, 0); 3];
        for row in 0..template.height {
            let seen = Run::new(screen.run(simd, x + left, y + row) & inside);
            products += seen.times(Run::new(template.run(simd, left, row)));
            sums += seen.sums();
            squares += seen.times(seen);
        }
        for (total, lanes) in totals.iter_mut().zip([products, sums, squares]) {
            *total += lanes.as_slice().iter().copied().map(i64::from).sum::<i64>();
        }
    }
    let [product, sum, squares] = totals.map(|total| total as f64);
    (product, Moments { sum, squares })
}

impl<S: Simd> Run<S> {
    #[inline(always)]
    pub fn new(pixels: u8x64<S>) -> Self {
        let pairs: u16x32<S> = pixels.bitcast();
        Self((pairs & 0xff).bitcast(), (pairs >> 8).bitcast())
    }

    #[inline(always)]
    pub fn sums(self) -> i32x16<S> {
        (self.0 + self.1).pairwise_dot_product(1)
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> i32x16<S> {
        self.0.pairwise_dot_product(other.0) + self.1.pairwise_dot_product(other.1)
    }
}
