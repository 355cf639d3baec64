//! A filesystem in memory. Links resolve inside it, as after `chroot`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rigline_wait::Deadline;
use rustix::fs::FileType;

use crate::{Error, stream};

pub(crate) type NodeId = usize;
pub(crate) const ROOT: NodeId = 0;

/// The kernel's limits.
const MAX_LINKS_FOLLOWED: usize = 40;
const MAX_NAME: usize = 255;

pub(crate) struct Tree {
    /// Nodes that lose their last name stay here, so ids never change.
    pub nodes: Vec<Node>,
    /// Holds the bytes of files, under numbers.
    spool: PathBuf,
    spooled: u64,
    layer: usize,
}

pub(crate) struct Node {
    pub content: Content,
    pub facts: Facts,
}

pub(crate) enum Content {
    Folder(BTreeMap<OsString, Child>),
    /// The spooled file with its bytes.
    File(PathBuf),
    Link(PathBuf),
    Pipe,
    Device {
        kind: FileType,
        major: u32,
        minor: u32,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Child {
    pub id: NodeId,
    /// The last layer that wrote to or below this name. A whiteout hides only earlier layers.
    layer: usize,
}

#[derive(Default)]
pub(crate) struct Facts {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// Seconds and nanoseconds.
    pub modified: (i64, u32),
    pub attributes: Vec<(OsString, Vec<u8>)>,
}

impl Node {
    /// The type and permissions, as `stat` gives them.
    pub fn raw_mode(&self) -> u32 {
        self.content.kind().as_raw_mode() | self.facts.mode & 0o7777
    }

    fn implied_folder() -> Self {
        Self {
            content: Content::folder(),
            facts: Facts {
                mode: 0o755,
                ..Facts::default()
            },
        }
    }
}

impl Content {
    pub fn folder() -> Self {
        Self::Folder(BTreeMap::new())
    }

    pub fn kind(&self) -> FileType {
        match self {
            Self::Folder(_) => FileType::Directory,
            Self::File(_) => FileType::RegularFile,
            Self::Link(_) => FileType::Symlink,
            Self::Pipe => FileType::Fifo,
            Self::Device { kind, .. } => *kind,
        }
    }
}

/// How far a path leads.
struct Trail {
    /// The nodes on the way, below the root.
    found: Vec<(NodeId, OsString)>,
    missing: Vec<OsString>,
}

impl Tree {
    pub fn new(spool: &Path) -> Self {
        Self {
            nodes: vec![Node::implied_folder()],
            spool: spool.into(),
            spooled: 0,
            layer: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.children(ROOT).next().is_none()
    }

    pub fn spool_folder(&self) -> &Path {
        &self.spool
    }

    pub fn begin_layer(&mut self) {
        self.layer += 1;
    }

    /// Keeps a file's bytes.
    pub fn spool(
        &mut self,
        bytes: impl Read,
        unreadable: impl Fn(io::Error) -> Error,
        deadline: &Deadline,
    ) -> Result<Content, Error> {
        self.spooled += 1;
        let path = self.spool.join(self.spooled.to_string());
        stream::copy_sparse(bytes, &path, unreadable, deadline)?;
        Ok(Content::File(path))
    }

    /// Puts a node at `path`. A folder merges with one that is there; all else replaces.
    pub fn insert(&mut self, path: &Path, node: Node) -> Result<(), Error> {
        let merged = self.entry(path).filter(|&old| self.is_folder(old));
        let id = match merged.filter(|_| node.content.kind() == FileType::Directory) {
            Some(old) => {
                self.nodes[old].facts = node.facts;
                if old == ROOT {
                    return Ok(());
                }
                old
            }
            None => self.add(node),
        };
        self.name(path, id)
    }

    pub fn hard_link(&mut self, path: &Path, target: &Path) -> Result<(), Error> {
        let id = self.entry(target).filter(|&id| !self.is_folder(id));
        let id = id.ok_or_else(|| Error::entry(path, "is a hard link to no file before it"))?;
        self.name(path, id)
    }

    /// Removes what earlier layers put in `folder`: under one name, or under all.
    pub fn hide(&mut self, folder: &Path, name: Option<&OsStr>) {
        let Some((folder, _)) = self.find(folder) else {
            return;
        };
        let (mut pending, layer) = (vec![(folder, name)], self.layer);
        while let Some((folder, only)) = pending.pop() {
            if let Content::Folder(children) = &mut self.nodes[folder].content {
                children.retain(|name, child| {
                    let is_hidden = only.is_none_or(|only| only == name);
                    if is_hidden && child.layer == layer {
                        pending.push((child.id, None));
                    }
                    !is_hidden || child.layer == layer
                });
            }
        }
    }

    /// The node that `path` leads to through any links, and its own name.
    pub fn find(&self, path: &Path) -> Option<(NodeId, OsString)> {
        let mut trail = self.follow(path).filter(|trail| trail.missing.is_empty())?;
        Some(trail.found.pop().unwrap_or((ROOT, OsString::new())))
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = (&OsString, &Child)> {
        self.folder(id).into_iter().flatten()
    }

    /// Makes the folders that `path` lacks, and marks all on the way as this layer's.
    pub fn make_folders(&mut self, path: &Path) -> Option<NodeId> {
        let trail = self.follow(path)?;
        let mut folder = ROOT;
        for (id, name) in trail.found {
            self.attach(folder, name, id)?;
            folder = id;
        }
        for name in trail.missing {
            let id = self.add(Node::implied_folder());
            self.attach(folder, name, id)?;
            folder = id;
        }
        Some(folder)
    }

    /// The node called `path`, which may be a link.
    fn entry(&self, path: &Path) -> Option<NodeId> {
        let Some(name) = path.file_name() else {
            return Some(ROOT);
        };
        let (folder, _) = self.find(path.parent()?)?;
        Some(self.folder(folder)?.get(name)?.id)
    }

    fn name(&mut self, path: &Path, id: NodeId) -> Result<(), Error> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::entry(path, "would replace the root folder"));
        };
        if path
            .iter()
            .any(|name| name.len() > MAX_NAME || name.as_encoded_bytes().contains(&0))
        {
            return Err(Error::entry(path, "has a name that Linux does not allow"));
        }
        (self
            .make_folders(parent)
            .and_then(|folder| self.attach(folder, name.into(), id)))
        .ok_or_else(|| Error::entry(path, "lies below something that is not a folder"))
    }

    /// Gives nothing if links loop.
    fn follow(&self, path: &Path) -> Option<Trail> {
        let mut trail = Trail {
            found: Vec::new(),
            missing: Vec::new(),
        };
        let mut ahead: Vec<&OsStr> = path.iter().rev().collect();
        let mut links = 0..MAX_LINKS_FOLLOWED;
        while let Some(name) = ahead.pop() {
            if name == "/" {
                trail.found.clear();
            } else if name == ".." {
                trail.missing.pop().or_else(|| Some(trail.found.pop()?.1));
            } else if name != "." {
                let here = trail.found.last().map_or(ROOT, |last| last.0);
                let child = self
                    .folder(here)?
                    .get(name)
                    .filter(|_| trail.missing.is_empty());
                match child.map(|child| (child.id, &self.nodes[child.id].content)) {
                    None => trail.missing.push(name.into()),
                    Some((_, Content::Link(target))) => {
                        links.next()?;
                        ahead.extend(target.iter().rev());
                    }
                    Some((id, _)) => trail.found.push((id, name.into())),
                }
            }
        }
        Some(trail)
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn attach(&mut self, folder: NodeId, name: OsString, id: NodeId) -> Option<()> {
        let Content::Folder(children) = &mut self.nodes[folder].content else {
            return None;
        };
        children.insert(
            name,
            Child {
                id,
                layer: self.layer,
            },
        );
        Some(())
    }

    fn folder(&self, id: NodeId) -> Option<&BTreeMap<OsString, Child>> {
        match &self.nodes[id].content {
            Content::Folder(children) => Some(children),
            _ => None,
        }
    }

    fn is_folder(&self, id: NodeId) -> bool {
        self.folder(id).is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_name_is_one_plain_step(
            entries in prop::collection::vec(("(a|b)(/a|/b){0,2}", "/?((a|b|\\.\\.|\\.)/){0,3}", 0..4), 0..30),
        ) {
            let mut tree = Tree::new("unused".as_ref());
            for (path, target, kind) in entries {
                let node = |content| Node { content, facts: Facts::default() };
                let _ = match kind {
                    0 => tree.insert(path.as_ref(), node(Content::folder())),
                    1 => tree.insert(path.as_ref(), node(Content::Pipe)),
                    2 => tree.insert(path.as_ref(), node(Content::Link(target.into()))),
                    _ => tree.hard_link(path.as_ref(), target.as_ref()),
                };
            }
            let (mut pending, mut seen) = (vec![ROOT], std::collections::HashSet::new());
            while let Some(id) = pending.pop() {
                prop_assert!(!tree.is_folder(id) || seen.insert(id), "a folder has two names");
                for (name, child) in tree.children(id) {
                    prop_assert!(name == "a" || name == "b");
                    pending.push(child.id);
                }
            }
        }
    }
}
