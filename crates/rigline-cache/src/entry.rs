//! One entry, and the manifest that tells a whole one from a damaged one.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::Key;

pub(crate) const MANIFEST: &str = "entry.json";

/// A whole entry, which is not evicted while this value lives.
#[derive(Debug)]
pub struct Entry {
    folder: PathBuf,
    /// Holds the shared lock. Its modification time is the entry's last use.
    manifest: File,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub description: String,
    files: Vec<Stamp>,
}

/// Enough to notice a truncated or rewritten file without reading it.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    name: PathBuf,
    length: u64,
    modified: SystemTime,
}

impl Entry {
    /// The path of one of the entry's files.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    /// Its kind and hash.
    pub fn name(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string()
    }

    /// Marks an entry that looked whole but did not work, so that it is built again.
    pub fn mark_damaged(&self) {
        // Through our own handle, which spares an entry that someone has rebuilt meanwhile.
        let _ = self.manifest.set_len(0);
    }

    pub(crate) fn open(folder: &Path) -> Option<Self> {
        let path = folder.join(MANIFEST);
        let manifest = File::options().read(true).write(true).open(path).ok()?;
        manifest.try_lock_shared().ok()?;
        let unchanged = |stamp: &Stamp| Stamp::of(folder, &stamp.name).is_ok_and(|s| s == *stamp);
        if !Manifest::read(&manifest)?.files.iter().all(unchanged) {
            return None;
        }
        let _ = manifest.set_modified(SystemTime::now());
        let folder = folder.to_owned();
        Some(Self { folder, manifest })
    }

    /// Writes the manifest, once the files that it vouches for have reached the disk.
    pub(crate) fn seal(folder: &Path, key: &Key) -> io::Result<()> {
        let mut files = Vec::new();
        for item in fs::read_dir(folder)? {
            let item = item?;
            if item.file_type()?.is_file() {
                File::open(item.path())?.sync_data()?;
                files.push(Stamp::of(folder, item.file_name().as_ref())?);
            }
        }
        let description = key.description().to_owned();
        let manifest = serde_json::to_vec(&Manifest { description, files })?;
        fs::write(folder.join(MANIFEST), manifest)
    }
}

impl Manifest {
    pub fn read(file: &File) -> Option<Self> {
        serde_json::from_reader(BufReader::new(file)).ok()
    }
}

impl Stamp {
    fn of(folder: &Path, name: &Path) -> io::Result<Self> {
        let file = folder.join(name).metadata()?;
        Ok(Self {
            name: name.to_owned(),
            length: file.len(),
            modified: file.modified()?,
        })
    }
}
