//! How files get to this crate.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rigline_report::{Diagnostic, Location, Source};

use crate::limits;
use crate::problems::exceeded;

/// What a lab file is called. In a folder that has both, the first counts.
pub const FILE_NAMES: [&str; 2] = ["rigline.wcl", "vmlab.wcl"];

/// Gives this crate its files. A map from paths to texts is one.
pub trait Loader {
    /// The bytes of a file.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The files that hold the user's own profiles. Later ones win.
    fn profile_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Loads from the file system, with profiles from `vmlab/profiles` and `rigline/profiles` in the
/// user's configuration folder.
#[derive(Debug, Clone, Copy)]
pub struct Disk;

/// The lab file in `folder`, which should be absolute, or in the nearest folder above it.
pub fn find(folder: &Path, loader: &dyn Loader) -> Option<PathBuf> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let mut paths =
        (folder.ancestors()).flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
    // A file that cannot be read is found, so that checking it says why.
    paths.find(|path| {
        !matches!(
            loader.read(path).map_err(|e| e.kind()),
            Err(NotFound | NotADirectory)
        )
    })
}

impl Loader for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?
            .take(limits::FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn profile_files(&self) -> Vec<PathBuf> {
        let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let chosen = chosen.filter(|folder| folder.is_absolute());
        let Some(config) = chosen.or_else(|| Some(std::env::home_dir()?.join(".config"))) else {
            return Vec::new();
        };
        let files_of = |product: &str| {
            let entries = config.join(product).join("profiles").read_dir();
            let paths = entries
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            let mut paths = Vec::from_iter(paths.filter(|p| p.extension() == Some("wcl".as_ref())));
            paths.sort();
            paths
        };
        ["vmlab", "rigline"].map(files_of).concat()
    }
}

impl<T: AsRef<[u8]>> Loader for BTreeMap<PathBuf, T> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self
            .get(path)
            .ok_or(io::ErrorKind::NotFound)?
            .as_ref()
            .into())
    }

    fn profile_files(&self) -> Vec<PathBuf> {
        let is_profile = |path: &&PathBuf| path.parent().is_some_and(|p| p.ends_with("profiles"));
        self.keys().filter(is_profile).cloned().collect()
    }
}

/// The text of a file, without its byte order mark.
pub(crate) fn load(path: &Path, loader: &dyn Loader) -> Result<Source, Diagnostic> {
    let name = path.display().to_string();
    let bytes = loader.read(path).map_err(|error| {
        Diagnostic::new("lab-unreadable", format!("Cannot read {name}: {error}."))
    })?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(exceeded(limits::FILE_BYTES, "bytes in a file").at(Location::new(name, 1, 1)));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let (text, damage) = bytes
        .utf8_chunks()
        .next()
        .map_or(("", &[][..]), |c| (c.valid(), c.invalid()));
    let source = Source::new(&name, text);
    if damage.is_empty() {
        return Ok(source);
    }
    // The line is not quoted, because it may hold a password.
    let end = source.locate(text.len());
    Err(
        Diagnostic::new("lab-syntax", "The file is not valid UTF-8 from here on.")
            .hint("Save it as UTF-8.")
            .at(Location::new(name, end.line, end.column)),
    )
}
