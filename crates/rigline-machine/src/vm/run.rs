//! One QEMU process of a machine, and the thread that watches it to its end.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rigline_protocol::Interface;
use rigline_qemu::{Cause, Entry, Memory, Qemu, Start};
use rigline_wait::Deadline;

use super::disks::copy_sparse;
use super::frozen::{Facts, Frozen};
use super::shares::Served;
use super::symptoms::Symptoms;
use super::{Phase, Role, Vm};
use crate::agent::{Agent, QemuAgent};
use crate::link::{Channel, Link};
use crate::{Death, ErrorKind, HostError, agent};

pub(crate) struct Run {
    /// Whichever agent has answered.
    pub agent: OnceLock<Agent>,
    pub(super) link: Option<Arc<Link>>,
    pub(super) qemu_agent: Option<Arc<QemuAgent>>,
    pub(super) qemu: Qemu,
    /// The file that holds a model's RAM.
    pub(super) ram: Option<Arc<File>>,
    pub(super) shares: Vec<Arc<Served>>,
    pub(super) workload: Mutex<Weak<Channel>>,
    /// As in [`Facts`].
    pub(super) configured: Mutex<Vec<Interface>>,
    pub(super) is_in_service: Mutex<bool>,
    /// Keeps the base from being evicted.
    _base: Option<Arc<rigline_cache::Entry>>,
}

impl Run {
    /// Fails the run's waits with `death`, and kills it.
    pub(super) fn end(&self, death: &Death) {
        self.link.iter().for_each(|link| link.fail(death));
        self.qemu_agent.iter().for_each(|agent| agent.fail(death));
        self.qemu.kill();
    }
}

impl Vm {
    /// Starts QEMU, to boot or to take in `frozen`, and makes it the machine's current run.
    pub(super) fn launch(
        self: &Arc<Self>,
        entry: Entry<'_>,
        frozen: Option<&Frozen>,
    ) -> Result<Arc<Run>, ErrorKind> {
        let saved_ram = frozen.and_then(|frozen| frozen.ram.as_deref());
        let ram = self
            .model_ram(saved_ram)
            .map_err(HostError::system("reserve the guest's memory"))?;
        let memory = match (&ram, saved_ram) {
            (Some(ram), _) => Memory::Shared(ram),
            (None, Some(saved)) => Memory::Forked(saved),
            (None, None) => Memory::Anonymous,
        };
        let cables = self
            .cabling
            .as_ref()
            .map(|cabling| cabling.plug())
            .transpose()?;
        let start = Start {
            memory,
            entry,
            media: &self.overlays.lock().over(&self.plan.media.drives),
            cables: &cables.unwrap_or_default(),
            is_durable: self.home.get().is_some(),
        };
        let (qemu, mut ports) = Qemu::spawn(&self.plan.qemu, &self.plan.hardware, &start)?;

        let unbooted = Facts::default();
        let facts = frozen.map_or(&unbooted, |frozen| &frozen.facts);
        let link = match ports.agent_line {
            Some(port) => Some(
                Link::over_serial(port, facts.next_channel, frozen.is_some())
                    .map_err(HostError::system("connect the agent's serial port"))?,
            ),
            None => (ports.named.pop_front()).map(|socket| Link::new(socket, facts.next_channel)),
        };
        let qemu_agent = ports
            .named
            .pop_front_if(|_| !self.plan.is_ours() && !self.plan.hardware.has_agent_line)
            .map(QemuAgent::new);
        let serve = |(index, (share, socket))| {
            let saved = facts
                .shares
                .get::<usize>(index)
                .cloned()
                .unwrap_or_default();
            Served::new(share, socket, saved, self.reads())
        };
        let shares = self
            .plan
            .spec
            .shares
            .iter()
            .zip(ports.named)
            .enumerate()
            .map(serve);
        let run = Arc::new(Run {
            agent: OnceLock::new(),
            link: link.map(Arc::new),
            qemu_agent: qemu_agent.map(Arc::new),
            qemu,
            ram: ram.map(Arc::new),
            shares: shares.collect::<Result<_, _>>()?,
            workload: Mutex::default(),
            configured: Mutex::new(facts.configured.clone()),
            is_in_service: Mutex::new(facts.is_in_service),
            _base: frozen.and_then(|frozen| frozen.base.clone()),
        });
        let console = Arc::new(ports.console);
        self.console.connect(Arc::clone(&console));
        *self.phase.lock() = Phase::Starting(Arc::clone(&run));
        self.changed.notify_all();

        let (vm, watched) = (Arc::downgrade(self), Arc::clone(&run));
        let symptoms = Symptoms::new(self.has_agent());
        thread::spawn(move || watch(&vm, &watched, &console, symptoms));
        Ok(run)
    }

    /// A model's RAM lives in memory until it is saved: on a full disk, a mapped file would crash QEMU.
    fn model_ram(&self, content: Option<&File>) -> std::io::Result<Option<File>> {
        if let Role::Ordinary = self.role {
            return Ok(None);
        }
        let ram = agent::memory_file("ram", &[])?;
        ram.set_len(u64::from(self.plan.hardware.memory_mib) << 20)?;
        content
            .map(|content| copy_sparse(content, &ram))
            .transpose()?;
        Ok(Some(ram))
    }

    fn run_ended(self: &Arc<Self>, run: &Arc<Run>, diagnosis: Option<String>) {
        let Ok(exit) = run.qemu.wait(&Deadline::after(Duration::MAX)) else {
            return;
        };
        let is_orderly = diagnosis.is_none() && !matches!(exit.cause, Cause::Host(_));
        let mut death = Death {
            reason: diagnosis.unwrap_or_else(|| exit.to_string()).into(),
            console: self.console.tail().into(),
            is_crash: !is_orderly,
        };
        // Whoever holds the lock may be waiting on this run, so its waits fail first.
        run.end(&death);
        let _transition = self.transition.lock();
        let phase = self.phase.lock().clone();
        if !phase.is_of(run) {
            return;
        }
        let was_asked = is_orderly && matches!(phase, Phase::Stopping(_));
        if is_orderly && exit.cause == Cause::Reset && !was_asked {
            match self.boot() {
                Ok(()) => return,
                Err(error) => death.reason = format!("cannot boot again: {error}").into(),
            }
        }
        self.advance(
            run,
            Phase::Stopped(Some(death.clone()).filter(|_| !was_asked)),
        );
        self.end_views(&death.reason);
    }

    /// Fails the waits on the console and the screen.
    pub(super) fn end_views(&self, reason: &str) {
        self.console.end(reason);
        self.display.iter().for_each(|display| display.end(reason));
    }
}

/// Passes the console on until QEMU ends, and then settles what became of the machine.
fn watch(vm: &Weak<Vm>, run: &Arc<Run>, console: &UnixStream, mut symptoms: Symptoms) {
    let current = || vm.upgrade().filter(|vm| vm.phase.lock().is_of(run));
    let mut console = BufReader::new(console);
    while let Ok(bytes @ [_, ..]) = console.fill_buf() {
        let Some(vm) = current() else {
            return;
        };
        vm.console.show(bytes);
        symptoms.scan(bytes);
        if symptoms.has_hung {
            run.qemu.kill();
        }
        let length = bytes.len();
        console.consume(length);
    }
    if let Some(vm) = current() {
        vm.run_ended(run, symptoms.diagnosis);
    }
}
