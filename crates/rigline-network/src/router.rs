//! Decides what becomes of each frame that a guest sends.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddrV4};

use smoltcp::wire::Icmpv4DstUnreachable::{self, *};
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, DHCP_SERVER_PORT, EthernetFrame, EthernetProtocol, IpProtocol,
};

use crate::config::is_ordinary;
use crate::dns::{self, Outcome};
use crate::fragments::Reassembly;
use crate::packet::{self, Ip, Tuple};
use crate::relay::Relays;
use crate::switch::{Station, Switch, remember};
use crate::{Config, Mac, dhcp};

#[derive(Default)]
pub(crate) struct Router {
    reassembly: Reassembly,
    /// For the replies of a guest that is a redirect's target: whom they must seem to come from.
    redirections: HashMap<Tuple, Redirection>,
}

struct Redirection {
    segment: usize,
    asked: Tuple,
}

/// One frame on its way.
struct Passage<'a> {
    router: &'a mut Router,
    switch: &'a mut Switch,
    relays: &'a mut Relays,
    sender: Station,
    segment: usize,
}

impl Router {
    pub fn take(&mut self, switch: &mut Switch, relays: &mut Relays, port: usize, bytes: &[u8]) {
        let Ok(frame) = EthernetFrame::new_checked(bytes) else {
            return;
        };
        let (mac, destination) = (Mac::from(frame.src_addr()), Mac::from(frame.dst_addr()));
        if !mac.is_unicast() || mac == Mac::GATEWAY {
            return;
        }
        let sender = Station { port, mac };
        switch.learn(sender);
        let mut passage = Passage {
            router: self,
            segment: switch.segment_of(port),
            switch,
            relays,
            sender,
        };
        let taken = match frame.ethertype() {
            EthernetProtocol::Arp => {
                passage.answer_arp(frame.payload());
                false
            }
            EthernetProtocol::Ipv4 => {
                Ip::parse(frame.payload()).is_some_and(|ip| passage.intercept(destination, &ip))
            }
            _ => false,
        };
        if !taken && destination != Mac::GATEWAY {
            switch.pass(port, destination, bytes);
        }
    }

    pub fn forget_stale_redirections(&mut self, config: &Config) {
        self.redirections
            .retain(|reply, Redirection { segment, asked }| {
                config.redirection(*segment, asked) == Some(reply.source)
            });
    }
}

impl Passage<'_> {
    /// Answers for the gateway, and for a redirected address that nobody has.
    fn answer_arp(&mut self, bytes: &[u8]) {
        let Ok(ArpRepr::EthernetIpv4 {
            operation,
            source_protocol_addr: asker,
            target_protocol_addr: wanted,
            ..
        }) = ArpPacket::new_checked(bytes).and_then(|arp| ArpRepr::parse(&arp))
        else {
            return;
        };
        self.switch.learn_neighbour(asker, self.sender);
        let config = &self.switch.config;
        let is_vacant = || !asker.is_unspecified() && self.switch.neighbour(wanted).is_none();
        let is_ours = wanted == config.service_address(self.segment)
            || (config.redirects(self.segment)).any(|(from, ..)| from.ip == wanted && is_vacant());
        if operation == ArpOperation::Request && is_ours {
            let reply = packet::arp(ArpOperation::Reply, wanted, asker, self.sender.mac);
            self.switch.carry(None, self.sender.port, &reply);
        }
    }

    /// Deals with a packet that needs more than switching, and says whether it did.
    fn intercept(&mut self, destination: Mac, ip: &Ip<'_>) -> bool {
        let is_for_gateway = destination == Mac::GATEWAY;
        if ip.tuple.destination.port() == DHCP_SERVER_PORT
            && (destination == Mac::BROADCAST || *ip.tuple.destination.ip() == self.gateway())
            && let Some(request) = ip.datagram()
        {
            dhcp::serve(self.switch, self.sender.port, request);
            return false;
        }
        let config = &self.switch.config;
        if !destination.is_unicast() {
            return config.blocks(self.segment, &ip.tuple);
        }
        if !is_for_gateway && !config.may_redirect(&ip.tuple) {
            return self.refuse_if_blocked(ip);
        }
        let next_hop = (!is_for_gateway).then_some(destination);
        if !ip.is_fragment() {
            self.route(next_hop, ip);
        } else if let Some(whole) = self.router.reassembly.add(self.sender.port, ip)
            && let Some(whole) = Ip::parse(&whole)
        {
            self.route(next_hop, &whole);
        }
        true
    }

    /// `next_hop` is the guest that the frame was addressed to, if it was not for the gateway.
    fn route(&mut self, next_hop: Option<Mac>, ip: &Ip<'_>) {
        let tuple = ip.tuple;
        if !is_ordinary(*tuple.source.ip()) {
            return;
        }
        if let Some(Redirection { asked, .. }) = self.router.redirections.get(&tuple) {
            let reply = asked.reversed();
            return self.deliver(ip, reply);
        }
        if let Some(target) = self.switch.config.redirection(self.segment, &tuple) {
            return self.send_on(ip, target, true);
        }
        self.router.redirections.remove(&tuple.reversed());
        if self.refuse_if_blocked(ip) {
            return;
        }
        match next_hop.map(|mac| self.switch.locate(self.segment, mac)) {
            None => self.send_on(ip, tuple.destination, false),
            Some(Some(station)) => self.switch.send(Some(self.sender.port), station, ip.bytes),
            Some(None) => {}
        }
    }

    /// Only a redirect, which no guest can make, leads past routes and to the host's loopback.
    fn send_on(&mut self, ip: &Ip<'_>, target: SocketAddrV4, is_redirected: bool) {
        let config = &self.switch.config;
        let home = config.segment_holding(*target.ip());
        let is_open = match home {
            Some(home) => config.is_routed(self.segment, home),
            None => config.segments[self.segment].nat && is_ordinary(*target.ip()),
        };
        match home {
            _ if !is_open && !is_redirected => self.refuse(ip, NetUnreachable),
            None => self
                .relays
                .send(self.switch, self.sender, ip, &[target.into()]),
            Some(home) if *target.ip() == config.service_address(home) => self.serve(ip, target),
            Some(_) => {
                let (segment, asked, mut tuple) = (self.segment, ip.tuple, ip.tuple);
                tuple.destination = target;
                if is_redirected {
                    let redirections = &mut self.router.redirections;
                    remember(
                        redirections,
                        tuple.reversed(),
                        Redirection { segment, asked },
                    );
                }
                self.deliver(ip, tuple);
            }
        }
    }

    /// Takes a packet to a guest, as part of the conversation `tuple`.
    fn deliver(&mut self, ip: &Ip<'_>, tuple: Tuple) {
        let (config, address) = (&self.switch.config, *tuple.destination.ip());
        let Some(home) = config.segment_holding(address) else {
            return;
        };
        let (mtu, gateway) = (config.segments[home].mtu, config.service_address(home));
        let from = Some(self.sender.port);
        match self.switch.neighbour(address) {
            None => {
                let question = packet::arp(ArpOperation::Request, gateway, address, Mac::BROADCAST);
                self.switch.flood(from, home, &question);
            }
            Some(_) if ip.header().dont_frag() && ip.bytes.len() > mtu.into() => {
                self.reply(&ip.unreachable(self.gateway(), FragRequired, mtu));
            }
            Some(station) if tuple == ip.tuple => self.switch.send(from, station, ip.bytes),
            Some(station) => self.switch.send(from, station, &ip.readdressed(tuple)),
        }
    }

    /// The gateway answers pings and DNS. Its ports do not lead to the host's.
    fn serve(&mut self, ip: &Ip<'_>, target: SocketAddrV4) {
        let settings = &self.switch.config.segments[self.segment];
        let is_dns = settings.dns && target.port() == dns::PORT;
        if ip.is_ping() {
            self.reply(&packet::pong(ip.tuple.reversed(), ip.payload));
        } else if is_dns && let Some(query) = ip.datagram() {
            match dns::answer(self.switch, self.segment, query) {
                Some(Outcome::Reply(reply)) => {
                    self.reply(&packet::udp(ip.tuple.reversed(), &reply))
                }
                Some(Outcome::AskHost) => self.ask_host(ip),
                None => {}
            }
        } else if is_dns && settings.nat && ip.tuple.protocol == IpProtocol::Tcp {
            self.ask_host(ip);
        } else if !self
            .relays
            .continue_flow(self.switch, self.sender, ip, None)
        {
            self.refuse(ip, PortUnreachable);
        }
    }

    fn ask_host(&mut self, query: &Ip<'_>) {
        let resolvers = dns::host_resolvers();
        self.relays
            .send(self.switch, self.sender, query, &resolvers);
    }

    fn refuse_if_blocked(&mut self, ip: &Ip<'_>) -> bool {
        let is_blocked = self.switch.config.blocks(self.segment, &ip.tuple);
        if is_blocked {
            self.refuse(ip, CommProhibited);
        }
        is_blocked
    }

    fn refuse(&mut self, ip: &Ip<'_>, reason: Icmpv4DstUnreachable) {
        if let Some(refusal) = ip.refusal(self.gateway(), reason) {
            self.reply(&refusal);
        }
    }

    fn reply(&mut self, ip: &[u8]) {
        self.switch.send(None, self.sender, ip);
    }

    fn gateway(&self) -> Ipv4Addr {
        self.switch.config.service_address(self.segment)
    }
}
