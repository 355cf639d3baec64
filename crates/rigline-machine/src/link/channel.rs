//! One channel of a link. One thread may send on it while another receives.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rigline_protocol::{
    CHUNK, ChannelId, Failure, Frame, Payload, ProtocolError, Receipts, Stream, ToAgent, ToHost,
    Window,
};
use rigline_wait::Deadline;

use super::Shared;
use crate::{Death, ErrorKind};

/// Dropping it tells the agent that nobody listens any more.
pub(crate) struct Channel {
    id: ChannelId,
    link: Arc<Shared>,
    mailbox: Arc<Mailbox>,
}

pub(crate) enum Received {
    Message(ToHost),
    Data(Stream, Vec<u8>),
}

#[derive(Default)]
pub(super) struct Mailbox {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// What has arrived, each with its length on the wire.
    queue: VecDeque<(usize, Received)>,
    receipts: Receipts,
    window: Window,
    /// The agent has sent its final message, or we have closed the channel.
    is_over: bool,
    /// The receiver has dealt with all that has arrived, and waits for more.
    is_idle: bool,
    death: Option<Death>,
}

impl Channel {
    pub(super) fn new(id: ChannelId, link: Arc<Shared>, mailbox: Arc<Mailbox>) -> Self {
        Self { id, link, mailbox }
    }

    pub fn id(&self) -> ChannelId {
        self.id
    }

    /// Sends a message without waiting for room.
    pub fn send(&self, message: &ToAgent) -> Result<(), ErrorKind> {
        let length = (self.link.outgoing).send(|outbox| outbox.message(self.id, message))?;
        self.mailbox.state.lock().window.spend(length);
        Ok(())
    }

    /// Sends what one read of `source` gives, which must not block. Wait for room first.
    pub fn send_from(&self, source: &mut impl Read) -> io::Result<usize> {
        let read = |room: &mut [u8]| source.read(room);
        let length =
            (self.link.outgoing).send(|out| out.data(self.id, Stream::Main, CHUNK, read))?;
        if length > 0 {
            self.mailbox.state.lock().window.spend(length);
        }
        Ok(length)
    }

    /// Waits until more may be sent. Returns false if the channel is over instead.
    pub fn wait_for_room(&self, deadline: &Deadline) -> Result<bool, ErrorKind> {
        deadline.slice()?;
        self.link.outgoing.wait_until_short(deadline)?;
        self.wait(deadline, |state| {
            (state.is_over || state.window.is_open()).then_some(!state.is_over)
        })
    }

    /// The next thing that the agent sent. Its report of a failure is an error.
    pub fn receive(&self, deadline: &Deadline) -> Result<Received, ErrorKind> {
        let (credit, received) = self.wait(deadline, |state| {
            let next = state.queue.pop_front();
            if std::mem::replace(&mut state.is_idle, next.is_none()) != state.is_idle {
                self.mailbox.changed.notify_all();
            }
            next.map(|(length, received)| (state.receipts.release(length), received))
        })?;
        if let Some(credit) = credit {
            (self.link.outgoing).send(|outbox| outbox.credit(self.id, credit));
        }
        match received {
            Received::Message(ToHost::Failed(failure)) => Err(failure.into()),
            other => Ok(other),
        }
    }

    /// The next thing that the agent sent, which must be a message.
    pub fn message(&self, deadline: &Deadline) -> Result<ToHost, ErrorKind> {
        match self.receive(deadline)? {
            Received::Message(message) => Ok(message),
            Received::Data(..) => Err(ProtocolError::OutOfTurn.into()),
        }
    }

    /// The agent's report of a failure, if that is the next thing to receive.
    pub fn failure(&self) -> Option<Failure> {
        match self.mailbox.state.lock().queue.front()? {
            (_, Received::Message(ToHost::Failed(failure))) => Some(failure.clone()),
            _ => None,
        }
    }

    /// Waits until another thread has dealt with all that has arrived. Returns false if the channel
    /// is over instead.
    pub fn wait_until_consumed(&self, deadline: &Deadline) -> Result<bool, ErrorKind> {
        self.wait(deadline, |state| {
            let is_consumed = state.is_idle && state.queue.is_empty();
            (state.is_over || is_consumed).then_some(!state.is_over)
        })
    }

    /// Ends the channel, and with it every wait on it.
    pub fn close(&self) {
        self.link.routes.lock().mailboxes.remove(&self.id);
        self.mailbox.fail(&Death::new("closed"));
        if !std::mem::replace(&mut self.mailbox.state.lock().is_over, true) {
            let _ = (self.link.outgoing).send(|outbox| outbox.message(self.id, &ToAgent::Close));
        }
    }

    fn wait<T>(
        &self,
        deadline: &Deadline,
        mut ready: impl FnMut(&mut State) -> Option<T>,
    ) -> Result<T, ErrorKind> {
        let Mailbox { state, changed } = &*self.mailbox;
        deadline.wait_for(changed, &mut state.lock(), |state| match ready(state) {
            Some(value) => Some(Ok(value)),
            None => state.death.clone().map(|death| Err(ErrorKind::Died(death))),
        })?
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.close();
    }
}

impl Mailbox {
    pub fn deliver(&self, frame: Frame<'_, ToHost>) -> Result<(), ProtocolError> {
        let received = match frame.payload {
            Payload::Credit(credit) => {
                self.state.lock().window.refill(credit);
                self.changed.notify_all();
                return Ok(());
            }
            Payload::Message(message) => Received::Message(message),
            Payload::Data(stream, bytes) => Received::Data(stream, bytes.to_vec()),
        };
        let mut state = self.state.lock();
        if !state.receipts.hold(frame.length) {
            return Err(ProtocolError::Flood);
        }
        state.is_over |= matches!(&received, Received::Message(message) if message.is_final());
        state.queue.push_back((frame.length, received));
        self.changed.notify_all();
        Ok(())
    }

    pub fn fail(&self, death: &Death) {
        self.state.lock().death.get_or_insert_with(|| death.clone());
        self.changed.notify_all();
    }
}
