//! Walks over every place, and scores exactly those that could be the best.

use fearless_simd::{Level, dispatch};

use super::correlation::Correlation;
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
    while leader.can_be_beaten()
        && let Some(y) = dispatch!(level, _ => windows.advance())
    {
        let ceilings = correlation.ceilings(y);
        dispatch!(level, _ => scan_row(template, &plane, &windows, ceilings, y, leader));
    }
}

#[inline(always)]
fn scan_row(
    template: &Template,
    plane: &Plane,
    windows: &Windows<'_>,
    ceilings: &[f32],
    y: usize,
    leader: &mut Leader,
) {
    let count = template.count;
    let spread_of = |sum: f64, squares: f64| count * squares - sum * sum;
    // Both sides are squared, keeping their signs, to spare a root and a division.
    let may_exceed = |floor: f64, ceiling: f32, spread: f64| {
        let ceiling = f64::from(ceiling);
        (ceiling * ceiling.abs() * count > floor * floor.abs() * spread)
            & ((spread > 0.0) | (floor < 0.0))
    };
    let batches = windows
        .sums
        .chunks(BATCH)
        .zip(windows.squares.chunks(BATCH));
    for (batch, ((sums, squares), ceilings)) in batches.zip(ceilings.chunks(BATCH)).enumerate() {
        let mut any = false;
        for ((&sum, &squares), &ceiling) in sums.iter().zip(squares).zip(ceilings) {
            any |= may_exceed(leader.floor, ceiling, spread_of(sum, squares));
        }
        if !any {
            continue;
        }
        for (index, &sum) in sums.iter().enumerate() {
            let (x, spread) = (batch * BATCH + index, spread_of(sum, squares[index]));
            if spread <= 0.0 {
                leader.offer(x, y, 0.0);
            } else if leader.can_be_beaten() && may_exceed(leader.floor, ceilings[index], spread) {
                let covariance = count * product(&template.plane, plane, x, y) - sum * template.sum;
                leader.offer(
                    x,
                    y,
                    (covariance / (spread * template.spread).sqrt()).clamp(-1.0, 1.0),
                );
            }
        }
    }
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
