//! Splits output into text and whole escape sequences.
//!
//! The emulator is only ever given whole, short sequences. So its parser holds no state that a
//! snapshot would miss, and a sequence that never ends cannot fill memory.

/// Longer sequences are skipped.
const LONGEST_SEQUENCE: usize = 4096;
const ESCAPE: char = '\x1b';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// Characters, control characters among them, but no escape.
    Text(&'a str),
    /// One sequence, from its escape to its end.
    Sequence(&'a str),
}

#[derive(Clone, Default)]
pub(crate) struct Tokenizer {
    state: State,
    sequence: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    Escape,
    /// After `ESC [`.
    Control,
    /// After `ESC ]` and its kin, which carry free text.
    Payload,
}

impl Tokenizer {
    pub fn split(&mut self, mut input: &str, mut emit: impl FnMut(Token)) {
        while let Some(next) = input.chars().next() {
            let mut length = next.len_utf8();
            if next == ESCAPE {
                if self.state == State::Payload {
                    self.end_with("\x1b\\", &mut emit);
                }
                self.sequence.clear();
                self.sequence.push(ESCAPE);
                self.state = State::Escape;
            } else if self.state == State::Text {
                length = memchr::memchr(ESCAPE as u8, input.as_bytes()).unwrap_or(input.len());
                emit(Token::Text(&input[..length]));
            } else {
                self.continue_sequence(next, &input[..length], &mut emit);
            }
            input = &input[length..];
        }
    }

    fn continue_sequence(&mut self, next: char, text: &str, emit: &mut impl FnMut(Token)) {
        let is_second = self.sequence.len() == 1;
        self.state = match (self.state, next) {
            (_, '\x18' | '\x1a') => State::Text,
            (State::Payload, '\x07') => return self.end_with(text, emit),
            // Stray binary output must not hide everything after it, so a line's end ends a payload.
            (State::Payload, '\n') | (State::Escape | State::Control, '\u{80}'..) => {
                self.state = State::Text;
                return emit(Token::Text(text));
            }
            (State::Payload, _) => State::Payload,
            (_, ..' ' | '\x7f') => return emit(Token::Text(text)),
            (State::Escape, '[') if is_second => State::Control,
            (State::Escape, ']' | 'P' | 'X' | '^' | '_') if is_second => State::Payload,
            (State::Escape, ..'0') | (State::Control, ..'@') => self.state,
            _ => return self.end_with(text, emit),
        };
        if self.sequence.len() < LONGEST_SEQUENCE {
            self.sequence.push(next);
        }
    }

    fn end_with(&mut self, end: &str, emit: &mut impl FnMut(Token)) {
        if self.sequence.len() < LONGEST_SEQUENCE {
            self.sequence.push_str(end);
            emit(Token::Sequence(&self.sequence));
        }
        self.state = State::Text;
    }
}

/// The parameters and the final character of an `ESC [` sequence.
pub(crate) fn control_sequence(sequence: &str) -> Option<(&str, char)> {
    let mut rest = sequence.strip_prefix("\x1b[")?.chars();
    let last = rest.next_back()?;
    Some((rest.as_str(), last))
}

/// Where the first ASCII control character is that `is_wanted` accepts.
pub(crate) fn find_control(text: &str, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let is_hit = |byte: u8| byte.is_ascii_control() & is_wanted(byte);
    // A fold has no early exit, so it compiles to vector instructions.
    let is_clear = |block: &&[u8; 16]| !block.iter().fold(false, |hit, &byte| hit | is_hit(byte));
    let skipped = 16
        * text
            .as_bytes()
            .as_chunks()
            .0
            .iter()
            .take_while(is_clear)
            .count();
    text.as_bytes()[skipped..]
        .iter()
        .position(|&byte| is_hit(byte))
        .map(|at| skipped + at)
}
