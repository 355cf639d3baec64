//! A page's terminal screens. Each style, row and screen is stored once, so a line that scrolls
//! costs a number.

use indexmap::IndexSet;
use rigline_pty::Size;
use rigline_report::inert;
use rigline_vt::{Replay, Style};
use serde::Serialize;

use super::masking::{Censor, cover};

/// The most bytes of screens and the most cells drawn, beyond those next to the failure.
const MOST_BYTES: usize = 16 << 20;
const MOST_CELLS: usize = 100_000_000;

/// About what an index or a run's punctuation takes in JSON.
const ENTRY_BYTES: usize = 7;

#[derive(Default, Serialize)]
pub(super) struct Terminals {
    /// Ink, paper, bold and underlined.
    styles: IndexSet<(u32, u32, bool, bool)>,
    /// Runs of text, each with its style.
    rows: IndexSet<Vec<(usize, String)>>,
    screens: IndexSet<Vec<usize>>,
    #[serde(skip)]
    bytes: usize,
    #[serde(skip)]
    cells: usize,
}

impl Terminals {
    /// The index of what `replay` shows now, unless there is no room for it.
    pub fn draw(
        &mut self,
        replay: &mut Replay,
        size: Size,
        censor: Censor,
        is_needed: bool,
    ) -> Option<usize> {
        if !is_needed && (self.bytes > MOST_BYTES || self.cells > MOST_CELLS) {
            return None;
        }
        self.cells += usize::from(size.cols) * usize::from(size.rows);
        let screen = replay.screen();
        let secrets = censor.secrets_in(&screen.text);
        let ends = screen.styles.iter().skip(1).map(|(start, _)| *start);
        let (mut rows, mut row) = (Vec::new(), Vec::new());
        for (&(start, style), end) in screen.styles.iter().zip(ends.chain([screen.text.len()])) {
            let style = self.style(style);
            for piece in cover(&screen.text, start..end, &secrets).split_inclusive('\n') {
                let text = piece.trim_end_matches('\n');
                if !text.is_empty() {
                    row.push((style, inert(text).into_owned()));
                }
                if text.len() < piece.len() {
                    rows.push(self.row(std::mem::take(&mut row)));
                }
            }
        }
        self.bytes += rows.len() * ENTRY_BYTES;
        Some(self.screens.insert_full(rows).0)
    }

    fn style(&mut self, style: Style) -> usize {
        let style = (style.ink, style.paper, style.is_bold, style.is_underlined);
        let (index, is_new) = self.styles.insert_full(style);
        self.bytes += if is_new { 4 * ENTRY_BYTES } else { 0 };
        index
    }

    fn row(&mut self, row: Vec<(usize, String)>) -> usize {
        let bytes = row.iter().map(|(_, text)| text.len() + ENTRY_BYTES).sum();
        let (index, is_new) = self.rows.insert_full(row);
        self.bytes += if is_new { bytes } else { 0 };
        index
    }
}
