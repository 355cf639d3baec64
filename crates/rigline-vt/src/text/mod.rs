//! The text view: output without escape sequences and without echo.
//!
//! Output passes four stages: [`Flattener`], [`KernelEcho`], [`EditorEcho`] and [`Page`]. Between
//! them it is plain text, in which a few control characters ([`mark`]) stand for the sequences
//! that matter.

mod editor_echo;
mod flatten;
mod kernel_echo;
mod page;
mod redraw;

use rigline_pty::{Certainty, Modes};

use self::editor_echo::{EditorEcho, Typing};
use self::flatten::Flattener;
use self::kernel_echo::KernelEcho;
use self::page::Page;
use crate::Stream;
use crate::tokens::Token;

mod mark {
    /// The cursor went to the line's start or to another line.
    pub const BREAK: char = '\r';
    /// The cursor moved within the line, or the colours changed.
    pub const REDRAW: char = '\x08';
    /// The cursor skipped one column.
    pub const GAP: char = '\x1f';
    /// Bracketed paste was turned on, as line editors do when they prompt.
    pub const EDITOR_ON: char = '\x02';
    /// The echo of an Enter was removed here.
    pub const ENTERED: char = '\x01';
    /// Bracketed paste was turned off.
    pub const EDITOR_OFF: char = '\x03';
}

#[derive(Clone, Default)]
pub(crate) struct Text {
    flattener: Flattener,
    kernel: KernelEcho,
    editor: EditorEcho,
    page: Page,
    /// The program was seen blocked on the terminal, and nothing has been typed since.
    is_awaited: bool,
    /// Where the text ended when the first key of the unfinished line was typed.
    line_began_at: Option<u64>,
}

impl Text {
    pub fn stream(&mut self) -> &mut Stream {
        &mut self.page.stream
    }

    pub fn take(&mut self, token: Token) {
        self.flattener.take(token);
    }

    /// Moves what was taken through the other stages.
    pub fn publish(&mut self) {
        let Self {
            flattener,
            kernel,
            editor,
            page,
            ..
        } = self;
        kernel.filter(&flattener.flat, |text| editor.filter(text, page));
        flattener.flat.clear();
    }

    pub fn typed(&mut self, bytes: &[u8], modes: Option<Modes>) {
        if let Some(modes) = &modes {
            self.kernel.typed(bytes, modes);
        }
        if is_answer(bytes) {
            return;
        }
        let typing = Typing {
            modes,
            is_awaited: std::mem::take(&mut self.is_awaited),
            is_full_screen: self.flattener.is_full_screen,
            prompt: if self.flattener.is_at_line_start() {
                ""
            } else {
                self.page.prompt()
            },
            page: &self.page,
        };
        self.editor.typed(&String::from_utf8_lossy(bytes), &typing);

        // Enter ends the prompt's line. If the program has printed since the line was begun, the
        // cursor is in that output instead, which must stay whole.
        let end = self.page.stream.end();
        let began_at = *self.line_began_at.get_or_insert(end);
        if bytes.iter().any(|byte| matches!(byte, b'\r' | b'\n')) {
            self.line_began_at = None;
            if began_at == end {
                self.page.end_line();
            }
        }
    }

    pub fn settle(&mut self, certainty: Certainty) {
        let Self {
            kernel,
            editor,
            page,
            ..
        } = self;
        kernel.settle(|text| editor.filter(text, page));
        self.is_awaited = certainty == Certainty::Known;
        if self.is_awaited {
            editor.settle(page);
            self.line_began_at = None;
        }
    }
}

/// Whether the bytes answer a query. No key sends these, and no editor shows them.
fn is_answer(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x1b, b']', _, ..]
            | [
                0x1b,
                b'[',
                ..,
                b'0'..=b'9' | b'$',
                b'R' | b'c' | b'n' | b't' | b'y'
            ]
    )
}
