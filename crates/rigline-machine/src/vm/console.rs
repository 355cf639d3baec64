//! The serial console: one terminal and one log through all of a machine's runs.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use parking_lot::Mutex;
use rigline_terminal::{Inlet, Saved, Size, StreamPort, Terminal};

/// How much of the console's output is kept for logs and crash reports.
const LOG_LIMIT: usize = 1024 * 1024;

/// Enough for a kernel's panic message and its stack.
const TAIL_LINES: usize = 40;

/// Reads that may wait for the terminal to take them.
const QUEUED_READS: usize = 16;

type Socket = Arc<Mutex<Option<Arc<UnixStream>>>>;

pub(crate) struct Console {
    terminal: Arc<Terminal>,
    log: Mutex<VecDeque<u8>>,
    /// To the terminal, until that has ended.
    feed: Mutex<Option<SyncSender<io::Result<Vec<u8>>>>>,
    /// The current run's serial port.
    socket: Socket,
}

#[derive(Clone)]
pub(super) struct SavedConsole {
    pub log: Vec<u8>,
    pub terminal: Option<Saved>,
}

impl Console {
    pub(super) fn new() -> Self {
        let (socket, feed) = (Socket::default(), Mutex::default());
        let terminal = Terminal::open(Size::default(), |inlet| port(inlet, &socket, &feed));
        Self {
            terminal: Arc::new(terminal.expect("threads can be started")),
            log: Mutex::default(),
            feed,
            socket,
        }
    }

    pub fn terminal(&self) -> Arc<Terminal> {
        Arc::clone(&self.terminal)
    }

    pub fn last_lines(&self, count: usize) -> String {
        let mut log = self.log.lock();
        let plain = strip_ansi_escapes::strip(log.make_contiguous());
        let text = String::from_utf8_lossy(&plain);
        let mut lines: Vec<_> = text.lines().rev().take(count).collect();
        lines.reverse();
        lines.join("\n")
    }

    pub fn tail(&self) -> String {
        self.last_lines(TAIL_LINES)
    }

    /// Sends typing to a new run. Waits go on undisturbed if the last run ended in a reboot.
    pub(super) fn connect(&self, socket: Arc<UnixStream>) {
        *self.socket.lock() = Some(socket);
        if self.feed.lock().is_none() {
            let _ = (self.terminal).reconnect(|inlet| port(inlet, &self.socket, &self.feed));
        }
    }

    /// Takes the guest's output.
    pub(super) fn show(&self, bytes: &[u8]) {
        let mut log = self.log.lock();
        log.extend(bytes);
        let excess = log.len().saturating_sub(LOG_LIMIT);
        log.drain(..excess);
        drop(log);
        if let Some(feed) = &*self.feed.lock() {
            let _ = feed.send(Ok(bytes.to_vec()));
        }
    }

    /// Ends the terminal once it has taken all output.
    pub(super) fn end(&self, reason: &str) {
        if let Some(feed) = self.feed.lock().take() {
            let _ = feed.send(Err(io::Error::other(reason)));
        }
    }

    pub(super) fn save(&self) -> SavedConsole {
        SavedConsole {
            log: self.log.lock().clone().into(),
            terminal: Some(self.terminal.save()),
        }
    }

    /// Goes back to what was saved. A copy of another machine's console shows its log instead.
    pub(super) fn restore(&self, saved: &SavedConsole) {
        self.log.lock().clear();
        match &saved.terminal {
            Some(terminal) => {
                self.feed.lock().take();
                self.terminal.restore(terminal);
                self.log.lock().extend(&saved.log);
            }
            None => self.show(&saved.log),
        }
    }
}

fn port(
    inlet: Inlet,
    socket: &Socket,
    feed: &Mutex<Option<SyncSender<io::Result<Vec<u8>>>>>,
) -> io::Result<StreamPort> {
    let (sender, reads) = sync_channel(QUEUED_READS);
    *feed.lock() = Some(sender);
    let current = Cursor::default();
    // Both halves return by themselves when the machine ends.
    StreamPort::new(
        inlet,
        Fed { reads, current },
        Typing(Arc::clone(socket)),
        || (),
    )
}

struct Fed {
    reads: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Fed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let count @ 1.. = self.current.read(buffer)? {
                return Ok(count);
            }
            match self.reads.recv() {
                Ok(next) => self.current = Cursor::new(next?),
                Err(_) => return Ok(0),
            }
        }
    }
}

struct Typing(Socket);

impl Write for Typing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let socket = self.0.lock().clone().ok_or(io::ErrorKind::NotConnected)?;
        (&*socket).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
