//! One life of a member, from being switched on to its end: readiness, health and events.
//!
//! Two threads follow each life. They hold the lab weakly, and end when another life begins.

use std::fs;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use rigline_labfile::Healthcheck;
use rigline_machine::{Command, Engine, Machine, State};
use rigline_report::Diagnostic;
use rigline_wait::{Cancel, Deadline, Stop};
use serde_json::{Value, json};

use super::Slot;
use crate::lab::Shared;
use crate::{Error, Kind, Lab, Member};

const CONTAINER_READY_LIMIT: Duration = Duration::from_secs(300);
const FIRST_BOOT_LIMIT: Duration = Duration::from_secs(1800);
const PING_PATIENCE: Duration = Duration::from_secs(2);

/// How soon a healthcheck is tried again while a container starts.
const EAGER_INTERVAL: Duration = Duration::from_millis(250);

/// How often a screen is looked at, if someone may want its last picture.
const GLANCE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Status {
    /// Flipped when the current life ends. There is none while the machine is off.
    life: Option<Cancel>,
    is_ready: bool,
    is_unhealthy: bool,
    /// Why it will not become ready in this life.
    failure: Option<Diagnostic>,
    /// How its container's process ended.
    exit_code: Option<i32>,
    pub is_asked_to_stop: bool,
    /// Whether its set-ups and its `first_boot` have run.
    pub is_prepared: bool,
    has_been_ready: bool,
}

impl Member {
    /// Whether its agent has answered, its `first_boot` has run and its healthcheck has passed.
    pub fn is_ready(&self) -> bool {
        match self.slot.machine() {
            Some(machine) if self.is_in_own_first_boot() => {
                machine.ping(&Deadline::after(PING_PATIENCE))
            }
            _ => self.state() != State::Stopped && self.slot.status.lock().is_ready,
        }
    }

    /// The result of its last healthcheck; without one, whether it is ready.
    pub fn is_healthy(&self) -> bool {
        self.is_ready() && !self.slot.status.lock().is_unhealthy
    }

    /// Waits until it [is ready](Member::is_ready), and has got through any reboot under way.
    pub fn wait_ready(&self, deadline: &Deadline) -> Result<(), Error> {
        let machine = self.define(deadline.cancel())?;
        self.observe();
        let settled = |status: &mut Status| match &status.failure {
            Some(failure) => Some(Some(failure.clone())),
            None if status.is_ready || status.life.is_none() => Some(None),
            None => self.is_in_own_first_boot().then_some(None),
        };
        let waited = deadline.wait_for(&self.slot.changed, &mut self.slot.status.lock(), settled);
        let stop = match waited {
            Ok(Some(failure)) => return Err(Error::Script(Box::new(failure))),
            Ok(None) => match machine.wait_ready(deadline) {
                Ok(()) => return Ok(()),
                Err(error) => error.kind.stop(),
            },
            Err(stop) => Some(stop),
        };
        let (name, console) = (self.name().to_owned(), machine.console_tail());
        Err(match stop {
            Some(Stop::Cancelled) => Stop::Cancelled.into(),
            Some(Stop::TimedOut(waited)) => Error::NotReady {
                machine: name,
                waited,
                console,
            },
            None => Error::StoppedEarly {
                machine: name,
                reason: machine.death().map(|it| it.to_string()).unwrap_or_default(),
                console,
            },
        })
    }

    /// How long `up` waits for it.
    pub fn ready_limit(&self) -> Duration {
        match self.kind() {
            Kind::Container => CONTAINER_READY_LIMIT,
            Kind::Vm if self.has_first_boot_to_run() => Engine::BOOT_TIMEOUT + FIRST_BOOT_LIMIT,
            Kind::Vm => Engine::BOOT_TIMEOUT,
        }
    }

    pub(crate) fn has_first_boot_to_run(&self) -> bool {
        let made = self.slot.made.lock().clone();
        made.is_some_and(|it| it.blueprint.needs_preparing())
            && !self.slot.status.lock().is_prepared
    }

    pub(crate) fn has_been_ready(&self) -> bool {
        self.slot.status.lock().has_been_ready
    }

    /// Returns once no healthcheck is under way. The lab must be closing.
    pub(crate) fn wait_for_threads(&self) {
        drop(self.slot.probing.write());
    }

    /// Brings the lab's view in line with the machine, and tells the handlers what has changed.
    pub(crate) fn observe(&self) {
        let _turn = self.slot.turn.lock();
        self.observe_in_turn();
    }

    pub(super) fn observe_in_turn(&self) {
        let machine = self.slot.machine();
        let Some(machine) = machine.filter(|_| !self.lab.shared.closing.is_cancelled()) else {
            return;
        };
        let was_on = self.slot.status.lock().life.is_some();
        match (was_on, machine.is_on()) {
            (false, true) => self.switched_on(false),
            (true, false) => self.report_end(&machine),
            _ => {}
        }
    }

    pub(super) fn switched_on(&self, is_ready: bool) {
        self.switched_off();
        let (machine, life) = (self.made().machine, Cancel::default());
        let is_ready = is_ready && !self.has_first_boot_to_run();
        let mut status = self.slot.status.lock();
        (status.life, status.is_ready) = (Some(life.clone()), is_ready);
        (status.failure, status.exit_code) = (None, None);
        (status.is_unhealthy, status.is_asked_to_stop) = (false, false);
        drop(status);
        if is_ready {
            self.glance(&machine);
        }
        let life = Arc::new(Life {
            lab: Arc::downgrade(&self.lab.shared),
            slot: Arc::clone(&self.slot),
            machine,
            ended: life,
        });
        let same = Arc::clone(&life);
        thread::spawn(move || life.watch());
        thread::spawn(move || same.mature(is_ready));
    }

    pub(super) fn switched_off(&self) {
        let mut status = self.slot.status.lock();
        status.life.take().inspect(|life| life.cancel());
        status.is_ready = false;
        self.slot.changed.notify_all();
    }

    /// Tells the handlers of `vm.what` or `container.what`.
    pub(super) fn emit(&self, what: &str, mut data: Value) {
        let kind = self.kind().to_string();
        data[&kind] = self.name().into();
        self.lab.emit(&format!("{kind}.{what}"), data);
    }

    fn report_end(&self, machine: &Machine) {
        self.switched_off();
        let status = self.slot.status.lock();
        let (death, exit_code) = (machine.death(), status.exit_code);
        let reason = match (&death, exit_code) {
            _ if status.is_asked_to_stop => "requested",
            (_, Some(0)) => "guest_initiated",
            (_, Some(_)) => "crashed",
            (Some(death), None) if death.is_crash => "crashed",
            (Some(_), None) => "guest_initiated",
            (None, None) => "requested",
        };
        drop(status);
        if let Some((workspace, log)) = self
            .lab
            .shared
            .ground
            .workspace()
            .zip(machine.logs(usize::MAX).ok())
        {
            let _ = fs::write(workspace.console_log(self.name()), log);
        }
        let data = match self.kind() {
            Kind::Container => json!({"reason": reason, "exit_code": exit_code}),
            Kind::Vm => {
                let status = death.map_or("stopped".to_owned(), |death| death.to_string());
                json!({"reason": reason, "status": status})
            }
        };
        if reason == "crashed" {
            self.emit("crashed", data.clone());
        }
        self.emit("stopped", data);
    }

    fn is_in_own_first_boot(&self) -> bool {
        let owner = self.lab.owner.as_ref();
        owner.is_some_and(|owner| owner.is_first_boot && owner.machine == self.name())
    }

    /// Runs what a clone runs once. A script that restarts the machine carries on in its next life.
    fn prepare(&self, machine: &Machine) -> Result<(), Error> {
        let _alone = self.slot.preparing.lock();
        if !self.has_first_boot_to_run() {
            return Ok(());
        }
        let (blueprint, shared) = (self.made().blueprint, &self.lab.shared);
        for setup in &blueprint.setups {
            (setup.run(machine, &shared.reads, &shared.closing)).map_err(Error::Script)?;
        }
        if let Some(text) = &blueprint.first_boot {
            let path = shared.ground.machine(self.name())?.join("first_boot.ws");
            fs::write(&path, text).map_err(Error::file(&path))?;
            (self.lab.owned_by(self.name(), true)).run_script(&path, &shared.closing)?;
        }
        if let Some(marker) = blueprint.prepared_marker() {
            // The mark must not reach the host's disk before what it vouches for.
            let _ = machine.exec(
                &Command::new("sync"),
                &shared.closing.deadline(Engine::SHUTDOWN_TIMEOUT),
            );
            fs::write(&marker, "").map_err(Error::file(&marker))?;
        }
        self.slot.status.lock().is_prepared = true;
        Ok(())
    }

    /// Keeps the last picture fresh for handlers, and in a file for a machine with `gui`.
    fn glance(&self, machine: &Machine) {
        let Ok(display) = machine.display() else {
            return;
        };
        let deadline = Deadline::after(PING_PATIENCE);
        if let Some(path) = &self.made().blueprint.viewer {
            let _ = display.save_screenshot(path, &deadline);
        } else if (self.lab.declared()).is_some_and(|lab| !lab.handlers.is_empty()) {
            let _ = display.screenshot(&deadline);
        }
    }
}

struct Life {
    lab: Weak<Shared>,
    slot: Arc<Slot>,
    machine: Machine,
    ended: Cancel,
}

impl Life {
    /// The member, for as long as this is its life and the lab is open.
    fn member(&self) -> Option<Member> {
        let shared = self.lab.upgrade()?;
        let is_over = self.ended.is_cancelled() || shared.closing.is_cancelled();
        (!is_over).then(|| Member::new(&Lab::on(&shared), &self.slot))
    }

    fn watch(&self) -> Option<()> {
        loop {
            let news = (self.machine).wait_for_news(true, &self.ended.deadline(GLANCE_INTERVAL));
            let member = self.member()?;
            if news.is_err() {
                member.glance(&self.machine);
                continue;
            }
            // A container ends with its process.
            let exit_code = self.machine.take_workload_exit();
            if exit_code.is_some() && self.machine.state() != State::Stopping {
                self.slot.status.lock().exit_code = exit_code;
                let _ = (self.machine).shutdown(&self.ended.deadline(Engine::SHUTDOWN_TIMEOUT));
            }
            member.observe();
        }
    }

    /// Sees the machine through to being ready, and then follows its health.
    fn mature(&self, is_ready: bool) -> Option<()> {
        let check = self.slot.container().and_then(|it| it.healthcheck.as_ref());
        if !is_ready {
            self.machine
                .wait_ready(&self.ended.deadline(Duration::MAX))
                .ok()?;
            let member = self.member()?;
            if let Err(error) = member.prepare(&self.machine) {
                self.slot.status.lock().failure = error.diagnostics().pop();
                self.slot.changed.notify_all();
                return None;
            }
            member.glance(&self.machine);
            if check.is_none() {
                self.become_ready();
            }
        }
        self.follow_health(check?, is_ready)
    }

    fn follow_health(&self, check: &Healthcheck, mut is_ready: bool) -> Option<()> {
        let (start, command) = (Instant::now(), Command::default().args(&check.command));
        let (mut failures, mut pause) = (
            0,
            if is_ready {
                check.interval
            } else {
                Duration::ZERO
            },
        );
        loop {
            self.ended.sleep(pause).ok()?;
            let probing = self.slot.probing.read();
            self.member()?;
            let output = self
                .machine
                .exec(&command, &self.ended.deadline(check.timeout));
            drop(probing);
            let has_passed = output.is_ok_and(|output| output.code() == 0);
            if has_passed && !std::mem::replace(&mut is_ready, true) {
                self.become_ready();
            }
            let is_starting = !is_ready && start.elapsed() < check.start_period;
            failures = if has_passed || is_starting {
                0
            } else {
                failures + 1
            };
            let member = self.member()?;
            self.slot.status.lock().is_unhealthy = failures >= check.retries.max(1);
            if failures == check.retries.max(1) {
                member.emit("unhealthy", json!({}));
            }
            pause = if is_starting {
                check.interval.min(EAGER_INTERVAL)
            } else {
                check.interval
            };
        }
    }

    fn become_ready(&self) -> Option<()> {
        let _turn = self.slot.turn.lock();
        // Whoever waits for the machine and then for the handlers finds these running.
        self.member()?.emit("ready", json!({}));
        let mut status = self.slot.status.lock();
        (status.is_ready, status.has_been_ready) = (true, true);
        self.slot.changed.notify_all();
        Some(())
    }
}
