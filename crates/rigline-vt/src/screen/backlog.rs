//! Holds plain output back from the emulator, and leaves out what would scroll off unseen.
//!
//! Emulating costs far more than reading, and in a flood nearly all of it is wasted.

use rigline_pty::Size;

use crate::tokens::{Token, control_sequence, find_control};

const LONG: usize = 128 << 10;

/// Output that only prints, sets colours and moves down.
#[derive(Default)]
pub(super) struct Backlog(String);

impl Backlog {
    /// Keeps the token if it is that plain.
    pub fn accept(&mut self, token: Token) -> bool {
        let (is_plain, text) = match token {
            // Shift-in and shift-out change the character set for good.
            Token::Text(text) => (memchr::memchr2(0x0e, 0x0f, text.as_bytes()).is_none(), text),
            Token::Sequence(text) => (matches!(control_sequence(text), Some((_, 'm' | 'K'))), text),
        };
        if is_plain {
            self.0.push_str(text);
        }
        is_plain
    }

    pub fn is_long(&self) -> bool {
        self.0.len() > LONG
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.0)
    }

    /// Leaves out what cannot affect the screen, and says whether little is left.
    pub fn shorten(&mut self, size: Size) -> bool {
        // One screenful takes the cursor to the bottom, and a second scrolls everything away.
        let rows = 2 * usize::from(size.rows) + 1;
        if self.0.len() > rows {
            self.skip_lines(rows);
            self.skip_rows_of_last_line(rows, size.cols.into());
        }
        self.0.len() < LONG / 2
    }

    fn skip_lines(&mut self, rows: usize) {
        let bytes = self.0.as_bytes();
        let before_line_feeds = memchr::memrchr_iter(b'\n', bytes).map(|at| at.saturating_sub(1));
        let Some(cut) = before_line_feeds.filter(|&at| bytes[at] == b'\r').nth(rows) else {
            return;
        };
        let skipped = &self.0[..cut];
        let mut colours = Vec::new();
        for at in memchr::memrchr_iter(0x1b, skipped.as_bytes()) {
            let sequence = skipped[at..]
                .split_inclusive(['m', 'K'])
                .next()
                .unwrap_or_default();
            colours.extend(sequence.ends_with('m').then_some(sequence));
            if matches!(sequence, "\x1b[m" | "\x1b[0m") {
                break;
            }
        }
        let colours: String = colours.into_iter().rev().collect();
        self.0.replace_range(..cut, &colours);
    }

    /// Shortens an endless line of ASCII by whole rows.
    fn skip_rows_of_last_line(&mut self, rows: usize, cols: usize) {
        let start = memchr::memrchr(b'\n', self.0.as_bytes()).map_or(0, |at| at + 1);
        let line = &self.0[start..];
        let spare_rows = (line.len() / cols).saturating_sub(rows);
        if spare_rows > 0 && line.is_ascii() && find_control(line, |_| true).is_none() {
            self.0.drain(start..start + spare_rows * cols);
        }
    }
}
