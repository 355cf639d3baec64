//! Removes the echo that a program prints itself, as line editors do.
//!
//! Nothing announces such echo, so it is expected in two places only: straight after keys were
//! typed at what looks like an editor, and, for lines typed ahead, straight after a later prompt.
//! [`Redraw`] then checks that the output really is the line.

use std::collections::VecDeque;

use rigline_pty::Modes;

use super::page::Page;
use super::redraw::{Line, Redraw, Verdict};

/// How many lines typed ahead are remembered.
const MOST_AHEAD: usize = 1024;
/// After this much output without a prompt, lines typed ahead are taken to have been read.
const PATIENCE: usize = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct EditorEcho {
    active: Option<Redraw>,
    ahead: VecDeque<Line>,
    /// How much output has passed since a line was typed ahead or seen again.
    passed: usize,
    /// The last prompt at which an editor showed a whole line.
    known_prompt: String,
    /// The start of the row on which keys went without echo. What follows them is no prompt.
    unechoed_row: Option<u64>,
    /// With no kernel to ask, other output came before a line's echo, which may start a row.
    is_overtaken: bool,
    is_blind: bool,
    row_start: u64,
}

/// The circumstances in which keys were typed.
pub(super) struct Typing<'a> {
    pub modes: Option<Modes>,
    /// The program was blocked on the terminal, so it reads the first line in these modes.
    pub is_awaited: bool,
    pub is_full_screen: bool,
    pub prompt: &'a str,
    pub page: &'a Page,
}

impl EditorEcho {
    pub fn typed(&mut self, keys: &str, typing: &Typing) {
        self.is_blind = typing.modes.is_none();
        self.row_start = typing.page.row_start;
        let is_raw = typing
            .modes
            .is_none_or(|modes| !modes.canonical && !modes.echo);
        if typing.is_full_screen || typing.modes.is_some_and(|modes| !is_raw && !modes.echo) {
            return;
        }
        for (index, line) in Line::split(keys).enumerate() {
            let is_shown_now = index == 0 && is_raw && self.expect_now(&line, typing);
            if is_raw && !is_shown_now && self.active.is_none() {
                self.unechoed_row = (!line.is_entered).then_some(self.row_start);
            } else if index > 0 || !typing.is_awaited {
                self.remember(line);
            }
        }
    }

    pub fn filter(&mut self, flat: &str, page: &mut Page) {
        let mut rest = flat;
        while !rest.is_empty() {
            let Some(redraw) = &mut self.active else {
                rest = self.pass_to_next_prompt(rest, page);
                continue;
            };
            let mut characters = rest.chars();
            let verdict = characters
                .by_ref()
                .find_map(|character| redraw.take(character));
            rest = characters.as_str();
            if let Some(verdict) = verdict {
                self.conclude(verdict, page);
            }
        }
    }

    /// The program waits for input, so it has shown all that it will of what was typed.
    pub fn settle(&mut self, page: &mut Page) {
        self.ahead.clear();
        self.is_overtaken = false;
        if let Some(verdict) = self.active.as_mut().and_then(Redraw::settle) {
            self.conclude(verdict, page);
            self.ahead.clear();
        }
    }

    /// Says whether the line's echo is now expected.
    fn expect_now(&mut self, line: &Line, typing: &Typing) -> bool {
        match &mut self.active {
            Some(redraw) if redraw.line.is_entered => return false,
            Some(redraw) => {
                redraw.extend(line);
                return true;
            }
            None => {}
        }
        // Readline and its kin take Enter as it is, but leave signals and output to the kernel.
        let has_editor_modes = typing.modes.is_some_and(|modes| {
            !modes.enter_is_newline && modes.processes_output && modes.signals != [0; 3]
        });
        let is_sure = has_editor_modes || self.is_editor_prompt(typing.prompt, typing.page);
        let is_prompted = !typing.prompt.is_empty() && self.unechoed_row != Some(self.row_start);
        if is_sure || is_prompted || self.is_blind {
            self.active = Some(Redraw::new(typing.prompt, line, is_sure));
        }
        self.active.is_some()
    }

    fn is_editor_prompt(&self, row: &str, page: &Page) -> bool {
        !row.is_empty() && (page.has_editor || row == self.known_prompt)
    }

    fn remember(&mut self, line: Line) {
        self.passed = 0;
        match self.ahead.back_mut() {
            Some(last) if !last.is_entered => last.extend(&line),
            _ => self.ahead.push_back(line),
        }
        if self.ahead.len() > MOST_AHEAD {
            self.ahead.pop_front();
        }
    }

    /// Writes output until a line that was typed ahead may begin, and returns the rest.
    fn pass_to_next_prompt<'a>(&mut self, flat: &'a str, page: &mut Page) -> &'a str {
        if self.passed > PATIENCE {
            self.ahead.clear();
        }
        let mut written = 0;
        if !self.ahead.is_empty() {
            // A prompt ends in a space or a mark, or with the last read.
            let mut may_follow_prompt = true;
            for (at, character) in flat.char_indices() {
                if may_follow_prompt && character > ' ' {
                    page.write(&flat[written..at]);
                    written = at;
                    if self.expect_typed_ahead(character, page) {
                        return &flat[at..];
                    }
                }
                may_follow_prompt = character <= ' ';
            }
            self.passed += flat.len();
        }
        page.write(&flat[written..]);
        ""
    }

    fn expect_typed_ahead(&mut self, first: char, page: &Page) -> bool {
        let row = page.row();
        let is_sure = self.is_editor_prompt(row, page);
        let is_prompt = (is_sure && (row.ends_with(' ') || page.was_redrawn))
            || page.is_at_usual_prompt()
            || (self.is_overtaken && row.is_empty());
        if !is_prompt {
            return false;
        }
        let index = self
            .ahead
            .iter()
            .position(|line| line.text.starts_with(first));
        let Some(line) = index.and_then(|index| self.ahead.remove(index)) else {
            return false;
        };
        // Being sure forgives any mismatch, and here it may be the wrong line or the wrong place.
        self.active = Some(Redraw::new(row, &line, false));
        true
    }

    fn conclude(&mut self, verdict: Verdict, page: &mut Page) {
        let Some(redraw) = self.active.take() else {
            return;
        };
        let output = match verdict {
            Verdict::Echo { then } => {
                if redraw.is_proven() {
                    self.known_prompt = redraw.prompt;
                }
                if !redraw.line.is_entered {
                    // The editor printed something else, and will draw the line again below it.
                    self.ahead.clear();
                    self.remember(redraw.line);
                }
                self.is_overtaken = false;
                page.end_line();
                then
            }
            Verdict::Output(output) => {
                self.unechoed_row = (!redraw.line.is_entered).then_some(self.row_start);
                // A bare line feed is what a password prompt answers with.
                self.is_overtaken = self.is_blind && !output.starts_with('\n');
                output
            }
        };
        self.filter(&output, page);
    }
}
