//! Tells which places show exactly what their left or upper neighbour shows.
//!
//! Along a border or a gradient thousands of places tie, and only the first can win.

use super::Plane;

/// Follows a scan down a plane.
pub(super) struct Repeats<'a> {
    plane: &'a Plane,
    size: (usize, usize),
    /// For each column, how many rows there are down to the last pixel unlike the one to its left.
    unlike_left: Vec<u16>,
    /// The same for the one above it.
    unlike_above: Vec<u16>,
    rows_taken: usize,
}

impl<'a> Repeats<'a> {
    pub fn new(plane: &'a Plane, size: (usize, usize)) -> Self {
        let mut unlike_left = vec![0; plane.width];
        unlike_left[0] = u16::MAX;
        Self {
            plane,
            size,
            unlike_left,
            unlike_above: vec![1; plane.width],
            rows_taken: 0,
        }
    }

    /// Rows must be asked about from the top down.
    #[inline(always)]
    pub fn is_repeat(&mut self, x: usize, y: usize) -> bool {
        let (width, height) = self.size;
        for taken in self.rows_taken.max(y)..y + height {
            let row = self.plane.row(taken);
            note(&mut self.unlike_left[1..], &row[1..], row, taken);
            note(
                &mut self.unlike_above,
                row,
                self.plane.row(taken.saturating_sub(1)),
                taken,
            );
        }
        self.rows_taken = y + height;
        let last = |unlike: &[u16]| {
            usize::from(
                unlike[x..x + width]
                    .iter()
                    .fold(0, |last, &rows| rows.max(last)),
            )
        };
        last(&self.unlike_left).min(last(&self.unlike_above)) <= y
    }
}

#[inline(always)]
fn note(unlike: &mut [u16], row: &[u8], neighbours: &[u8], y: usize) {
    for ((unlike, value), neighbour) in unlike.iter_mut().zip(row).zip(neighbours) {
        *unlike = (*unlike).max(u16::from(value != neighbour) * (y as u16 + 1));
    }
}
