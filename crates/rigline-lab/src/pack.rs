//! Packs folders into CDs, floppies and disks, in the cache.

mod fat;
mod iso;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigline_cache::{Entry, Key};
use rigline_image::seed;
use rigline_labfile::{ExtraDisk, Media, MediaKind};
use rigline_machine::{AGENT_PROGRAM, Engine};
use rigline_wait::{Cancel, Deadline};

use crate::Error;

/// The label of the CD from which templates install the agent.
const AGENT_LABEL: &str = "VMLAB";

/// A file in the cache, and what keeps it there.
pub(crate) type Packed = (Entry, PathBuf);

pub(crate) struct Packer<'a> {
    pub engine: &'a Engine,
    pub deadline: Deadline,
}

impl<'a> Packer<'a> {
    pub fn new(engine: &'a Engine, cancel: &Cancel) -> Self {
        let deadline = cancel.deadline(Duration::MAX);
        Self { engine, deadline }
    }

    pub fn blank(&self, name: &str, size: u64) -> Result<Packed, Error> {
        self.cached(name, size.to_le_bytes(), |image| {
            File::create(image)?.set_len(size)
        })
    }

    pub fn disk(&self, ExtraDisk { name, size, from }: &ExtraDisk) -> Result<Packed, Error> {
        let Some(folder) = from else {
            return self.blank(name, size.unwrap_or_default());
        };
        let shape = format!("{size:?} {}", self.fingerprint(folder)?);
        let packed = self.cached(name, shape, |image| fat::disk(folder, name, *size, image));
        packed.map_err(blame(folder))
    }

    pub fn medium(
        &self,
        Media { kind, from, label }: &Media,
        index: usize,
    ) -> Result<Packed, Error> {
        let label = label.as_deref().unwrap_or("MEDIA");
        let shape = format!("{kind} {label} {}", self.fingerprint(from)?);
        let packed = self.cached(&format!("media.{index}"), shape, |image| match kind {
            MediaKind::Iso => iso::write(from, label, image),
            MediaKind::Floppy => fat::floppy(from, label, image),
        });
        packed.map_err(blame(from))
    }

    /// The CD whose `install.sh` installs the agent.
    pub fn agent(&self) -> Result<Packed, Error> {
        let files = [
            ("install.sh", seed::INSTALL_SCRIPT.as_bytes()),
            ("rigline-agent.service", seed::UNIT.as_bytes()),
            ("rigline-agent", AGENT_PROGRAM),
        ];
        self.cached(
            "media.agent",
            files.map(|(_, bytes)| bytes).concat(),
            |image| {
                let folder = tempfile::tempdir_in(image.parent().unwrap_or(image))?;
                for (name, bytes) in files {
                    fs::write(folder.path().join(name), bytes)?;
                }
                iso::write(folder.path(), AGENT_LABEL, image)
            },
        )
    }

    fn fingerprint(&self, folder: &Path) -> Result<String, Error> {
        fs::read_dir(folder).map_err(Error::file(folder))?;
        Ok(rigline_image::fingerprint(folder, &self.deadline)?)
    }

    fn cached(
        &self,
        name: &str,
        shape: impl AsRef<[u8]>,
        write: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<Packed, Error> {
        let file = format!("{name}.raw");
        let mut key = Key::new("medium", format!("the medium {name}"));
        key.add(&file).add(shape);
        let entry = self
            .engine
            .cache()
            .get_or_build(&key, &self.deadline, |folder| {
                write(&folder.join(&file)).map_err(Error::file(folder))
            })?;
        let path = entry.path(file);
        Ok((entry, path))
    }
}

/// The user knows the folder, not the place in the cache.
fn blame(folder: &Path) -> impl FnOnce(Error) -> Error {
    move |error| match error {
        Error::File { source, .. } => Error::file(folder)(source),
        other => other,
    }
}
