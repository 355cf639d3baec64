//! Exact sums of the screen under the template's opaque pixels, for a row of places at a time.

use std::ops::Range;

use super::Plane;

/// Which of a template's pixels count.
#[derive(Debug, Clone)]
pub(super) struct Mask {
    pub opaque: Vec<bool>,
    width: usize,
    height: usize,
    edges: Vec<Edge>,
}

/// A run of pixels that enters the mask or leaves it when the mask moves down one row.
#[derive(Debug, Clone)]
struct Edge {
    /// The run is this many rows above the mask's last row.
    rise: usize,
    columns: Range<usize>,
    sign: i32,
}

/// The mask as it slides down a plane.
pub(super) struct Windows<'a> {
    pub sums: Vec<f64>,
    pub squares: Vec<f64>,
    plane: &'a Plane,
    mask: &'a Mask,
    /// Running totals of values and of squares along the latest rows, in a ring.
    totals: Vec<[Vec<i32>; 2]>,
    rows_taken: usize,
}

impl Mask {
    pub fn new(width: usize, opaque: Vec<bool>) -> Self {
        let height = opaque.len() / width;
        let at = |x: usize, y: usize| i32::from(y < height && opaque[y * width + x]);
        let mut edges = Vec::new();
        let row = |y: usize| opaque.chunks(width).nth(y);
        for y in (0..=height).filter(|&y| y == 0 || row(y) != row(y - 1)) {
            let signs: Vec<i32> = (0..width)
                .map(|x| at(x, y.wrapping_sub(1)) - at(x, y))
                .collect();
            let mut start = 0;
            for run in signs.chunk_by(i32::eq) {
                let columns = start..start + run.len();
                start = columns.end;
                if run[0] != 0 {
                    edges.push(Edge {
                        rise: height - y,
                        columns,
                        sign: run[0],
                    });
                }
            }
        }
        Self {
            opaque,
            width,
            height,
            edges,
        }
    }
}

impl<'a> Windows<'a> {
    pub fn new(plane: &'a Plane, mask: &'a Mask) -> Self {
        let places = plane.width - mask.width + 1;
        let totals = vec![0; plane.width + 1];
        Self {
            sums: vec![0.0; places],
            squares: vec![0.0; places],
            plane,
            mask,
            totals: vec![[totals.clone(), totals]; mask.height + 1],
            rows_taken: 0,
        }
    }

    /// Moves to the next row of places, and gives its number.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<usize> {
        while self.rows_taken < self.plane.height {
            self.take_row();
            if self.rows_taken >= self.mask.height {
                return Some(self.rows_taken - self.mask.height);
            }
        }
        None
    }

    #[inline(always)]
    fn take_row(&mut self) {
        let (y, ring) = (self.rows_taken, self.totals.len());
        self.rows_taken += 1;
        let [sums, squares] = &mut self.totals[y % ring];
        // The longest row of the brightest pixels still fits.
        let (mut sum, mut square) = (0, 0);
        for ((&value, sums), squares) in self
            .plane
            .row(y)
            .iter()
            .zip(&mut sums[1..])
            .zip(&mut squares[1..])
        {
            sum += i32::from(value);
            square += i32::from(value) * i32::from(value);
            (*sums, *squares) = (sum, square);
        }
        for edge in self.mask.edges.iter().filter(|edge| edge.rise <= y) {
            let totals = &self.totals[(y - edge.rise) % ring];
            for (windows, totals) in [&mut self.sums, &mut self.squares].into_iter().zip(totals) {
                let runs = totals[edge.columns.start..]
                    .iter()
                    .zip(&totals[edge.columns.end..]);
                for (window, (before, after)) in windows.iter_mut().zip(runs) {
                    *window += f64::from((after - before) * edge.sign);
                }
            }
        }
    }
}
