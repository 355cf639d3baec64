//! Walks over every place, and scores exactly those that could be the best.

use fearless_simd::{Level, dispatch};

use super::correlation::Correlation;
use super::repeats::Repeats;
use super::window::Windows;
use super::{Plane, TIE, Template};
use crate::frame::grey;
use crate::{Frame, Match, Rect};

/// Places are ruled out this many at a time, which the compiler turns into vector code.
const BATCH: usize = 32;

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
        by_correlation(template, frame, area, &mut leader);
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

fn by_correlation(template: &Template, frame: &Frame, area: Rect, leader: &mut Leader) {
    let level = Level::new();
    let plane = dispatch!(level, _ => Plane::of(frame, area, grey));
    let mut windows = Windows::new(&plane, &template.mask);
    let mut correlation = Correlation::new(level, &plane, template);
    let mut repeats = Repeats::new(&plane, template.size());
    let (count, margin) = (template.count, f64::from(correlation.margin));
    let mut contenders = Vec::new();
    while leader.can_be_beaten()
        && let Some(y) = dispatch!(level, _ => windows.advance())
    {
        let ceilings = correlation.ceilings(y);
        dispatch!(level, _ => shortlist(count, &windows, ceilings, leader.floor, &mut contenders));
        let spread_at = |x: usize| count * windows.squares[x] - windows.sums[x] * windows.sums[x];
        // The least that the row's best scores, so that a slope up to it is not scored on the way.
        let mut assured = f64::NEG_INFINITY;
        for &x in contenders
            .iter()
            .filter(|&&x| spread_at(x) > 0.0 && ceilings[x].is_finite())
        {
            assured = assured
                .max((f64::from(ceilings[x]) - 2.0 * margin) * (count / spread_at(x)).sqrt());
        }
        dispatch!(level, _ => for &x in &contenders {
            let spread = spread_at(x);
            if spread <= 0.0 {
                leader.offer(x, y, 0.0);
            } else if leader.can_be_beaten()
                && may_exceed(leader.floor.max(assured - TIE), ceilings[x], spread, count)
                && !repeats.is_repeat(x, y)
            {
                let covariance = count * product(&template.plane, &plane, x, y) - windows.sums[x] * template.sum;
                leader.offer(x, y, (covariance / (spread * template.spread).sqrt()).clamp(-1.0, 1.0));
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

#[inline(always)]
fn product(template: &Plane, screen: &Plane, x: usize, y: usize) -> f64 {
    let mut total = 0_u64;
    for row in 0..template.height {
        let mut sum = 0_u32;
        for (&one, &other) in template.row(row).iter().zip(&screen.row(y + row)[x..]) {
            sum += u32::from(one) * u32::from(other);
        }
        total += u64::from(sum);
    }
    total as f64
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
