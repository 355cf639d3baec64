//! A folder that is still found after it, or one above it, has been renamed.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

/// Holds a folder open, for a process that lives long enough to see it move.
#[derive(Debug)]
pub struct Anchor {
    opened: File,
    first_path: PathBuf,
}

impl Anchor {
    /// The folder must exist.
    pub fn to(folder: &Path) -> io::Result<Self> {
        let (opened, first_path) = (File::open(folder)?, folder.to_owned());
        Ok(Self { opened, first_path })
    }

    /// Where the folder is now, or where it first was if it has been removed.
    pub fn path(&self) -> PathBuf {
        let now = fs::read_link(format!("/proc/self/fd/{}", self.opened.as_raw_fd()));
        (now.ok().filter(|path| path.is_dir())).unwrap_or_else(|| self.first_path.clone())
    }
}
