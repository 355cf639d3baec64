//! Which port a frame leaves by.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::Ipv4Addr;
use std::time::Instant;

use smoltcp::wire::EthernetProtocol;

use crate::link::Lanes;
use crate::wire::Wire;
use crate::{Config, Mac, NetworkError, Nic, PortRequest, fragments, packet};

/// A table that guests fill starts afresh at this size. What is in use is soon learned again.
const TABLE_ENTRIES: usize = 8192;

/// All segments of a network.
pub(crate) struct Switch {
    pub config: Config,
    /// By port.
    pub wires: Vec<Option<Wire>>,
    pub lanes: Lanes,
    /// The ports of MACs that are not reserved, by segment.
    learned: HashMap<(usize, Mac), usize>,
    neighbours: HashMap<Ipv4Addr, Station>,
    /// By port, the address that a guest chose for itself on a segment without DHCP.
    chosen: HashMap<usize, Ipv4Addr>,
}

/// An interface behind a port.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Station {
    pub port: usize,
    pub mac: Mac,
}

impl Switch {
    pub fn new(config: Config) -> Self {
        let mut lanes = Lanes::default();
        lanes.follow(&config);
        Self {
            wires: config.ports.iter().map(|_| None).collect(),
            config,
            lanes,
            learned: HashMap::new(),
            neighbours: HashMap::new(),
            chosen: HashMap::new(),
        }
    }

    pub fn add_port(&mut self, request: PortRequest) -> Result<Nic, NetworkError> {
        self.config.add_port(request)?;
        self.wires.push(None);
        self.lanes.follow(&self.config);
        Ok(self.config.nic(self.wires.len() - 1))
    }

    pub fn unplug(&mut self, port: usize) {
        self.wires[port] = None;
        self.learned.retain(|_, known| *known != port);
        self.neighbours.retain(|_, station| station.port != port);
        self.lanes.drop_frames_for(port);
    }

    pub fn segment_of(&self, port: usize) -> usize {
        self.config.ports[port].segment
    }

    pub fn learn(&mut self, Station { port, mac }: Station) {
        if mac != self.config.ports[port].mac {
            let key = (self.segment_of(port), mac);
            remember(&mut self.learned, key, port);
        }
    }

    /// Notes who says that it has an address.
    pub fn learn_neighbour(&mut self, address: Ipv4Addr, station: Station) {
        let port = &self.config.ports[station.port];
        let segment = &self.config.segments[port.segment];
        if segment.is_host(address) {
            remember(&mut self.neighbours, address, station);
            if !segment.dhcp && station.mac == port.mac {
                self.chosen.insert(station.port, address);
            }
        }
    }

    /// Who has an address: the last to say so, or else the port that it is reserved for.
    pub fn neighbour(&self, address: Ipv4Addr) -> Option<Station> {
        self.neighbours.get(&address).copied().or_else(|| {
            let port = (self.config.ports.iter()).position(|port| port.address == address)?;
            let mac = self.config.ports[port].mac;
            Some(Station { port, mac })
        })
    }

    pub fn address_of(&self, port: usize) -> Ipv4Addr {
        *(self.chosen.get(&port)).unwrap_or(&self.config.ports[port].address)
    }

    /// A reserved MAC stays with its port, whoever else sends from it.
    pub fn locate(&self, segment: usize, mac: Mac) -> Option<Station> {
        let mut ports = self.config.ports.iter();
        let reserved = ports.position(|port| port.mac == mac && port.segment == segment);
        let port = reserved.or_else(|| self.learned.get(&(segment, mac)).copied())?;
        Some(Station { port, mac })
    }

    /// Passes a guest's frame to the port of its destination, or else to all the others.
    pub fn pass(&mut self, from: usize, destination: Mac, frame: &[u8]) {
        let segment = self.segment_of(from);
        match self.locate(segment, destination) {
            Some(station) if station.port == from => {}
            Some(station) => self.carry(Some(from), station.port, frame),
            None => self.flood(Some(from), segment, frame),
        }
    }

    pub fn flood(&mut self, from: Option<usize>, segment: usize, frame: &[u8]) {
        for to in 0..self.wires.len() {
            if Some(to) != from && self.segment_of(to) == segment {
                self.carry(from, to, frame);
            }
        }
    }

    /// Sends an IP packet from the gateway's MAC. `from` is the port that it came from, if any.
    pub fn send(&mut self, from: Option<usize>, to: Station, ip: &[u8]) {
        // A guest may not have taken up the segment's larger MTU.
        let mtu = self.config.segments[self.segment_of(to.port)].mtu.min(1500);
        fragments::split(ip, mtu.into(), |piece| {
            let frame = packet::frame(to.mac, EthernetProtocol::Ipv4, piece);
            self.carry(from, to.port, &frame);
        });
    }

    /// Every frame for a guest comes through here, so isolation and faults have no way around.
    pub fn carry(&mut self, from: Option<usize>, to: usize, frame: &[u8]) {
        let Some(wire) = &mut self.wires[to] else {
            return;
        };
        let passes = from.is_none_or(|from| {
            let (one, other) = (&self.config.ports[from], &self.config.ports[to]);
            let are_neighbours = one.segment == other.segment && !one.gateway && !other.gateway;
            !(are_neighbours && (one.isolated || other.isolated))
                && self.lanes.admit(from, to, frame)
        });
        if passes {
            wire.send(from, frame);
        }
    }

    pub fn release_delayed(&mut self, now: Instant) {
        self.lanes.release(now, |from, to, frame| {
            if let Some(wire) = &mut self.wires[to] {
                wire.send(Some(from), frame);
            }
        });
    }

    pub fn is_congested(&self, port: usize) -> bool {
        self.wires[port].as_ref().is_some_and(Wire::is_congested)
    }
}

/// Adds to a table whose size a guest must not decide.
pub(crate) fn remember<K: Eq + Hash, V>(table: &mut HashMap<K, V>, key: K, value: V) {
    if table.len() >= TABLE_ENTRIES {
        table.clear();
    }
    table.insert(key, value);
}
