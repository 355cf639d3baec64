//! Notices output that may be a terminal query.
//!
//! A program that asks where the cursor is blocks on the terminal just as one that shows a prompt.
//! The answer comes from the emulator, which may be a round trip away, and a line typed before it
//! would be taken for the answer.

use std::time::{Duration, Instant};

/// How long to hold input for an emulator that never confirms, as after a restored snapshot.
const PATIENCE: Duration = Duration::from_secs(2);
const ESCAPE: u8 = 0x1b;

#[derive(Default)]
pub(crate) struct Queries {
    state: State,
    was_asked: bool,
    held_until: Option<Instant>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum State {
    #[default]
    Text,
    Escape,
    Control,
    OperatingSystem,
}

impl Queries {
    pub fn scan(&mut self, output: &[u8]) {
        if self.state == State::Text && !output.contains(&ESCAPE) {
            return;
        }
        for &byte in output {
            self.state = match (self.state, byte) {
                (_, ESCAPE) => State::Escape,
                (State::Escape, b'[') => State::Control,
                (State::Escape, b']') => State::OperatingSystem,
                (State::Escape, b'Z')
                | (State::Control, b'c' | b'n' | b'p' | b't' | b'u')
                | (State::OperatingSystem, b'?') => {
                    self.was_asked = true;
                    State::Text
                }
                (State::Control, ..0x40) | (State::OperatingSystem, 0x20..) => self.state,
                _ => State::Text,
            };
        }
    }

    /// Starts to hold input, if a query came since the last hold.
    pub fn hold_if_asked(&mut self) -> bool {
        let was_asked = std::mem::take(&mut self.was_asked);
        self.held_until = was_asked.then(|| Instant::now() + PATIENCE);
        was_asked
    }

    pub fn answered(&mut self) {
        self.held_until = None;
    }

    pub fn is_holding(&self) -> bool {
        self.held_until().is_some()
    }

    pub fn held_until(&self) -> Option<Instant> {
        self.held_until.filter(|&until| Instant::now() < until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asks(output: &str) -> bool {
        let mut queries = Queries::default();
        output
            .as_bytes()
            .chunks(1)
            .for_each(|byte| queries.scan(byte));
        queries.hold_if_asked()
    }

    #[test]
    fn queries_are_told_from_what_prompts_print() {
        for query in [
            "\x1b[6n",
            "\x1b[>c",
            "\x1b]11;?\x07",
            "\x1b[18t",
            "\x1b[?2026$p",
        ] {
            assert!(asks(query), "{query:?}");
        }
        for prompt in [
            "\x1b[?2004h$ ",
            "\x1b]0;title\x07what? ",
            "\x1b[1;32mcount\x1b[0m",
        ] {
            assert!(!asks(prompt), "{prompt:?}");
        }
    }
}
