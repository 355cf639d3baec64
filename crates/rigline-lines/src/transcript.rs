//! Cuts the program's text into lines, and watches them for error messages.

use crate::ErrorPattern;
use crate::output::{LineId, Output};

/// A line that grows beyond this is matched in parts.
const LONGEST_PART: usize = 1 << 20;
/// How far parts overlap for the error pattern's sake.
const OVERLAP: usize = 4096;

pub(crate) struct Transcript<'a> {
    pub output: Output<'a>,
    /// The first error message since this was last cleared.
    pub error: Option<String>,
    /// Whether the terminal had to drop text before it got here.
    pub is_incomplete: bool,
    error_pattern: &'a ErrorPattern,
    unfinished: String,
    line: LineId,
    /// The last line was a prompt, and was counted without its line feed.
    is_after_prompt: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(output: Output<'a>, error_pattern: &'a ErrorPattern) -> Self {
        Self {
            output,
            error: None,
            is_incomplete: false,
            error_pattern,
            unfinished: String::new(),
            line: 0,
            is_after_prompt: false,
        }
    }

    pub fn take(&mut self, mut text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.is_after_prompt) {
            text = text.strip_prefix('\n').unwrap_or(text);
        }
        while let Some((end, rest)) = text.split_once('\n') {
            self.unfinished.push_str(end);
            self.end_line();
            text = rest;
        }
        self.unfinished.push_str(text);
        let overlap = self.output.longest_text().max(OVERLAP);
        if self.unfinished.len() > LONGEST_PART + overlap {
            self.examine();
            let cut = self
                .unfinished
                .floor_char_boundary(self.unfinished.len() - overlap);
            self.unfinished.drain(..cut);
        }
    }

    /// Counts the unfinished line, at which the program now waits, and returns it.
    pub fn take_prompt(&mut self) -> String {
        let prompt = self.unfinished.clone();
        if !prompt.is_empty() {
            self.end_line();
            self.is_after_prompt = true;
        }
        prompt
    }

    fn end_line(&mut self) {
        self.examine();
        self.unfinished.clear();
        self.line += 1;
    }

    fn examine(&mut self) {
        self.output.add(self.line, &self.unfinished);
        if self.error.is_none() && self.error_pattern.0.is_match(&self.unfinished) {
            self.error = Some(self.unfinished.clone());
        }
    }
}
