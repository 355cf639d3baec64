//! The default guest's kernel and its modules.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use elf::ElfBytes;
use elf::endian::AnyEndian;
use walkdir::WalkDir;

use super::packages::Package;
use crate::HostError;

pub(super) const PACKAGE: Package = Package {
    what: "a kernel",
    names: &["linux-image-cloud-amd64", "linux-image-virtual"],
    dependencies: &["linux-image-", "linux-binary-", "linux-modules-"],
    file_prefix: "vmlinuz",
    remedy: "name a Linux kernel in RIGLINE_KERNEL",
};

/// The running kernel if we may read it, else the newest that is installed.
pub(super) fn on_host() -> Option<PathBuf> {
    let installed = fs::read_dir("/lib/modules").ok()?.flatten();
    let running = rustix::system::uname();
    let kernels = installed.filter_map(|modules| {
        let release = modules.file_name();
        let in_boot = PathBuf::from(format!("/boot/vmlinuz-{}", release.display()));
        let (image, path) = [in_boot, modules.path().join("vmlinuz")]
            .into_iter()
            .find_map(|path| Some((File::open(&path).ok()?, path)))?;
        let is_running = release.as_encoded_bytes() == running.release().to_bytes();
        Some((is_running, image.metadata().ok()?.modified().ok()?, path))
    });
    kernels.max().map(|(_, _, path)| path)
}

/// A loadable module.
pub(super) struct Module {
    pub name: String,
    pub content: Vec<u8>,
}

/// The modules that `wanted` names and those that they need, each after its dependencies. One that
/// has no file is taken to be built in.
pub(super) fn modules(kernel: &Path, wanted: &str) -> Result<Vec<Module>, HostError> {
    let folder = module_folder(kernel).map_err(HostError::file("kernel", kernel))?;
    let files = folder.into_iter().flat_map(WalkDir::new).flatten();
    let mut available: HashMap<String, PathBuf> = files
        .filter_map(|file| {
            let (stem, _compression) = file.file_name().to_str()?.split_once(".ko")?;
            Some((stem.replace('-', "_"), file.into_path()))
        })
        .collect();
    let mut ordered = Vec::new();
    for name in wanted.split(' ') {
        add_module(name, &mut available, &mut ordered)?;
    }
    Ok(ordered)
}

fn add_module(
    name: &str,
    available: &mut HashMap<String, PathBuf>,
    ordered: &mut Vec<Module>,
) -> Result<(), HostError> {
    let name = name.replace('-', "_");
    let Some(path) = available.remove(&name) else {
        return Ok(());
    };
    let read = || {
        let mut content = Vec::new();
        rigline_image::decompress(File::open(&path)?)?.read_to_end(&mut content)?;
        let dependencies = dependencies(&content).ok_or(io::Error::other("it is not a module"))?;
        Ok((content, dependencies))
    };
    let (content, dependencies) = read().map_err(HostError::file("kernel module", &path))?;
    for dependency in dependencies.split(',') {
        add_module(dependency, available, ordered)?;
    }
    ordered.push(Module { name, content });
    Ok(())
}

/// A package has no `modules.dep`, since that is written on installation.
fn dependencies(module: &[u8]) -> Option<String> {
    let module = ElfBytes::<AnyEndian>::minimal_parse(module).ok()?;
    let header = module.section_header_by_name(".modinfo").ok()??;
    let mut facts = module
        .section_data(&header)
        .ok()?
        .0
        .split(|byte| *byte == 0);
    let list = facts.find_map(|fact| fact.strip_prefix(b"depends="));
    Some(String::from_utf8_lossy(list.unwrap_or_default()).into_owned())
}

/// Looks beside the kernel, as in an unpacked package, and then on the host.
fn module_folder(kernel: &Path) -> io::Result<Option<PathBuf>> {
    let release = release(kernel)?;
    let kernel = kernel.canonicalize()?;
    let places = kernel.ancestors().skip(1).flat_map(|folder| {
        ["lib/modules", "usr/lib/modules"].map(|modules| folder.join(modules).join(&release))
    });
    Ok(places.into_iter().find(|folder| folder.is_dir()))
}

/// Reads the release, such as `6.1.0-18-amd64`, as the x86 boot protocol lays it out.
pub(super) fn release(kernel: &Path) -> io::Result<String> {
    let mut setup = Vec::new();
    File::open(kernel)?
        .take(64 * 1024)
        .read_to_end(&mut setup)?;
    let version = || {
        (setup.get(0x202..0x206)? == b"HdrS").then_some(())?;
        let offset = u16::from_le_bytes(*setup.get(0x20e..)?.first_chunk()?);
        let text = CStr::from_bytes_until_nul(setup.get(0x200 + usize::from(offset)..)?).ok()?;
        Some(text.to_str().ok()?.split(' ').next()?.to_owned())
    };
    version().ok_or(io::Error::other("it is not an x86 Linux kernel (bzImage)"))
}
