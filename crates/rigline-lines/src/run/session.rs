//! Types into the program and follows it until it is ready for more.
//!
//! Each call returns with the program waiting for input or ended, and with all its output read.

use std::time::Duration;

use rigline_terminal::{Chord, End, Error, Exit, Terminal, When};
use rigline_wait::Deadline;

use crate::Options;
use crate::transcript::Transcript;

/// How long a program gets to obey a break before it is given another. It may have missed the
/// first, as a shell does that is between two commands.
const BREAK_AGAIN: Duration = Duration::from_secs(5);

pub(super) struct Session<'a> {
    pub terminal: &'a Terminal,
    pub options: &'a Options,
    pub transcript: Transcript<'a>,
    pub timeout: Option<Duration>,
    /// How many lines a timeout has broken off.
    pub timeouts: usize,
    /// What the next `RUN` delivers.
    pub keys: Vec<Chord>,
    pub first_prompt: String,
    pub prompt: String,
    pub exit: Option<Exit>,
    /// Whether anything was broken off since this was last cleared.
    pub was_broken: bool,
}

impl<'a> Session<'a> {
    pub fn new(terminal: &'a Terminal, options: &'a Options, transcript: Transcript<'a>) -> Self {
        Self {
            terminal,
            options,
            transcript,
            timeout: None,
            timeouts: 0,
            keys: Vec::new(),
            first_prompt: String::new(),
            prompt: String::new(),
            exit: None,
            was_broken: false,
        }
    }

    pub fn start(&mut self) -> Result<(), Error> {
        self.follow(&[], &self.patiently())?;
        self.first_prompt.clone_from(&self.prompt);
        Ok(())
    }

    pub fn enter(&mut self, line: &str) -> Result<(), Error> {
        self.type_line(line, &[])
    }

    pub fn run(&mut self, arguments: &str) -> Result<(), Error> {
        self.forget_trouble();
        let keys = std::mem::take(&mut self.keys);
        self.type_line(&format!("{}{arguments}", self.options.run_command), &keys)
    }

    pub fn press_break(&mut self) -> Result<(), Error> {
        self.was_broken |= !self.is_at_first_prompt();
        self.send_break()?;
        self.finish_line(&[])
    }

    /// Starts afresh for the next `PASS`.
    pub fn forget_trouble(&mut self) {
        self.was_broken = false;
        self.transcript.error = None;
    }

    /// Output that lacks its last line feed may stand before the prompt. But many a question ends
    /// in the same sign as a very short prompt, so such a prompt must stand alone.
    pub fn is_at_first_prompt(&self) -> bool {
        match self.first_prompt.trim() {
            "" | ">" | ":" | "?" => self.prompt.trim() == self.first_prompt.trim(),
            _ => self.prompt.ends_with(&self.first_prompt),
        }
    }

    fn type_line(&mut self, line: &str, keys: &[Chord]) -> Result<(), Error> {
        // The last call ended with the program waiting, so there is no need to ask again.
        self.terminal.send_line_now(line, &self.patiently())?;
        self.finish_line(keys)
    }

    fn finish_line(&mut self, keys: &[Chord]) -> Result<(), Error> {
        let limit = self.timeout.unwrap_or(self.options.patience);
        match self.follow(keys, &self.options.cancel.deadline(limit)) {
            Err(Error::TimedOut { .. }) if self.timeout.is_some() => self.break_off(),
            other => other,
        }
    }

    fn break_off(&mut self) -> Result<(), Error> {
        self.was_broken = true;
        self.timeouts += 1;
        let patience = self.patiently();
        loop {
            let attempt = self
                .options
                .cancel
                .deadline(BREAK_AGAIN.min(patience.remaining()));
            // A program that has just ended cannot be typed to, and following it finds that out.
            match self
                .send_break()
                .or_else(unless_exited)
                .and_then(|()| self.follow(&[], &attempt))
            {
                Err(Error::TimedOut { .. }) if !patience.remaining().is_zero() => {}
                Err(Error::TimedOut { mut miss, .. }) => {
                    miss.awaited = "the program to obey the break key".into();
                    return Err(Error::TimedOut {
                        limit: patience.limit(),
                        miss,
                    });
                }
                other => return other,
            }
        }
    }

    fn send_break(&self) -> Result<(), Error> {
        self.terminal.send_when(
            When::Now,
            [self.options.break_key.byte()],
            &self.patiently(),
        )
    }

    /// Hands over the keys, each once the last was taken, and reads until the program waits or ends.
    fn follow(&mut self, keys: &[Chord], deadline: &Deadline) -> Result<(), Error> {
        let pressed = keys.iter().try_for_each(|key| {
            self.read_until(When::Listening, deadline)?;
            self.terminal.press(key, deadline)
        });
        match pressed
            .or_else(unless_exited)
            .and_then(|()| self.read_until(When::Waiting, deadline))
        {
            Err(Error::Ended {
                end: End::Exited(exit),
                ..
            }) => self.exit = Some(exit),
            other => other?,
        }
        self.prompt = self.transcript.take_prompt();
        Ok(())
    }

    fn read_until(&mut self, when: When, deadline: &Deadline) -> Result<(), Error> {
        let read = self.terminal.read_until(when, deadline, |text, dropped| {
            self.transcript.is_incomplete |= dropped > 0;
            self.transcript.take(text);
        });
        read.map(drop)
    }

    fn patiently(&self) -> Deadline {
        self.options.cancel.deadline(self.options.patience)
    }
}

fn unless_exited(error: Error) -> Result<(), Error> {
    if matches!(
        error,
        Error::Ended {
            end: End::Exited(_),
            ..
        }
    ) {
        Ok(())
    } else {
        Err(error)
    }
}
