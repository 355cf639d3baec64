//! The `lab` block, and the checks that span its children.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{DnsLabel, Placed};
use super::{Ancestors, Fields, Unique, container, network, segment, vm};
use crate::order::Graph;
use crate::problems::invalid;
use crate::{EVENTS, Entry, Handler, Lab, Machine, Place};

/// What the children of a lab leave to be checked once all of them are known.
pub(super) struct Links {
    pub machine_names: Unique<String>,
    pub host_ports: Unique<u16>,
    /// Each place that names a machine.
    pub machines: Vec<Placed<String>>,
    /// Each place that names a segment.
    pub segments: Vec<Placed<String>>,
    pub forwards: Vec<network::WantedForward>,
    /// Where each NIC states its address and its MAC, by the NIC's place.
    pub addresses: BTreeMap<Place, (Place, Place)>,
}

pub(super) fn lab(fields: &mut Fields<'_>, ancestors: &Ancestors<'_>) -> Option<Lab> {
    let name = dns_name(fields);
    let mut links = Links {
        machine_names: Unique::new(),
        host_ports: Unique::new(),
        machines: Vec::new(),
        segments: Vec::new(),
        forwards: Vec::new(),
        addresses: BTreeMap::new(),
    };
    let mut names = Unique::new();
    let segments = fields.blocks("segment", |child| {
        segment::segment(child, &mut names, &mut links)
    });
    let mut machines = fields.blocks("vm", |child| vm::vm(child, ancestors, &mut links));
    machines.extend(fields.blocks("container", |child| {
        container::container(child, ancestors, &mut links)
    }));
    machines.sort_by_key(|machine| machine.place);
    let handlers = fields.blocks("on", |child| handler(child, &mut links));
    let names_everywhere = segment::dns_rules(fields);

    check_names(
        fields,
        "machine",
        &links.machines,
        machines.iter().map(|m| &m.name),
    );
    check_names(
        fields,
        "segment",
        &links.segments,
        segments.iter().map(|s| &s.segment.config.name),
    );
    assign_waves(fields, &mut machines);
    let mut lab = Lab {
        network: rigline_network::Config::new(&name),
        name,
        place: fields.place(),
        gui: fields.flag("gui"),
        segments: Vec::new(),
        machines,
        forwards: Vec::new(),
        handlers,
        unsupported: fields.take_unsupported(),
    };
    network::plan(
        fields.problems(),
        &mut lab,
        segments,
        &names_everywhere,
        links,
    );
    Some(lab)
}

/// The block's name. A bad one is kept, so that what refers to it is not wrong as well.
pub(super) fn dns_name(fields: &mut Fields<'_>) -> String {
    (fields.label()).map_or_else(|| fields.written_label(), |DnsLabel(name)| name)
}

/// A list of names, each of which is checked later.
pub(super) fn references(
    fields: &mut Fields<'_>,
    attribute: &'static str,
    pending: &mut Vec<Placed<String>>,
) -> Vec<String> {
    let placed: Vec<Placed<String>> = fields.get(attribute).unwrap_or_default();
    let names = placed.iter().map(|Placed(name, _)| name.clone()).collect();
    pending.extend(placed);
    names
}

fn handler(fields: &mut Fields<'_>, links: &mut Links) -> Option<Handler> {
    let targets = references(fields, "targets", &mut links.machines);
    let script = fields
        .need("run")
        .map(|path| fields.script(path, Entry::Handle));
    let Placed::<String>(event, place) = fields.label()?;
    if !EVENTS.contains(&event.as_str()) {
        fields.problems().unknown(place, "event", &event, EVENTS);
    } else if !["vm.", "container.", "snapshot."]
        .iter()
        .any(|kind| event.starts_with(kind))
    {
        fields.forbid(
            "targets",
            "is only for the events of VMs, containers and snapshots",
        );
    }
    Some(Handler {
        event,
        script: script?,
        targets,
    })
}

fn check_names<'a>(
    fields: &Fields<'_>,
    what: &str,
    used: &[Placed<String>],
    declared: impl Iterator<Item = &'a String>,
) {
    let declared = BTreeSet::from_iter(declared.filter(|name| !name.is_empty()));
    for Placed(name, place) in used.iter().filter(|used| !declared.contains(&used.0)) {
        fields.problems().unknown(*place, what, name, &declared);
    }
}

fn assign_waves(fields: &Fields<'_>, machines: &mut [Machine]) {
    let graph = Graph::new(machines);
    let waves = graph.waves();
    for cycle in graph.cycles(&waves) {
        let names = cycle
            .iter()
            .chain(&cycle[..1])
            .map(|&m| machines[m].name.as_str());
        let message = format!(
            "'depends_on' forms a cycle: {}.",
            Vec::from_iter(names).join(" -> ")
        );
        fields
            .problems()
            .add(machines[cycle[0]].place, invalid(message));
    }
    for (machine, wave) in machines.iter_mut().zip(waves) {
        machine.wave = wave.unwrap_or_default();
    }
}
