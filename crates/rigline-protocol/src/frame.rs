//! Frames to bytes and back. Data is read into and out of these buffers in place, because every
//! copy is slow in an emulated guest.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CHUNK, MAX_PAYLOAD};

const HEADER: usize = 9;

mod kind {
    pub const MESSAGE: u8 = b'M';
    pub const MAIN: u8 = b'D';
    pub const ERRORS: u8 = b'E';
    pub const CREDIT: u8 = b'C';
}

/// A channel's number. The host never uses one twice on a link.
pub type ChannelId = u32;

/// One decoded frame.
#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'a, Message> {
    /// The channel that it belongs to.
    pub channel: ChannelId,
    /// The payload's length on the wire, which flow control counts.
    pub length: usize,
    /// What it carries.
    pub payload: Payload<'a, Message>,
}

/// What a frame carries.
#[derive(Debug, PartialEq, Eq)]
pub enum Payload<'a, Message> {
    /// A request or a reply.
    Message(Message),
    /// Bytes of a stream.
    Data(Stream, &'a [u8]),
    /// Room for the other end to send more.
    Credit(u32),
}

/// Which of a channel's two byte streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard input or output, or a file's content.
    Main,
    /// Standard error.
    Errors,
}

/// The bytes on the link are not this protocol.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    /// A payload is past [`MAX_PAYLOAD`].
    #[error("a message of {0} bytes is past the limit of {MAX_PAYLOAD}")]
    TooLarge(usize),
    /// The header names no kind of frame.
    #[error("unknown kind of frame {0:#04x}")]
    UnknownKind(u8),
    /// The payload does not decode.
    #[error("a malformed message")]
    Malformed,
    /// The sender went on past its window.
    #[error("more data than was asked for")]
    Flood,
    /// The message has no meaning at this point.
    #[error("a message out of turn")]
    OutOfTurn,
}

/// Bytes that have arrived and are not yet decoded.
#[derive(Default)]
pub struct Inbox(Buffer);

impl Inbox {
    /// Takes in whatever one call of `read` gives.
    pub fn fill(&mut self, read: impl FnOnce(&mut [u8]) -> io::Result<usize>) -> io::Result<usize> {
        let count = read(self.0.spare(CHUNK + HEADER))?;
        self.0.end += count;
        Ok(count)
    }

    /// The next whole frame, if one has arrived.
    pub fn take<M: DeserializeOwned>(&mut self) -> Result<Option<Frame<'_, M>>, ProtocolError> {
        let Buffer { bytes, start, end } = &mut self.0;
        let Some((header, rest)) = bytes[*start..*end].split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let [a, b, c, d, e, f, g, h, kind] = *header;
        let channel = u32::from_le_bytes([a, b, c, d]);
        let length = u32::from_le_bytes([e, f, g, h]) as usize;
        if length > MAX_PAYLOAD {
            return Err(ProtocolError::TooLarge(length));
        }
        let Some(body) = rest.get(..length) else {
            return Ok(None);
        };
        *start += HEADER + length;
        let malformed = |_| ProtocolError::Malformed;
        let payload = match kind {
            kind::MESSAGE => Payload::Message(postcard::from_bytes(body).map_err(malformed)?),
            kind::CREDIT => Payload::Credit(postcard::from_bytes(body).map_err(malformed)?),
            kind::MAIN => Payload::Data(Stream::Main, body),
            kind::ERRORS => Payload::Data(Stream::Errors, body),
            other => return Err(ProtocolError::UnknownKind(other)),
        };
        Ok(Some(Frame {
            channel,
            length,
            payload,
        }))
    }
}

/// Frames that are encoded and not yet written.
#[derive(Default)]
pub struct Outbox(Buffer);

impl Outbox {
    /// Adds a message, and returns its payload's length.
    pub fn message(
        &mut self,
        channel: ChannelId,
        message: &impl Serialize,
    ) -> Result<usize, ProtocolError> {
        self.encode(channel, kind::MESSAGE, message)
    }

    /// Adds credit for the other end.
    pub fn credit(&mut self, channel: ChannelId, credit: u32) {
        let encoded = self.encode(channel, kind::CREDIT, &credit);
        encoded.expect("a number fits in a frame");
    }

    /// Adds the data that one call of `read` gives, at most `limit` bytes, unless it gives none.
    pub fn data(
        &mut self,
        channel: ChannelId,
        stream: Stream,
        limit: usize,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let length = read(self.body(limit.min(CHUNK)))?;
        if length > 0 {
            let kind = match stream {
                Stream::Main => kind::MAIN,
                Stream::Errors => kind::ERRORS,
            };
            self.commit(channel, kind, length);
        }
        Ok(length)
    }

    /// The bytes that wait to be written.
    pub fn pending(&self) -> &[u8] {
        &self.0.bytes[self.0.start..self.0.end]
    }

    /// Writes until everything is out, or `write` would block.
    pub fn flush(&mut self, mut write: impl FnMut(&[u8]) -> io::Result<usize>) -> io::Result<()> {
        while !self.pending().is_empty() {
            match write(self.pending()) {
                Ok(count) => self.0.start += count,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn encode(
        &mut self,
        channel: ChannelId,
        kind: u8,
        value: &impl Serialize,
    ) -> Result<usize, ProtocolError> {
        let encoded = postcard::to_stdvec(value).map_err(|_| ProtocolError::Malformed)?;
        if encoded.len() > MAX_PAYLOAD {
            return Err(ProtocolError::TooLarge(encoded.len()));
        }
        self.body(encoded.len()).copy_from_slice(&encoded);
        self.commit(channel, kind, encoded.len());
        Ok(encoded.len())
    }

    /// Room for the next frame's payload.
    fn body(&mut self, length: usize) -> &mut [u8] {
        &mut self.0.spare(HEADER + length)[HEADER..HEADER + length]
    }

    fn commit(&mut self, channel: ChannelId, kind: u8, length: usize) {
        let wire_length = u32::try_from(length).expect("payloads are bounded");
        let header = &mut self.0.bytes[self.0.end..];
        header[..4].copy_from_slice(&channel.to_le_bytes());
        header[4..8].copy_from_slice(&wire_length.to_le_bytes());
        header[8] = kind;
        self.0.end += HEADER + length;
    }
}

/// A queue of bytes whose storage is initialised once and then reused.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Buffer {
    /// At least `wanted` bytes after the queue's end.
    fn spare(&mut self, wanted: usize) -> &mut [u8] {
        let queued = self.end - self.start;
        let is_short = self.bytes.len() - self.end < wanted;
        // Moving only when far more was consumed than remains keeps the cost of moves negligible.
        if queued == 0 || (is_short && self.start >= 4 * queued) {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, queued);
        }
        if self.bytes.len() < self.end + wanted {
            let mut grown = vec![0; 2 * (self.end + wanted)];
            grown[self.start..self.end].copy_from_slice(&self.bytes[self.start..self.end]);
            self.bytes = grown;
        }
        &mut self.bytes[self.end..]
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::ToHost;

    proptest! {
        #[test]
        fn frames_survive_any_cutting_of_the_stream(
            sent in vec((any::<u32>(), 0..3_u8, ".{1,40}"), 0..30),
            cut in 1..100_usize,
        ) {
            let mut outbox = Outbox::default();
            for (channel, form, text) in &sent {
                let mut bytes = text.as_bytes();
                match form {
                    0 => drop(outbox.message(*channel, text).unwrap()),
                    1 => drop(outbox.data(*channel, Stream::Errors, 999, |to| bytes.read(to))),
                    _ => outbox.credit(*channel, !channel),
                }
            }
            let mut expected = sent.iter();
            let mut inbox = Inbox::default();
            for mut piece in outbox.pending().chunks(cut) {
                inbox.fill(|to| piece.read(to)).unwrap();
                while let Some(frame) = inbox.take::<String>().unwrap() {
                    let (channel, form, text) = expected.next().unwrap();
                    let payload = match form {
                        0 => Payload::Message(text.clone()),
                        1 => Payload::Data(Stream::Errors, text.as_bytes()),
                        _ => Payload::Credit(!channel),
                    };
                    prop_assert_eq!((frame.channel, frame.payload), (*channel, payload));
                }
            }
            prop_assert_eq!(expected.next(), None);
        }

        #[test]
        fn a_garbled_message_is_an_error_or_a_message(body in vec(0..12_u8, 0..40)) {
            let length = u32::try_from(body.len()).unwrap().to_le_bytes();
            let frame = [&[0; 4], &length[..], &[kind::MESSAGE], &body].concat();
            let mut inbox = Inbox::default();
            inbox.fill(|to| frame.as_slice().read(to)).unwrap();
            let decoded = inbox.take::<ToHost>();
            prop_assert!(matches!(decoded, Ok(Some(_)) | Err(ProtocolError::Malformed)));
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        let mut inbox = Inbox::default();
        inbox.fill(|to| [0xff; HEADER].as_slice().read(to)).unwrap();
        let too_large = ProtocolError::TooLarge(u32::MAX as usize);
        assert_eq!(inbox.take::<ToHost>(), Err(too_large));
    }

    #[test]
    fn a_long_stream_reuses_its_buffer() {
        let mut outbox = Outbox::default();
        let mut inbox = Inbox::default();
        for _ in 0..500 {
            (outbox.data(1, Stream::Main, CHUNK, |to| Ok(to.len()))).unwrap();
            let mut budget = 1;
            let one_short_write = |bytes: &[u8]| match std::mem::take(&mut budget) {
                0 => Err(io::ErrorKind::WouldBlock.into()),
                _ => inbox.fill(|to| (&bytes[..bytes.len() - 7]).read(to)),
            };
            outbox.flush(one_short_write).unwrap();
            while inbox.take::<ToHost>().unwrap().is_some() {}
        }
        assert!(inbox.0.bytes.len() + outbox.0.bytes.len() < 20 * CHUNK);
    }
}
