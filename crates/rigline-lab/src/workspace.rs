//! The folder in which a lab keeps what is its own.
//!
//! ```text
//! format          the version of this layout
//! lock            held by the one process that runs the lab
//! machines/NAME/  a machine's home, with the template that it is a clone of
//! volumes/NAME/   a named volume
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rigline_cache::Key;
use rigline_labfile::LabFile;
use rigline_machine::Anchor;
use tempfile::TempDir;

use crate::Error;

const FORMAT: u32 = 1;

/// Moves every lab's folder out of its lab's root.
const MOVED: &str = "VMLAB_WORK_DIR";

/// The lasting folder of one lab. It lies in `.vmlab`, beside whatever other programs keep there.
#[derive(Debug, Clone)]
pub struct Workspace(PathBuf);

impl Workspace {
    /// The folder of the lab in this file. It may not exist yet.
    pub fn of(file: &LabFile) -> Self {
        let name = file.lab.as_ref().map_or("", |lab| &lab.name);
        Self(match moved() {
            Some(folder) => {
                // Two checkouts of a project share a name, and must not share disks.
                let real = file.path.canonicalize().unwrap_or(file.path.clone());
                let root = real.parent().unwrap_or(&real).as_os_str();
                let mut key = Key::new(&format!("rigline-{name}"), "");
                folder.join(key.add(root.as_encoded_bytes()).name())
            }
            None => Self::beside(&file.path).0,
        })
    }

    /// Where that folder is unless it has been moved, for a lab file that cannot be read.
    pub fn beside(path: &Path) -> Self {
        Self(path.with_file_name(".vmlab").join("rigline"))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where a machine's console is kept once it has stopped.
    pub fn console_log(&self, machine: &str) -> PathBuf {
        machine_folder(&self.0, machine).join("console.log")
    }

    /// Makes the folder, for its owner alone, and checks that this release can read it.
    pub fn create(&self) -> Result<(), Error> {
        let format = self.0.join("format");
        let create = || {
            fs::create_dir_all(self.0.parent().unwrap_or(&self.0))?;
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.0)?;
            match fs::read_to_string(&format)
                .unwrap_or_default()
                .trim()
                .parse()
            {
                Ok(0..=FORMAT) => Ok(()),
                Ok(_) => Err(io::Error::other("a later release made it; upgrade rigline")),
                Err(_) => fs::write(&format, format!("{FORMAT}\n"))
                    .and_then(|()| fs::write(self.0.join(".gitignore"), "*\n")),
            }
        };
        create().map_err(Error::file(&self.0))
    }

    /// Makes this process the only one to use the folder, for as long as the file stays open.
    pub fn lock(&self) -> Result<File, Error> {
        self.create()?;
        let path = self.0.join("lock");
        let file = File::create(&path).map_err(Error::file(&path))?;
        let inode = |found: io::Result<fs::Metadata>| found.ok().map(|it| it.ino());
        match file.try_lock() {
            // The lab may have been destroyed in between.
            Ok(()) if inode(file.metadata()) == inode(path.metadata()) => Ok(file),
            Ok(()) | Err(TryLockError::WouldBlock) => Err(Error::Busy(self.0.clone())),
            Err(TryLockError::Error(error)) => Err(Error::file(&path)(error)),
        }
    }

    /// Removes the folder, and `.vmlab` if nothing else is in it. The caller holds the lock.
    pub fn destroy(&self) -> Result<(), Error> {
        let machines = fs::read_dir(self.0.join("machines")).into_iter();
        for machine in machines.flatten().flatten() {
            remove_whole(&machine.path())?;
        }
        fs::remove_dir_all(&self.0).map_err(Error::file(&self.0))?;
        let parent = self.0.parent().filter(|_| moved().is_none());
        parent.map(fs::remove_dir);
        Ok(())
    }
}

/// Where a running lab keeps its files.
pub(crate) enum Ground {
    Held {
        folder: Anchor,
        _lock: File,
    },
    /// Made when it is first needed.
    Throwaway(OnceLock<TempDir>),
}

impl Ground {
    pub fn held(workspace: &Workspace) -> Result<Self, Error> {
        let _lock = workspace.lock()?;
        let folder = Anchor::to(workspace.path()).map_err(Error::file(workspace.path()))?;
        Ok(Self::Held { folder, _lock })
    }

    pub fn throwaway() -> Self {
        Self::Throwaway(OnceLock::new())
    }

    pub fn workspace(&self) -> Option<Workspace> {
        match self {
            Self::Held { folder, .. } => Some(Workspace(folder.path())),
            Self::Throwaway(_) => None,
        }
    }

    /// The folder, if there is one yet.
    pub fn existing(&self) -> Option<PathBuf> {
        match self {
            Self::Held { folder, .. } => Some(folder.path()),
            Self::Throwaway(folder) => folder.get().map(|it| it.path().to_owned()),
        }
    }

    pub fn machine(&self, name: &str) -> Result<PathBuf, Error> {
        self.made(|ground| machine_folder(ground, name))
    }

    pub fn volumes(&self) -> Result<PathBuf, Error> {
        self.made(|ground| ground.join("volumes"))
    }

    fn made(&self, part: impl FnOnce(&Path) -> PathBuf) -> Result<PathBuf, Error> {
        if let (Self::Throwaway(folder), None) = (self, self.existing()) {
            let made = TempDir::with_prefix("rigline-lab-");
            let _ = folder.set(made.map_err(Error::file(&std::env::temp_dir()))?);
        }
        let path = part(&self.existing().expect("it has been made"));
        fs::create_dir_all(&path).map_err(Error::file(&path))?;
        Ok(path)
    }
}

/// Where screenshots go unless they are given a place.
pub(crate) fn screenshots(root: &Path) -> PathBuf {
    moved().unwrap_or(root.join(".vmlab")).join("screenshots")
}

/// The folder loses its name first, so that half of it is never taken for all.
pub(crate) fn remove_whole(folder: &Path) -> Result<(), Error> {
    let doomed = folder.with_file_name(".removed");
    if folder != doomed {
        let _ = fs::remove_dir_all(&doomed);
        fs::rename(folder, &doomed).map_err(Error::file(folder))?;
    }
    match fs::remove_dir_all(&doomed) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file(folder)(error)),
        _ => Ok(()),
    }
}

fn machine_folder(ground: &Path, name: &str) -> PathBuf {
    ground.join("machines").join(name)
}

fn moved() -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(MOVED)?).ok()
}
