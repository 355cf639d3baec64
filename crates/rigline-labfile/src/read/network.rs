//! Builds the lab's network. What the network itself refuses is reported at the block that asked.

use std::collections::HashSet;

use rigline_network::{
    Forward, Ipv4Net, NetworkError, PortRequest, Rule, SegmentConfig, free_subnet,
};

use super::lab::Links;
use super::values::Placed;
use crate::problems::{Problems, exceeded, invalid, reworded};
use crate::{Lab, LabForward, Nic, Place, Segment, limits};

/// A segment whose subnet is still to be settled.
pub(super) struct WantedSegment {
    pub segment: Segment,
    pub subnet: Option<Placed<Ipv4Net>>,
    /// False if the one that it states is malformed.
    pub is_subnet_known: bool,
}

pub(super) struct WantedForward {
    /// With none, the built-in NAT segment.
    pub segment: Option<String>,
    pub forward: Forward,
    pub place: Place,
}

pub(super) fn plan(
    problems: &Problems,
    lab: &mut Lab,
    mut wanted: Vec<WantedSegment>,
    names_everywhere: &[(Rule, Place)],
    links: Links,
) {
    let is_taken = wanted.iter().any(|w| w.segment.config.name == "nat");
    let nat = if is_taken { "_nat" } else { "nat" };
    let nics = || lab.machines.iter().flat_map(|machine| &machine.nics);
    if let Some(nic) = nics().find(|nic| nic.segment.is_none()) {
        wanted.push(built_in(nat, nic.place));
    }
    let rules = wanted
        .iter()
        .map(|w| w.segment.rules.len() + names_everywhere.len());
    let sizes = [
        (wanted.len(), limits::SEGMENTS, "segments in a lab"),
        (nics().count(), limits::NICS, "nics in a lab"),
        (
            rules.sum::<usize>() + links.forwards.len(),
            limits::RULES,
            "rules in a lab",
        ),
    ];
    if let Some((_, limit, of)) = sizes.into_iter().find(|(size, limit, _)| size > limit) {
        return problems.add(lab.place, exceeded(limit, of));
    }

    add_segments(problems, lab, wanted);
    add_ports(problems, lab, nat, &links);
    for segment in &lab.segments {
        let name = &segment.config.name;
        let everywhere = names_everywhere.iter().filter(|_| segment.config.dns);
        for (rule, place) in everywhere.chain(&segment.rules) {
            report(problems, *place, lab.network.add_rule(name, rule.clone()));
        }
        for other in &segment.routes_to {
            report(
                problems,
                segment.place,
                lab.network.set_route(name, other, true),
            );
        }
    }
    add_forwards(problems, lab, nat, links.forwards);
}

fn built_in(name: &str, place: Place) -> WantedSegment {
    let segment = Segment {
        config: SegmentConfig::with_nat(name, Ipv4Net::default()),
        place,
        global: false,
        routes_to: Vec::new(),
        rules: Vec::new(),
    };
    WantedSegment {
        segment,
        subnet: None,
        is_subnet_known: true,
    }
}

fn add_segments(problems: &Problems, lab: &mut Lab, wanted: Vec<WantedSegment>) {
    let mut taken = Vec::from_iter(wanted.iter().filter_map(|w| Some(w.subnet.as_ref()?.0)));
    for WantedSegment {
        mut segment,
        subnet,
        ..
    } in wanted.into_iter().filter(|w| w.is_subnet_known)
    {
        let chosen = subnet.or_else(|| {
            let free = free_subnet(&taken)?;
            taken.push(free);
            Some(Placed(free, segment.place))
        });
        let Some(Placed(subnet, place)) = chosen else {
            let problem = invalid("No /24 of 10.213.0.0/16 is free for this segment.");
            problems.add(segment.place, problem.hint("Give it a 'subnet'."));
            continue;
        };
        segment.config.subnet = subnet;
        report(
            problems,
            place,
            lab.network.add_segment(segment.config.clone()),
        );
        lab.segments.push(segment);
    }
}

fn add_ports(problems: &Problems, lab: &mut Lab, nat: &str, links: &Links) {
    let nics = (lab.machines.iter())
        .flat_map(|m| m.nics.iter().map(|nic| (nic, request(&m.name, nic, nat))));
    let (nics, requests): (Vec<_>, Vec<_>) = nics.unzip();
    for (position, error) in lab.network.add_ports_that_fit(requests) {
        let nic = nics[position];
        let (ip, mac) = *links
            .addresses
            .get(&nic.place)
            .unwrap_or(&(nic.place, nic.place));
        let place = if matches!(error, NetworkError::MacTaken(_)) {
            mac
        } else {
            ip
        };
        report(problems, place, Err::<(), _>(error));
    }
}

fn request(machine: &str, nic: &Nic, nat: &str) -> PortRequest {
    PortRequest {
        address: nic.ip,
        mac: nic.mac,
        gateway: nic.gateway,
        isolated: nic.isolated,
        ..PortRequest::new(machine, nic.segment.as_deref().unwrap_or(nat))
    }
}

fn add_forwards(problems: &Problems, lab: &mut Lab, nat: &str, wanted: Vec<WantedForward>) {
    let machines: HashSet<_> = lab.machines.iter().map(|m| m.name.as_str()).collect();
    let attached: HashSet<_> = (lab.machines.iter())
        .flat_map(|m| {
            m.nics
                .iter()
                .map(|nic| (m.name.as_str(), nic.segment.as_deref()))
        })
        .collect();
    let mut last_refused = None;
    for WantedForward {
        segment,
        forward,
        place,
    } in wanted
    {
        let machine = forward.machine.as_str();
        let is_astray =
            machines.contains(machine) && !attached.contains(&(machine, segment.as_deref()));
        let segment = segment.unwrap_or_else(|| nat.into());
        if is_astray && last_refused.replace(place) != Some(place) {
            let message = format!("The machine '{machine}' has no nic on the segment '{segment}'.");
            problems.add(place, invalid(message));
        }
        lab.forwards.push(LabForward {
            segment,
            forward,
            place,
        });
    }
    lab.forwards.sort_by_key(|forward| forward.place);
}

/// A segment that the network lacks is unknown or faulty, and has been reported as that.
fn report<T>(problems: &Problems, place: Place, result: Result<T, NetworkError>) {
    match result {
        Ok(_) | Err(NetworkError::NoSegment { .. }) => {}
        Err(error) => problems.add(place, reworded(error)),
    }
}
