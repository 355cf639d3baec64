//! Finds the lines of a frame, and notes what they leave unexplained.

use std::cmp::Reverse;

use super::blob::Blob;
use super::line::{Line, LineReader, UNKNOWN};
use super::{Fonts, Glyphs, Seed};
use crate::frame::contrast;
use crate::text::Word;
use crate::{Frame, Rect};

/// Fewer different letters and digits than this on one grid may be a likeness in a picture.
const CONVINCING_LETTERS: u32 = 3;

/// A mark that differs less from its surroundings is not taken for unread text.
const LEGIBLE_CONTRAST: u8 = 12;

/// Pixels are ruled out this many at a time, which the compiler turns into vector code.
const BATCH: usize = 32;

/// A font's cells, repeated over the whole screen.
#[derive(Clone, Copy, PartialEq)]
struct Grid {
    font: usize,
    top_left: Rect,
}

struct Screen<'a> {
    fonts: &'a Fonts,
    frame: &'a Frame,
    /// For each pixel, whether it is in a cell that was read.
    covered: Vec<bool>,
    lines: Vec<(Grid, Line)>,
    /// Where something begins that may be text.
    marks: Vec<(usize, usize)>,
    latest_ink: Option<u32>,
}

pub(super) fn read(fonts: &Fonts, frame: &Frame, region: Rect) -> Glyphs {
    let covered = vec![false; frame.width() * frame.height()];
    let mut screen = Screen {
        fonts,
        frame,
        covered,
        lines: Vec::new(),
        marks: Vec::new(),
        latest_ink: None,
    };
    screen.read_seeded_lines();
    screen.read_rest_of_grid();
    if screen.has_unread(Rect::EVERYTHING) {
        screen.drop_likenesses();
    }
    let mut words = Vec::new();
    let mut explained = Vec::new();
    let mut complete = !screen.has_unread(region);
    for (grid, line) in &mut screen.lines {
        explained.extend(line.cells.iter().map(|&(_, cell)| cell));
        line.cells
            .retain(|&(character, cell)| character != ' ' && region.contains(cell.centre()));
        complete &= line
            .cells
            .iter()
            .all(|&(character, _)| character != UNKNOWN);
        let runs = line
            .cells
            .chunk_by(|(_, left), (_, right)| left.right() == right.x);
        words.extend(runs.map(|run| Word {
            characters: run.to_vec(),
            pitch: Some(grid.top_left.width),
        }));
    }
    Glyphs {
        frame: frame.clone(),
        region,
        words,
        explained,
        complete,
    }
}

impl Screen<'_> {
    fn read_seeded_lines(&mut self) {
        let (frame, width) = (self.frame, self.frame.width());
        let mut blob = Blob::default();
        // Beyond the top and left edges lies a colour that no pixel has.
        let outside = vec![u32::MAX; width];
        for y in 0..frame.height() {
            let (row, above) = (
                frame.row(y),
                y.checked_sub(1).map_or(&outside[..], |y| frame.row(y)),
            );
            if row == above {
                continue;
            }
            for start in (0..width).step_by(BATCH) {
                let batch = start..width.min(start + BATCH);
                let pixels = row[batch.clone()]
                    .iter()
                    .zip(&above[batch.clone()])
                    .zip(&self.covered[y * width + start..]);
                if !pixels.fold(false, |any, ((pixel, above), covered)| {
                    any | ((pixel != above) & !covered)
                }) {
                    continue;
                }
                for x in batch {
                    let (ink, left) = (row[x], x.checked_sub(1).map_or(u32::MAX, |x| row[x]));
                    if ink == left || ink == above[x] || self.covered[y * width + x] {
                        continue;
                    }
                    let is_ink = |x: usize, y: usize| {
                        x < width && y < frame.height() && frame.row(y)[x] == ink
                    };
                    if contrast(ink, left).min(contrast(ink, above[x])) >= LEGIBLE_CONTRAST
                        && !is_rule(x, y, is_ink)
                    {
                        self.marks.push((x, y));
                    }
                    let seeds = blob
                        .shape((x, y), is_ink)
                        .and_then(|shape| self.fonts.seeds.get(&shape));
                    if let Some((grid, line)) =
                        seeds.and_then(|seeds| self.best_line(seeds, (x, y), ink))
                    {
                        self.keep(grid, line);
                        self.latest_ink = Some(ink);
                    }
                }
            }
        }
    }

    /// Of the lines that the seeds suggest for the glyph that starts at `x, y`, the best.
    fn best_line(&self, seeds: &[Seed], (x, y): (usize, usize), ink: u32) -> Option<(Grid, Line)> {
        let mut suggestions = Vec::new();
        for seed in seeds {
            let font = &self.fonts.fonts[seed.font];
            let (Some(x), Some(y)) = (x.checked_sub(seed.x), y.checked_sub(seed.y)) else {
                continue;
            };
            // VGA's text mode spaces glyphs of eight pixels by nine.
            let pitches = font.width..=font.width + usize::from(font.width == 8);
            for cell in pitches.map(|pitch| Rect::new(x, y, pitch, font.height)) {
                let top_left = Rect {
                    x: x % cell.width,
                    y: y % cell.height,
                    ..cell
                };
                if cell.intersection(self.frame.bounds()) == Some(cell) {
                    suggestions.push((
                        Grid {
                            font: seed.font,
                            top_left,
                        },
                        cell,
                    ));
                }
            }
        }
        let latest = self.lines.last().map(|&(grid, _)| grid);
        suggestions.sort_by_key(|&(grid, _)| {
            (
                Some(grid) != latest,
                (grid.top_left.x, grid.top_left.y) != (0, 0),
            )
        });

        let merit = |line: &Line| (line.known, Reverse(line.unknown));
        let mut best: Option<(Grid, Line)> = None;
        for (grid, cell) in suggestions {
            let mut reader = self.reader(grid, Some(ink));
            if !reader.has_glyph(cell) {
                continue;
            }
            let line = reader.line(
                Rect {
                    y: cell.y,
                    ..grid.top_left
                },
                |cell| self.is_free(cell),
            );
            if !line.cells.iter().any(|&(_, read)| read == cell) || line.known * 2 < line.unknown {
                continue;
            }
            if line.unknown == 0 {
                return Some((grid, line));
            }
            if best
                .as_ref()
                .is_none_or(|(_, best)| merit(&line) > merit(best))
            {
                best = Some((grid, line));
            }
        }
        best
    }

    /// Reads the rows of the main grid that have no telling glyph, such as borders.
    fn read_rest_of_grid(&mut self) {
        let grids = self.grids();
        let Some(&(grid, _)) = grids
            .iter()
            .rev()
            .max_by_key(|(_, letters)| letters.count_ones())
        else {
            return;
        };
        let Rect { y, height, .. } = grid.top_left;
        for y in (y..=self.frame.height() - height).step_by(height) {
            if self
                .lines
                .iter()
                .any(|(other, line)| *other == grid && line.cells[0].1.y == y)
            {
                continue;
            }
            let line = self
                .reader(grid, None)
                .line(Rect { y, ..grid.top_left }, |cell| self.is_free(cell));
            if line.known > line.unknown {
                self.keep(grid, line);
            }
        }
    }

    fn drop_likenesses(&mut self) {
        let grids = self.grids();
        for (grid, line) in std::mem::take(&mut self.lines) {
            if grids.iter().any(|&(other, letters)| {
                other == grid && letters.count_ones() >= CONVINCING_LETTERS
            }) {
                self.lines.push((grid, line));
            } else {
                self.cover(&line, false);
                self.marks
                    .extend(line.cells.iter().map(|(_, cell)| cell.centre()));
            }
        }
    }

    /// Each grid in use, with a bit for each ASCII letter and digit on it.
    fn grids(&self) -> Vec<(Grid, u128)> {
        let mut grids: Vec<(Grid, u128)> = Vec::new();
        for (grid, line) in &self.lines {
            let letters = line
                .cells
                .iter()
                .filter(|(character, _)| character.is_ascii_alphanumeric());
            let letters = letters.fold(0, |bits, &(character, _)| bits | 1 << u32::from(character));
            match grids.iter_mut().find(|(other, _)| other == grid) {
                Some((_, known)) => *known |= letters,
                None => grids.push((*grid, letters)),
            }
        }
        grids
    }

    fn reader(&self, grid: Grid, ink: Option<u32>) -> LineReader<'_> {
        LineReader {
            frame: self.frame,
            font: &self.fonts.fonts[grid.font],
            inks: [ink, ink, self.latest_ink],
        }
    }

    fn keep(&mut self, grid: Grid, line: Line) {
        self.cover(&line, true);
        self.lines.push((grid, line));
    }

    fn cover(&mut self, line: &Line, covered: bool) {
        for run in line
            .cells
            .chunk_by(|(_, left), (_, right)| left.right() == right.x)
        {
            let area = run[0].1.union(run[run.len() - 1].1);
            for y in area.rows() {
                self.covered[y * self.frame.width()..][area.columns()].fill(covered);
            }
        }
    }

    fn is_covered(&self, (x, y): (usize, usize)) -> bool {
        self.covered[y * self.frame.width() + x]
    }

    fn is_free(&self, cell: Rect) -> bool {
        !self.is_covered(cell.centre())
    }

    fn has_unread(&self, region: Rect) -> bool {
        self.marks
            .iter()
            .any(|&mark| region.contains(mark) && !self.is_covered(mark))
    }
}

/// Whether this is the corner of a bar, a border or a cursor, none of which is text.
fn is_rule(x: usize, y: usize, is_ink: impl Fn(usize, usize) -> bool) -> bool {
    (1..8).all(|step| is_ink(x + step, y)) || (1..14).all(|step| is_ink(x, y + step))
}
