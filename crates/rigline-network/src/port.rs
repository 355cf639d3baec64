//! Ports, and the addresses that are reserved for them.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::os::fd::RawFd;

use serde::{Deserialize, Serialize};

use crate::{Config, Ipv4Net, Mac, NetworkError, Route};

/// Asks for a machine's next NIC.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PortRequest {
    /// The machine's name, which DNS resolves.
    pub machine: String,
    /// The segment's name.
    pub segment: String,
    /// Default: the lowest free address.
    pub address: Option<Ipv4Addr>,
    /// Default: one derived from the address.
    pub mac: Option<Mac>,
    /// This guest takes the gateway's address and routes. Our services move to the last address.
    pub gateway: bool,
    /// This guest reaches the gateway, but none of its neighbours.
    pub isolated: bool,
}

/// How a guest should set up one of its NICs. DHCP tells it the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nic {
    /// Its position among the machine's NICs.
    pub index: usize,
    /// The segment's name.
    pub segment: String,
    /// Its Ethernet address.
    pub mac: Mac,
    /// The reserved address, with the subnet's prefix length.
    pub address: Ipv4Net,
    /// The default route. Only one NIC of a machine has it: the first that leads outside.
    pub gateway: Option<Ipv4Addr>,
    /// The name server.
    pub dns: Option<Ipv4Addr>,
    /// The domain to search for short names.
    pub domain: String,
    /// The largest IP packet.
    pub mtu: u16,
    /// Routes besides the default one.
    pub routes: Vec<Route>,
    /// If false, the lab's author configures this NIC, and an agent leaves its address alone.
    pub dhcp: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Port {
    pub machine: String,
    pub segment: usize,
    pub address: Ipv4Addr,
    pub mac: Mac,
    pub gateway: bool,
    pub isolated: bool,
}

impl PortRequest {
    /// A port with automatic addresses.
    pub fn new(machine: impl Into<String>, segment: impl Into<String>) -> Self {
        Self {
            machine: machine.into(),
            segment: segment.into(),
            address: None,
            mac: None,
            gateway: false,
            isolated: false,
        }
    }
}

impl Nic {
    /// The arguments for a QEMU that inherits the port's socket as `descriptor`.
    ///
    /// `model` is a device such as `virtio-net-pci` or `e1000`. It gets no boot ROM.
    pub fn qemu_arguments(&self, model: &str, descriptor: RawFd) -> [String; 4] {
        let Self { index, mac, .. } = self;
        [
            "-netdev".into(),
            format!("socket,id=nic{index},fd={descriptor}"),
            "-device".into(),
            format!("{model},netdev=nic{index},mac={mac},romfile="),
        ]
    }
}

impl Config {
    /// Adds all of the ports or none. Fixed addresses are reserved before any is chosen.
    pub fn add_ports(
        &mut self,
        requests: impl IntoIterator<Item = PortRequest>,
    ) -> Result<(), NetworkError> {
        let before = self.ports.len();
        let refusal = self.add_ports_that_fit(requests).into_iter().next();
        refusal.map_or(Ok(()), |(_, error)| {
            self.ports.truncate(before);
            Err(error)
        })
    }

    /// The same, but keeps those that fit, and gives the position and the fault of each other one.
    pub fn add_ports_that_fit(
        &mut self,
        requests: impl IntoIterator<Item = PortRequest>,
    ) -> Vec<(usize, NetworkError)> {
        let mut requests: Vec<_> = requests.into_iter().enumerate().collect();
        requests.sort_by_key(|(_, request)| (!request.gateway, request.address.is_none()));
        let (before, mut order, mut refusals) = (self.ports.len(), Vec::new(), Vec::new());
        for (position, request) in requests {
            match self.add_port(request) {
                Ok(()) => order.push(position),
                Err(error) => refusals.push((position, error)),
            }
        }
        let mut added: Vec<_> = order.into_iter().zip(self.ports.drain(before..)).collect();
        added.sort_by_key(|(position, _)| *position);
        self.ports.extend(added.into_iter().map(|(_, port)| port));
        refusals
    }

    /// Adds one port, with the addresses that are free now.
    pub fn add_port(&mut self, request: PortRequest) -> Result<(), NetworkError> {
        let segment = self.segment_named(&request.segment)?;
        let settings = &self.segments[segment];
        let address = match request.address {
            Some(address) if request.gateway && address != settings.gateway() => {
                return Err(NetworkError::NotFirstAddress(settings.gateway()));
            }
            Some(address) => address,
            None if request.gateway => settings.gateway(),
            None => {
                (self.free_address(segment)).ok_or(NetworkError::SubnetFull(request.segment))?
            }
        };
        if !settings.is_host(address) {
            let subnet = settings.subnet;
            return Err(NetworkError::OutsideSubnet { address, subnet });
        }
        if request.gateway {
            self.check_unused(address)?;
            self.check_unused(self.last_host(segment))?;
        } else if address == self.service_address(segment) {
            let holder = "the segment's DHCP and DNS server".into();
            return Err(NetworkError::AddressTaken { address, holder });
        } else {
            self.check_unused(address)?;
        }
        let mac = request.mac.unwrap_or(Mac::derived_from(address));
        if mac == Mac::GATEWAY || self.ports.iter().any(|port| port.mac == mac) {
            return Err(NetworkError::MacTaken(mac));
        }
        self.ports.push(Port {
            machine: request.machine,
            segment,
            address,
            mac,
            gateway: request.gateway,
            isolated: request.isolated,
        });
        Ok(())
    }

    /// A machine's NICs, in order. An unknown machine has none.
    pub fn nics(&self, machine: &str) -> Vec<Nic> {
        self.ports_of(machine).map(|port| self.nic(port)).collect()
    }

    pub(crate) fn nic(&self, position: usize) -> Nic {
        let port = &self.ports[position];
        let settings = &self.segments[port.segment];
        let service = self.service_address(port.segment);
        let leads_outside = |&port: &usize| {
            let segment = self.ports[port].segment;
            self.segments[segment].nat || self.has_guest_gateway(segment)
        };
        let default = (self.ports_of(&port.machine))
            .filter(|&port| !self.ports[port].gateway)
            .min_by_key(|port| !leads_outside(port));
        let routed = (self.segments.iter().enumerate())
            .filter(|&(other, _)| other != port.segment && self.is_routed(port.segment, other))
            .filter(|&(other, _)| self.port_on(other, &port.machine).is_none())
            .map(|(_, other)| Route {
                destination: other.subnet,
                via: service,
            });
        let earlier = self.ports_of(&port.machine).filter(|&p| p < position);
        Nic {
            index: earlier.count(),
            segment: settings.name.clone(),
            mac: port.mac,
            address: Ipv4Net::new_assert(port.address, settings.subnet.prefix_len()),
            gateway: match default {
                Some(default) => (default == position).then(|| settings.gateway()),
                None => settings.nat.then_some(service),
            },
            dns: settings.dns_server.or(settings.dns.then_some(service)),
            domain: self.domain(),
            mtu: settings.mtu,
            routes: settings.routes.iter().copied().chain(routed).collect(),
            dhcp: settings.dhcp,
        }
    }

    pub(crate) fn ports_of(&self, machine: &str) -> impl Iterator<Item = usize> {
        (0..self.ports.len()).filter(move |&port| self.ports[port].machine == machine)
    }

    pub(crate) fn port_on(&self, segment: usize, machine: &str) -> Option<usize> {
        (self.ports_of(machine)).find(|&port| self.ports[port].segment == segment)
    }

    /// Where we answer DHCP and DNS, and route.
    pub(crate) fn service_address(&self, segment: usize) -> Ipv4Addr {
        if self.has_guest_gateway(segment) {
            self.last_host(segment)
        } else {
            self.segments[segment].gateway()
        }
    }

    pub(crate) fn free_address(&self, segment: usize) -> Option<Ipv4Addr> {
        let taken: HashSet<_> = (self.ports.iter().map(|port| port.address))
            .chain(self.leases.iter().map(|lease| lease.address))
            .chain([self.service_address(segment)])
            .collect();
        let mut hosts = self.segments[segment].subnet.hosts();
        hosts.find(|address| !taken.contains(address))
    }

    fn has_guest_gateway(&self, segment: usize) -> bool {
        (self.ports.iter()).any(|port| port.gateway && port.segment == segment)
    }

    fn last_host(&self, segment: usize) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.segments[segment].subnet.broadcast().to_bits() - 1)
    }

    fn check_unused(&self, address: Ipv4Addr) -> Result<(), NetworkError> {
        let holder = match self.ports.iter().find(|port| port.address == address) {
            Some(port) => format!("\"{}\"", port.machine),
            None if self.leases.iter().any(|l| l.address == address) => "a DHCP lease".into(),
            None => return Ok(()),
        };
        Err(NetworkError::AddressTaken { address, holder })
    }
}
