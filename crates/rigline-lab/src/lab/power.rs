//! Brings a whole lab up and down, and saves it as one.

use std::thread;
use std::time::Duration;

use rigline_machine::{Engine, Machine, State};
use rigline_network::Rule;
use rigline_wait::Cancel;
use serde_json::{Value, json};

use crate::{Error, Lab, Member, blueprint};

/// What a guest gets to write out its files when `up` has failed.
const FAREWELL: Duration = Duration::from_secs(30);

impl Lab {
    /// Starts these machines and all that they depend on, runs their provisions, and opens the
    /// forwards. No names means every machine. If it fails, all that it started is stopped.
    pub fn up(&self, names: &[&str], cancel: &Cancel) -> Result<(), Error> {
        let mut were_off = self.machines();
        were_off.retain(|member| member.state() == State::Stopped);
        let result = (self.provision(names, cancel)).and_then(|()| self.open_forwards(false));
        self.engine().journal().clear_progress();
        match result {
            Ok(()) => self.announce(),
            Err(_) => drop(each(&were_off, |member| member.abandon(FAREWELL))),
        }
        result
    }

    /// Starts one machine and opens the forwards, without its dependencies and provisions.
    pub fn start(&self, member: &Member, cancel: &Cancel) -> Result<(), Error> {
        self.file().map(blueprint::refuse_unsupported).transpose()?;
        self.open_forwards(false)
            .and_then(|()| member.start(cancel))
    }

    /// Stops these machines and all that depend on them, dependents first. No names means every
    /// machine. With `force` no guest is asked.
    pub fn down(&self, names: &[&str], force: bool, cancel: &Cancel) -> Result<(), Error> {
        let Some(lab) = self.declared() else {
            return Ok(());
        };
        let was_running = self.is_running();
        for group in lab.stop_order(names).map_err(refused)? {
            each(&self.members(&group)?, |member| match force {
                true => member.power_off(),
                false => member.stop(cancel),
            })?;
        }
        if was_running && !self.is_running() {
            self.emit("lab.down", Value::Null);
        }
        Ok(())
    }

    /// Whether any machine is on.
    pub fn is_running(&self) -> bool {
        (self.machines().iter()).any(|member| member.state() != State::Stopped)
    }

    /// Saves machines under one name, as they were at one moment.
    pub fn snapshot(&self, members: &[Member], name: &str, cancel: &Cancel) -> Result<(), Error> {
        rigline_machine::check_snapshot_name(name)?;
        let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
        Machine::snapshot_together(&machines_of(members)?, name, &deadline)?;
        self.emit_snapshot("snapshot.created", members, name);
        Ok(())
    }

    /// Takes machines back to a snapshot. If one of them lacks it, none is touched.
    pub fn restore(&self, members: &[Member], name: &str, cancel: &Cancel) -> Result<(), Error> {
        (members.iter()).try_for_each(|member| member.check_has_snapshot(name))?;
        let (machines, deadline) = (machines_of(members)?, cancel.deadline(Engine::BOOT_TIMEOUT));
        Member::replacing(members, || {
            Machine::restore_together(&machines, name, &deadline)
        })?;
        self.emit_snapshot("snapshot.restored", members, name);
        if self.shared.ground.workspace().is_some() && self.is_running() {
            // The lab may have been down.
            self.open_forwards(false)?;
        }
        Ok(())
    }

    /// Starts machines in waves, and runs the provisions that each wave allows.
    pub(super) fn provision(&self, names: &[&str], cancel: &Cancel) -> Result<(), Error> {
        let Some((file, lab)) = self.file().zip(self.declared()) else {
            return Ok(());
        };
        blueprint::refuse_unsupported(file)?;
        let waves = lab.start_order(names).map_err(refused)?;
        // A missing image is found before anything has started.
        for wave in &waves {
            each(&self.members(&wave.machines)?, |it| {
                it.define(cancel).map(drop)
            })?;
        }
        let progress = |text: std::fmt::Arguments| self.engine().journal().progress(text);
        for wave in waves {
            let members = self.members(&wave.machines)?;
            each(&members, |member| member.start(cancel))?;
            for member in &members {
                let is_awaited = wave.awaited.iter().any(|it| it.name == member.name());
                if is_awaited || member.has_first_boot_to_run() {
                    progress(format_args!("waiting for {}", member.name()));
                    member.wait_ready(&cancel.deadline(member.ready_limit()))?;
                }
            }
            for (machine, script) in wave.steps {
                progress(format_args!("{}: {}", machine.name, script.path.display()));
                (self.owned_by(&machine.name, false)).run_script(&script.path, cancel)?;
            }
        }
        Ok(())
    }

    /// With `is_fork`, each takes a free host port instead of its own.
    pub(super) fn open_forwards(&self, is_fork: bool) -> Result<(), Error> {
        let open = self.network().forwards();
        for wanted in self.declared().iter().flat_map(|lab| &lab.forwards) {
            let mut forward = wanted.forward.clone();
            if is_fork {
                forward.host.set_port(0);
            }
            let target =
                |it: &rigline_network::Forward| (it.machine.clone(), it.port, it.transport);
            let is_open = open.iter().any(|(_, it)| target(it) == target(&forward));
            if !(is_open && forward.host.port() == 0) {
                self.segment(&wanted.segment)?.add(Rule::Forward(forward))?;
            }
        }
        Ok(())
    }

    pub(super) fn announce(&self) {
        let mut running = self.machines();
        running.retain(|member| member.state() != State::Stopped);
        let names = Vec::from_iter(running.iter().map(Member::name));
        self.emit("lab.up", json!({"vms": names}));
    }

    fn emit_snapshot(&self, event: &str, members: &[Member], name: &str) {
        for member in members {
            let online = member.state() != State::Stopped;
            self.emit(
                event,
                json!({"vm": member.name(), "name": name, "online": online}),
            );
        }
    }

    fn members(&self, declared: &[&rigline_labfile::Machine]) -> Result<Vec<Member>, Error> {
        declared.iter().map(|it| self.machine(&it.name)).collect()
    }
}

/// Runs `work` on all members at once, and gives the first failure.
pub(super) fn each(
    members: &[Member],
    work: impl Fn(&Member) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(members.iter().map(|member| scope.spawn(|| work(member))));
        (threads.into_iter()).try_for_each(|thread| thread.join().expect("the work does not panic"))
    })
}

fn machines_of(members: &[Member]) -> Result<Vec<Machine>, Error> {
    members.iter().map(Member::machine).collect()
}

fn refused(problem: rigline_report::Diagnostic) -> Error {
    Error::Refused(vec![problem])
}
