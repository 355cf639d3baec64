//! The `lab` block.

use rigline_network::{Config, Forward, Rule, SegmentConfig};
use serde::{Deserialize, Serialize};

use crate::{Machine, Place, Script, Unsupported};

/// The events that an `on` block can name.
pub const EVENTS: [&str; 18] = [
    "vm.starting",
    "vm.ready",
    "vm.stopped",
    "vm.crashed",
    "container.starting",
    "container.ready",
    "container.unhealthy",
    "container.stopped",
    "container.crashed",
    "snapshot.created",
    "snapshot.restored",
    "lab.up",
    "lab.down",
    "lab.daemon_crashed",
    "playbook.applied",
    "playbook.failed",
    "host.disk_low",
    "template.built",
];

/// Machines and the segments between them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lab {
    /// A DNS label.
    pub name: String,
    /// Where the block starts.
    pub place: Place,
    /// Whether a viewer is wanted for each machine that does not say.
    pub gui: bool,
    /// In the file's order, then the built-in NAT segment if a NIC asks for it.
    pub segments: Vec<Segment>,
    /// VMs and containers, in the file's order.
    pub machines: Vec<Machine>,
    /// `forward` blocks and containers' `port` blocks. One for both protocols is here twice.
    pub forwards: Vec<LabForward>,
    /// In the file's order.
    pub handlers: Vec<Handler>,
    /// What keeps the lab from being brought up.
    pub unsupported: Vec<Unsupported>,
    pub(crate) network: Config,
}

/// A `segment` block.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// Its name, subnet and services.
    pub config: SegmentConfig,
    /// Where the block starts.
    pub place: Place,
    /// Whether it asks to be shared between labs.
    pub global: bool,
    /// The segments that it names in `routes_to`.
    pub routes_to: Vec<String>,
    /// Its own records, sinkholes, blocks and redirects.
    pub rules: Vec<(Rule, Place)>,
}

/// A host port to open once the lab's steps have run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabForward {
    /// The segment to add it to, as a [`Rule::Forward`].
    pub segment: String,
    /// The port and where it leads.
    pub forward: Forward,
    /// Where the block starts.
    pub place: Place,
}

/// An `on` block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handler {
    /// One of [`EVENTS`].
    pub event: String,
    /// What to run.
    pub script: Script,
    /// The machines that it is for. Empty means all.
    pub targets: Vec<String>,
}

impl Lab {
    /// A VM or a container.
    pub fn machine(&self, name: &str) -> Option<&Machine> {
        self.machines.iter().find(|machine| machine.name == name)
    }

    /// The lab's network, with an address for every NIC and every rule but the forwards.
    /// The same file always gives the same addresses.
    pub fn network(&self) -> Config {
        self.network.clone()
    }

    /// The handlers of an event, which may be about a machine.
    pub fn handlers_of(
        &self,
        event: &str,
        machine: Option<&str>,
    ) -> impl Iterator<Item = &Handler> {
        self.handlers.iter().filter(move |handler| {
            let mut targets = handler.targets.iter();
            handler.event == event
                && (targets.len() == 0 || targets.any(|target| Some(target.as_str()) == machine))
        })
    }
}
