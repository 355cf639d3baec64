//! The `container` block.

use std::time::Duration;

use super::lab::Links;
use super::machine::{self, Particulars};
use super::values::{FileName, Port, Within};
use super::{Ancestors, Fields, hardware, segment};
use crate::problems::invalid;
use crate::{Arch, Container, ContainerMode, Healthcheck, Kind, Machine, Volume, VolumeSource};

pub(super) fn container(
    fields: &mut Fields<'_>,
    ancestors: &Ancestors<'_>,
    links: &mut Links,
) -> Option<Machine> {
    let mut own = hardware::sized_by_profile(fields, Some(ancestors.profiles));
    own.profile.get_or_insert_with(|| "container".into());
    let (name, nics) = (fields.written_label(), machine::nics(fields, Some(links)));
    fields.blocks("port", |child| {
        let target = child
            .need("container")
            .map(|Port(port)| (name.clone(), port));
        if nics.is_empty() {
            child.report(invalid("A 'port' needs the container to have a nic."));
        }
        let segment = nics.first().and_then(|nic| nic.segment.clone());
        segment::forward(
            child,
            "host",
            segment,
            target.filter(|_| !nics.is_empty()),
            links,
        )
    });
    let container = Container {
        image: fields.need("image").unwrap_or_default(),
        mode: fields.get("mode").unwrap_or(ContainerMode::Workload),
        entrypoint: fields.get("entrypoint"),
        command: fields.get("command"),
        workdir: fields.get("workdir"),
        user: fields.get("user"),
        env: fields.blocks("env", |child| child.need("name").zip(child.need("value"))),
        volumes: fields.blocks("volume", volume),
        healthcheck: fields.block("healthcheck", healthcheck),
    };
    let found = Particulars {
        kind: Kind::Container(container.into()),
        arch: Arch::X86_64,
        settings: ancestors.profiles.inherit(&own, None),
        own,
        nics,
        is_unix: true,
    };
    Some(machine::machine(fields, links, found))
}

fn volume(fields: &mut Fields<'_>) -> Option<Volume> {
    let (target, read_only) = (fields.need("target"), fields.flag("read_only"));
    let host = fields.path("host").map(VolumeSource::Host);
    let named = fields
        .get("name")
        .map(|FileName(name)| VolumeSource::Named(name));
    fields.require_either("host", "name");
    Some(Volume {
        target: target?,
        source: host.or(named)?,
        read_only,
    })
}

fn healthcheck(fields: &mut Fields<'_>) -> Option<Healthcheck> {
    let command: Option<Vec<String>> = fields.need("command");
    if command.as_ref().is_some_and(Vec::is_empty) {
        fields.forbid("command", "must name a program");
    }
    let mut time = |name, seconds| fields.get(name).unwrap_or(Duration::from_secs(seconds));
    let (interval, timeout) = (time("interval", 10), time("timeout", 5));
    let start_period = time("start_period", 10);
    for (name, _) in [("interval", interval), ("timeout", timeout)]
        .iter()
        .filter(|(_, t)| t.is_zero())
    {
        fields.forbid(name, "must be longer than 0s");
    }
    let retries = fields
        .get("retries")
        .map_or(3, |Within::<0, { u32::MAX }>(count)| count);
    Some(Healthcheck {
        command: command?,
        interval,
        timeout,
        retries,
        start_period,
    })
}
