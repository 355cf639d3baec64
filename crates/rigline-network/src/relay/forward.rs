//! Host ports that lead to guests. To a guest, every client comes from the gateway.

use std::io::{self, ErrorKind};
use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::Interest;
use mio::net::{TcpListener, UdpSocket};
use smoltcp::wire::IpProtocol;

use super::datagrams::{Datagrams, PER_TURN};
use super::stream::Stream;
use super::{Carrier, Key, Relays};
use crate::config::PlacedRule;
use crate::packet::{self, Tuple};
use crate::switch::{Station, Switch};
use crate::{Config, Forward, NetworkError, Rule, RuleId, Transport};

/// When to try again to accept, if descriptors have run out.
const RETRY: Duration = Duration::from_millis(50);

pub(super) struct Listener {
    pub due: Option<Instant>,
    rule: RuleId,
    /// With the address that the socket really has.
    forward: Forward,
    port: usize,
    socket: Socket,
}

enum Socket {
    Tcp(TcpListener),
    Udp(Arc<UdpSocket>),
}

impl Relays {
    /// Opens the host port of a rule, if it is a forward.
    pub fn listen(&mut self, config: &Config, placed: &PlacedRule) -> Result<(), NetworkError> {
        let Rule::Forward(forward) = &placed.rule else {
            return Ok(());
        };
        let port = config.port_on(placed.segment, &forward.machine);
        let port = port.ok_or(NetworkError::UnreadableState)?;
        let (address, mut forward) = (forward.host, forward.clone());
        let (id, socket) =
            (self.bind(&mut forward)).map_err(|source| NetworkError::Listen { address, source })?;
        let listener = Listener {
            due: None,
            rule: placed.id,
            forward,
            port,
            socket,
        };
        self.listeners.insert(id, listener);
        Ok(())
    }

    /// Closes a forward's host port. TCP connections that are open run on.
    pub fn stop_listening(&mut self, rule: RuleId) {
        let removed = self.listeners.extract_if(.., |_, l| l.rule == rule).next();
        if let Some(Socket::Udp(socket)) = removed.map(|(_, listener)| listener.socket) {
            self.close(|flow| flow.datagrams().is_some_and(|d| d.came_through(&socket)));
        }
    }

    pub fn forwards(&self) -> Vec<(RuleId, Forward)> {
        let listeners = self.listeners.values();
        listeners.map(|l| (l.rule, l.forward.clone())).collect()
    }

    pub(super) fn admit_clients(&mut self, switch: &mut Switch) {
        let (now, mut listeners) = (Instant::now(), std::mem::take(&mut self.listeners));
        for listener in listeners.values_mut() {
            if listener.due.is_some_and(|due| due <= now) {
                listener.due = match (0..PER_TURN).try_for_each(|_| self.admit(switch, listener)) {
                    Ok(()) => Some(now),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => None,
                    Err(_) => Some(now + RETRY),
                };
            }
        }
        self.listeners = listeners;
    }

    fn bind(&mut self, forward: &mut Forward) -> io::Result<(usize, Socket)> {
        Ok(match forward.transport {
            Transport::Tcp => {
                let mut socket = TcpListener::bind(forward.host)?;
                forward.host = socket.local_addr()?;
                (
                    self.watch(&mut socket, Interest::READABLE)?,
                    Socket::Tcp(socket),
                )
            }
            Transport::Udp => {
                let mut socket = UdpSocket::bind(forward.host)?;
                forward.host = socket.local_addr()?;
                (
                    self.watch(&mut socket, Interest::READABLE)?,
                    Socket::Udp(socket.into()),
                )
            }
        })
    }

    /// Takes one connection or datagram. For a guest that is not running, it is dropped.
    fn admit(&mut self, switch: &mut Switch, listener: &Listener) -> io::Result<()> {
        match &listener.socket {
            Socket::Tcp(_) if !self.has_room_for_stream(listener.port) => {
                Err(ErrorKind::ResourceBusy.into())
            }
            Socket::Tcp(socket) => {
                let (client, _) = socket.accept()?;
                let Some((guest, key)) = self.new_key(switch, listener, IpProtocol::Tcp) else {
                    return Ok(());
                };
                let stream = Stream::inbound(switch, guest, key.tuple, client)?;
                self.add(key, guest, Carrier::Stream(stream))
            }
            Socket::Udp(socket) => {
                let (length, client) = socket.recv_from(&mut self.scratch)?;
                let known = self
                    .flows
                    .values_mut()
                    .find_map(|flow| match &mut flow.carrier {
                        Carrier::Datagrams(known)
                            if known.peer == client && known.came_through(socket) =>
                        {
                            known.refresh();
                            Some((flow.guest, flow.key))
                        }
                        _ => None,
                    });
                let found = known.or_else(|| self.new_key(switch, listener, IpProtocol::Udp));
                let Some((guest, key)) = found else {
                    return Ok(());
                };
                if known.is_none() {
                    let datagrams = Datagrams::inbound(Arc::clone(socket), client);
                    self.add(key, guest, Carrier::Datagrams(datagrams))?;
                }
                let datagram = packet::udp(key.tuple.reversed(), &self.scratch[..length]);
                switch.send(None, guest, &datagram);
                Ok(())
            }
        }
    }

    /// Finds the guest, and an unused port of the gateway to call it from.
    fn new_key(
        &self,
        switch: &Switch,
        listener: &Listener,
        protocol: IpProtocol,
    ) -> Option<(Station, Key)> {
        let port = listener.port;
        switch.wires[port].as_ref()?;
        let address = switch.address_of(port);
        let guest =
            (switch.neighbour(address).filter(|guest| guest.port == port)).unwrap_or(Station {
                port,
                mac: switch.config.ports[port].mac,
            });
        let gateway = switch.config.service_address(switch.segment_of(port));
        // Ports are taken in turn, because the guest remembers closed connections for a while.
        let sources = (self.last_id..).take(usize::from(u16::MAX));
        let mut keys = sources.map(|number| {
            let tuple = Tuple {
                protocol,
                source: SocketAddrV4::new(address, listener.forward.port),
                destination: SocketAddrV4::new(gateway, number as u16 | 0x8000),
            };
            Key::new(guest, tuple, None)
        });
        Some((guest, keys.find(|key| !self.ids.contains_key(key))?))
    }
}
