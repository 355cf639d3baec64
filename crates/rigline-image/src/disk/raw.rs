//! Tells raw disks from the other things that people mistake for them.

use super::{DiskFault, require};
use crate::stream::Compression;

pub(super) const SECTOR: u64 = 512;

/// Enough to reach an ISO's first volume descriptor.
pub(super) const HEAD: u64 = 0x8800;

const OTHER_FORMATS: [(usize, &[u8], &str); 7] = [
    (0, b"KDMV", "VMDK"),
    (0, b"# Disk DescriptorFile", "VMDK"),
    (0x40, b"\x7f\x10\xda\xbe", "VDI"),
    (0, b"vhdxfile", "VHDX"),
    (0, b"conectix", "VHD"),
    (0, b"QED\0", "QED"),
    (0, b"WithouFreSpacExt", "Parallels"),
];

/// Fails unless the file could well be a raw disk.
pub(super) fn recognise(head: &[u8], length: u64) -> Result<(), DiskFault> {
    let has = |at: usize, magic: &[u8]| has(head, at, magic);
    if let Some((.., name)) = OTHER_FORMATS.iter().find(|(at, magic, _)| has(*at, magic)) {
        Err(DiskFault::OtherFormat((*name).into()))
    } else if let Some(compression) = Compression::of(head) {
        Err(DiskFault::Compressed(compression.program()))
    } else if has(0, b"BZh") {
        Err(DiskFault::Compressed("bzip2"))
    } else if has(0x8001, b"CD001") {
        Err(DiskFault::Iso)
    } else if has(257, b"ustar") {
        Err(DiskFault::Tarball)
    } else if has(510, b"\x55\xaa") || length.is_multiple_of(SECTOR) {
        Ok(())
    } else {
        Err(DiskFault::Unknown)
    }
}

/// Fails if a partition table describes more than there is.
pub(super) fn check_length(head: &[u8], length: u64) -> Result<(), DiskFault> {
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    let sectors = if let Some(last) = head.get(544..552).filter(|_| has(head, 512, b"EFI PART")) {
        number(last).saturating_add(1)
    } else if has(head, 510, b"\x55\xaa") && head.len() as u64 == HEAD {
        // A lone boot sector may have code where the table would be.
        let partitions = head[446..510].chunks(16);
        let is_table = partitions.clone().all(|partition| partition[0] & 0x7f == 0);
        let used = partitions.filter(|partition| is_table && ![0, 0xee].contains(&partition[4]));
        used.map(|partition| number(&partition[8..12]) + number(&partition[12..]))
            .max()
            .unwrap_or(0)
    } else {
        0
    };
    require(length, sectors.saturating_mul(SECTOR))
}

fn has(head: &[u8], at: usize, magic: &[u8]) -> bool {
    head.get(at..at + magic.len()) == Some(magic)
}
