//! Requests about open files and folders.

use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use fuse_backend_rs::abi::fuse_abi::{
    Dirent, FallocateIn, FsyncIn, OpenIn, OpenOut, ReadIn, WRITE_CACHE, WriteIn, WriteOut,
};
use rustix::fs::{self, FallocateFlags, OFlags, RawDir, SeekFrom};
use rustix::io::{self, Errno, ReadWriteFlags};

use crate::host::Purpose;
use crate::wire::{Reply, reply};
use crate::{MAX_DATA, Share};

impl Share {
    /// The reply does not ask the guest to keep its page cache, so each open reads afresh.
    pub(crate) fn open_file(&mut self, node: u64, request: OpenIn) -> Result<OpenOut, Errno> {
        let writes =
            OFlags::from_bits_retain(request.flags).intersects(OFlags::WRONLY | OFlags::RDWR);
        let purpose = if writes {
            Purpose::Write
        } else {
            Purpose::Read
        };
        self.file(node, purpose)?;
        self.nodes.count_opens(node, 1)?;
        Ok(OpenOut {
            fh: purpose as u64,
            ..OpenOut::default()
        })
    }

    pub(crate) fn release(&mut self, node: u64) -> Reply {
        if self.nodes.count_opens(node, -1)? == 0 {
            self.host.close(node);
        }
        Ok(Vec::new())
    }

    pub(crate) fn read(&mut self, node: u64, request: ReadIn) -> Reply {
        if request.size > MAX_DATA {
            return Err(Errno::INVAL);
        }
        let file = self.file(node, request.fh.into())?;
        let (mut bytes, mut filled) = (vec![0; request.size as usize], 0);
        // The guest takes a short reply for the end of the file.
        while filled < bytes.len() {
            match io::pread(
                &file,
                &mut bytes[filled..],
                request.offset.saturating_add(filled as u64),
            )? {
                0 => break,
                count => filled += count,
            }
        }
        bytes.truncate(filled);
        Ok(bytes)
    }

    pub(crate) fn write(&mut self, node: u64, request: WriteIn, bytes: &[u8]) -> Reply {
        if bytes.len() != request.size as usize || i64::try_from(request.offset).is_err() {
            return Err(Errno::INVAL);
        }
        // Only the host knows where the end is when several guests append.
        let appends = OFlags::from_bits_retain(request.flags).contains(OFlags::APPEND)
            && request.fuse_flags & WRITE_CACHE == 0;
        let flags = if appends {
            ReadWriteFlags::APPEND
        } else {
            ReadWriteFlags::empty()
        };
        let file = self.file(node, Purpose::Write)?;
        let count = io::pwritev2(file, &[IoSlice::new(bytes)], request.offset, flags)?;
        reply(WriteOut {
            size: count as u32,
            padding: 0,
        })
    }

    pub(crate) fn allocate(&mut self, node: u64, request: FallocateIn) -> Reply {
        let flags = FallocateFlags::from_bits_retain(request.mode);
        fs::fallocate(
            self.file(node, Purpose::Write)?,
            flags,
            request.offset,
            request.length,
        )?;
        Ok(Vec::new())
    }

    pub(crate) fn sync(&mut self, node: u64, request: FsyncIn) -> Reply {
        fs::fsync(self.file(node, request.fh.into())?)?;
        Ok(Vec::new())
    }

    /// Offsets are the host filesystem's own, so a listing needs no memory here.
    pub(crate) fn list(&mut self, node: u64, request: ReadIn) -> Reply {
        self.note_read(node, b"");
        // The folder may have been moved away or replaced on the host since it was opened.
        if request.offset == 0 || self.pin(node).is_err() {
            self.host.close(node);
        }
        let folder = self.file(node, Purpose::Read)?;
        fs::seek(&folder, SeekFrom::Start(request.offset))?;
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (mut entries, mut listing) = (RawDir::new(&folder, &mut buffer), Vec::new());
        while let Some(entry) = entries.next().transpose()? {
            let name = entry.file_name().to_bytes();
            let end = (listing.len() + size_of::<Dirent>() + name.len()).next_multiple_of(8);
            if end > request.size.min(MAX_DATA) as usize {
                break;
            }
            listing.extend(reply(Dirent {
                ino: entry.ino(),
                off: entry.next_entry_cookie(),
                namelen: name.len() as u32,
                // An unknown type has all four bits set, and is 0 on the wire.
                type_: (entry.file_type().as_raw_mode() >> 12) % 15,
            })?);
            listing.extend(name);
            listing.resize(end, 0);
        }
        Ok(listing)
    }

    pub(crate) fn file(&mut self, node: u64, purpose: Purpose) -> Result<Arc<OwnedFd>, Errno> {
        if purpose == Purpose::Write {
            self.require_writable()?;
        }
        self.host.file(&self.nodes, node, purpose)
    }
}
