//! A virtual machine: one identity through any number of QEMU processes.
//!
//! Each boot, fork and restore is a new [`Run`]. The console, the terminals and the snapshots belong
//! to the machine, and outlast its runs.

mod base;
mod console;
mod plan;
mod power;
mod run;
mod snapshot;
mod terminals;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rigline_wait::{Deadline, Stop};

pub use snapshot::check_snapshot_name;

use crate::{Death, Engine, ErrorKind, Spec, State};
use console::Console;
use plan::Plan;
use run::Run;
use snapshot::Snapshot;
use terminals::Terminals;

/// The kernel's limit is 64 bytes, and that of DNS 63.
const LONGEST_HOSTNAME: usize = 63;

pub(crate) struct Vm {
    pub console: Console,
    pub terminals: Terminals,
    engine: Engine,
    plan: Arc<Plan>,
    hostname: String,
    phase: Mutex<Phase>,
    changed: Condvar,
    /// Held by whoever starts, saves or replaces a run.
    transition: Mutex<()>,
    snapshots: Mutex<BTreeMap<String, Arc<Snapshot>>>,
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
    /// Starts a machine, as a fork of its base if it has an agent to say when a base is ready.
    pub fn start(
        engine: &Engine,
        spec: &Spec,
        deadline: &Deadline,
    ) -> Result<Arc<Self>, ErrorKind> {
        spec.check()?;
        let plan = Plan::resolve(engine, spec, engine.acceleration(deadline)?, deadline)?;
        let vm = Self::new(engine, Arc::new(plan), spec.name.as_deref());
        vm.or_kill(|| match vm.has_agent() {
            true => vm.fork_base(deadline),
            false => vm
                .power_on()
                .and_then(|()| vm.wait_ready(deadline).map(drop)),
        })?;
        Ok(vm)
    }

    fn new(engine: &Engine, plan: Arc<Plan>, name: Option<&str>) -> Arc<Self> {
        let hostname = match name {
            Some(name) => name[..name.floor_char_boundary(LONGEST_HOSTNAME)].to_owned(),
            None => format!("rig-{:08x}", getrandom::u32().unwrap_or_default()),
        };
        Arc::new(Self {
            console: Console::new(),
            terminals: Terminals::default(),
            engine: engine.clone(),
            plan,
            hostname,
            phase: Mutex::new(Phase::Stopped(None)),
            changed: Condvar::new(),
            transition: Mutex::default(),
            snapshots: Mutex::default(),
        })
    }

    pub fn has_agent(&self) -> bool {
        self.plan.hardware.agent_port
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
        ready.unwrap_or_else(|stop| match stop {
            Stop::Cancelled => Err(stop.into()),
            Stop::TimedOut(waited) => {
                let console = self.console.tail();
                Err(ErrorKind::NotReady { waited, console })
            }
        })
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

    /// A half-started machine is of no use, and must not linger.
    fn or_kill<T>(&self, work: impl FnOnce() -> Result<T, ErrorKind>) -> Result<T, ErrorKind> {
        work().inspect_err(|_| self.kill())
    }
}
