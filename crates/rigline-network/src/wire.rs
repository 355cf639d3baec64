//! The stream to one QEMU: each frame follows its length, as four big-endian bytes.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::os::fd::OwnedFd;

use mio::event::Event;
use mio::net::UnixStream;

/// QEMU neither sends nor accepts a longer frame.
const LONGEST_FRAME: usize = 4096 + 65536;
const PREFIX: usize = 4;
/// What one port may bring in before the others have their turn.
const READ_BYTES: usize = 256 * 1024;
/// Asked of the kernel for each direction, so that neither end waits for the other's turn.
const SOCKET_BYTES: usize = 512 * 1024;
/// What waits for a slow guest. It is about the largest TCP window of a small Linux guest.
const QUEUE_BYTES: usize = 2 * 1024 * 1024;
/// What each sender may add to a full queue, so that a flood does not shut out the others.
const OVERDRAFT_BYTES: usize = 64 * 1024;

pub(crate) struct Wire {
    pub socket: UnixStream,
    /// The start of a frame whose end has not come yet.
    partial: Vec<u8>,
    queue: VecDeque<u8>,
    overdrafts: HashMap<Option<usize>, usize>,
    readable: bool,
    writable: bool,
    hung_up: bool,
}

/// The whole frames of one read. One buffer serves all ports.
#[derive(Default)]
pub(crate) struct Frames {
    buffer: Vec<u8>,
    length: usize,
}

impl Wire {
    /// A wire and its far end, which blocks until its new owner says otherwise.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (near, far) = std::os::unix::net::UnixStream::pair()?;
        near.set_nonblocking(true)?;
        for end in [&near, &far] {
            rustix::net::sockopt::set_socket_send_buffer_size(end, SOCKET_BYTES)?;
        }
        let wire = Self {
            socket: UnixStream::from_std(near),
            partial: Vec::new(),
            queue: VecDeque::new(),
            overdrafts: HashMap::new(),
            readable: false,
            writable: true,
            hung_up: false,
        };
        Ok((wire, far.into()))
    }

    pub fn note(&mut self, event: &Event) {
        self.hung_up |= event.is_read_closed();
        self.readable |= event.is_readable() || self.hung_up;
        self.writable |= event.is_writable();
    }

    pub fn may_have_more(&self) -> bool {
        self.readable
    }

    /// Reads once. After an error `frames` still holds what came before it, and the wire is dead.
    pub fn receive(&mut self, frames: &mut Frames) -> io::Result<()> {
        frames.length = 0;
        if !self.readable {
            return Ok(());
        }
        if frames.buffer.is_empty() {
            frames.buffer = vec![0; READ_BYTES];
        }
        let (kept, room) = frames.buffer.split_at_mut(self.partial.len());
        let read = match self.socket.read(room) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result?,
        };
        // A short read emptied the socket, and new bytes bring a new event. The end does not.
        self.readable = read == room.len() || (self.hung_up && read > 0);
        kept.copy_from_slice(&self.partial);
        let filled = &frames.buffer[..self.partial.len() + read];
        let mut rest = filled;
        while let Some((_, after)) = split_frame(rest)? {
            rest = after;
            frames.length = filled.len() - rest.len();
        }
        rest.clone_into(&mut self.partial);
        Ok(())
    }

    /// Queues a frame from a port or from the gateway, or drops it if the guest is too far behind.
    pub fn send(&mut self, sender: Option<usize>, frame: &[u8]) {
        if self.queue.len() < QUEUE_BYTES {
            self.overdrafts.clear();
        } else {
            let overdraft = self.overdrafts.entry(sender).or_default();
            if *overdraft >= OVERDRAFT_BYTES {
                return;
            }
            *overdraft += PREFIX + frame.len();
        }
        self.queue.extend(&(frame.len() as u32).to_be_bytes());
        self.queue.extend(frame);
    }

    /// Whether senders that are able to wait should do so.
    pub fn is_congested(&self) -> bool {
        self.queue.len() >= QUEUE_BYTES / 2
    }

    pub fn flush(&mut self) {
        while self.writable && !self.queue.is_empty() {
            let (front, back) = self.queue.as_slices();
            match self.socket.write_vectored(&[front, back].map(IoSlice::new)) {
                Ok(written) => drop(self.queue.drain(..written)),
                // A broken socket is noticed by reading it.
                Err(_) => self.writable = false,
            }
        }
    }
}

impl Frames {
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.buffer[..self.length];
        std::iter::from_fn(move || {
            let (frame, after) = split_frame(rest).ok()??;
            rest = after;
            Some(frame)
        })
    }
}

fn split_frame(bytes: &[u8]) -> io::Result<Option<(&[u8], &[u8])>> {
    let Some((prefix, rest)) = bytes.split_first_chunk::<PREFIX>() else {
        return Ok(None);
    };
    match u32::from_be_bytes(*prefix) as usize {
        length @ ..=LONGEST_FRAME => Ok(rest.split_at_checked(length)),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}
