//! What passes between a command and the lab's holder.
//!
//! ```text
//! frame = kind: u8 | length: u32, little-endian | payload
//! ```
//!
//! The request is the command line itself, so a holder of another release still understands it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigline::lab::Workspace;
use serde::{Deserialize, Serialize};

/// From the client: a [`Request`], then input, of which an empty piece is the end, and sizes.
pub const REQUEST: u8 = b'q';
pub const INPUT: u8 = b'i';
pub const SIZE: u8 = b's';

/// From the holder: that it has taken the request, then output, then the exit code.
pub const TAKEN: u8 = b't';
pub const STDOUT: u8 = b'o';
pub const STDERR: u8 = b'e';
pub const EXIT: u8 = b'x';

/// From the holder: the command wants each key as it is pressed.
pub const RAW: u8 = b'r';

const LARGEST: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    pub has_input: bool,
    /// Columns and rows, if its input is a terminal.
    pub window: Option<(u16, u16)>,
    /// Whether stdout and stderr are terminals.
    pub terminals: [bool; 2],
}

/// Writes frames of one kind. Clones may be used on any thread.
#[derive(Clone)]
pub struct Outlet {
    socket: Arc<Mutex<UnixStream>>,
    kind: u8,
}

impl Outlet {
    pub fn new(socket: &UnixStream, kind: u8) -> io::Result<Self> {
        let socket = Arc::new(Mutex::new(socket.try_clone()?));
        Ok(Self { socket, kind })
    }

    pub fn of_kind(&self, kind: u8) -> Self {
        Self {
            kind,
            ..self.clone()
        }
    }

    pub fn send(&self, kind: u8, payload: &[u8]) -> io::Result<()> {
        let length = (payload.len() as u32).to_le_bytes();
        (self.socket.lock()).write_all(&[&[kind][..], &length, payload].concat())
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(LARGEST)];
        self.send(self.kind, piece).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn receive(mut socket: &UnixStream) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 5];
    socket.read_exact(&mut header)?;
    let [kind, length @ ..] = header;
    let length = u32::from_le_bytes(length) as usize;
    if length > LARGEST {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut payload = vec![0; length];
    socket.read_exact(&mut payload).map(|()| (kind, payload))
}

/// The socket's name by way of its open folder, which is short however long the folder's path is.
pub struct Address(File);

impl Address {
    pub fn of(workspace: &Workspace) -> io::Result<Self> {
        File::open(workspace.path()).map(Self)
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}/socket", self.0.as_raw_fd()).into()
    }
}
