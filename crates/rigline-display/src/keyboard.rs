//! Sends keys as fast as the guest takes them.
//!
//! Three buffers drop keys when they are full. QEMU's PS/2 keyboard holds 16 bytes and the BIOS 15
//! keys; both can be looked into. A display server's queue cannot, so the screen's echo stands in.
//! A key's release travels with its press, so that the guest has no time to repeat it.

use std::time::{Duration, Instant};

use rigline_wait::{Deadline, Stop};

use crate::{Chord, Display, DisplayError};

/// Reads the keyboard controller's status, which changes nothing in the guest.
const CONTROLLER_STATUS: &str = "i /b 0x64";
const BYTE_WAITING: u16 = 1;
const NO_CONTROLLER: u16 = 0xff;

/// Reads where the BIOS takes its next key from, and where it puts the next.
const BIOS_RING: &str = "xp /2hx 0x41a";
const BIOS_RING_PLACES: std::ops::Range<u16> = 0x1e..0x3e;
const MOST_KEYS_IN_BIOS_RING: u16 = 6;

/// A ring that has room at one look has room for this many keys, also if the look came late.
const KEYS_PER_BIOS_LOOK: usize = 4;

/// After so long a pause an operating system may have taken over, and left the ring full for good.
const BIOS_MEMORY: Duration = Duration::from_secs(1);

/// The least time from one key to the next, and between two looks at a full buffer.
const REST: Duration = Duration::from_millis(1);

/// So many presses and releases may be sent before the screen must change. Linux queues about 21
/// for a display server.
const UNECHOED_TRANSITIONS: usize = 16;

/// If no echo comes in this time, the guest is taken to show none, as at a password prompt.
const ECHO_PATIENCE: Duration = Duration::from_millis(250);

/// The time from one key to the next while there is no echo to go by.
const BLIND_PERIOD: Duration = Duration::from_millis(8);

/// What is remembered of the guest from one key to the next.
#[derive(Default)]
pub(crate) struct Keyboard {
    /// The end of the BIOS's ring at the last look. Only if it has moved is the BIOS in charge.
    bios_tail: Option<u16>,
    keys_sent: usize,
    last_sent: Option<Instant>,
}

/// Holds typing back while the screen shows no sign of it.
#[derive(Default)]
struct Echo {
    version: u64,
    unechoed: usize,
    /// When the last key was let go.
    released: Option<Instant>,
}

impl Display {
    /// Presses and releases a [`Chord`], such as `enter` or `ctrl-alt-del`.
    pub fn press(&self, chord: &str, deadline: &Deadline) -> Result<(), DisplayError> {
        self.send_chords(&[chord.parse()?], deadline, |_| Ok(()))
    }

    /// Types printable ASCII, `\n` and `\t` on a US layout, as fast as the guest takes it. If any
    /// character cannot be typed, none is.
    ///
    /// The deadline only limits waiting for a guest that has stopped reading, and its limit holds
    /// for each key, so a long text needs no longer deadline.
    pub fn type_text(&self, text: &str, deadline: &Deadline) -> Result<(), DisplayError> {
        let mut echo = Echo::default();
        self.send_chords(&chords(text)?, deadline, |chord| {
            echo.pace(self, chord, deadline)
        })
    }

    /// Like [`Display::type_text`], but with at least `delay` between two characters.
    pub fn type_text_paced(
        &self,
        text: &str,
        delay: Duration,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        self.send_chords(&chords(text)?, deadline, |_| {
            Ok(deadline.cancel().sleep(delay)?)
        })
    }

    /// `pause` comes before each chord but the first.
    fn send_chords(
        &self,
        chords: &[Chord],
        deadline: &Deadline,
        mut pause: impl FnMut(&Chord) -> Result<(), DisplayError>,
    ) -> Result<(), DisplayError> {
        let mut keyboard = self.keyboard.lock();
        if keyboard
            .last_sent
            .is_some_and(|then| then.elapsed() > BIOS_MEMORY)
        {
            *keyboard = Keyboard::default();
        }
        for (sent, chord) in chords.iter().enumerate() {
            if sent > 0 {
                pause(chord)?;
            }
            let deadline = deadline.cancel().deadline(deadline.limit());
            while !keyboard.has_room(self, &deadline)? {
                match deadline.slice() {
                    Ok(_) => deadline.cancel().sleep(REST)?,
                    Err(Stop::TimedOut(limit)) => {
                        return Err(DisplayError::KeysNotTaken {
                            sent,
                            total: chords.len(),
                            limit,
                        });
                    }
                    Err(stop) => return Err(stop.into()),
                }
            }
            self.link.send(&chord.messages(), &deadline)?;
            keyboard.keys_sent += 1;
            keyboard.last_sent = Some(Instant::now());
        }
        Ok(())
    }
}

fn chords(text: &str) -> Result<Vec<Chord>, DisplayError> {
    Ok(text.chars().map(Chord::typing).collect::<Result<_, _>>()?)
}

impl Keyboard {
    /// A machine that lacks a buffer gives no numbers for it, and so is not held back by it.
    fn has_room(&mut self, display: &Display, deadline: &Deadline) -> Result<bool, DisplayError> {
        let look = |command| {
            display
                .link
                .monitor(command, deadline)
                .map(|reply| numbers(&reply))
        };
        if matches!(look(CONTROLLER_STATUS)?[..], [status] if status != NO_CONTROLLER && status & BYTE_WAITING != 0)
        {
            return Ok(false);
        }
        if self.keys_sent.is_multiple_of(KEYS_PER_BIOS_LOOK)
            && let [head, tail] = look(BIOS_RING)?[..]
            && [head, tail]
                .iter()
                .all(|place| BIOS_RING_PLACES.contains(place))
        {
            let size = BIOS_RING_PLACES.len() as u16;
            let keys = (tail + size - head) % size / 2;
            if keys >= MOST_KEYS_IN_BIOS_RING && self.bios_tail.is_some_and(|last| last != tail) {
                return Ok(false);
            }
            self.bios_tail = Some(tail);
        }
        Ok(true)
    }
}

/// The values in a reply such as `portb[0x0064] = 0x1c` or `000000000000041a: 0x001e 0x0020`.
fn numbers(reply: &str) -> Vec<u16> {
    let number = |word: &str| u16::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    reply
        .split_whitespace()
        .skip(1)
        .filter_map(number)
        .collect()
}

impl Echo {
    fn pace(
        &mut self,
        display: &Display,
        next: &Chord,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let has_waited = self.unechoed > UNECHOED_TRANSITIONS;
        self.unechoed += next.transitions();
        if self.unechoed > UNECHOED_TRANSITIONS && !has_waited {
            match display
                .link
                .wait_for_change(self.version, &deadline.cancel().deadline(ECHO_PATIENCE))
            {
                Ok(()) | Err(DisplayError::Stopped(Stop::TimedOut(_))) => {}
                Err(error) => return Err(error),
            }
        }
        let version = display.link.version();
        if version != self.version {
            (self.version, self.unechoed) = (version, next.transitions());
        }
        let period = if self.unechoed > UNECHOED_TRANSITIONS {
            BLIND_PERIOD
        } else {
            REST
        };
        deadline.cancel().sleep(
            period.saturating_sub(self.released.map_or(Duration::ZERO, |then| then.elapsed())),
        )?;
        self.released = Some(Instant::now());
        Ok(())
    }
}
