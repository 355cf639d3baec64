//! A disposable, size-capped cache that many processes share.
//!
//! ```text
//! entries/KEY/            a finished entry; each user holds a shared lock on its manifest
//! entries/KEY/entry.json  the manifest: what the entry is, and each file's size and time
//! building/KEY/           an entry being built, renamed into `entries` when it is whole
//! locks/KEY               held by whoever builds, replaces or removes that entry
//! ```
//!
//! The kernel drops the locks of a process that dies, so a crash leaves only a folder under
//! `building`, which the next build or prune removes. Nothing else in the root is ever touched.

mod entry;
mod error;
mod eviction;
mod key;

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigline_wait::Deadline;

pub use entry::Entry;
pub use error::CacheError;
pub use eviction::Listed;
pub use key::Key;

/// `flock` cannot wait with a deadline, so a held lock is tried again this often.
const LOCK_RETRY: Duration = Duration::from_millis(10);

const ENTRIES: &str = "entries";
const BUILDING: &str = "building";
const LOCKS: &str = "locks";

/// A folder of entries that can each be built again.
#[derive(Debug, Clone)]
pub struct Cache {
    root: PathBuf,
    capacity: u64,
    scratch: Option<PathBuf>,
}

impl Cache {
    /// The cache under `root`, which is made on first write, holding about `capacity` bytes.
    pub fn new(root: PathBuf, capacity: u64) -> Self {
        Self {
            root,
            capacity,
            scratch: None,
        }
    }

    /// The same cache, with its [scratch files](Cache::scratch_file) in a folder that exists.
    pub fn with_scratch(self, folder: PathBuf) -> Self {
        let scratch = Some(folder);
        Self { scratch, ..self }
    }

    /// The cache's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The size in bytes past which entries that nobody uses are evicted.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The entry for `key`, if it is there and whole.
    pub fn get(&self, key: &Key) -> Option<Entry> {
        Entry::open(&self.path(ENTRIES, &key.name()))
    }

    /// The entry for `key`. If it is missing or damaged, one caller runs `build` on an empty folder
    /// while the others wait. A failed build leaves nothing.
    pub fn get_or_build<E: From<CacheError>>(
        &self,
        key: &Key,
        deadline: &Deadline,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<Entry, E> {
        let build = |folder: &Path| build(folder).map(|()| key.clone());
        self.look_or_build(key, || self.get(key), deadline, build)
    }

    /// Like [`Cache::get_or_build`], for entries whose keys are known only once they are built. It
    /// takes the most recently used member of `family` whose folder `is_wanted`. If there is none,
    /// `build` gives the [`Key::member`] of a new one.
    pub fn find_or_build<E: From<CacheError>>(
        &self,
        family: &Key,
        is_wanted: impl Fn(&Path) -> bool,
        deadline: &Deadline,
        build: impl FnOnce(&Path) -> Result<Key, E>,
    ) -> Result<Entry, E> {
        let wanted = || {
            self.family(family)
                .into_iter()
                .filter(|folder| is_wanted(folder))
        };
        self.look_or_build(
            family,
            || wanted().find_map(|folder| Entry::open(&folder)),
            deadline,
            build,
        )
    }

    fn look_or_build<E: From<CacheError>>(
        &self,
        lock: &Key,
        look: impl Fn() -> Option<Entry>,
        deadline: &Deadline,
        build: impl FnOnce(&Path) -> Result<Key, E>,
    ) -> Result<Entry, E> {
        if let Some(entry) = look() {
            return Ok(entry);
        }
        let name = lock.name();
        let _lock = loop {
            if let Some(lock) = self.try_lock(&name)? {
                break lock;
            }
            let slice = deadline.slice().map_err(CacheError::Stopped)?;
            std::thread::sleep(slice.min(LOCK_RETRY));
        };
        if let Some(entry) = look() {
            return Ok(entry);
        }

        self.remove(&name)?;
        let draft = self.folder(BUILDING)?.join(&name);
        fs::create_dir(&draft).map_err(|error| self.error(error))?;
        let published = build(&draft).and_then(|key| Ok(self.publish(&draft, &key)?));
        if published.is_err() {
            let _ = fs::remove_dir_all(&draft);
        }
        let entry = published?;
        self.shrink_to(self.capacity)?;
        Ok(entry)
    }

    /// A file with no name, which the kernel frees when it is closed.
    pub fn scratch_file(&self) -> Result<File, CacheError> {
        let folder = (self.scratch.clone()).map_or_else(|| self.folder(BUILDING), Ok)?;
        tempfile::tempfile_in(folder).map_err(|error| self.error(error))
    }

    /// Explains a failure to write in the cache.
    pub fn error(&self, source: io::Error) -> CacheError {
        let root = self.root.clone();
        match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => CacheError::Full { root },
            _ => CacheError::Unwritable { root, source },
        }
    }

    fn publish(&self, draft: &Path, key: &Key) -> Result<Entry, CacheError> {
        let folder = self.folder(ENTRIES)?.join(key.name());
        // Only a damaged entry can be there.
        let _ = fs::remove_dir_all(&folder);
        Entry::seal(draft, key)
            .and_then(|()| fs::rename(draft, &folder))
            .and_then(|()| Entry::open(&folder).ok_or(io::ErrorKind::NotFound.into()))
            .map_err(|error| self.error(error))
    }

    /// Removes an entry and its draft. The caller holds its lock.
    fn remove(&self, name: &str) -> Result<(), CacheError> {
        for area in [ENTRIES, BUILDING] {
            match fs::remove_dir_all(self.path(area, name)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(self.error(error));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Lock files are never removed: a second file of the same name would be a second lock.
    fn try_lock(&self, name: &str) -> Result<Option<File>, CacheError> {
        let file = File::create(self.folder(LOCKS)?.join(name)).map_err(|e| self.error(e))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(self.error(error)),
        }
    }

    /// Folders are private, because a saved guest's memory may hold secrets.
    fn folder(&self, area: &str) -> Result<PathBuf, CacheError> {
        let folder = self.root.join(area);
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder);
        made.map(|()| folder).map_err(|error| self.error(error))
    }

    fn path(&self, area: &str, name: &str) -> PathBuf {
        self.root.join(area).join(name)
    }
}
