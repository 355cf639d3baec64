//! The screen view: a real emulator, fed no more than it needs.

mod backlog;
mod palette;
mod picture;
mod saved;
mod styled;

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{Processor, Timeout};
use rigline_pty::Size;

use self::backlog::Backlog;
pub(crate) use self::saved::SavedScreen;
pub use self::styled::{Style, StyledText};
use crate::Pattern;
use crate::tokens::{Token, control_sequence};

const LARGEST: Size = Size {
    cols: 1000,
    rows: 500,
};
/// How many combining marks a cell may keep, and after how many bytes that is checked.
const MOST_MARKS: usize = 32;
const SWEEP_EVERY: usize = 1 << 20;

/// The characters on a screen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScreenText {
    rows: String,
    unwrapped: String,
}

impl ScreenText {
    /// One line for each row, without blanks at the right and at the bottom.
    pub fn text(&self) -> &str {
        &self.rows
    }

    /// The same, with each line that the terminal wrapped joined up again.
    pub fn unwrapped(&self) -> &str {
        &self.unwrapped
    }

    /// Whether the pattern matches either form.
    pub fn shows(&self, pattern: &Pattern) -> bool {
        pattern
            .find(&self.rows)
            .or_else(|| pattern.find(&self.unwrapped))
            .is_some()
    }
}

pub(crate) struct Screen {
    term: Term<Listener>,
    parser: Processor<NoBatching>,
    backlog: Backlog,
    events: Receiver<Event>,
    answers: Vec<u8>,
    unswept: usize,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let (sender, events) = channel();
        let config = Config {
            scrolling_history: 0,
            ..Config::default()
        };
        Self {
            term: Term::new(config, &bounded(size), Listener(sender)),
            parser: Processor::new(),
            backlog: Backlog::default(),
            events,
            answers: Vec::new(),
            unswept: 0,
        }
    }

    pub fn take(&mut self, token: Token) {
        if !self.backlog.accept(token) {
            let (Token::Text(text) | Token::Sequence(text)) = token;
            self.catch_up();
            self.run(text);
            self.answer_queries();
        } else if self.backlog.is_long() && !self.backlog.shorten(self.size()) {
            self.catch_up();
        }
    }

    pub fn take_answers(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.answers)
    }

    pub fn has_application_cursor_keys(&self) -> bool {
        self.term.mode().contains(TermMode::APP_CURSOR)
    }

    pub fn resize(&mut self, size: Size) {
        self.catch_up();
        self.term.resize(bounded(size));
    }

    pub fn text(&mut self) -> ScreenText {
        self.catch_up();
        let (mut rows, mut unwrapped) = (String::new(), String::new());
        let mut row = String::new();
        for line in 0..self.size().rows {
            let cells = &self.term.grid()[Line(line.into())][..];
            row.clear();
            cells.iter().for_each(|cell| push_cell(cell, &mut row));
            let trimmed = [row.trim_end_matches(' '), "\n"];
            rows.extend(trimmed);
            if cells
                .last()
                .is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
            {
                unwrapped.push_str(&row);
            } else {
                unwrapped.extend(trimmed);
            }
        }
        for text in [&mut rows, &mut unwrapped] {
            text.truncate(text.trim_end_matches('\n').len());
        }
        ScreenText { rows, unwrapped }
    }

    pub fn png(&mut self) -> Vec<u8> {
        self.catch_up();
        picture::png(&self.term)
    }

    pub fn size(&self) -> Size {
        Size {
            cols: self.term.columns() as u16,
            rows: self.term.screen_lines() as u16,
        }
    }

    fn catch_up(&mut self) {
        self.backlog.shorten(self.size());
        let backlog = self.backlog.take();
        self.run(&backlog);
    }

    fn run(&mut self, output: &str) {
        self.parser.advance(&mut self.term, output.as_bytes());
        let is_repeat = matches!(control_sequence(output), Some((_, 'b')));
        self.unswept += if is_repeat {
            u16::MAX.into()
        } else {
            output.len()
        };
        if self.unswept > SWEEP_EVERY {
            self.unswept = 0;
            self.sweep();
        }
    }

    /// The emulator piles any number of combining marks on one cell, so a flood of them would fill
    /// memory.
    fn sweep(&mut self) {
        for line in 0..self.size().rows {
            let cells = self.term.grid_mut()[Line(line.into())][..].iter_mut();
            let is_overloaded = |cell: &&mut Cell| {
                cell.zerowidth()
                    .is_some_and(|marks| marks.len() > MOST_MARKS)
            };
            cells.filter(is_overloaded).for_each(Cell::clear_wide);
        }
    }

    fn answer_queries(&mut self) {
        let size = self.size();
        for event in self.events.try_iter() {
            let answer = match event {
                Event::PtyWrite(answer) => answer,
                Event::ColorRequest(index, word) => word(palette::entry(self.term.colors(), index)),
                Event::TextAreaSizeRequest(word) => word(WindowSize {
                    num_lines: size.rows,
                    num_cols: size.cols,
                    cell_width: picture::CELL_WIDTH as u16,
                    cell_height: picture::CELL_HEIGHT as u16,
                }),
                _ => continue,
            };
            self.answers.extend(answer.bytes());
        }
    }
}

fn push_cell(cell: &Cell, row: &mut String) {
    if !cell
        .flags
        .intersects(Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER)
    {
        row.push(if cell.c == '\t' { ' ' } else { cell.c });
        row.extend(cell.zerowidth().into_iter().flatten());
    }
}

fn bounded(size: Size) -> TermSize {
    TermSize::new(
        size.cols.clamp(2, LARGEST.cols).into(),
        size.rows.clamp(2, LARGEST.rows).into(),
    )
}

struct Listener(Sender<Event>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        // The receiver lives as long as the emulator.
        let _ = self.0.send(event);
    }
}

/// Turns synchronized updates off. The parser would hold output back, queries included, until a
/// timer that nobody runs here.
#[derive(Default)]
struct NoBatching;

impl Timeout for NoBatching {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}
