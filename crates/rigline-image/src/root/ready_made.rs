//! A root that already is an ext4 filesystem, and only needs looking into.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use ext4_view::Ext4;

use super::Root;
use crate::Error;

const MAGIC: [u8; 2] = [0x53, 0xef];
const MAGIC_AT: usize = 1080;

/// What booting `source` depends on, if it is an ext4 filesystem with no partition table.
pub fn inspect_root(source: &Path) -> Result<Option<Root>, Error> {
    let mut start = [0; MAGIC_AT + MAGIC.len()];
    let read = File::open(source).and_then(|file| file.read_exact_at(&mut start, 0));
    // An archive may have the magic number by chance, but does not start with a zero.
    if read.is_err() || start[MAGIC_AT..] != MAGIC || start[0] != 0 {
        return Ok(None);
    }
    let unreadable = |cause| Error::reading(source)(std::io::Error::other(cause));
    let filesystem = Ext4::load_from_path(source).map_err(unreadable)?;
    let program_name = |path: &str| {
        let real = filesystem.canonicalize(path).ok()?;
        let facts = filesystem.metadata(&real).ok()?;
        let is_program = facts.file_type().is_regular_file() && facts.mode() & 0o111 != 0;
        let real = real.display().to_string();
        is_program.then(|| real.rsplit('/').next().unwrap_or_default().to_owned())
    };
    let has_inittab = filesystem.exists("/etc/inittab").unwrap_or(false);
    Ok(Some(Root::of(program_name, has_inittab)))
}
