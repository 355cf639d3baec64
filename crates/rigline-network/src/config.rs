//! Everything about a network that outlasts its process.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

use crate::dhcp::Lease;
use crate::port::Port;
use crate::{Forward, Ipv4Net, Link, NetworkError, PortRequest, Rule, RuleId};

const FORMAT_VERSION: u32 = 1;
const AUTOMATIC_SUBNETS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 213, 0, 0), 16);

/// A network's description and state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Config {
    version: u32,
    pub(crate) lab: String,
    /// Decides which frames a lossy link drops.
    pub seed: u64,
    /// Segments and ports are never removed, so a position in either list names one for good.
    pub(crate) segments: Vec<SegmentConfig>,
    pub(crate) ports: Vec<Port>,
    pub(crate) leases: Vec<Lease>,
    /// Oldest first.
    pub(crate) rules: Vec<PlacedRule>,
    last_rule: RuleId,
    /// Pairs of segments with a route between them, the lower position first.
    routed: BTreeSet<(usize, usize)>,
    pub(crate) links: Vec<([String; 2], Link)>,
}

/// A switch and the services on it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentConfig {
    /// Unique in the network.
    pub name: String,
    /// Its first host address is the gateway.
    pub subnet: Ipv4Net,
    /// Whether guests reach the outside.
    pub nat: bool,
    /// Whether DHCP is answered.
    pub dhcp: bool,
    /// Whether DNS is answered.
    pub dns: bool,
    /// A name server that guests are told to use instead of ours.
    pub dns_server: Option<Ipv4Addr>,
    /// The largest IP packet.
    pub mtu: u16,
    /// Routes that guests are told about.
    pub routes: Vec<Route>,
}

/// An entry for a guest's routing table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The addresses that it covers.
    pub destination: Ipv4Net,
    /// The next hop.
    pub via: Ipv4Addr,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlacedRule {
    pub id: RuleId,
    pub segment: usize,
    pub rule: Rule,
}

impl Config {
    /// A network with no segments. Machines resolve as `<machine>.<lab>.vmlab.internal`.
    pub fn new(lab: impl Into<String>) -> Self {
        Self {
            version: FORMAT_VERSION,
            lab: lab.into(),
            seed: 0,
            segments: Vec::new(),
            ports: Vec::new(),
            leases: Vec::new(),
            rules: Vec::new(),
            last_rule: 0,
            routed: BTreeSet::new(),
            links: Vec::new(),
        }
    }

    /// One machine on a segment called `nat`. Its addresses do not depend on its name.
    pub fn nat(machine: &str) -> Self {
        let mut config = Self::new("rigline");
        let subnet = free_subnet(&[]).expect("no subnet is taken");
        config.segments.push(SegmentConfig::with_nat("nat", subnet));
        let added = config.add_ports([PortRequest::new(machine, "nat")]);
        added.expect("an empty segment has room");
        config
    }

    /// Adds a segment, unless its name or some of its addresses are taken.
    pub fn add_segment(&mut self, mut segment: SegmentConfig) -> Result<(), NetworkError> {
        let subnet = segment.subnet.trunc();
        if !is_usable_subnet(subnet) {
            return Err(NetworkError::BadSubnet(subnet));
        }
        if self.segment_named(&segment.name).is_ok() {
            return Err(NetworkError::DuplicateSegment(segment.name));
        }
        if let Some(other) = self.segments.iter().find(|s| overlap(s.subnet, subnet)) {
            let other = other.name.clone();
            return Err(NetworkError::Overlap { subnet, other });
        }
        segment.subnet = subnet;
        self.segments.push(segment);
        Ok(())
    }

    /// Adds a rule to a segment. A forward starts listening when the network starts.
    pub fn add_rule(&mut self, segment: &str, rule: Rule) -> Result<RuleId, NetworkError> {
        let position = self.segment_named(segment)?;
        match &rule {
            Rule::Dns { .. } if !self.segments[position].dns => {
                return Err(NetworkError::DnsDisabled(segment.into()));
            }
            Rule::Redirect { to, .. } if !(is_ordinary(to.ip) || to.ip.is_loopback()) => {
                return Err(NetworkError::ForbiddenTarget(to.ip));
            }
            Rule::Forward(Forward { machine, .. }) if self.port_on(position, machine).is_none() => {
                let (machine, segment) = (machine.clone(), segment.into());
                return Err(NetworkError::NotOnSegment { machine, segment });
            }
            _ => {}
        }
        self.last_rule += 1;
        let (id, segment) = (self.last_rule, position);
        self.rules.push(PlacedRule { id, segment, rule });
        Ok(id)
    }

    /// Opens or closes the route between two segments. A route carries traffic both ways.
    pub fn set_route(&mut self, one: &str, other: &str, open: bool) -> Result<(), NetworkError> {
        let (one, other) = (self.segment_named(one)?, self.segment_named(other)?);
        let pair = (one.min(other), one.max(other));
        if open {
            self.routed.insert(pair);
        } else {
            self.routed.remove(&pair);
        }
        Ok(())
    }

    /// Makes every forward pick a free host port, so that many forks of a lab can run at once.
    pub fn free_host_ports(&mut self) {
        for placed in &mut self.rules {
            if let Rule::Forward(forward) = &mut placed.rule {
                forward.host.set_port(0);
            }
        }
    }

    /// The segments, in the order they were added.
    pub fn segments(&self) -> &[SegmentConfig] {
        &self.segments
    }

    /// Refuses stored state that would make the network look up what is not there.
    pub(crate) fn check(&self) -> Result<(), NetworkError> {
        let of_ports = self.ports.iter().map(|port| port.segment);
        let mut used = of_ports.chain(self.rules.iter().map(|rule| rule.segment));
        let sound = self.version == FORMAT_VERSION
            && used.all(|segment| segment < self.segments.len())
            && self.segments.iter().all(|s| is_usable_subnet(s.subnet))
            && self.links.iter().all(|(_, link)| link.check().is_ok());
        sound.then_some(()).ok_or(NetworkError::UnreadableState)
    }

    pub(crate) fn segment_named(&self, name: &str) -> Result<usize, NetworkError> {
        let position = self.segments.iter().position(|s| s.name == name);
        position.ok_or_else(|| NetworkError::NoSegment {
            segment: name.into(),
            lab: self.lab.clone(),
        })
    }

    pub(crate) fn segment_holding(&self, address: Ipv4Addr) -> Option<usize> {
        (self.segments.iter()).position(|segment| segment.subnet.contains(&address))
    }

    pub(crate) fn is_routed(&self, one: usize, other: usize) -> bool {
        one == other || self.routed.contains(&(one.min(other), one.max(other)))
    }

    pub(crate) fn rules_of(&self, segment: usize) -> impl Iterator<Item = &Rule> {
        let placed = self.rules.iter().filter(move |r| r.segment == segment);
        placed.map(|placed| &placed.rule)
    }

    pub(crate) fn domain(&self) -> String {
        format!("{}.vmlab.internal", self.lab.to_ascii_lowercase())
    }
}

impl SegmentConfig {
    /// A closed segment with DHCP and DNS.
    pub fn new(name: impl Into<String>, subnet: Ipv4Net) -> Self {
        Self {
            name: name.into(),
            subnet,
            nat: false,
            dhcp: true,
            dns: true,
            dns_server: None,
            mtu: 1500,
            routes: Vec::new(),
        }
    }

    /// A segment with outbound access. Its frames are large, because guests pay by the frame.
    pub fn with_nat(name: impl Into<String>, subnet: Ipv4Net) -> Self {
        Self {
            nat: true,
            mtu: 9000,
            ..Self::new(name, subnet)
        }
    }

    /// The subnet's first host address.
    pub fn gateway(&self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.subnet.network().to_bits() + 1)
    }

    pub(crate) fn is_host(&self, address: Ipv4Addr) -> bool {
        self.subnet.network() < address && address < self.subnet.broadcast()
    }
}

/// The first /24 of 10.213.0.0/16 that overlaps none of `taken`.
pub fn free_subnet(taken: &[Ipv4Net]) -> Option<Ipv4Net> {
    let mut subnets = AUTOMATIC_SUBNETS.subnets(24).ok()?;
    subnets.find(|&subnet| !taken.iter().any(|&other| overlap(subnet, other)))
}

/// Whether an address names one machine that is neither the host's loopback nor link-local.
/// Linux takes 0.0.0.0 to mean loopback.
pub(crate) fn is_ordinary(address: Ipv4Addr) -> bool {
    matches!(address.octets()[0], 1..224) && !address.is_loopback() && !address.is_link_local()
}

fn is_usable_subnet(subnet: Ipv4Net) -> bool {
    subnet.prefix_len() <= 30 && is_ordinary(subnet.network()) && is_ordinary(subnet.broadcast())
}

fn overlap(one: Ipv4Net, other: Ipv4Net) -> bool {
    one.contains(&other) || other.contains(&one)
}
