//! Image search: the best place for a template, exactly as trying every place would find it.
//!
//! An FFT estimates every place's correlation to within a known margin, and running sums give
//! every place's mean and variance exactly. Only a place that could beat the best so far is then
//! scored in integers, so rounding never decides the result.

mod correlation;
mod fft;
mod repeats;
mod scan;
mod window;

use crate::frame::grey;
use crate::{Frame, Match, PictureError, Rect, picture};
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
}

/// One template's search through successive frames, which redoes only what changed.
#[derive(Debug)]
pub struct Search<'a> {
    template: &'a Template,
    region: Rect,
    last: Option<(Frame, Match)>,
}

/// One byte for each pixel of a rectangle.
#[derive(Debug, Clone)]
struct Plane {
    width: usize,
    height: usize,
    /// Rows without gaps, then [`fft::LANES`] spare bytes so that any pixel can start a vector.
    values: Vec<u8>,
}

impl Template {
    /// Decodes a PNG. Pixels that are less than half opaque are ignored in the search.
    pub fn from_png(bytes: &[u8]) -> Result<Self, PictureError> {
        let (frame, opaque) = picture::decode(bytes)?;
        if !opaque.contains(&true) {
            return Err(PictureError::Transparent);
        }
        Ok(Self::masked(&frame, opaque))
    }

    /// Its width and height.
    pub fn size(&self) -> (usize, usize) {
        (self.plane.width, self.plane.height)
    }

    /// The place with the highest score, however low, that lies wholly in `region`. `None` if the
    /// template does not fit there.
    pub fn best(&self, frame: &Frame, region: Rect) -> Option<Match> {
        scan::best(self, frame, region, -1.0 - TIE)
    }

    fn masked(frame: &Frame, opaque: Vec<bool>) -> Self {
        let mut plane = Plane::of(frame, frame.bounds(), grey);
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (value, &opaque) in plane.values.iter_mut().zip(&opaque) {
            *value *= u8::from(opaque);
            count += f64::from(opaque);
            sum += f64::from(*value);
            squares += f64::from(*value) * f64::from(*value);
        }
        let mask = Mask::new(frame.width(), opaque);
        Self {
            plane,
            mask,
            count,
            sum,
            spread: count * squares - sum * sum,
        }
    }
}

impl From<&Frame> for Template {
    fn from(frame: &Frame) -> Self {
        Self::masked(frame, vec![true; frame.width() * frame.height()])
    }
}

impl<'a> Search<'a> {
    /// A search that has seen no frame yet.
    pub fn new(template: &'a Template, region: Rect) -> Self {
        Self {
            template,
            region,
            last: None,
        }
    }

    /// What [`Template::best`] gives for this frame.
    pub fn best(&mut self, frame: &Frame) -> Option<Match> {
        let updated = self
            .last
            .take()
            .and_then(|(old, best)| self.update(&old, best, frame));
        let best = updated.or_else(|| self.template.best(frame, self.region))?;
        self.last = Some((frame.clone(), best.clone()));
        Some(best)
    }

    /// `None` if the old best place has changed, since then any other may be the best.
    fn update(&self, old: &Frame, mut best: Match, frame: &Frame) -> Option<Match> {
        if old.bounds() != frame.bounds() {
            return None;
        }
        let (width, height) = self.template.size();
        let changes = frame.changes_since(old, 2 * height);
        if changes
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
            let rival =
                area.and_then(|area| scan::best(self.template, frame, area, best.score - TIE));
            if let Some(rival) = rival
                && (rival.score > best.score + TIE || order(&rival) < order(&best))
            {
                best = rival;
            }
        }
        Some(best)
    }
}

impl Plane {
    #[inline(always)]
    fn of(frame: &Frame, area: Rect, value_of: impl Fn(u32) -> u8) -> Self {
        let mut values = vec![0; area.width * area.height + fft::LANES];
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

    #[inline(always)]
    fn row(&self, y: usize) -> &[u8] {
        &self.values[y * self.width..][..self.width]
    }
}
