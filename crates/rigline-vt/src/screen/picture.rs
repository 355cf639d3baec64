//! Draws the screen as a PNG, in the Spleen font (BSD 2-Clause, by Frederic Cambus).

use std::collections::HashMap;
use std::io::Write;
use std::sync::LazyLock;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::color::Colors;
use alacritty_terminal::term::{Term, TermMode};
use alacritty_terminal::vte::ansi::Rgb;

use super::palette;

pub(super) const CELL_WIDTH: usize = 12;
pub(super) const CELL_HEIGHT: usize = 24;

/// One row of pixels for each line, with the leftmost in the highest bit.
type Glyph = [u16; CELL_HEIGHT];

/// The font is a PSF2 file: a header, the glyphs, and the characters that each glyph stands for.
/// The crate's own look-up misses glyphs that stand for several, which all the box lines do.
static GLYPHS: LazyLock<HashMap<char, Glyph>> = LazyLock::new(|| {
    let (glyphs, names) = spleen_font::FONT_12X24[32..].split_at(512 * size_of::<Glyph>());
    let glyphs = glyphs.chunks(size_of::<Glyph>()).map(|rows| -> Glyph {
        std::array::from_fn(|row| u16::from_be_bytes([rows[2 * row], rows[2 * row + 1]]))
    });
    let names = names
        .split(|&byte| byte == 0xff)
        .map(|name| str::from_utf8(name).unwrap_or(""));
    names
        .zip(glyphs)
        .flat_map(|(name, glyph)| name.chars().map(move |c| (c, glyph)))
        .collect()
});

pub(super) fn png<T>(term: &Term<T>) -> Vec<u8> {
    let mut file = Vec::new();
    encode(term, &mut file).expect("the size is valid, and writing to memory does not fail");
    file
}

fn encode<T>(term: &Term<T>, file: &mut Vec<u8>) -> Result<(), png::EncodingError> {
    let (width, height) = (
        term.columns() * CELL_WIDTH,
        term.screen_lines() * CELL_HEIGHT,
    );
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer()?;

    let cursor = term
        .mode()
        .contains(TermMode::SHOW_CURSOR)
        .then_some(term.grid().cursor.point);
    let mut pixels = Vec::with_capacity(width * 3);
    for line in (0..term.screen_lines()).map(Line::from) {
        let points = (0..term.columns()).map(|column| Point::new(line, Column(column)));
        let cells: Vec<_> = points
            .map(|at| style(&term.grid()[at], term.colors(), cursor == Some(at)))
            .collect();
        for row in 0..CELL_HEIGHT {
            pixels.clear();
            for (glyph, ink, paper) in &cells {
                for column in 0..CELL_WIDTH {
                    let Rgb { r, g, b } = *if glyph[row] << column & 0x8000 == 0 {
                        paper
                    } else {
                        ink
                    };
                    pixels.extend_from_slice(&[r, g, b]);
                }
            }
            stream.write_all(&pixels)?;
        }
    }
    stream.finish()?;
    writer.finish()
}

/// A cell's shape, its ink and its paper.
fn style(cell: &Cell, colors: &Colors, has_cursor: bool) -> (Glyph, Rgb, Rgb) {
    let mut glyph = if cell.c.is_whitespace() || cell.flags.contains(Flags::HIDDEN) {
        Glyph::default()
    } else {
        GLYPHS
            .get(&cell.c)
            .copied()
            .unwrap_or(GLYPHS[&char::REPLACEMENT_CHARACTER])
    };
    if cell.flags.contains(Flags::BOLD) {
        glyph = glyph.map(|row| row | row >> 1);
    }
    if cell.flags.intersects(Flags::ALL_UNDERLINES) {
        glyph[CELL_HEIGHT - 3] = u16::MAX;
    }
    if cell.flags.contains(Flags::STRIKEOUT) {
        glyph[CELL_HEIGHT / 2] = u16::MAX;
    }
    let (ink, paper) = palette::ink_and_paper(cell, colors, has_cursor);
    (glyph, ink, paper)
}
