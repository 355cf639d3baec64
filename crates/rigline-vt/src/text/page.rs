//! Writes flattened output into the text stream, and knows the line that the cursor is on.

use super::mark;
use crate::Stream;
use crate::tokens::find_control;

/// Only this many bytes at the end of a line count as a prompt.
const LONGEST_PROMPT: u64 = 512;
/// How the prompts of shells and of Python end.
const USUAL_PROMPTS: [&str; 4] = ["$ ", "# ", ">>> ", "... "];

#[derive(Clone, Default)]
pub(super) struct Page {
    pub stream: Stream,
    /// A line editor has announced itself.
    pub has_editor: bool,
    /// The last thing written was a cursor movement or a change of colours.
    pub was_redrawn: bool,
    /// Where the last line begins.
    pub row_start: u64,
    /// The last line is over, but its line feed is written only if the program sends none.
    is_ended: bool,
    gap: usize,
}

impl Page {
    pub fn row(&self) -> &str {
        let start = self
            .row_start
            .max(self.stream.end().saturating_sub(LONGEST_PROMPT));
        if self.is_ended {
            ""
        } else {
            self.stream.since(start)
        }
    }

    /// The text before the cursor. An editor that keeps blank rows for a menu below its prompt has
    /// moved the cursor back up and to the right.
    pub fn prompt(&self) -> &str {
        if !(self.has_editor && self.gap > 0 && self.row().trim().is_empty()) {
            return self.row();
        }
        let recent = self
            .stream
            .since(self.stream.end().saturating_sub(LONGEST_PROMPT));
        recent
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or_default()
    }

    pub fn is_at_usual_prompt(&self) -> bool {
        let row = self.row();
        USUAL_PROMPTS.iter().any(|end| row.ends_with(end))
            || (self.was_redrawn && row == "> ")
            || (self.has_editor && row.ends_with(' '))
    }

    pub fn end_line(&mut self) {
        self.is_ended = self.row_start < self.stream.end();
        self.gap = 0;
    }

    pub fn write(&mut self, mut flat: &str) {
        while let Some(at) = find_control(flat, |byte| (byte != b'\n') & (byte != b'\t')) {
            self.write_plain(&flat[..at]);
            match char::from(flat.as_bytes()[at]) {
                mark::BREAK => self.end_line(),
                // The prompt came after the typing but before the echo.
                mark::ENTERED if self.is_at_usual_prompt() => self.end_line(),
                mark::ENTERED => {}
                mark::GAP => self.gap = (self.gap + 1).min(LONGEST_PROMPT as usize),
                mark::EDITOR_ON => self.has_editor = true,
                mark::EDITOR_OFF => self.has_editor = false,
                _ => self.was_redrawn = true,
            }
            flat = &flat[at + 1..];
        }
        self.write_plain(flat);
    }

    fn write_plain(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let (is_ended, gap) = (
            std::mem::take(&mut self.is_ended),
            std::mem::take(&mut self.gap),
        );
        if !text.starts_with('\n') {
            if is_ended {
                self.stream.push("\n");
                self.row_start = self.stream.end();
            }
            self.stream.push(&" ".repeat(gap));
        }
        if let Some(at) = memchr::memrchr(b'\n', text.as_bytes()) {
            self.row_start = self.stream.end() + at as u64 + 1;
        }
        self.stream.push(text);
        self.was_redrawn = false;
    }
}
