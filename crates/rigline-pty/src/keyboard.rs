//! Types queued input in pieces that the line discipline neither cuts nor jumbles.

use std::collections::VecDeque;

use rustix::io::Errno;

use crate::device::Master;
use crate::readiness::Goal;
use crate::{Event, Modes, Refusal, RequestId};

/// The kernel silently drops what a canonical line has beyond this.
const LINE_LIMIT: usize = 4095;

/// Input that is due, in order.
#[derive(Default)]
pub(crate) struct Keyboard {
    queue: VecDeque<Input>,
    /// The length of the unfinished line that the kernel holds.
    column: usize,
    hold: Option<Hold>,
}

/// Why queued input is not being typed.
#[derive(Clone, Copy)]
pub(crate) enum Hold {
    /// The kernel's buffer is full.
    Full,
    /// The program must deal with the last piece first.
    Until(Goal),
}

struct Input {
    id: RequestId,
    bytes: Vec<u8>,
    typed: usize,
}

impl Keyboard {
    pub fn push(&mut self, id: RequestId, bytes: Vec<u8>) {
        self.queue.push_back(Input {
            id,
            bytes,
            typed: 0,
        });
    }

    pub fn withdraw(&mut self, id: RequestId) {
        if self.queue.front().is_some_and(|input| input.id == id) {
            self.release();
        }
        self.queue.retain(|input| input.id != id);
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn is_mid_line(&self) -> bool {
        self.column > 0
    }

    pub fn hold(&self) -> Option<Hold> {
        self.hold
    }

    pub fn release(&mut self) {
        self.hold = None;
    }

    /// Types as much as may be typed now, and says whether anything happened.
    pub fn type_into(&mut self, master: &Master, events: &mut Vec<Event>) -> bool {
        if let Some(Hold::Full) = self.hold {
            self.release();
        }
        let before = events.len();
        while self.hold.is_none()
            && let Some(mut input) = self.queue.pop_front()
        {
            let id = input.id;
            match self.type_piece(&mut input, master, events) {
                Err(why) => events.push(Event::Refused { id, why }),
                Ok(_) if input.typed == input.bytes.len() => events.push(Event::Done { id }),
                Ok(hold) => {
                    self.hold = hold;
                    self.queue.push_front(input);
                }
            }
        }
        events.len() > before
    }

    fn type_piece(
        &mut self,
        input: &mut Input,
        master: &Master,
        events: &mut Vec<Event>,
    ) -> Result<Option<Hold>, Refusal> {
        let rest = &input.bytes[input.typed..];
        if rest.is_empty() {
            return Ok(None);
        }
        let modes = master.modes().map_err(write_failed)?;
        let (length, overflows) = next_piece(rest, self.column, &modes);
        if overflows && modes.end_of_file == 0 {
            return Err(Refusal::LineTooLong);
        }
        let typed = &rest[..write(master, &rest[..length])?];
        if !typed.is_empty() {
            input.typed += typed.len();
            self.column = typed
                .iter()
                .fold(self.column, |at, &byte| step(at, byte, &modes));
            events.push(Event::Typed {
                bytes: typed.to_vec(),
                modes: Some(modes),
            });
        }
        if typed.len() < length {
            return Ok(Some(Hold::Full));
        }
        if !overflows {
            // The kernel weaves the echo of the next line into the program's answer to this one.
            return Ok(modes.echo.then_some(Hold::Until(Goal::Calm)));
        }
        // After some text, the end-of-file key hands that text over and is not itself seen.
        if write(master, &[modes.end_of_file])? == 0 {
            return Ok(Some(Hold::Full));
        }
        self.column = 0;
        Ok(Some(Hold::Until(Goal::Consumed)))
    }
}

/// How much of `bytes` to type in one go, and whether the kernel's line is full after it.
fn next_piece(bytes: &[u8], mut column: usize, modes: &Modes) -> (usize, bool) {
    for (index, &byte) in bytes.iter().enumerate() {
        column = step(column, byte, modes);
        if column > LINE_LIMIT {
            return (cut_between_characters(bytes, index), true);
        }
        let is_long = index >= LINE_LIMIT && (column == 0 || !modes.canonical);
        if is_long || (modes.echo && modes.is_newline(byte)) {
            return (index + 1, false);
        }
    }
    (bytes.len(), false)
}

/// Where to cut input, at or just before `limit`, so that a UTF-8 character stays whole. Other
/// output could otherwise land inside its echo.
pub fn cut_between_characters(bytes: &[u8], limit: usize) -> usize {
    let limit = limit.min(bytes.len());
    let is_boundary = |&at: &usize| bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (limit.saturating_sub(3)..=limit)
        .rev()
        .find(is_boundary)
        .unwrap_or(limit)
}

/// The length of the kernel's unfinished line after one more byte.
fn step(column: usize, byte: u8, modes: &Modes) -> usize {
    let is = |key| key != 0 && byte == key;
    let ends_line = modes.is_newline(byte) || modes.is_signal(byte);
    if !modes.canonical || ends_line || is(modes.end_of_file) || is(modes.erase_line) {
        0
    } else if is(modes.erase) {
        column.saturating_sub(1)
    } else {
        column + 1
    }
}

fn write(master: &Master, bytes: &[u8]) -> Result<usize, Refusal> {
    match rustix::io::write(&master.fd, bytes) {
        Err(Errno::AGAIN | Errno::INTR) => Ok(0),
        other => other.map_err(write_failed),
    }
}

fn write_failed(error: Errno) -> Refusal {
    Refusal::Write(error.to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]
        #[test]
        fn pieces_fit_the_kernels_line_and_keep_characters_whole(
            lines in prop::collection::vec(("[a€é]{1,3}", 0..4000usize), 1..4),
            echo: bool,
        ) {
            let text: String = lines.iter().map(|(unit, n)| unit.repeat(*n) + "\r").collect();
            let modes = Modes { echo, ..Modes::COOKED };
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let (length, overflows) = next_piece(rest.as_bytes(), 0, &modes);
                let piece;
                (piece, rest) = rest.split_at(length);
                prop_assert!(piece.split('\r').all(|line| line.len() <= LINE_LIMIT));
                // The end-of-file key on an empty line would end the program's input.
                prop_assert_eq!(overflows, !piece.ends_with('\r'));
            }
        }
    }
}
