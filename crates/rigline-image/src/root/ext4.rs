//! Turns a tree into an ext4 image.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rigline_wait::Deadline;
use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, mknodat, utimensat};

use super::e2fsprogs::{self, Script};
use super::inodes::Inodes;
use super::tree::{Content, NodeId, ROOT, Tree};
use crate::Error;

const FREE_SPACE: u64 = 8 << 30;
const FREE_INODES: usize = 500_000;
const BLOCK: u64 = 4096;

/// Spelled out, so that the host's defaults do not matter. [`Inodes`] relies on there being neither
/// `metadata_csum` nor `64bit`.
const FEATURES: &str = "none,has_journal,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super,\
                        large_file,huge_file,uninit_bg,dir_nlink,extra_isize";

/// Returns the image, which lies in `scratch`.
pub(super) fn write(tree: &Tree, scratch: &Path, deadline: &Deadline) -> Result<PathBuf, Error> {
    let layout = Layout::make(tree, &scratch.join("root"), deadline)?;
    let image = scratch.join("image");
    let size = (layout.bytes + layout.bytes / 16 + FREE_SPACE).next_multiple_of(BLOCK);
    File::create_new(&image)
        .and_then(|file| file.set_len(size))
        .map_err(Error::writing(&image))?;
    let inode_count = layout.places.len() + FREE_INODES;
    let arguments = format!(
        "-q -F -b {BLOCK} -I 256 -m 0 -N {inode_count} -J size=32 -O {FEATURES} \
         -E lazy_itable_init=1,lazy_journal_init=1,no_copy_xattrs -d root image"
    );
    e2fsprogs::run("mke2fs", &arguments, scratch, deadline)?;

    let numbers = (Inodes::open(&image).and_then(|inodes| inodes.restore(tree)))
        .map_err(Error::writing(&image))?;
    if let Some((_, place)) = layout
        .places
        .iter()
        .find(|(id, _)| !numbers.contains_key(id))
    {
        let output = format!("it lost track of {}", place.display());
        return Err(Error::Tool {
            program: "mke2fs",
            output,
        });
    }

    let mut script = Script::new(scratch);
    for id in layout.places.keys() {
        script.set_attributes(&format!("<{}>", numbers[id]), &tree.nodes[*id].facts)?;
    }
    for (folder, name, id) in layout.devices {
        script.make_device(numbers[&folder], name, &tree.nodes[id])?;
    }
    script.run(deadline)?;
    Ok(image)
}

/// A tree as files of the calling user. Each file's modification time is the id of its node, which
/// is how its inode is recognised in the image whatever its name.
struct Layout<'tree> {
    places: HashMap<NodeId, PathBuf>,
    /// What a user cannot make: the folder, the name and the device.
    devices: Vec<(NodeId, &'tree OsStr, NodeId)>,
    bytes: u64,
}

impl<'tree> Layout<'tree> {
    fn make(tree: &'tree Tree, root: &Path, deadline: &Deadline) -> Result<Self, Error> {
        let mut layout = Self {
            places: HashMap::new(),
            devices: Vec::new(),
            bytes: 0,
        };
        let mut pending = vec![(ROOT, root.to_owned())];
        while let Some((id, place)) = pending.pop() {
            deadline.slice()?;
            layout
                .place(id, &tree.nodes[id].content, &place)
                .map_err(Error::writing(&place))?;
            for (name, child) in tree.children(id) {
                match tree.nodes[child.id].content {
                    Content::Device { .. } => layout.devices.push((id, name, child.id)),
                    _ => pending.push((child.id, place.join(name))),
                }
            }
        }
        for (&id, place) in &layout.places {
            let time = Timespec {
                tv_sec: id as i64,
                tv_nsec: 0,
            };
            let times = Timestamps {
                last_access: time,
                last_modification: time,
            };
            utimensat(CWD, place, &times, AtFlags::SYMLINK_NOFOLLOW)
                .map_err(Error::writing(place))?;
        }
        Ok(layout)
    }

    /// Every parent of `place` is a folder made here, so no link is followed.
    fn place(&mut self, id: NodeId, content: &Content, place: &Path) -> io::Result<()> {
        if let Some(first) = self.places.get(&id) {
            return fs::hard_link(first, place);
        }
        self.places.insert(id, place.into());
        self.bytes += BLOCK;
        match content {
            Content::Folder(_) => fs::create_dir(place),
            Content::File(spooled) => {
                self.bytes += spooled.metadata()?.len();
                fs::rename(spooled, place)
            }
            Content::Link(target) => symlink(target, place),
            _ => Ok(mknodat(CWD, place, FileType::Fifo, Mode::RUSR, 0)?),
        }
    }
}
