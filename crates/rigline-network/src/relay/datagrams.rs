//! One conversation of UDP datagrams or of pings.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::net::UdpSocket;
use rustix::net::{AddressFamily, SocketFlags, SocketType, ipproto};
use smoltcp::wire::{Icmpv4DstUnreachable, IpProtocol, UDP_HEADER_LEN};

use super::Next;
use crate::dns;
use crate::packet::{self, Ip, Tuple};
use crate::switch::{Station, Switch};

/// The most data in a datagram.
pub(super) const LONGEST: usize = packet::LONGEST_PAYLOAD - UDP_HEADER_LEN;
/// How many datagrams a socket brings in before the others have their turn.
pub(super) const PER_TURN: usize = 64;
const LIFETIME: Duration = Duration::from_secs(120);
/// Each question comes from a new port, so these flows are many and never used again.
const DNS_LIFETIME: Duration = Duration::from_secs(10);

pub(super) struct Datagrams {
    pub expiry: Instant,
    pub peer: SocketAddr,
    socket: Socket,
}

enum Socket {
    /// Connected to the peer, so that nobody else can answer.
    Own(UdpSocket),
    /// A forward's, which reads for all of its clients.
    Shared(Arc<UdpSocket>),
}

impl Datagrams {
    pub fn outbound(target: SocketAddr) -> io::Result<Self> {
        let any: IpAddr = match target {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Self::connected(UdpSocket::bind((any, 0).into())?, target)
    }

    /// Fails unless `net.ipv4.ping_group_range` covers this user.
    pub fn ping(target: SocketAddr) -> io::Result<Self> {
        let (flags, icmp) = (
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
            Some(ipproto::ICMP),
        );
        let socket = rustix::net::socket_with(AddressFamily::INET, SocketType::DGRAM, flags, icmp)?;
        Self::connected(UdpSocket::from(socket), target)
    }

    pub fn inbound(listener: Arc<UdpSocket>, client: SocketAddr) -> Self {
        Self::new(Socket::Shared(listener), client)
    }

    fn connected(socket: UdpSocket, peer: SocketAddr) -> io::Result<Self> {
        socket.connect(peer)?;
        Ok(Self::new(Socket::Own(socket), peer))
    }

    fn new(socket: Socket, peer: SocketAddr) -> Self {
        Self {
            expiry: Instant::now() + LIFETIME,
            peer,
            socket,
        }
    }

    pub fn own_socket(&mut self) -> Option<&mut UdpSocket> {
        match &mut self.socket {
            Socket::Own(socket) => Some(socket),
            Socket::Shared(_) => None,
        }
    }

    pub fn came_through(&self, listener: &Arc<UdpSocket>) -> bool {
        matches!(&self.socket, Socket::Shared(socket) if Arc::ptr_eq(socket, listener))
    }

    /// Sends a guest's datagram on. Like any datagram, it may be lost.
    pub fn take(&mut self, ip: &Ip<'_>) {
        if let Some(data) = ip.datagram().or(ip.is_ping().then_some(ip.payload)) {
            self.refresh();
            let _ = match &self.socket {
                Socket::Own(socket) => socket.send(data),
                Socket::Shared(socket) => socket.send_to(data, self.peer),
            };
        }
    }

    pub fn refresh(&mut self) {
        let is_dns = self.peer.port() == dns::PORT;
        self.expiry = Instant::now() + if is_dns { DNS_LIFETIME } else { LIFETIME };
    }

    /// `tuple` is as the guest sends it.
    pub fn work(
        &mut self,
        switch: &mut Switch,
        guest: Station,
        tuple: Tuple,
        scratch: &mut [u8],
    ) -> Next {
        for _ in 0..PER_TURN {
            let reply = match self.own_socket().map(|socket| socket.recv(scratch)) {
                Some(Ok(length)) if tuple.protocol == IpProtocol::Icmp => {
                    packet::pong(tuple.reversed(), &scratch[..length])
                }
                Some(Ok(length)) => packet::udp(tuple.reversed(), &scratch[..length]),
                Some(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => {
                    match refusal(switch, tuple) {
                        Some(refusal) => refusal,
                        None => continue,
                    }
                }
                _ if Instant::now() >= self.expiry => return Next::End,
                _ => return Next::Wait(Some(self.expiry)),
            };
            self.refresh();
            switch.send(None, guest, &reply);
        }
        Next::Wait(Some(Instant::now()))
    }
}

/// Tells a guest that a port is closed. The gateway's DNS port is not, whatever one server says.
fn refusal(switch: &Switch, tuple: Tuple) -> Option<Vec<u8>> {
    let (config, refuser) = (&switch.config, *tuple.destination.ip());
    let is_gateway_dns = tuple.destination.port() == dns::PORT
        && (config.segment_holding(refuser)).is_some_and(|s| config.service_address(s) == refuser);
    if is_gateway_dns || !tuple.has_ports() {
        return None;
    }
    Ip::parse(&packet::udp(tuple, &[]))?.refusal(refuser, Icmpv4DstUnreachable::PortUnreachable)
}
