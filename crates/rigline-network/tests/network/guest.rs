//! A guest that deals in single frames.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rigline_network::{Mac, Network, Nic};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, Question, RCODE, TYPE};
use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::*;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const OWN_PORT: u16 = 4000;

pub struct Guest {
    pub socket: UnixStream,
    pub nic: Nic,
}

/// What a frame holds.
#[derive(Debug, PartialEq)]
pub enum Seen {
    Udp(SocketAddrV4, SocketAddrV4, Vec<u8>),
    Pong(Ipv4Addr),
    Unreachable,
    Other,
}

impl Guest {
    pub fn plug(network: &Network, machine: &str) -> Self {
        let socket = UnixStream::from(network.plug(machine, 0).unwrap());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let nic = network.nics(machine).remove(0);
        Self { socket, nic }
    }

    pub fn ip(&self) -> Ipv4Addr {
        self.nic.address.addr()
    }

    pub fn endpoint(&self) -> SocketAddrV4 {
        SocketAddrV4::new(self.ip(), OWN_PORT)
    }

    pub fn send_frame(&self, frame: &[u8]) {
        let prefixed = [&(frame.len() as u32).to_be_bytes(), frame].concat();
        (&self.socket).write_all(&prefixed).unwrap();
    }

    pub fn receive_frame(&self) -> Vec<u8> {
        let mut length = [0; 4];
        (&self.socket).read_exact(&mut length).unwrap();
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        (&self.socket).read_exact(&mut frame).unwrap();
        frame
    }

    pub fn receive(&self) -> Seen {
        read(&self.receive_frame()).unwrap_or(Seen::Other)
    }

    pub fn frame(&self, to: Mac, ethertype: EthernetProtocol, payload: &[u8]) -> Vec<u8> {
        let ethertype = u16::from(ethertype).to_be_bytes();
        [&to.0[..], &self.nic.mac.0, &ethertype, payload].concat()
    }

    pub fn ip_frame(&self, via: Mac, to: Ipv4Addr, protocol: IpProtocol, data: &[u8]) -> Vec<u8> {
        let header = Ipv4Repr {
            src_addr: self.ip(),
            dst_addr: to,
            next_header: protocol,
            payload_len: data.len(),
            hop_limit: 64,
        };
        let mut packet = Ipv4Packet::new_unchecked([&[0; 20], data].concat());
        header.emit(&mut packet, &ChecksumCapabilities::default());
        self.frame(via, EthernetProtocol::Ipv4, &packet.into_inner())
    }

    pub fn udp_frame(&self, via: Mac, to: SocketAddrV4, data: &[u8]) -> Vec<u8> {
        let mut udp = UdpPacket::new_unchecked([&[0; 8], data].concat());
        udp.set_src_port(OWN_PORT);
        udp.set_dst_port(to.port());
        udp.set_len(8 + data.len() as u16);
        udp.fill_checksum(&self.ip().into(), &(*to.ip()).into());
        self.ip_frame(via, *to.ip(), IpProtocol::Udp, &udp.into_inner())
    }

    /// Sends a datagram through the gateway.
    pub fn send(&self, to: impl ToString, data: &[u8]) {
        self.send_frame(&self.udp_frame(Mac::GATEWAY, to.to_string().parse().unwrap(), data));
    }

    /// Sends a datagram straight to a neighbour.
    pub fn send_to(&self, other: &Self, data: &[u8]) {
        self.send_frame(&self.udp_frame(other.nic.mac, other.endpoint(), data));
    }

    pub fn ping(&self, to: Ipv4Addr) {
        let mut echo = Icmpv4Packet::new_unchecked(vec![0; 16]);
        echo.set_msg_type(Icmpv4Message::EchoRequest);
        echo.set_echo_ident(OWN_PORT);
        echo.fill_checksum();
        self.send_frame(&self.ip_frame(Mac::GATEWAY, to, IpProtocol::Icmp, &echo.into_inner()));
    }

    /// Everything that came before the answer to a ping of the gateway. Frames are handled in
    /// order, so afterwards all that this guest has sent has been dealt with too.
    pub fn settle(&self) -> Vec<Seen> {
        let gateway = self.nic.dns.or(self.nic.gateway).unwrap();
        self.ping(gateway);
        let seen = std::iter::repeat_with(|| self.receive());
        seen.take_while(|seen| *seen != Seen::Pong(gateway))
            .collect()
    }

    /// The data of the datagrams that have arrived.
    pub fn inbox(&self) -> Vec<Vec<u8>> {
        let data = self.settle().into_iter().filter_map(|seen| match seen {
            Seen::Udp(_, _, data) => Some(data),
            _ => None,
        });
        data.collect()
    }

    /// Whether a datagram gets to another guest, through the gateway if it is not a neighbour.
    pub fn reaches(&self, other: &Self) -> bool {
        if self.nic.segment == other.nic.segment {
            self.send_to(other, b"probe");
        } else {
            self.send(other.endpoint(), b"probe");
        }
        self.settle();
        other.inbox() == [b"probe"]
    }

    /// The answers of the gateway's DNS, or `NXDOMAIN`.
    pub fn resolve(&self, name: &str, kind: TYPE) -> String {
        self.send(
            SocketAddrV4::new(self.nic.dns.unwrap(), 53),
            &query(name, kind),
        );
        let Seen::Udp(_, _, reply) = self.receive() else {
            panic!("no answer for {name}");
        };
        let reply = Packet::parse(&reply).unwrap();
        assert_eq!(reply.id(), 77);
        if reply.rcode() == RCODE::NameError {
            return "NXDOMAIN".into();
        }
        let texts = reply.answers.iter().map(|answer| match &answer.rdata {
            RData::A(a) => Ipv4Addr::from(a.address).to_string(),
            RData::PTR(name) => name.0.to_string(),
            other => format!("{other:?}"),
        });
        texts.collect()
    }
}

pub fn query(name: &str, kind: TYPE) -> Vec<u8> {
    let mut query = Packet::new_query(77);
    let question = Question::new(
        Name::new_unchecked(name),
        kind.into(),
        CLASS::IN.into(),
        false,
    );
    query.questions.push(question);
    query.build_bytes_vec().unwrap()
}

/// Gives nothing for a wrong checksum.
fn read(frame: &[u8]) -> Option<Seen> {
    let ip = Ipv4Packet::new_checked(frame.get(ETHERNET_HEADER_LEN..)?).ok();
    let ip = ip.filter(Ipv4Packet::verify_checksum)?;
    let (from, to) = (ip.src_addr(), ip.dst_addr());
    if ip.next_header() == IpProtocol::Udp {
        let udp = UdpPacket::new_checked(ip.payload()).ok();
        let udp = udp.filter(|udp| udp.verify_checksum(&from.into(), &to.into()))?;
        let from = SocketAddrV4::new(from, udp.src_port());
        let to = SocketAddrV4::new(to, udp.dst_port());
        return Some(Seen::Udp(from, to, udp.payload().into()));
    }
    let icmp = Icmpv4Packet::new_checked(ip.payload()).ok();
    let icmp =
        icmp.filter(|icmp| ip.next_header() == IpProtocol::Icmp && icmp.verify_checksum())?;
    match icmp.msg_type() {
        Icmpv4Message::EchoReply if icmp.echo_ident() == OWN_PORT => Some(Seen::Pong(from)),
        Icmpv4Message::DstUnreachable => Some(Seen::Unreachable),
        _ => None,
    }
}
