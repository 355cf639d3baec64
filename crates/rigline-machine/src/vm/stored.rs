//! A whole machine in a cache entry: its state, on or off, and its snapshots.
//!
//! ```text
//! now/             the machine as it was
//! snapshots/NAME/  each of its snapshots
//! ```

use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rigline_cache::Entry;
use rigline_wait::Deadline;

use super::Vm;
use super::disks::Overlays;
use super::frozen::Frozen;
use super::snapshot::Snapshot;
use crate::{ErrorKind, State};

const NOW: &str = "now";
const SNAPSHOTS: &str = "snapshots";

/// Marks a machine that was off, and holds the number of each drive's layers.
const OFF: &str = "off.json";

impl Vm {
    /// Writes the machine into a new folder. One that was running stays paused for good.
    pub fn store(&self, folder: &Path, deadline: &Deadline) -> Result<(), ErrorKind> {
        let store_all = || {
            for (name, snapshot) in self.snapshots.lock().iter() {
                snapshot.store(&folder.join(SNAPSHOTS).join(name))?;
            }
            fs::create_dir_all(folder.join(NOW))
        };
        let unwritable = |error| ErrorKind::from(self.engine.cache().error(error));
        store_all().map_err(unwritable)?;
        if self.state() != State::Stopped {
            return self.save(&folder.join(NOW), deadline);
        }
        let off = Snapshot::Off(self.overlays.lock().clone());
        off.store(&folder.join(NOW)).map_err(unwritable)
    }

    /// Becomes a fork of what [`Vm::store`] wrote in `folder`, which is in `entry`.
    pub fn resume(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        folder: &Path,
        deadline: &Deadline,
    ) -> Result<(), ErrorKind> {
        let open_all = || {
            for found in fs::read_dir(folder.join(SNAPSHOTS)).into_iter().flatten() {
                let found = found?;
                let snapshot = Arc::new(Snapshot::open(&found.path(), entry)?);
                let name = found.file_name().display().to_string();
                self.snapshots.lock().insert(name, snapshot);
            }
            Snapshot::open(&folder.join(NOW), entry)
        };
        let now = open_all().map_err(|error| self.engine.cache().error(error))?;
        let _transition = self.transition.lock();
        self.go_back_to(&now, deadline)
    }
}

impl Snapshot {
    fn store(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        match self {
            Self::Running(frozen) => frozen.store(folder),
            Self::Off(overlays) => {
                let counts = overlays.store(folder)?;
                fs::write(folder.join(OFF), serde_json::to_vec(&counts)?)
            }
        }
    }

    fn open(folder: &Path, entry: &Arc<Entry>) -> io::Result<Self> {
        let Ok(counts) = fs::read(folder.join(OFF)) else {
            let frozen = Frozen::open(folder, Some(Arc::clone(entry)))?;
            return Ok(Self::Running(Box::new(frozen)));
        };
        let counts: Vec<usize> = serde_json::from_slice(&counts)?;
        Overlays::open(folder, &counts).map(Self::Off)
    }
}
