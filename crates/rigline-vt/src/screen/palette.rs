//! The colours of an xterm with light text on black.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::color::Colors;
use alacritty_terminal::vte::ansi::{Color, NamedColor, Rgb};

const BASIC: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x3b6eea, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
    0xff0000, 0x00ff00, 0xffff00, 0x7c9cff, 0xff00ff, 0x00ffff, 0xffffff,
];

pub(super) fn ink_and_paper(cell: &Cell, changed: &Colors, has_cursor: bool) -> (Rgb, Rgb) {
    let [mut ink, paper] = [cell.fg, cell.bg].map(|color| resolve(changed, color));
    if cell.flags.contains(Flags::DIM) {
        ink = ink * 0.66;
    }
    if cell.flags.contains(Flags::INVERSE) == has_cursor {
        (ink, paper)
    } else {
        (paper, ink)
    }
}

fn resolve(changed: &Colors, color: Color) -> Rgb {
    match color {
        Color::Spec(rgb) => rgb,
        Color::Named(name) => entry(changed, name as usize),
        Color::Indexed(index) => entry(changed, index.into()),
    }
}

/// The colour at an index of the emulator's table, unless the program has changed it.
pub(super) fn entry(changed: &Colors, index: usize) -> Rgb {
    let level = |step: usize| if step == 0 { 0 } else { 55 + 40 * step as u32 };
    let [_, r, g, b] = u32::to_be_bytes(match index {
        0..16 => BASIC[index],
        16..232 => {
            let cube = index - 16;
            level(cube / 36) << 16 | level(cube / 6 % 6) << 8 | level(cube % 6)
        }
        232..256 => (8 + 10 * (index as u32 - 232)) * 0x010101,
        _ if index == NamedColor::Background as usize => BASIC[0],
        _ => BASIC[7],
    });
    changed[index].unwrap_or(Rgb { r, g, b })
}
