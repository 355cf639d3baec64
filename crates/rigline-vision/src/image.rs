//! Image search: the best place for a template, exactly as trying every place would find it.
//!
//! A search with a threshold first rules out places by coarse sketches. Where those tell too
//! little, an FFT estimates every place's correlation to within a known margin. Only a place that
//! could beat the best so far is then scored in integers, so rounding never decides the result.

mod blocks;
mod copy;
mod correlation;
mod fft;
mod moments;
mod repeats;
mod scan;
mod sieve;
mod sketch;
mod window;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use crate::frame::grey;
use crate::{Frame, Match, PictureError, Rect, picture};
use moments::{Moments, RUN};
use sketch::Sketch;
use window::Mask;

/// The score from which a picture counts as found, unless the caller names another.
pub const DEFAULT_THRESHOLD: f64 = 0.9;

/// Scores this close are equal, and the place that comes first in reading order wins.
const TIE: f64 = 1e-9;

/// A reference picture, ready to be looked for.
///
/// The score is the zero-mean normalised cross-correlation of Rec. 601 grey, and 0 on a part of
/// the screen that has one grey. A template that has one grey itself scores
/// `1 - mean absolute difference / 255`. Transparent pixels take no part.
#[derive(Debug, Clone)]
pub struct Template {
    /// Zero where the template is transparent.
    plane: Plane,
    mask: Mask,
    count: f64,
    sum: f64,
    /// `count²` times the variance.
    spread: f64,
    sketches: Vec<Sketch>,
}

/// One template's search through successive frames, which redoes only what changed.
#[derive(Debug)]
pub struct Search<'a> {
    template: &'a Template,
    region: Rect,
    threshold: f64,
    last: Option<(Frame, Option<Match>)>,
}

/// One byte for each pixel of a rectangle.
#[derive(Debug, Clone)]
struct Plane {
    width: usize,
    height: usize,
    /// Rows without gaps, then [`RUN`] spare bytes so that any pixel can start a vector.
    values: Vec<u8>,
}

impl Template {
    /// Decodes a PNG. Pixels that are less than half opaque are ignored in the search.
    pub fn from_png(bytes: &[u8]) -> Result<Self, PictureError> {
        let (frame, opaque) = picture::decode(bytes)?;
        let Some(opaque) = opaque else {
            return Ok(Self::from(&frame));
        };
        if !opaque.contains(&true) {
            return Err(PictureError::Transparent);
        }
        Ok(Self::masked(&frame, opaque))
    }

    /// Its width and height.
    pub fn size(&self) -> (usize, usize) {
        (self.plane.width, self.plane.height)
    }

    /// The place with the highest score that lies wholly in `region`, if it reaches `threshold`.
    pub fn find(&self, frame: &Frame, region: Rect, threshold: f64) -> Option<Match> {
        scan::best(self, frame, region, threshold - TIE).filter(|best| best.score >= threshold)
    }

    /// The place with the highest score, however low, which takes longer to tell. `None` if the
    /// template does not fit in `region`.
    pub fn best(&self, frame: &Frame, region: Rect) -> Option<Match> {
        self.find(frame, region, -1.0)
    }

    fn masked(frame: &Frame, opaque: Vec<bool>) -> Self {
        let level = Level::new();
        let mut plane = dispatch!(level, _ => Plane::of(frame, frame.bounds(), grey));
        for (value, &opaque) in plane.values.iter_mut().zip(&opaque) {
            *value *= u8::from(opaque);
        }
        let count = opaque.iter().filter(|&&opaque| opaque).count() as f64;
        let (_, own) = dispatch!(level, simd => moments::under(simd, &plane, &plane, (0, 0)));
        let mut template = Self {
            plane,
            mask: Mask::new(frame.width(), opaque),
            count,
            sum: own.sum,
            spread: own.spread(count),
            sketches: Vec::new(),
        };
        template.sketches = sketch::sketches(&template);
        template
    }

    fn is_opaque(&self) -> bool {
        self.count == (self.plane.width * self.plane.height) as f64
    }

    /// The score of a place, from its product with the template and its own moments.
    #[inline(always)]
    fn score(&self, product: f64, seen: Moments) -> f64 {
        let spread = seen.spread(self.count);
        if spread == 0.0 {
            return 0.0;
        }
        let covariance = self.count * product - seen.sum * self.sum;
        (covariance / (spread * self.spread).sqrt()).clamp(-1.0, 1.0)
    }
}

impl From<&Frame> for Template {
    fn from(frame: &Frame) -> Self {
        Self::masked(frame, vec![true; frame.width() * frame.height()])
    }
}

impl<'a> Search<'a> {
    /// A search that has seen no frame yet.
    pub fn new(template: &'a Template, region: Rect, threshold: f64) -> Self {
        Self {
            template,
            region,
            threshold,
            last: None,
        }
    }

    /// What [`Template::find`] gives for this frame.
    pub fn find(&mut self, frame: &Frame) -> Option<Match> {
        let updated = self
            .last
            .take()
            .and_then(|(old, found)| self.update(&old, found, frame));
        let found =
            updated.unwrap_or_else(|| self.template.find(frame, self.region, self.threshold));
        self.last = Some((frame.clone(), found.clone()));
        found
    }

    /// `None` if the old best place has changed, since then any other may be the best.
    fn update(
        &self,
        old: &Frame,
        mut found: Option<Match>,
        frame: &Frame,
    ) -> Option<Option<Match>> {
        if old.bounds() != frame.bounds() {
            return None;
        }
        let (width, height) = self.template.size();
        let changes = frame.changes_since(old, 2 * height);
        if let Some(best) = &found
            && changes
                .iter()
                .any(|change| change.intersection(best.rect).is_some())
        {
            return None;
        }
        let order = |found: &Match| (found.rect.y, found.rect.x);
        for change in changes {
            let area = change
                .grown(width - 1, height - 1)
                .intersection(self.region);
            let to_tie = found.as_ref().map_or(-1.0, |best| best.score - TIE);
            let least = self.threshold.max(to_tie);
            if let Some(rival) = area.and_then(|area| self.template.find(frame, area, least))
                && found.as_ref().is_none_or(|best| {
                    rival.score > best.score + TIE || order(&rival) < order(best)
                })
            {
                found = Some(rival);
            }
        }
        Some(found)
    }
}

impl Plane {
    #[inline(always)]
    fn of(frame: &Frame, area: Rect, value_of: impl Fn(u32) -> u8) -> Self {
        let mut values = vec![0; area.width * area.height + RUN];
        for (values, pixels) in values.chunks_mut(area.width).zip(frame.rows_of(area)) {
            for (value, &pixel) in values.iter_mut().zip(pixels) {
                *value = value_of(pixel);
            }
        }
        Self {
            width: area.width,
            height: area.height,
            values,
        }
    }

    fn drop_rows(&mut self, rows: usize) {
        self.values.drain(..rows * self.width);
        self.height -= rows;
    }

    /// The pixels from `x, y` on, which may run on into the next row.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, x: usize, y: usize) -> u8x64<S> {
        u8x64::from_slice(simd, &self.values[y * self.width + x..][..RUN])
    }

    #[inline(always)]
    fn row(&self, y: usize) -> &[u8] {
        &self.values[y * self.width..][..self.width]
    }
}
