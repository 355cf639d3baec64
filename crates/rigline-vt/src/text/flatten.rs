//! Replaces escape sequences and control characters with marks, or with nothing.

use super::mark;
use crate::tokens::{Token, control_sequence, find_control};

/// The most columns that one cursor movement turns into spaces.
const WIDEST_GAP: usize = 200;

#[derive(Clone, Default)]
pub(super) struct Flattener {
    pub flat: String,
    pub is_full_screen: bool,
    /// A break is due, unless a line feed comes first and makes it needless.
    has_returned: bool,
}

impl Flattener {
    pub fn is_at_line_start(&self) -> bool {
        self.has_returned
    }

    pub fn take(&mut self, token: Token) {
        match token {
            Token::Text(text) => self.take_text(text),
            Token::Sequence(sequence) => self.take_sequence(sequence),
        }
    }

    fn take_text(&mut self, mut text: &str) {
        loop {
            let length = find_control(text, |byte| byte != b'\t').unwrap_or(text.len());
            if length > 0 {
                self.break_if_returned();
                self.flat.push_str(&text[..length]);
            }
            let mut used = 1;
            match text.as_bytes()[length..] {
                [] => return,
                [b'\r', b'\n', ..] => {
                    used = 2;
                    self.line_feed();
                }
                [b'\n', ..] => self.line_feed(),
                [b'\r' | 0x0b | 0x0c, ..] => self.has_returned = true,
                [0x08, ..] => self.flat.push(mark::REDRAW),
                _ => {}
            }
            text = &text[length + used..];
        }
    }

    fn take_sequence(&mut self, sequence: &str) {
        match control_sequence(sequence) {
            Some(("?2004", 'h')) => self.flat.push(mark::EDITOR_ON),
            Some(("?2004", 'l')) => self.flat.push(mark::EDITOR_OFF),
            Some(("?1049" | "?1047" | "?47", switch @ ('h' | 'l'))) => {
                self.is_full_screen = switch == 'h';
                self.has_returned = true;
            }
            Some((_, 'A' | 'B' | 'E' | 'F' | 'H' | 'f' | 'd') | ("" | "0" | "1", 'G')) => {
                self.has_returned = true;
            }
            Some((columns, 'C')) => {
                self.break_if_returned();
                let columns = columns.parse().unwrap_or(1).clamp(1, WIDEST_GAP);
                self.flat.extend(std::iter::repeat_n(mark::GAP, columns));
            }
            Some((_, 'D' | 'G' | 'J' | 'K' | 'm')) => self.flat.push(mark::REDRAW),
            _ => {}
        }
    }

    fn line_feed(&mut self) {
        self.has_returned = false;
        self.flat.push('\n');
    }

    fn break_if_returned(&mut self) {
        if std::mem::take(&mut self.has_returned) {
            self.flat.push(mark::BREAK);
        }
    }
}
