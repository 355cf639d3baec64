//! A machine's place on its network.

use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rigline_network::{Config, Network, NetworkError, Nic, PortRequest, SegmentConfig};
use rigline_protocol::Interface;

use crate::{Net, Spec};

/// What a machine is called on a network that it has to itself.
const ALONE: &str = "guest";

#[derive(Clone)]
pub(crate) struct Cabling {
    network: Arc<Network>,
    machine: String,
    is_shared: bool,
}

impl Cabling {
    /// `None` if the machine has no network card.
    pub(super) fn of(spec: &Spec) -> Result<Option<Self>, NetworkError> {
        let config = match &spec.net {
            Net::Off if spec.forwards.is_empty() => return Ok(None),
            Net::Nat => Config::nat(ALONE),
            Net::Off | Net::Closed => {
                let subnet = rigline_network::free_subnet(&[]).expect("none is taken");
                let mut config = Config::new("rigline");
                config.add_segment(SegmentConfig::new("closed", subnet))?;
                config.add_port(PortRequest::new(ALONE, "closed"))?;
                config
            }
            Net::Shared(network) => {
                return Ok(Some(Self {
                    network: Arc::clone(network),
                    machine: spec.name.clone().unwrap_or_default(),
                    is_shared: true,
                }));
            }
        };
        Ok(Some(Self {
            network: Arc::new(Network::start(config)?),
            machine: ALONE.to_owned(),
            is_shared: false,
        }))
    }

    /// The place of a copy of the machine: beside it if it has neighbours, and else on its own.
    pub(super) fn for_copy(&self, spec: &Spec, name: &str) -> Result<Option<Self>, NetworkError> {
        if !self.is_shared {
            return Self::of(spec);
        }
        for nic in self.nics() {
            self.network.add_port(PortRequest::new(name, nic.segment))?;
        }
        let machine = name.to_owned();
        Ok(Some(Self {
            machine,
            ..self.clone()
        }))
    }

    pub fn nics(&self) -> Vec<Nic> {
        self.network.nics(&self.machine)
    }

    /// Forwards TCP from a port of 127.0.0.1, or from a free one for 0, and gives that port.
    pub fn forward(&self, host_port: u16, guest_port: u16) -> Result<Option<u16>, NetworkError> {
        let Some(nic) = self.nics().into_iter().next() else {
            return Ok(None);
        };
        let segment = self.network.segment(&nic.segment)?;
        let rule = segment.forward(host_port.into(), &self.machine, guest_port.into())?;
        Ok(self
            .network
            .host_address(rule)
            .map(|address| address.port()))
    }

    /// New sockets for QEMU, one for each card.
    pub(super) fn plug(&self) -> Result<Vec<OwnedFd>, NetworkError> {
        let plug = |nic: Nic| self.network.plug(&self.machine, nic.index);
        self.nics().into_iter().map(plug).collect()
    }

    /// What DHCP would tell the guest, for its agent to apply.
    pub(super) fn interfaces(&self) -> Vec<Interface> {
        let interface = |nic: Nic| {
            let anywhere = Ipv4Addr::UNSPECIFIED;
            let routes = (nic.routes.iter())
                .map(|route| {
                    [
                        route.destination.network(),
                        route.destination.netmask(),
                        route.via,
                    ]
                })
                .chain(nic.gateway.map(|via| [anywhere, anywhere, via]));
            Interface {
                mac: nic.mac.0,
                mtu: nic.mtu,
                address: nic
                    .dhcp
                    .then(|| (nic.address.addr(), nic.address.netmask())),
                routes: routes.filter(|_| nic.dhcp).collect(),
                dns: nic
                    .dns
                    .filter(|_| nic.dhcp)
                    .map(|server| (server, nic.domain.clone())),
            }
        };
        self.nics().into_iter().map(interface).collect()
    }
}
