use std::io;
use std::path::{Path, PathBuf};

use rigline_wait::Stop;

use crate::{ContainerFault, DiskFault};

/// Why an image could not be read or made.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "cannot unpack {name}: {cause}; it must be a whole tar archive, plain or compressed with gzip, xz or zstd"
    )]
    Archive { name: String, cause: io::Error },
    #[error(
        "refused the entry {path:?}, which {reason}; make the archive or folder again without it"
    )]
    Entry { path: PathBuf, reason: &'static str },
    #[error("{} holds no files; give the folder or tarball of a root filesystem", .0.display())]
    EmptyRoot(PathBuf),
    #[error("the disk image {} {fault}", path.display())]
    Disk { path: PathBuf, fault: DiskFault },
    #[error(transparent)]
    Container(#[from] ContainerFault),
    #[error("cannot run {program}: {cause}; install the package e2fsprogs")]
    NoTool {
        program: &'static str,
        cause: io::Error,
    },
    #[error("{program} could not make the root disk: {output}")]
    Tool {
        program: &'static str,
        output: String,
    },
    #[error(
        "found no UEFI firmware; install the package ovmf (Debian, Ubuntu, Alpine) or edk2-ovmf (Fedora, Arch)"
    )]
    NoOvmf,
    #[error(transparent)]
    Stopped(#[from] Stop),
}

impl Error {
    /// Whether the host ran out of space or quota, so that freeing some may help.
    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Write { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
    }

    pub(crate) fn reading<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Self + '_ {
        |cause| Self::Read {
            path: path.into(),
            cause: cause.into(),
        }
    }

    pub(crate) fn writing<E: Into<io::Error>>(path: &Path) -> impl Fn(E) -> Self + '_ {
        |cause| Self::Write {
            path: path.into(),
            cause: cause.into(),
        }
    }

    pub(crate) fn unpacking(name: &str) -> impl Fn(io::Error) -> Self + '_ {
        |cause| Self::Archive {
            name: name.into(),
            cause,
        }
    }

    pub(crate) fn entry(path: &Path, reason: &'static str) -> Self {
        Self::Entry {
            path: path.into(),
            reason,
        }
    }
}
