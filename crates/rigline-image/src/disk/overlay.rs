//! An empty qcow2 image, in clusters of 64 KiB:
//!
//! ```text
//! | header | reference count table | reference counts | L1 table, all holes … |
//! ```

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::qcow2::{MAGIC, MAX_L1_TABLE};
use super::raw::SECTOR;

const CLUSTER_BITS: u32 = 16;
const CLUSTER: u64 = 1 << CLUSTER_BITS;
const BYTES_PER_L1_ENTRY: u64 = CLUSTER / 8 * CLUSTER;

/// Makes the empty `file` a qcow2 image of `size` bytes, with three small writes.
///
/// It names no backing file: give QEMU one with the `backing` option.
pub fn write_overlay(file: &File, size: u64) -> io::Result<()> {
    let l1_entries = size.div_ceil(BYTES_PER_L1_ENTRY).max(1);
    if l1_entries * 8 > MAX_L1_TABLE {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "a qcow2 disk holds at most 2 PiB",
        ));
    }
    let clusters = 3 + (l1_entries * 8).div_ceil(CLUSTER);
    let mut header = [0; 104];
    let mut put = |at: usize, bytes: &[u8]| header[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, MAGIC);
    put(4, &3u32.to_be_bytes()); // Version.
    put(20, &CLUSTER_BITS.to_be_bytes());
    put(24, &size.next_multiple_of(SECTOR).to_be_bytes());
    put(36, &(l1_entries as u32).to_be_bytes());
    put(40, &(3 * CLUSTER).to_be_bytes()); // Where the L1 table is.
    put(48, &CLUSTER.to_be_bytes()); // Where the reference count table is,
    put(56, &1u32.to_be_bytes()); // and its length in clusters.
    put(96, &4u32.to_be_bytes()); // A reference count has 2⁴ bits.
    put(100, &104u32.to_be_bytes()); // The header's length.

    file.set_len(clusters * CLUSTER)?;
    file.write_all_at(&header, 0)?;
    file.write_all_at(&(2 * CLUSTER).to_be_bytes(), CLUSTER)?;
    file.write_all_at(&1u16.to_be_bytes().repeat(clusters as usize), 2 * CLUSTER)
}
