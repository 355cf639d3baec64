//! The default guest's root filesystem, as a cpio archive for the kernel to unpack.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use cpio::NewcBuilder;
use cpio::newc::ModeFileType;
use rigline_image::{Init, Root, seed};

use super::{Parts, busybox, kernel};
use crate::{HostError, Spec, agent};

pub(super) const INIT: &str = include_str!("init.sh");

pub(super) const SWITCH: &str = include_str!("switch.sh");

/// The drivers of every device that rigline gives such a guest. Ext4 needs a checksum that it does
/// not list among its dependencies.
const MODULES: &str =
    "virtio_pci virtio_console virtio_blk virtio_net fuse overlay crc32c_generic ext4";

/// With no agent, the power button is the only way to ask for a shutdown.
const POWER_BUTTON: &str = "button evdev";

/// How a root on the first disk takes over from the initramfs.
pub(crate) struct Takeover {
    /// The kind of init, and its path.
    init: String,
    needs_shell: bool,
    /// The user's own initrd, which does the mounting once ours has prepared the root.
    initrd: Option<PathBuf>,
}

impl Takeover {
    pub fn of(root: &Root, spec: &Spec) -> Self {
        let init = match root.init.as_ref().filter(|_| spec.container.is_none()) {
            Some(Init::Systemd(path)) => format!("systemd {path}\n"),
            Some(
                Init::Other(path)
                | Init::Busybox {
                    path,
                    has_inittab: true,
                },
            ) => format!("other {path}\n"),
            _ if spec.container.is_some() => "container\n".to_owned(),
            _ => "none\n".to_owned(),
        };
        let needs_shell = !root.has_shell;
        let initrd = spec.initrd.clone();
        Self {
            init,
            needs_shell,
            initrd,
        }
    }
}

const FOLDERS: &str = "dev etc home lib mnt opt proc root run sbin srv sys usr \
                       usr/local usr/local/bin usr/local/sbin var var/lib var/log";

const TEXTS: [(&str, &str); 3] = [
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/sh\n",
    ),
    ("etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    ("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n"),
];

const LINKS: [(&str, &str); 5] = [
    ("etc/hostname", "/proc/sys/kernel/hostname"),
    ("etc/mtab", "/proc/mounts"),
    ("usr/bin", "../bin"),
    ("usr/sbin", "../sbin"),
    ("var/run", "../run"),
];

pub(super) fn build(
    parts: &Parts,
    has_agent: bool,
    takeover: Option<Takeover>,
) -> Result<File, HostError> {
    use ModeFileType::{Directory, Regular, Symlink};

    let path = &parts.busybox.path;
    let busybox = fs::read(path).map_err(HostError::file("busybox", path))?;
    let applets = busybox::applets(path).map_err(HostError::file("busybox", path))?;
    let modules = kernel::modules(
        &parts.kernel.path,
        &format!("{MODULES} {}", if has_agent { "" } else { POWER_BUTTON }),
    )?;

    // The kernel unpacks one archive after another, each at a multiple of four bytes.
    let own_initrd = takeover
        .as_ref()
        .and_then(|takeover| takeover.initrd.as_ref());
    let read = |path| fs::read(path).map_err(HostError::file("initrd", path));
    let mut before = own_initrd.map(read).transpose()?.unwrap_or_default();
    before.resize(before.len().next_multiple_of(4), 0);
    // Beside the user's files, ours keep to their own folder.
    let (tools, is_whole) = own_initrd.map_or(("bin", true), |_| ("rigline/bin", false));

    let write = || {
        let mut archive = BufWriter::new(agent::memory_file("initramfs", &before)?);
        let mut add = |kind, name: &str, mode, content: &[u8]| {
            let length = content.len().try_into().map_err(io::Error::other)?;
            let header = NewcBuilder::new(name).mode(mode).set_mode_file_type(kind);
            let mut entry = header.write(&mut archive, length);
            entry.write_all(content)?;
            entry.finish().map(drop)
        };
        for folder in ["rigline", tools] {
            add(Directory, folder, 0o755, &[])?;
        }
        if is_whole {
            for folder in FOLDERS.split(' ') {
                add(Directory, folder, 0o755, &[])?;
            }
            for folder in ["tmp", "var/tmp"] {
                add(Directory, folder, 0o1777, &[])?;
            }
            for (name, text) in TEXTS {
                add(Regular, name, 0o644, text.as_bytes())?;
            }
            for (name, target) in LINKS {
                add(Symlink, name, 0o777, target.as_bytes())?;
            }
        }
        add(
            Regular,
            "rigline/init",
            0o755,
            format!("#!/{tools}/sh\n{INIT}").as_bytes(),
        )?;
        add(Regular, &format!("{tools}/busybox"), 0o755, &busybox)?;
        for applet in applets.iter().filter(|name| *name != "busybox") {
            add(Symlink, &format!("{tools}/{applet}"), 0o777, b"busybox")?;
        }
        for (order, module) in modules.iter().enumerate() {
            let name = format!("rigline/{order:02}-{}.ko", module.name);
            add(Regular, &name, 0o644, &module.content)?;
        }
        if has_agent {
            add(Regular, "rigline/rigline-agent", 0o755, agent::PROGRAM)?;
        }
        if let Some(Takeover {
            init, needs_shell, ..
        }) = &takeover
        {
            add(Regular, "rigline/takeover", 0o644, init.as_bytes())?;
            add(Regular, "rigline/switch.sh", 0o644, SWITCH.as_bytes())?;
            add(
                Regular,
                "rigline/install.sh",
                0o644,
                seed::INSTALL_SCRIPT.as_bytes(),
            )?;
            add(
                Regular,
                "rigline/rigline-agent.service",
                0o644,
                seed::UNIT.as_bytes(),
            )?;
            if *needs_shell {
                add(Regular, "rigline/needs-shell", 0o644, &[])?;
            }
        }
        Ok(cpio::newc::trailer(archive)?.into_inner()?)
    };
    write().map_err(HostError::system("make the guest's root filesystem"))
}
