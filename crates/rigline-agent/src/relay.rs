//! Mounts a folder of the host's, and relays its FUSE messages.
//!
//! It is a process of its own on a port of its own, because the agent's one thread would deadlock
//! as soon as it touched the folder itself.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use rigline_protocol::CHUNK;
use rustix::mount::{MountFlags, mount};

use crate::guest;

/// Mounts `folder`, and then goes into the background. `options` are FUSE's, and `ro`.
pub fn relay_share(port: &str, folder: &Path, options: &str) -> io::Result<()> {
    let port = guest::open_port(port)?;
    let fuse = File::options().read(true).write(true).open("/dev/fuse")?;
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV;
    flags.set(
        MountFlags::RDONLY,
        options.split(',').any(|option| option == "ro"),
    );
    let options = CString::new(format!("fd={},{options}", fuse.as_raw_fd()))?;
    fs::create_dir_all(folder)?;
    mount("rigline", folder, "fuse", flags, &*options)?;
    // SAFETY: this process has one thread, so its child may do anything.
    if unsafe { libc::daemon(0, 0) } != 0 {
        return Err(io::Error::last_os_error());
    }

    let (replies, kernel) = (port.try_clone()?, fuse.try_clone()?);
    std::thread::spawn(move || pass_replies(replies, &kernel));
    let mut request = vec![0; CHUNK];
    loop {
        match (&fuse).read(&mut request) {
            Ok(length) => (&port).write_all(&request[..length])?,
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => return Ok(()),
            // The request was withdrawn, or the read interrupted.
            Err(_) => {}
        }
    }
}

/// The kernel takes each reply in one write. A reply starts with its own length.
fn pass_replies(port: File, mut kernel: &File) -> io::Result<()> {
    let mut port = BufReader::new(port);
    let mut reply = vec![0; CHUNK];
    loop {
        let mut length = [0; 4];
        port.read_exact(&mut length)?;
        reply[..4].copy_from_slice(&length);
        let length = (u32::from_le_bytes(length) as usize).clamp(4, CHUNK);
        port.read_exact(&mut reply[4..length])?;
        // It fails only if whoever asked has been interrupted meanwhile.
        let _ = kernel.write(&reply[..length]);
    }
}
