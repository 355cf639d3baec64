//! A user's disk image: what it is, and whether it is whole.

mod overlay;
mod qcow2;
mod raw;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::{Error, stream};
pub use overlay::write_overlay;

const MAX_CHAIN: usize = 32;

/// A disk image that is fit to boot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Disk {
    /// The size that a guest sees, in bytes.
    pub size: u64,
    /// The image, then each backing file in turn. Give QEMU all of them with their formats, and
    /// `backing=null` on the last if it is qcow2, so that it neither probes nor follows a header.
    pub chain: Vec<Layer>,
}

/// One file of a disk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layer {
    /// An absolute path without links.
    pub path: PathBuf,
    /// How to read it.
    pub format: Format,
}

/// The disk formats that rigline boots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The guest's bytes as they are.
    Raw,
    /// QEMU's own.
    Qcow2,
}

impl Format {
    /// QEMU's name for the driver.
    pub fn driver(self) -> &'static str {
        match self {
            Self::Raw => "raw",
            Self::Qcow2 => "qcow2",
        }
    }

    fn named_by(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "raw" => Some(Self::Raw),
            "qcow2" | "qcow" => Some(Self::Qcow2),
            _ => None,
        }
    }
}

/// What is wrong with a disk image.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum DiskFault {
    #[error("does not exist; check the path")]
    Missing,
    #[error("is a backing file of {} and does not exist; put it back, or use `qemu-img rebase`", .0.display())]
    MissingBacking(PathBuf),
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is not a regular file; for a folder, use rootfs=")]
    NotAFile,
    #[error("is empty; download or build it again")]
    Empty,
    #[error(
        "is truncated: it has {length} bytes and needs at least {needed}; download or copy it again"
    )]
    Truncated { length: u64, needed: u64 },
    #[error("is damaged: {0}; try `qemu-img check`, or download it again")]
    Damaged(&'static str),
    #[error("is in the {0} format; convert it with `qemu-img convert -O qcow2 OLD NEW.qcow2`")]
    OtherFormat(String),
    #[error("is compressed; unpack it with `{0} -d`, or use rootfs= if it is a tarball")]
    Compressed(&'static str),
    #[error("is an ISO image; boot it with cdrom=")]
    Iso,
    #[error("is a tar archive; boot it with rootfs= or container=")]
    Tarball,
    #[error(
        "is neither qcow2 nor a whole raw disk; if it is raw, give it a name that ends in .raw"
    )]
    Unknown,
    #[error(
        "{0}; make a plain copy with `qemu-img convert -O qcow2 OLD NEW.qcow2` if you trust it"
    )]
    Unsupported(&'static str),
    #[error(
        "starts with a qcow2 header that names the file {0:?}, as a raw disk could after a guest wrote to it; give it a name that ends in .raw or .qcow2 to say which it is"
    )]
    Ambiguous(PathBuf),
}

impl Disk {
    /// Looks at an image and its backing files, reading only headers and tables.
    ///
    /// A guest can write any header into a raw disk. So a file named `.raw`, or declared raw by the
    /// image above it, is raw whatever it holds, and a backing file is followed only from an image
    /// that is named or declared to be qcow2. External data files are refused.
    pub fn inspect(path: &Path) -> Result<Self, Error> {
        let mut disk = Self {
            size: 0,
            chain: Vec::new(),
        };
        let mut next = Some((path.to_owned(), None));
        while let Some((path, declared)) = next {
            next = disk
                .add(&path, declared)
                .map_err(|fault| Error::Disk { path, fault })?;
        }
        Ok(disk)
    }

    /// Returns the backing file and its declared format.
    fn add(
        &mut self,
        path: &Path,
        declared: Option<Format>,
    ) -> Result<Option<(PathBuf, Option<Format>)>, DiskFault> {
        let real =
            path.canonicalize()
                .map_err(|error| match (error.kind(), self.chain.last()) {
                    (io::ErrorKind::NotFound, None) => DiskFault::Missing,
                    (io::ErrorKind::NotFound, Some(above)) => {
                        DiskFault::MissingBacking(above.path.clone())
                    }
                    _ => error.into(),
                })?;
        if self.chain.len() == MAX_CHAIN {
            return Err(DiskFault::Damaged(
                "its chain of backing files loops or is too long",
            ));
        }
        let length = match real.metadata()? {
            facts if !facts.is_file() => return Err(DiskFault::NotAFile),
            facts if facts.len() == 0 => return Err(DiskFault::Empty),
            facts => facts.len(),
        };
        let file = File::open(&real)?;
        let head = stream::read_up_to(&file, raw::HEAD)?;
        let known = declared
            .or(Format::named_by(path))
            .or(Format::named_by(&real));
        let (format, size, backing) =
            if known != Some(Format::Raw) && head.starts_with(qcow2::MAGIC) {
                let header = qcow2::check(&file, length)?;
                (Format::Qcow2, header.size, header.backing)
            } else {
                if known != Some(Format::Raw) {
                    raw::recognise(&head, length)?;
                }
                if known == Some(Format::Qcow2) {
                    return Err(DiskFault::Unknown);
                }
                // An overlay may be larger than its backing file, and hold the rest itself.
                if self.chain.is_empty() {
                    raw::check_length(&head, length)?;
                }
                (Format::Raw, length.next_multiple_of(raw::SECTOR), None)
            };
        if self.chain.is_empty() {
            self.size = size;
        }
        self.chain.push(Layer { path: real, format });
        match backing {
            Some((name, _)) if known.is_none() => Err(DiskFault::Ambiguous(name)),
            backing => {
                Ok(backing.map(|(name, format)| (path.with_file_name("").join(name), format)))
            }
        }
    }
}

fn require(length: u64, needed: u64) -> Result<(), DiskFault> {
    if length < needed {
        return Err(DiskFault::Truncated { length, needed });
    }
    Ok(())
}
