//! Saves a running machine, and starts runs from what was saved.

use std::fs::File;
use std::sync::Arc;

use positioned_io::Cursor;
use rigline_cache::Entry;
use rigline_protocol::ChannelId;
use rigline_qemu::{Memory, QemuError, Ram, Start};
use rigline_wait::Deadline;

use super::console::SavedConsole;
use super::terminals::SavedTerminal;
use super::{Phase, Run, Vm};
use crate::ErrorKind;

const LONGEST_NAME: usize = 128;

/// A machine at one moment. Its files have no names, so they go when it does.
pub(super) struct Snapshot {
    /// `None` if the machine was off.
    frozen: Option<Frozen>,
}

/// A running machine, stopped in time.
pub(super) struct Frozen {
    pub state: File,
    /// RAM, if it is not in `state`.
    pub ram: Option<File>,
    pub console: SavedConsole,
    pub terminals: Vec<SavedTerminal>,
    pub next_channel: ChannelId,
    /// The cache entry that holds the files.
    pub base: Option<Arc<Entry>>,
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
    pub fn snapshot(&self, name: &str, deadline: &Deadline) -> Result<(), ErrorKind> {
        check_snapshot_name(name)?;
        let frozen = match self.freeze_and_go_on(deadline) {
            Err(ErrorKind::NotRunning) => None,
            other => Some(other?),
        };
        (self.snapshots.lock()).insert(name.to_owned(), Arc::new(Snapshot { frozen }));
        Ok(())
    }

    pub fn restore(self: &Arc<Self>, name: &str, deadline: &Deadline) -> Result<(), ErrorKind> {
        let snapshot = self.snapshots.lock().get(name).cloned();
        let snapshot = snapshot.ok_or_else(|| self.no_snapshot(name))?;
        let _transition = self.transition.lock();
        self.stop_run("the machine was restored");
        match &snapshot.frozen {
            Some(frozen) => self.thaw(frozen, None, deadline),
            None => Ok(()),
        }
    }

    pub fn snapshot_names(&self) -> Vec<String> {
        self.snapshots.lock().keys().cloned().collect()
    }

    pub fn delete_snapshot(&self, name: &str) -> Result<(), ErrorKind> {
        let removed = self.snapshots.lock().remove(name);
        removed.map(drop).ok_or_else(|| self.no_snapshot(name))
    }

    pub fn fork(&self, name: &str, deadline: &Deadline) -> Result<Arc<Self>, ErrorKind> {
        let mut frozen = self.freeze_and_go_on(deadline)?;
        frozen.terminals.clear();
        frozen.console.terminal = None;
        let copy = Self::new(&self.engine, Arc::clone(&self.plan), Some(name));
        copy.thaw(&frozen, Some(&copy.hostname), deadline)?;
        Ok(copy)
    }

    fn freeze_and_go_on(&self, deadline: &Deadline) -> Result<Frozen, ErrorKind> {
        let run = self.wait_ready(deadline)?;
        let _transition = self.transition.lock();
        let frozen = self.freeze(
            &run,
            self.engine.cache().scratch_file()?,
            Ram::Included,
            deadline,
        );
        // Even after an interrupt, since clean-up needs the machine.
        let resumed = run.qemu.resume(&Deadline::after(deadline.limit()));
        frozen.and_then(|frozen| Ok(resumed.map(|()| frozen)?))
    }

    /// Pauses `run` and saves it in `state`.
    pub(super) fn freeze(
        &self,
        run: &Run,
        state: File,
        ram: Ram,
        deadline: &Deadline,
    ) -> Result<Frozen, ErrorKind> {
        let save = |next_channel| {
            let terminals = self.terminals.save(deadline)?;
            run.qemu
                .save(&state, ram, deadline)
                .map_err(|error| match error {
                    QemuError::State(error) => ErrorKind::from(self.engine.cache().error(error)),
                    other => other.into(),
                })?;
            Ok((terminals, next_channel))
        };
        let (terminals, next_channel) = match &run.link {
            Some(link) => link.while_quiet(deadline, save)?,
            None => save(1)?,
        };
        Ok(Frozen {
            state,
            ram: None,
            console: self.console.save(),
            terminals,
            next_channel,
            base: None,
        })
    }

    /// Starts a run from `frozen`, under a new hostname if one is given. No run may be current.
    pub(super) fn thaw(
        self: &Arc<Self>,
        frozen: &Frozen,
        hostname: Option<&str>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let (memory, ram) = match &frozen.ram {
            Some(file) => (Memory::Forked(file), Ram::Separate),
            None => (Memory::Anonymous, Ram::Included),
        };
        self.console.restore(&frozen.console);
        let start = Start {
            memory,
            linux: None,
        };
        let run = self.launch(&start, frozen.next_channel, frozen.base.clone())?;
        let wake = || {
            run.qemu.load(Cursor::new(&frozen.state), ram, deadline)?;
            run.qemu.resume(deadline)?;
            let keep = match &run.link {
                Some(link) => self.terminals.restore(link, &frozen.terminals)?,
                None => Vec::new(),
            };
            run.resume(hostname, keep, deadline)
        };
        wake().inspect_err(|_| self.stop_run("the machine could not be restored"))?;
        self.advance(&run, Phase::Running(Arc::clone(&run)));
        Ok(())
    }

    fn no_snapshot(&self, name: &str) -> ErrorKind {
        ErrorKind::NoSnapshot {
            name: name.to_owned(),
            known: self.snapshot_names(),
        }
    }
}
