//! One TCP connection. smoltcp talks to the guest, the host's kernel to the other end.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use smoltcp::iface::{self, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer, State};
use smoltcp::wire::IpCidr;

use super::Next;
use crate::packet::{Ip, Tuple};
use crate::switch::{Station, Switch};

const BUFFER_BYTES: usize = 256 * 1024;
/// How long a forwarded client waits for a guest that does not answer.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// Each connection has a stack of its own, so the cost of a packet does not grow with their number.
pub(super) struct Stream {
    pub host: TcpStream,
    interface: Interface,
    sockets: SocketSet<'static>,
    handle: SocketHandle,
    started: Instant,
    phase: Phase,
    /// Whether the guest's end of data has been passed on.
    guest_finished: bool,
}

enum Phase {
    /// The guest's SYN is held back until the host knows whether anybody is there.
    Connecting(Vec<u8>),
    Open,
    Broken,
}

/// Shows smoltcp one packet, and takes what it sends.
struct Device<'a> {
    incoming: Option<&'a [u8]>,
    outlet: &'a mut dyn FnMut(&[u8]),
    mtu: usize,
}

struct Incoming<'a>(&'a [u8]);
struct Outgoing<'a>(&'a mut dyn FnMut(&[u8]));

impl Stream {
    /// For a guest that connects. `tuple` is as the guest sends it.
    pub fn outbound(
        switch: &Switch,
        guest: Station,
        tuple: Tuple,
        target: SocketAddr,
    ) -> io::Result<Box<Self>> {
        let mut stream = Self::new(switch, guest, tuple, TcpStream::connect(target)?)?;
        stream.phase = Phase::Connecting(Vec::new());
        (stream.socket().listen(tuple.destination)).map_err(io::Error::other)?;
        Ok(stream)
    }

    /// For a client of a forward. `tuple` is as the guest will send it.
    pub fn inbound(
        switch: &Switch,
        guest: Station,
        tuple: Tuple,
        client: TcpStream,
    ) -> io::Result<Box<Self>> {
        let mut stream = Self::new(switch, guest, tuple, client)?;
        let socket = stream.sockets.get_mut::<Socket>(stream.handle);
        socket.set_timeout(Some(CONNECT_TIMEOUT.into()));
        let connected = socket.connect(stream.interface.context(), tuple.source, tuple.destination);
        connected.map_err(io::Error::other)?;
        Ok(stream)
    }

    fn new(
        switch: &Switch,
        guest: Station,
        tuple: Tuple,
        host: TcpStream,
    ) -> io::Result<Box<Self>> {
        // The guest and the client have decided already how to bundle their writes.
        host.set_nodelay(true)?;
        let buffer = || SocketBuffer::new(vec![0; BUFFER_BYTES]);
        let mut socket = Socket::new(buffer(), buffer());
        socket.set_nagle_enabled(false);
        socket.set_ack_delay(None);
        let mut sockets = SocketSet::new(Vec::new());
        let handle = sockets.add(socket);

        let mut settings = iface::Config::new(smoltcp::wire::HardwareAddress::Ip);
        settings.random_seed = fastrand::u64(..);
        let mut device = Device {
            incoming: None,
            outlet: &mut |_| {},
            mtu: mtu(switch, guest),
        };
        let mut interface = Interface::new(settings, &mut device, smoltcp::time::Instant::ZERO);
        let address = IpCidr::new((*tuple.destination.ip()).into(), 32);
        if !address.address().is_unicast() {
            return Err(ErrorKind::AddrNotAvailable.into());
        }
        interface.update_ip_addrs(|addresses| addresses.extend([address]));
        Ok(Box::new(Self {
            host,
            interface,
            sockets,
            handle,
            started: Instant::now(),
            phase: Phase::Open,
            guest_finished: false,
        }))
    }

    pub fn take(&mut self, switch: &mut Switch, guest: Station, ip: &Ip<'_>) {
        match &mut self.phase {
            Phase::Connecting(_) if ip.tcp().is_some_and(|tcp| tcp.rst()) => {
                self.phase = Phase::Broken;
            }
            Phase::Connecting(opening) => ip.bytes.clone_into(opening),
            Phase::Open => self.drive(switch, guest, Some(ip.bytes)),
            Phase::Broken => {}
        }
    }

    pub fn work(&mut self, switch: &mut Switch, guest: Station) -> Next {
        if let Phase::Connecting(opening) = &mut self.phase {
            if !matches!(self.host.take_error(), Ok(None)) {
                if let Some(reset) = Ip::parse(opening).and_then(|ip| ip.reset()) {
                    switch.send(None, guest, &reset);
                }
                return Next::End;
            }
            if self.host.peer_addr().is_err() {
                return Next::Wait(None);
            }
            let opening = std::mem::take(opening);
            self.phase = Phase::Open;
            self.drive(switch, guest, Some(&opening));
        }
        if matches!(self.phase, Phase::Broken) {
            return Next::End;
        }
        // What the host sent before it failed still reaches the guest, ahead of the reset.
        let copied = self.copy_to_guest().and(self.copy_to_host());
        self.drive(switch, guest, None);
        if copied.is_err() {
            self.socket().abort();
            self.drive(switch, guest, None);
            self.guest_finished = false;
            return Next::End;
        }
        match self.socket().state() {
            // Timers are left alone, because the end of TIME-WAIT would discard unread data.
            State::Closed | State::TimeWait if self.socket().can_recv() => Next::Wait(None),
            State::Closed | State::TimeWait | State::Listen => Next::End,
            _ => {
                let delay = self.interface.poll_delay(self.now(), &self.sockets);
                Next::Wait(delay.map(|delay| Instant::now() + Duration::from(delay)))
            }
        }
    }

    fn copy_to_guest(&mut self) -> io::Result<()> {
        let socket = self.sockets.get_mut::<Socket>(self.handle);
        if socket.may_send() {
            socket.set_timeout(None);
        }
        while socket.can_send() {
            let read = socket.send(|room| counted(self.host.read(room)));
            match read.map_err(io::Error::other)?? {
                Some(0) => socket.close(),
                Some(_) => {}
                None => break,
            }
        }
        Ok(())
    }

    fn copy_to_host(&mut self) -> io::Result<()> {
        let socket = self.sockets.get_mut::<Socket>(self.handle);
        while socket.can_recv() {
            let written = socket.recv(|data| counted(self.host.write(data)));
            if written.map_err(io::Error::other)??.is_none() {
                return Ok(());
            }
        }
        if !self.guest_finished && socket.peek(0) == Err(RecvError::Finished) {
            self.guest_finished = true;
            self.host.shutdown(Shutdown::Write)?;
        }
        Ok(())
    }

    /// Lets smoltcp take in one packet, or else send what it has.
    fn drive(&mut self, switch: &mut Switch, guest: Station, incoming: Option<&[u8]>) {
        if self.socket().state() == State::TimeWait
            && self.socket().can_recv()
            && incoming.is_none()
        {
            return;
        }
        let now = self.now();
        let mut device = Device {
            incoming,
            mtu: mtu(switch, guest),
            outlet: &mut |packet| switch.send(None, guest, packet),
        };
        // smoltcp asserts on sequence numbers, which a guest chooses. That costs it one connection.
        let driven = catch_unwind(AssertUnwindSafe(|| match incoming {
            Some(_) => {
                _ = (self.interface).poll_ingress_single(now, &mut device, &mut self.sockets)
            }
            None => _ = self.interface.poll(now, &mut device, &mut self.sockets),
        }));
        if driven.is_err() {
            self.phase = Phase::Broken;
        }
    }

    fn socket(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.handle)
    }

    fn now(&self) -> smoltcp::time::Instant {
        smoltcp::time::Instant::ZERO + self.started.elapsed().into()
    }
}

impl Drop for Stream {
    /// A connection that the guest did not finish is reset, so that it does not look complete.
    fn drop(&mut self) {
        if !self.guest_finished {
            let _ = rustix::net::sockopt::set_socket_linger(&self.host, Some(Duration::ZERO));
        }
    }
}

fn mtu(switch: &Switch, guest: Station) -> usize {
    let segment = &switch.config.segments[switch.segment_of(guest.port)];
    segment.mtu.max(576).into()
}

/// How many bytes moved, for smoltcp, and the same for us, with `None` if the socket would block.
fn counted(result: io::Result<usize>) -> (usize, io::Result<Option<usize>>) {
    match result {
        Ok(count) => (count, Ok(Some(count))),
        Err(error) if error.kind() == ErrorKind::WouldBlock => (0, Ok(None)),
        Err(error) => (0, Err(error)),
    }
}

impl phy::Device for Device<'_> {
    type RxToken<'a>
        = Incoming<'a>
    where
        Self: 'a;
    type TxToken<'a>
        = Outgoing<'a>
    where
        Self: 'a;

    fn receive(&mut self, _: smoltcp::time::Instant) -> Option<(Incoming<'_>, Outgoing<'_>)> {
        Some((Incoming(self.incoming.take()?), Outgoing(self.outlet)))
    }

    fn transmit(&mut self, _: smoltcp::time::Instant) -> Option<Outgoing<'_>> {
        Some(Outgoing(self.outlet))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.medium = Medium::Ip;
        capabilities.max_transmission_unit = self.mtu;
        capabilities
    }
}

impl phy::RxToken for Incoming<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

impl phy::TxToken for Outgoing<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut packet = vec![0; length];
        let result = fill(&mut packet);
        (self.0)(&packet);
        result
    }
}
