//! Carries guests' conversations over ordinary sockets of the host, outward and inward.

mod datagrams;
mod forward;
mod stream;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::SocketAddr;
use std::time::Instant;

use mio::event::Source;
use mio::{Interest, Registry};
use smoltcp::wire::{Icmpv4DstUnreachable, IpProtocol};

use self::datagrams::Datagrams;
use self::forward::Listener;
use self::stream::Stream;
use crate::engine::Waiter;
use crate::packet::{Ip, Tuple};
use crate::switch::{Station, Switch};

/// Each flow takes a descriptor, and a process usually has 1024.
const MOST_STREAMS: usize = 512;
/// What a port may still open when others have taken all of the above.
const ASSURED_STREAMS: usize = 8;
const MOST_DATAGRAM_FLOWS: usize = 192;

pub(crate) struct Relays {
    pub registry: Registry,
    /// Flows and listeners take their ids from one sequence.
    last_id: usize,
    flows: HashMap<usize, Flow>,
    ids: HashMap<Key, usize>,
    listeners: BTreeMap<usize, Listener>,
    /// Room for one datagram.
    scratch: Vec<u8>,
}

/// How a guest's packet finds its flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    port: usize,
    /// As the guest sends it.
    tuple: Tuple,
    /// Where outbound datagrams really go. Several name servers share one tuple.
    target: Option<SocketAddr>,
}

struct Flow {
    key: Key,
    guest: Station,
    carrier: Carrier,
    /// When it next has work without a new event.
    due: Option<Instant>,
}

enum Carrier {
    Stream(Box<Stream>),
    Datagrams(Datagrams),
}

/// What a flow or a listener needs after its turn.
enum Next {
    Wait(Option<Instant>),
    End,
}

impl Relays {
    pub fn new(registry: Registry) -> Self {
        Self {
            registry,
            // A restored guest may still hold connections from the ports of an earlier run.
            last_id: fastrand::u16(..).into(),
            flows: HashMap::new(),
            ids: HashMap::new(),
            listeners: BTreeMap::new(),
            scratch: Vec::new(),
        }
    }

    /// Sends a guest's packet to each target that the router has allowed, or over TCP to the
    /// first. The guest is told if none can be reached.
    pub fn send(
        &mut self,
        switch: &mut Switch,
        guest: Station,
        ip: &Ip<'_>,
        targets: &[SocketAddr],
    ) {
        let is_tcp = ip.tuple.protocol == IpProtocol::Tcp;
        let mut sent = false;
        for &target in targets.iter().take(if is_tcp { 1 } else { targets.len() }) {
            let by_target = (!is_tcp).then_some(target);
            sent |= self.continue_flow(switch, guest, ip, by_target)
                || (self.open(switch, guest, ip, target, by_target).is_ok()
                    && self.continue_flow(switch, guest, ip, by_target));
        }
        if !sent {
            let gateway = switch.config.service_address(switch.segment_of(guest.port));
            if let Some(refusal) = ip.refusal(gateway, Icmpv4DstUnreachable::PortUnreachable) {
                switch.send(None, guest, &refusal);
            }
        }
    }

    /// Hands a guest's packet to its flow, and says whether there is one.
    pub fn continue_flow(
        &mut self,
        switch: &mut Switch,
        guest: Station,
        ip: &Ip<'_>,
        target: Option<SocketAddr>,
    ) -> bool {
        let key = Key::new(guest, ip.tuple, target);
        let Some(flow) = self.ids.get(&key).and_then(|id| self.flows.get_mut(id)) else {
            return false;
        };
        flow.guest = guest;
        match &mut flow.carrier {
            Carrier::Stream(stream) => {
                stream.take(switch, guest, ip);
                flow.due = Some(Instant::now());
            }
            Carrier::Datagrams(datagrams) => datagrams.take(ip),
        }
        true
    }

    pub fn note(&mut self, id: usize) {
        let now = Some(Instant::now());
        if let Some(flow) = self.flows.get_mut(&id) {
            flow.due = now;
        } else if let Some(listener) = self.listeners.get_mut(&id) {
            listener.due = now;
        }
    }

    /// Gives a turn to everything that is due.
    pub fn work(&mut self, switch: &mut Switch) {
        if self.flows.is_empty() && self.listeners.is_empty() {
            return;
        }
        self.scratch.resize(datagrams::LONGEST, 0);
        self.admit_clients(switch);
        let now = Instant::now();
        self.flows.retain(|_, flow| {
            if flow.due(switch).is_none_or(|due| due > now) {
                return true;
            }
            let next = match &mut flow.carrier {
                Carrier::Stream(stream) => stream.work(switch, flow.guest),
                Carrier::Datagrams(datagrams) => {
                    datagrams.work(switch, flow.guest, flow.key.tuple, &mut self.scratch)
                }
            };
            match next {
                Next::Wait(due) => flow.due = due,
                Next::End => drop(self.ids.remove(&flow.key)),
            }
            matches!(next, Next::Wait(_))
        });
    }

    pub fn due(&self, switch: &Switch) -> Option<Instant> {
        let flows = self.flows.values().filter_map(|flow| flow.due(switch));
        let listeners = self.listeners.values().filter_map(|listener| listener.due);
        flows.chain(listeners).min()
    }

    pub fn close_port(&mut self, port: usize) {
        self.close(|flow| flow.key.port == port);
    }

    fn close(&mut self, is_doomed: impl Fn(&Flow) -> bool) {
        for (_, flow) in self.flows.extract_if(|_, flow| is_doomed(flow)) {
            self.ids.remove(&flow.key);
        }
    }

    fn open(
        &mut self,
        switch: &Switch,
        guest: Station,
        ip: &Ip<'_>,
        target: SocketAddr,
        by_target: Option<SocketAddr>,
    ) -> io::Result<()> {
        let is_opening = ip
            .tcp()
            .is_some_and(|tcp| tcp.syn() && !tcp.ack() && !tcp.rst());
        let carrier = if is_opening && self.has_room_for_stream(guest.port) {
            Carrier::Stream(Stream::outbound(switch, guest, ip.tuple, target)?)
        } else if ip.is_ping() {
            Carrier::Datagrams(Datagrams::ping(target)?)
        } else if ip.datagram().is_some() {
            Carrier::Datagrams(Datagrams::outbound(target)?)
        } else {
            return Err(io::ErrorKind::ConnectionRefused.into());
        };
        self.add(Key::new(guest, ip.tuple, by_target), guest, carrier)
    }

    fn add(&mut self, key: Key, guest: Station, mut carrier: Carrier) -> io::Result<()> {
        let id = match &mut carrier {
            Carrier::Stream(stream) => {
                self.watch(&mut stream.host, Interest::READABLE | Interest::WRITABLE)?
            }
            Carrier::Datagrams(datagrams) => {
                self.make_room_for_datagrams();
                match datagrams.own_socket() {
                    Some(socket) => self.watch(socket, Interest::READABLE)?,
                    None => self.next_id(),
                }
            }
        };
        let flow = Flow {
            key,
            guest,
            carrier,
            due: Some(Instant::now()),
        };
        self.ids.insert(key, id);
        self.flows.insert(id, flow);
        Ok(())
    }

    fn has_room_for_stream(&self, port: usize) -> bool {
        let streams = || self.flows.values().filter(|f| f.datagrams().is_none());
        let own = streams().filter(|flow| flow.key.port == port);
        streams().count() < MOST_STREAMS || own.count() < ASSURED_STREAMS
    }

    fn make_room_for_datagrams(&mut self) {
        let flows = || (self.flows.values()).filter_map(|f| Some((f.datagrams()?.expiry, f.key)));
        if flows().count() >= MOST_DATAGRAM_FLOWS
            && let Some((_, stalest)) = flows().min_by_key(|(expiry, _)| *expiry)
        {
            self.close(|flow| flow.key == stalest);
        }
    }

    fn watch(&mut self, socket: &mut impl Source, interest: Interest) -> io::Result<usize> {
        let id = self.next_id();
        (self.registry).register(socket, Waiter::Relay(id).token(), interest)?;
        Ok(id)
    }

    fn next_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }
}

impl Key {
    fn new(Station { port, .. }: Station, tuple: Tuple, target: Option<SocketAddr>) -> Self {
        Self {
            port,
            tuple,
            target,
        }
    }
}

impl Flow {
    /// While its guest is behind, a flow leaves its data with the host, which slows the sender.
    fn due(&self, switch: &Switch) -> Option<Instant> {
        self.due.filter(|_| !switch.is_congested(self.guest.port))
    }

    fn datagrams(&self) -> Option<&Datagrams> {
        match &self.carrier {
            Carrier::Datagrams(datagrams) => Some(datagrams),
            Carrier::Stream(_) => None,
        }
    }
}
