//! Requests about names in folders.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use fuse_backend_rs::abi::fuse_abi::{CreateIn, EntryOut, LinkIn, MkdirIn, MknodIn, OpenIn};
use rustix::fs::{self, AtFlags, CWD, FileType, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::Share;
use crate::attributes::describe;
use crate::host::{Purpose, SET_ID, path_of, pin_beneath, safe_mode, set_mode};
use crate::wire::{Name, Reply, reply};

impl Share {
    pub(crate) fn look_up(&mut self, folder: u64, name: Name<'_>) -> Result<EntryOut, Errno> {
        let stat = fs::statat(self.pin(folder)?, name.bytes(), AtFlags::SYMLINK_NOFOLLOW);
        if !stat.is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_dir()) {
            self.note_read(folder, name.bytes());
        }
        let stat = stat?;
        let described = describe(&stat);
        Ok(EntryOut {
            nodeid: self.nodes.remember(folder, name, &stat)?,
            entry_valid_nsec: described.attr_valid_nsec,
            attr_valid_nsec: described.attr_valid_nsec,
            attr: described.attr,
            ..EntryOut::default()
        })
    }

    pub(crate) fn read_link(&self, node: u64) -> Reply {
        Ok(fs::readlinkat(self.pin(node)?, "", Vec::new())?.into_bytes())
    }

    pub(crate) fn create(&mut self, folder: u64, request: CreateIn, name: Name<'_>) -> Reply {
        let flags = OFlags::from_bits_retain(request.flags);
        let is_new = match self.make(folder, name, FileType::RegularFile, request.mode) {
            // The host or another guest got there first.
            Err(Errno::EXIST) if !flags.contains(OFlags::EXCL) => false,
            made => made.map(|()| true)?,
        };
        let entry = self.look_up(folder, name)?;
        if !is_new && flags.contains(OFlags::TRUNC) {
            fs::ftruncate(self.file(entry.nodeid, Purpose::Write)?, 0)?;
        }
        let opened = self.open_file(
            entry.nodeid,
            OpenIn {
                flags: request.flags,
                fuse_flags: 0,
            },
        )?;
        Ok([reply(entry)?, reply(opened)?].concat())
    }

    pub(crate) fn make_node(&mut self, folder: u64, request: MknodIn, name: Name<'_>) -> Reply {
        self.make(
            folder,
            name,
            FileType::from_raw_mode(request.mode),
            request.mode,
        )?;
        reply(self.look_up(folder, name)?)
    }

    pub(crate) fn make_folder(&mut self, folder: u64, request: MkdirIn, name: Name<'_>) -> Reply {
        self.make(folder, name, FileType::Directory, request.mode)?;
        reply(self.look_up(folder, name)?)
    }

    pub(crate) fn make_link(&mut self, folder: u64, name: Name<'_>, target: &[u8]) -> Reply {
        fs::symlinkat(target, self.pin(folder)?, name.bytes())?;
        reply(self.look_up(folder, name)?)
    }

    pub(crate) fn make_hard_link(&mut self, folder: u64, request: LinkIn, name: Name<'_>) -> Reply {
        let old = self.pin(request.oldnodeid)?;
        let mode = fs::fstat(&old)?.st_mode;
        let kind = FileType::from_raw_mode(mode);
        if mode & SET_ID != 0 || kind.is_block_device() || kind.is_char_device() {
            return Err(Errno::PERM);
        }
        fs::linkat(
            CWD,
            path_of(&old),
            self.pin(folder)?,
            name.bytes(),
            AtFlags::SYMLINK_FOLLOW,
        )?;
        reply(self.look_up(folder, name)?)
    }

    pub(crate) fn remove(&mut self, folder: u64, name: Name<'_>, is_folder: bool) -> Reply {
        self.hold_if_open(folder, name);
        let flags = if is_folder {
            AtFlags::REMOVEDIR
        } else {
            AtFlags::empty()
        };
        fs::unlinkat(self.pin(folder)?, name.bytes(), flags)?;
        self.nodes.put(folder, name, None);
        Ok(Vec::new())
    }

    pub(crate) fn rename(
        &mut self,
        from: (u64, Name<'_>),
        to: (u64, Name<'_>),
        flags: u32,
    ) -> Reply {
        let flags = RenameFlags::from_bits_retain(flags);
        // The remaining flag leaves a device node behind.
        if !(RenameFlags::NOREPLACE | RenameFlags::EXCHANGE).contains(flags) {
            return Err(Errno::INVAL);
        }
        self.hold_if_open(to.0, to.1);
        fs::renameat_with(
            self.pin(from.0)?,
            from.1.bytes(),
            self.pin(to.0)?,
            to.1.bytes(),
            flags,
        )?;
        let moved = self.nodes.put(from.0, from.1, None);
        let displaced = self.nodes.put(to.0, to.1, moved);
        if flags.contains(RenameFlags::EXCHANGE) && displaced.is_some() {
            self.nodes.put(from.0, from.1, displaced);
        }
        Ok(Vec::new())
    }

    pub(crate) fn pin(&self, node: u64) -> Result<Arc<OwnedFd>, Errno> {
        self.host.pin(&self.nodes, node)
    }

    fn make(&self, folder: u64, name: Name<'_>, kind: FileType, mode: u32) -> Result<(), Errno> {
        let folder = self.pin(folder)?;
        match kind {
            FileType::Directory => fs::mkdirat(&folder, name.bytes(), safe_mode(mode))?,
            FileType::RegularFile | FileType::Fifo | FileType::Socket => {
                fs::mknodat(&folder, name.bytes(), kind, safe_mode(mode), 0)?;
            }
            _ => return Err(Errno::PERM),
        }
        // The guest has applied its own umask, so ours is undone, where the filesystem has modes.
        let _ = set_mode(&pin_beneath(&folder, name.bytes())?, mode);
        Ok(())
    }

    /// An open file that is about to lose its name cannot be opened again later.
    fn hold_if_open(&mut self, folder: u64, name: Name<'_>) {
        if let Some(node) = self.nodes.at(folder, name)
            && self.nodes.count_opens(node, 0).is_ok_and(|opens| opens > 0)
        {
            // If this fails, so will the guest's next use of the file.
            let _ = self.file(node, Purpose::Read);
        }
    }
}
