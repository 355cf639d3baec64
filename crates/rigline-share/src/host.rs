//! The only code that turns a node into a descriptor.

use std::collections::VecDeque;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{self, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use crate::Error;
use crate::nodes::Nodes;

/// The guest may hold any number of files open. Only this many hold a descriptor of ours.
const MAX_DESCRIPTORS: usize = 128;

pub(crate) const SET_ID: u32 = 0o6000;

pub(crate) struct Host {
    root: OwnedFd,
    /// The oldest comes first.
    open: VecDeque<Descriptor>,
}

struct Descriptor {
    node: u64,
    purpose: Purpose,
    file: Arc<OwnedFd>,
}

/// What a file was opened for. This is all there is to a FUSE file handle.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Read,
    Write,
}

impl From<u64> for Purpose {
    fn from(handle: u64) -> Self {
        if handle == Self::Read as u64 {
            Self::Read
        } else {
            Self::Write
        }
    }
}

impl Host {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let root = fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).map_err(
            |cause| Error::Folder {
                path: folder.into(),
                cause: cause.into(),
            },
        )?;
        pin_beneath(&root, b".").map_err(|cause| Error::Kernel(cause.into()))?;
        Ok(Self {
            root,
            open: VecDeque::new(),
        })
    }

    /// Holds a node's file still, so that checks on it stay true. It may be of any type.
    pub fn pin(&self, nodes: &Nodes, node: u64) -> Result<Arc<OwnedFd>, Errno> {
        let by_path = nodes.path(node).and_then(|path| {
            let pinned = pin_beneath(&self.root, &path)?;
            nodes
                .is_same(node, &fs::fstat(&pinned)?)
                .then(|| pinned.into())
                .ok_or(Errno::STALE)
        });
        // A file that has lost its name lives on while it is open. A folder does not, or one that
        // was moved out of the share would still lead somewhere.
        by_path.or_else(|error| {
            let open = self.open.iter().find(|open| open.node == node);
            let open = open.filter(|open| kind_of(&open.file) == Ok(FileType::RegularFile));
            open.map(|open| Arc::clone(&open.file)).ok_or(error)
        })
    }

    /// A descriptor for reading, or reading and writing, a regular file, or for listing a folder.
    pub fn file(
        &mut self,
        nodes: &Nodes,
        node: u64,
        purpose: Purpose,
    ) -> Result<Arc<OwnedFd>, Errno> {
        if let Some(open) = self
            .open
            .iter()
            .find(|open| (open.node, open.purpose) == (node, purpose))
        {
            return Ok(Arc::clone(&open.file));
        }
        let file = Arc::new(reopen(&*self.pin(nodes, node)?, purpose)?);
        if self.open.len() == MAX_DESCRIPTORS {
            let can_reopen = self
                .open
                .iter()
                .position(|open| nodes.path(open.node).is_ok());
            self.open.remove(can_reopen.ok_or(Errno::MFILE)?);
        }
        self.open.push_back(Descriptor {
            node,
            purpose,
            file: Arc::clone(&file),
        });
        Ok(file)
    }

    pub fn close(&mut self, node: u64) {
        self.open.retain(|open| open.node != node);
    }

    pub fn close_all(&mut self) {
        self.open.clear();
    }
}

pub(crate) fn pin_beneath(folder: &OwnedFd, path: &[u8]) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat2(
        folder,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
    )
}

/// A path that leads to exactly this file, even if it is a link, for calls that take no descriptor.
pub(crate) fn path_of(pinned: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", pinned.as_raw_fd())
}

pub(crate) fn kind_of(file: &OwnedFd) -> Result<FileType, Errno> {
    Ok(FileType::from_raw_mode(fs::fstat(file)?.st_mode))
}

pub(crate) fn set_mode(pinned: &OwnedFd, mode: u32) -> Result<(), Errno> {
    match kind_of(pinned)? {
        FileType::Symlink => Err(Errno::OPNOTSUPP),
        FileType::BlockDevice | FileType::CharacterDevice => Err(Errno::PERM),
        _ => fs::chmod(path_of(pinned), safe_mode(mode)),
    }
}

pub(crate) fn safe_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode & !SET_ID)
}

fn reopen(pinned: &OwnedFd, purpose: Purpose) -> Result<OwnedFd, Errno> {
    let open = |flags| fs::open(path_of(pinned), flags | OFlags::CLOEXEC, Mode::empty());
    let mode = fs::fstat(pinned)?.st_mode;
    match (FileType::from_raw_mode(mode), purpose) {
        (FileType::RegularFile | FileType::Directory, Purpose::Read) => open(OFlags::RDONLY),
        (FileType::RegularFile, Purpose::Write) if mode & (SET_ID | 0o600) == 0o600 => {
            open(OFlags::RDWR)
        }
        (FileType::RegularFile, Purpose::Write) => {
            // Root in the guest expects to write whatever the mode, and git does write to files
            // that it made read-only. What a guest can write must not stay set-id.
            set_mode(pinned, mode | 0o600)?;
            let file = open(OFlags::RDWR);
            set_mode(pinned, mode).and(file)
        }
        (FileType::Directory, Purpose::Write) => Err(Errno::ISDIR),
        _ => Err(Errno::PERM),
    }
}
