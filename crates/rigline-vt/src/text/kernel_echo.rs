//! Removes the line discipline's echo, which the terminal's modes predict exactly.
//!
//! The echo of one write comes in one piece, though output that was already on its way may come
//! first. Only one copy is removed, so a program that repeats its input is still heard.

use std::collections::VecDeque;

use rigline_pty::Modes;

use super::mark;
use crate::decode::Decoder;

/// More output than can be on its way. An echo that has not come after this much was lost.
const PATIENCE: usize = 256 << 10;
/// What the kernel prints to rub out one column, once flattened.
const RUB_OUT: &[u8] = b"\x08 \x08";

#[derive(Clone, Default)]
pub(super) struct KernelEcho {
    due: VecDeque<Echo>,
    /// The end of the output, which may be the start of the next echo.
    held: String,
    /// How much output has passed since an echo was last due or seen.
    passed: usize,
    /// The kernel's unfinished line, which decides what the erase keys echo.
    line: Vec<u8>,
    decoder: Decoder,
}

#[derive(Clone)]
struct Echo {
    text: String,
    /// A signal key throws away the output and the echo that have not been read.
    is_signal: bool,
}

impl KernelEcho {
    pub fn typed(&mut self, bytes: &[u8], modes: &Modes) {
        if !(modes.echo || modes.canonical && modes.echo_newline) {
            return self.line.clear();
        }
        let mut echo = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            if !modes.echo {
                echo.extend(modes.is_newline(byte).then_some(b'\n'));
            } else if modes.is_signal(byte) {
                self.line.clear();
                self.expect(&std::mem::take(&mut echo), false);
                self.expect(&shown(byte, modes).collect::<Vec<_>>(), true);
            } else {
                self.predict(byte, modes, &mut echo);
            }
        }
        self.expect(&echo, false);
    }

    pub fn filter(&mut self, flat: &str, mut pass: impl FnMut(&str)) {
        if self.due.is_empty() {
            return pass(flat);
        }
        self.held.push_str(flat);
        let mut rest = self.held.as_str();
        while let Some((index, at)) = self.find_next(rest) {
            pass(&rest[..at]);
            if self.due[index].text.ends_with('\n') {
                pass(mark::ENTERED.encode_utf8(&mut [0]));
            }
            rest = &rest[at + self.due[index].text.len()..];
            self.due.drain(..=index);
            self.passed = 0;
        }
        self.passed += flat.len().min(rest.len());
        if self.passed > PATIENCE {
            self.due.clear();
        }
        let keep = self
            .candidates()
            .map(|(_, echo)| overlap(rest, &echo.text))
            .max()
            .unwrap_or(0);
        pass(&rest[..rest.len() - keep]);
        self.held.drain(..self.held.len() - keep);
    }

    /// Gives up on echo that has not come.
    pub fn settle(&mut self, mut pass: impl FnMut(&str)) {
        self.due.clear();
        pass(&self.held);
        self.held.clear();
    }

    fn predict(&mut self, byte: u8, modes: &Modes, echo: &mut Vec<u8>) {
        let is = |key| key != 0 && byte == key;
        if modes.flow.into_iter().any(is) {
        } else if is(modes.end_of_file) {
            self.line.clear();
        } else if is(modes.erase) {
            self.rub_out(modes, echo);
        } else if is(modes.erase_line) {
            while self.rub_out(modes, echo) {}
        } else if is(modes.erase_word) {
            for in_word in [false, true] {
                let is_word =
                    |&last: &u8| last.is_ascii_alphanumeric() || last == b'_' || last > 127;
                while self.line.last().map(is_word) == Some(in_word) {
                    self.rub_out(modes, echo);
                }
            }
        } else if modes.is_newline(byte) && (modes.canonical || byte == b'\r') {
            self.line.clear();
            echo.push(b'\n');
        } else {
            echo.extend(shown(byte, modes));
            // The driver passes a line on before it gets this long.
            if modes.canonical && self.line.len() < 4096 {
                self.line.push(byte);
            }
        }
    }

    /// Erases the line's last character, if it has one.
    fn rub_out(&mut self, modes: &Modes, echo: &mut Vec<u8>) -> bool {
        let start = self.line.iter().rposition(|byte| byte & 0xc0 != 0x80);
        if let Some(first) = start
            .map(|start| self.line[start])
            .filter(|&first| first != b'\t')
        {
            echo.extend(RUB_OUT.repeat(shown(first, modes).count()));
        }
        self.line.truncate(start.unwrap_or(0));
        start.is_some()
    }

    fn expect(&mut self, echo: &[u8], is_signal: bool) {
        let text = self.decoder.decode(echo).into_owned();
        if !text.is_empty() {
            self.due.push_back(Echo { text, is_signal });
            self.passed = 0;
        }
    }

    /// The echoes that may come next: the oldest, and a signal's if that has wiped it out.
    fn candidates(&self) -> impl Iterator<Item = (usize, &Echo)> {
        let all = || self.due.iter().enumerate();
        all()
            .take(1)
            .chain(all().skip(1).take(16).find(|(_, echo)| echo.is_signal))
    }

    fn find_next(&self, text: &str) -> Option<(usize, usize)> {
        let found = self
            .candidates()
            .filter_map(|(index, echo)| Some((index, text.find(&echo.text)?)));
        found.min_by_key(|&(_, at)| at)
    }
}

/// What one byte is echoed as, once flattened.
fn shown(byte: u8, modes: &Modes) -> impl Iterator<Item = u8> + use<> {
    let shown = match byte {
        _ if byte == b'\t' || !byte.is_ascii_control() => [Some(byte), None],
        _ if modes.echo_carets => [Some(b'^'), Some(byte ^ 0x40)],
        b'\n' | 0x08 => [Some(byte), None],
        _ => [None, None],
    };
    shown.into_iter().flatten()
}

/// The length of the longest end of `text` that `echo` begins with.
fn overlap(text: &str, echo: &str) -> usize {
    let (text, echo) = (text.as_bytes(), echo.as_bytes());
    let tail = &text[text.len().saturating_sub(echo.len())..];
    let start = memchr::memchr_iter(echo[0], tail).find(|&at| echo.starts_with(&tail[at..]));
    start.map_or(0, |start| tail.len() - start)
}
