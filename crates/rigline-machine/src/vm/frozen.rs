//! A running machine, stopped in time, and the folder that can hold one.
//!
//! ```text
//! machine.json   what the host knew of the guest
//! state          QEMU's migration stream
//! ram            the guest's memory, sparse, if it is not in `state`; a fork maps it privately
//! console        what the serial console has shown
//! disk-D-L       layer L, from the top, of what was written to drive D
//! ```

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use rigline_cache::Entry;
use rigline_protocol::{ChannelId, Interface};
use serde::{Deserialize, Serialize};

use super::console::SavedConsole;
use super::disks::{Overlays, copy_sparse};
use super::shares::SavedShare;
use super::terminals::SavedTerminal;

const FACTS: &str = "machine.json";
const STATE: &str = "state";
const RAM: &str = "ram";
const CONSOLE: &str = "console";

pub(super) struct Frozen {
    pub facts: Facts,
    pub state: File,
    /// RAM, if it is not in `state`.
    pub ram: Option<Arc<File>>,
    pub overlays: Overlays,
    pub console: SavedConsole,
    pub terminals: Vec<SavedTerminal>,
    /// The cache entry that holds the files.
    pub base: Option<Arc<Entry>>,
}

/// What the host knew of the guest. The default is that of one that has yet to boot.
///
/// Stored snapshots hold this, so a field may be added but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Facts {
    pub next_channel: ChannelId,
    pub has_only_qemu_agent: bool,
    /// Whether it listens for an agent that has yet to answer.
    pub awaits_agent: bool,
    /// How its network cards are set up.
    pub configured: Vec<Interface>,
    /// Whether its shares are mounted, and its container's process has been started.
    pub is_in_service: bool,
    pub workload: Option<ChannelId>,
    pub shares: Vec<SavedShare>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    facts: Facts,
    has_ram: bool,
    layer_counts: Vec<usize>,
}

impl Frozen {
    /// Writes all but the terminals into a folder.
    pub fn store(&self, folder: &Path) -> io::Result<()> {
        let copy = |file: &File, name: &str| copy_sparse(file, &File::create(folder.join(name))?);
        copy(&self.state, STATE)?;
        self.ram.iter().try_for_each(|ram| copy(ram, RAM))?;
        fs::write(folder.join(CONSOLE), &self.console.log)?;
        let stored = Stored {
            facts: self.facts.clone(),
            has_ram: self.ram.is_some(),
            layer_counts: self.overlays.store(folder)?,
        };
        fs::write(folder.join(FACTS), serde_json::to_vec(&stored)?)
    }

    /// Opens what [`Frozen::store`] wrote in `folder`, which is in `base` if that is given.
    pub fn open(folder: &Path, base: Option<Arc<Entry>>) -> io::Result<Self> {
        let stored: Stored = serde_json::from_slice(&fs::read(folder.join(FACTS))?)?;
        let open = |name: &str| File::open(folder.join(name)).map(Arc::new);
        Ok(Self {
            facts: stored.facts,
            state: File::open(folder.join(STATE))?,
            ram: stored.has_ram.then(|| open(RAM)).transpose()?,
            overlays: Overlays::open(folder, &stored.layer_counts)?,
            console: SavedConsole {
                log: fs::read(folder.join(CONSOLE))?,
                terminal: None,
            },
            terminals: Vec::new(),
            base,
        })
    }
}
