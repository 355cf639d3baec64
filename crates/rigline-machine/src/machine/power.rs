//! A machine's power and saved states.

use std::fmt;

use rigline_wait::Deadline;

use super::Capability::{Power, Snapshots};
use super::{Backend, Machine};
use crate::{Death, Error};

/// Whether a machine is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It is off, or has died.
    Stopped,
    /// It is booting.
    Starting,
    /// It is ready.
    Running,
    /// It has been asked to shut down.
    Stopping,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Machine {
    /// Whether the machine is on. The host always is.
    pub fn state(&self) -> State {
        self.vm(Power).map_or(State::Running, |vm| vm.state())
    }

    /// Why the machine has stopped, if nobody asked it to.
    pub fn death(&self) -> Option<Death> {
        self.vm(Power).ok()?.death()
    }

    /// The id of its QEMU process, while there is one.
    pub fn qemu_pid(&self) -> Option<u32> {
        self.vm(Power).ok()?.qemu_pid()
    }

    /// Switches a stopped machine on, without waiting for it to boot.
    pub fn start(&self) -> Result<(), Error> {
        self.record("start", "", || self.vm(Power)?.power_on())
    }

    /// Waits until the machine has booted and its agent, if it has one, answers.
    pub fn wait_ready(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("wait-ready", "", || match &*self.backend {
            Backend::Local(_) => Ok(()),
            Backend::Vm(vm) => vm.wait_ready(deadline).map(drop),
        })
    }

    /// Waits until the machine has stopped, by whatever route.
    pub fn wait_stopped(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("wait-stopped", "", || {
            self.vm(Power)?.wait_stopped(deadline)
        })
    }

    /// Asks the guest to shut down, through its agent or else the power button, and waits for that.
    pub fn shutdown(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("shutdown", "", || self.vm(Power)?.shutdown(deadline))
    }

    /// Stops the guest's processors. Until [`Machine::unpause`], whatever needs the guest waits.
    pub fn pause(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("pause", "", || self.vm(Power)?.pause(deadline))
    }

    /// Lets a paused guest run on, with its clock set right.
    pub fn unpause(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("unpause", "", || self.vm(Power)?.unpause(deadline))
    }

    /// Pulls the plug.
    pub fn kill(&self) -> Result<(), Error> {
        self.record("kill", "", || self.vm(Power).map(|vm| vm.kill()))
    }

    /// Switches the machine off without asking the guest, keeping all that it has written.
    pub fn power_off(&self) -> Result<(), Error> {
        self.record("power-off", "", || self.vm(Power).map(|vm| vm.power_off()))
    }

    /// Boots the machine again and waits until it is ready. A guest with an agent first shuts down
    /// in order; any other is reset.
    pub fn reboot(&self, deadline: &Deadline) -> Result<(), Error> {
        self.record("reboot", "", || self.vm(Power)?.reboot(deadline))
    }

    /// Saves the machine as it is, with its processes and terminals, for as long as it lives.
    pub fn snapshot(&self, name: &str, deadline: &Deadline) -> Result<(), Error> {
        self.record("snapshot", name, || {
            self.vm(Snapshots)?.snapshot(name, &|| (), deadline)
        })
    }

    /// Goes back to a snapshot, whatever state the machine is in. Its clock is then set right.
    pub fn restore(&self, name: &str, deadline: &Deadline) -> Result<(), Error> {
        self.record("restore", name, || {
            self.vm(Snapshots)?.restore(name, &|| (), deadline)
        })
    }

    /// The names of the snapshots, sorted.
    pub fn snapshots(&self) -> Result<Vec<String>, Error> {
        self.record("snapshots", "", || Ok(self.vm(Snapshots)?.snapshot_names()))
    }

    /// Forgets a snapshot.
    pub fn delete_snapshot(&self, name: &str) -> Result<(), Error> {
        self.record("delete-snapshot", name, || {
            self.vm(Snapshots)?.delete_snapshot(name)
        })
    }

    /// An independent copy of the running machine, with its files and processes, called `name`.
    /// Terminals stay with the original.
    pub fn fork(&self, name: &str, deadline: &Deadline) -> Result<Machine, Error> {
        let copy = self.record("fork", name, || self.vm(Snapshots)?.fork(name, deadline))?;
        Ok(Machine::new(self.engine.clone(), name, Backend::Vm(copy)))
    }
}
