//! The default guest: a distribution's kernel, busybox and our agent, with no image.

mod busybox;
mod initramfs;
mod kernel;
mod packages;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_cache::{Entry, Key};
use rigline_image::seed;
use rigline_wait::Deadline;

pub(crate) use initramfs::Takeover;

use crate::{Engine, ErrorKind, HostError};

/// The files that the default guest is made from.
#[derive(Clone)]
pub(crate) struct Parts {
    pub kernel: Part,
    pub busybox: Part,
}

/// A file on the host or in the cache.
#[derive(Debug, Clone)]
pub struct Part {
    /// The file.
    pub path: PathBuf,
    /// Where it came from.
    pub origin: Origin,
}

/// Where a part of the default guest came from.
#[derive(Debug, Clone)]
pub enum Origin {
    /// The user named it.
    Named,
    /// It is installed on the host.
    Host,
    /// It was fetched into the cache, where it stays while this value lives.
    Fetched(Arc<Entry>),
}

impl Parts {
    /// Finds the parts, and fetches those that the host lacks.
    pub fn gather(
        engine: &Engine,
        kernel: Option<&Path>,
        deadline: &Deadline,
    ) -> Result<Self, ErrorKind> {
        let kernel = match kernel {
            Some(path) => Some(Part::named(path)),
            None => engine.kernel()?,
        };
        let kernel = kernel.map_or_else(|| kernel::PACKAGE.fetch(engine, deadline), Ok)?;
        let busybox = engine.busybox()?;
        let busybox = busybox.map_or_else(|| busybox::PACKAGE.fetch(engine, deadline), Ok)?;
        Ok(Self { kernel, busybox })
    }

    pub fn add_to(&self, key: &mut Key) -> Result<(), HostError> {
        for (role, part) in [("kernel", &self.kernel), ("busybox", &self.busybox)] {
            (key.add_file(&part.path)).map_err(HostError::file(role, &part.path))?;
        }
        key.add(initramfs::INIT).add(initramfs::SWITCH);
        key.add(seed::INSTALL_SCRIPT).add(seed::UNIT);
        Ok(())
    }

    /// The guest's root filesystem, in memory.
    pub fn initramfs(
        &self,
        has_agent: bool,
        takeover: Option<Takeover>,
    ) -> Result<File, HostError> {
        initramfs::build(self, has_agent, takeover)
    }
}

impl Part {
    fn named(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            origin: Origin::Named,
        }
    }

    fn on_host(path: PathBuf) -> Self {
        let origin = Origin::Host;
        Self { path, origin }
    }
}

impl Engine {
    /// The default guest's kernel, unless it has yet to be fetched.
    pub fn kernel(&self) -> Result<Option<Part>, HostError> {
        if let Some(path) = &self.settings().kernel {
            kernel::release(path).map_err(HostError::file("kernel", path))?;
            return Ok(Some(Part::named(path)));
        }
        let on_host = kernel::on_host().map(Part::on_host);
        Ok(on_host.or_else(|| kernel::PACKAGE.cached(self)))
    }

    /// The default guest's busybox, unless it has yet to be fetched.
    pub fn busybox(&self) -> Result<Option<Part>, HostError> {
        if let Some(path) = &self.settings().busybox {
            busybox::check(path).map_err(HostError::file("busybox", path))?;
            return Ok(Some(Part::named(path)));
        }
        let on_host = busybox::on_host().map(Part::on_host);
        Ok(on_host.or_else(|| busybox::PACKAGE.cached(self)))
    }
}
