use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rigline_protocol::{Failure, Item};
use walkdir::{DirEntry, WalkDir};

/// Reads a file or folder, one bounded step at a time. A link is followed only if it is the source.
pub struct TreeReader {
    source: PathBuf,
    walk: walkdir::IntoIter,
    open: Option<(PathBuf, File)>,
}

impl TreeReader {
    /// A reader of `source`.
    pub fn new(source: &Path) -> Self {
        Self {
            source: source.to_owned(),
            walk: WalkDir::new(source).into_iter(),
            open: None,
        }
    }

    /// Lets `send` read more of the current file, or else moves on to the next item.
    pub fn step(
        &mut self,
        send: impl FnOnce(&mut File) -> io::Result<usize>,
    ) -> Result<Option<Item>, Failure> {
        if let Some((path, file)) = &mut self.open {
            // The end is where reading stops: files in /proc claim to be empty.
            if send(file).map_err(|error| unreadable(path, error))? > 0 {
                return Ok(None);
            }
            self.open = None;
        }
        let item = match self.walk.next() {
            None => Ok(Item::End),
            Some(Ok(entry)) => self
                .describe(&entry)
                .map_err(|e| unreadable(entry.path(), e)),
            Some(Err(error)) => {
                let path = error.path().unwrap_or(&self.source).to_owned();
                let cause = error.into_io_error();
                Err(unreadable(
                    &path,
                    cause.unwrap_or(io::Error::other("it loops")),
                ))
            }
        };
        item.map(Some)
    }

    fn describe(&mut self, entry: &DirEntry) -> io::Result<Item> {
        let (place, is_source) = (entry.path(), entry.depth() == 0);
        let path = place.strip_prefix(&self.source).unwrap_or(place).into();
        let facts = if is_source {
            place.metadata()?
        } else {
            place.symlink_metadata()?
        };
        let mode = facts.mode() & 0o7777;
        if facts.is_dir() {
            Ok(Item::Folder { path, mode })
        } else if facts.is_file() {
            // Some files in /proc, such as kmsg, would block.
            let file = File::options()
                .read(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(place)?;
            self.open = Some((place.to_owned(), file));
            Ok(Item::File { path, mode })
        } else if facts.is_symlink() {
            let target = fs::read_link(place)?.into();
            Ok(Item::Link { path, target })
        } else if is_source {
            Err(io::Error::other("it is neither a file nor a folder"))
        } else {
            Ok(Item::Special { path })
        }
    }
}

fn unreadable(path: &Path, error: io::Error) -> Failure {
    Failure::Read {
        path: path.display().to_string(),
        reason: error.to_string(),
    }
}
