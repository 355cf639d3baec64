//! Lists entries, and evicts those that were used least recently.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::entry::{MANIFEST, Manifest};
use crate::{BUILDING, Cache, CacheError, ENTRIES, Key};

/// One line of the cache's listing.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The entry's kind and hash.
    pub name: String,
    /// What it holds.
    pub description: String,
    /// The disk space that it takes, in bytes.
    pub size: u64,
    /// When it was last opened.
    pub last_used: SystemTime,
}

impl Cache {
    /// Every entry, the most recently used first.
    pub fn list(&self) -> Vec<Listed> {
        let names = self.names(ENTRIES).into_iter();
        let mut entries: Vec<_> = names.map(|name| self.describe(name)).collect();
        entries.sort_by_key(|entry| Reverse(entry.last_used));
        entries
    }

    /// The folders of the members of `family`, the most recently used first.
    pub fn family(&self, family: &Key) -> Vec<PathBuf> {
        let (prefix, names) = (family.member_kind(), self.names(ENTRIES).into_iter());
        let members = names.filter(|name| name.starts_with(&prefix));
        let mut folders: Vec<_> = members.map(|name| self.path(ENTRIES, &name)).collect();
        folders.sort_by_cached_key(|folder| Reverse(last_use(folder)));
        folders
    }

    /// Removes abandoned drafts, then evicts entries that nobody uses until the rest fit in
    /// `size` bytes. Returns the evicted entries.
    pub fn shrink_to(&self, size: u64) -> Result<Vec<Listed>, CacheError> {
        for name in self.names(BUILDING) {
            self.evict(&name)?;
        }
        let entries = self.list();
        let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
        let mut evicted = Vec::new();
        for entry in entries.into_iter().rev() {
            if total > size && self.evict(&entry.name)? {
                total -= entry.size;
                evicted.push(entry);
            }
        }
        Ok(evicted)
    }

    /// Removes an entry unless it is being built or used.
    fn evict(&self, name: &str) -> Result<bool, CacheError> {
        let Some(_lock) = self.try_lock(name)? else {
            return Ok(false);
        };
        let manifest = File::open(self.path(ENTRIES, name).join(MANIFEST));
        if manifest.as_ref().is_ok_and(|file| file.try_lock().is_err()) {
            return Ok(false);
        }
        self.remove(name).map(|()| true)
    }

    fn describe(&self, name: String) -> Listed {
        let folder = self.path(ENTRIES, &name);
        let manifest = File::open(folder.join(MANIFEST)).ok();
        let description = manifest.as_ref().and_then(Manifest::read);
        let files = WalkDir::new(&folder).into_iter().flatten();
        let blocks: u64 = files.flat_map(|f| f.metadata()).map(|m| m.blocks()).sum();
        Listed {
            name,
            description: description.map_or("damaged".into(), |known| known.description),
            size: blocks * 512,
            last_used: last_use(&folder),
        }
    }

    fn names(&self, area: &str) -> Vec<String> {
        let items = fs::read_dir(self.root.join(area)).into_iter().flatten();
        let names = items.flatten().flat_map(|i| i.file_name().into_string());
        names.filter(|name| Key::is_name(name)).collect()
    }
}

fn last_use(folder: &Path) -> SystemTime {
    let manifest = folder.join(MANIFEST).metadata();
    (manifest.and_then(|file| file.modified())).unwrap_or(SystemTime::UNIX_EPOCH)
}
