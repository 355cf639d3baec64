use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use rigline_protocol::{Failure, Item, LeftOut};

use super::draft::{Draft, folder_of, replace};

/// How many of the items that were passed over are named.
const EXAMPLES: usize = 5;

/// Whose items are being written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// The user's own.
    Trusted,
    /// A guest's. It gets no set-user-id bits, and no link into, through or out to the rest of the
    /// host.
    Untrusted,
}

/// Writes a stream of items under one destination, and nowhere else.
///
/// The destination is the copy's own name, and its parents are made. A folder merges into one that
/// is there. The copy goes *inside* a destination that ends in `/`, as does a file whose
/// destination is a folder.
pub struct TreeWriter {
    root: PathBuf,
    name: PathBuf,
    sender: Sender,
    has_begun: bool,
    /// The folders from the root down to the current item.
    open_folders: Vec<Folder>,
    draft: Option<Draft>,
    left_out: LeftOut,
}

struct Folder {
    path: PathBuf,
    /// Set last, so that a read-only folder can be filled. A folder that was there keeps its own.
    mode: Option<u32>,
}

impl TreeWriter {
    /// A writer to `destination` of something called `name`.
    pub fn new(destination: &Path, name: &OsStr, sender: Sender) -> Self {
        Self {
            root: destination.to_owned(),
            name: name.into(),
            sender,
            has_begun: false,
            open_folders: Vec::new(),
            draft: None,
            left_out: LeftOut::default(),
        }
    }

    /// Takes the next item. After [`Item::End`] it returns what was passed over.
    pub fn item(&mut self, item: Item) -> Result<Option<LeftOut>, Failure> {
        if let Some(draft) = self.draft.take() {
            let path = draft.path.clone();
            draft.publish().map_err(unwritable(&path))?;
        }
        match item {
            Item::Folder { path, mode } => {
                let place = self.place(path.as_ref(), false)?;
                let is_new = self.make_folder(&place).map_err(unwritable(&place))?;
                let (path, mode) = (path.into(), is_new.then(|| self.allowed(mode)));
                self.open_folders.push(Folder { path, mode });
            }
            Item::File { path, mode } => {
                let place = self.place(path.as_ref(), true)?;
                let draft = Draft::create(place.clone(), self.allowed(mode));
                self.draft = Some(draft.map_err(unwritable(&place))?);
            }
            Item::Link { path, target } => {
                let place = self.place(path.as_ref(), true)?;
                if self.sender == Sender::Trusted || stays_inside(path.as_ref(), target.as_ref()) {
                    replace(&place, |name| symlink(&target, name)).map_err(unwritable(&place))?;
                } else {
                    self.leave_out(&path);
                }
            }
            Item::Special { path } => self.leave_out(&path),
            Item::End => {
                self.close_folders_until(None)?;
                return Ok(Some(std::mem::take(&mut self.left_out)));
            }
        }
        Ok(None)
    }

    /// Takes more of the current file.
    pub fn data(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let Some(draft) = &mut self.draft else {
            return Err(Failure::Outside("data with no file".into()));
        };
        draft.file.write_all(bytes).map_err(unwritable(&draft.path))
    }

    /// Takes more of the current file straight from `source`, and says how much.
    pub fn data_from(&mut self, source: &mut impl Read) -> io::Result<usize> {
        let draft = self.draft.as_mut().ok_or(io::ErrorKind::InvalidInput)?;
        io::copy(source, &mut draft.file).map(|count| count as usize)
    }

    /// Where an item goes. It must be the root, or lie directly in a folder of this same copy.
    fn place(&mut self, path: &Path, is_file: bool) -> Result<PathBuf, Failure> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first && path.as_os_str().is_empty() {
            self.settle_root(is_file).map_err(unwritable(&self.root))?;
            return Ok(self.root.clone());
        }
        let outside = || Failure::Outside(path.display().to_string());
        let name = path.file_name().ok_or_else(outside)?;
        self.close_folders_until(path.parent())?;
        let parent = self.open_folders.last().ok_or_else(outside)?;
        Ok(self.root.join(&parent.path).join(name))
    }

    fn settle_root(&mut self, is_file: bool) -> io::Result<()> {
        let ends_in_slash = self.root.as_os_str().as_encoded_bytes().ends_with(b"/");
        if ends_in_slash || (is_file && self.root.is_dir()) {
            self.root.push(&self.name);
        }
        // The user named this path, so a link there is followed.
        match self.root.canonicalize() {
            Ok(real) => self.root = real,
            Err(_) => fs::create_dir_all(folder_of(&self.root))?,
        }
        Ok(())
    }

    /// Returns whether the folder is new.
    fn make_folder(&self, place: &Path) -> io::Result<bool> {
        let existing = match self.sender {
            Sender::Trusted => place.metadata(),
            Sender::Untrusted => place.symlink_metadata(),
        };
        if existing.is_ok_and(|existing| existing.is_dir()) {
            return Ok(false);
        }
        fs::create_dir(place).map(|()| true)
    }

    fn close_folders_until(&mut self, parent: Option<&Path>) -> Result<(), Failure> {
        while let Some(folder) = (self.open_folders).pop_if(|open| Some(&*open.path) != parent) {
            if let Some(mode) = folder.mode {
                let place = self.root.join(folder.path);
                let mode = Permissions::from_mode(mode);
                fs::set_permissions(&place, mode).map_err(unwritable(&place))?;
            }
        }
        Ok(())
    }

    fn allowed(&self, mode: u32) -> u32 {
        match self.sender {
            Sender::Trusted => mode & 0o7777,
            Sender::Untrusted => mode & 0o1777,
        }
    }

    fn leave_out(&mut self, path: &OsStr) {
        self.left_out.count += 1;
        if self.left_out.examples.len() < EXAMPLES {
            self.left_out.examples.push(path.display().to_string());
        }
    }
}

/// Whether a link at `path` points inside the copy. `..` may only lead the target, because after a
/// name, which could be another link, there is no telling where it goes.
fn stays_inside(path: &Path, target: &Path) -> bool {
    let is_up = |part: &Component<'_>| *part == Component::ParentDir;
    let is_down = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let ups = target.components().take_while(is_up).count();
    let depth = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .count();
    ups < depth && target.components().skip(ups).all(is_down)
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Failure + '_ {
    |error| Failure::Write {
        path: path.display().to_string(),
        reason: error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use walkdir::WalkDir;

    use super::*;

    fn any_item() -> impl Strategy<Value = Item> {
        let path = || "/?((a|b|\\.\\.|\\.)/){0,2}(a|b|\\.\\.|victim)?".prop_map(Into::into);
        prop_oneof![
            path().prop_map(|path| Item::Folder { path, mode: 0o6777 }),
            path().prop_map(|path| Item::File { path, mode: 0o6777 }),
            (path(), path()).prop_map(|(path, target)| Item::Link { path, target }),
        ]
    }

    proptest! {
        #[test]
        fn a_guest_cannot_reach_outside_the_destination(
            items in prop::collection::vec(any_item(), 1..40),
        ) {
            let outer = tempfile::tempdir().unwrap();
            let outer = outer.path().canonicalize().unwrap();
            let (root, victim) = (outer.join("copy"), outer.join("victim"));
            fs::write(&victim, "safe").unwrap();

            // A refusal would end the copy, so each item gets a writer that has just begun.
            for items in (0..items.len()).map(|skipped| &items[skipped..]) {
                let mut writer = TreeWriter::new(&root, "x".as_ref(), Sender::Untrusted);
                let first = Item::Folder { path: "".into(), mode: 0o755 };
                for item in [first].iter().chain(items).chain([&Item::End]) {
                    if writer.item(item.clone()).is_err() {
                        break;
                    }
                    let _ = writer.data(b"changed");
                }
            }

            prop_assert_eq!(fs::read_to_string(victim).unwrap(), "safe");
            prop_assert_eq!(outer.read_dir().unwrap().count(), 2);
            for entry in WalkDir::new(&root).into_iter().flatten() {
                prop_assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o6000, 0);
                let real = entry.path().canonicalize();
                prop_assert!(real.map_or(true, |real| real.starts_with(&root)));
            }
        }
    }
}
