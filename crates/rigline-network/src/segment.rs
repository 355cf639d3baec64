//! What scripts do to a running segment.

use std::net::Ipv4Addr;

use serde_json::Value;

use crate::rule::port_number;
use crate::{Forward, Network, NetworkError, Rule, RuleId, parse_cidr, parse_ip};

type Added = Result<RuleId, NetworkError>;

/// One segment of a running network. Its methods take what a script passes, and the texts of
/// their errors are what a script gets back.
#[derive(Debug, Clone)]
pub struct Segment<'a> {
    network: &'a Network,
    name: String,
    position: usize,
}

impl<'a> Segment<'a> {
    pub(crate) fn new(network: &'a Network, name: &str, position: usize) -> Self {
        Self {
            network,
            name: name.into(),
            position,
        }
    }

    /// The segment's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Adds any rule. A forward from a fixed host port that is there already keeps its id, because
    /// the steps that added it run again at every start.
    pub fn add(&self, rule: Rule) -> Added {
        self.network.engine.lock().add_rule(&self.name, rule)
    }

    /// Makes a name, or a pattern with `*`, resolve to an address.
    pub fn dns_set(&self, name: &str, ip: &str) -> Added {
        self.add_dns(name, Some(parse_ip(ip)?))
    }

    /// Makes the names that match a pattern not exist.
    pub fn dns_sinkhole(&self, pattern: &str) -> Added {
        self.add_dns(pattern, None)
    }

    /// Removes a DNS rule, and says whether there was one.
    pub fn dns_clear(&self, id: RuleId) -> bool {
        self.remove(id, |rule| matches!(rule, Rule::Dns { .. }))
    }

    /// Refuses everything that the segment's guests send to an address or a range.
    pub fn block(&self, cidr: &str) -> Added {
        self.add(Rule::Block {
            cidr: parse_cidr(cidr)?,
            protocol: None,
            port: None,
        })
    }

    /// Refuses one port of one protocol. The port means nothing for `icmp`.
    pub fn block_port(&self, cidr: &str, protocol: &str, port: i64) -> Added {
        self.add(Rule::Block {
            cidr: parse_cidr(cidr)?,
            protocol: Some(protocol.parse()?),
            port: Some(port_number(port)?),
        })
    }

    /// Removes a block, a redirect or a forward, and says whether there was one.
    pub fn unblock(&self, id: RuleId) -> bool {
        self.remove(id, |rule| !matches!(rule, Rule::Dns { .. }))
    }

    /// Takes what guests send to one `ip[:port]` to another.
    pub fn redirect(&self, from: &str, to: &str) -> Added {
        self.add(Rule::Redirect {
            from: from.parse()?,
            to: to.parse()?,
            protocol: None,
        })
    }

    /// Forwards TCP from 127.0.0.1. For host port 0, [`Network::host_address`] tells the choice.
    pub fn forward(&self, host_port: i64, machine: &str, guest_port: i64) -> Added {
        let forward = Forward::tcp(port_number(host_port)?, machine, port_number(guest_port)?);
        if forward.port == 0 {
            return Err(NetworkError::PortOutOfRange(0));
        }
        self.add(Rule::Forward(forward))
    }

    /// The segment's rules as a JSON list, oldest first.
    pub fn rules(&self) -> String {
        let engine = self.network.engine.lock();
        let listening = engine.relays.forwards();
        let rules = (engine.switch.config.rules.iter())
            .filter(|placed| placed.segment == self.position)
            .map(|placed| match listening.iter().find(|f| f.0 == placed.id) {
                Some((id, forward)) => Rule::Forward(forward.clone()).to_json(*id),
                None => placed.rule.to_json(placed.id),
            });
        Value::from_iter(rules).to_string()
    }

    /// Routes between this segment and another, both ways.
    pub fn route_to(&self, other: &str) -> Result<(), NetworkError> {
        self.set_route(other, true)
    }

    /// Ends the route between this segment and another, whichever of them opened it.
    pub fn unroute_to(&self, other: &str) -> Result<(), NetworkError> {
        self.set_route(other, false)
    }

    fn set_route(&self, other: &str, open: bool) -> Result<(), NetworkError> {
        let config = &mut self.network.engine.lock().switch.config;
        config.set_route(&self.name, other, open)
    }

    fn add_dns(&self, pattern: &str, address: Option<Ipv4Addr>) -> Added {
        let pattern = pattern.into();
        self.add(Rule::Dns { pattern, address })
    }

    fn remove(&self, id: RuleId, is_kind: fn(&Rule) -> bool) -> bool {
        let mut engine = self.network.engine.lock();
        let exists = (engine.switch.config.rules.iter()).any(|placed| {
            (placed.id, placed.segment) == (id, self.position) && is_kind(&placed.rule)
        });
        if exists {
            engine.remove_rule(id);
        }
        exists
    }
}
