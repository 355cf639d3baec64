use std::io;
use std::path::PathBuf;

use rigline_wait::Stop;

/// Why the cache could not be used.
#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    /// The folder cannot be made or written.
    #[error(
        "cannot write to the cache in {}: {source}; set RIGLINE_CACHE to a folder that you can write",
        root.display()
    )]
    Unwritable {
        /// The cache's folder.
        root: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The disk has no room.
    #[error(
        "the disk that holds the cache in {} is full; free some space, run `rigline cache prune`, \
         or set RIGLINE_CACHE to a folder on another disk",
        root.display()
    )]
    Full {
        /// The cache's folder.
        root: PathBuf,
    },
    /// Another process was still building the entry.
    #[error("waiting for another run to finish building a cache entry: {0}")]
    Stopped(Stop),
}
