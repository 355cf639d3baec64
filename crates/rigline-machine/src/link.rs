//! The host's end of the line to an agent: many channels on one socket.

mod channel;
mod outgoing;
mod serial;

use std::collections::HashMap;
use std::io::Read;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rigline_protocol::serial::Dialect;
use rigline_protocol::{ChannelId, Inbox, ProtocolError, ToAgent, ToHost};
use rigline_wait::Deadline;

pub(crate) use channel::{Channel, Received};

use crate::{Death, ErrorKind};
use channel::Mailbox;
use outgoing::Outgoing;

/// When the socket closes, its owner usually knows why, and gets this long to say so.
const EXPLANATION_PATIENCE: Duration = Duration::from_secs(2);

/// Every channel fails once this is dropped.
pub(crate) struct Link(Arc<Shared>);

struct Shared {
    outgoing: Outgoing,
    routes: Mutex<Routes>,
    died: Condvar,
    /// What an agent on a serial port has said that it speaks.
    dialect: OnceLock<Dialect>,
}

struct Routes {
    mailboxes: HashMap<ChannelId, Arc<Mailbox>>,
    next_id: ChannelId,
    death: Option<Death>,
}

impl Link {
    /// Takes over `socket`. Channels are numbered from `first_id`, which a saved agent has not seen.
    pub fn new(socket: UnixStream, first_id: ChannelId) -> Self {
        let shared = Arc::new(Shared {
            outgoing: Outgoing::new(socket),
            routes: Mutex::new(Routes {
                mailboxes: HashMap::new(),
                next_id: first_id,
                death: None,
            }),
            died: Condvar::new(),
            dialect: OnceLock::new(),
        });
        let (reader, writer) = (Arc::clone(&shared), Arc::clone(&shared));
        thread::spawn(move || reader.listen());
        thread::spawn(move || writer.outgoing.write_backlog());
        Self(shared)
    }

    /// Opens a channel with `request`.
    pub fn open(&self, request: &ToAgent) -> Result<Channel, ErrorKind> {
        let channel = self.0.channel(None)?;
        channel.send(request)?;
        Ok(channel)
    }

    /// Takes up a channel that a restored agent still has open.
    pub fn adopt(&self, id: ChannelId) -> Result<Channel, ErrorKind> {
        self.0.channel(Some(id))
    }

    /// Makes a request that has one reply.
    pub fn request(&self, request: &ToAgent, deadline: &Deadline) -> Result<ToHost, ErrorKind> {
        self.open(request)?.message(deadline)
    }

    /// Runs `work` while no byte is on its way in either direction, so the guest can be saved.
    /// It is given the first channel number that the agent has not seen.
    pub fn while_quiet<T>(
        &self,
        deadline: &Deadline,
        work: impl FnOnce(ChannelId) -> Result<T, ErrorKind>,
    ) -> Result<T, ErrorKind> {
        let pause = self.0.channel(None)?;
        self.0.outgoing.hold_after(pause.id(), &ToAgent::Pause);
        let next_id = self.0.routes.lock().next_id;
        let result = pause.message(deadline).and_then(|_| work(next_id));
        self.0.outgoing.release();
        let _ = pause.send(&ToAgent::Continue);
        result
    }

    /// Fails every wait, now and later. Only the first cause is kept.
    pub fn fail(&self, death: &Death) {
        self.0.fail(death);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.fail(&Death::new("the machine was stopped"));
    }
}

impl Shared {
    fn channel(self: &Arc<Self>, id: Option<ChannelId>) -> Result<Channel, ErrorKind> {
        let mut routes = self.routes.lock();
        if let Some(death) = &routes.death {
            return Err(ErrorKind::Died(death.clone()));
        }
        let id = id.unwrap_or_else(|| {
            routes.next_id += 1;
            routes.next_id - 1
        });
        let mailbox = Arc::<Mailbox>::default();
        routes.mailboxes.insert(id, Arc::clone(&mailbox));
        Ok(Channel::new(id, Arc::clone(self), mailbox))
    }

    fn listen(&self) {
        let reason = match self.deliver_frames() {
            Ok(()) => {
                let is_unexplained = |routes: &mut Routes| routes.death.is_none();
                let mut routes = self.routes.lock();
                (self.died).wait_while_for(&mut routes, is_unexplained, EXPLANATION_PATIENCE);
                "the agent has gone".to_owned()
            }
            Err(error) => format!("the agent broke the protocol: {error}"),
        };
        self.fail(&Death::new(reason));
    }

    fn deliver_frames(&self) -> Result<(), ProtocolError> {
        let mut inbox = Inbox::default();
        let mut socket = self.outgoing.socket();
        loop {
            match inbox.fill(|buffer| socket.read(buffer)) {
                Ok(1..) => {}
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => return Ok(()),
            }
            while let Some(frame) = inbox.take()? {
                // A frame for no channel crossed with our closing of it.
                let mailbox = self.routes.lock().mailboxes.get(&frame.channel).cloned();
                mailbox.map_or(Ok(()), |mailbox| mailbox.deliver(frame))?;
            }
        }
    }

    fn fail(&self, death: &Death) {
        let mut routes = self.routes.lock();
        let death = routes.death.get_or_insert_with(|| death.clone()).clone();
        for mailbox in routes.mailboxes.values() {
            mailbox.fail(&death);
        }
        self.died.notify_all();
        self.outgoing.close();
        let _ = self.outgoing.socket().shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use rigline_protocol::{Outbox, Stream};

    use super::*;

    fn death_after(guest: impl FnOnce(&mut UnixStream)) -> String {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let link = Link::new(ours, 1);
        let (_unread, waiting) = (link.open(&ToAgent::Ping), link.open(&ToAgent::Ping));
        guest(&mut theirs);
        let deadline = Deadline::after(Duration::from_secs(60));
        waiting.unwrap().message(&deadline).unwrap_err().to_string()
    }

    #[test]
    fn garbage_from_a_guest_fails_every_wait() {
        let reason = death_after(|guest| guest.write_all(b"login: root\n").unwrap());
        assert!(reason.contains("broke the protocol"), "{reason}");
    }

    #[test]
    fn a_guest_that_ignores_its_window_is_cut_off() {
        let mut frame = Outbox::default();
        (frame.data(1, Stream::Main, usize::MAX, |room| Ok(room.len()))).unwrap();
        let reason = death_after(|guest| while guest.write_all(frame.pending()).is_ok() {});
        assert!(reason.contains("more data than was asked for"), "{reason}");
    }
}
