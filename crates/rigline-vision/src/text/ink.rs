//! Separates ink from background, whatever the colours of each.
//!
//! Background is any smooth area too large for a letter: a window, a highlighted row, a button's
//! face, a border. Ink is how much a pixel differs from the background beside it.

use foldhash::HashMap;

use crate::frame::{contrast, grey};
use crate::{Frame, Rect};

/// Neighbours that differ by no more than this are one area, so a gradient stays whole.
const SMOOTH: u8 = 4;

/// An area that is wider or taller than this is no letter.
const LARGEST_LETTER: usize = 64;

/// Ink is stretched to full strength, unless it is fainter than this.
const FAINTEST: u8 = 40;

/// The side of the squares in which the ink's strength is measured.
const SQUARE: usize = 8;

/// Where nothing is smooth, as in a photograph, the usual grey around such a square is the
/// background, give or take the noise.
const TEXTURE_SQUARE: usize = 16;
const TEXTURE_NOISE: u8 = 16;

/// For each pixel, 0 for background to 255 for the strongest ink nearby.
pub(super) fn ink(frame: &Frame) -> Vec<u8> {
    let width = frame.width();
    let is_background = background(frame);
    let mut ink = vec![0; is_background.len()];
    let mut medians = HashMap::default();
    for (y, (ink, is_background)) in ink
        .chunks_mut(width)
        .zip(is_background.chunks(width))
        .enumerate()
    {
        let row = frame.row(y);
        let mut start = 0;
        for run in is_background.chunk_by(bool::eq) {
            let end = start + run.len();
            if !run[0] && run.len() > LARGEST_LETTER {
                for x in start..end {
                    let square = (x / TEXTURE_SQUARE, y / TEXTURE_SQUARE);
                    let usual = *medians
                        .entry(square)
                        .or_insert_with(|| median_around(frame, square));
                    ink[x] = grey(row[x]).abs_diff(usual).saturating_sub(TEXTURE_NOISE);
                }
            } else if !run[0] {
                let sides = [start.checked_sub(1), Some(end).filter(|&end| end < width)];
                for x in start..end {
                    let differences = sides
                        .iter()
                        .flatten()
                        .map(|&side| difference(row[x], row[side]));
                    ink[x] = differences.min().unwrap_or(0);
                }
            }
            start = end;
        }
    }
    erase_dotted_lines(&mut ink, width);
    stretch(&mut ink, width);
    ink
}

fn median_around(frame: &Frame, (x, y): (usize, usize)) -> u8 {
    let square = Rect::new(
        x * TEXTURE_SQUARE,
        y * TEXTURE_SQUARE,
        TEXTURE_SQUARE,
        TEXTURE_SQUARE,
    );
    let around = square
        .grown(TEXTURE_SQUARE / 2, TEXTURE_SQUARE / 2)
        .intersection(frame.bounds());
    let mut greys: Vec<u8> = frame
        .rows_of(around.unwrap_or(square))
        .flatten()
        .map(|&pixel| grey(pixel))
        .collect();
    let middle = greys.len() / 2;
    *greys.select_nth_unstable(middle).1
}

/// Erases the marks of keyboard focus, which Tesseract takes for a line of text.
fn erase_dotted_lines(ink: &mut [u8], width: usize) {
    let is_dot = |ink: &[u8], at: usize| ink.get(at).is_some_and(|&value| value > SMOOTH);
    for first in 0..ink.len() {
        for (step, fewest_dots) in [(1, 16), (width, 6)] {
            // A dot has no ink beside it across the line, as the stroke of a letter would.
            let aside = width + 1 - step;
            let is_lone = |at: usize| {
                is_dot(ink, at)
                    && !is_dot(ink, at + step)
                    && !(is_dot(ink, at + aside) && is_dot(ink, at.wrapping_sub(aside)))
            };
            let dots = (first..)
                .step_by(2 * step)
                .take_while(|&at| is_lone(at))
                .count();
            if dots >= fewest_dots {
                (first..)
                    .step_by(2 * step)
                    .take(dots)
                    .for_each(|at| ink[at] = 0);
            }
        }
    }
}

/// Mostly the difference in grey, which ignores the coloured fringes of subpixel rendering.
fn difference(one: u32, other: u32) -> u8 {
    grey(one)
        .abs_diff(grey(other))
        .max(contrast(one, other) / 3)
}

fn background(frame: &Frame) -> Vec<bool> {
    let (width, height) = (frame.width(), frame.height());
    let mut seen = vec![false; width * height];
    let mut is_background = seen.clone();
    let mut area: Vec<(u16, u16)> = Vec::new();
    for first in 0..seen.len() {
        if std::mem::replace(&mut seen[first], true) {
            continue;
        }
        let mut bounds = Rect::new(first % width, first / width, 1, 1);
        area.clear();
        area.push((bounds.x as u16, bounds.y as u16));
        let mut next = 0;
        while let Some(&(x, y)) = area.get(next) {
            next += 1;
            let (x, y) = (usize::from(x), usize::from(y));
            bounds = bounds.union(Rect::new(x, y, 1, 1));
            let colour = frame.row(y)[x];
            for (x, y) in [
                (x.wrapping_sub(1), y),
                (x + 1, y),
                (x, y.wrapping_sub(1)),
                (x, y + 1),
            ] {
                if x < width
                    && y < height
                    && !seen[y * width + x]
                    && contrast(colour, frame.row(y)[x]) <= SMOOTH
                {
                    seen[y * width + x] = true;
                    area.push((x as u16, y as u16));
                }
            }
        }
        if is_no_letter(bounds, area.len(), frame) {
            for &(x, y) in &area {
                is_background[usize::from(y) * width + usize::from(x)] = true;
            }
        }
    }
    is_background
}

fn is_no_letter(bounds: Rect, pixels: usize, frame: &Frame) -> bool {
    let Rect { width, height, .. } = bounds;
    let is_face = width >= 24 && height >= 14 && width > height && pixels * 10 > width * height * 7;

    let spans_frame = width == frame.width() || height == frame.height() && pixels > 4 * height;
    width.max(height) > LARGEST_LETTER || is_face || spans_frame
}

/// Makes greyed-out text as strong as any other.
fn stretch(ink: &mut [u8], width: usize) {
    let squares = Rect::new(
        0,
        0,
        width.div_ceil(SQUARE),
        (ink.len() / width).div_ceil(SQUARE),
    );
    let mut peaks = vec![FAINTEST; squares.width * squares.height];
    for (y, row) in ink.chunks(width).enumerate() {
        for (peak, values) in peaks[y / SQUARE * squares.width..]
            .iter_mut()
            .zip(row.chunks(SQUARE))
        {
            *peak = values.iter().fold(*peak, |peak, &value| peak.max(value));
        }
    }
    for (y, row) in ink.chunks_mut(width).enumerate() {
        for (x, values) in row
            .chunks_mut(SQUARE)
            .enumerate()
            .filter(|(_, values)| values.iter().any(|&value| value > 0))
        {
            let near = Rect::new(x, y / SQUARE, 1, 1)
                .grown(2, 1)
                .intersection(squares)
                .unwrap_or(squares);
            let nearby = near
                .rows()
                .flat_map(|y| &peaks[y * squares.width..][near.columns()]);
            let peak = nearby.fold(FAINTEST, |peak, &other| peak.max(other));
            for value in values {
                *value = (u32::from(*value) * 255 / u32::from(peak)) as u8;
            }
        }
    }
}
