use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use rigline_network::{Config, Mac, PortRequest, SegmentConfig};
use simple_dns::TYPE;
use smoltcp::wire::{DhcpMessageType, DhcpPacket};

use crate::guest::{Guest, Seen};
use crate::{lab, start};

const MESSAGE_TYPE: u8 = 53;

pub fn dhcp_request(mac: Mac, kind: DhcpMessageType, wanted: Ipv4Addr) -> Vec<u8> {
    let mut header = DhcpPacket::new_unchecked(vec![0; 240]);
    header.set_opcode(smoltcp::wire::DhcpOpCode::Request);
    header.set_client_hardware_address(mac.into());
    let options = [MESSAGE_TYPE, 1, kind.into(), 50, 4];
    [&header.into_inner()[..], &options, &wanted.octets(), &[255]].concat()
}

/// The address and the options of the answer.
fn ask(guest: &Guest, request: &[u8]) -> Option<(Ipv4Addr, BTreeMap<u8, Vec<u8>>)> {
    let everybody = "255.255.255.255:67".parse().unwrap();
    guest.send_frame(&guest.udp_frame(Mac::BROADCAST, everybody, request));
    let reply = DhcpPacket::new_checked(guest.inbox().pop()?).unwrap();
    let options = reply.options().map(|o| (o.kind, o.data.to_vec()));
    Some((reply.your_ip(), options.collect()))
}

fn discover(mac: Mac) -> Vec<u8> {
    dhcp_request(mac, DhcpMessageType::Discover, Ipv4Addr::UNSPECIFIED)
}

#[test]
fn dhcp_gives_what_is_reserved() {
    let mut config = lab();
    config.set_route("back", "front", true).unwrap();
    let (_network, [b]) = start(config, ["b"]);
    let (address, options) = ask(&b, &discover(b.nic.mac)).unwrap();
    assert_eq!(address, b.ip());
    assert_eq!(options[&1], [255, 255, 255, 0]);
    assert_eq!([&options[&3], &options[&6]], [&[10, 7, 0, 1]; 2]);
    assert_eq!(options[&12], b"b");
    assert_eq!(options[&15], b"shop.vmlab.internal");
    assert_eq!(options[&121], [24, 10, 8, 0, 10, 7, 0, 1, 0, 10, 7, 0, 1]);

    let other = Ipv4Addr::new(10, 7, 0, 2);
    for (wanted, verdict) in [
        (address, DhcpMessageType::Ack),
        (other, DhcpMessageType::Nak),
    ] {
        let request = dhcp_request(b.nic.mac, DhcpMessageType::Request, wanted);
        assert_eq!(
            ask(&b, &request).unwrap().1[&MESSAGE_TYPE],
            [u8::from(verdict)]
        );
    }
}

#[test]
fn other_macs_get_lasting_leases_but_cannot_use_up_the_subnet() {
    let (network, [a]) = start(lab(), ["a"]);
    let lease = |guest: &Guest, number: u16| {
        let [high, low] = number.to_be_bytes();
        ask(guest, &discover(Mac([2, 0, 0, 0, high, low])))
            .unwrap()
            .0
    };
    let last = (0..300)
        .map(|number| lease(&a, number))
        .fold(a.ip(), |_, address| address);
    assert_ne!(last, a.ip());
    let (restarted, [a]) = start(network.config(), ["a"]);
    assert_eq!(lease(&a, 299), last);
    restarted
        .add_port(PortRequest::new("late", "back"))
        .unwrap();
}

#[test]
fn a_segment_may_have_neither_service() {
    let mut config = Config::new("quiet");
    let mut segment = SegmentConfig::new("bare", "10.9.0.0/24".parse().unwrap());
    (segment.dhcp, segment.dns) = (false, false);
    config.add_segment(segment).unwrap();
    config.add_port(PortRequest::new("a", "bare")).unwrap();
    let (network, [a]) = start(config, ["a"]);
    assert_eq!(ask(&a, &discover(a.nic.mac)), None);
    a.send("10.9.0.1:53", &crate::guest::query("a", TYPE::A));
    assert_eq!(a.settle(), [Seen::Unreachable]);
    let error = network
        .segment("bare")
        .unwrap()
        .dns_sinkhole("x")
        .unwrap_err();
    assert_eq!(error.to_string(), "segment bare has DNS disabled");
}

#[test]
fn dns_knows_the_machines() {
    let (_network, [a]) = start(lab(), ["a"]);
    for (name, kind, answer) in [
        ("b", TYPE::A, "10.7.0.3"),
        ("B.Shop.vmlab.internal", TYPE::A, "10.7.0.3"),
        ("far", TYPE::A, "10.8.0.2"),
        ("b", TYPE::AAAA, ""),
        ("3.0.7.10.in-addr.arpa", TYPE::PTR, "b.shop.vmlab.internal"),
        ("ghost", TYPE::A, "NXDOMAIN"),
    ] {
        assert_eq!(a.resolve(name, kind), answer, "{name}");
    }
}

#[test]
fn the_most_exact_dns_rule_wins() {
    let (network, [a, far]) = start(lab(), ["a", "far"]);
    let back = network.segment("back").unwrap();
    let exact = back.dns_set("Shop.ads.test.", "10.7.0.9").unwrap();
    back.dns_sinkhole("*.ads.test").unwrap();
    back.dns_set("*.test", "10.7.0.8").unwrap();
    assert_eq!(a.resolve("shop.ads.test", TYPE::A), "10.7.0.9");
    assert_eq!(a.resolve("x.y.ads.test", TYPE::A), "NXDOMAIN");
    assert_eq!(a.resolve("ads.test", TYPE::A), "10.7.0.8");
    assert_eq!(far.resolve("ads.test", TYPE::A), "NXDOMAIN");
    assert!(!back.unblock(exact) && back.dns_clear(exact) && !back.dns_clear(exact));
    assert_eq!(a.resolve("shop.ads.test", TYPE::A), "NXDOMAIN");
}
