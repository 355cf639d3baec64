//! Folders as FAT file systems.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};
use walkdir::WalkDir;

const FLOPPY_SIZE: u64 = 1440 * 1024;

/// What each file may take beyond its bytes: the largest cluster, and its name.
const OVERHEAD: u64 = 33 * 1024;

/// `int 18h`, which sends the BIOS on to the next drive.
const BOOT_ELSEWHERE: [u8; 2] = [0xcd, 0x18];

pub fn floppy(folder: &Path, label: &str, image: &Path) -> io::Result<()> {
    let geometry = FormatVolumeOptions::new()
        .bytes_per_cluster(512)
        .max_root_dir_entries(224)
        .media(0xf0)
        .sectors_per_track(18)
        .heads(2);
    write(folder, label, FLOPPY_SIZE, geometry, image)
}

/// With no size, the disk has room for the folder and a little more.
pub fn disk(folder: &Path, label: &str, size: Option<u64>, image: &Path) -> io::Result<()> {
    let mut content = 0;
    for found in WalkDir::new(folder).follow_links(true) {
        content += found?.metadata()?.len() + OVERHEAD;
    }
    let roomy = (content + content / 8).next_multiple_of(1 << 20) + (16 << 20);
    write(
        folder,
        label,
        size.unwrap_or(roomy),
        FormatVolumeOptions::new(),
        image,
    )
}

fn write(
    folder: &Path,
    label: &str,
    size: u64,
    options: FormatVolumeOptions,
    image: &Path,
) -> io::Result<()> {
    let file = File::create_new(image)?;
    file.set_len(size)?;
    let mut padded = [b' '; 11];
    (padded.iter_mut().zip(label.bytes())).for_each(|(to, from)| *to = from.to_ascii_uppercase());
    fatfs::format_volume(&file, options.volume_label(padded))?;

    // The sector starts with a short jump to its code.
    let mut jump = [0; 2];
    file.read_exact_at(&mut jump, 0)?;
    file.write_all_at(&BOOT_ELSEWHERE, 2 + u64::from(jump[1]))?;

    let file = File::options().read(true).write(true).open(image)?;
    let volume = FileSystem::new(&file, FsOptions::new())?;
    for found in WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
    {
        let found = found?;
        let inside = found
            .path()
            .strip_prefix(folder)
            .map_err(io::Error::other)?;
        let (root, name) = (volume.root_dir(), inside.to_string_lossy());
        let copied = match found.file_type() {
            kind if kind.is_dir() => root.create_dir(&name).map(drop),
            kind if kind.is_file() => (root.create_file(&name))
                .and_then(|mut copy| io::copy(&mut File::open(found.path())?, &mut copy).map(drop)),
            _ => Err(io::Error::other("it is neither a file nor a folder")),
        };
        copied.map_err(|error| {
            io::Error::other(format!(
                "{name} does not go on {size} bytes of FAT: {error}"
            ))
        })?;
    }
    volume.unmount()
}
