//! Requests about modes, sizes and times.

use fuse_backend_rs::abi::fuse_abi::{
    AccessIn, Attr, AttrOut, Kstatfs, ROOT_ID, SetattrIn, SetattrValid,
};
use rustix::fs::{self, AtFlags, CWD, FileType, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use rustix::io::Errno;

use crate::host::{Purpose, path_of, set_mode};
use crate::wire::{Reply, reply};
use crate::{MAX_DATA, Share};

/// Spares the guest a request for each folder of each path.
const FOLDER_LIFETIME_NANOSECONDS: u32 = 100_000_000;

impl Share {
    pub(crate) fn get_attributes(&self, node: u64) -> Reply {
        reply(describe(&fs::fstat(self.pin(node)?)?))
    }

    pub(crate) fn set_attributes(&mut self, node: u64, request: SetattrIn) -> Reply {
        let asks = |what| SetattrValid::from_bits_truncate(request.valid).intersects(what);
        let pinned = self.pin(node)?;
        if asks(SetattrValid::SIZE) {
            let cut = fs::ftruncate(self.file(node, Purpose::Write)?, request.size);
            // A program that is open for writing cannot be run on the host.
            if self.nodes.count_opens(node, 0)? == 0 {
                self.host.close(node);
            }
            cut?;
        }
        if asks(SetattrValid::MODE) {
            set_mode(&pinned, request.mode)?;
        }
        let time = |given, now, seconds: u64, nanoseconds: u32| Timespec {
            tv_sec: seconds.cast_signed(),
            tv_nsec: match (asks(now), asks(given)) {
                (true, _) => UTIME_NOW,
                (false, true) => nanoseconds.into(),
                (false, false) => UTIME_OMIT,
            },
        };
        let times = Timestamps {
            last_access: time(
                SetattrValid::ATIME,
                SetattrValid::ATIME_NOW,
                request.atime,
                request.atimensec,
            ),
            last_modification: time(
                SetattrValid::MTIME,
                SetattrValid::MTIME_NOW,
                request.mtime,
                request.mtimensec,
            ),
        };
        fs::utimensat(CWD, path_of(&pinned), &times, AtFlags::empty())?;
        reply(describe(&fs::fstat(pinned)?))
    }

    /// Answers as for root, who may do all but run what nobody may.
    pub(crate) fn check_access(&self, node: u64, request: AccessIn) -> Reply {
        let asked = fs::Access::from_bits_retain(request.mask as _);
        let mode = fs::fstat(self.pin(node)?)?.st_mode;
        if asked.contains(fs::Access::WRITE_OK) {
            self.require_writable()?;
        }
        if asked.contains(fs::Access::EXEC_OK) && mode & 0o111 == 0 {
            return Err(Errno::ACCESS);
        }
        Ok(Vec::new())
    }

    pub(crate) fn measure(&self) -> Reply {
        let host = fs::fstatvfs(self.pin(ROOT_ID)?)?;
        reply(Kstatfs {
            blocks: host.f_blocks,
            bfree: host.f_bfree,
            bavail: host.f_bavail,
            files: host.f_files,
            ffree: host.f_ffree,
            bsize: host.f_bsize as u32,
            frsize: host.f_frsize as u32,
            namelen: host.f_namemax as u32,
            ..Kstatfs::default()
        })
    }
}

pub(crate) fn describe(stat: &Stat) -> AttrOut {
    let is_folder = FileType::from_raw_mode(stat.st_mode).is_dir();
    AttrOut {
        attr_valid_nsec: if is_folder {
            FOLDER_LIFETIME_NANOSECONDS
        } else {
            0
        },
        attr: Attr {
            ino: stat.st_ino,
            size: stat.st_size as u64,
            blocks: stat.st_blocks as u64,
            atime: stat.st_atime as u64,
            mtime: stat.st_mtime as u64,
            ctime: stat.st_ctime as u64,
            atimensec: stat.st_atime_nsec as u32,
            mtimensec: stat.st_mtime_nsec as u32,
            ctimensec: stat.st_ctime_nsec as u32,
            mode: stat.st_mode,
            nlink: stat.st_nlink as u32,
            blksize: MAX_DATA,
            ..Attr::default()
        },
        ..AttrOut::default()
    }
}
