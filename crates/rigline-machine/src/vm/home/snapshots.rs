//! Snapshots that outlast the process. Their disks need nothing but the home; their memory needs
//! the hardware that it was saved on.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rigline_wait::{Deadline, Stop};
use serde::{Deserialize, Serialize};

use super::{DISKS, Home, SNAPSHOTS, overlay_in, read_record, swap, unusable, write_record};
use crate::vm::Vm;
use crate::vm::disks::{Overlays, copy_sparse};
use crate::vm::frozen::Frozen;
use crate::vm::plan::Plan;
use crate::{ErrorKind, agent, check_snapshot_name};

const RECORD: &str = "snapshot.json";
const MEMORY: &str = "memory";

/// How long an agent of another release gets to show that it understands this one.
const OTHER_AGENT_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Record {
    /// What the memory was saved on, if the machine was running.
    needs: Option<BTreeMap<String, String>>,
    /// The hash of the agent that the release which saved it puts into guests.
    agent: String,
}

impl Home {
    pub fn snapshot_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path().join(SNAPSHOTS)).into_iter();
        let names = entries.flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> = names.flat_map(|name| name.into_string()).collect();
        names.retain(|name| check_snapshot_name(name).is_ok());
        names.sort();
        names
    }

    pub fn delete_snapshot(&self, name: &str) -> Result<(), ErrorKind> {
        Ok(swap::remove_folder(&self.snapshot(name)).map_err(unusable(&self.folder.path()))?)
    }

    /// Stores the disks, and `frozen` if the machine is paused. `on_copied` lets it run again.
    pub fn store_snapshot(
        &self,
        name: &str,
        plan: &Plan,
        frozen: Option<Frozen>,
        on_copied: &dyn Fn(),
    ) -> Result<(), ErrorKind> {
        let stored = swap::replace_folder(&self.snapshot(name), |draft| {
            fs::create_dir(draft.join(DISKS))?;
            copy_overlays(plan, &self.folder.path().join(DISKS), &draft.join(DISKS))?;
            on_copied();
            let record = Record {
                needs: frozen.is_some().then(|| needs(plan)),
                agent: agent::HASH.to_owned(),
            };
            if let Some(frozen) = frozen {
                let overlays = Overlays::default();
                fs::create_dir(draft.join(MEMORY))?;
                Frozen { overlays, ..frozen }.store(&draft.join(MEMORY))?;
            }
            write_record(&draft.join(RECORD), &record)
        });
        Ok(stored.map_err(unusable(&self.folder.path()))?)
    }

    fn snapshot(&self, name: &str) -> PathBuf {
        self.folder.path().join(SNAPSHOTS).join(name)
    }
}

impl Vm {
    /// Goes back to a stored snapshot. No run may be current, and the transition lock is held.
    pub(in crate::vm) fn restore_stored(
        self: &Arc<Self>,
        home: &Home,
        name: &str,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let snapshot = home.snapshot(name);
        let record: Record = read_record(&snapshot.join(RECORD)).map_err(unusable(&snapshot))?;
        let restore_disks = || {
            let copy = |draft: &Path| copy_overlays(&self.plan, &snapshot.join(DISKS), draft);
            swap::replace_folder(&home.folder.path().join(DISKS), copy)
                .map_err(unusable(&snapshot))?;
            (home.overlays(&self.plan)).map(|overlays| *self.overlays.lock() = overlays)
        };
        restore_disks()?;
        let Some(saved_on) = &record.needs else {
            return Ok(());
        };
        let notice =
            |text: String| (self.engine.journal()).notice(format!("{}: {text}", self.hostname));
        let is_other_agent = self.has_agent() && record.agent != agent::HASH;
        let patience = match is_other_agent {
            true => deadline.cancel().deadline(OTHER_AGENT_PATIENCE),
            false => deadline.clone(),
        };
        let reason = match self.load_memory(&snapshot, saved_on, &patience) {
            Ok(()) if is_other_agent => {
                notice(format!(
                    "snapshot \"{name}\" runs the agent of another release of rigline; restart \
                     the machine to update it"
                ));
                return Ok(());
            }
            Ok(()) => return Ok(()),
            Err(error) if error.stop() == Some(Stop::Cancelled) => return Err(error),
            Err(error) => format!("the memory of snapshot \"{name}\" does not load ({error})"),
        };
        if !self.has_disks() {
            return Err(ErrorKind::Description(format!(
                "{reason}, and it has no disks"
            )));
        }
        notice(format!("{reason}; booting from its disks"));
        // The guest may have run for a moment.
        restore_disks()?;
        self.boot()
    }

    fn load_memory(
        self: &Arc<Self>,
        snapshot: &Path,
        saved_on: &BTreeMap<String, String>,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        for (part, now) in needs(&self.plan) {
            if let Some(then) = saved_on.get(&part).filter(|then| **then != now) {
                let change = format!("it was saved with {part} `{then}`, not `{now}`");
                return Err(ErrorKind::Description(change));
            }
        }
        let frozen = Frozen::open(&snapshot.join(MEMORY), None).map_err(unusable(snapshot))?;
        self.thaw(&frozen, None, deadline)
    }
}

fn needs(plan: &Plan) -> BTreeMap<String, String> {
    let hardware = &plan.hardware;
    let cards = Vec::from_iter(hardware.cards.iter().map(|card| card.model.as_str()));
    let drives = plan.media.names(&plan.spec).into_iter();
    let mut drives = Vec::from_iter(drives.map(|name| name.unwrap_or("read-only".to_owned())));
    let places = hardware.places_on_board();
    // Records that say nothing of places have the drives in order.
    if !places.iter().copied().eq(0..places.len()) {
        drives.push(format!("at {places:?}"));
    }
    let line = hardware.has_agent_line.then(|| "COM1".to_owned());
    let parts = [
        ("board", hardware.board.clone()),
        ("accelerator", hardware.accelerator.to_string()),
        ("memory", format!("{} MiB", hardware.memory_mib)),
        ("cpus", hardware.cpus.to_string()),
        ("cards", cards.join(" ")),
        ("drives", drives.join(" ")),
        (
            "ports",
            Vec::from_iter(line.into_iter().chain(hardware.ports.clone())).join(" "),
        ),
    ];
    BTreeMap::from(parts.map(|(part, value)| (part.to_owned(), value)))
}

/// A drive that was added later has no overlay to copy, and so starts afresh.
fn copy_overlays(plan: &Plan, from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from).into_iter().flatten() {
        let name = entry?.file_name();
        copy_sparse(
            &File::open(from.join(&name))?,
            &File::create(to.join(&name))?,
        )?;
    }
    let root = crate::vm::plan::ROOT;
    let has_root = plan
        .media
        .names(&plan.spec)
        .contains(&Some(root.to_owned()));
    match has_root && !overlay_in(to, root).exists() {
        true => Err(io::Error::other(
            "it does not hold the machine's first disk",
        )),
        false => Ok(()),
    }
}
