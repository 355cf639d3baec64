//! Writes owners, modes and times into the inode tables of a fresh ext4 image.
//!
//! The offsets are those of the kernel's `Documentation/filesystems/ext4`. `debugfs` could do the
//! same, but only by path, and its command language cannot spell every path.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::tree::{Node, NodeId, ROOT, Tree};

const BLOCK: u64 = 4096;
const INODE: usize = 256;
const DESCRIPTOR: u64 = 32;
const ROOT_INODE: u32 = 2;
const FIRST_ORDINARY_INODE: u32 = 11;

pub(super) struct Inodes {
    image: File,
    groups: u32,
    per_group: u32,
}

impl Inodes {
    pub fn open(path: &Path) -> io::Result<Self> {
        let image = File::options().read(true).write(true).open(path)?;
        let mut superblock = [0; 0x2c];
        image.read_exact_at(&mut superblock, 1024)?;
        let per_group = word(&superblock, 0x28);
        Ok(Self {
            image,
            groups: word(&superblock, 0) / per_group.max(1),
            per_group,
        })
    }

    /// Gives each inode the facts of the node that its time names, and returns the inode numbers.
    pub fn restore(&self, tree: &Tree) -> io::Result<HashMap<NodeId, u32>> {
        let mut numbers = HashMap::new();
        for group in 0..self.groups {
            let mut descriptor = [0; DESCRIPTOR as usize];
            self.image
                .read_exact_at(&mut descriptor, BLOCK + u64::from(group) * DESCRIPTOR)?;
            let start = u64::from(word(&descriptor, 0x8)) * BLOCK;
            let unused_at_end = word(&descriptor, 0x1c) & 0xffff;
            let mut table = vec![0; self.per_group.saturating_sub(unused_at_end) as usize * INODE];
            self.image.read_exact_at(&mut table, start)?;
            for (number, inode) in (group * self.per_group + 1..).zip(table.chunks_mut(INODE)) {
                let id = match number {
                    ROOT_INODE => ROOT,
                    FIRST_ORDINARY_INODE.. if word(inode, 0x10) != 0 => word(inode, 0x10) as usize,
                    _ => continue,
                };
                // Only `lost+found` can be without a node.
                if let Some(node) = tree.nodes.get(id) {
                    describe(node, inode);
                    numbers.insert(id, number);
                }
            }
            self.image.write_all_at(&table, start)?;
        }
        Ok(numbers)
    }
}

fn describe(node: &Node, inode: &mut [u8]) {
    let mut put = |at: usize, bytes: &[u8]| inode[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &node.raw_mode().to_le_bytes()[..2]);
    for (id, low, high) in [(node.facts.uid, 0x2, 0x78), (node.facts.gid, 0x18, 0x7a)] {
        put(low, &id.to_le_bytes()[..2]);
        put(high, &id.to_le_bytes()[2..]);
    }
    // A time is 32 signed bits, and a second word with the nanoseconds and two more bits.
    let (seconds, nanoseconds) = node.facts.modified;
    let seconds = seconds.clamp(i32::MIN.into(), (3 << 32) + i64::from(i32::MAX));
    let extra = nanoseconds << 2 | ((seconds - i64::from(seconds as i32)) >> 32) as u32;
    for (low, high) in [(0x8, 0x8c), (0xc, 0x84), (0x10, 0x88)] {
        put(low, &seconds.to_le_bytes()[..4]);
        put(high, &extra.to_le_bytes());
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]))
}
