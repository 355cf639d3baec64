//! A network for guests, run by one thread of our own process and without privileges.
//!
//! A [`Config`] is a plain value: segments, ports with their addresses, rules and leases.
//! [`Network::start`] runs one, and [`Network::config`] gives it back as it now stands, so that a
//! fork or a restart continues with the same addresses. Networks share nothing with each other.
//!
//! ```
//! use rigline_network::{Config, Network, PortRequest, SegmentConfig};
//!
//! let mut config = Config::new("shop");
//! config.add_segment(SegmentConfig::new("back", "10.7.0.0/24".parse()?))?;
//! config.add_ports([PortRequest::new("db", "back"), PortRequest::new("web", "back")])?;
//!
//! let network = Network::start(config)?;
//! let nic = &network.nics("db")[0];
//! assert_eq!(nic.address.to_string(), "10.7.0.2/24");
//!
//! // QEMU inherits this socket, here as descriptor 8. Close our copy once QEMU has started.
//! let socket = network.plug("db", 0)?;
//! assert_eq!(
//!     nic.qemu_arguments("virtio-net-pci", 8).join(" "),
//!     "-netdev socket,id=nic0,fd=8 \
//!      -device virtio-net-pci,netdev=nic0,mac=52:54:0a:07:00:02,romfile="
//! );
//!
//! let rule = network.segment("back")?.block_port("10.7.0.2", "tcp", 5432)?;
//! assert!(network.segment("back")?.unblock(rule));
//! network.cut("db", "web")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Config::nat`] is the whole configuration for one machine with outbound access.
//!
//! A guest learns its [`Nic`] by DHCP, or an agent applies it directly. Saved device state holds
//! the MAC that the guest had then, so an agent sets [`Nic::mac`] in a fork along with the rest.
//!
//! Frames pass from `wire` to `switch`, and from there to another wire or to `router`. The router
//! answers with `dhcp` and `dns`, or hands packets to `relay`, which owns the host's sockets.

mod config;
mod dhcp;
mod dns;
mod engine;
mod error;
mod fragments;
mod link;
mod mac;
mod network;
mod pace;
mod packet;
mod port;
mod relay;
mod router;
mod rule;
mod segment;
mod switch;
mod wire;

pub use config::{Config, Route, SegmentConfig, free_subnet};
pub use error::NetworkError;
pub use ipnet::Ipv4Net;
pub use link::Link;
pub use mac::Mac;
pub use network::Network;
pub use port::{Nic, PortRequest};
pub use rule::{Endpoint, Forward, Protocol, Rule, RuleId, Transport, parse_cidr, parse_ip};
pub use segment::Segment;
