//! A machine whose power is someone else's business, as in a lab.

use std::path::Path;
use std::sync::Arc;

use rigline_network::Network;
use rigline_wait::{Deadline, Stop};

use super::cabling::Cabling;
use super::home::Home;
use super::{Role, Vm};
use crate::{Engine, ErrorKind, Net, Reads, Spec};

impl Vm {
    /// A machine that is still off, with the disks that its home holds if it has one.
    pub fn define(
        engine: &Engine,
        spec: &Spec,
        deadline: &Deadline,
    ) -> Result<Arc<Self>, ErrorKind> {
        let acceleration = engine.acceleration(deadline)?;
        let Some(folder) = &spec.home else {
            return Self::describe(engine, spec, acceleration, deadline);
        };
        let asked_board = spec.devices.board.as_deref().unwrap_or("pc");
        let home = Home::open(folder, asked_board, &engine.qemu()?)?;
        let mut spec = spec.clone();
        spec.devices.board = Some(home.board.clone());
        let vm = Self::describe(engine, &spec, acceleration, deadline)?;
        *vm.overlays.lock() = home.overlays(&vm.plan)?;
        let _ = vm.home.set(home);
        Ok(vm)
    }

    /// The same description, switched off, with its cards on `network`.
    pub fn twin(
        &self,
        network: &Arc<Network>,
        reads: Option<Reads>,
    ) -> Result<Arc<Self>, ErrorKind> {
        let mut spec = self.plan.spec.clone();
        if let Net::Shared(own) = &mut spec.net {
            *own = Arc::clone(network);
        }
        let role = reads.map_or(Role::Ordinary, |reads| Role::Model(Some(reads)));
        let (cabling, name) = (Cabling::of(&spec)?, spec.name.as_deref());
        Ok(Self::new(&self.engine, &self.plan, cabling, name, role))
    }

    /// Switches the machine on, as a fork of its base if there are no disks to go on from.
    pub fn start_quickly(self: &Arc<Self>, deadline: &Deadline) -> Result<(), ErrorKind> {
        let (setups, is_unused) = (&self.plan.spec.setups, self.overlays.lock().0.is_empty());
        let has_base = self.has_agent() || !setups.is_empty();
        if has_base && (is_unused || !self.has_disks()) {
            return self.start_after(setups, deadline);
        }
        self.power_on()?;
        // QEMU may yet refuse its command line.
        let run = self.phase.lock().run().cloned();
        match run {
            Some(run) => Ok(run.qemu.wait_started(deadline)?),
            None => self.wait_ready(deadline).map(drop),
        }
    }

    pub fn has_disks(&self) -> bool {
        (self.plan.hardware.drives.iter()).any(|drive| drive.is_writable)
    }

    /// Whether it is on, once any restore or reboot under way has settled that.
    pub fn is_on(&self) -> bool {
        let _transition = self.transition.lock();
        self.phase.lock().run().is_some()
    }

    pub fn wait_for_news(&self, was_on: bool, deadline: &Deadline) -> Result<(), Stop> {
        self.wait_for_phase(deadline, |phase| {
            let has_exited = self.workload_exit.lock().is_some();
            (has_exited || phase.run().is_some() != was_on).then_some(())
        })
    }

    pub fn take_workload_exit(&self) -> Option<i32> {
        self.workload_exit.lock().take()
    }

    pub fn press_power_button(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = self.phase.lock().run().cloned();
        let run = run.ok_or(ErrorKind::NotRunning)?;
        Ok(run.qemu.press_power_button(deadline)?)
    }

    pub fn pause(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = self.wait_ready(deadline)?;
        let _transition = self.transition.lock();
        Ok(run.qemu.pause(deadline)?)
    }

    pub fn unpause(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = self.wait_ready(deadline)?;
        let _transition = self.transition.lock();
        run.qemu.resume(deadline)?;
        run.set_clock(deadline)
    }

    pub fn export_disk(&self, target: &Path) -> Result<(), ErrorKind> {
        let homeless = ErrorKind::Description("only a machine with a home has a disk".to_owned());
        self.power_off();
        (self.home.get().ok_or(homeless)?).export_root(&self.plan, target)
    }
}
