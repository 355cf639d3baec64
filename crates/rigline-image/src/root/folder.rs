//! Reads a host folder into a tree.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rigline_wait::Deadline;
use rustix::fs::{FileType, major, minor};
use rustix::process::{getegid, geteuid};

use super::tree::{Content, Facts, Node, Tree};
use crate::fingerprint::walk;
use crate::{Error, stream};

pub(super) fn read(source: &Path, tree: &mut Tree, deadline: &Deadline) -> Result<(), Error> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let mut first_names: HashMap<_, PathBuf> = HashMap::new();
    let spool = tree
        .spool_folder()
        .canonicalize()
        .map_err(Error::reading(source))?;
    let source = source.canonicalize().map_err(Error::reading(source))?;
    walk(&source, deadline, |path, stat| {
        let place = source.join(path);
        if place.starts_with(&spool) {
            return Err(Error::entry(path, "is where the disk is being made"));
        }
        if stat.is_file() && stat.nlink() > 1 {
            let first = first_names
                .entry((stat.dev(), stat.ino()))
                .or_insert(path.into());
            if first != path {
                return tree.hard_link(path, first);
            }
        }
        let unreadable = Error::reading(&place);
        let content = match FileType::from_raw_mode(stat.mode()) {
            FileType::Directory => Content::folder(),
            FileType::RegularFile => tree.spool(stream::open(&place)?, &unreadable, deadline)?,
            FileType::Symlink => Content::Link(fs::read_link(&place).map_err(&unreadable)?),
            FileType::Fifo => Content::Pipe,
            FileType::Socket | FileType::Unknown => return Ok(()),
            kind => Content::Device {
                kind,
                major: major(stat.rdev()),
                minor: minor(stat.rdev()),
            },
        };
        let is_own = stat.uid() == user;
        let facts = Facts {
            mode: stat.mode(),
            uid: if is_own { 0 } else { stat.uid() },
            gid: if is_own && stat.gid() == group {
                0
            } else {
                stat.gid()
            },
            modified: (stat.mtime(), stat.mtime_nsec() as u32),
            attributes: attributes(&place).map_err(&unreadable)?,
        };
        tree.insert(path, Node { content, facts })
    })
}

fn attributes(path: &Path) -> io::Result<Vec<(OsString, Vec<u8>)>> {
    let names = match xattr::list(path) {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(Vec::new()),
        names => names?,
    };
    // The host's label says where the folder lies, and means nothing to the guest.
    (names.filter(|name| name != "security.selinux"))
        .map(|name| Ok((name.clone(), xattr::get(path, name)?.unwrap_or_default())))
        .collect()
}
