//! Upper bounds on the template's correlation with every place, by FFT on overlapping tiles.
//!
//! The template is real, so one complex transform carries two tiles: one in its real part, and
//! the tile to its right in its imaginary part.

use fearless_simd::{Level, Simd, dispatch};

use super::fft::{self, Fft, LANES, Lanes};
use super::{Plane, Template};

/// With so few places, scoring each exactly is cheaper than a transform.
const FEW_PLACES: usize = 64;

/// Subtracted from each pixel, since rounding errors grow with the values.
const MID_GREY: f32 = 128.0;

/// Generously more than the transforms' error, as a share of the largest possible result.
const RELATIVE_ERROR: f32 = 2e-6;

/// Computes one band of places at a time, from the top down.
pub(super) struct Correlation<'a> {
    level: Level,
    plane: &'a Plane,
    /// Places across the plane.
    places: usize,
    /// Places across and down one tile.
    step: (usize, usize),
    /// A ceiling is at most twice this above the truth.
    pub margin: f32,
    /// The tile and the template's spectrum, unless there are few places.
    transform: Option<(Tile, Vec<Lanes>)>,
    band: Vec<f32>,
}

struct Tile {
    /// Strips of [`LANES`] columns, each from top to bottom.
    strips: Vec<Lanes>,
    height: usize,
    /// [`LANES`] rows, from left to right.
    rows: Vec<Lanes>,
    across: Fft,
    down: Fft,
}

impl<'a> Correlation<'a> {
    pub fn new(level: Level, plane: &'a Plane, template: &Template) -> Self {
        let (width, height) = template.size();
        let places = (plane.width - width + 1, plane.height - height + 1);
        let (tile_width, tile_height) = cheapest_tile(template.size(), places);
        let step = (tile_width - width + 1, tile_height - height + 1);
        let transform = (places.0 * places.1 > FEW_PLACES).then(|| {
            let mut tile = Tile::new(tile_width, tile_height);
            let spectrum = tile.spectrum(level, template);
            (tile, spectrum)
        });
        Self {
            level,
            plane,
            places: places.0,
            step,
            margin: MID_GREY * (template.count.sqrt() as f32 + 4.0) * RELATIVE_ERROR,
            transform,
            band: vec![f32::INFINITY; (places.0 + LANES) * step.1.min(places.1)],
        }
    }

    /// For each place in row `y`, no less than its product with the template at zero mean and
    /// unit length. Rows must be asked for in order.
    pub fn ceilings(&mut self, y: usize) -> &[f32] {
        let row = y % self.step.1;
        if row == 0 {
            for left in (0..self.places).step_by(2 * self.step.0) {
                self.fill(left, y);
            }
        }
        &self.band[row * (self.places + LANES)..][..self.places]
    }

    fn fill(&mut self, left: usize, top: usize) {
        let Some((tile, spectrum)) = &mut self.transform else {
            return;
        };
        let (level, lefts) = (self.level, [left, left + self.step.0]);
        dispatch!(level, simd => tile.load(simd, self.plane, lefts, top));
        dispatch!(level, simd => tile.correlate(simd, spectrum));
        // Whole vectors are written from left to right, so each overwrites the last one's excess.
        let stride = self.places + LANES;
        dispatch!(level, _ => for (part, left) in lefts.into_iter().enumerate() {
            let columns = (left..self.places.min(left + self.step.0)).step_by(LANES);
            for (x, strip) in columns.zip(tile.strips.chunks_exact(tile.height)) {
                for (row, lanes) in self.band.chunks_exact_mut(stride).zip(strip) {
                    let values = if part == 0 { lanes.re } else { lanes.im };
                    let mut ceilings = [self.margin; LANES];
                    for (ceiling, value) in ceilings.iter_mut().zip(values) {
                        *ceiling += value;
                    }
                    row[x..x + LANES].copy_from_slice(&ceilings);
                }
            }
        });
    }
}

/// The tile size that needs the least arithmetic, counting extra for a tile that outgrows the cache.
fn cheapest_tile(template: (usize, usize), places: (usize, usize)) -> (usize, usize) {
    let sides =
        |least: usize| (0..6).map(move |shift| least.max(LANES).next_power_of_two() << shift);
    let cost = |&(width, height): &(usize, usize)| {
        let pairs = places.0.div_ceil(2 * (width - template.0 + 1))
            * places.1.div_ceil(height - template.1 + 1);
        let passes = (width * height).ilog2() as usize;
        (pairs + 1) * width * height * (passes + 6 * passes.saturating_sub(15))
    };
    let sizes =
        sides(template.0).flat_map(|width| sides(template.1).map(move |height| (width, height)));
    sizes.min_by_key(cost).expect("there are sizes")
}

impl Tile {
    fn new(width: usize, height: usize) -> Self {
        Self {
            strips: vec![Lanes::default(); width / LANES * height],
            height,
            rows: vec![Lanes::default(); width],
            across: Fft::new(width),
            down: Fft::new(height),
        }
    }

    /// Transforms the template, scaled so that a round trip needs no further scaling.
    fn spectrum(&mut self, level: Level, template: &Template) -> Vec<Lanes> {
        let (width, mean) = (template.plane.width, template.sum / template.count);
        let scale =
            (template.count / template.spread).sqrt() / (self.rows.len() * self.height) as f64;
        for (y, opaque) in template.mask.opaque.chunks(width).enumerate() {
            for (x, &value) in template
                .plane
                .row(y)
                .iter()
                .enumerate()
                .filter(|&(x, _)| opaque[x])
            {
                self.strips[x / LANES * self.height + y].re[x % LANES] =
                    ((f64::from(value) - mean) * scale) as f32;
            }
        }
        for strip in self
            .strips
            .chunks_exact_mut(self.height)
            .take(width.div_ceil(LANES))
        {
            dispatch!(level, simd => self.down.forward(simd, strip));
        }
        let mut spectrum = Vec::with_capacity(self.strips.len());
        for top in (0..self.height).step_by(LANES) {
            dispatch!(level, simd => self.transform_rows(simd, top));
            spectrum.extend_from_slice(&self.rows);
        }
        spectrum
    }

    /// Takes two tiles of the plane, and transforms their columns.
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, plane: &Plane, lefts: [usize; 2], top: usize) {
        for (index, strip) in self.strips.chunks_exact_mut(self.height).enumerate() {
            for (y, lanes) in (top..).zip(&mut *strip) {
                lanes.re = vector(plane, lefts[0] + index * LANES, y);
                lanes.im = vector(plane, lefts[1] + index * LANES, y);
            }
            self.down.forward(simd, strip);
        }
    }

    #[inline(always)]
    fn correlate<S: Simd>(&mut self, simd: S, spectrum: &[Lanes]) {
        for (top, spectrum) in (0..)
            .step_by(LANES)
            .zip(spectrum.chunks_exact(self.rows.len()))
        {
            self.transform_rows(simd, top);
            fft::correlate(simd, &mut self.rows, spectrum);
            self.across.inverse(simd, &mut self.rows);
            for (strip, square) in self
                .strips
                .chunks_exact_mut(self.height)
                .zip(self.rows.chunks_exact(LANES))
            {
                fft::transpose(simd, square, &mut strip[top..]);
            }
        }
        for strip in self.strips.chunks_exact_mut(self.height) {
            self.down.inverse(simd, strip);
        }
    }

    #[inline(always)]
    fn transform_rows<S: Simd>(&mut self, simd: S, top: usize) {
        for (strip, square) in self
            .strips
            .chunks_exact(self.height)
            .zip(self.rows.chunks_exact_mut(LANES))
        {
            fft::transpose(simd, &strip[top..], square);
        }
        self.across.forward(simd, &mut self.rows);
    }
}

/// The pixels from `x, y` on. What lies beyond the plane's edge reaches no place, so any value does.
#[inline(always)]
fn vector(plane: &Plane, x: usize, y: usize) -> [f32; LANES] {
    let mut vector = [0.0; LANES];
    if x < plane.width && y < plane.height {
        for (lane, &value) in vector
            .iter_mut()
            .zip(&plane.values[y * plane.width + x..][..LANES])
        {
            *lane = f32::from(value) - MID_GREY;
        }
    }
    vector
}
