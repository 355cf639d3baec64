//! Walks over every place, and scores exactly those that could be the best.

use fearless_simd::{Level, dispatch};

use super::correlation::Correlation;
use super::moments::{self, Moments, RUN};
use super::repeats::Repeats;
use super::sieve::{Contender, Sieve};
use super::window::Windows;
use super::{Plane, TIE, Template, copy};
use crate::frame::grey;
use crate::{Frame, Match, Rect};

/// Places are ruled out this many at a time, which the compiler turns into vector code.
const BATCH: usize = 32;

/// What an exact score costs for each run of pixels, in sketch cells.
const RUN_COST: usize = 4;

/// The best place so far, and the score that the next one must exceed.
struct Leader {
    place: Option<(usize, usize, f64)>,
    floor: f64,
}

/// The best place in `region` among those that score above `floor`.
pub(super) fn best(template: &Template, frame: &Frame, region: Rect, floor: f64) -> Option<Match> {
    let (width, height) = template.size();
    let area = region.intersection(frame.bounds())?;
    if area.width < width || area.height < height {
        return None;
    }
    let mut leader = Leader { place: None, floor };
    if template.spread == 0.0 {
        by_difference(template, frame, area, &mut leader);
    } else {
        let mut plane = dispatch!(Level::new(), _ => Plane::of(frame, area, grey));
        if template.is_opaque() && copy::is_evident(&template.plane, &plane) {
            // Another place may tie with the copy and come first, but little gets this far.
            leader.floor = floor.max(1.0 - TIE);
        }
        if let Some(top) = by_sketches(template, &plane, &mut leader) {
            plane.drop_rows(top);
            by_correlation(template, &plane, top, &mut leader);
        }
    }
    leader.place.map(|(x, y, score)| Match {
        rect: Rect::new(area.x + x, area.y + y, width, height),
        score,
        text: String::new(),
    })
}

fn by_difference(template: &Template, frame: &Frame, area: Rect, leader: &mut Leader) {
    let level = Level::new();
    let wanted = (template.sum / template.count) as u8;
    let plane = dispatch!(level, _ => Plane::of(frame, area, |pixel| grey(pixel).abs_diff(wanted)));
    let mut windows = Windows::new(&plane, &template.mask);
    let worst = template.count * 255.0;
    while leader.can_be_beaten()
        && let Some(y) = dispatch!(level, _ => windows.advance())
    {
        for (x, &difference) in windows.sums.iter().enumerate() {
            if difference < (1.0 - leader.floor) * worst {
                leader.offer(x, y, 1.0 - difference / worst);
            }
        }
    }
}

/// Gives up if so much passes the sieve that the FFT is cheaper, and then tells at which row.
fn by_sketches(template: &Template, plane: &Plane, leader: &mut Leader) -> Option<usize> {
    let Some(mut sieve) = Sieve::new(plane, template, leader.floor) else {
        return Some(0);
    };
    let (level, (width, height)) = (Level::new(), template.size());
    let score_at = |place| {
        let (product, seen) =
            dispatch!(level, simd => moments::under(simd, &template.plane, plane, place));
        template.score(product, seen)
    };
    // For each pixel, in sketch cells. A large template needs large tiles that overlap more.
    let fft_cost = 3 + width * height / 10_000;
    let score_cost = RUN_COST * width.div_ceil(RUN) * height;
    let mut repeats = Repeats::new(plane, template.size());
    let (mut contenders, mut spent) = (Vec::new(), 0);
    for band in 0..sieve.bands() {
        let top = Sieve::top(band);
        // Half is granted in advance, since contenders come in clusters.
        let allowance = fft_cost * plane.width * (plane.height + top) / 2;
        spent += dispatch!(level, simd => sieve.sift(simd, band, leader.floor, &mut contenders));
        // Scoring the likeliest first spares the slope up to it.
        let likeliest = contenders
            .iter()
            .max_by(|one, other| one.ceiling.total_cmp(&other.ceiling));
        let assured = likeliest.map_or(-1.0, |likeliest| score_at(likeliest.place));
        for &Contender {
            place: (x, y),
            ceiling,
        } in &contenders
        {
            if spent > allowance {
                return Some(y);
            }
            if ceiling > leader.floor.max(assured - TIE)
                && !dispatch!(level, _ => repeats.is_repeat(x, y))
            {
                leader.offer(x, y, score_at((x, y)));
                spent += score_cost;
            }
            if !leader.can_be_beaten() {
                return None;
            }
        }
    }
    None
}

/// The plane starts at row `top` of the area that is searched.
fn by_correlation(template: &Template, plane: &Plane, top: usize, leader: &mut Leader) {
    let level = Level::new();
    let mut windows = Windows::new(plane, &template.mask);
    let mut correlation = Correlation::new(level, plane, template);
    let mut repeats = Repeats::new(plane, template.size());
    let (count, margin) = (template.count, f64::from(correlation.margin));
    let mut contenders = Vec::new();
    while leader.can_be_beaten()
        && let Some(y) = dispatch!(level, _ => windows.advance())
    {
        let ceilings = correlation.ceilings(y);
        dispatch!(level, _ => shortlist(count, &windows, ceilings, leader.floor, &mut contenders));
        let seen_at = |x: usize| Moments {
            sum: windows.sums[x],
            squares: windows.squares[x],
        };
        let spread_at = |x: usize| seen_at(x).spread(count);
        // The least that the row's best scores, so that a slope up to it is not scored on the way.
        let mut assured = f64::NEG_INFINITY;
        for &x in contenders
            .iter()
            .filter(|&&x| spread_at(x) > 0.0 && ceilings[x].is_finite())
        {
            assured = assured
                .max((f64::from(ceilings[x]) - 2.0 * margin) * (count / spread_at(x)).sqrt());
        }
        dispatch!(level, simd => for &x in &contenders {
            let spread = spread_at(x);
            if spread <= 0.0 {
                leader.offer(x, top + y, 0.0);
            } else if leader.can_be_beaten()
                && may_exceed(leader.floor.max(assured - TIE), ceilings[x], spread, count)
                && !repeats.is_repeat(x, y)
            {
                let (product, _) = moments::under(simd, &template.plane, plane, (x, y));
                leader.offer(x, top + y, template.score(product, seen_at(x)));
            }
        });
    }
}

/// Lists the places of a row that may score above `floor`.
#[inline(always)]
fn shortlist(
    count: f64,
    windows: &Windows<'_>,
    ceilings: &[f32],
    floor: f64,
    contenders: &mut Vec<usize>,
) {
    contenders.clear();
    let batches = windows
        .sums
        .chunks(BATCH)
        .zip(windows.squares.chunks(BATCH));
    for (batch, ((sums, squares), ceilings)) in batches.zip(ceilings.chunks(BATCH)).enumerate() {
        let mut passed = [false; BATCH];
        for (((passed, sum), squares), &ceiling) in
            passed.iter_mut().zip(sums).zip(squares).zip(ceilings)
        {
            *passed = may_exceed(floor, ceiling, count * squares - sum * sum, count);
        }
        if passed != [false; BATCH] {
            contenders.extend(
                (0..BATCH)
                    .filter(|&index| passed[index])
                    .map(|index| batch * BATCH + index),
            );
        }
    }
}

/// Both sides are squared, keeping their signs, to spare a root and a division.
#[inline(always)]
fn may_exceed(floor: f64, ceiling: f32, spread: f64, count: f64) -> bool {
    let (ceiling, is_flat) = (f64::from(ceiling), spread <= 0.0);
    (is_flat & (floor < 0.0))
        | (!is_flat & (ceiling * ceiling.abs() * count > floor * floor.abs() * spread))
}

impl Leader {
    #[inline(always)]
    fn can_be_beaten(&self) -> bool {
        self.floor < 1.0
    }

    #[inline(always)]
    fn offer(&mut self, x: usize, y: usize, score: f64) {
        if score > self.floor {
            self.place = Some((x, y, score));
            self.floor = score + TIE;
        }
    }
}
