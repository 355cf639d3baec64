//! Each test runs again in namespaces of its own, where 192.0.2.0/24 plays the outside.

use std::net::{Ipv4Addr, UdpSocket};
use std::process::Command;

use rigline_network::{Config, Network};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, ResourceRecord, TYPE};

use crate::guest::{Guest, PATIENCE, Seen};
use crate::{start, tcp};

const INSIDE: &str = "RIGLINE_TEST_IN_NAMESPACE";
const SET_UP: &str = r#"
    PATH=$PATH:/usr/sbin:/sbin
    ip link set lo up
    ip address add 192.0.2.1/24 dev lo
    ip address add 169.254.7.7/32 dev lo
    echo 0 0 > /proc/sys/net/ipv4/ping_group_range
    mount --bind "$1" /etc/resolv.conf
    exec "$2" --exact "$3"
"#;

fn in_namespace(test: impl FnOnce(&Network, &Guest)) {
    if std::env::var_os(INSIDE).is_some() {
        let (network, [guest]) = start(Config::nat("a"), ["a"]);
        return test(&network, &guest);
    }
    let resolv_conf = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &resolv_conf,
        "# None at the first.\nnameserver 127.0.0.9\nnameserver 127.0.0.53\n",
    )
    .unwrap();
    let output = Command::new("unshare")
        .args(["-rnm", "sh", "-ec", SET_UP, "sh"])
        .args([resolv_conf.path(), &std::env::current_exe().unwrap()])
        .arg(std::thread::current().name().unwrap())
        .env(INSIDE, "1")
        .output()
        .expect("these tests need `unshare` and `ip`");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn udp_server(address: &str) -> UdpSocket {
    let server = UdpSocket::bind(address).unwrap();
    server.set_read_timeout(Some(PATIENCE)).unwrap();
    server
}

#[test]
fn tcp_reaches_the_outside() {
    in_namespace(|_, guest| {
        tcp::echo_server("192.0.2.1:80");
        assert!(tcp::call(guest, "192.0.2.1:80", &tcp::bulk()).unwrap() == tcp::bulk());
        assert!(tcp::call(guest, "192.0.2.1:81", b"closed").is_err());
        assert!(tcp::call(guest, "198.51.100.1:80", b"no route").is_err());
    });
}

#[test]
fn udp_and_ping_reach_the_outside() {
    in_namespace(|_, guest| {
        let (server, mut data) = (udp_server("192.0.2.1:99"), [0; 2]);
        guest.send("192.0.2.1:99", b"hi");
        let (_, client) = server.recv_from(&mut data).unwrap();
        server.send_to(&data, client).unwrap();
        let from = "192.0.2.1:99".parse().unwrap();
        assert_eq!(
            guest.receive(),
            Seen::Udp(from, guest.endpoint(), b"hi".into())
        );

        guest.send("192.0.2.1:98", b"closed");
        assert_eq!(guest.receive(), Seen::Unreachable);
        guest.ping(*from.ip());
        assert_eq!(guest.receive(), Seen::Pong(*from.ip()));
    });
}

#[test]
fn other_names_go_to_the_hosts_resolver() {
    in_namespace(|_, guest| {
        let resolver = udp_server("127.0.0.53:53");
        std::thread::spawn(move || {
            let mut query = [0; 512];
            let (length, client) = resolver.recv_from(&mut query).unwrap();
            let mut reply = Packet::parse(&query[..length]).unwrap().into_reply();
            let (name, address) = (
                reply.questions[0].qname.clone(),
                Ipv4Addr::new(192, 0, 2, 7),
            );
            reply.answers.push(ResourceRecord::new(
                name,
                CLASS::IN,
                1,
                RData::A(address.into()),
            ));
            resolver
                .send_to(&reply.build_bytes_vec().unwrap(), client)
                .unwrap();
        });
        assert_eq!(
            guest.resolve("x.rigline.vmlab.internal", TYPE::A),
            "NXDOMAIN"
        );
        assert_eq!(guest.resolve("outside.test", TYPE::A), "192.0.2.7");
    });
}

#[test]
fn loopback_and_link_local_addresses_are_out_of_reach() {
    in_namespace(|_, guest| {
        tcp::echo_server("0.0.0.0:80");
        let server = udp_server("0.0.0.0:80");
        for address in [
            "10.213.0.1",
            "127.0.0.1",
            "127.8.8.8",
            "0.0.0.0",
            "169.254.7.7",
        ] {
            guest.send(format!("{address}:80"), b"no");
            assert_eq!(guest.settle(), [Seen::Unreachable], "{address}");
        }
        for address in ["10.213.0.1:80", "127.0.0.1:80", "169.254.7.7:80"] {
            assert!(tcp::call(guest, address, b"no").is_err(), "{address}");
        }
        guest.send("192.0.2.1:80", b"yes");
        assert_eq!(server.recv(&mut [0; 8]).unwrap(), 3);
    });
}

#[test]
fn a_script_can_open_the_loopback_and_close_the_outside() {
    in_namespace(|network, guest| {
        tcp::echo_server("127.0.0.1:8080");
        tcp::echo_server("192.0.2.1:80");
        let nat = network.segment("nat").unwrap();
        nat.redirect("192.0.2.9:80", "127.0.0.1:8080").unwrap();
        nat.block("192.0.2.0/24").unwrap();
        assert_eq!(tcp::call(guest, "192.0.2.9:80", b"mock").unwrap(), b"mock");
        assert!(tcp::call(guest, "192.0.2.9:8080", b"other port").is_err());
        assert!(tcp::call(guest, "192.0.2.1:80", b"blocked").is_err());
    });
}

#[test]
fn a_segment_without_nat_is_closed() {
    in_namespace(|_, _| {
        tcp::echo_server("192.0.2.1:80");
        let (_network, [closed]) = start(crate::lab(), ["a"]);
        assert!(tcp::call(&closed, "192.0.2.1:80", b"no").is_err());
    });
}
