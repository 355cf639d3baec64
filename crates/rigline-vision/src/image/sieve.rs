//! Rules out places that cannot reach a high score, sixteen at a time, from sketches alone.
//!
//! With the template at unit length, `1 - score²` is the squared error that remains once the
//! screen's brightness and contrast are fitted to it. A part of the template leaves no more error
//! than the whole, and two cells differ by no less than their means and deviations do. So the
//! error between two sketches gives a ceiling on the score.

use fearless_simd::{Simd, f32x16, prelude::*};

use super::blocks::{Along, BLOCK, Blocks};
use super::sketch::{PHASES, Sketch, features, whole_blocks};
use super::{Plane, Template};
use crate::Rect;

/// Generously more than rounding adds to an error, apart from [`Stage::margin`].
const ROUNDING: f32 = 1e-5;

/// Follows a scan down a plane, in bands of [`BLOCK`] rows of places.
pub(super) struct Sieve<'a> {
    blocks: Blocks<'a>,
    stages: Vec<Stage<'a>>,
    /// Rows of blocks under the template.
    rows: usize,
    places: (usize, usize),
    groups: Vec<Group>,
}

/// A place that was not ruled out.
#[derive(Clone, Copy)]
pub(super) struct Contender {
    pub place: (usize, usize),
    /// Its score is no higher.
    pub ceiling: f64,
}

/// The places of a band whose first whole block is the same.
#[derive(Clone, Copy)]
struct Group {
    block: usize,
    /// The least error that each is known to leave.
    errors: [f32; PHASES],
}

/// One sketch, and the screen in its terms.
struct Stage<'a> {
    sketch: &'a Sketch,
    /// The features of the cell at each block. Rows form a ring, and are filled when first needed.
    cells: Vec<[f32; 2]>,
    stride: usize,
    /// Which row of blocks each row of the ring holds.
    held: Vec<Option<usize>>,
    /// Where each of the sketch's cells lies in `cells`, for the band's first group.
    offsets: Vec<usize>,
    /// The most that rounding takes from a product with the sketch.
    margin: f32,
}

impl<'a> Sieve<'a> {
    /// `None` if the sketches show too little of the template to keep a score below `floor`.
    pub fn new(plane: &'a Plane, template: &'a Template, floor: f64) -> Option<Self> {
        let finest = template.sketches.last()?;
        if floor <= 0.0 || finest.energy.iter().any(|&energy| energy <= slack(floor)) {
            return None;
        }
        let (width, height) = template.size();
        let stage = |sketch| Stage::new(sketch, plane.width / BLOCK);
        Some(Self {
            blocks: Blocks::new(plane, whole_blocks(height)),
            stages: template.sketches.iter().map(stage).collect(),
            rows: whole_blocks(height),
            places: (plane.width - width + 1, plane.height - height + 1),
            groups: Vec::new(),
        })
    }

    pub fn bands(&self) -> usize {
        groups_over(self.places.1)
    }

    /// The first row of places in a band.
    pub fn top(band: usize) -> usize {
        (band * BLOCK).saturating_sub(BLOCK - 1)
    }

    /// Lists in reading order the places of a band that may score above `floor`, and tells how many
    /// cells that took. Bands must be asked for in order.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &mut self,
        simd: S,
        band: usize,
        floor: f64,
        contenders: &mut Vec<Contender>,
    ) -> usize {
        self.blocks.extend_to(simd, band + self.rows);
        self.groups.clear();
        let errors = [0.0; PHASES];
        let all = (0..groups_over(self.places.0)).map(|block| Group { block, errors });
        self.groups.extend(all);
        let (slack, mut cells) = (slack(floor), 0);
        for stage in &mut self.stages {
            if !self.groups.is_empty() {
                cells += self.groups.len() * stage.sketch.weights.len();
                stage.sift(simd, &self.blocks, band, slack, &mut self.groups);
            }
        }
        contenders.clear();
        for down in 0..BLOCK {
            for group in &self.groups {
                for (across, &error) in group.errors[down * BLOCK..][..BLOCK].iter().enumerate() {
                    if error <= slack
                        && let Some(x) = place(group.block, across, self.places.0)
                        && let Some(y) = place(band, down, self.places.1)
                    {
                        contenders.push(Contender {
                            place: (x, y),
                            ceiling: f64::from(1.0 + ROUNDING - error).sqrt(),
                        });
                    }
                }
            }
        }
        cells
    }
}

/// The most error that a place above `floor` can seem to leave.
fn slack(floor: f64) -> f32 {
    (1.0 - floor * floor) as f32 + ROUNDING
}

fn groups_over(places: usize) -> usize {
    (places - 1).div_ceil(BLOCK) + 1
}

#[inline(always)]
fn place(block: usize, phase: usize, places: usize) -> Option<usize> {
    let place = (block * BLOCK + phase).checked_sub(BLOCK - 1)?;
    (place < places).then_some(place)
}

impl<'a> Stage<'a> {
    fn new(sketch: &'a Sketch, stride: usize) -> Self {
        let (cells, rows) = (sketch.weights.len(), sketch.area.height - sketch.cell.1 + 1);
        let brightest = 255.0 * (cells as f64 * sketch.cell_pixels()).sqrt() as f32;
        Self {
            sketch,
            cells: vec![[0.0; 2]; rows * stride],
            stride,
            held: vec![None; rows],
            offsets: Vec::new(),
            margin: (cells + 8) as f32 * f32::EPSILON * brightest,
        }
    }

    /// Keeps the groups that have a place with no more error than `slack`.
    #[inline(always)]
    fn sift<S: Simd>(
        &mut self,
        simd: S,
        blocks: &Blocks<'_>,
        band: usize,
        slack: f32,
        groups: &mut Vec<Group>,
    ) {
        let mut area = self.sketch.area;
        area.y += band;
        self.move_to(blocks, area);
        let (windows, mut kept) = (blocks.along(area), 0);
        for index in 0..groups.len() {
            let block = groups[index].block;
            let known = f32x16::load_array_ref(simd, &groups[index].errors);
            let errors = self.errors(simd, &windows, block).max(known);
            if errors.simd_le(slack).any_true() {
                groups[kept].block = block;
                errors.store_array(&mut groups[kept].errors);
                kept += 1;
            }
        }
        groups.truncate(kept);
    }

    #[inline(always)]
    fn move_to(&mut self, blocks: &Blocks<'_>, area: Rect) {
        let ((width, height), count) = (self.sketch.cell, self.sketch.cell_pixels());
        self.offsets.clear();
        for y in area.rows().step_by(height) {
            let row = y % self.held.len();
            let start = row * self.stride;
            if self.held[row].replace(y) != Some(y) {
                let along = blocks.along(Rect::new(0, y, width, height));
                for (x, cell) in self.cells[start..][..along.count()].iter_mut().enumerate() {
                    *cell = features(along.at(x), count);
                }
            }
            self.offsets
                .extend(area.columns().step_by(width).map(|x| start + x));
        }
    }

    #[inline(always)]
    fn errors<S: Simd>(&self, simd: S, windows: &Along<'_>, block: usize) -> f32x16<S> {
        let energy = f32x16::load_array_ref(simd, &self.sketch.energy);
        let count = self.offsets.len() as f64 * self.sketch.cell_pixels();
        let spread = windows.at(block).spread(count);
        if spread == 0.0 {
            return energy;
        }
        let product = (self.product(simd, block) + self.margin).max(0.0);
        energy - product * product * (count / spread) as f32
    }

    /// Cells go in pairs, so that four sums are under way at once.
    #[inline(always)]
    fn product<S: Simd>(&self, simd: S, block: usize) -> f32x16<S> {
        let cells = &self.cells[block..];
        let [mut even, mut odd] = [[f32x16::splat(simd, 0.0); 2]; 2];
        let (offsets, last_offset) = self.offsets.as_chunks::<2>();
        let (weights, last_weights) = self.sketch.weights.as_chunks::<2>();
        for (offsets, weights) in offsets.iter().zip(weights) {
            add_cell(simd, &mut even, cells[offsets[0]], &weights[0].0);
            add_cell(simd, &mut odd, cells[offsets[1]], &weights[1].0);
        }
        if let ([offset], [weights]) = (last_offset, last_weights) {
            add_cell(simd, &mut even, cells[*offset], &weights.0);
        }
        (even[0] + even[1]) + (odd[0] + odd[1])
    }
}

#[inline(always)]
fn add_cell<S: Simd>(
    simd: S,
    sums: &mut [f32x16<S>; 2],
    cell: [f32; 2],
    weights: &[[f32; PHASES]; 2],
) {
    for ((sum, feature), weights) in sums.iter_mut().zip(cell).zip(weights) {
        *sum = f32x16::load_array_ref(simd, weights).mul_add(feature, *sum);
    }
}
