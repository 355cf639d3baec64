use std::io::{Read, Write};

use rigline_network::{Mac, PortRequest};

use crate::guest::{Guest, Seen};
use crate::{lab, start};

#[test]
fn a_frame_goes_only_to_its_destination() {
    let (_network, [a, b, c]) = start(lab(), ["a", "b", "c"]);
    assert!(a.reaches(&b));
    assert_eq!(c.settle(), []);
}

#[test]
fn an_unknown_mac_is_flooded_within_the_segment_until_it_is_learned() {
    let (_network, [a, mut b, c, far]) = start(lab(), ["a", "b", "c", "far"]);
    b.nic.mac = Mac([2, 0, 0, 0, 0, 9]);
    assert!(a.reaches(&b));
    assert_eq!((c.inbox().len(), far.inbox().len()), (1, 0));
    assert!(a.reaches(&b));
    assert_eq!(c.settle(), []);
}

#[test]
fn a_reserved_mac_cannot_be_stolen() {
    let (_network, [a, b, mut thief]) = start(lab(), ["a", "b", "c"]);
    thief.nic.mac = b.nic.mac;
    thief.settle();
    assert!(a.reaches(&b));
}

#[test]
fn a_frame_may_arrive_in_pieces() {
    let (_network, [a, b]) = start(lab(), ["a", "b"]);
    let frame = a.udp_frame(b.nic.mac, b.endpoint(), b"slow");
    for byte in [&(frame.len() as u32).to_be_bytes(), &frame[..]].concat() {
        (&a.socket).write_all(&[byte]).unwrap();
        std::thread::yield_now();
    }
    assert_eq!(b.receive_frame(), frame);
}

#[test]
fn a_flood_at_a_stalled_guest_is_bounded_and_shuts_nobody_out() {
    let (_network, [flooder, stalled, other]) = start(lab(), ["a", "b", "c"]);
    (0..1000).for_each(|_| flooder.send_to(&stalled, &[0; 8000]));
    assert!(flooder.reaches(&other));
    other.send_to(&stalled, b"let me in");
    other.settle();
    let inbox = stalled.inbox();
    assert!(inbox.len() < 500, "{} frames were kept", inbox.len());
    assert_eq!(inbox.last().unwrap(), b"let me in");
}

#[test]
fn plugging_again_closes_the_old_socket() {
    let (network, [a, old]) = start(lab(), ["a", "b"]);
    let new = Guest::plug(&network, "b");
    assert_eq!((&old.socket).read(&mut [0]).unwrap(), 0);
    assert!(a.reaches(&new));
}

#[test]
fn dropping_the_network_closes_its_ports() {
    let (network, [a]) = start(lab(), ["a"]);
    drop(network);
    assert_eq!((&a.socket).read(&mut [0]).unwrap(), 0);
}

#[test]
fn two_networks_never_meet() {
    let (_one, [a]) = start(lab(), ["a"]);
    let (_other, [b]) = start(lab(), ["b"]);
    assert!(!a.reaches(&b));
}

#[test]
fn an_isolated_guest_has_no_neighbours_even_through_the_gateway() {
    let (network, [a]) = start(lab(), ["a"]);
    let mut request = PortRequest::new("hermit", "back");
    request.isolated = true;
    network.add_port(request).unwrap();
    let hermit = Guest::plug(&network, "hermit");
    assert!(!a.reaches(&hermit) && !hermit.reaches(&a));
    hermit.send(a.endpoint(), b"around");
    hermit.settle();
    assert_eq!(a.settle(), []);
}

#[test]
fn segments_meet_only_while_there_is_a_route() {
    let (network, [a, far]) = start(lab(), ["a", "far"]);
    a.send(far.endpoint(), b"hello");
    assert_eq!(a.settle(), [Seen::Unreachable]);
    network.segment("back").unwrap().route_to("front").unwrap();
    assert!(a.reaches(&far) && far.reaches(&a));
    network
        .segment("front")
        .unwrap()
        .unroute_to("back")
        .unwrap();
    assert!(!a.reaches(&far) && !far.reaches(&a));
}

#[test]
fn a_packet_too_large_for_the_next_segment_is_refused() {
    let (network, [a, far]) = start(lab(), ["a", "far"]);
    network.segment("back").unwrap().route_to("front").unwrap();
    a.send(far.endpoint(), &[0; 3000]);
    assert_eq!(a.settle(), [Seen::Unreachable]);
}
