//! Copies the emulator's state.
//!
//! The emulator cannot be cloned and hides its margins, tab stops and character set. They are
//! found by moving the cursor and seeing where it lands, and the emulator is then built anew.

use alacritty_terminal::grid::Grid;
use alacritty_terminal::index::Column;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::color::{COUNT, Colors};
use alacritty_terminal::vte::ansi::Handler;
use rigline_pty::Size;

use super::Screen;

/// The modes that change what is shown or what keys send, by their names in a set sequence.
const MODES: [(TermMode, &str); 7] = [
    (TermMode::APP_CURSOR, "?1"),
    (TermMode::ORIGIN, "?6"),
    (TermMode::LINE_WRAP, "?7"),
    (TermMode::SHOW_CURSOR, "?25"),
    (TermMode::BRACKETED_PASTE, "?2004"),
    (TermMode::INSERT, "4"),
    (TermMode::LINE_FEED_NEW_LINE, "20"),
];

#[derive(Clone)]
pub(crate) struct SavedScreen {
    size: Size,
    primary: Grid<Cell>,
    alternate: Option<Grid<Cell>>,
    colors: Box<Colors>,
    /// Sequences that bring back everything else.
    settings: String,
}

impl Screen {
    pub fn save(&mut self) -> SavedScreen {
        self.catch_up();
        let mode = *self.term.mode();
        let alternate = mode.contains(TermMode::ALT_SCREEN).then(|| {
            let grid = self.term.grid().clone();
            self.term.swap_alt();
            grid
        });
        let primary = self.term.grid().clone();
        let mut settings = self.probe_margins() + &self.probe_tab_stops() + self.probe_charset();
        for (flag, name) in MODES {
            settings += &format!("\x1b[{name}{}", if mode.contains(flag) { 'h' } else { 'l' });
        }
        let colors = Box::new(*self.term.colors());
        let saved = SavedScreen {
            size: self.size(),
            primary,
            alternate,
            colors,
            settings,
        };
        *self = Self {
            answers: self.take_answers(),
            ..Self::from(&saved)
        };
        saved
    }

    fn probe_margins(&mut self) -> String {
        let [top, bottom] = ["\x1b[?6h\x1b[H", "\x1b[9999H"].map(|jump| {
            self.run(jump);
            self.term.grid().cursor.point.line + 1
        });
        format!("\x1b[{top};{bottom}r")
    }

    fn probe_tab_stops(&mut self) -> String {
        let mut stops = String::from("\x1b[3g");
        self.run("\r");
        while self.column() + 1 < usize::from(self.size().cols) {
            self.run("\t");
            stops += &format!("\x1b[{}G\x1bH", self.column() + 1);
        }
        stops
    }

    fn probe_charset(&mut self) -> &'static str {
        self.run("\r\x1b(B\x1b)0q");
        let line = self.term.grid().cursor.point.line;
        if self.term.grid()[line][Column(0)].c == 'q' {
            ""
        } else {
            "\x0e"
        }
    }

    fn column(&self) -> usize {
        self.term.grid().cursor.point.column.0
    }
}

impl From<&SavedScreen> for Screen {
    fn from(saved: &SavedScreen) -> Self {
        let mut screen = Self::new(saved.size);
        screen.run(&saved.settings);
        for index in 0..COUNT {
            if let Some(color) = saved.colors[index] {
                screen.term.set_color(index, color);
            }
        }
        *screen.term.grid_mut() = saved.primary.clone();
        if let Some(alternate) = &saved.alternate {
            screen.term.swap_alt();
            *screen.term.grid_mut() = alternate.clone();
        }
        screen
    }
}
