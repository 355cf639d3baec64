//! The three places that an image's parts come from.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rigline_wait::Deadline;
use tar::EntryType;

use super::manifest::Blob;
use super::registry::Registry;
use super::{ContainerFault, digest};
use crate::root::archive::Entry;
use crate::root::inside_root;
use crate::{Error, stream};

/// Bounds an index, manifest, configuration or token.
const MAX_DOCUMENT: u64 = 16 << 20;

pub(super) enum Store {
    Layout(PathBuf),
    /// An uncompressed tar file, and where in it each member lies.
    Archive(PathBuf, HashMap<PathBuf, Range<u64>>),
    Registry(Box<Registry>),
}

impl Store {
    /// Lists an archive by seeking from header to header.
    pub fn archive(path: &Path, name: &str, deadline: &Deadline) -> Result<Self, Error> {
        let (mut file, damaged) = (stream::open(path)?, Error::unpacking(name));
        let (mut members, mut links) = (HashMap::new(), Vec::new());
        while let Some(entry) = Entry::next(&mut file).map_err(&damaged)? {
            deadline.slice()?;
            let start = file.stream_position().map_err(&damaged)?;
            let end = start.saturating_add(entry.stored);
            file.seek(SeekFrom::Start(end.saturating_add(entry.padding())))
                .map_err(&damaged)?;
            let member = inside_root(&entry.path)?;
            // `docker save` links a layer that occurs twice.
            match entry.header.entry_type() {
                EntryType::Symlink => {
                    links.push((member.with_file_name("").join(entry.target), member))
                }
                EntryType::Link => links.push((entry.target, member)),
                _ => drop(members.insert(member, start..end)),
            }
        }
        for (target, member) in links {
            let range = inside_root(&target)
                .ok()
                .and_then(|target| members.get(&target).cloned());
            members.extend(range.map(|range| (member, range)));
        }
        Ok(Self::Archive(path.into(), members))
    }

    pub fn open(&self, blob: &Blob, deadline: &Deadline) -> Result<impl Read + use<>, Error> {
        let bytes: Box<dyn Read> = match self {
            Self::Layout(folder) => Box::new(stream::open(&folder.join(&blob.path))?),
            Self::Archive(path, members) => {
                let missing =
                    || ContainerFault::malformed(format!("it lacks {}", blob.path.display()));
                let range = members.get(&inside_root(&blob.path)?).ok_or_else(missing)?;
                let mut file = stream::open(path)?;
                file.seek(SeekFrom::Start(range.start))
                    .map_err(Error::reading(path))?;
                Box::new(file.take(range.end - range.start))
            }
            Self::Registry(registry) => Box::new(registry.open(blob, deadline)?),
        };
        // One byte more than promised is enough to spoil the digest.
        Ok(bytes.take(blob.size.saturating_add(1)))
    }

    /// Reads a small blob whole, and checks its digest.
    pub fn document(&self, blob: &Blob, deadline: &Deadline) -> Result<Vec<u8>, Error> {
        let bytes = read_document(self.open(blob, deadline)?, &blob.path, deadline)?;
        if let Some(expected) = &blob.digest {
            digest::check(&bytes, expected)?;
        }
        Ok(bytes)
    }
}

pub(super) fn read_document(
    bytes: impl Read,
    name: &Path,
    deadline: &Deadline,
) -> Result<Vec<u8>, Error> {
    let bytes = stream::read_up_to(bytes, MAX_DOCUMENT);
    deadline.slice()?;
    bytes.map_err(Error::reading(name))
}
