//! Throwaway copies of a provisioned lab, which is built once into the cache.
//!
//! ```text
//! network.json    addresses, rules and faults, as the provisions left them
//! machines/NAME/  each machine, stopped in time
//! volumes/NAME/   each named volume
//! ```

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rigline_cache::Entry;
use rigline_labfile::LabFile;
use rigline_machine::{Engine, ErrorKind, Reads, State};
use rigline_network::Config;
use rigline_wait::Cancel;
use walkdir::WalkDir;

use super::power::each;
use super::{Plan, Shared};
use crate::member::Slot;
use crate::workspace::Ground;
use crate::{Error, Host, Lab, blueprint};

/// Changes whenever an entry that an older rigline built would no longer do.
pub(super) const FORMAT: &str = "lab 1";

const NETWORK: &str = "network.json";
const MACHINES: &str = "machines";
const VOLUMES: &str = "volumes";

impl Lab {
    /// A running copy of the lab as its provisions left it, with a network of its own and free
    /// host ports. The provisions run only if something that they read has changed.
    pub fn fork(file: LabFile, host: Host, cancel: &Cancel) -> Result<Self, Error> {
        let network = blueprint::declared(&file)?.network();
        blueprint::refuse_unsupported(&file)?;
        let (plan, ground) = (Plan::File(Arc::new(file)), Arc::new(Ground::throwaway()));
        let pattern = Self::of(Shared::new(plan, network, ground, host, cancel)?);
        let fork = || {
            let entry = pattern.provisioned()?;
            match pattern.resume(&entry, None) {
                Err(error) if blames_entry(&error) => entry.mark_damaged(),
                other => return other,
            }
            drop(entry);
            pattern.resume(&pattern.provisioned()?, None)
        };
        let lab = fork();
        pattern.journal().clear_progress();
        let lab = lab?;
        lab.open_forwards(true)?;
        lab.announce();
        Ok(lab)
    }

    pub(super) fn define_machines(&self) -> Result<(), Error> {
        let cancel = &self.shared.cancel;
        each(&self.machines(), |member| member.define(cancel).map(drop))
    }

    pub(super) fn provisioned(&self) -> Result<Arc<Entry>, Error> {
        let (cancel, members) = (&self.shared.cancel, self.machines());
        self.define_machines()?;
        let mut start = FORMAT.to_owned();
        for member in &members {
            start += &member.origin(cancel)?;
        }
        let path = &self.file().expect("a fork has a file").path;
        self.cached(path, &start, |folder, reads| {
            let model = self.twin(self.network().config(), Some(reads))?;
            self.keep(&model, folder, reads, || model.provision(&[], cancel))
        })
    }

    /// The entry that `build` makes by running `path` on `start`.
    pub(super) fn cached(
        &self,
        path: &Path,
        start: &str,
        build: impl FnOnce(&Path, &Reads) -> Result<(), Error>,
    ) -> Result<Arc<Entry>, Error> {
        let mut failure = None;
        let build = |folder: &Path, reads: &Reads| {
            failure = build(folder, reads).err();
            let failed = ErrorKind::Description("the lab did not come up".to_owned());
            failure.as_ref().map_or(Ok(()), |_| Err(failed))
        };
        let variable = |name: &str| self.shared.host.scripts.variable(name);
        let entry = (self.engine()).cached_run(path, start, &variable, &self.shared.cancel, build);
        entry
            .map(Arc::new)
            .map_err(|error| failure.unwrap_or(error.into()))
    }

    /// Saves `model` in `folder` as `work` leaves it, and closes it.
    pub(super) fn keep(
        &self,
        model: &Self,
        folder: &Path,
        reads: &Reads,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let cancel = &self.shared.cancel;
        let build = || {
            work()?;
            let members = model.machines();
            each(&members, |member| match member.state() {
                State::Stopped => member.check_did_not_crash(),
                _ => member.wait_ready(&cancel.deadline(member.ready_limit())),
            })?;
            model.wait_for_handlers(&cancel.deadline(Engine::BOOT_TIMEOUT))?;
            // No healthcheck may be half done in what is saved.
            model.shared.closing.cancel();
            model.journal().progress("saving the provisioned lab");
            each(&members, |member| {
                let target = folder.join(MACHINES).join(member.name());
                member.wait_for_threads();
                Ok((member.machine()?).store(&target, &cancel.deadline(Duration::MAX))?)
            })?;
            let store = || {
                let config = serde_json::to_vec(&model.network().config())?;
                fs::write(folder.join(NETWORK), config)?;
                if let Some(ground) = self.shared.ground.existing() {
                    reads.forget(&ground);
                    copy_tree(&ground.join(VOLUMES), &folder.join(VOLUMES))?;
                }
                Ok(())
            };
            store().map_err(Error::file(folder))
        };
        let built = build();
        model.close();
        built
    }

    pub(super) fn resume(&self, entry: &Arc<Entry>, reads: Option<&Reads>) -> Result<Self, Error> {
        let path = entry.path(NETWORK);
        let read = || io::Result::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        let mut network: Config = read().map_err(Error::file(&path))?;
        network.free_host_ports();
        if entry.path(VOLUMES).exists() {
            let volumes = self.shared.ground.volumes()?;
            let emptied = fs::remove_dir_all(&volumes);
            let copied = emptied.and_then(|()| copy_tree(&entry.path(VOLUMES), &volumes));
            copied.map_err(Error::file(&volumes))?;
        }
        let lab = self.twin(network, reads)?;
        // Without a file, only the entry knows which machines there are.
        for found in fs::read_dir(entry.path(MACHINES))
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = found.file_name().display().to_string();
            (lab.shared.slots.lock().entry(name)).or_insert_with_key(|name| Slot::new(name, None));
        }
        let deadline = self.shared.cancel.deadline(Engine::BOOT_TIMEOUT);
        each(&lab.machines(), |member| {
            let folder = entry.path(MACHINES).join(member.name());
            member.resume(entry, &folder, &deadline)
        })?;
        Ok(lab)
    }

    /// A lab of the same machines, all off, on a network of its own.
    pub(super) fn twin(&self, network: Config, reads: Option<&Reads>) -> Result<Self, Error> {
        let Shared {
            plan,
            ground,
            host,
            cancel,
            ..
        } = &*self.shared;
        let mut shared = Shared::new(
            plan.clone(),
            network,
            Arc::clone(ground),
            host.clone(),
            cancel,
        )?;
        shared.reads = reads.cloned().unwrap_or_default();
        shared.is_model = reads.is_some();
        let twin = Self::of(shared);
        for (copy, original) in twin.machines().iter().zip(self.machines()) {
            copy.become_twin_of(&original, reads)?;
        }
        Ok(twin)
    }
}

pub(super) fn blames_entry(error: &Error) -> bool {
    use ErrorKind::{Cache, Died, Qemu};
    match error {
        Error::Machine(it) => {
            it.kind.stop().is_none() && matches!(*it.kind, Qemu(_) | Died(_) | Cache(_))
        }
        other => matches!(other, Error::File { .. }),
    }
}

/// A guest made these files, so a link is copied and never followed.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for found in WalkDir::new(from).into_iter().filter(|_| from.exists()) {
        let found = found?;
        let target = to.join(found.path().strip_prefix(from).map_err(io::Error::other)?);
        let kind = found.file_type();
        if kind.is_dir() {
            fs::create_dir_all(target)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(found.path())?, target)?;
        } else if kind.is_file() {
            fs::copy(found.path(), target)?;
        }
    }
    Ok(())
}
