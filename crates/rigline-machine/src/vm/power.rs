//! Cold boots, shutdowns and reboots.

use std::fs::File;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rigline_protocol::{Power, ToAgent};
use rigline_qemu::{Accelerator, Linux, Memory, Start};
use rigline_wait::Deadline;

use super::{Phase, Plan, Run, Vm};
use crate::{Acceleration, Death, Engine, ErrorKind, Spec};

impl Vm {
    /// Boots the default guest once under `accelerator`. The inner result says how that went.
    pub fn try_boot(
        engine: &Engine,
        accelerator: Accelerator,
        limit: Duration,
        deadline: &Deadline,
    ) -> Result<Result<(), ErrorKind>, ErrorKind> {
        let acceleration = Acceleration::Chosen(accelerator);
        let plan = Plan::resolve(engine, &Spec::default(), acceleration, deadline)?;
        let vm = Self::new(engine, Arc::new(plan), None);
        vm.power_on()?;
        let booted = vm.wait_ready(&deadline.cancel().deadline(limit)).map(drop);
        vm.kill();
        Ok(booted)
    }

    pub fn power_on(self: &Arc<Self>) -> Result<(), ErrorKind> {
        let _transition = self.transition.lock();
        let is_off = self.phase.lock().run().is_none();
        if is_off { self.boot(None) } else { Ok(()) }
    }

    pub fn kill(&self) {
        let _transition = self.transition.lock();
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
        if !run.ask_agent(Power::Off, deadline)? {
            run.qemu.press_power_button(deadline)?;
        }
        self.wait_stopped(deadline)?;
        self.death()
            .map_or(Ok(()), |death| Err(ErrorKind::Died(death)))
    }

    pub fn reboot(self: &Arc<Self>, deadline: &Deadline) -> Result<(), ErrorKind> {
        match self.wait_ready(deadline) {
            Ok(run) if run.ask_agent(Power::Reboot, deadline)? => {
                self.wait_for_phase(deadline, |phase| (!phase.is_of(&run)).then_some(()))?;
            }
            Ok(_) | Err(ErrorKind::NotRunning | ErrorKind::Died(_)) => {
                self.kill();
                self.power_on()?;
            }
            Err(error) => return Err(error),
        }
        self.wait_ready(deadline).map(drop)
    }

    /// Starts a cold boot, with RAM in `ram` if that is given. The caller holds the transition lock.
    pub(super) fn boot(self: &Arc<Self>, ram: Option<&File>) -> Result<(), ErrorKind> {
        let boot = self.plan.boot()?;
        let start = Start {
            memory: ram.map_or(Memory::Anonymous, Memory::Shared),
            linux: Some(Linux {
                kernel: &boot.kernel,
                initrd: boot.initrd.as_ref(),
                append: &boot.append,
            }),
        };
        let run = self.launch(&start, 1, None)?;
        let (vm, hostname) = (Arc::downgrade(self), self.hostname.clone());
        thread::spawn(move || {
            let next = match run.greet(&hostname) {
                Ok(()) => Phase::Running(Arc::clone(&run)),
                // The run's watcher has the better story.
                Err(ErrorKind::Qemu(_)) => return,
                Err(_)
                    if run
                        .qemu
                        .wait(&Deadline::after(Duration::from_secs(1)))
                        .is_ok() =>
                {
                    return;
                }
                Err(error) => {
                    let death = Death::new(error.to_string());
                    run.end(&death);
                    Phase::Stopped(Some(death))
                }
            };
            if let Some(vm) = vm.upgrade() {
                vm.advance(&run, next);
            }
        });
        Ok(())
    }

    /// Kills the current run, if there is one. The caller holds the transition lock.
    pub(super) fn stop_run(&self, reason: &str) {
        let phase = std::mem::replace(&mut *self.phase.lock(), Phase::Stopped(None));
        if let Some(run) = phase.run() {
            run.end(&Death::new(reason));
            self.console.end(reason);
        }
        self.changed.notify_all();
    }
}

impl Run {
    /// Waits for a booting guest, however long that takes, and then gives it its identity.
    fn greet(&self, hostname: &str) -> Result<(), ErrorKind> {
        let until_it_ends = Deadline::after(Duration::MAX);
        self.qemu.wait_started(&until_it_ends)?;
        if let Some(link) = &self.link {
            // The time that is sent next must not wait out the boot in a queue.
            link.request(&ToAgent::Ping, &until_it_ends)?;
        }
        self.resume(Some(hostname), Vec::new(), &until_it_ends)
    }

    /// Has the agent shut the guest down, and waits for that. Returns false if there is no agent.
    fn ask_agent(&self, power: Power, deadline: &Deadline) -> Result<bool, ErrorKind> {
        let Some(link) = &self.link else {
            return Ok(false);
        };
        match link.request(&ToAgent::Power(power), deadline) {
            Ok(_) | Err(ErrorKind::Died(_)) => Ok(true),
            Err(error) => Err(error),
        }
    }
}
