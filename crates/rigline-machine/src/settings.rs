//! What the user can choose about the host's side of things.

use std::env;
use std::path::PathBuf;

use bytesize::ByteSize;
use rigline_qemu::Accelerator;

use crate::HostError;

const DEFAULT_CACHE_SIZE: ByteSize = ByteSize::gib(20);

/// Where rigline finds its tools and keeps its cache.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// `RIGLINE_CACHE`: the cache's folder.
    pub cache: PathBuf,
    /// `RIGLINE_CACHE_SIZE`: the size in bytes past which entries are evicted.
    pub cache_size: u64,
    /// `RIGLINE_QEMU`: QEMU's program, by name or path.
    pub qemu: PathBuf,
    /// `RIGLINE_KERNEL`: the default guest's kernel, instead of the host's or a fetched one.
    pub kernel: Option<PathBuf>,
    /// `RIGLINE_BUSYBOX`: a static busybox, instead of the host's or a fetched one.
    pub busybox: Option<PathBuf>,
    /// `RIGLINE_ACCEL`: the accelerator to use, instead of KVM when it proves to work.
    pub accelerator: Option<Accelerator>,
}

impl Settings {
    /// The defaults, changed by the environment. An empty variable counts as unset.
    pub fn from_env() -> Result<Self, HostError> {
        let path = |name| {
            env::var_os(name)
                .filter(|v| !v.is_empty())
                .map(PathBuf::from)
        };
        let usual_cache = || Some(dirs::cache_dir()?.join("rigline"));
        let cache = path("RIGLINE_CACHE")
            .or_else(usual_cache)
            .ok_or(HostError::Setting {
                name: "RIGLINE_CACHE",
                value: String::new(),
                expected: "a folder, since there is no home folder",
            })?;
        let size = parse("RIGLINE_CACHE_SIZE", "a size such as 5GiB", |size| {
            size.parse().ok()
        })?;
        let accelerator = parse("RIGLINE_ACCEL", "auto, kvm or tcg", |name| match name {
            "auto" => Some(None),
            "kvm" => Some(Some(Accelerator::Kvm)),
            "tcg" => Some(Some(Accelerator::Emulation)),
            _ => None,
        })?;
        Ok(Self {
            cache: std::path::absolute(cache).map_err(HostError::system("find the cache"))?,
            cache_size: size.unwrap_or(DEFAULT_CACHE_SIZE).as_u64(),
            qemu: path("RIGLINE_QEMU").unwrap_or("qemu-system-x86_64".into()),
            kernel: path("RIGLINE_KERNEL"),
            busybox: path("RIGLINE_BUSYBOX"),
            accelerator: accelerator.flatten(),
        })
    }
}

fn parse<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, HostError> {
    let Some(value) = env::var(name).ok().filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let parsed = parse(&value).map(Some);
    parsed.ok_or(HostError::Setting {
        name,
        value,
        expected,
    })
}
