//! Leads a port of the host's loopback into a guest through its agent, so it needs no network.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigline_wait::{Cancel, Deadline};

use super::{Capability, Machine};
use crate::{Command, Error, HostError, Streams};

/// How long to wait after a failure to accept, such as running out of descriptors.
const RETRY: Duration = Duration::from_millis(50);

/// An open port. It holds its machine, and closes with all its connections when it is dropped.
#[derive(Debug)]
pub struct Tunnel {
    listener: Arc<TcpListener>,
    port: u16,
    closing: Cancel,
    acceptor: Option<JoinHandle<()>>,
}

impl Machine {
    /// Leads `host_port` of 127.0.0.1, or a free port for 0, to a TCP port of the guest. Unlike
    /// [`Machine::forward`], it needs no network card, and reaches the guest's loopback too.
    pub fn tunnel(
        &self,
        host_port: u16,
        guest_port: u16,
        deadline: &Deadline,
    ) -> Result<Tunnel, Error> {
        let detail = format_args!("{host_port} to {guest_port}");
        self.record("tunnel", detail, || {
            self.vm(Capability::Network)?;
            (self.agent(Capability::Network, deadline)?).link(Capability::Network)?;
            let listen = || {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, host_port))?;
                Ok((listener.local_addr()?.port(), Arc::new(listener)))
            };
            let (port, listener) = listen().map_err(HostError::system("listen on the port"))?;
            let closing = Cancel::default();
            let (machine, socket, cancel) = (self.clone(), Arc::clone(&listener), closing.clone());
            let acceptor = thread::spawn(move || machine.accept(&socket, guest_port, &cancel));
            Ok(Tunnel {
                listener,
                port,
                closing,
                acceptor: Some(acceptor),
            })
        })
    }

    fn accept(&self, listener: &TcpListener, guest_port: u16, closing: &Cancel) {
        let loopbacks: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let cards = self.addresses().into_iter().map(IpAddr::from);
        let targets = cards.chain(loopbacks);
        let command = Command::agent(&["--tunnel"])
            .args(targets.map(|address| SocketAddr::new(address, guest_port).to_string()));
        while !closing.is_cancelled() {
            let Ok((client, _)) = listener.accept() else {
                let _ = closing.sleep(RETRY);
                continue;
            };
            let (machine, command) = (self.clone(), command.clone());
            let until_closed = closing.deadline(Duration::MAX);
            let _ = thread::Builder::new().spawn(move || {
                let _ = machine.carry(&client, &command, &until_closed);
                client.shutdown(Shutdown::Both)
            });
        }
    }

    /// A failure only ends the connection, as a refusal would.
    fn carry(&self, mut client: &TcpStream, command: &Command, deadline: &Deadline) -> Option<()> {
        client.set_nodelay(true).ok()?;
        let streams = Streams {
            stdin: Some(Box::new(client.try_clone().ok()?)),
            stdout: &mut client,
            stderr: &mut io::sink(),
        };
        let agent = self.agent(Capability::Network, deadline).ok()?;
        agent.stream(command, streams, deadline).ok().map(drop)
    }
}

impl Tunnel {
    /// The port of 127.0.0.1 that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.closing.cancel();
        // This ends the wait for a connection, and the port is free once that thread has let go.
        let _ = rustix::net::shutdown(&*self.listener, rustix::net::Shutdown::Both);
        let _ = self.acceptor.take().map(JoinHandle::join);
    }
}
