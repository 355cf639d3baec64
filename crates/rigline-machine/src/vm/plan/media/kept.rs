//! A home's own copies of its drives, which free it from the cache and from the user's images.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_image::{Process, Root};
use rigline_qemu::{Bus, Drive, Layer};
use rustix::fs::{AtFlags, CWD, linkat};
use serde::{Deserialize, Serialize};

use super::{Media, Medium};
use crate::vm::disks::copy_sparse;
use crate::vm::home::{BASE, read_record, replace_folder, unusable, write_record};
use crate::{Engine, ErrorKind, HostError, Spec};

/// The name of the disk that holds the system.
pub(in crate::vm) const ROOT: &str = "root";

const RECORD: &str = "disk.json";

#[derive(Serialize, Deserialize)]
struct Kept {
    /// What it is a copy of.
    source: String,
    size: u64,
    /// The files beside this record, from the top down.
    layers: Vec<String>,
    root: Option<Root>,
    process: Option<Process>,
}

impl Media {
    /// What a home calls each drive that can be written.
    pub fn names(&self, spec: &Spec) -> Vec<Option<String>> {
        let named = self.names_and_sources(spec).into_iter();
        named.map(|drive| drive.map(|(name, _)| name)).collect()
    }

    /// The files under a drive's overlay, from the top down, and whether each is qcow2.
    pub fn kept_layers(&self, home: &Path, name: &str) -> Result<Vec<(PathBuf, bool)>, HostError> {
        let folder = home.join(BASE).join(name);
        let kept: Kept = read_record(&folder.join(RECORD)).map_err(unusable(home))?;
        let layer = |file: &String| (folder.join(file), file.ends_with(".qcow2"));
        Ok(kept.layers.iter().map(layer).collect())
    }

    /// Adds the first disk if the home has it, so that its source need not exist any more.
    pub(super) fn add_kept_root(&mut self, spec: &Spec, bus: Bus) -> Result<bool, ErrorKind> {
        let record = (spec.home.as_ref()).map(|home| home.join(BASE).join(ROOT).join(RECORD));
        let Some(record) = record.filter(|it| it.exists() && root_source(spec).is_some()) else {
            return Ok(false);
        };
        let kept: Kept = read_record(&record).map_err(unusable(&record))?;
        let kind = (spec.has_built_root(), spec.container.is_some());
        if kind != (kept.root.is_some(), kept.process.is_some()) {
            return Err(ErrorKind::Description(format!(
                "its disk was made from {}, which is another kind of source; destroy the machine \
                 to start afresh",
                kept.source
            )));
        }
        let bus = if kept.root.is_some() {
            Bus::Virtio
        } else {
            bus
        };
        let is_writable = true;
        self.drives.push(Medium {
            drive: Drive { bus, is_writable },
            layers: Vec::new(),
            size: kept.size,
        });
        (self.root, self.process) = (kept.root, kept.process);
        Ok(true)
    }

    /// Puts the home's copy into each drive that can be written, and makes those that it lacks.
    pub(super) fn keep(&mut self, engine: &Engine, spec: &Spec) -> Result<(), HostError> {
        let Some(home) = &spec.home else {
            return Ok(());
        };
        for (index, drive) in self.names_and_sources(spec).into_iter().enumerate() {
            let Some((name, source)) = drive else {
                continue;
            };
            let folder = home.join(BASE).join(&name);
            if !folder.exists() {
                engine.journal().progress(format_args!("copying {source}"));
                let copy = |draft: &Path| self.copy(index, &source, name == ROOT, draft);
                replace_folder(&folder, copy).map_err(unusable(home))?;
            }
            let kept: Kept = read_record(&folder.join(RECORD)).map_err(unusable(home))?;
            if kept.source != source {
                engine.journal().notice(format_args!(
                    "{} keeps its drive `{name}` from {}; destroy the machine to start from {source}",
                    spec.name.as_deref().unwrap_or_default(),
                    kept.source,
                ));
            }
            let open = |(path, is_qcow2)| {
                let file = Arc::new(File::open(&path).map_err(HostError::file("disk", path))?);
                Ok::<_, HostError>(Layer { file, is_qcow2 })
            };
            let layers = self.kept_layers(home, &name)?.into_iter().map(open);
            self.drives[index].layers = layers.collect::<Result<_, _>>()?;
            self.drives[index].size = kept.size;
        }
        Ok(())
    }

    fn copy(&self, index: usize, source: &str, is_root: bool, folder: &Path) -> io::Result<()> {
        let mut kept = Kept {
            source: source.to_owned(),
            size: self.drives[index].size,
            layers: Vec::new(),
            root: self.root.clone().filter(|_| is_root),
            process: self.process.clone().filter(|_| is_root),
        };
        for (depth, layer) in self.drives[index].layers.iter().enumerate() {
            let name = format!("{depth}.{}", if layer.is_qcow2 { "qcow2" } else { "raw" });
            link_or_copy(&layer.file, &folder.join(&name))?;
            kept.layers.push(name);
        }
        write_record(&folder.join(RECORD), &kept)
    }

    fn names_and_sources(&self, spec: &Spec) -> Vec<Option<(String, String)>> {
        let shown = |path: &PathBuf| path.display().to_string();
        let extra = spec.devices.disks.iter().map(|path| {
            let stem = path.file_stem().unwrap_or_default();
            (format!("disk-{}", stem.display()), shown(path))
        });
        let root = root_source(spec).map(|source| (ROOT.to_owned(), source));
        let mut disks = root.into_iter().chain(extra);
        let describe = |medium: &Medium| match medium.drive.bus {
            _ if !medium.drive.is_writable => None,
            Bus::Flash => Some(("firmware".to_owned(), "OVMF".to_owned())),
            Bus::Floppy => Some(("floppy".to_owned(), spec.floppy.as_ref().map(shown)?)),
            _ => disks.next(),
        };
        self.drives.iter().map(describe).collect()
    }
}

fn root_source(spec: &Spec) -> Option<String> {
    let path = spec.image.as_ref().or(spec.rootfs.as_ref());
    let container = spec.container.as_ref().map(|it| it.source.clone());
    path.map(|path| path.display().to_string()).or(container)
}

/// A file that nobody may write, such as a template's disk, needs only a second name.
fn link_or_copy(file: &File, target: &Path) -> io::Result<()> {
    let by_descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = || linkat(CWD, &by_descriptor, CWD, target, AtFlags::SYMLINK_FOLLOW);
    if file.metadata()?.permissions().readonly() && link().is_ok() {
        return Ok(());
    }
    copy_sparse(file, &fs::File::create(target)?)
}
