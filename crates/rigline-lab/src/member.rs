//! One machine of a lab.

mod adopt;
mod guest;
mod life;
mod power;

use std::fmt;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, RwLock};
use rigline_machine::{Engine, Machine, Reads, Spec};
use rigline_wait::Cancel;

pub use guest::Login;

use crate::blueprint::Blueprint;
use crate::{Error, Lab};
use life::Status;

/// A handle on one machine of a lab. Power and snapshots go through it, so that the lab's handlers
/// hear of them; everything else goes through [`Member::machine`].
#[derive(Clone)]
pub struct Member {
    lab: Lab,
    slot: Arc<Slot>,
    /// The machine as another user sees it.
    acting: Option<Machine>,
}

/// The two kinds of machine. It prints as `vm` or `container`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A virtual machine.
    Vm,
    /// An OCI image in a small virtual machine.
    Container,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What a lab knows of one machine.
pub(crate) struct Slot {
    name: String,
    declared: Option<rigline_labfile::Machine>,
    /// Made on first use, since that may fetch and copy disks.
    made: Mutex<Option<Made>>,
    /// Held while it is made, started, restored or looked at, so that each change is seen once.
    turn: Mutex<()>,
    status: Mutex<Status>,
    changed: Condvar,
    /// Held while its `first_boot` runs.
    preparing: Mutex<()>,
    /// Each command that the lab runs of its own accord holds a share of this.
    probing: RwLock<()>,
}

#[derive(Clone)]
struct Made {
    machine: Machine,
    blueprint: Arc<Blueprint>,
}

impl Slot {
    pub fn new(name: &str, declared: Option<&rigline_labfile::Machine>) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            declared: declared.cloned(),
            made: Mutex::default(),
            turn: Mutex::default(),
            status: Mutex::default(),
            changed: Condvar::new(),
            preparing: Mutex::default(),
            probing: RwLock::default(),
        })
    }

    pub fn machine(&self) -> Option<Machine> {
        self.made.lock().as_ref().map(|made| made.machine.clone())
    }

    fn container(&self) -> Option<&rigline_labfile::Container> {
        match &self.declared.as_ref()?.kind {
            rigline_labfile::Kind::Container(container) => Some(container),
            rigline_labfile::Kind::Vm(_) => None,
        }
    }
}

impl Member {
    pub(crate) fn new(lab: &Lab, slot: &Arc<Slot>) -> Self {
        Self {
            lab: lab.clone(),
            slot: Arc::clone(slot),
            acting: None,
        }
    }

    /// Its name in the lab.
    pub fn name(&self) -> &str {
        &self.slot.name
    }

    /// Whether it is a VM or a container.
    pub fn kind(&self) -> Kind {
        self.slot.container().map_or(Kind::Vm, |_| Kind::Container)
    }

    /// The engine's machine, acting as this handle's user: commands, files, terminals, the screen.
    pub fn machine(&self) -> Result<Machine, Error> {
        match &self.acting {
            Some(machine) => Ok(machine.clone()),
            None => self.define(&self.lab.shared.cancel),
        }
    }

    /// Stops it, and removes its disks and snapshots. Its next start is a first one.
    pub fn destroy(&self) -> Result<(), Error> {
        self.stop_force()?;
        let _turn = self.slot.turn.lock();
        self.slot.made.lock().take();
        self.slot.status.lock().is_prepared = false;
        crate::workspace::remove_whole(&self.lab.shared.ground.machine(self.name())?)
    }

    pub(crate) fn define(&self, cancel: &Cancel) -> Result<Machine, Error> {
        if let Some(machine) = self.slot.machine() {
            return Ok(machine);
        }
        let _turn = self.slot.turn.lock();
        match (
            self.slot.machine(),
            self.lab.file().zip(self.slot.declared.as_ref()),
        ) {
            (Some(machine), _) => Ok(machine),
            (None, Some((file, declared))) => {
                self.make(Blueprint::of(&self.lab, file, declared, cancel)?, cancel)
            }
            (None, None) => {
                self.make(Blueprint::plain(Spec::named(self.name())), cancel)?;
                if self.lab.shared.is_model {
                    self.become_twin_of(self, Some(&self.lab.shared.reads))?;
                }
                Ok(self.made().machine)
            }
        }
    }

    pub(crate) fn make(&self, blueprint: Blueprint, cancel: &Cancel) -> Result<Machine, Error> {
        let deadline = cancel.deadline(6 * Engine::BOOT_TIMEOUT);
        let machine = self.lab.engine().define(&blueprint.spec, &deadline)?;
        blueprint.pin_template()?;
        self.install(machine.clone(), Arc::new(blueprint));
        self.read_prepared_marker();
        Ok(machine)
    }

    /// A key that covers all that the machine starts from.
    pub(crate) fn origin(&self, cancel: &Cancel) -> Result<String, Error> {
        let Made { machine, blueprint } = self.made();
        let origin = machine.origin(&cancel.deadline(Engine::BOOT_TIMEOUT))?;
        Ok(format!(" {origin} {:?}", blueprint.first_boot))
    }

    pub(crate) fn become_twin_of(
        &self,
        original: &Self,
        reads: Option<&Reads>,
    ) -> Result<(), Error> {
        let Made { machine, blueprint } = original.made();
        self.install(machine.twin(self.lab.network(), reads.cloned())?, blueprint);
        Ok(())
    }

    fn read_prepared_marker(&self) {
        if let Some(marker) = self.made().blueprint.prepared_marker() {
            self.slot.status.lock().is_prepared = marker.exists();
        }
    }

    fn install(&self, machine: Machine, blueprint: Arc<Blueprint>) {
        *self.slot.made.lock() = Some(Made { machine, blueprint });
    }

    fn made(&self) -> Made {
        self.slot.made.lock().clone().expect("it has been defined")
    }
}
