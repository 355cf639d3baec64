//! Applies a tarball or an OCI layer to a tree.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rigline_wait::Deadline;
use rustix::fs::FileType;
use tar::EntryType;

use super::archive::Entry;
use super::tree::{Content, Node, Tree};
use crate::{Error, stream};

/// What names that start with `.wh.` mean.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Whiteouts {
    AreFiles,
    HideEarlierLayers,
}

pub(crate) fn unpack(
    tar: &mut dyn Read,
    name: &str,
    whiteouts: Whiteouts,
    tree: &mut Tree,
    deadline: &Deadline,
) -> Result<(), Error> {
    let damaged = |cause| match deadline.slice() {
        Ok(_) => Error::unpacking(name)(cause),
        Err(stop) => stop.into(),
    };
    tree.begin_layer();
    while let Some(entry) = Entry::next(tar).map_err(damaged)? {
        deadline.slice()?;
        let mut stored = tar.take(entry.stored.saturating_add(entry.padding()));
        let path = inside_root(&entry.path)?;
        if whiteouts == Whiteouts::AreFiles || !apply_whiteout(&path, tree) {
            add(&entry, &path, &mut stored, tree, damaged, deadline)?;
        }
        stream::drain(stored, deadline).map_err(damaged)?;
    }
    stream::drain(tar, deadline).map_err(damaged)
}

fn add(
    entry: &Entry,
    path: &Path,
    stored: impl Read,
    tree: &mut Tree,
    damaged: impl Fn(io::Error) -> Error + Copy,
    deadline: &Deadline,
) -> Result<(), Error> {
    let device = |kind| -> io::Result<_> {
        let (major, minor) = (entry.header.device_major()?, entry.header.device_minor()?);
        Ok(Content::Device {
            kind,
            major: major.unwrap_or(0),
            minor: minor.unwrap_or(0),
        })
    };
    let content = match entry.header.entry_type() {
        EntryType::Link => return tree.hard_link(path, &inside_root(&entry.target)?),
        EntryType::Directory => Content::folder(),
        EntryType::Regular if entry.path.as_os_str().as_bytes().ends_with(b"/") => {
            Content::folder()
        }
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            tree.spool(entry.bytes(stored).map_err(damaged)?, damaged, deadline)?
        }
        EntryType::Symlink if entry.target.as_os_str().is_empty() => {
            return Err(Error::entry(path, "is a link with no target"));
        }
        EntryType::Symlink => Content::Link(entry.target.clone()),
        EntryType::Fifo => Content::Pipe,
        EntryType::Char => device(FileType::CharacterDevice).map_err(damaged)?,
        EntryType::Block => device(FileType::BlockDevice).map_err(damaged)?,
        _ => return Err(Error::entry(path, "is of an unknown type")),
    };
    tree.insert(
        path,
        Node {
            content,
            facts: entry.facts().map_err(damaged)?,
        },
    )
}

/// Returns whether `path` was a whiteout.
fn apply_whiteout(path: &Path, tree: &mut Tree) -> bool {
    let hidden = path
        .file_name()
        .and_then(|name| name.as_bytes().strip_prefix(b".wh."));
    let (Some(folder), Some(hidden)) = (path.parent(), hidden) else {
        return false;
    };
    tree.hide(
        folder,
        (hidden != b".wh..opq").then(|| OsStr::from_bytes(hidden)),
    );
    true
}

/// An entry's path as plain names. An absolute path starts at the archive's own root.
pub(crate) fn inside_root(path: &Path) -> Result<PathBuf, Error> {
    let mut inside = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir if !inside.pop() => {
                return Err(Error::entry(path, "leads outside the root"));
            }
            _ => {}
        }
    }
    Ok(inside)
}
