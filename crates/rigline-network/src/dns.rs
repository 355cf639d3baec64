//! Answers for the names of the lab.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use simple_dns::rdata::{PTR, RData};
use simple_dns::{CLASS, Name, OPCODE, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord};
use wildmatch::WildMatch;

use crate::Rule;
use crate::switch::Switch;

pub(crate) const PORT: u16 = 53;
/// Nothing is cached, so a changed rule is seen at once.
const TIME_TO_LIVE: u32 = 0;
const LONGEST_QUERY: usize = 1500;

pub(crate) enum Outcome {
    Reply(Vec<u8>),
    AskHost,
}

enum Entry {
    Address(Ipv4Addr),
    Name(String),
    Missing,
}

/// What to do about a message from a guest, if it is a query at all.
pub(crate) fn answer(switch: &Switch, segment: usize, message: &[u8]) -> Option<Outcome> {
    let query = Packet::parse(message.get(..LONGEST_QUERY).unwrap_or(message)).ok()?;
    let [question] = query.questions.as_slice() else {
        return None;
    };
    if query.has_flags(PacketFlag::RESPONSE) || query.opcode() != OPCODE::StandardQuery {
        return None;
    }
    let labels = question.qname.as_bytes().map(String::from_utf8_lossy);
    let name = Vec::from_iter(labels).join(".").to_ascii_lowercase();
    let entry = match look_up(switch, segment, &name) {
        None if switch.config.segments[segment].nat => return Some(Outcome::AskHost),
        entry => entry.unwrap_or(Entry::Missing),
    };

    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::AUTHORITATIVE_ANSWER | PacketFlag::RECURSION_AVAILABLE);
    if query.has_flags(PacketFlag::RECURSION_DESIRED) {
        reply.set_flags(PacketFlag::RECURSION_DESIRED);
    }
    reply.questions.push(question.clone());
    let data = match &entry {
        Entry::Address(address) => Some(RData::A((*address).into())),
        Entry::Name(name) => Some(RData::PTR(PTR(Name::new_unchecked(name)))),
        Entry::Missing => {
            *reply.rcode_mut() = RCODE::NameError;
            None
        }
    };
    let is_wanted = |data: &RData| [QTYPE::ANY, data.type_code().into()].contains(&question.qtype);
    let record = |data| ResourceRecord::new(question.qname.clone(), CLASS::IN, TIME_TO_LIVE, data);
    reply.answers.extend(data.filter(is_wanted).map(record));
    reply.build_bytes_vec().ok().map(Outcome::Reply)
}

/// Gives nothing for a name that is not the lab's to answer.
fn look_up(switch: &Switch, segment: usize, name: &str) -> Option<Entry> {
    let config = &switch.config;
    let suffix = format!(".{}", config.domain());
    let short = name.strip_suffix(&suffix).unwrap_or(name);

    // An exact name beats a pattern, a long pattern beats a short one, and then the newest wins.
    let matching = config.rules_of(segment).filter_map(|rule| {
        let Rule::Dns { pattern, address } = rule else {
            return None;
        };
        let pattern = pattern.trim_end_matches('.').to_ascii_lowercase();
        let (rank, glob) = (
            (!pattern.contains('*'), pattern.len()),
            WildMatch::new(&pattern),
        );
        (glob.matches(name) || glob.matches(short)).then_some((rank, *address))
    });
    if let Some((_, address)) = matching.max_by_key(|(rank, _)| *rank) {
        return Some(address.map_or(Entry::Missing, Entry::Address));
    }

    let ports = || config.ports.iter().enumerate();
    let nearest = ports()
        .filter(|(_, port)| port.machine.eq_ignore_ascii_case(short))
        .min_by_key(|(_, port)| {
            (
                port.segment != segment,
                !config.is_routed(segment, port.segment),
            )
        });
    if let Some((port, _)) = nearest {
        return Some(Entry::Address(switch.address_of(port)));
    }

    let reversed = name.strip_suffix(".in-addr.arpa");
    if let Some(reversed) = reversed.and_then(|text| text.parse::<Ipv4Addr>().ok()) {
        let address = Ipv4Addr::from_bits(reversed.to_bits().swap_bytes());
        config.segment_holding(address)?;
        let holder = ports().find(|(port, _)| switch.address_of(*port) == address);
        return Some(holder.map_or(Entry::Missing, |(_, port)| {
            Entry::Name(format!("{}{suffix}", port.machine))
        }));
    }
    name.ends_with(".vmlab.internal").then_some(Entry::Missing)
}

/// The host's name servers, by the rules of resolv.conf(5): three at most, else the local one.
pub(crate) fn host_resolvers() -> Vec<SocketAddr> {
    let text = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    let server = |line: &str| {
        line.strip_prefix("nameserver")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let mut servers: Vec<IpAddr> = text.lines().filter_map(server).take(3).collect();
    if servers.is_empty() {
        servers.push(Ipv4Addr::LOCALHOST.into());
    }
    servers.into_iter().map(|ip| (ip, PORT).into()).collect()
}
