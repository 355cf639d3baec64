use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream, UdpSocket};

use rigline_network::{Forward, Network, NetworkError, Rule, Transport};

use crate::guest::{OWN_PORT, PATIENCE, Seen};
use crate::{lab, start, tcp};

#[test]
fn tcp_flows_both_ways_without_nat() {
    let (network, [a]) = start(lab(), ["a"]);
    let rule = network
        .segment("back")
        .unwrap()
        .forward(0, "a", 80)
        .unwrap();
    let address = network.host_address(rule).unwrap();
    assert!(address.ip().is_loopback());

    let (client, data, mut received) = (TcpStream::connect(address).unwrap(), tcp::bulk(), vec![]);
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(tcp::answer(&a, 80, &data).unwrap() == data));
        scope.spawn(|| {
            (&client).write_all(&data).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        (&client).read_to_end(&mut received).unwrap();
    });
    assert!(received == data);
}

#[test]
fn each_udp_client_gets_its_own_answers() {
    let (network, [a]) = start(lab(), ["a"]);
    let mut forward = Forward::tcp(0, "a", OWN_PORT);
    forward.transport = Transport::Udp;
    let rule = network.segment("back").unwrap().add(Rule::Forward(forward));
    let address = network.host_address(rule.unwrap()).unwrap();

    let clients = [1, 2].map(|number| {
        let client = UdpSocket::bind("127.0.0.1:0").unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        client.send_to(&[number], address).unwrap();
        let Seen::Udp(from, _, data) = a.receive() else {
            panic!("the guest got no datagram");
        };
        (client, from, data)
    });
    for (client, from, data) in clients {
        a.send(from, &data);
        let mut reply = [0];
        client.recv(&mut reply).unwrap();
        assert_eq!(data, reply);
    }
}

#[test]
fn a_client_of_a_stopped_guest_is_turned_away() {
    let (network, []) = start(lab(), []);
    let rule = network
        .segment("back")
        .unwrap()
        .forward(0, "a", 80)
        .unwrap();
    let mut client = TcpStream::connect(network.host_address(rule).unwrap()).unwrap();
    client.set_read_timeout(Some(PATIENCE)).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_taken_host_port_is_an_error_unless_forks_choose_freely() {
    let (network, []) = start(lab(), []);
    let back = network.segment("back").unwrap();
    let rule = back.forward(0, "a", 80).unwrap();
    let taken = network.host_address(rule).unwrap().port();
    assert!(matches!(
        back.forward(taken.into(), "b", 80),
        Err(NetworkError::Listen { .. })
    ));

    let mut config = lab();
    config
        .add_rule("back", Rule::Forward(Forward::tcp(taken, "a", 80)))
        .unwrap();
    assert!(Network::start(config.clone()).is_err());
    config.free_host_ports();
    assert_eq!(Network::start(config).unwrap().forwards().len(), 1);

    assert!(back.unblock(rule));
    assert_eq!((network.forwards(), back.rules()), (vec![], "[]".into()));
}
