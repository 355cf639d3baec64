//! Bases: booted machines in the cache, which every run forks.
//!
//! ```text
//! ram         the guest's memory, sparse; a fork maps it privately
//! state       QEMU's migration stream, without that memory
//! console     what the serial console has shown
//! base.json   what the host knew of the agent's line
//! ```

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rigline_cache::Entry;
use rigline_protocol::ChannelId;
use rigline_qemu::Ram;
use rigline_wait::{Deadline, Stop};
use rustix::fs::{SeekFrom, seek};
use serde::{Deserialize, Serialize};

use super::Vm;
use super::console::SavedConsole;
use super::snapshot::Frozen;
use crate::{Acceleration, Command, ErrorKind, HostError, agent, machine};

const RAM: &str = "ram";
const STATE: &str = "state";
const CONSOLE: &str = "console";
const FACTS: &str = "base.json";

/// A fork that takes this long is taken to have a damaged base, even on a busy host.
const FORK_PATIENCE: Duration = Duration::from_secs(60);

/// RAM is stored in blocks of this size, and a block of zeros is left as a hole.
const BLOCK: usize = 256 * 1024;

#[derive(Serialize, Deserialize)]
struct Facts {
    next_channel: ChannelId,
}

impl Vm {
    /// Starts this machine as a fork of its base, which is built if it is missing or does not work.
    pub(super) fn fork_base(self: &Arc<Self>, deadline: &Deadline) -> Result<(), ErrorKind> {
        let (cache, key) = (self.engine.cache(), self.plan.key()?);
        let base = || {
            let found = cache.get(&key).map(Ok).unwrap_or_else(|| {
                self.engine.journal().progress("waiting for the base");
                cache.get_or_build(&key, deadline, |folder| self.build_base(folder, deadline))
            });
            found.map(Arc::new)
        };
        let fork = |entry: &Arc<Entry>, deadline: &Deadline| {
            let frozen = open(entry).map_err(|error| cache.error(error))?;
            self.thaw(&frozen, Some(&self.hostname), deadline)
        };

        let entry = base()?;
        let patience = deadline
            .cancel()
            .deadline(FORK_PATIENCE.min(deadline.remaining()));
        let Err(error) = fork(&entry, &patience) else {
            return Ok(());
        };
        deadline.slice()?;
        if error.stop() == Some(Stop::Cancelled) {
            return Err(error);
        }
        entry.mark_damaged();
        drop(entry);
        fork(&base()?, deadline)
    }

    fn build_base(&self, folder: &Path, deadline: &Deadline) -> Result<(), ErrorKind> {
        let (journal, cache) = (self.engine.journal(), self.engine.cache());
        if let Acceleration::Fallback(_) = &self.plan.acceleration {
            journal.notice(format_args!("using {}", self.plan.acceleration));
        }
        // RAM lives in memory until it is saved: on a full disk, a mapped file would crash QEMU.
        let size = u64::from(self.plan.hardware.memory_mib) << 20;
        let ram = agent::memory_file("ram", &[]).and_then(|ram| ram.set_len(size).map(|()| ram));
        let ram = ram.map_err(HostError::system("reserve the guest's memory"))?;

        journal.progress("building a base: booting");
        let model = Self::new(&self.engine, Arc::clone(&self.plan), Some("rigline"));
        let frozen = model.or_kill(|| {
            model.boot(Some(&ram))?;
            let run = model.wait_ready(deadline)?;
            if let Some(link) = &run.link {
                // Whatever a first command sets up in the guest, no fork has to.
                machine::capture(link, &Command::shell("true"), deadline)?;
            }
            journal.progress("building a base: saving");
            let state = File::create(folder.join(STATE)).map_err(|error| cache.error(error))?;
            model.freeze(&run, state, Ram::Separate, deadline)
        })?;
        model.kill();
        Ok(store(folder, &frozen, &ram).map_err(|error| cache.error(error))?)
    }
}

fn store(folder: &Path, frozen: &Frozen, ram: &File) -> io::Result<()> {
    copy_sparse(ram, &File::create(folder.join(RAM))?)?;
    fs::write(folder.join(CONSOLE), &frozen.console.log)?;
    let next_channel = frozen.next_channel;
    fs::write(
        folder.join(FACTS),
        serde_json::to_vec(&Facts { next_channel })?,
    )
}

fn open(entry: &Arc<Entry>) -> io::Result<Frozen> {
    let facts: Facts = serde_json::from_slice(&fs::read(entry.path(FACTS))?)?;
    Ok(Frozen {
        state: File::open(entry.path(STATE))?,
        ram: Some(File::open(entry.path(RAM))?),
        console: SavedConsole {
            log: fs::read(entry.path(CONSOLE))?,
            terminal: None,
        },
        terminals: Vec::new(),
        next_channel: facts.next_channel,
        base: Some(Arc::clone(entry)),
    })
}

/// Takes time for what the file holds, not for its size.
fn copy_sparse(from: &File, to: &File) -> io::Result<()> {
    static ZEROS: [u8; BLOCK] = [0; BLOCK];
    let mut block = vec![0; BLOCK];
    let mut next = 0;
    while let Ok(data) = seek(from, SeekFrom::Data(next)) {
        let offset = data - data % BLOCK as u64;
        let length = from.read_at(&mut block, offset)?;
        if block[..length] != ZEROS[..length] {
            to.write_all_at(&block[..length], offset)?;
        }
        next = offset + BLOCK as u64;
    }
    to.set_len(from.metadata()?.len())
}
