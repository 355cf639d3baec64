//! A template reduced to the mean and the deviation of each cell in a grid.
//!
//! The cells are made of the screen's blocks, so they fall on the template in sixteen ways. Each
//! such phase has a lane, in the reading order of the places that it stands for.

use super::Template;
use super::blocks::BLOCK;
use super::moments::Moments;
use crate::Rect;

pub(super) const PHASES: usize = BLOCK * BLOCK;

/// About how many cells each sketch has. A finer one rules out more, and costs more.
const CELLS: [usize; 3] = [12, 72, 432];

/// One grid. Sizes are in blocks, and the template is scaled to zero mean and unit length.
#[derive(Debug, Clone)]
pub(super) struct Sketch {
    /// What the cells cover, from the first block that is whole in every phase.
    pub area: Rect,
    pub cell: (usize, usize),
    /// In reading order.
    pub weights: Vec<Weights>,
    /// The template's squared deviation within `area`.
    pub energy: [f32; PHASES],
}

/// What a screen cell's two [`features`] are multiplied by.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Weights(pub [[f32; PHASES]; 2]);

/// From coarse to fine. A template that is thin, has holes or has one grey gets none.
pub(super) fn sketches(template: &Template) -> Vec<Sketch> {
    let (width, height) = template.size();
    let (columns, rows) = (whole_blocks(width), whole_blocks(height));
    if columns * rows < 2 || template.spread == 0.0 || !template.is_opaque() {
        return Vec::new();
    }
    // Cells are wider than tall, like the lines of text and the bars that screens are made of.
    let mut cells = Vec::from(CELLS.map(|cells| {
        let blocks = (columns * rows) as f64 / cells as f64;
        let down = even_part(rows, (blocks / 2.0).sqrt());
        (even_part(columns, blocks / down as f64), down)
    }));
    cells.dedup();
    let sketch = |cell: (usize, usize)| {
        let spare = (columns % cell.0, rows % cell.1);
        let area = Rect::new(spare.0 / 2, spare.1 / 2, columns - spare.0, rows - spare.1);
        Sketch::new(template, area, cell)
    };
    cells.into_iter().map(sketch).collect()
}

/// How many blocks lie within a template's side, wherever it starts.
pub(super) fn whole_blocks(side: usize) -> usize {
    side.saturating_sub(BLOCK - 1) / BLOCK
}

/// A cell's mean and its standard deviation, both times `count`.
#[inline(always)]
pub(super) fn features(cell: Moments, count: f64) -> [f32; 2] {
    [cell.sum as f32, (cell.spread(count) as f32).sqrt()]
}

/// A length near `wanted` that leaves little of `whole` over.
fn even_part(whole: usize, wanted: f64) -> usize {
    let parts = (whole as f64 / wanted) as usize;
    whole / parts.clamp(1, whole)
}

impl Sketch {
    fn new(template: &Template, area: Rect, cell: (usize, usize)) -> Self {
        let mut sketch = Self {
            area,
            cell,
            weights: vec![Weights::default(); area.width * area.height / (cell.0 * cell.1)],
            energy: [0.0; PHASES],
        };
        let (count, length) = (
            sketch.cell_pixels(),
            (template.spread / template.count).sqrt(),
        );
        for down in 0..BLOCK {
            for (across, cells) in sketch.cells(template, down).iter().enumerate() {
                let phase = down * BLOCK + across;
                let mean = cells.iter().map(|cell| cell.sum).sum::<f64>() / cells.len() as f64;
                let mut energy = 0.0;
                for (weights, cell) in sketch.weights.iter_mut().zip(cells) {
                    let centred = [cell.sum - mean, cell.spread(count).sqrt()];
                    for (weights, feature) in weights.0.iter_mut().zip(centred) {
                        weights[phase] = (feature / (count * length)) as f32;
                        energy += feature * feature;
                    }
                }
                sketch.energy[phase] = (energy / (count * length * length)) as f32;
            }
        }
        sketch
    }

    pub fn cell_pixels(&self) -> f64 {
        (self.cell.0 * self.cell.1 * PHASES) as f64
    }

    /// The template's cells in each phase of one row of phases.
    fn cells(&self, template: &Template, down: usize) -> [Vec<Moments>; BLOCK] {
        let (width, height) = (self.cell.0 * BLOCK, self.cell.1 * BLOCK);
        let start = |block: usize, phase: usize| block * BLOCK + BLOCK - 1 - phase;
        let mut phases: [Vec<Moments>; BLOCK] = Default::default();
        for top in self.area.rows().step_by(self.cell.1) {
            let mut sums = vec![0_u32; template.plane.width];
            let mut squares = sums.clone();
            for y in (start(top, down)..).take(height) {
                let columns = sums.iter_mut().zip(&mut squares);
                for ((sum, square), &value) in columns.zip(template.plane.row(y)) {
                    *sum += u32::from(value);
                    *square += u32::from(u16::from(value) * u16::from(value));
                }
            }
            for (across, cells) in phases.iter_mut().enumerate() {
                cells.extend(self.area.columns().step_by(self.cell.0).map(|left| {
                    let total = |columns: &[u32]| {
                        let columns = columns[start(left, across)..][..width].iter();
                        columns.copied().map(u64::from).sum::<u64>() as f64
                    };
                    Moments {
                        sum: total(&sums),
                        squares: total(&squares),
                    }
                }));
            }
        }
        phases
    }
}
