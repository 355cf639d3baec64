//! The screen as text with colours.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::color::Colors;
use alacritty_terminal::vte::ansi::{Color, NamedColor, Rgb};

use super::{Screen, palette, push_cell};

/// The characters on a screen, and how they are drawn.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct StyledText {
    /// Each row, without the blanks at its right, and a line end.
    pub text: String,
    /// Each style with the offset in `text` at which it starts. The first starts at 0.
    pub styles: Vec<(usize, Style)>,
}

/// How a character is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Style {
    /// Its colour, as `0xRRGGBB`.
    pub ink: u32,
    /// The colour behind it.
    pub paper: u32,
    /// Whether it is bold.
    pub is_bold: bool,
    /// Whether it is underlined.
    pub is_underlined: bool,
}

impl Screen {
    pub fn styled(&mut self) -> StyledText {
        self.catch_up();
        let (grid, colors) = (self.term.grid(), self.term.colors());
        let cursor =
            (self.term.mode().contains(TermMode::SHOW_CURSOR)).then_some(grid.cursor.point);
        let mut styled = StyledText::default();
        let mut looks = None;
        for line in (0..self.term.screen_lines()).map(Line::from) {
            let cells = &grid[line][..];
            let cursor = cursor.filter(|at| at.line == line).map(|at| at.column.0);
            let last = cells.iter().rposition(|cell| !is_blank(cell)).max(cursor);
            for (column, cell) in cells[..last.map_or(0, |last| last + 1)].iter().enumerate() {
                let has_cursor = cursor == Some(column);
                let now = Some((cell.fg, cell.bg, cell.flags, has_cursor));
                if std::mem::replace(&mut looks, now) != now {
                    let style = Style::of(cell, colors, has_cursor);
                    styled.styles.push((styled.text.len(), style));
                }
                push_cell(cell, &mut styled.text);
            }
            styled.text.push('\n');
        }
        match styled.styles.first_mut() {
            Some((start, _)) => *start = 0,
            None => (styled.styles).push((0, Style::of(&Cell::default(), colors, false))),
        }
        styled
    }
}

impl Style {
    fn of(cell: &Cell, colors: &Colors, has_cursor: bool) -> Self {
        let (ink, paper) = palette::ink_and_paper(cell, colors, has_cursor);
        let number = |Rgb { r, g, b }| u32::from_be_bytes([0, r, g, b]);
        let is_hidden = cell.flags.contains(Flags::HIDDEN);
        Self {
            ink: number(if is_hidden { paper } else { ink }),
            paper: number(paper),
            is_bold: cell.flags.contains(Flags::BOLD),
            is_underlined: cell.flags.intersects(Flags::ALL_UNDERLINES),
        }
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.c == ' '
        && cell.flags.is_empty()
        && matches!(cell.bg, Color::Named(NamedColor::Background))
}
