//! Makes a read-only folder writable, with the changes kept in the guest's memory.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};

/// Covers `folder` with an overlay of itself.
pub fn overlay(folder: &Path) -> io::Result<()> {
    let permissions = folder.metadata()?.permissions();
    // Every guest can write here, whatever its root is.
    let changes = tempfile::tempdir_in("/dev")?;
    mount(
        "rigline",
        changes.path(),
        "tmpfs",
        MountFlags::empty(),
        None,
    )?;
    let [upper, work] = ["upper", "work"].map(|name| changes.path().join(name));
    fs::create_dir(&upper).and_then(|()| fs::create_dir(&work))?;
    fs::set_permissions(&upper, permissions)?;
    // By its descriptor, since a comma or colon in its name would split the options.
    let lower = File::open(folder)?;
    let options = format!(
        "lowerdir=/proc/self/fd/{},upperdir={},workdir={}",
        lower.as_raw_fd(),
        upper.display(),
        work.display()
    );
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    let mounted = mount(
        "rigline",
        folder,
        "overlay",
        flags,
        &*CString::new(options)?,
    );
    // The overlay keeps what it needs of it.
    unmount(changes.path(), UnmountFlags::DETACH)?;
    Ok(mounted?)
}
