//! What the host sends. Sending never blocks, so a hung guest cannot outlast a deadline.

use std::os::unix::net::UnixStream;

use parking_lot::{Condvar, Mutex};
use rigline_protocol::{CHUNK, ChannelId, Outbox, ToAgent};
use rigline_wait::{Deadline, Stop};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{SendFlags, send};

pub(super) struct Outgoing {
    socket: UnixStream,
    queue: Mutex<Queue>,
    has_backlog: Condvar,
    drained: Condvar,
}

#[derive(Default)]
struct Queue {
    outbox: Outbox,
    /// While the link is held quiet: how many more bytes may go out.
    allowance: Option<usize>,
    is_closed: bool,
}

impl Outgoing {
    pub fn new(socket: UnixStream) -> Self {
        Self {
            socket,
            queue: Mutex::default(),
            has_backlog: Condvar::new(),
            drained: Condvar::new(),
        }
    }

    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// Lets `add` queue frames, and writes as much as the socket takes at once.
    pub fn send<T>(&self, add: impl FnOnce(&mut Outbox) -> T) -> T {
        self.change(|queue| add(&mut queue.outbox))
    }

    /// Sends `message`, and keeps everything after it back until [`Outgoing::release`].
    pub fn hold_after(&self, channel: ChannelId, message: &ToAgent) {
        self.change(|queue| {
            let _ = queue.outbox.message(channel, message);
            queue.allowance = Some(queue.outbox.pending().len());
        });
    }

    pub fn release(&self) {
        self.change(|queue| queue.allowance = None);
    }

    /// Bulk senders wait here, so that another channel's request never queues behind much.
    pub fn wait_until_short(&self, deadline: &Deadline) -> Result<(), Stop> {
        deadline.wait_for(&self.drained, &mut self.queue.lock(), |queue| {
            (queue.is_closed || queue.outbox.pending().len() < CHUNK).then_some(())
        })
    }

    pub fn close(&self) {
        self.queue.lock().is_closed = true;
        self.has_backlog.notify_all();
        self.drained.notify_all();
    }

    /// Writes what the socket would not take at once, until the link is closed.
    pub fn write_backlog(&self) {
        loop {
            let mut queue = self.queue.lock();
            (self.has_backlog).wait_while(&mut queue, |q| !q.is_closed && !q.has_backlog());
            if queue.is_closed {
                return;
            }
            drop(queue);
            let _ = poll(&mut [PollFd::new(&self.socket, PollFlags::OUT)], None);
            self.change(|_| ());
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        queue.flush(&self.socket);
        if queue.has_backlog() {
            self.has_backlog.notify_one();
        }
        if queue.outbox.pending().len() < CHUNK {
            self.drained.notify_all();
        }
        result
    }
}

impl Queue {
    fn has_backlog(&self) -> bool {
        !self.outbox.pending().is_empty() && self.allowance != Some(0)
    }

    fn flush(&mut self, socket: &UnixStream) {
        let flushed = self.outbox.flush(|bytes| {
            let allowed = &bytes[..bytes.len().min(self.allowance.unwrap_or(usize::MAX))];
            if allowed.is_empty() {
                return Err(Errno::AGAIN.into());
            }
            let count = send(socket, allowed, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?;
            self.allowance = self.allowance.map(|left| left - count);
            Ok(count)
        });
        // The other end has gone, which the reader reports with its cause.
        if flushed.is_err() {
            self.outbox = Outbox::default();
        }
    }
}
