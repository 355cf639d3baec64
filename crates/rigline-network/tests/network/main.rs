//! The network as fake guests on its sockets see it.

mod addresses;
mod forwards;
mod guest;
mod links;
mod malformed;
mod nat;
mod rules;
mod services;
mod switching;
mod tcp;

use guest::Guest;
use rigline_network::{Config, Network, PortRequest, SegmentConfig};

/// `a`, `b` and `c` from 10.7.0.2 on `back`, and `far` as 10.8.0.2 on `front`.
fn lab() -> Config {
    let mut config = Config::new("shop");
    for (name, subnet) in [("back", "10.7.0.0/24"), ("front", "10.8.0.0/24")] {
        let segment = SegmentConfig::new(name, subnet.parse().unwrap());
        config.add_segment(segment).unwrap();
    }
    let ports = [
        ("a", "back"),
        ("b", "back"),
        ("c", "back"),
        ("far", "front"),
    ];
    let requests = ports.map(|(machine, segment)| PortRequest::new(machine, segment));
    config.add_ports(requests).unwrap();
    config
}

fn start<const N: usize>(config: Config, machines: [&str; N]) -> (Network, [Guest; N]) {
    let network = Network::start(config).unwrap();
    let guests = machines.map(|machine| Guest::plug(&network, machine));
    (network, guests)
}
