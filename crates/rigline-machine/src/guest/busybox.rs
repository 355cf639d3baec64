//! The default guest's shell and tools.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use elf::ElfStream;
use elf::abi::PT_INTERP;
use elf::endian::AnyEndian;

use super::packages::Package;

pub(super) const PACKAGE: Package = Package {
    what: "busybox",
    names: &["busybox-static"],
    dependencies: &[],
    file_prefix: "busybox",
    remedy: "install a static busybox, or name one in RIGLINE_BUSYBOX",
};

pub(super) fn on_host() -> Option<PathBuf> {
    let candidates = ["/bin/busybox", "/bin/busybox.static", "/sbin/busybox"];
    (candidates.into_iter().map(PathBuf::from)).find(|path| check(path).is_ok())
}

/// The guest has no shared libraries.
pub(super) fn check(path: &Path) -> io::Result<()> {
    let program = ElfStream::<AnyEndian, _>::open_stream(File::open(path)?);
    let program = program.map_err(|_| io::Error::other("it is not a Linux program"))?;
    if program
        .segments()
        .iter()
        .any(|part| part.p_type == PT_INTERP)
    {
        return Err(io::Error::other("it is not linked statically"));
    }
    Ok(())
}

/// The names that this busybox answers to.
pub(super) fn applets(path: &Path) -> io::Result<Vec<String>> {
    use std::os::unix::process::CommandExt;
    let mut list = Command::new(std::path::absolute(path)?);
    let listed = list.arg0("busybox").arg("--list").output()?.stdout;
    let names = String::from_utf8_lossy(&listed);
    Ok(names.lines().map(str::to_owned).collect())
}
