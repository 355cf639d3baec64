//! Cold boots, shutdowns and reboots.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rigline_protocol::Power;
use rigline_qemu::{Accelerator, Entry};
use rigline_wait::Deadline;

use super::{Phase, Vm};
use crate::{Acceleration, Death, Engine, ErrorKind, Spec};

/// How long QEMU gets to write out its caches, or to show that it has died.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

impl Vm {
    /// Boots the default guest once under `accelerator`. The inner result says how that went.
    pub fn try_boot(
        engine: &Engine,
        accelerator: Accelerator,
        limit: Duration,
        deadline: &Deadline,
    ) -> Result<Result<(), ErrorKind>, ErrorKind> {
        let acceleration = Acceleration::Chosen(accelerator);
        let vm = Self::describe(engine, &Spec::default(), acceleration, deadline)?;
        vm.power_on()?;
        let booted = vm.wait_ready(&deadline.cancel().deadline(limit)).map(drop);
        vm.kill();
        Ok(booted)
    }

    pub fn power_on(self: &Arc<Self>) -> Result<(), ErrorKind> {
        let _transition = self.transition.lock();
        let is_off = self.phase.lock().run().is_none();
        if is_off { self.boot() } else { Ok(()) }
    }

    pub fn kill(&self) {
        let _transition = self.transition.lock();
        self.stop_run("the machine was stopped");
    }

    /// Like [`Vm::kill`], but all that the guest has written reaches its disks.
    pub fn power_off(&self) {
        let _transition = self.transition.lock();
        let run = self.phase.lock().run().cloned();
        if let Some(run) = run {
            let _ = run.qemu.quit(&Deadline::after(30 * EXIT_PATIENCE));
        }
        self.stop_run("the machine was stopped");
    }

    pub fn wait_stopped(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        Ok(self.wait_for_phase(deadline, |phase| phase.run().is_none().then_some(()))?)
    }

    pub fn shutdown(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = match self.wait_ready(deadline) {
            Err(ErrorKind::NotRunning) => return Ok(()),
            other => other?,
        };
        self.advance(&run, Phase::Stopping(Arc::clone(&run)));
        match run.agent.get() {
            Some(agent) => agent.shut_down(Power::Off, deadline)?,
            // A guest that is still booting does not hear the button.
            None => {
                while run.qemu.press_power_button(deadline).is_ok() && deadline.slice().is_ok() {
                    let _ = run.qemu.wait(
                        &deadline
                            .cancel()
                            .deadline(EXIT_PATIENCE.min(deadline.remaining())),
                    );
                }
            }
        }
        self.wait_stopped(deadline)?;
        self.death()
            .map_or(Ok(()), |death| Err(ErrorKind::Died(death)))
    }

    pub fn reboot(self: &Arc<Self>, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = match self.wait_ready(deadline) {
            Err(ErrorKind::NotRunning | ErrorKind::Died(_)) => None,
            other => Some(other?),
        };
        match run.as_ref().and_then(|run| Some((run, run.agent.get()?))) {
            Some((run, agent)) => {
                agent.shut_down(Power::Reboot, deadline)?;
                self.wait_for_phase(deadline, |phase| (!phase.is_of(run)).then_some(()))?;
            }
            None => {
                self.power_off();
                self.power_on()?;
            }
        }
        self.wait_ready(deadline).map(drop)
    }

    /// Starts a cold boot. The caller holds the transition lock.
    pub(super) fn boot(self: &Arc<Self>) -> Result<(), ErrorKind> {
        let mut overlays = self.overlays.lock();
        if overlays.0.is_empty() {
            *overlays = overlays.stacked(&self.plan.media.drives, &self.engine)?;
        }
        drop(overlays);
        let linux = self.plan.linux()?;
        let entry = linux
            .as_ref()
            .map_or(Entry::Firmware, |linux| Entry::Linux {
                kernel: linux.kernel,
                initrd: linux.initrd.as_ref(),
                append: &linux.append,
            });
        let (vm, run) = (Arc::clone(self), self.launch(entry, None)?);
        self.display.iter().for_each(|display| display.reconnect());
        thread::spawn(move || match vm.greet_booted(&run) {
            Ok(()) => vm.advance(&run, Phase::Running(Arc::clone(&run))),
            // The run's watcher has the better story.
            Err(_) if run.qemu.wait(&Deadline::after(EXIT_PATIENCE)).is_ok() => {}
            Err(error) => {
                let console = vm.console.tail().into();
                let death = Death {
                    console,
                    ..Death::new(error.to_string())
                };
                vm.advance(&run, Phase::Stopped(Some(death.clone())));
                vm.end_views(&death.reason);
                run.end(&death);
            }
        });
        Ok(())
    }

    /// Kills the current run, if there is one. The caller holds the transition lock.
    pub(super) fn stop_run(&self, reason: &str) {
        let phase = std::mem::replace(&mut *self.phase.lock(), Phase::Stopped(None));
        if let Some(run) = phase.run() {
            run.end(&Death::new(reason));
            self.end_views(reason);
        }
        self.changed.notify_all();
    }
}
