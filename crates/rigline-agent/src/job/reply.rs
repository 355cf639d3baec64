//! A job's side of its channel.

use std::io::{self, Read};

use rigline_protocol::{ChannelId, Failure, Outbox, Receipts, Stream, ToHost, Window};

use super::Flow;

/// What the agent remembers of one channel.
pub(crate) struct Channel {
    id: ChannelId,
    window: Window,
    receipts: Receipts,
    /// The host listens no more, so whatever the job sends is thrown away.
    is_over: bool,
}

impl Channel {
    pub fn new(id: ChannelId) -> Self {
        Self {
            id,
            window: Window::default(),
            receipts: Receipts::default(),
            is_over: false,
        }
    }

    pub fn has_room(&self) -> bool {
        self.is_over || self.window.is_open()
    }

    pub fn refill(&mut self, credit: u32) {
        self.window.refill(credit);
    }

    pub fn abandon(&mut self) {
        self.is_over = true;
    }

    /// Starts afresh with a new host, which may not know this channel.
    pub fn resume(&mut self, is_kept: bool) {
        *self = Self {
            is_over: self.is_over || !is_kept,
            ..Self::new(self.id)
        };
    }
}

/// A channel, joined to the link for one turn.
pub(crate) struct Reply<'a> {
    channel: &'a mut Channel,
    outbox: &'a mut Outbox,
}

impl<'a> Reply<'a> {
    pub fn new(channel: &'a mut Channel, outbox: &'a mut Outbox) -> Self {
        Self { channel, outbox }
    }

    pub fn has_room(&self) -> bool {
        self.channel.has_room()
    }

    pub fn is_over(&self) -> bool {
        self.channel.is_over
    }

    pub fn send(&mut self, message: &ToHost) {
        if self.is_over() {
            return;
        }
        match self.outbox.message(self.channel.id, message) {
            Ok(length) => self.channel.window.spend(length),
            Err(error) => self.send(&ToHost::Failed(Failure::system("reply", error))),
        }
        self.channel.is_over |= message.is_final();
    }

    /// Sends what one read of `source` gives, at most `limit` bytes.
    pub fn forward(
        &mut self,
        stream: Stream,
        source: &mut impl Read,
        limit: usize,
    ) -> io::Result<usize> {
        let (id, is_over) = (self.channel.id, self.is_over());
        let mut count = 0;
        let sent = self.outbox.data(id, stream, limit, |buffer| {
            count = source.read(buffer)?;
            Ok(if is_over { 0 } else { count })
        })?;
        if sent > 0 {
            self.channel.window.spend(sent);
        }
        Ok(count)
    }

    /// Lets the host send more, now that a frame with this much payload has been used.
    pub fn acknowledge(&mut self, payload: usize) {
        if let Some(credit) = self.channel.receipts.release(payload) {
            self.outbox.credit(self.channel.id, credit);
        }
    }

    /// Reports a failure, which ends the job.
    pub fn settle(&mut self, outcome: Result<Flow, Failure>) -> Flow {
        outcome.unwrap_or_else(|failure| {
            self.send(&ToHost::Failed(failure));
            Flow::Finished
        })
    }
}
