//! How scripts get from files to text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rigline_report::{Diagnostic, Location, Source};

use crate::limits;

/// Gives the parser its files.
pub trait Loader {
    /// The bytes of a script.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// One name for all the paths of a file, by which an include cycle is recognized.
    fn identify(&self, path: &Path) -> io::Result<PathBuf>;
}

/// Loads scripts from the file system.
#[derive(Debug, Clone, Copy)]
pub struct Disk;

impl Loader for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // One byte past the limit is enough for the parser to refuse the file.
        let mut file = File::open(path)?.take(limits::SCRIPT_BYTES as u64 + 1);
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn identify(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }
}

/// The text of a file, without its byte order mark.
pub fn decode(path: &Path, mut bytes: Vec<u8>) -> Result<Source, Diagnostic> {
    let (path, mark) = (path.display().to_string(), "\u{feff}".as_bytes());
    if bytes.starts_with(mark) {
        bytes.drain(..mark.len());
    }
    let error = match String::from_utf8(bytes) {
        Ok(text) => return Ok(Source::new(path, text)),
        Err(error) => error,
    };
    let (valid, invalid) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
    let place = Source::new("", String::from_utf8_lossy(valid)).locate(valid.len());
    let message = format!("The byte 0x{:02X} here is not valid UTF-8.", invalid[0]);
    // The line is not quoted, because nothing is known yet about the secrets in it.
    Err(Diagnostic::new("parse-invalid-encoding", message)
        .hint("Save the file as UTF-8.")
        .at(Location::new(path, place.line, place.column)))
}
