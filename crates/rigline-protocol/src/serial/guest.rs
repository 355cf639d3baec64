//! The end that answers.

use std::time::Duration;

use super::packet::{Decoder, encode, kind};
use super::{Dialect, MAX_BODY};

/// How soon a guest calls again when the host has not reacted.
pub const CALL_INTERVAL: Duration = Duration::from_millis(250);

/// The guest's end of a line.
pub struct Guest {
    /// Bytes to put on the line.
    pub outgoing: Vec<u8>,
    dialect: Dialect,
    decoder: Decoder,
    number: u32,
    reply: Vec<u8>,
    is_greeted: bool,
}

impl Guest {
    /// `number` must differ from one start to the next, since that is how the host notices one.
    pub fn new(dialect: Dialect, number: u32) -> Self {
        Self {
            outgoing: Vec::new(),
            dialect,
            decoder: Decoder::default(),
            number,
            reply: Vec::new(),
            is_greeted: false,
        }
    }

    /// Whether a host has spoken. Until one has, the guest must keep calling.
    pub fn is_greeted(&self) -> bool {
        self.is_greeted
    }

    /// Asks the host for an exchange.
    pub fn call(&mut self) {
        encode(kind::CALL, 0, &[], &mut self.outgoing);
    }

    /// Takes bytes off the line. `exchange` is given each request once, with room for the reply,
    /// and says how much of that it has filled.
    pub fn receive<E>(
        &mut self,
        bytes: &[u8],
        mut exchange: impl FnMut(&[u8], &mut [u8]) -> Result<usize, E>,
    ) -> Result<(), E> {
        for packet in bytes.iter().filter_map(|byte| self.decoder.push(*byte)) {
            if packet.kind == kind::ASK_STATUS {
                self.is_greeted = true;
                let status = [&self.number.to_le_bytes()[..], &[self.dialect as u8]].concat();
                encode(kind::STATUS, packet.number, &status, &mut self.outgoing);
            } else if packet.kind == kind::REQUEST {
                if packet.number == self.number.wrapping_add(1) {
                    let mut room = [0; MAX_BODY];
                    let length = exchange(&packet.body, &mut room)?;
                    (self.number, self.reply) = (packet.number, room[..length].to_vec());
                }
                if packet.number == self.number {
                    encode(kind::REPLY, self.number, &self.reply, &mut self.outgoing);
                }
            }
        }
        Ok(())
    }
}
