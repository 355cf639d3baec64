//! Whatever one guest sends, the others carry on. These segments have no NAT.

use std::io::{Read, Write};
use std::net::TcpStream;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use rigline_network::Mac;
use simple_dns::TYPE;
use smoltcp::wire::{
    DhcpMessageType, EthernetProtocol, IpProtocol, Ipv4Packet, TcpPacket, TcpSeqNumber,
};

use crate::guest::{Guest, query};
use crate::services::dhcp_request;
use crate::{lab, start};

const SAMPLES: usize = 7;

/// A sound frame for each part of the gateway. None has a UDP checksum that damage would break.
fn sample(guest: &Guest, choice: usize, noise: &[u8]) -> Vec<u8> {
    let udp = |to: &str, data: &[u8]| {
        let mut frame = guest.udp_frame(Mac::GATEWAY, to.parse().unwrap(), data);
        frame[40..42].fill(0);
        frame
    };
    let redirected = "192.0.2.1".parse().unwrap();
    match choice {
        0 => udp("10.7.0.1:53", &query("b.shop.vmlab.internal", TYPE::A)),
        1 => udp(
            "10.7.0.1:67",
            &dhcp_request(guest.nic.mac, DhcpMessageType::Discover, guest.ip()),
        ),
        2 => udp("10.8.0.2:9", noise),
        3 => guest.ip_frame(Mac::GATEWAY, redirected, IpProtocol::Tcp, noise),
        4 => guest.ip_frame(
            Mac::GATEWAY,
            guest.nic.dns.unwrap(),
            IpProtocol::Icmp,
            noise,
        ),
        5 => guest.frame(
            Mac::BROADCAST,
            EthernetProtocol::Arp,
            &[&[0, 1, 8, 0, 6, 4, 0, 1], noise].concat(),
        ),
        _ => noise.into(),
    }
}

proptest! {
    #[test]
    fn damaged_frames_harm_nobody(
        frames in vec((0..SAMPLES, vec(any::<u8>(), 0..64), vec(any::<(Index, u8)>(), 0..4), any::<Option<Index>>()), 1..30),
    ) {
        let (network, [rogue, b, c, _far]) = start(lab(), ["a", "b", "c", "far"]);
        let back = network.segment("back").unwrap();
        back.route_to("front").unwrap();
        back.redirect("192.0.2.1", "10.8.0.2").unwrap();
        back.block_port("10.8.0.0/24", "tcp", 1).unwrap();
        for (choice, noise, damage, cut) in frames {
            let mut frame = sample(&rogue, choice, &noise);
            let length = frame.len();
            for (place, byte) in damage.into_iter().filter(|_| length > 0) {
                frame[place.index(length)] = byte;
            }
            if let Some(Ok(mut ip)) = frame.get_mut(14..).map(Ipv4Packet::new_checked) {
                ip.fill_checksum();
            }
            rogue.send_frame(&frame);
            rogue.send_frame(&frame[..cut.map_or(0, |cut| cut.index(length + 1))]);
        }
        rogue.settle();
        c.settle();
        b.send_to(&c, b"still here");
        while !c.receive_frame().ends_with(b"still here") {}
        prop_assert_eq!(back.rules().matches("\"id\"").count(), 2);
    }
}

/// Mostly near the numbers that the connection expects.
fn distance() -> impl Strategy<Value = i32> {
    prop_oneof![4 => 0..3, 2 => -9..40, 1 => any::<i32>()]
}

proptest! {
    #[test]
    fn wild_tcp_segments_harm_nobody(
        segments in vec((distance(), distance(), any::<u8>(), any::<u16>(), 0..20usize), 1..20),
    ) {
        const SYN_ACK: u8 = 0x12;
        let (network, [rogue, b, c]) = start(lab(), ["a", "b", "c"]);
        let rule = network.segment("back").unwrap().forward(0, "a", 80).unwrap();
        let mut client = TcpStream::connect(network.host_address(rule).unwrap()).unwrap();
        client.write_all(b"something to acknowledge").unwrap();
        let opening = rogue.receive_frame();
        let (syn, gateway) = (TcpPacket::new_checked(&opening[34..]).unwrap(), rogue.nic.dns.unwrap());

        for (sequence, acknowledged, flags, window, length) in [(0, 1, SYN_ACK, 9, 0)].into_iter().chain(segments) {
            let mut bytes = vec![0; 20 + length];
            bytes[13] = flags;
            let mut tcp = TcpPacket::new_unchecked(&mut bytes);
            tcp.set_src_port(80);
            tcp.set_dst_port(syn.src_port());
            tcp.set_seq_number(TcpSeqNumber(sequence));
            tcp.set_ack_number(TcpSeqNumber(syn.seq_number().0.wrapping_add(acknowledged)));
            tcp.set_header_len(20);
            tcp.set_window_len(window);
            tcp.fill_checksum(&rogue.ip().into(), &gateway.into());
            rogue.send_frame(&rogue.ip_frame(Mac::GATEWAY, gateway, IpProtocol::Tcp, &bytes));
            rogue.settle();
        }
        prop_assert!(b.reaches(&c));
    }
}

#[test]
fn an_impossible_length_unplugs_only_its_port() {
    let (_network, [rogue, b, c]) = start(lab(), ["a", "b", "c"]);
    (&rogue.socket).write_all(&[0xff; 4]).unwrap();
    assert_eq!((&rogue.socket).read(&mut [0]).unwrap(), 0);
    assert!(b.reaches(&c));
}
