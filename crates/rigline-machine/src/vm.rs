//! A virtual machine: one identity through any number of QEMU processes.
//!
//! Each boot, fork and restore is a new [`Run`]. The console, the terminals and the snapshots belong
//! to the machine, and outlast its runs.

mod base;
mod cabling;
mod console;
mod disks;
mod frozen;
mod greeting;
mod home;
mod plan;
mod power;
mod run;
mod screen;
mod settle;
mod shares;
mod snapshot;
mod spares;
mod stored;
mod supervision;
mod symptoms;
mod terminals;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rigline_display::Display;
use rigline_wait::{Deadline, Stop};

pub use snapshot::check_snapshot_name;
pub use spares::Spares;

use crate::account::Surroundings;
use crate::agent::Agent;
use crate::{Acceleration, Death, Engine, ErrorKind, Reads, Spec, State};
use cabling::Cabling;
use console::Console;
use disks::Overlays;
use plan::Plan;
use run::Run;
use snapshot::Snapshot;
use terminals::Terminals;

/// The kernel's limit is 64 bytes, and that of DNS 63.
const LONGEST_HOSTNAME: usize = 63;

pub(crate) struct Vm {
    pub console: Console,
    pub terminals: Terminals,
    pub display: Option<Arc<Display>>,
    pub cabling: Option<Cabling>,
    engine: Engine,
    plan: Arc<Plan>,
    role: Role,
    hostname: String,
    overlays: Mutex<Overlays>,
    surroundings: Mutex<Surroundings>,
    phase: Mutex<Phase>,
    changed: Condvar,
    /// Held by whoever starts, saves or replaces a run.
    transition: Mutex<()>,
    snapshots: Mutex<BTreeMap<String, Arc<Snapshot>>>,
    /// Where its disks and snapshots are, if they outlast it.
    home: std::sync::OnceLock<home::Home>,
    /// The exit code of its container's process, until a lab takes it.
    workload_exit: Mutex<Option<i32>>,
}

/// What a machine is for.
enum Role {
    Ordinary,
    /// To be saved as a base, so its RAM lives in a file. A set-up's reads are recorded.
    Model(Option<Reads>),
    /// Likewise, but only booted: no address, share or container process makes it anyone's own.
    Blank,
}

impl Role {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Blank)
    }
}

#[derive(Clone)]
enum Phase {
    /// With the cause, unless it was asked for.
    Stopped(Option<Death>),
    Starting(Arc<Run>),
    Running(Arc<Run>),
    Stopping(Arc<Run>),
}

impl Phase {
    fn run(&self) -> Option<&Arc<Run>> {
        match self {
            Self::Stopped(_) => None,
            Self::Starting(run) | Self::Running(run) | Self::Stopping(run) => Some(run),
        }
    }

    fn is_of(&self, run: &Arc<Run>) -> bool {
        self.run().is_some_and(|current| Arc::ptr_eq(current, run))
    }
}

impl Vm {
    /// Starts a machine, as a fork of its base where it can have one.
    pub fn start(
        engine: &Engine,
        spec: &Spec,
        deadline: &Deadline,
    ) -> Result<Arc<Self>, ErrorKind> {
        let vm = Self::describe(engine, spec, engine.acceleration(deadline)?, deadline)?;
        let start = || {
            vm.start_after(&spec.setups, deadline)?;
            for (cabling, (host, guest)) in vm.cabling.iter().cycle().zip(&spec.forwards) {
                cabling.forward(*host, *guest)?;
            }
            Ok(())
        };
        // A half-started machine is of no use, and must not linger.
        start().inspect_err(|_| vm.kill()).map(|()| Arc::clone(&vm))
    }

    /// A machine that is still off.
    fn describe(
        engine: &Engine,
        spec: &Spec,
        acceleration: Acceleration,
        deadline: &Deadline,
    ) -> Result<Arc<Self>, ErrorKind> {
        spec.check()?;
        let cabling = Cabling::of(spec)?;
        let nics = cabling.as_ref().map(Cabling::nics).unwrap_or_default();
        let plan = Arc::new(Plan::resolve(engine, spec, &nics, acceleration, deadline)?);
        Ok(Self::new(
            engine,
            &plan,
            cabling,
            spec.name.as_deref(),
            Role::Ordinary,
        ))
    }

    fn new(
        engine: &Engine,
        plan: &Arc<Plan>,
        cabling: Option<Cabling>,
        name: Option<&str>,
        role: Role,
    ) -> Arc<Self> {
        let hostname = match name {
            Some(name) => name[..name.floor_char_boundary(LONGEST_HOSTNAME)].to_owned(),
            None => format!("rig-{:08x}", getrandom::u32().unwrap_or_default()),
        };
        Arc::new_cyclic(|vm| Self {
            console: Console::new(),
            terminals: Terminals::default(),
            display: (plan.spec.has_display())
                .then(|| Arc::new(Display::new(screen::CurrentQemu(vm.clone())))),
            cabling,
            engine: engine.clone(),
            plan: Arc::clone(plan),
            role,
            hostname,
            overlays: Mutex::default(),
            surroundings: Mutex::default(),
            phase: Mutex::new(Phase::Stopped(None)),
            changed: Condvar::new(),
            transition: Mutex::default(),
            snapshots: Mutex::default(),
            home: Default::default(),
            workload_exit: Mutex::default(),
        })
    }

    pub fn has_agent(&self) -> bool {
        self.plan.spec.has_agent()
    }

    pub fn may_gain_agent(&self) -> bool {
        self.plan.spec.may_gain_agent()
    }

    /// The agent that has answered in the current run.
    pub fn agent(&self) -> Option<Agent> {
        self.phase.lock().run()?.agent.get().cloned()
    }

    pub fn surroundings(&self) -> Surroundings {
        self.surroundings.lock().clone()
    }

    /// Where to record what is read for this machine, if it is being set up.
    pub fn reads(&self) -> Option<Reads> {
        match &self.role {
            Role::Model(reads) => reads.clone(),
            Role::Ordinary | Role::Blank => None,
        }
    }

    pub fn state(&self) -> State {
        match *self.phase.lock() {
            Phase::Stopped(_) => State::Stopped,
            Phase::Starting(_) => State::Starting,
            Phase::Running(_) => State::Running,
            Phase::Stopping(_) => State::Stopping,
        }
    }

    pub fn death(&self) -> Option<Death> {
        match &*self.phase.lock() {
            Phase::Stopped(death) => death.clone(),
            _ => None,
        }
    }

    pub fn qemu_pid(&self) -> Option<u32> {
        self.phase.lock().run().map(|run| run.qemu.pid())
    }

    /// The current run, once it has booted.
    pub fn wait_ready(&self, deadline: &Deadline) -> Result<Arc<Run>, ErrorKind> {
        let ready = self.wait_for_phase(deadline, |phase| match phase {
            Phase::Starting(_) => None,
            Phase::Running(run) | Phase::Stopping(run) => Some(Ok(Arc::clone(run))),
            Phase::Stopped(None) => Some(Err(ErrorKind::NotRunning)),
            Phase::Stopped(Some(death)) => Some(Err(ErrorKind::Died(death.clone()))),
        });
        ready.map_err(|stop| self.not_ready(stop))?
    }

    fn not_ready(&self, stop: Stop) -> ErrorKind {
        match stop {
            Stop::Cancelled => stop.into(),
            Stop::TimedOut(waited) => {
                let console = self.console.tail();
                ErrorKind::NotReady { waited, console }
            }
        }
    }

    fn wait_for_phase<T>(
        &self,
        deadline: &Deadline,
        ready: impl Fn(&Phase) -> Option<T>,
    ) -> Result<T, Stop> {
        deadline.wait_for(&self.changed, &mut self.phase.lock(), |phase| ready(phase))
    }

    /// Moves on to `next`, unless another run has taken the place of `run`.
    fn advance(&self, run: &Arc<Run>, next: Phase) {
        let mut phase = self.phase.lock();
        if phase.is_of(run) {
            *phase = next;
            self.changed.notify_all();
        }
    }
}
