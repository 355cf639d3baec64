//! Lines of console text, with or without colour.

use std::fmt::{Display, Write};

use crate::inert;

/// Console text that is being put together. Everything that is added is made inert.
pub(super) struct Page {
    pub(super) text: String,
    pub(super) coloured: bool,
}

/// The values are the terminal's codes.
#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

impl Page {
    pub(super) fn add(&mut self, style: Style, text: &str) -> &mut Self {
        if self.coloured && !matches!(style, Style::Plain) {
            let _ = write!(self.text, "\x1b[{}m{}\x1b[0m", style as u8, inert(text));
        } else {
            self.text += &inert(text);
        }
        self
    }

    pub(super) fn indent(&mut self, columns: usize) -> &mut Self {
        self.text.extend(std::iter::repeat_n(' ', columns));
        self
    }

    pub(super) fn line(&mut self, style: Style, text: impl Display) {
        self.add(style, &text.to_string()).end_line();
    }

    pub(super) fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }
}
