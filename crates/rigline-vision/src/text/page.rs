//! A screen as Tesseract likes it, and Tesseract's words back in screen pixels.

use super::Word;
use super::ink::ink;
use crate::{Frame, Rect};

/// Blank pixels around the ink, before enlarging.
const MARGIN: usize = 8;

/// Weaker ink alone is not worth reading.
const VISIBLE: u8 = 64;

/// Screen text is small for Tesseract, except on screens wider than this.
const WIDEST_ENLARGED: usize = 2560;

/// Words in which Tesseract has less confidence, in per cent, are icons and ornaments.
const LEAST_CONFIDENCE: f32 = 10.0;

/// Dark text on white, without backgrounds and borders. Equal pages read alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// Where on the screen the ink is.
    area: Rect,
    ink: Vec<u8>,
    scale: usize,
}

impl Page {
    pub(crate) fn new(frame: &Frame, region: Rect, explained: &[Rect]) -> Option<Self> {
        let mut ink = ink(&frame.crop(region));
        for cell in explained
            .iter()
            .filter_map(|cell| cell.intersection(region))
        {
            for y in cell.rows() {
                ink[(y - region.y) * region.width + cell.x - region.x..][..cell.width].fill(0);
            }
        }
        let extents = ink.chunks(region.width).enumerate().filter_map(|(y, row)| {
            let left = row.iter().position(|&value| value >= VISIBLE)?;
            let right = row.iter().rposition(|&value| value >= VISIBLE)?;
            Some(Rect::new(left, y, right + 1 - left, 1))
        });
        let inked = extents.reduce(Rect::union)?;
        let rows = inked
            .rows()
            .flat_map(|y| &ink[y * region.width..][inked.columns()]);
        Some(Self {
            area: Rect {
                x: region.x + inked.x,
                y: region.y + inked.y,
                ..inked
            },
            ink: rows.copied().collect(),
            scale: if frame.width() <= WIDEST_ENLARGED {
                2
            } else {
                1
            },
        })
    }

    /// The page as a PGM file, enlarged.
    pub fn to_pgm(&self) -> Vec<u8> {
        let (width, height) = (self.area.width + 2 * MARGIN, self.area.height + 2 * MARGIN);
        let mut padded = vec![0; width * height];
        for (row, ink) in padded
            .chunks_mut(width)
            .skip(MARGIN)
            .zip(self.ink.chunks(self.area.width))
        {
            row[MARGIN..][..ink.len()].copy_from_slice(ink);
        }
        let turned = enlarge_and_turn(&padded, width, self.scale);
        let enlarged = enlarge_and_turn(&turned, height, self.scale);
        let mut file =
            format!("P5\n{} {}\n255\n", width * self.scale, height * self.scale).into_bytes();
        file.extend(enlarged.iter().map(|ink| !ink));
        file
    }

    pub(crate) fn words(&self, tsv: &str) -> Vec<Word> {
        tsv.lines().filter_map(|line| self.word(line)).collect()
    }

    fn word(&self, line: &str) -> Option<Word> {
        let fields: Vec<&str> = line.split('\t').collect();
        let [
            "5",
            _,
            _,
            _,
            _,
            _,
            left,
            top,
            width,
            height,
            confidence,
            text,
        ] = fields[..]
        else {
            return None;
        };
        let pixels = |field: &str| {
            field
                .parse::<u16>()
                .ok()
                .map(|pixels| usize::from(pixels) / self.scale)
        };
        let x = (self.area.x + pixels(left)?).saturating_sub(MARGIN);
        let y = (self.area.y + pixels(top)?).saturating_sub(MARGIN);
        let (width, height) = (pixels(width)?, pixels(height)?.max(1));
        let letters: Vec<char> = text
            .chars()
            .filter(|character| !character.is_whitespace())
            .collect();
        let is_noise = confidence.parse::<f32>().ok()? < LEAST_CONFIDENCE && letters.len() < 3;
        // Tesseract places words only, so each character gets an equal share.
        let edge = |index: usize| x + width * index / letters.len();
        let place = |(index, &letter): (usize, &char)| {
            (
                letter,
                Rect::new(edge(index), y, edge(index + 1) - edge(index), height),
            )
        };
        (!letters.is_empty() && !is_noise).then(|| Word {
            characters: letters.iter().enumerate().map(place).collect(),
            pitch: None,
        })
    }
}

/// Stretches each row with a Catmull-Rom spline, and makes it a column.
fn enlarge_and_turn(values: &[u8], width: usize, scale: usize) -> Vec<u8> {
    let height = values.len() / width;
    let mut turned = vec![0; values.len() * scale];
    for (x, column) in turned.chunks_mut(height).enumerate() {
        let source = (x as f32 + 0.5) / scale as f32 - 0.5;
        let t = source - source.floor();
        let weights = [
            ((2.0 - t) * t - 1.0) * t,
            (3.0 * t - 5.0) * t * t + 2.0,
            ((4.0 - 3.0 * t) * t + 1.0) * t,
            (t - 1.0) * t * t,
        ];
        // The margin is blank, so columns whose neighbours are missing stay blank.
        let first = source.floor() as isize - 1;
        let Some(first) = usize::try_from(first)
            .ok()
            .filter(|first| first + 4 <= width)
        else {
            continue;
        };
        for (value, row) in column.iter_mut().zip(values.chunks_exact(width)) {
            let sum: f32 = row[first..first + 4]
                .iter()
                .zip(weights)
                .map(|(&value, weight)| f32::from(value) * weight)
                .sum();
            *value = (sum / 2.0 + 0.5) as u8;
        }
    }
    turned
}
