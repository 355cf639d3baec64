//! What is in a machine's drives: the user's images, and disks that are built into the cache.

mod kept;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_cache::{Entry, Key};
use rigline_image::{Container, Disk, Format, Ovmf, Process, Root, seed};
use rigline_qemu::{Bus, Drive, Layer};
use rigline_wait::Deadline;
use serde::{Deserialize, Serialize};

pub(in crate::vm) use kept::ROOT;

use super::System;
use crate::{Engine, ErrorKind, Firmware, HostError, Spec, agent};

const DISK: &str = "disk.raw";
const FACTS: &str = "disk.json";

#[derive(Default)]
pub(in crate::vm) struct Media {
    pub drives: Vec<Medium>,
    /// Every file that the drives read.
    pub files: Vec<PathBuf>,
    /// What the machine boots, for the cache's listing.
    pub description: Option<String>,
    /// What a built root holds.
    pub root: Option<Root>,
    /// What a container runs.
    pub process: Option<Process>,
    /// Whether one drive holds the agent, for the guest to install.
    pub has_seed: bool,
    /// Keeps the built disks from being evicted.
    entries: Vec<Entry>,
}

/// One drive's content, which is never written.
pub(in crate::vm) struct Medium {
    pub drive: Drive,
    pub layers: Vec<Layer>,
    pub size: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Facts {
    root: Option<Root>,
    process: Option<Process>,
}

impl Media {
    pub(super) fn gather(
        engine: &Engine,
        spec: &Spec,
        has_network: bool,
        system: &System,
        deadline: &Deadline,
    ) -> Result<Self, ErrorKind> {
        let mut media = Self::default();
        let disk_bus = if spec.devices.disks_on_board {
            Bus::Board
        } else {
            Bus::Virtio
        };
        if spec.firmware == Firmware::Uefi {
            let ovmf = Ovmf::find()?;
            media.add_raw("firmware", &ovmf.code, Bus::Flash, false)?;
            media.add_raw("firmware", &ovmf.variables, Bus::Flash, true)?;
        }
        for path in &spec.cdroms {
            media.add_raw("CD image", path, Bus::Cdrom, false)?;
        }
        if let Some(path) = &spec.floppy {
            media.add_raw("floppy image", path, Bus::Floppy, true)?;
        }
        let is_new = !media.add_kept_root(spec, disk_bus)?;
        if is_new && let Some(path) = &spec.image {
            media.add_image(path, disk_bus)?;
        }
        let rootfs = spec.rootfs.as_ref().filter(|_| is_new);
        if let Some(source) = rootfs
            && let Some(root) = rigline_image::inspect_root(source)?
        {
            media.root = Some(root);
            media.add_raw("root filesystem", source, Bus::Virtio, true)?;
        } else if let Some(source) = rootfs {
            let mut key = Key::new("root", format!("the disk of {}", source.display()));
            key.add(rigline_image::fingerprint(source, deadline)?);
            media.add_built(engine, &key, true, deadline, |disk| {
                let root = Some(rigline_image::build_root(source, disk, deadline)?);
                Ok(Facts {
                    root,
                    process: None,
                })
            })?;
        }
        if is_new && let Some(container) = &spec.container {
            let image = Container::resolve(&container.source, &container.folder, deadline)?;
            let mut key = Key::new("root", format!("the disk of {}", container.source));
            key.add(image.digest());
            media.add_built(engine, &key, true, deadline, |disk| {
                let (root, process) = image.build(disk, deadline)?;
                Ok(Facts {
                    root: Some(root),
                    process: Some(process),
                })
            })?;
        }
        for path in &spec.devices.disks {
            media.add_image(path, disk_bus)?;
        }
        let takes_seed = !spec.devices.has_own_seed && !spec.devices.agent_on_serial;
        if spec.has_agent() && !matches!(system, System::Ours(_)) && takes_seed {
            let network = if has_network {
                seed::Network::Dhcp
            } else {
                seed::Network::Unmanaged
            };
            let mut key = Key::new("seed", "the disk that installs the agent");
            key.add(agent::HASH)
                .add(seed::INSTALL_SCRIPT)
                .add(seed::UNIT)
                .add([u8::from(has_network)]);
            media.add_built(engine, &key, false, deadline, |disk| {
                seed::write_disk(agent::PROGRAM, network, disk).map(|()| Facts::default())
            })?;
            media.has_seed = true;
        }

        if spec.devices.boots_disks_first {
            (media.drives).sort_by_key(|medium| medium.drive.bus == Bus::Cdrom);
        }
        media.keep(engine, spec)?;

        let booted = [&spec.image, &spec.rootfs, &spec.floppy, &spec.kernel]
            .into_iter()
            .flatten();
        let booted = booted
            .chain(&spec.cdroms)
            .next()
            .map(|path| path.display().to_string());
        media.description = (spec.container.as_ref().map(|it| it.source.clone())).or(booted);
        Ok(media)
    }

    fn add_image(&mut self, path: &Path, bus: Bus) -> Result<(), ErrorKind> {
        let Disk { size, chain } = Disk::inspect(path)?;
        let open =
            |it: rigline_image::Layer| self.open("disk", &it.path, it.format == Format::Qcow2);
        let layers = chain.into_iter().map(open).collect::<Result<_, _>>()?;
        let drive = Drive {
            bus,
            is_writable: true,
        };
        self.drives.push(Medium {
            drive,
            layers,
            size,
        });
        Ok(())
    }

    fn add_raw(
        &mut self,
        role: &'static str,
        path: &Path,
        bus: Bus,
        is_writable: bool,
    ) -> Result<(), HostError> {
        let size = path.metadata().and_then(|file| match file.len() {
            _ if !file.is_file() => Err(io::Error::other("it is not a file")),
            0 => Err(io::Error::other("it is empty")),
            size => Ok(size),
        });
        let size = size.map_err(HostError::file(role, path))?;
        let layers = vec![self.open(role, path, false)?];
        let drive = Drive { bus, is_writable };
        self.drives.push(Medium {
            drive,
            layers,
            size,
        });
        Ok(())
    }

    fn add_built(
        &mut self,
        engine: &Engine,
        key: &Key,
        is_root: bool,
        deadline: &Deadline,
        build: impl FnOnce(&Path) -> Result<Facts, rigline_image::Error>,
    ) -> Result<(), ErrorKind> {
        let cache = engine.cache();
        let entry = cache.get_or_build(key, deadline, |folder| {
            engine
                .journal()
                .progress(format_args!("making {}", key.description()));
            let facts = build(&folder.join(DISK)).map_err(|error| match error.is_disk_full() {
                true => cache.error(io::ErrorKind::StorageFull.into()).into(),
                false => ErrorKind::from(error),
            })?;
            let write = || fs::write(folder.join(FACTS), serde_json::to_vec(&facts)?);
            Ok::<_, ErrorKind>(write().map_err(|error| cache.error(error))?)
        })?;
        if is_root {
            let read = || io::Result::Ok(serde_json::from_slice(&fs::read(entry.path(FACTS))?)?);
            Facts {
                root: self.root,
                process: self.process,
            } = read().map_err(|e| cache.error(e))?;
        }
        self.add_raw("disk", &entry.path(DISK), Bus::Virtio, is_root)?;
        self.entries.push(entry);
        Ok(())
    }

    fn open(
        &mut self,
        role: &'static str,
        path: &Path,
        is_qcow2: bool,
    ) -> Result<Layer, HostError> {
        let file = Arc::new(File::open(path).map_err(HostError::file(role, path))?);
        self.files.push(path.to_owned());
        Ok(Layer { file, is_qcow2 })
    }
}
