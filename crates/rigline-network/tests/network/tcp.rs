//! One TCP connection of a fake guest, and a server for it to talk to.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddrV4, TcpListener};
use std::thread;

use smoltcp::iface::{Config, Interface, SocketSet};
use smoltcp::phy::{Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, IpCidr};

use crate::guest::Guest;

struct Card<'a>(&'a Guest, Option<Vec<u8>>);
struct Received(Vec<u8>);
struct Sending<'a>(&'a Guest);

/// Connects, sends `data`, closes its half, and gives all that the other end sent.
pub fn call(guest: &Guest, to: &str, data: &[u8]) -> io::Result<Vec<u8>> {
    let (to, own_port) = (to.parse::<SocketAddrV4>().unwrap(), fastrand::u16(1024..));
    converse(guest, data, |socket, interface| {
        socket.connect(interface.context(), to, own_port).unwrap();
    })
}

/// The same for the first client of a port.
pub fn answer(guest: &Guest, port: u16, data: &[u8]) -> io::Result<Vec<u8>> {
    converse(guest, data, |socket, _| socket.listen(port).unwrap())
}

/// Returns what each client sends. It ends with the process.
pub fn echo_server(address: &str) {
    let listener = TcpListener::bind(address).unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            io::copy(&mut &client, &mut &client).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        }
    });
}

/// More than the buffers on the way hold.
pub fn bulk() -> Vec<u8> {
    (0..1_500_000u32).map(|n| (n % 251) as u8).collect()
}

fn converse(
    guest: &Guest,
    mut unsent: &[u8],
    open: impl FnOnce(&mut Socket<'_>, &mut Interface),
) -> io::Result<Vec<u8>> {
    // Nothing is lost on the way, so the guest needs no timers and its clock stands still.
    let (mut card, now) = (Card(guest, None), Instant::ZERO);
    let config = Config::new(EthernetAddress(guest.nic.mac.0).into());
    let mut interface = Interface::new(config, &mut card, now);
    interface.update_ip_addrs(|all| all.push(IpCidr::new(guest.ip().into(), 24)).unwrap());
    let routes = interface.routes_mut();
    routes
        .add_default_ipv4_route(guest.nic.gateway.unwrap())
        .unwrap();
    let buffer = || SocketBuffer::new(vec![0; 60_000]);
    let mut socket = Socket::new(buffer(), buffer());
    socket.set_ack_delay(None);
    open(&mut socket, &mut interface);
    let mut sockets = SocketSet::new(Vec::new());
    let handle = sockets.add(socket);

    let mut received = Vec::new();
    loop {
        interface.poll(now, &mut card, &mut sockets);
        let socket = sockets.get_mut::<Socket>(handle);
        if socket.may_send() {
            unsent = &unsent[socket.send_slice(unsent).unwrap()..];
            if unsent.is_empty() {
                socket.close();
            }
        }
        while socket.can_recv() {
            socket
                .recv(|data| (data.len(), received.extend(&*data)))
                .unwrap();
        }
        match socket.peek(0).err() {
            _ if socket.is_open() => {}
            Some(RecvError::Finished) => return Ok(received),
            _ => return Err(ErrorKind::ConnectionRefused.into()),
        }
        interface.poll(now, &mut card, &mut sockets);
        card.1 = Some(guest.receive_frame());
    }
}

impl<'g> Device for Card<'g> {
    type RxToken<'a>
        = Received
    where
        Self: 'a;
    type TxToken<'a>
        = Sending<'g>
    where
        Self: 'a;

    fn receive(&mut self, _: Instant) -> Option<(Received, Sending<'g>)> {
        Some((Received(self.1.take()?), Sending(self.0)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sending<'g>> {
        Some(Sending(self.0))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.max_transmission_unit = 1514;
        capabilities
    }
}

impl RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl TxToken for Sending<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = vec![0; length];
        let result = fill(&mut frame);
        self.0.send_frame(&frame);
        result
    }
}
