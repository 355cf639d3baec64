//! Joins a link to a serial port: one thread, between the link's socket and QEMU's.

use std::error::Error;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use rigline_protocol::ChannelId;
use rigline_protocol::serial::{Dialect, Host, MAX_BODY};
use rigline_temple::Proxy;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{SendFlags, send};

use super::{Link, Shared};
use crate::Death;

/// A guest that makes us answer, and reads nothing, gets no more than this kept for it.
const BACKLOG_LIMIT: usize = 16 * MAX_BODY;

struct Line {
    link: Arc<Shared>,
    /// The other end of the link's socket.
    near: UnixStream,
    port: UnixStream,
    host: Host,
    proxy: Option<Proxy>,
    /// When we last sent anything.
    spoke: Instant,
}

impl Link {
    /// Like [`Link::new`], for a serial `port`. A guest that `was_saved` will not call by itself.
    pub fn over_serial(port: UnixStream, first_id: ChannelId, was_saved: bool) -> io::Result<Self> {
        let (socket, near) = UnixStream::pair()?;
        let mut host = Host::new(getrandom::u32()?);
        if was_saved {
            host.probe();
        }
        let link = Self::new(socket, first_id);
        let mut line = Line {
            link: Arc::clone(&link.0),
            near,
            port,
            host,
            proxy: None,
            spoke: Instant::now(),
        };
        thread::spawn(move || {
            let Err(error) = line.carry();
            // A socket that has closed is explained by whoever closed it.
            if !error.is::<io::Error>() {
                line.link.fail(&Death::new(error.to_string()));
            }
        });
        Ok(link)
    }

    /// Whether the agent that has answered is the one for TempleOS.
    pub fn is_to_templeos(&self) -> bool {
        self.0.dialect.get() == Some(&Dialect::HolyC)
    }
}

impl Line {
    fn carry(&mut self) -> Result<std::convert::Infallible, Box<dyn Error>> {
        let mut buffer = [0; 4096];
        loop {
            if let Some(proxy) = &mut self.proxy {
                self.host.unsent.extend(proxy.orders.drain(..));
                proxy.replies.flush(|bytes| (&self.near).write(bytes))?;
            }
            self.speak()?;
            let [from_port, from_link] = self.wait()?;
            if from_port {
                let delivered = self.host.receive(read(&self.port, &mut buffer)?)?;
                if let Some(dialect) = self.host.dialect()
                    && self.link.dialect.set(dialect).is_ok()
                {
                    self.proxy = (dialect == Dialect::HolyC).then(Proxy::default);
                }
                match &mut self.proxy {
                    Some(proxy) => proxy.hear_agent(&delivered),
                    None => self.near.write_all(&delivered)?,
                }
            }
            if from_link {
                let bytes = read(&self.near, &mut buffer)?;
                match &mut self.proxy {
                    Some(proxy) => proxy.hear_host(bytes)?,
                    None => self.host.unsent.extend(bytes),
                }
            }
        }
    }

    /// Sends what is due, as far as QEMU takes it.
    fn speak(&mut self) -> io::Result<()> {
        let host = &mut self.host;
        let is_overdue = host.patience().is_some_and(|it| self.spoke.elapsed() >= it);
        if is_overdue && host.outgoing.is_empty() {
            host.probe();
        }
        host.ask(self.proxy.as_ref().is_none_or(Proxy::has_room));
        // To the other end this is one more loss, which it recovers from.
        host.outgoing.truncate(BACKLOG_LIMIT);
        if !host.outgoing.is_empty() {
            self.spoke = Instant::now();
            match send(
                &self.port,
                &host.outgoing,
                SendFlags::DONTWAIT | SendFlags::NOSIGNAL,
            ) {
                Ok(count) => drop(host.outgoing.drain(..count)),
                Err(rustix::io::Errno::AGAIN) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Sleeps until there is work, and says whether the port and the link have something to read.
    fn wait(&self) -> io::Result<[bool; 2]> {
        let (host, mut port, mut near) = (&self.host, PollFlags::IN, PollFlags::empty());
        port.set(PollFlags::OUT, !host.outgoing.is_empty());
        // Until the dialect is known, the link's frames stay in its socket.
        near.set(
            PollFlags::IN,
            host.dialect().is_some() && host.unsent.len() < MAX_BODY,
        );
        let left = (host.patience()).map(|it| it.saturating_sub(self.spoke.elapsed()));
        let timeout = left.and_then(|left| left.try_into().ok());
        let mut both = [PollFd::new(&self.port, port), PollFd::new(&self.near, near)];
        retry_on_intr(|| poll(&mut both, timeout.as_ref()))?;
        Ok(both.map(|it| it.revents().intersects(!PollFlags::OUT)))
    }
}

fn read<'a>(mut socket: &UnixStream, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    match socket.read(buffer)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => Ok(&buffer[..count]),
    }
}
