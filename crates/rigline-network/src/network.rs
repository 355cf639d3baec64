//! A running network.

use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mio::{Poll, Waker};
use parking_lot::Mutex;

use crate::engine::{self, Engine, Waiter};
use crate::{Config, Forward, Link, NetworkError, Nic, PortRequest, RuleId, Segment};

/// A running network. Dropping it ends its thread and closes all of its sockets.
///
/// Every change is in force when its method returns.
pub struct Network {
    pub(crate) engine: Arc<Mutex<Engine>>,
    waker: Waker,
    thread: Option<JoinHandle<()>>,
}

impl Network {
    /// Starts a network with no port plugged. Its forwards are listening when this returns.
    pub fn start(config: Config) -> Result<Self, NetworkError> {
        config.check()?;
        let poll = Poll::new()?;
        let waker = Waker::new(poll.registry(), Waiter::Owner.token())?;
        let engine = Engine::new(config, poll.registry().try_clone()?)?;
        let engine = Arc::new(Mutex::new(engine));
        let shared = Arc::clone(&engine);
        let builder = thread::Builder::new().name("network".into());
        let thread = Some(builder.spawn(move || engine::run(poll, &shared))?);
        Ok(Self {
            engine,
            waker,
            thread,
        })
    }

    /// Connects a machine's NIC, and gives the socket for QEMU to inherit.
    ///
    /// The port's earlier socket is closed, along with its connections through NAT and forwards.
    /// The port is unplugged when the last copy of the new one is closed.
    pub fn plug(&self, machine: &str, index: usize) -> Result<OwnedFd, NetworkError> {
        let mut engine = self.engine.lock();
        let port = engine.switch.config.ports_of(machine).nth(index);
        let port = port.ok_or_else(|| NetworkError::NoNic {
            machine: machine.into(),
            index,
        })?;
        Ok(engine.plug(port)?)
    }

    /// A machine's NICs, in order. An unknown machine has none.
    pub fn nics(&self, machine: &str) -> Vec<Nic> {
        self.engine.lock().switch.config.nics(machine)
    }

    /// Adds a NIC, for a machine that was not known at the start.
    pub fn add_port(&self, request: PortRequest) -> Result<Nic, NetworkError> {
        self.engine.lock().switch.add_port(request)
    }

    /// The rules and routes of one segment.
    pub fn segment(&self, name: &str) -> Result<Segment<'_>, NetworkError> {
        let position = self.engine.lock().switch.config.segment_named(name)?;
        Ok(Segment::new(self, name, position))
    }

    /// The network as it now stands, for a fork or a restart. Open connections are not part of it.
    pub fn config(&self) -> Config {
        self.engine.lock().switch.config.clone()
    }

    /// Every forward, with the host address that it really listens on.
    pub fn forwards(&self) -> Vec<(RuleId, Forward)> {
        self.engine.lock().relays.forwards()
    }

    /// The host address that a forward listens on.
    pub fn host_address(&self, id: RuleId) -> Option<SocketAddr> {
        let found = self.forwards().into_iter().find(|(rule, _)| *rule == id);
        found.map(|(_, forward)| forward.host)
    }

    /// The address under which DNS knows each machine on each of its segments.
    pub fn hosts(&self) -> Vec<(String, Ipv4Addr)> {
        let switch = &self.engine.lock().switch;
        let ports = switch.config.ports.iter().enumerate();
        (ports.map(|(index, port)| (port.machine.clone(), switch.address_of(index)))).collect()
    }

    /// Silently drops everything between two machines.
    pub fn cut(&self, one: &str, other: &str) -> Result<(), NetworkError> {
        self.change_link(one, other, |link| link.cut = true)
    }

    /// Makes the link between two machines perfect again: no cut, no delay and no loss.
    pub fn heal(&self, one: &str, other: &str) -> Result<(), NetworkError> {
        self.change_link(one, other, |link| *link = Link::default())
    }

    /// Holds every frame between two machines for this long, in each direction.
    pub fn delay(&self, one: &str, other: &str, delay: Duration) -> Result<(), NetworkError> {
        self.change_link(one, other, |link| link.delay = delay)
    }

    /// Drops a share of the frames between two machines, from 0 to 1, in each direction.
    pub fn lose(&self, one: &str, other: &str, loss: f64) -> Result<(), NetworkError> {
        self.change_link(one, other, |link| link.loss = loss)
    }

    /// The state of the link between two machines.
    pub fn link(&self, one: &str, other: &str) -> Link {
        self.engine.lock().switch.config.link(one, other)
    }

    fn change_link(
        &self,
        one: &str,
        other: &str,
        change: impl FnOnce(&mut Link),
    ) -> Result<(), NetworkError> {
        let switch = &mut self.engine.lock().switch;
        let mut link = switch.config.link(one, other);
        change(&mut link);
        switch.config.set_link(one, other, link)?;
        switch.lanes.follow(&switch.config);
        Ok(self.waker.wake()?)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.engine.lock().stopping = true;
        if let (Ok(()), Some(thread)) = (self.waker.wake(), self.thread.take()) {
            // A panic of the thread has been printed already.
            let _ = thread.join();
        }
    }
}

impl std::fmt::Debug for Network {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Network").finish_non_exhaustive()
    }
}
