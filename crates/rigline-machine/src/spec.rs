//! The description of a virtual machine.

mod keys;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use rigline_network::Network;

pub use keys::SettingError;

use crate::{ErrorKind, Setup};

const MEMORY_MIB: RangeInclusive<u32> = 16..=1024 * 1024;
const CPUS: RangeInclusive<u32> = 1..=64;
const MOST_SHARES: usize = 16;

/// A virtual machine to boot. The default is the default guest.
#[derive(Debug, Clone, Default)]
pub struct Spec {
    /// Its name in reports, and its hostname. Without one it gets a hostname of its own.
    pub name: Option<String>,
    /// RAM in MiB.
    pub memory_mib: Option<u32>,
    /// Virtual processors.
    pub cpus: Option<u32>,
    /// A qcow2 or raw disk to boot. It is never written.
    pub image: Option<PathBuf>,
    /// A folder, tarball or ext4 filesystem to boot as the root filesystem.
    pub rootfs: Option<PathBuf>,
    /// An OCI image to run.
    pub container: Option<Container>,
    /// CD images, which the firmware tries before any disk.
    pub cdroms: Vec<PathBuf>,
    /// A floppy image, which it tries next.
    pub floppy: Option<PathBuf>,
    /// A kernel: for `rootfs` or `container` if there is one, and else to boot as it is.
    pub kernel: Option<PathBuf>,
    /// The initial RAM disk for `kernel`.
    pub initrd: Option<PathBuf>,
    /// More for the kernel's command line.
    pub append: Option<String>,
    /// What starts first.
    pub firmware: Firmware,
    /// Whether the guest has an agent. Without one, the default guest has a shell on its console.
    pub agent: Option<bool>,
    /// Whether it has a screen, a keyboard and a mouse.
    pub display: Option<bool>,
    /// What its network cards lead to.
    pub net: Net,
    /// TCP ports to forward, from the host's to the guest's.
    pub forwards: Vec<(u16, u16)>,
    /// Folders of the host's to mount.
    pub shares: Vec<Share>,
    /// Scripts to run once, in order. Machines are then forked from the result.
    pub setups: Vec<Arc<dyn Setup>>,
    /// Hardware for guests that are particular about it.
    pub devices: Devices,
    /// A folder that keeps its disks and snapshots, for [`Engine::define`](crate::Engine::define).
    pub home: Option<PathBuf>,
}

/// An OCI image, and what to change about its process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Container {
    /// A layout folder or an archive, each with an optional `:tag`, or a registry reference.
    pub source: String,
    /// Where a relative `source` starts.
    pub folder: PathBuf,
    /// Whether the image's process is left unstarted.
    pub is_idle: bool,
    /// Replaces the image's entrypoint, and drops its command.
    pub entrypoint: Option<Vec<String>>,
    /// Replaces the image's command.
    pub command: Option<Vec<String>>,
    /// Replaces the image's working folder.
    pub workdir: Option<String>,
    /// Replaces the image's user.
    pub user: Option<String>,
    /// Adds to the image's environment.
    pub env: Vec<(String, String)>,
}

/// What a machine starts first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Firmware {
    /// SeaBIOS.
    #[default]
    Bios,
    /// OVMF.
    Uefi,
}

/// What a machine's network cards lead to.
#[derive(Debug, Clone, Default)]
pub enum Net {
    /// It has none, unless a forward needs one, which then leads nowhere else.
    #[default]
    Off,
    /// A network of its own, with no way out.
    Closed,
    /// A network of its own, from which it reaches the outside but not the host's loopback.
    Nat,
    /// The ports that this network has under the machine's name.
    Shared(Arc<Network>),
}

/// A folder of the host's, mounted in the guest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    /// The folder.
    pub host: PathBuf,
    /// Where it appears.
    pub guest: String,
    /// What becomes of the guest's changes.
    pub writes: Writes,
}

/// What becomes of a guest's changes to a [`Share`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    /// They fail.
    Refused,
    /// They stay in the guest's memory.
    Private,
    /// They reach the host.
    Shared,
}

/// Hardware for guests that are particular about it. The defaults suit Linux.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Devices {
    /// QEMU's machine type, instead of `pc`.
    pub board: Option<String>,
    /// Whether disks are on the board's IDE or SATA controller instead of virtio.
    pub disks_on_board: bool,
    /// QEMU's device for network cards, instead of `virtio-net-pci`.
    pub nic_model: Option<String>,
    /// QEMU's device for the screen, instead of `VGA`.
    pub video: Option<String>,
    /// Further qcow2 or raw disks. They are never written.
    pub disks: Vec<PathBuf>,
    /// Whether the firmware tries the disks before the CDs.
    pub boots_disks_first: bool,
    /// Whether a medium of the user's feeds cloud-init, so that the agent's seed stays out.
    pub has_own_seed: bool,
    /// Whether the agent is reached through the first ISA serial port, which makes the second the
    /// console. A machine that is said to have no agent can then be given one while it runs.
    pub agent_on_serial: bool,
    /// Arguments for the end of QEMU's command line.
    pub qemu_arguments: Vec<String>,
}

impl Spec {
    /// The default guest, under a name.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::default()
        }
    }

    /// Refuses a description that contradicts itself, without looking at any file.
    pub fn check(&self) -> Result<(), ErrorKind> {
        let roots = [
            self.image.is_some(),
            self.rootfs.is_some(),
            self.container.is_some(),
        ];
        let is_mounted_twice = |(index, share): (usize, &Share)| {
            self.shares[..index]
                .iter()
                .any(|earlier| earlier.guest == share.guest)
        };
        let rules = [
            (
                self.memory_mib
                    .is_some_and(|mib| !MEMORY_MIB.contains(&mib)),
                "memory must be from 16 MiB to 1 TiB",
            ),
            (
                self.cpus.is_some_and(|cpus| !CPUS.contains(&cpus)),
                "cpus must be from 1 to 64",
            ),
            (
                roots.iter().filter(|is_given| **is_given).count() > 1,
                "give only one of image=, rootfs= and container=",
            ),
            (
                self.initrd.is_some() && self.kernel.is_none(),
                "initrd= needs the kernel that it is for; add kernel=",
            ),
            (
                self.initrd.is_some()
                    && self.has_agent()
                    && self.image.is_none()
                    && !self.has_built_root(),
                "the agent cannot be added to your own initrd alone; add rootfs=, or leave out agent=",
            ),
            (
                self.append.is_some() && self.boots_from_firmware(),
                "append= needs a kernel to pass it to; add kernel=, or use the guest's boot loader",
            ),
            (
                self.may_gain_agent() && !self.is_foreign() && self.image.is_none(),
                "only a system of your own can be given its agent later; write agent=serial",
            ),
            (
                !self.has_agent() && self.container.is_some(),
                "a container is started by the agent; leave out agent=off",
            ),
            (
                !self.has_agent() && !self.shares.is_empty(),
                "share= needs the agent, which this machine does not have",
            ),
            (
                self.shares.len() > MOST_SHARES,
                "a machine can have at most 16 shares",
            ),
            (
                self.shares.iter().enumerate().any(is_mounted_twice),
                "two shares have the same place in the guest; write share=\"HOST:/GUEST\"",
            ),
        ];
        match rules.into_iter().find(|(is_broken, _)| *is_broken) {
            Some((_, problem)) => Err(ErrorKind::Description(problem.to_owned())),
            None => Ok(()),
        }
    }

    /// Whether it has no system of the user's to boot.
    pub fn is_default_guest(&self) -> bool {
        self.image.is_none() && !self.has_built_root() && !self.is_foreign()
    }

    pub(crate) fn has_agent(&self) -> bool {
        self.agent.unwrap_or(!self.is_foreign())
    }

    /// Whether it is ready without an agent, but listens for one.
    pub(crate) fn may_gain_agent(&self) -> bool {
        self.devices.agent_on_serial && !self.has_agent()
    }

    pub(crate) fn has_display(&self) -> bool {
        self.display.unwrap_or(self.is_foreign())
    }

    /// Whether its root filesystem is a disk that rigline makes.
    pub(crate) fn has_built_root(&self) -> bool {
        self.rootfs.is_some() || self.container.is_some()
    }

    pub(crate) fn boots_from_firmware(&self) -> bool {
        let has_medium = self.image.is_some() || self.has_removable_medium();
        has_medium && self.kernel.is_none() && !self.has_built_root()
    }

    /// Whether it boots something that rigline can put no agent into.
    fn is_foreign(&self) -> bool {
        (self.has_removable_medium() || self.kernel.is_some()) && !self.has_built_root()
    }

    fn has_removable_medium(&self) -> bool {
        !self.cdroms.is_empty() || self.floppy.is_some()
    }
}
