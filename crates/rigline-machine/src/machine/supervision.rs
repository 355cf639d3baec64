//! What a lab needs of its machines, beyond what a script does.

use std::path::Path;
use std::sync::{Arc, Barrier, Once};
use std::thread;

use rigline_cache::Entry;
use rigline_network::Network;
use rigline_wait::{Deadline, Stop};

use super::Capability::{Power, Snapshots};
use super::{Backend, Machine};
use crate::vm::Vm;
use crate::{Engine, Error, ErrorKind, Reads, Spec};

impl Engine {
    /// A virtual machine that is still off. Only this honours [`Spec::home`].
    pub fn define(&self, spec: &Spec, deadline: &Deadline) -> Result<Machine, Error> {
        let name = spec.name.as_deref().unwrap_or("guest");
        let vm = Vm::define(self, spec, deadline);
        self.journal().clear_progress();
        let vm = vm.map_err(|kind| kind.on(name))?;
        Ok(Machine::new(self.clone(), name, Backend::Vm(vm)))
    }
}

impl Machine {
    /// Another machine of the same description, still off, with its cards on `network`. With
    /// `reads` it is made to be [stored](Machine::store), and records what is read for it.
    pub fn twin(&self, network: &Arc<Network>, reads: Option<Reads>) -> Result<Self, Error> {
        let twin = self.quietly(|vm| vm.twin(network, reads))?;
        Ok(Self::new(
            self.engine.clone(),
            &self.name,
            Backend::Vm(twin),
        ))
    }

    /// A key that covers all that the machine starts from. Its set-ups run, unless they have.
    pub fn origin(&self, deadline: &Deadline) -> Result<String, Error> {
        self.quietly(|vm| vm.origin(deadline))
    }

    /// Like [`Machine::start`], but forks a base if the machine has no disks to go on from.
    pub fn start_quickly(&self, deadline: &Deadline) -> Result<(), Error> {
        let started = self.record("start", "", || self.vm(Power)?.start_quickly(deadline));
        self.engine.journal().clear_progress();
        started
    }

    /// Writes the machine and its snapshots into a new folder of a cache entry. It never runs again.
    pub fn store(&self, folder: &Path, deadline: &Deadline) -> Result<(), Error> {
        self.quietly(|vm| vm.store(folder, deadline))
    }

    /// Makes a machine that is off a fork of the twin that was stored in `folder` of `entry`.
    pub fn resume(
        &self,
        entry: &Arc<Entry>,
        folder: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.record("fork", "", || {
            self.vm(Snapshots)?.resume(entry, folder, deadline)
        })
    }

    /// Saves machines as they were at one moment: none runs on until all have been paused.
    pub fn snapshot_together(
        machines: &[Self],
        name: &str,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        together(machines, "snapshot", name, |vm, meet| {
            vm.snapshot(name, meet, deadline)
        })
    }

    /// Restores machines so that none hears from another's future: all stop before any runs.
    pub fn restore_together(
        machines: &[Self],
        name: &str,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        together(machines, "restore", name, |vm, meet| {
            vm.restore(name, meet, deadline)
        })
    }

    /// Whether it has drives that it can write to.
    pub fn has_disks(&self) -> bool {
        self.vm(Power).is_ok_and(|vm| vm.has_disks())
    }

    /// Whether it is on. Unlike [`Machine::state`], this waits out a restore.
    pub fn is_on(&self) -> bool {
        self.vm(Power).map_or(true, |vm| vm.is_on())
    }

    /// Waits until its power is no longer `was_on`, or its container's process has ended.
    pub fn wait_for_news(&self, was_on: bool, deadline: &Deadline) -> Result<(), Stop> {
        match self.vm(Power) {
            Ok(vm) => vm.wait_for_news(was_on, deadline),
            Err(_) => deadline.cancel().sleep(deadline.remaining()),
        }
    }

    /// The exit code of its container's process, once.
    pub fn take_workload_exit(&self) -> Option<i32> {
        self.vm(Power).ok()?.take_workload_exit()
    }

    /// Presses the power button, even while the machine boots.
    pub fn press_power_button(&self, deadline: &Deadline) -> Result<(), Error> {
        self.quietly(|vm| vm.press_power_button(deadline))
    }

    /// Switches a machine that has a home off, and writes its first disk as one qcow2 file.
    pub fn export_disk(&self, target: &Path) -> Result<(), Error> {
        self.quietly(|vm| vm.export_disk(target))
    }

    fn quietly<T>(&self, work: impl FnOnce(&Arc<Vm>) -> Result<T, ErrorKind>) -> Result<T, Error> {
        (self.vm(Power).and_then(work)).map_err(|kind| kind.on(&self.name))
    }
}

/// Runs `work` on every machine at once. Its second argument returns when all have called theirs.
fn together(
    machines: &[Machine],
    action: &'static str,
    name: &str,
    work: impl Fn(&Arc<Vm>, &dyn Fn()) -> Result<(), ErrorKind> + Sync,
) -> Result<(), Error> {
    let barrier = Barrier::new(machines.len());
    let run = |machine: &Machine| {
        let once = Once::new();
        let meet = || once.call_once(|| _ = barrier.wait());
        let result = machine.record(action, name, || work(machine.vm(Snapshots)?, &meet));
        // One that failed early must not keep the others waiting.
        meet();
        result
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter(machines.iter().map(|machine| scope.spawn(|| run(machine))));
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("saving does not panic"))
    })
}
