//! A file that takes its name only once it is whole, so a failed copy loses nothing.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, OFlags, linkat};
use tempfile::{Builder, NamedTempFile, TempPath};

pub(super) struct Draft {
    pub file: File,
    pub path: PathBuf,
    mode: u32,
    kind: Kind,
}

enum Kind {
    /// It has no name, so not even `SIGKILL` leaves it behind.
    Unnamed,
    /// The filesystem cannot make a file without a name.
    Named(TempPath),
    /// The destination is a device or pipe, which is written to rather than replaced.
    InPlace,
}

impl Draft {
    pub fn create(path: PathBuf, mode: u32) -> io::Result<Self> {
        let open = |place: &Path, flags: OFlags| {
            let flags = flags.bits().cast_signed();
            File::options()
                .write(true)
                .custom_flags(flags)
                .mode(0o600)
                .open(place)
        };
        let existing = path.symlink_metadata();
        let (file, kind) = if existing.is_ok_and(|old| !old.is_file() && !old.is_symlink()) {
            (open(&path, OFlags::NONBLOCK)?, Kind::InPlace)
        } else {
            match open(folder_of(&path), OFlags::TMPFILE) {
                Ok(file) => (file, Kind::Unnamed),
                Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                    let (file, name) = NamedTempFile::new_in(folder_of(&path))?.into_parts();
                    (file, Kind::Named(name))
                }
                Err(error) => return Err(error),
            }
        };
        Ok(Self {
            file,
            path,
            mode,
            kind,
        })
    }

    pub fn publish(self) -> io::Result<()> {
        let set_mode = || self.file.set_permissions(Permissions::from_mode(self.mode));
        match self.kind {
            Kind::InPlace => Ok(()),
            Kind::Named(name) => set_mode().and_then(|()| Ok(name.persist(&self.path)?)),
            Kind::Unnamed => {
                set_mode()?;
                let unnamed = format!("/proc/self/fd/{}", self.file.as_raw_fd());
                replace(&self.path, |name| {
                    Ok(linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
                })
            }
        }
    }
}

/// Has `make` create `path`, or else a name beside it that is then renamed over it.
pub(super) fn replace(path: &Path, make: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    match make(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(Builder::new()
            .make_in(folder_of(path), make)?
            .persist(path)?),
        other => other,
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}
