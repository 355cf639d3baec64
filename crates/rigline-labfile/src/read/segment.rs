//! The `segment` block and its rules.

use std::net::{Ipv4Addr, SocketAddr};

use rigline_network::{Forward, Ipv4Net, Route, Rule, SegmentConfig, Transport};
use rigline_report::Diagnostic;

use super::lab::{Links, dns_name, references};
use super::network::{WantedForward, WantedSegment};
use super::values::{Placed, Port, Within};
use super::{Fields, FromValue, Unique, unsupported};
use crate::choice::choice;
use crate::problems::invalid;
use crate::syntax::Value;
use crate::{Place, Segment};

choice! {
    enum Forwarded { Tcp = "tcp", Udp = "udp", Both = "both", }
}

choice! {
    enum SinkholeMode { Nxdomain = "nxdomain", Zero = "zero", }
}

/// `machine:port`
struct Target(String, u16);

pub(super) fn segment(
    fields: &mut Fields<'_>,
    names: &mut Unique<String>,
    links: &mut Links,
) -> Option<WantedSegment> {
    let name = dns_name(fields);
    let what = format!("The segment name '{name}'");
    let is_new = names.claim(fields, name.to_ascii_lowercase(), fields.place(), &what);
    let (nat, global) = (fields.flag("nat"), fields.flag("global"));
    let mut config = match nat || global {
        true => SegmentConfig::with_nat(&name, Ipv4Net::default()),
        false => SegmentConfig::new(&name, Ipv4Net::default()),
    };
    config.nat = nat;
    config.dhcp = fields.get("dhcp").unwrap_or(true);
    config.mtu = fields
        .get("mtu")
        .map_or(config.mtu, |Within::<576, 65535>(mtu)| mtu as u16);
    fields.block("dns", |child| {
        (config.dns_server, config.dns) =
            (child.get("server"), child.get("enabled").unwrap_or(true));
        Some(())
    });
    config.routes = fields.blocks("route", |child| {
        let (destination, via) = child.need("dest").zip(child.need("via"))?;
        Some(Route { destination, via })
    });
    fields.blocks("forward", |child| {
        let target = child
            .need("to")
            .map(|Placed(Target(machine, port), place)| {
                links.machines.push(Placed(machine.clone(), place));
                (machine, port)
            });
        forward(child, "host_port", Some(name.clone()), target, links)
    });
    unsupported::connect(fields);

    let mut rules = dns_rules(fields);
    rules.extend(fields.blocks("block", |child| block(child).zip(Some(child.place()))));
    rules.extend(fields.blocks("redirect", |child| redirect(child).zip(Some(child.place()))));
    rules.sort_by_key(|(_, place)| *place);
    let segment = Segment {
        config,
        place: fields.place(),
        global,
        routes_to: references(fields, "routes_to", &mut links.segments),
        rules,
    };
    let subnet = fields.get("subnet");
    let is_subnet_known = subnet.is_some() || !fields.has("subnet");
    is_new.then_some(WantedSegment {
        segment,
        subnet,
        is_subnet_known,
    })
}

/// The `record` and `sinkhole` blocks of a segment or a lab, in the file's order.
pub(super) fn dns_rules(fields: &mut Fields<'_>) -> Vec<(Rule, Place)> {
    let mut rules = fields.blocks("record", |child| {
        let (pattern, address) = child.need("name").zip(child.need("ip").map(Some))?;
        Some((Rule::Dns { pattern, address }, child.place()))
    });
    rules.extend(fields.blocks("sinkhole", |child| {
        let is_zero = child.get("mode") == Some(SinkholeMode::Zero);
        let (pattern, address) = (
            child.need("pattern")?,
            is_zero.then_some(Ipv4Addr::UNSPECIFIED),
        );
        Some((Rule::Dns { pattern, address }, child.place()))
    }));
    rules.sort_by_key(|(_, place)| *place);
    rules
}

/// The rest of a `forward` or a `port` block, whose host port is in the attribute `host`.
pub(super) fn forward(
    fields: &mut Fields<'_>,
    host: &'static str,
    segment: Option<String>,
    target: Option<(String, u16)>,
    links: &mut Links,
) -> Option<()> {
    let bind = fields.get("bind").unwrap_or(Ipv4Addr::LOCALHOST.into());
    let transports: &[_] = match fields.get("proto") {
        None | Some(Forwarded::Tcp) => &[Transport::Tcp],
        Some(Forwarded::Udp) => &[Transport::Udp],
        Some(Forwarded::Both) => &[Transport::Tcp, Transport::Udp],
    };
    let Placed(host_port, place) = fields.need(host)?;
    if host_port != 0 {
        links.host_ports.claim(
            fields,
            host_port,
            place,
            &format!("The host port {host_port}"),
        );
    }
    let (machine, port) = target?;
    links
        .forwards
        .extend(transports.iter().map(|&transport| WantedForward {
            segment: segment.clone(),
            forward: Forward {
                host: SocketAddr::new(bind, host_port),
                machine: machine.clone(),
                port,
                transport,
            },
            place: fields.place(),
        }));
    Some(())
}

fn block(fields: &mut Fields<'_>) -> Option<Rule> {
    let (protocol, port) = (
        fields.get("proto"),
        fields.get("port").map(|Port(port)| port),
    );
    if fields.has("port") {
        fields.require("proto", "because it has a port");
    }
    Some(Rule::Block {
        cidr: fields.need("cidr")?,
        protocol,
        port,
    })
}

fn redirect(fields: &mut Fields<'_>) -> Option<Rule> {
    let protocol = fields.get("proto");
    let (from, to) = fields.need("from").zip(fields.need("to"))?;
    Some(Rule::Redirect { from, to, protocol })
}

impl FromValue for Target {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let text = String::from_value(value)?;
        match text
            .rsplit_once(':')
            .map(|(machine, port)| (machine, port.parse()))
        {
            Some((machine, Ok(port @ 1..))) => Ok(Self(machine.into(), port)),
            _ => Err(invalid(format!(
                "'{text}' is not a machine and a port, as in \"web:80\"."
            ))),
        }
    }
}
