//! Signals, turned into a descriptor that the loop can poll.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

pub(crate) struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    /// Catching a signal also returns it to its default in children, had we inherited it ignored.
    pub fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = [SIGCHLD, SIGTERM, SIGUSR1, SIGUSR2, SIGINT, SIGQUIT, SIGHUP];
        SignalDelivery::with_pipe(read, write, SignalOnly, caught).map(Self)
    }

    pub fn pending(&mut self) -> impl Iterator<Item = c_int> + use<> {
        self.0.pending()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
