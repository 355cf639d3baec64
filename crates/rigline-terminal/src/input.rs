//! Typing, and waiting for the program to want it.

use rigline_pty::cut_between_characters;
use std::time::Duration;

use rigline_wait::Deadline;

use crate::shared::{Halt, Wait};
use crate::state::{LARGEST_INPUT, State};
use crate::{Certainty, Chord, End, Error, Exit, Terminal, View, When};

pub(crate) const READY: &str = "the program to ask for input";
const TAKEN: &str = "the program to take its input";

/// The silence that follows Escape, and the longest wait for the program to take that key.
const AFTER_ESCAPE: Duration = Duration::from_millis(110);
const ESCAPE_PATIENCE: Duration = Duration::from_secs(2);

/// The longest that keys wait for a program to listen.
const LISTENING_PATIENCE: Duration = Duration::from_secs(5);

/// The keys that are meant for a program that is busy.
const URGENT_KEYS: [&str; 5] = ["ctrl-c", "ctrl-z", "ctrl-\\", "ctrl-s", "ctrl-q"];

impl Terminal {
    /// Waits until the program asks for input, then types the text and Enter. If the deadline
    /// passes first, the line is never typed.
    pub fn send_line(&self, text: &str, deadline: &Deadline) -> Result<(), Error> {
        self.send_when(When::Waiting, [text, "\r"].concat(), deadline)
    }

    /// Types the text and Enter at once.
    pub fn send_line_now(&self, text: &str, deadline: &Deadline) -> Result<(), Error> {
        self.send([text, "\r"].concat(), deadline)
    }

    /// Types bytes at once. It blocks only while the terminal can hold no more input, and before
    /// Ctrl-C, Ctrl-Z or Ctrl-\ until the program has [settled](When::Settled).
    pub fn send(&self, bytes: impl AsRef<[u8]>, deadline: &Deadline) -> Result<(), Error> {
        let is_signal = matches!(bytes.as_ref().first(), Some(0x03 | 0x1a | 0x1c));
        self.send_when(
            if is_signal { When::Settled } else { When::Now },
            bytes,
            deadline,
        )
    }

    /// Types text at once, with Enter for each line end.
    pub fn type_text(&self, text: &str, deadline: &Deadline) -> Result<(), Error> {
        self.send(text.replace("\r\n", "\r").replace('\n', "\r"), deadline)
    }

    /// Presses keys, as [`Terminal::send`] types bytes.
    pub fn press(&self, chord: &Chord, deadline: &Deadline) -> Result<(), Error> {
        let bytes = self.shared.state.lock().vt.encode(chord);
        self.send(&bytes, deadline)?;
        if bytes == b"\x1b" {
            // A program tells Escape from the start of another key only by the silence after it.
            let patience = deadline.cancel().deadline(ESCAPE_PATIENCE);
            let taken = || drop(self.send_when(When::Listening, [], &patience));
            taken();
            std::thread::sleep(AFTER_ESCAPE);
            taken();
        }
        Ok(())
    }

    /// Gives the program a while to listen: one that is still starting may throw away what was typed
    /// early, and one that never reads should get its keys all the same.
    pub fn let_listen(&self, deadline: &Deadline) {
        let patience = LISTENING_PATIENCE.min(deadline.remaining() / 2);
        let _ = self.send_when(When::Listening, [], &deadline.cancel().deadline(patience));
    }

    /// Presses keys after [`Terminal::let_listen`], unless they are meant for a busy program.
    pub fn press_patiently(&self, chord: &Chord, deadline: &Deadline) -> Result<(), Error> {
        if !(URGENT_KEYS.iter()).any(|urgent| urgent.parse().as_ref() == Ok(chord)) {
            self.let_listen(deadline);
        }
        self.press(chord, deadline)
    }

    /// Presses keys when the moment has come.
    pub fn press_when(&self, when: When, chord: &Chord, deadline: &Deadline) -> Result<(), Error> {
        let mut wait = self.shared.wait();
        if when != When::Now {
            // What a key sends depends on modes that the program sets before it reads.
            wait.type_bytes(when, &[], deadline, |_| {})?;
        }
        let bytes = wait.state.vt.encode(chord);
        wait.type_bytes(When::Now, &bytes, deadline, |_| {})
            .map(drop)
    }

    /// Types bytes when the moment has come.
    pub fn send_when(
        &self,
        when: When,
        bytes: impl AsRef<[u8]>,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let mut wait = self.shared.wait();
        let (mut when, mut rest) = (when, bytes.as_ref());
        loop {
            let (piece, later) = rest.split_at(cut_between_characters(rest, LARGEST_INPUT));
            wait.type_bytes(when, piece, deadline, |_| {})?;
            if later.is_empty() {
                return Ok(());
            }
            (when, rest) = (When::Now, later);
        }
    }

    /// Waits until the program is blocked on the terminal, with all its input taken and all its
    /// output collected.
    pub fn wait_for_input(&self, deadline: &Deadline) -> Result<Certainty, Error> {
        self.shared
            .wait()
            .type_bytes(When::Waiting, &[], deadline, |_| {})
    }

    /// Waits for a moment, and hands `sink` all of the text view until then, however much it is.
    /// That text is consumed, even if the wait fails. With it comes the number of bytes that were
    /// dropped before it, which is 0 unless a flood went unread. `sink` must not use the terminal.
    pub fn read_until(
        &self,
        when: When,
        deadline: &Deadline,
        mut sink: impl FnMut(&str, u64),
    ) -> Result<Certainty, Error> {
        self.shared.wait().type_bytes(when, &[], deadline, |state| {
            let stream = state.vt.stream(View::Text);
            let dropped = stream.dropped();
            sink(stream.take_all(), dropped);
        })
    }

    /// Waits until the program has ended and all its output is collected.
    pub fn wait_for_exit(&self, deadline: &Deadline) -> Result<Exit, Error> {
        let mut wait = self.shared.wait();
        loop {
            match wait.pause(deadline) {
                Ok(()) => {}
                Err(Halt::Ended(End::Exited(exit))) => return Ok(exit),
                Err(halt) => return Err(wait.error(halt, "the program to exit", "")),
            }
        }
    }
}

impl Wait<'_> {
    /// Makes one request and waits for its end. `look` sees every change of the state.
    fn type_bytes(
        &mut self,
        when: When,
        bytes: &[u8],
        deadline: &Deadline,
        mut look: impl FnMut(&mut State),
    ) -> Result<Certainty, Error> {
        self.forget_request();
        if self.state.end.is_none() {
            self.request = Some(self.state.request(bytes, when));
        }
        loop {
            look(&mut self.state);
            if let Some(outcome) = self.request.and_then(|id| self.state.outcome(id)) {
                return Ok(outcome?);
            }
            if let Err(halt) = self.pause(deadline) {
                return Err(self.error(halt, if when == When::Now { TAKEN } else { READY }, ""));
            }
        }
    }

    /// Whether the program has been seen waiting for input since this was last true. The first
    /// call asks.
    pub(crate) fn has_settled(&mut self) -> bool {
        let Some(id) = self.request else {
            if self.state.end.is_none() {
                self.request = Some(self.state.request(&[], When::Waiting));
            }
            return false;
        };
        let has_settled = self.state.outcome(id).is_some();
        if has_settled {
            self.forget_request();
        }
        has_settled
    }
}
