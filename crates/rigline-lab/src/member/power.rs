//! A member's power and snapshots.

use std::path::Path;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use rigline_cache::Entry;
use rigline_machine::{Engine, ErrorKind, Machine, State};
use rigline_wait::{Cancel, Deadline, Stop};
use serde_json::json;

use crate::{Error, Member};

/// What a guest gets to follow its agent, and then the power button.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

impl Member {
    /// Whether it is on. It is `Running` as soon as its emulator runs.
    pub fn state(&self) -> State {
        match self.slot.machine().map_or(State::Stopped, |it| it.state()) {
            State::Starting => State::Running,
            other => other,
        }
    }

    /// Switches it on, unless it is. It may not be ready yet.
    pub fn start(&self, cancel: &Cancel) -> Result<(), Error> {
        let machine = self.define(cancel)?;
        let _turn = self.slot.turn.lock();
        self.observe_in_turn();
        if machine.is_on() {
            return Ok(());
        }
        machine.take_workload_exit();
        self.emit("starting", json!({}));
        if let Err(error) = machine.start_quickly(&cancel.deadline(Engine::BOOT_TIMEOUT)) {
            return machine.kill().and(Err(error)).map_err(Error::from);
        }
        self.switched_on(false);
        Ok(())
    }

    /// Stops it: by its agent, then by the power button, then by force.
    pub fn stop(&self, cancel: &Cancel) -> Result<(), Error> {
        self.stopping(|machine| {
            let patiently = || cancel.deadline(STOP_PATIENCE);
            let _ = machine.shutdown(&patiently());
            if machine.press_power_button(&patiently()).is_ok() {
                let _ = machine.wait_stopped(&patiently());
            }
            match cancel.is_cancelled() {
                true => Err(Stop::Cancelled.into()),
                false => Ok(machine.power_off()?),
            }
        })
    }

    /// Pulls the plug.
    pub fn stop_force(&self) -> Result<(), Error> {
        self.stopping(|machine| Ok(machine.kill()?))
    }

    /// Switches it off without asking the guest, keeping all that it has written.
    pub fn power_off(&self) -> Result<(), Error> {
        self.stopping(|machine| Ok(machine.power_off()?))
    }

    /// Stops it and starts it.
    pub fn restart(&self, cancel: &Cancel) -> Result<(), Error> {
        self.stop(cancel).and_then(|()| self.start(cancel))
    }

    /// Waits until it has stopped, by whatever route.
    pub fn wait_shutdown(&self, deadline: &Deadline) -> Result<(), Error> {
        let stopped = self.slot.machine().map(|it| it.wait_stopped(deadline));
        self.observe();
        match stopped {
            Some(Err(_)) if deadline.cancel().is_cancelled() => Err(Stop::Cancelled.into()),
            Some(Err(_)) => Err(Error::StillRunning(
                self.name().to_owned(),
                deadline.limit(),
            )),
            _ => Ok(()),
        }
    }

    /// Saves its disks, and its memory if it is running.
    pub fn snapshot(&self, name: &str, cancel: &Cancel) -> Result<(), Error> {
        self.lab.snapshot(slice::from_ref(self), name, cancel)
    }

    /// Goes back to a snapshot, and to the power state that it was made in.
    pub fn restore(&self, name: &str, cancel: &Cancel) -> Result<(), Error> {
        self.lab.restore(slice::from_ref(self), name, cancel)
    }

    /// The names of its snapshots, sorted.
    pub fn snapshots(&self) -> Result<Vec<String>, Error> {
        Ok(self.machine()?.snapshots()?)
    }

    /// Forgets a snapshot.
    pub fn delete_snapshot(&self, name: &str) -> Result<(), Error> {
        self.check_has_snapshot(name)?;
        Ok(self.machine()?.delete_snapshot(name)?)
    }

    pub(crate) fn check_has_snapshot(&self, name: &str) -> Result<(), Error> {
        match self.snapshots()?.iter().any(|known| known == name) {
            true => Ok(()),
            false => Err(Error::NoSnapshot(self.name().to_owned(), name.to_owned())),
        }
    }

    pub(crate) fn check_did_not_crash(&self) -> Result<(), Error> {
        let death = self.machine()?.death().filter(|death| death.is_crash);
        death.map_or(Ok(()), |death| {
            let (machine, kind) = (self.name().to_owned(), Box::new(ErrorKind::Died(death)));
            Err(rigline_machine::Error { machine, kind }.into())
        })
    }

    /// Stops it even after an interrupt. Only a guest that has disks to spare is asked first.
    pub(crate) fn abandon(&self, patience: Duration) -> Result<(), Error> {
        self.stopping(|machine| {
            if machine.has_disks() && machine.state() == State::Running {
                let _ = machine.shutdown(&Deadline::after(patience));
            }
            Ok(machine.power_off()?)
        })
    }

    /// Becomes a fork of the provisioned twin that is in `folder` of `entry`.
    pub(crate) fn resume(
        &self,
        entry: &Arc<Entry>,
        folder: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let machine = self.machine()?;
        self.slot.status.lock().is_prepared = true;
        Self::replacing(slice::from_ref(self), || {
            machine.resume(entry, folder, deadline)
        })
    }

    /// Runs `work`, which gives members another past. That is neither a stop nor a start.
    pub(crate) fn replacing(
        members: &[Self],
        work: impl FnOnce() -> Result<(), rigline_machine::Error>,
    ) -> Result<(), Error> {
        let _turns = Vec::from_iter(members.iter().map(|member| member.slot.turn.lock()));
        let result = work();
        for member in members {
            member.read_prepared_marker();
            match member.made().machine.state() {
                State::Stopped => member.switched_off(),
                state => member.switched_on(state == State::Running),
            }
        }
        Ok(result?)
    }

    fn stopping(&self, stop: impl FnOnce(&Machine) -> Result<(), Error>) -> Result<(), Error> {
        self.observe();
        let Some(machine) = self.slot.machine().filter(Machine::is_on) else {
            return Ok(());
        };
        self.slot.status.lock().is_asked_to_stop = true;
        let result = stop(&machine);
        self.observe();
        result
    }
}
