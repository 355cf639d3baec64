//! Tells guests the addresses that are reserved for them.

use std::net::{Ipv4Addr, SocketAddrV4};

use serde::{Deserialize, Serialize};
use smoltcp::wire::{
    DHCP_CLIENT_PORT, DHCP_SERVER_PORT, DhcpFlags, DhcpMessageType, DhcpOpCode, DhcpOption,
    DhcpPacket, DhcpRepr, IpProtocol,
};

use crate::packet::{self, Tuple};
use crate::switch::{Station, Switch};
use crate::{Config, Ipv4Net, Mac, Nic, Route};

const LEASE_SECONDS: u32 = 7 * 24 * 3600;
/// A guest that asks for more addresses gets its own oldest again, so it cannot use up a subnet.
const LEASES_PER_PORT: usize = 32;
/// Old clients ignore anything shorter than a BOOTP message.
const SHORTEST_MESSAGE: usize = 300;

mod option {
    pub const DNS_SERVER: u8 = 6;
    pub const HOST_NAME: u8 = 12;
    pub const DOMAIN: u8 = 15;
    pub const MTU: u8 = 26;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const MESSAGE_TYPE: u8 = 53;
    pub const SERVER: u8 = 54;
    pub const ROUTES: u8 = 121;
}

/// An address for a MAC that is not a port's own, such as that of a guest's container.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lease {
    port: usize,
    mac: Mac,
    pub address: Ipv4Addr,
}

pub(crate) fn serve(switch: &mut Switch, port: usize, request: &[u8]) {
    if let Some((mac, reply)) = reply(&mut switch.config, port, request) {
        switch.send(None, Station { port, mac }, &reply);
    }
}

/// The IP packet that answers a request, and the MAC to send it to.
fn reply(config: &mut Config, port: usize, request: &[u8]) -> Option<(Mac, Vec<u8>)> {
    let request = DhcpPacket::new_checked(request).ok()?;
    let find = |kind| Some(request.options().find(|option| option.kind == kind)?.data);
    let find_address = |kind| <[u8; 4]>::try_from(find(kind)?).ok().map(Ipv4Addr::from);
    let (segment, mac) = (
        config.ports[port].segment,
        request.client_hardware_address(),
    );
    let server = config.service_address(segment);
    let is_for_us = config.segments[segment].dhcp
        && request.opcode() == DhcpOpCode::Request
        && find_address(option::SERVER).is_none_or(|chosen| chosen == server);
    let asked = DhcpMessageType::from(*find(option::MESSAGE_TYPE).filter(|_| is_for_us)?.first()?);

    let wanted = find_address(option::REQUESTED_ADDRESS).unwrap_or(request.client_ip());
    let (message_type, address) = match asked {
        DhcpMessageType::Discover => (DhcpMessageType::Offer, lease(config, port, mac.into())?),
        DhcpMessageType::Inform => (DhcpMessageType::Ack, Ipv4Addr::UNSPECIFIED),
        DhcpMessageType::Request if lease(config, port, mac.into())? == wanted => {
            (DhcpMessageType::Ack, wanted)
        }
        DhcpMessageType::Request => (DhcpMessageType::Nak, Ipv4Addr::UNSPECIFIED),
        _ => return None,
    };
    let (nic, is_granted) = (config.nic(port), message_type != DhcpMessageType::Nak);
    let name = (nic.mac == mac.into()).then_some(config.ports[port].machine.as_str());
    let settings = settings(&nic, name);
    // An option that is too long continues in another of its kind.
    let options: Vec<_> = (settings.iter().filter(|_| is_granted))
        .flat_map(|(kind, data)| {
            data.chunks(255)
                .map(|data| DhcpOption { kind: *kind, data })
        })
        .collect();
    let broadcast = request.flags().contains(DhcpFlags::BROADCAST);
    let fields = DhcpRepr {
        message_type,
        transaction_id: request.transaction_id(),
        secs: 0,
        client_hardware_address: mac,
        client_ip: request.client_ip(),
        your_ip: address,
        server_ip: Ipv4Addr::UNSPECIFIED,
        router: nic.gateway.filter(|_| is_granted),
        subnet_mask: is_granted.then(|| nic.address.netmask()),
        relay_agent_ip: Ipv4Addr::UNSPECIFIED,
        broadcast,
        requested_ip: None,
        client_identifier: None,
        server_identifier: Some(server),
        parameter_request_list: None,
        dns_servers: None,
        max_size: None,
        lease_duration: (!address.is_unspecified()).then_some(LEASE_SECONDS),
        renew_duration: None,
        rebind_duration: None,
        additional_options: &options,
    };
    let mut message = vec![0; fields.buffer_len().max(SHORTEST_MESSAGE)];
    (fields.emit(&mut DhcpPacket::new_unchecked(&mut message))).ok()?;

    let (mac, client) = match request.client_ip() {
        client if is_granted && !client.is_unspecified() => (mac.into(), client),
        _ if broadcast || address.is_unspecified() => (Mac::BROADCAST, Ipv4Addr::BROADCAST),
        _ => (mac.into(), address),
    };
    let tuple = Tuple {
        protocol: IpProtocol::Udp,
        source: SocketAddrV4::new(server, DHCP_SERVER_PORT),
        destination: SocketAddrV4::new(client, DHCP_CLIENT_PORT),
    };
    let fits = message.len() < packet::LONGEST_PAYLOAD / 2;
    fits.then(|| (mac, packet::udp(tuple, &message)))
}

fn lease(config: &mut Config, port: usize, mac: Mac) -> Option<Ipv4Addr> {
    if mac == config.ports[port].mac {
        return Some(config.ports[port].address);
    }
    let own = || config.leases.iter().filter(|lease| lease.port == port);
    if let Some(lease) = own().find(|lease| lease.mac == mac) {
        return Some(lease.address);
    }
    if own().count() >= LEASES_PER_PORT {
        let oldest = config.leases.iter().position(|lease| lease.port == port)?;
        config.leases.remove(oldest);
    }
    let address = config.free_address(config.ports[port].segment)?;
    config.leases.push(Lease { port, mac, address });
    Some(address)
}

/// Options and their data. One without data is not sent.
fn settings(nic: &Nic, name: Option<&str>) -> [(u8, Vec<u8>); 5] {
    let dns = nic.dns.iter().flat_map(Ipv4Addr::octets);
    // A client that is given routes ignores the router option.
    let default = nic.gateway.filter(|_| !nic.routes.is_empty());
    let default = default.map(|via| Route {
        destination: Ipv4Net::default(),
        via,
    });
    let routes = nic.routes.iter().chain(&default).flat_map(|route| {
        let (prefix, network) = (route.destination.prefix_len(), route.destination.network());
        let significant = &network.octets()[..prefix.div_ceil(8).into()];
        [&[prefix], significant, &route.via.octets()].concat()
    });
    [
        (option::DNS_SERVER, dns.collect()),
        (option::HOST_NAME, name.unwrap_or_default().into()),
        (option::DOMAIN, nic.domain.clone().into()),
        (option::MTU, nic.mtu.to_be_bytes().into()),
        (option::ROUTES, routes.collect()),
    ]
}
