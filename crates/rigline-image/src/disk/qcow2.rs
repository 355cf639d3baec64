//! Reads a qcow2 header and checks that what its tables point to is in the file. The layout is in
//! QEMU's `docs/interop/qcow2`.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{DiskFault, Format, require};

pub(super) const MAGIC: &[u8] = b"QFI\xfb";

/// QEMU's limit, in bytes.
pub(super) const MAX_L1_TABLE: u64 = 32 << 20;

const CORRUPT: u64 = 1 << 1;
const EXTERNAL_DATA: u64 = 1 << 2;
const EXTENDED_L2: u64 = 1 << 4;
const COMPRESSED: u64 = 1 << 62;
const OFFSET: u64 = 0x00ff_ffff_ffff_fe00;
const BACKING_FORMAT_EXTENSION: u64 = 0xe279_2aca;

/// Files grow at the end, so the tables that lie last point to the data that lies last.
const L2_TABLES_READ: usize = 16;

pub(super) struct Header {
    pub size: u64,
    pub backing: Option<(PathBuf, Option<Format>)>,
}

pub(super) fn check(file: &File, length: u64) -> Result<Header, DiskFault> {
    let image = Image { file, length };
    let header = image.read(0, 104)?;
    let field = |at: usize, size: usize| number(&header[at..at + size]);
    let (features, extensions) = match field(4, 4) {
        2 => (0, 72),
        3 => (field(72, 8), field(100, 4)),
        version => return Err(DiskFault::OtherFormat(format!("qcow version {version}"))),
    };
    let (cluster_bits, size, l1_bytes) = (field(20, 4), field(24, 8), field(36, 4) * 8);
    if !(9..=21).contains(&cluster_bits) || l1_bytes > MAX_L1_TABLE || field(16, 4) > 1023 {
        return Err(DiskFault::Damaged("its header has impossible sizes"));
    } else if features & CORRUPT != 0 {
        return Err(DiskFault::Damaged("QEMU has marked it as corrupt"));
    } else if features & EXTERNAL_DATA != 0 {
        return Err(DiskFault::Unsupported("keeps its data in another file"));
    } else if field(32, 4) != 0 {
        return Err(DiskFault::Unsupported("is encrypted"));
    } else if size == 0 {
        return Err(DiskFault::Empty);
    }
    require(
        length,
        field(48, 8).saturating_add(field(56, 4) << cluster_bits),
    )?;
    image.check_tables(&image.read(field(40, 8), l1_bytes)?, cluster_bits, features)?;

    if field(8, 8) == 0 || field(16, 4) == 0 {
        return Ok(Header {
            size,
            backing: None,
        });
    }
    let name = image.read(field(8, 8), field(16, 4))?;
    // QEMU takes `json:…`, `nbd:…` and the like for protocols.
    if name.iter().find(|byte| b":/".contains(byte)) == Some(&b':') {
        return Err(DiskFault::Unsupported(
            "has a backing file that is not a plain path",
        ));
    }
    let format = image.backing_format(extensions, field(8, 8).min(1 << cluster_bits))?;
    Ok(Header {
        size,
        backing: Some((OsString::from_vec(name).into(), format)),
    })
}

struct Image<'a> {
    file: &'a File,
    length: u64,
}

impl Image<'_> {
    fn check_tables(&self, l1: &[u8], cluster_bits: u64, features: u64) -> Result<(), DiskFault> {
        let mut tables: Vec<u64> = l1.chunks(8).map(|entry| number(entry) & OFFSET).collect();
        tables.retain(|&offset| offset != 0);
        tables.sort_unstable();
        let entry_size = if features & EXTENDED_L2 == 0 { 8 } else { 16 };
        let compressed_offset = (1 << (70 - cluster_bits)) - 1;
        for &table in tables.iter().rev().take(L2_TABLES_READ) {
            for entry in self.read(table, 1 << cluster_bits)?.chunks(entry_size) {
                // QEMU itself may leave the last cluster short, so only its start must be there.
                let start = match number(&entry[..8]) {
                    entry if entry & COMPRESSED != 0 => entry & compressed_offset,
                    reads_as_zeros if reads_as_zeros & 1 != 0 => 0,
                    entry => entry & OFFSET,
                };
                require(self.length, start + 1)?;
            }
        }
        Ok(())
    }

    fn backing_format(&self, mut at: u64, end: u64) -> Result<Option<Format>, DiskFault> {
        while at + 8 <= end {
            let extension = self.read(at, 8)?;
            let size = number(&extension[4..]);
            match number(&extension[..4]) {
                0 => break,
                BACKING_FORMAT_EXTENSION => {
                    return match &self.read(at + 8, size.min(16))?[..] {
                        b"raw" => Ok(Some(Format::Raw)),
                        b"qcow2" => Ok(Some(Format::Qcow2)),
                        _ => Err(DiskFault::Unsupported(
                            "has a backing file in another format",
                        )),
                    };
                }
                _ => at += 8 + size.next_multiple_of(8),
            }
        }
        Ok(None)
    }

    fn read(&self, at: u64, size: u64) -> Result<Vec<u8>, DiskFault> {
        require(self.length, at.saturating_add(size))?;
        let mut bytes = vec![0; size as usize];
        self.file.read_exact_at(&mut bytes, at)?;
        Ok(bytes)
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}
