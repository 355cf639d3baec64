//! Serves the host's folders to one run of a guest, each over a port of its own.

use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rigline_share::{Access, MAX_MESSAGE, MOUNT_OPTIONS, State};
use rigline_wait::Deadline;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, recv};
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::{Command, ErrorKind, Reads, Share, Writes};

/// More than a socket holds.
const READ_SIZE: usize = 1024 * 1024;

pub(super) fn port_name(index: usize) -> String {
    format!("rigline.share.{index}")
}

/// Has the guest mount its shares.
pub(super) fn mount(agent: &Agent, shares: &[Share], deadline: &Deadline) -> Result<(), ErrorKind> {
    for (index, share) in shares.iter().enumerate() {
        agent.link(crate::Capability::Shares)?;
        let is_writable = share.writes == Writes::Shared;
        let options = format!("{MOUNT_OPTIONS}{}", if is_writable { "" } else { ",ro" });
        let run = |arguments: &[&str]| {
            let action = format!("mount the share at {}", share.guest);
            agent.expect_success(&action, &Command::agent(arguments), deadline)
        };
        run(&["--share", &port_name(index), &share.guest, &options])?;
        if share.writes == Writes::Private {
            run(&["--overlay", &share.guest])?;
        }
    }
    Ok(())
}

pub(super) struct Served {
    socket: UnixStream,
    server: Mutex<Server>,
}

struct Server {
    share: rigline_share::Share,
    /// What the guest has sent and had no answer to.
    requests: Vec<u8>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SavedShare {
    state: State,
    requests: Vec<u8>,
}

/// A share that answers nothing, and whose answers have all reached the guest.
pub(super) struct Held<'a>(&'a UnixStream, MutexGuard<'a, Server>);

impl Served {
    pub fn new(
        share: &Share,
        socket: UnixStream,
        saved: SavedShare,
        reads: Option<Reads>,
    ) -> Result<Arc<Self>, ErrorKind> {
        let is_writable = share.writes == Writes::Shared;
        let access = if is_writable {
            Access::Writable
        } else {
            Access::ReadOnly
        };
        let mut opened = rigline_share::Share::open(&share.host, access, saved.state)?;
        if let Some(reads) = reads {
            let folder = share.host.clone();
            let record = if is_writable {
                Reads::outcome
            } else {
                Reads::entry
            };
            opened.on_read(move |path| record(&reads, &folder.join(path)));
        }
        let server = Mutex::new(Server {
            share: opened,
            requests: saved.requests,
        });
        Ok(Arc::new(Self { socket, server }))
    }

    /// Answers until QEMU ends. The guest must be running.
    pub fn serve(self: &Arc<Self>) {
        let served = Arc::clone(self);
        thread::spawn(move || {
            let mut buffer = vec![0; READ_SIZE];
            while served.answer(&mut buffer).is_ok() {
                let _ = poll(&mut [PollFd::new(&served.socket, PollFlags::IN)], None);
            }
        });
    }

    pub fn hold(&self, deadline: &Deadline) -> Result<Held<'_>, ErrorKind> {
        let server = loop {
            if let Some(server) = self.server.try_lock_for(deadline.slice()?) {
                break server;
            }
        };
        while self.unread_bytes() > 0 {
            thread::sleep(deadline.slice()?.min(Duration::from_millis(1)));
        }
        Ok(Held(&self.socket, server))
    }

    fn answer(&self, buffer: &mut [u8]) -> io::Result<()> {
        let Server { share, requests } = &mut *self.server.lock();
        match recv(&self.socket, &mut *buffer, RecvFlags::DONTWAIT) {
            Ok((0, _)) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok((count, _)) => requests.extend(&buffer[..count]),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut rest = requests.as_slice();
        // Each request starts with its own length.
        while let Some(length) = rest
            .first_chunk()
            .map(|it| u32::from_le_bytes(*it) as usize)
        {
            if !(4..=MAX_MESSAGE).contains(&length) {
                return Err(io::ErrorKind::InvalidData.into());
            }
            let Some(request) = rest.split_off(..length) else {
                break;
            };
            (&self.socket).write_all(&share.handle(request).unwrap_or_default())?;
        }
        requests.drain(..requests.len() - rest.len());
        Ok(())
    }

    /// What we have written and QEMU has not yet put into the guest's memory.
    fn unread_bytes(&self) -> libc::c_int {
        let mut count = 0;
        // SAFETY: the request writes one integer.
        unsafe { libc::ioctl(self.socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut count) };
        count
    }
}

impl Held<'_> {
    /// The guest must be paused, so that nothing more arrives.
    pub fn save(&self) -> SavedShare {
        let mut buffer = vec![0; READ_SIZE];
        let peeked = recv(
            self.0,
            &mut buffer[..],
            RecvFlags::DONTWAIT | RecvFlags::PEEK,
        );
        SavedShare {
            state: self.1.share.state().clone(),
            requests: [
                &self.1.requests,
                &buffer[..peeked.map_or(0, |(count, _)| count)],
            ]
            .concat(),
        }
    }
}
