//! Reading and making the packets that the gateway deals in.

use std::net::{Ipv4Addr, SocketAddrV4};

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, ETHERNET_HEADER_LEN, EthernetFrame, EthernetProtocol,
    EthernetRepr, IPV4_HEADER_LEN, Icmpv4DstUnreachable, Icmpv4Message, Icmpv4Packet, IpAddress,
    IpProtocol, Ipv4Packet, Ipv4Repr, TCP_HEADER_LEN, TcpPacket, UDP_HEADER_LEN, UdpPacket,
    UdpRepr,
};

use crate::Mac;

/// The most that fits in one IP packet.
pub(crate) const LONGEST_PAYLOAD: usize = u16::MAX as usize - IPV4_HEADER_LEN;
/// Old NICs drop anything shorter.
const SHORTEST_FRAME: usize = 60;
const ICMP_HEADER_LEN: usize = 8;

/// A well-formed IPv4 packet, or a fragment of one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ip<'a> {
    pub bytes: &'a [u8],
    pub payload: &'a [u8],
    pub tuple: Tuple,
}

/// Which conversation a packet is part of. A ping's identifier stands in for both ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tuple {
    pub protocol: IpProtocol,
    pub source: SocketAddrV4,
    pub destination: SocketAddrV4,
}

impl<'a> Ip<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header = Ipv4Packet::new_checked(bytes).ok()?;
        let is_long_enough = usize::from(header.header_len()) >= IPV4_HEADER_LEN;
        if header.version() != 4 || !is_long_enough || !header.verify_checksum() {
            return None;
        }
        let (protocol, payload) = (header.next_header(), header.payload());
        let ports = match protocol {
            _ if header.frag_offset() != 0 => None,
            // Both start with their ports, and a first fragment is too short for a full check.
            IpProtocol::Tcp | IpProtocol::Udp => (payload.get(..UDP_HEADER_LEN))
                .map(UdpPacket::new_unchecked)
                .map(|ports| (ports.src_port(), ports.dst_port())),
            IpProtocol::Icmp => (Icmpv4Packet::new_checked(payload).ok())
                .map(|icmp| (icmp.echo_ident(), icmp.echo_ident())),
            _ => None,
        };
        let (source, destination) = ports.unwrap_or_default();
        Some(Self {
            bytes: &bytes[..header.total_len().into()],
            payload,
            tuple: Tuple {
                protocol,
                source: SocketAddrV4::new(header.src_addr(), source),
                destination: SocketAddrV4::new(header.dst_addr(), destination),
            },
        })
    }

    pub fn header(&self) -> Ipv4Packet<&'a [u8]> {
        Ipv4Packet::new_unchecked(self.bytes)
    }

    pub fn is_fragment(&self) -> bool {
        self.header().more_frags() || self.header().frag_offset() != 0
    }

    /// The data, if this is a sound UDP packet.
    pub fn datagram(&self) -> Option<&'a [u8]> {
        let udp = UdpPacket::new_checked(self.payload).ok()?;
        let (source, destination) = self.tuple.addresses();
        (self.tuple.protocol == IpProtocol::Udp && udp.verify_checksum(&source, &destination))
            .then(|| udp.payload())
    }

    pub fn tcp(&self) -> Option<TcpPacket<&'a [u8]>> {
        let tcp = TcpPacket::new_checked(self.payload).ok();
        tcp.filter(|_| self.tuple.protocol == IpProtocol::Tcp)
    }

    pub fn is_ping(&self) -> bool {
        self.tuple.protocol == IpProtocol::Icmp
            && Icmpv4Packet::new_checked(self.payload).is_ok_and(|icmp| {
                icmp.msg_type() == Icmpv4Message::EchoRequest && icmp.verify_checksum()
            })
    }

    /// The same packet between other ends.
    pub fn readdressed(&self, tuple: Tuple) -> Vec<u8> {
        let mut bytes = self.bytes.to_vec();
        let mut header = Ipv4Packet::new_unchecked(&mut bytes);
        header.set_src_addr(*tuple.source.ip());
        header.set_dst_addr(*tuple.destination.ip());
        header.fill_checksum();
        let (source, destination) = tuple.addresses();
        if self.tcp().is_some() {
            let mut tcp = TcpPacket::new_unchecked(header.payload_mut());
            tcp.set_src_port(tuple.source.port());
            tcp.set_dst_port(tuple.destination.port());
            tcp.fill_checksum(&source, &destination);
        } else if let Some(data) = self.datagram() {
            return udp(tuple, data);
        }
        bytes
    }

    /// The packet that tells the sender not to wait, unless this one is itself a refusal.
    pub fn refusal(&self, gateway: Ipv4Addr, reason: Icmpv4DstUnreachable) -> Option<Vec<u8>> {
        match self.tuple.protocol {
            _ if self.header().frag_offset() != 0 => None,
            IpProtocol::Tcp => self.reset(),
            IpProtocol::Icmp if !self.is_ping() => None,
            _ => Some(self.unreachable(gateway, reason, 0)),
        }
    }

    pub fn reset(&self) -> Option<Vec<u8>> {
        let refused = self.tcp().filter(|tcp| !tcp.rst())?;
        let tuple = self.tuple.reversed();
        Some(ip(tuple, TCP_HEADER_LEN, |bytes| {
            let mut tcp = TcpPacket::new_unchecked(bytes);
            tcp.set_src_port(tuple.source.port());
            tcp.set_dst_port(tuple.destination.port());
            tcp.set_header_len(TCP_HEADER_LEN as u8);
            tcp.set_rst(true);
            if refused.ack() {
                tcp.set_seq_number(refused.ack_number());
            } else {
                tcp.set_ack(true);
                tcp.set_ack_number(refused.seq_number() + refused.segment_len());
            }
            let (source, destination) = tuple.addresses();
            tcp.fill_checksum(&source, &destination);
        }))
    }

    /// An ICMP error about this packet. `mtu` matters only if the reason is its size.
    pub fn unreachable(&self, sender: Ipv4Addr, reason: Icmpv4DstUnreachable, mtu: u16) -> Vec<u8> {
        let quoted = &self.bytes[..self.bytes.len().min(128)];
        let tuple = Tuple {
            protocol: IpProtocol::Icmp,
            source: SocketAddrV4::new(sender, 0),
            destination: self.tuple.source,
        };
        ip(tuple, ICMP_HEADER_LEN + quoted.len(), |bytes| {
            bytes[ICMP_HEADER_LEN..].copy_from_slice(quoted);
            let mut icmp = Icmpv4Packet::new_unchecked(bytes);
            icmp.set_msg_type(Icmpv4Message::DstUnreachable);
            icmp.set_msg_code(reason.into());
            // The next hop's MTU goes where a ping has its sequence number.
            icmp.set_echo_seq_no(mtu);
            icmp.fill_checksum();
        })
    }
}

impl Tuple {
    pub fn reversed(self) -> Self {
        Self {
            protocol: self.protocol,
            source: self.destination,
            destination: self.source,
        }
    }

    pub fn has_ports(&self) -> bool {
        matches!(self.protocol, IpProtocol::Tcp | IpProtocol::Udp)
    }

    fn addresses(&self) -> (IpAddress, IpAddress) {
        ((*self.source.ip()).into(), (*self.destination.ip()).into())
    }
}

/// `data` must fit in a packet.
pub(crate) fn udp(tuple: Tuple, data: &[u8]) -> Vec<u8> {
    let ports = UdpRepr {
        src_port: tuple.source.port(),
        dst_port: tuple.destination.port(),
    };
    let (source, destination) = tuple.addresses();
    ip(tuple, UDP_HEADER_LEN + data.len(), |bytes| {
        ports.emit(
            &mut UdpPacket::new_unchecked(bytes),
            &source,
            &destination,
            data.len(),
            |payload| payload.copy_from_slice(data),
            &ChecksumCapabilities::default(),
        );
    })
}

/// A reply with the sequence number and data of `echo`, which is a whole ICMP message.
pub(crate) fn pong(tuple: Tuple, echo: &[u8]) -> Vec<u8> {
    ip(tuple, echo.len().max(ICMP_HEADER_LEN), |bytes| {
        bytes[..echo.len()].copy_from_slice(echo);
        let mut icmp = Icmpv4Packet::new_unchecked(bytes);
        icmp.set_msg_type(Icmpv4Message::EchoReply);
        icmp.set_echo_ident(tuple.destination.port());
        icmp.fill_checksum();
    })
}

/// A packet that may be fragmented.
pub(crate) fn ip(tuple: Tuple, payload_len: usize, fill: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut bytes = vec![0; IPV4_HEADER_LEN + payload_len];
    let mut header = Ipv4Packet::new_unchecked(&mut bytes);
    let fields = Ipv4Repr {
        src_addr: *tuple.source.ip(),
        dst_addr: *tuple.destination.ip(),
        next_header: tuple.protocol,
        payload_len,
        hop_limit: 64,
    };
    fields.emit(&mut header, &ChecksumCapabilities::ignored());
    header.set_dont_frag(false);
    header.set_ident(fastrand::u16(..));
    header.fill_checksum();
    fill(header.payload_mut());
    bytes
}

/// A frame in which the gateway says that it has `own`, and asks for or answers `other`.
pub(crate) fn arp(operation: ArpOperation, own: Ipv4Addr, other: Ipv4Addr, to: Mac) -> Vec<u8> {
    let message = ArpRepr::EthernetIpv4 {
        operation,
        source_hardware_addr: Mac::GATEWAY.into(),
        source_protocol_addr: own,
        target_hardware_addr: to.into(),
        target_protocol_addr: other,
    };
    let mut bytes = vec![0; message.buffer_len()];
    message.emit(&mut ArpPacket::new_unchecked(&mut bytes));
    frame(to, EthernetProtocol::Arp, &bytes)
}

/// A frame from the gateway.
pub(crate) fn frame(to: Mac, ethertype: EthernetProtocol, payload: &[u8]) -> Vec<u8> {
    let mut bytes = [&[0; ETHERNET_HEADER_LEN], payload].concat();
    bytes.resize(bytes.len().max(SHORTEST_FRAME), 0);
    let header = EthernetRepr {
        src_addr: Mac::GATEWAY.into(),
        dst_addr: to.into(),
        ethertype,
    };
    header.emit(&mut EthernetFrame::new_unchecked(&mut bytes));
    bytes
}
