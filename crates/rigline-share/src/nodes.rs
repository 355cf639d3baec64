//! The numbers by which the guest's kernel knows files, and the paths that they stand for.

use std::collections::{BTreeMap, HashMap};

use fuse_backend_rs::abi::fuse_abi::ROOT_ID;
use rustix::fs::{FileType, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::wire::Name;

/// Bounds the memory that a guest can tie up.
const MAX_NODES: usize = 500_000;
const MAX_PATH: usize = 4095;

/// What a [`crate::Share`] remembers. It holds no descriptor and no path outside the share.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    nodes: BTreeMap<u64, Node>,
    /// Numbers are never used twice.
    issued: u64,
}

/// A folder's node and a name in it.
type Place = (u64, Vec<u8>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Node {
    /// None once it is deleted or replaced.
    place: Option<Place>,
    identity: Identity,
    lookups: u64,
    opens: u64,
}

/// Tells a file from another that took its name. A folder is whichever folder has its name, so that
/// working folders outlive a fresh checkout on the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Identity {
    Folder,
    Other { kind: u32, inode: u64 },
}

impl From<&Stat> for Identity {
    fn from(stat: &Stat) -> Self {
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => Self::Folder,
            kind => Self::Other {
                kind: kind.as_raw_mode(),
                inode: stat.st_ino,
            },
        }
    }
}

pub(crate) struct Nodes {
    state: State,
    by_place: HashMap<Place, u64>,
}

impl Nodes {
    pub fn new(mut state: State) -> Self {
        let root = Node {
            place: None,
            identity: Identity::Folder,
            lookups: 1,
            opens: 0,
        };
        state.nodes.entry(ROOT_ID).or_insert(root);
        let placed = state
            .nodes
            .iter()
            .filter_map(|(&id, node)| Some((node.place.clone()?, id)));
        Self {
            by_place: placed.collect(),
            state,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn path(&self, mut id: u64) -> Result<Vec<u8>, Errno> {
        let (mut names, mut length) = (Vec::new(), 1);
        while id != ROOT_ID {
            let node = self.state.nodes.get(&id);
            let (parent, name) = node
                .and_then(|node| node.place.as_ref())
                .ok_or(Errno::STALE)?;
            // This also ends a loop, which renames on the host can bring about.
            length += name.len() + 1;
            if length > MAX_PATH {
                return Err(Errno::NAMETOOLONG);
            }
            names.push(&name[..]);
            id = *parent;
        }
        names.push(b".");
        names.reverse();
        Ok(names.join(&b'/'))
    }

    pub fn is_same(&self, id: u64, stat: &Stat) -> bool {
        self.state
            .nodes
            .get(&id)
            .is_some_and(|node| node.identity == stat.into())
    }

    pub fn at(&self, folder: u64, name: Name<'_>) -> Option<u64> {
        self.by_place.get(&(folder, name.bytes().into())).copied()
    }

    /// Counts one more reference by the guest to what was found under a name.
    pub fn remember(&mut self, folder: u64, name: Name<'_>, stat: &Stat) -> Result<u64, Errno> {
        if let Some(id) = self.at(folder, name).filter(|&id| self.is_same(id, stat)) {
            self.get(id)?.lookups += 1;
            return Ok(id);
        }
        if self.state.nodes.len() >= MAX_NODES {
            return Err(Errno::NFILE);
        }
        self.state.issued += 1;
        let id = ROOT_ID + self.state.issued;
        self.state.nodes.insert(
            id,
            Node {
                place: None,
                identity: stat.into(),
                lookups: 1,
                opens: 0,
            },
        );
        self.put(folder, name, Some(id));
        Ok(id)
    }

    /// Gives a name to a node that has none, or to nothing. Returns the node that loses the name.
    pub fn put(&mut self, folder: u64, name: Name<'_>, id: Option<u64>) -> Option<u64> {
        let place = (folder, name.bytes().to_vec());
        let old = self.by_place.remove(&place);
        if let Some(old) = old.and_then(|old| self.get(old).ok()) {
            old.place = None;
        }
        if let Some(id) = id {
            self.get(id).ok()?.place = Some(place.clone());
            self.by_place.insert(place, id);
        }
        old
    }

    /// Returns whether the node is gone.
    pub fn forget(&mut self, id: u64, count: u64) -> bool {
        let Ok(node) = self.get(id) else { return false };
        node.lookups = node.lookups.saturating_sub(count);
        if node.lookups > 0 || id == ROOT_ID {
            return false;
        }
        if let Some(place) = self.state.nodes.remove(&id).and_then(|node| node.place) {
            self.by_place.remove(&place);
        }
        true
    }

    /// Changes the count of the guest's open files, and returns it.
    pub fn count_opens(&mut self, id: u64, change: i64) -> Result<u64, Errno> {
        let node = self.get(id)?;
        node.opens = node.opens.saturating_add_signed(change);
        Ok(node.opens)
    }

    fn get(&mut self, id: u64) -> Result<&mut Node, Errno> {
        self.state.nodes.get_mut(&id).ok_or(Errno::STALE)
    }
}
