//! The store of built templates.
//!
//! ```text
//! ARCH/NAME/VERSION/disk.qcow2    one flat disk, read-only
//! ARCH/NAME/VERSION/template.wcl  its hardware and its `first_boot`
//! ARCH/NAME/VERSION/format        the version of this layout
//! .building/                      builds under way, each locked by its builder
//! ```

mod build;
mod source;

use std::fmt;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rigline_labfile::{Disk, StoredTemplate, TemplateName};
use walkdir::WalkDir;

use crate::Error;
use crate::workspace::remove_whole;

pub(crate) const RECORD: &str = "template.wcl";
const DISK: &str = "disk.qcow2";
const FORMAT_FILE: &str = "format";
const FORMAT: u32 = 1;

/// The user's templates. Those in vmlab's store are found too, but never written or removed.
#[derive(Debug, Clone)]
pub struct Store {
    own: PathBuf,
    vmlabs: PathBuf,
}

/// One version of a template. It prints as `ARCH/NAME@VERSION`.
#[derive(Debug, Clone)]
pub struct Stored {
    /// What is recorded about it.
    pub template: StoredTemplate,
    /// Its disk.
    pub disk: PathBuf,
    /// Whether it is in rigline's store.
    pub is_ours: bool,
}

impl Store {
    /// The store in the user's data folder.
    pub fn from_env() -> Result<Self, Error> {
        let no_home = || io::Error::other("there is no home folder; set XDG_DATA_HOME");
        let data = dirs::data_dir().ok_or_else(|| Error::file(Path::new("~"))(no_home()))?;
        Ok(Self {
            own: data.join("rigline/templates"),
            vmlabs: data.join("vmlab/templates"),
        })
    }

    /// Every template that can be read, by name and then from the oldest version to the newest.
    pub fn list(&self) -> Vec<Stored> {
        let folders = [&self.vmlabs, &self.own].into_iter().flat_map(|root| {
            let is_visible =
                |it: &walkdir::DirEntry| !it.file_name().as_encoded_bytes().starts_with(b".");
            let found = WalkDir::new(root)
                .follow_links(true)
                .max_depth(3)
                .into_iter();
            found
                .filter_entry(is_visible)
                .flatten()
                .filter(|it| it.depth() == 3)
        });
        let mut all = Vec::from_iter(folders.filter_map(|it| self.open(it.path())));
        all.sort_by_cached_key(|it| {
            let StoredTemplate {
                arch,
                name,
                version,
                ..
            } = &it.template;
            (
                arch.to_string(),
                name.clone(),
                it.is_ours,
                version_order(version),
            )
        });
        all
    }

    /// The newest version that `name` can mean, from rigline's store if it has one.
    pub fn find(&self, name: &TemplateName) -> Result<Stored, Error> {
        let newest = self.list().into_iter().rfind(|it| it.is_meant_by(name));
        let stored = newest.ok_or_else(|| Error::NoTemplate(name.to_string()))?;
        let format = stored.disk.with_file_name(FORMAT_FILE);
        match fs::read_to_string(&format)
            .unwrap_or_default()
            .trim()
            .parse::<u32>()
        {
            Ok(later) if later > FORMAT => {
                let advice = io::Error::other("a later release built it; upgrade rigline");
                Err(Error::file(&stored.disk)(advice))
            }
            _ => Ok(stored),
        }
    }

    /// Removes the versions in rigline's store that `name` can mean. Their clones keep working.
    pub fn remove(&self, name: &TemplateName) -> Result<Vec<Stored>, Error> {
        let mut removed = self.list();
        removed.retain(|it| it.is_ours && it.is_meant_by(name));
        if removed.is_empty() {
            return Err(Error::NoTemplate(format!(
                "{name} in {}",
                self.own.display()
            )));
        }
        for folder in removed.iter().filter_map(|it| it.disk.parent()) {
            remove_whole(folder)?;
            folder.parent().map(fs::remove_dir);
        }
        Ok(removed)
    }

    /// Where a template is, or was.
    pub(crate) fn place_of(&self, template: StoredTemplate) -> Stored {
        let StoredTemplate {
            arch,
            name,
            version,
            ..
        } = &template;
        let disk = format!("{arch}/{name}/{version}/{DISK}");
        let is_ours = self.own.join(&disk).exists() || !self.vmlabs.join(&disk).exists();
        let disk = if is_ours { &self.own } else { &self.vmlabs }.join(disk);
        Stored {
            template,
            disk,
            is_ours,
        }
    }

    fn open(&self, folder: &Path) -> Option<Stored> {
        Some(Stored {
            template: StoredTemplate::load(&folder.join(RECORD), &Disk).ok()?,
            disk: Some(folder.join(DISK)).filter(|disk| disk.is_file())?,
            is_ours: folder.starts_with(&self.own),
        })
    }
}

impl Stored {
    /// A version without its build number means every build of it.
    pub(crate) fn is_meant_by(&self, wanted: &TemplateName) -> bool {
        let StoredTemplate {
            arch,
            name,
            version,
            ..
        } = &self.template;
        let unnumbered = version.rsplit_once('.').map(|(version, _)| version);
        let is_version = |it: &str| it == version || Some(it) == unnumbered;
        (arch, name) == (&wanted.arch, &wanted.name)
            && wanted.version.as_deref().is_none_or(is_version)
    }
}

impl fmt::Display for Stored {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let StoredTemplate {
            arch,
            name,
            version,
            ..
        } = &self.template;
        write!(formatter, "{arch}/{name}@{version}")
    }
}

/// Numbers count as numbers, so that 1.10 is newer than 1.9.
fn version_order(version: &str) -> Vec<(Option<u64>, String)> {
    let part = |part: &str| (part.parse().ok(), part.to_owned());
    version.split(['.', '-', '_', '+']).map(part).collect()
}
