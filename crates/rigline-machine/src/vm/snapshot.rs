//! Saves a running machine, and starts runs from what was saved.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use positioned_io::Cursor;
use rigline_qemu::{Entry, QemuError, Ram};
use rigline_wait::Deadline;

use super::disks::Overlays;
use super::frozen::{Facts, Frozen};
use super::{Phase, Role, Run, Vm};
use crate::ErrorKind;
use crate::agent::Agent;

const LONGEST_NAME: usize = 128;

/// A machine at one moment. Its files have no names, so they go when it does.
pub(super) enum Snapshot {
    Running(Box<Frozen>),
    Off(Overlays),
}

/// Refuses a name that would not do as a file's.
pub fn check_snapshot_name(name: &str) -> Result<(), ErrorKind> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if name.len() <= LONGEST_NAME
        && name.chars().all(is_allowed)
        && !matches!(name, "" | "." | "..")
    {
        Ok(())
    } else {
        Err(ErrorKind::SnapshotName(name.to_owned()))
    }
}

impl Vm {
    /// Saves the machine. It calls `meet` before it runs on.
    pub fn snapshot(
        &self,
        name: &str,
        meet: &dyn Fn(),
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        check_snapshot_name(name)?;
        let keep = |frozen: Option<Frozen>, go_on: &dyn Fn()| {
            if let Some(home) = self.home.get() {
                return home.store_snapshot(name, &self.plan, frozen, go_on);
            }
            let overlays = self.overlays.lock().copied(&self.engine)?;
            let snapshot = match frozen {
                Some(frozen) => Snapshot::Running(Box::new(Frozen { overlays, ..frozen })),
                None => Snapshot::Off(overlays),
            };
            (self.snapshots.lock()).insert(name.to_owned(), Arc::new(snapshot));
            Ok(())
        };
        let transition = self.transition.lock();
        if self.phase.lock().run().is_none() {
            return keep(None, &|| ());
        }
        drop(transition);
        self.while_frozen(meet, deadline, |frozen, go_on| keep(Some(frozen), go_on))
    }

    /// Goes back to a snapshot. It calls `meet` once it has stopped.
    pub fn restore(
        self: &Arc<Self>,
        name: &str,
        meet: &dyn Fn(),
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        self.check_has_snapshot(name)?;
        let _transition = self.transition.lock();
        self.stop_run("the machine was restored");
        meet();
        if let Some(home) = self.home.get() {
            return self.restore_stored(home, name, deadline);
        }
        let snapshot = self.snapshots.lock().get(name).cloned();
        self.go_back_to(&*snapshot.ok_or_else(|| self.no_snapshot(name))?, deadline)
    }

    /// No run may be current.
    pub(super) fn go_back_to(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        match snapshot {
            Snapshot::Running(frozen) => return self.thaw(frozen, None, deadline),
            Snapshot::Off(overlays) => *self.overlays.lock() = overlays.copied(&self.engine)?,
        }
        Ok(())
    }

    pub fn snapshot_names(&self) -> Vec<String> {
        match self.home.get() {
            Some(home) => home.snapshot_names(),
            None => self.snapshots.lock().keys().cloned().collect(),
        }
    }

    pub fn delete_snapshot(&self, name: &str) -> Result<(), ErrorKind> {
        self.check_has_snapshot(name)?;
        let _transition = self.transition.lock();
        self.snapshots.lock().remove(name);
        (self.home.get()).map_or(Ok(()), |home| home.delete_snapshot(name))
    }

    pub fn fork(&self, name: &str, deadline: &Deadline) -> Result<Arc<Self>, ErrorKind> {
        let mut frozen = self.while_frozen(&|| (), deadline, |frozen, _| {
            let overlays = frozen.overlays.copied(&self.engine)?;
            Ok(Frozen { overlays, ..frozen })
        })?;
        frozen.terminals.clear();
        frozen.console.terminal = None;
        let cabling = self
            .cabling
            .as_ref()
            .map(|it| it.for_copy(&self.plan.spec, name));
        let cabling = cabling.transpose()?.flatten();
        let copy = Self::new(
            &self.engine,
            &self.plan,
            cabling,
            Some(name),
            Role::Ordinary,
        );
        copy.thaw(&frozen, Some(&copy.hostname), deadline)?;
        Ok(copy)
    }

    /// Writes the running machine into a folder, and leaves it paused for good.
    pub(super) fn save(&self, folder: &Path, deadline: &Deadline) -> Result<(), ErrorKind> {
        let run = self.wait_ready(deadline)?;
        let _transition = self.transition.lock();
        let ram = if run.ram.is_some() {
            Ram::Separate
        } else {
            Ram::Included
        };
        let stored = self.freeze(&run, ram, deadline)?.store(folder);
        Ok(stored.map_err(|error| self.engine.cache().error(error))?)
    }

    /// Pauses and saves the machine for `keep`, which can let it go on once it has the disks.
    fn while_frozen<T>(
        &self,
        meet: &dyn Fn(),
        deadline: &Deadline,
        keep: impl FnOnce(Frozen, &dyn Fn()) -> Result<T, ErrorKind>,
    ) -> Result<T, ErrorKind> {
        let run = self.wait_ready(deadline)?;
        let _transition = self.transition.lock();
        let resumed = OnceCell::new();
        let go_on = || {
            resumed.get_or_init(|| {
                meet();
                // Even after an interrupt, since clean-up needs the machine.
                run.qemu.resume(&Deadline::after(deadline.limit()))?;
                // The guest's clock stood still meanwhile.
                run.set_clock(deadline)
            });
        };
        let kept = (self.freeze(&run, Ram::Included, deadline)).and_then(|it| keep(it, &go_on));
        go_on();
        kept.and_then(|kept| resumed.into_inner().transpose().map(|_| kept))
    }

    /// Pauses `run` and saves it, while nothing is on its way to or from the guest. The result
    /// shares the run's overlays and RAM file.
    fn freeze(&self, run: &Run, ram: Ram, deadline: &Deadline) -> Result<Frozen, ErrorKind> {
        let agent = run.agent.get();
        let save = |next_channel| {
            let terminals = self.terminals.save(deadline)?;
            let workload = run.workload.lock().upgrade();
            let workload = match workload {
                Some(channel) if channel.wait_until_consumed(deadline)? => Some(channel.id()),
                _ => None,
            };
            let shares = run.shares.iter().map(|share| share.hold(deadline));
            let shares = shares.collect::<Result<Vec<_>, _>>()?;
            let state = self.engine.cache().scratch_file()?;
            run.qemu
                .save(&state, ram, deadline)
                .map_err(|error| match error {
                    QemuError::State(error) => ErrorKind::from(self.engine.cache().error(error)),
                    other => other.into(),
                })?;
            let facts = Facts {
                next_channel,
                has_only_qemu_agent: matches!(agent, Some(Agent::Qemu(_))),
                awaits_agent: run.link.is_some() && agent.is_none(),
                configured: run.configured.lock().clone(),
                is_in_service: *run.is_in_service.lock(),
                workload,
                shares: shares.iter().map(|share| share.save()).collect(),
            };
            Ok(Frozen {
                facts,
                state,
                ram: run.ram.clone().filter(|_| ram == Ram::Separate),
                overlays: self.overlays.lock().clone(),
                console: self.console.save(),
                terminals,
                base: None,
            })
        };
        match agent {
            Some(Agent::Ours(link)) => link.while_quiet(deadline, save),
            Some(Agent::Qemu(agent)) => agent.lock(deadline).and_then(|_quiet| save(0)),
            None => save(0),
        }
    }

    /// Starts a run from `frozen`, under a new hostname if one is given. No run may be current.
    pub(super) fn thaw(
        self: &Arc<Self>,
        frozen: &Frozen,
        hostname: Option<&str>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let current = self.overlays.lock().clone();
        *self.overlays.lock() = match (&self.role, &frozen.base) {
            // A home has put its own disks in place.
            _ if self.home.get().is_some() => current,
            (Role::Ordinary, Some(_)) => frozen
                .overlays
                .stacked(&self.plan.media.drives, &self.engine)?,
            _ => frozen.overlays.copied(&self.engine)?,
        };
        self.console.restore(&frozen.console);
        let run = self.launch(Entry::Saved, Some(frozen))?;
        (self.wake(&run, frozen, hostname, deadline))
            .inspect_err(|_| self.stop_run("the machine could not be restored"))?;
        self.advance(&run, Phase::Running(Arc::clone(&run)));
        Ok(())
    }

    fn wake(
        self: &Arc<Self>,
        run: &Arc<Run>,
        frozen: &Frozen,
        hostname: Option<&str>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let ram = if frozen.ram.is_some() {
            Ram::Separate
        } else {
            Ram::Included
        };
        run.qemu.load(Cursor::new(&frozen.state), ram, deadline)?;
        run.qemu.resume(deadline)?;
        run.shares.iter().for_each(|share| share.serve());
        self.display.iter().for_each(|display| display.reconnect());

        let mut keep = Vec::new();
        if let Some(agent) = run
            .qemu_agent
            .clone()
            .filter(|_| frozen.facts.has_only_qemu_agent)
        {
            let _ = run.agent.set(Agent::Qemu(agent));
        } else if frozen.facts.awaits_agent {
            self.listen_for_agent(run);
            return Ok(());
        } else if let Some(link) = &run.link {
            let _ = run.agent.set(Agent::Ours(Arc::clone(link)));
            keep = self.terminals.restore(link, &frozen.terminals)?;
            if let Some(id) = frozen.facts.workload {
                self.follow_workload(run, link.adopt(id)?);
                keep.push(id);
            }
        }
        run.assume(hostname, keep, deadline)?;
        self.prepare(run, deadline)
    }

    fn check_has_snapshot(&self, name: &str) -> Result<(), ErrorKind> {
        let is_known = self.snapshot_names().iter().any(|known| known == name);
        is_known.then_some(()).ok_or_else(|| self.no_snapshot(name))
    }

    fn no_snapshot(&self, name: &str) -> ErrorKind {
        ErrorKind::NoSnapshot {
            name: name.to_owned(),
            known: self.snapshot_names(),
        }
    }
}
