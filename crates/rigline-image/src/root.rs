//! Root disks, made without root.
//!
//! Entries go into a [`Tree`] in memory, so no path from an archive is ever resolved by the host.
//! The finished tree is laid out as plain files for `mke2fs`, and what a user may not give to a
//! file, such as its owner, is then written into the image.

pub(crate) mod archive;
mod e2fsprogs;
mod ext4;
mod folder;
mod inodes;
mod ready_made;
pub(crate) mod tree;
mod unpack;

use std::fs;
use std::path::Path;

use rigline_wait::Deadline;
use tempfile::TempDir;

use crate::{Error, stream};
pub use ready_made::inspect_root;
use tree::{Content, Tree};
pub(crate) use unpack::{Whiteouts, inside_root, unpack};

/// What the kernel tries, less the shell, and then systemd without its link in `/sbin`.
const INITS: [&str; 6] = [
    "/sbin/init",
    "/etc/init",
    "/bin/init",
    "/usr/sbin/init",
    "/usr/lib/systemd/systemd",
    "/lib/systemd/systemd",
];

/// Writes `image`, a sparse raw ext4 disk, from a folder or a tarball (plain, gzip, xz or zstd).
///
/// The disk has no partition table and about 8 GiB free. From a folder, the calling user's files
/// become root's and sockets are left out. Scratch files lie beside `image` until this returns, and
/// a failure leaves no image.
pub fn build_root(source: &Path, image: &Path, deadline: &Deadline) -> Result<Root, Error> {
    let mut draft = Draft::beside(image)?;
    if source.is_dir() {
        folder::read(source, &mut draft.tree, deadline)?;
    } else {
        let name = source.display().to_string();
        let mut plain =
            stream::decompress(stream::open(source)?).map_err(Error::reading(source))?;
        unpack(
            &mut plain,
            &name,
            Whiteouts::AreFiles,
            &mut draft.tree,
            deadline,
        )?;
    }
    if draft.tree.is_empty() {
        return Err(Error::EmptyRoot(source.into()));
    }
    draft.publish(image, deadline)
}

/// What booting a root disk depends on.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Root {
    /// Its init program, if it has one.
    pub init: Option<Init>,
    /// Whether `/bin/sh` is a program.
    pub has_shell: bool,
}

impl Root {
    /// `program_name` gives the name of the program that a path leads to.
    fn of(program_name: impl Fn(&str) -> Option<String>, has_inittab: bool) -> Self {
        let init_at = |path: &str| {
            let (name, path) = (program_name(path)?, path.to_owned());
            Some(match name.as_str() {
                "systemd" => Init::Systemd(path),
                "busybox" => Init::Busybox { path, has_inittab },
                _ => Init::Other(path),
            })
        };
        Self {
            init: INITS.into_iter().find_map(init_at),
            has_shell: program_name("/bin/sh").is_some(),
        }
    }
}

/// The program that a root expects to be process 1.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Init {
    /// systemd, at this path.
    Systemd(String),
    /// A link to BusyBox, which boots nothing useful unless the root has `/etc/inittab`.
    #[allow(missing_docs)]
    Busybox { path: String, has_inittab: bool },
    /// Something else, at this path.
    Other(String),
}

/// A root disk in the making.
pub(crate) struct Draft {
    pub tree: Tree,
    pub scratch: TempDir,
}

impl Draft {
    pub fn beside(image: &Path) -> Result<Self, Error> {
        let image = std::path::absolute(image).map_err(Error::writing(image))?;
        let folder = image.parent().unwrap_or(&image);
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new()
            .permissions(private)
            .tempdir_in(folder);
        let scratch = scratch.map_err(Error::writing(folder))?;
        Ok(Self {
            tree: Tree::new(scratch.path()),
            scratch,
        })
    }

    pub fn publish(self, image: &Path, deadline: &Deadline) -> Result<Root, Error> {
        let has_inittab = self.tree.find("/etc/inittab".as_ref()).is_some();
        let root = Root::of(|path| self.program_name(path), has_inittab);
        let made = ext4::write(&self.tree, self.scratch.path(), deadline)?;
        fs::rename(made, image).map_err(Error::writing(image))?;
        Ok(root)
    }

    /// The name of the program that `path` leads to.
    fn program_name(&self, path: &str) -> Option<String> {
        let (id, name) = self.tree.find(path.as_ref())?;
        let node = &self.tree.nodes[id];
        let is_program = matches!(node.content, Content::File(_)) && node.facts.mode & 0o111 != 0;
        // BusyBox installs itself with hard links too.
        let is_busybox = self
            .tree
            .find("/bin/busybox".as_ref())
            .is_some_and(|found| found.0 == id);
        is_program.then(|| {
            if is_busybox {
                "busybox".into()
            } else {
                name.display().to_string()
            }
        })
    }
}
