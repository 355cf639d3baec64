//! Joins standard input and output to a TCP port of this machine.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::AsFd;

use rigline_protocol::CHUNK;

/// Connects to the first of `addresses` that answers, and returns when it has no more to say.
pub fn tunnel(addresses: &[&str]) -> io::Result<()> {
    let addresses: Vec<SocketAddr> = addresses.iter().flat_map(|it| it.parse()).collect();
    let socket = TcpStream::connect(addresses.as_slice())?;
    socket.set_nodelay(true)?;
    let outward = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = pass(io::stdin(), &outward);
        outward.shutdown(Shutdown::Write)
    });
    // Unlike `Stdout`, a file holds nothing back until a line ends.
    pass(
        &socket,
        File::from(io::stdout().as_fd().try_clone_to_owned()?),
    )
}

/// `io::copy` would splice, which locks the pipe for as long as the socket is silent.
fn pass(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK];
    while let count @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..count])?;
    }
    Ok(())
}
