//! Sixteen Fourier transforms at once, one in each lane of a vector.
//!
//! A correlation does not care in which order the frequencies lie, so the forward transform leaves
//! them scrambled and the inverse takes them so. That and the lanes spare all shuffling within a
//! transform.

use std::f64::consts::TAU;

use fearless_simd::{Simd, f32x16, prelude::*};

pub(super) const LANES: usize = 16;

/// One complex number for each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes {
    pub re: [f32; LANES],
    pub im: [f32; LANES],
}

/// The transform for one length, a power of two.
pub(super) struct Fft {
    roots: Vec<[f32; 2]>,
}

/// [`Lanes`] in registers.
#[derive(Clone, Copy)]
struct Complex<S: Simd>(f32x16<S>, f32x16<S>);

impl Fft {
    pub fn new(length: usize) -> Self {
        let root = |index| {
            let (sin, cos) = (-TAU * index as f64 / length as f64).sin_cos();
            [cos as f32, sin as f32]
        };
        Self {
            roots: (0..length).map(root).collect(),
        }
    }

    #[inline(always)]
    pub fn forward<S: Simd>(&self, simd: S, data: &mut [Lanes]) {
        let mut span = data.len();
        while span >= 4 {
            self.stage::<S, true>(simd, data, span);
            span /= 4;
        }
        if span == 2 {
            pairs(simd, data);
        }
    }

    /// Undoes [`Fft::forward`], but for a factor of the length.
    #[inline(always)]
    pub fn inverse<S: Simd>(&self, simd: S, data: &mut [Lanes]) {
        let mut span = 4;
        if data.len().ilog2() % 2 == 1 {
            pairs(simd, data);
            span = 8;
        }
        while span <= data.len() {
            self.stage::<S, false>(simd, data, span);
            span *= 4;
        }
    }

    /// Radix-4 butterflies within each block of `span` elements.
    #[inline(always)]
    fn stage<S: Simd, const FORWARD: bool>(&self, simd: S, data: &mut [Lanes], span: usize) {
        let (quarter, stride) = (span / 4, data.len() / span);
        for block in data.chunks_exact_mut(span) {
            let (first, rest) = block.split_at_mut(quarter);
            let (second, rest) = rest.split_at_mut(quarter);
            let (third, fourth) = rest.split_at_mut(quarter);
            let quads = first.iter_mut().zip(second).zip(third).zip(fourth);
            for (index, (((first, second), third), fourth)) in quads.enumerate() {
                let (a, b) = (Complex::load(simd, first), Complex::load(simd, second));
                let (c, d) = (Complex::load(simd, third), Complex::load(simd, fourth));
                let w1 = Complex::splat(simd, self.roots[index * stride]);
                let w2 = Complex::splat(simd, self.roots[index * stride * 2]);
                let w3 = Complex::splat(simd, self.roots[index * stride * 3]);
                let [a, b, c, d] = if FORWARD {
                    let [a, b, c, d] = four_point(a, b, c, d);
                    [a, b.times(w1), c.times(w2), d.times(w3)]
                } else {
                    four_point(
                        a,
                        d.times_conjugate(w3),
                        c.times_conjugate(w2),
                        b.times_conjugate(w1),
                    )
                };
                a.store(first);
                b.store(second);
                c.store(third);
                d.store(fourth);
            }
        }
    }
}

/// Turns a spectrum into that of its correlation with `other`.
#[inline(always)]
pub(super) fn correlate<S: Simd>(simd: S, spectrum: &mut [Lanes], other: &[Lanes]) {
    for (lanes, other) in spectrum.iter_mut().zip(other) {
        Complex::load(simd, lanes)
            .times_conjugate(Complex::load(simd, other))
            .store(lanes);
    }
}

/// Swaps lanes and elements in a square of [`LANES`] elements.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, from: &[Lanes], to: &mut [Lanes]) {
    let (from, to) = (&from[..LANES], &mut to[..LANES]);
    for imaginary in [false, true] {
        let mut rows = [f32x16::splat(simd, 0.0); LANES];
        for (row, lanes) in rows.iter_mut().zip(from) {
            *row = f32x16::load_array_ref(simd, if imaginary { &lanes.im } else { &lanes.re });
        }
        let rows = riffle(riffle(riffle(riffle(rows))));
        for (row, lanes) in rows.iter().zip(&mut *to) {
            row.store_array(if imaginary {
                &mut lanes.im
            } else {
                &mut lanes.re
            });
        }
    }
}

#[inline(always)]
fn riffle<S: Simd>(rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    let mut mixed = rows;
    for index in 0..LANES / 2 {
        (mixed[2 * index], mixed[2 * index + 1]) = rows[index].interleave(rows[index + LANES / 2]);
    }
    mixed
}

#[inline(always)]
fn four_point<S: Simd>(
    a: Complex<S>,
    b: Complex<S>,
    c: Complex<S>,
    d: Complex<S>,
) -> [Complex<S>; 4] {
    let ((even_sum, even), (odd_sum, odd)) = (a.butterfly(c), b.butterfly(d));
    let (first, third) = even_sum.butterfly(odd_sum);
    let second = Complex(even.0 + odd.1, even.1 - odd.0);
    let fourth = Complex(even.0 - odd.1, even.1 + odd.0);
    [first, second, third, fourth]
}

#[inline(always)]
fn pairs<S: Simd>(simd: S, data: &mut [Lanes]) {
    for [first, second] in data.as_chunks_mut().0 {
        let (sum, difference) = Complex::load(simd, first).butterfly(Complex::load(simd, second));
        sum.store(first);
        difference.store(second);
    }
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    fn load(simd: S, lanes: &Lanes) -> Self {
        Self(
            f32x16::load_array_ref(simd, &lanes.re),
            f32x16::load_array_ref(simd, &lanes.im),
        )
    }

    #[inline(always)]
    fn splat(simd: S, [re, im]: [f32; 2]) -> Self {
        Self(f32x16::splat(simd, re), f32x16::splat(simd, im))
    }

    #[inline(always)]
    fn store(self, lanes: &mut Lanes) {
        self.0.store_array(&mut lanes.re);
        self.1.store_array(&mut lanes.im);
    }

    #[inline(always)]
    fn butterfly(self, other: Self) -> (Self, Self) {
        (
            Self(self.0 + other.0, self.1 + other.1),
            Self(self.0 - other.0, self.1 - other.1),
        )
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self(
            self.0.mul_sub(other.0, self.1 * other.1),
            self.0.mul_add(other.1, self.1 * other.0),
        )
    }

    #[inline(always)]
    fn times_conjugate(self, other: Self) -> Self {
        Self(
            self.0.mul_add(other.0, self.1 * other.1),
            self.1.mul_sub(other.0, self.0 * other.1),
        )
    }
}
