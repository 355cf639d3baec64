//! The rules of a segment: what they say, how they are written and what they match.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smoltcp::wire::IpProtocol;

use crate::packet::Tuple;
use crate::{Config, Ipv4Net, NetworkError};

/// Names a rule. Ids count from 1 across the network and are never used again.
pub type RuleId = i64;

/// Something that a segment does besides switching.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    /// Answers DNS questions.
    Dns {
        /// A name, in which `*` stands for any text.
        pattern: String,
        /// With none, the name does not exist.
        address: Option<Ipv4Addr>,
    },
    /// Refuses what the segment's guests send to some addresses.
    Block {
        /// The destinations.
        cidr: Ipv4Net,
        /// Default: all.
        protocol: Option<Protocol>,
        /// Default: all. ICMP has no ports.
        port: Option<u16>,
    },
    /// Takes what the segment's guests send to one address to another, the host's loopback too.
    Redirect {
        /// Without a port, all ports.
        from: Endpoint,
        /// Without a port, the one that was asked for.
        to: Endpoint,
        /// Default: all.
        protocol: Option<Protocol>,
    },
    /// Takes connections from the host to a guest.
    Forward(Forward),
}

/// A host port that leads to a guest's port.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forward {
    /// Where to listen. Port 0 picks a free one.
    pub host: SocketAddr,
    /// The guest.
    pub machine: String,
    /// The guest's port.
    pub port: u16,
    /// What is forwarded.
    pub transport: Transport,
}

/// What a forward carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Connections.
    Tcp,
    /// Datagrams.
    Udp,
}

/// What a rule can be limited to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// TCP.
    Tcp,
    /// UDP.
    Udp,
    /// ICMP, which ping uses.
    Icmp,
}

/// An address written `ip[:port]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// The address.
    pub ip: Ipv4Addr,
    /// The port, if one was given.
    pub port: Option<u16>,
}

impl Forward {
    /// Forwards TCP from a port of 127.0.0.1.
    pub fn tcp(host_port: u16, machine: impl Into<String>, port: u16) -> Self {
        Self {
            host: (Ipv4Addr::LOCALHOST, host_port).into(),
            machine: machine.into(),
            port,
            transport: Transport::Tcp,
        }
    }
}

impl Rule {
    /// The rule as scripts see it.
    pub(crate) fn to_json(&self, id: RuleId) -> Value {
        let mut object = match self {
            Self::Dns { pattern, address } => match address {
                Some(ip) => json!({"kind": "dns", "from": pattern, "to": ip}),
                None => json!({"kind": "sinkhole", "from": pattern}),
            },
            Self::Block {
                cidr,
                protocol,
                port,
            } => json!({"kind": "block", "cidr": cidr, "proto": protocol, "port": port}),
            Self::Redirect { from, to, protocol } => {
                let (from, to) = (from.to_string(), to.to_string());
                json!({"kind": "redirect", "from": from, "to": to, "proto": protocol})
            }
            Self::Forward(forward) => json!({
                "kind": "forward",
                "from": forward.host,
                "to": format!("{}:{}", forward.machine, forward.port),
                "port": forward.host.port(),
                "proto": forward.transport,
            }),
        };
        let words = ["kind", "proto", "cidr", "from"].map(|key| object[key].as_str());
        let mut description = Vec::from_iter(words.into_iter().flatten()).join(" ");
        if let Some(to) = object["to"].as_str() {
            description += &format!(" -> {to}");
        } else if let Some(port) = object["port"].as_u64() {
            description += &format!(" port {port}");
        }
        (object["id"], object["description"]) = (id.into(), description.into());
        if let Value::Object(fields) = &mut object {
            fields.retain(|_, value| !value.is_null());
        }
        object
    }
}

impl Config {
    /// Whether a segment refuses a packet. A wide block leaves the segment's own services alone.
    pub(crate) fn blocks(&self, segment: usize, tuple: &Tuple) -> bool {
        let destination = *tuple.destination.ip();
        self.rules_of(segment).any(|rule| {
            let &Rule::Block {
                cidr,
                protocol,
                port,
            } = rule
            else {
                return false;
            };
            let port = port.filter(|_| protocol != Some(Protocol::Icmp));
            let is_wide = protocol.is_none() && cidr.prefix_len() < 32;
            cidr.contains(&destination)
                && selects(protocol, port, tuple)
                && !(is_wide && destination == self.service_address(segment))
        })
    }

    /// Where a packet goes instead. A rule with a port beats one without; then the newest wins.
    pub(crate) fn redirection(&self, segment: usize, tuple: &Tuple) -> Option<SocketAddrV4> {
        let (_, to) = (self.redirects(segment))
            .filter(|(from, _, protocol)| {
                from.ip == *tuple.destination.ip() && selects(*protocol, from.port, tuple)
            })
            .map(|(from, to, _)| (from, to))
            .max_by_key(|(from, _)| from.port.is_some())?;
        let port = to.port.filter(|_| tuple.has_ports());
        let port = port.unwrap_or(tuple.destination.port());
        Some(SocketAddrV4::new(to.ip, port))
    }

    pub(crate) fn redirects(
        &self,
        segment: usize,
    ) -> impl Iterator<Item = (Endpoint, Endpoint, Option<Protocol>)> {
        self.rules_of(segment).filter_map(|rule| match *rule {
            Rule::Redirect { from, to, protocol } => Some((from, to, protocol)),
            _ => None,
        })
    }

    /// Whether a redirect on any segment might apply to a packet, or to what it answers.
    pub(crate) fn may_redirect(&self, tuple: &Tuple) -> bool {
        let (source, destination) = (*tuple.source.ip(), *tuple.destination.ip());
        self.rules.iter().any(|placed| {
            matches!(placed.rule, Rule::Redirect { from, to, .. }
                if from.ip == destination || to.ip == destination || to.ip == source)
        })
    }
}

fn selects(protocol: Option<Protocol>, port: Option<u16>, tuple: &Tuple) -> bool {
    let number = protocol.map(|protocol| match protocol {
        Protocol::Tcp => IpProtocol::Tcp,
        Protocol::Udp => IpProtocol::Udp,
        Protocol::Icmp => IpProtocol::Icmp,
    });
    number.is_none_or(|number| number == tuple.protocol)
        && port.is_none_or(|port| tuple.has_ports() && port == tuple.destination.port())
}

/// Reads an IPv4 address.
pub fn parse_ip(text: &str) -> Result<Ipv4Addr, NetworkError> {
    text.parse().map_err(|_| NetworkError::BadIp(text.into()))
}

/// Reads `ip/prefix`, or one address.
pub fn parse_cidr(text: &str) -> Result<Ipv4Net, NetworkError> {
    let range = text.parse().map(|range: Ipv4Net| range.trunc());
    let cidr = range.or_else(|_| text.parse::<Ipv4Addr>().map(Ipv4Net::from));
    cidr.map_err(|_| NetworkError::BadCidr(text.into()))
}

pub(crate) fn port_number(number: i64) -> Result<u16, NetworkError> {
    (number.try_into()).map_err(|_| NetworkError::PortOutOfRange(number))
}

impl FromStr for Protocol {
    type Err = NetworkError;

    fn from_str(text: &str) -> Result<Self, NetworkError> {
        match text.to_ascii_lowercase().as_str() {
            "tcp" => Ok(Self::Tcp),
            "udp" => Ok(Self::Udp),
            "icmp" => Ok(Self::Icmp),
            _ => Err(NetworkError::UnknownProtocol(text.into())),
        }
    }
}

impl FromStr for Endpoint {
    type Err = NetworkError;

    fn from_str(text: &str) -> Result<Self, NetworkError> {
        let (ip, port) = match text.split_once(':') {
            Some((ip, port)) => {
                let port = port.parse().map_err(|_| NetworkError::BadIp(text.into()))?;
                (ip, Some(port_number(port)?))
            }
            None => (text, None),
        };
        parse_ip(ip).map(|ip| Self { ip, port })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(formatter, "{}:{port}", self.ip),
            None => self.ip.fmt(formatter),
        }
    }
}
