use serde_json::{Value, json};

use crate::guest::Seen;
use crate::{lab, start, tcp};

#[test]
fn a_block_refuses_at_once_until_it_is_removed() {
    let (network, [a, b, c]) = start(lab(), ["a", "b", "c"]);
    let back = network.segment("back").unwrap();
    let rule = back.block("10.7.0.3").unwrap();
    a.send_to(&b, b"hello");
    assert_eq!(a.settle(), [Seen::Unreachable]);
    assert!(b.inbox().is_empty() && a.reaches(&c));
    assert!(!network.segment("front").unwrap().unblock(rule));
    assert!(back.unblock(rule) && !back.unblock(rule));
    assert!(a.reaches(&b));
}

#[test]
fn a_port_block_needs_both_protocol_and_port() {
    let (network, [a, b]) = start(lab(), ["a", "b"]);
    let back = network.segment("back").unwrap();
    back.block_port("10.7.0.0/24", "tcp", 4000).unwrap();
    back.block_port("10.7.0.0/24", "udp", 4001).unwrap();
    assert!(a.reaches(&b));
    back.block_port("10.7.0.0/24", "udp", 4000).unwrap();
    assert!(!a.reaches(&b));
}

#[test]
fn a_redirect_to_a_guest_is_answered_under_the_address_that_was_asked_for() {
    let (network, [a, b]) = start(lab(), ["a", "b"]);
    let back = network.segment("back").unwrap();
    back.block("0.0.0.0/0").unwrap();
    back.redirect("192.0.2.1:99", "10.7.0.3:4000").unwrap();
    a.send("192.0.2.1:99", b"question");
    assert_eq!(
        b.receive(),
        Seen::Udp(a.endpoint(), b.endpoint(), b"question".into())
    );
    b.send_to(&a, b"answer");
    let asked = "192.0.2.1:99".parse().unwrap();
    assert_eq!(
        a.receive(),
        Seen::Udp(asked, a.endpoint(), b"answer".into())
    );
}

#[test]
fn tcp_follows_a_redirect_of_a_vacant_neighbour() {
    let (network, [a, far]) = start(lab(), ["a", "far"]);
    network
        .segment("back")
        .unwrap()
        .redirect("10.7.0.50:80", "10.8.0.2:8080")
        .unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(tcp::answer(&far, 8080, b"pong").unwrap(), b"ping"));
        assert_eq!(tcp::call(&a, "10.7.0.50:80", b"ping").unwrap(), b"pong");
    });
}

#[test]
fn rules_are_listed_as_json() {
    let (network, []) = start(lab(), []);
    let back = network.segment("back").unwrap();
    assert_eq!(back.rules(), "[]");
    back.block_port("10.1.2.3/8", "tcp", 22).unwrap();
    back.redirect("192.0.2.1:80", "10.7.0.3").unwrap();
    back.dns_sinkhole("*.test").unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&back.rules()).unwrap(),
        json!([
            {"id": 1, "kind": "block", "description": "block tcp 10.0.0.0/8 port 22",
             "cidr": "10.0.0.0/8", "proto": "tcp", "port": 22},
            {"id": 2, "kind": "redirect", "description": "redirect 192.0.2.1:80 -> 10.7.0.3",
             "from": "192.0.2.1:80", "to": "10.7.0.3"},
            {"id": 3, "kind": "sinkhole", "description": "sinkhole *.test", "from": "*.test"},
        ])
    );
}

#[test]
fn bad_arguments_are_named() {
    let (network, []) = start(lab(), []);
    let back = network.segment("back").unwrap();
    for (result, text) in [
        (back.dns_set("x", "1.2.3"), "bad IP `1.2.3`"),
        (back.block("10.0.0.0/33"), "malformed CIDR/IP `10.0.0.0/33`"),
        (
            back.block_port("10.0.0.1", "sctp", 1),
            "unknown proto `sctp`",
        ),
        (
            back.block_port("10.0.0.1", "tcp", 65536),
            "port 65536 out of range",
        ),
        (
            back.redirect("10.0.0.1:70000", "10.0.0.2"),
            "port 70000 out of range",
        ),
        (back.forward(-1, "a", 80), "port -1 out of range"),
        (
            back.forward(0, "far", 80),
            "\"far\" has no nic on segment back",
        ),
        (
            back.route_to("side").map(|()| 0),
            "no segment \"side\" in lab \"shop\"",
        ),
    ] {
        assert_eq!(result.unwrap_err().to_string(), text);
    }
    assert!(back.redirect("10.0.0.1", "169.254.7.7").is_err());
    assert_eq!(back.rules(), "[]");
}
