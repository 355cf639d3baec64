//! The end that asks.

use std::collections::VecDeque;
use std::time::Duration;

use super::packet::{Decoder, Packet, encode, kind};
use super::{Dialect, MAX_BODY};

/// Asking too soon costs only a dozen bytes, so the wait needs no tuning to the line's speed.
const FIRST_PATIENCE: Duration = Duration::from_millis(40);
const LONGEST_PATIENCE: Duration = Duration::from_secs(1);

/// The host's end of a line. It says nothing until the guest calls or [`Host::probe`] is used,
/// since a firmware or a boot loader would take its packets for keys.
pub struct Host {
    /// Bytes to put on the line.
    pub outgoing: Vec<u8>,
    /// Bytes for the guest, which [`Host::ask`] sends.
    pub unsent: VecDeque<u8>,
    decoder: Decoder,
    state: State,
    dialect: Option<Dialect>,
    /// That of the last exchange that was completed.
    number: u32,
    /// Changes with each request that is sent, so a status that bears it is newer than that request.
    nonce: u32,
    is_called: bool,
    patience: Duration,
}

enum State {
    Listening,
    Greeting,
    Idle,
    Asking(Vec<u8>),
}

/// The guest's end has started afresh. What it had been sent may or may not have been acted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the agent on the serial port has started afresh; restart the machine")]
pub struct Restarted;

impl Host {
    /// `nonce` must be random, since a saved guest may still answer an earlier host.
    pub fn new(nonce: u32) -> Self {
        Self {
            outgoing: Vec::new(),
            unsent: VecDeque::new(),
            decoder: Decoder::default(),
            state: State::Listening,
            dialect: None,
            number: 0,
            nonce,
            is_called: false,
            patience: FIRST_PATIENCE,
        }
    }

    /// What the guest speaks, once it has said.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// While an answer is due: how long after sending it is time for [`Host::probe`].
    pub fn patience(&self) -> Option<Duration> {
        matches!(self.state, State::Greeting | State::Asking(_)).then_some(self.patience)
    }

    /// Asks the guest where it stands.
    pub fn probe(&mut self) {
        if let State::Listening = self.state {
            self.state = State::Greeting;
        }
        encode(kind::ASK_STATUS, self.nonce, &[], &mut self.outgoing);
        self.patience = LONGEST_PATIENCE.min(2 * self.patience);
    }

    /// Starts an exchange, if none is under way and there is something to send or, given room, to
    /// fetch.
    pub fn ask(&mut self, has_room: bool) {
        let is_wanted = !self.unsent.is_empty() || (self.is_called && has_room);
        if is_wanted && matches!(self.state, State::Idle) {
            let length = self.unsent.len().min(MAX_BODY);
            self.state = State::Asking(self.unsent.drain(..length).collect());
            self.is_called = false;
            self.send_request();
        }
    }

    /// Takes bytes off the line, and gives those of the guest's stream that they complete.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Vec<u8>, Restarted> {
        let mut delivered = Vec::new();
        for byte in bytes {
            if let Some(packet) = self.decoder.push(*byte) {
                self.take(packet, &mut delivered)?;
            }
        }
        Ok(delivered)
    }

    fn take(&mut self, packet: Packet, delivered: &mut Vec<u8>) -> Result<(), Restarted> {
        let next = self.number.wrapping_add(1);
        match (packet.kind, &self.state) {
            (kind::CALL, State::Listening) => self.probe(),
            (kind::CALL, _) => self.is_called = true,
            (kind::REPLY, State::Asking(_)) if packet.number == next => {
                delivered.extend(packet.body);
                (self.number, self.state) = (next, State::Idle);
            }
            (kind::STATUS, state) if packet.number == self.nonce => {
                match (read_status(&packet.body), state) {
                    (Some((number, dialect)), State::Greeting) => {
                        (self.number, self.dialect) = (number, Some(dialect));
                        self.state = State::Idle;
                    }
                    (Some((number, _)), State::Asking(_)) => {
                        if number != self.number && number != next {
                            return Err(Restarted);
                        }
                        self.send_request();
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn send_request(&mut self) {
        if let State::Asking(body) = &self.state {
            let number = self.number.wrapping_add(1);
            encode(kind::REQUEST, number, body, &mut self.outgoing);
            (self.nonce, self.patience) = (self.nonce.wrapping_add(1), FIRST_PATIENCE);
        }
    }
}

fn read_status(body: &[u8]) -> Option<(u32, Dialect)> {
    let (number, rest) = body.split_first_chunk()?;
    let mut known = [Dialect::Frames, Dialect::HolyC].into_iter();
    let dialect = known.find(|dialect| rest == [*dialect as u8])?;
    Some((u32::from_le_bytes(*number), dialect))
}
