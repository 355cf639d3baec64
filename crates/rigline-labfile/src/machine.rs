//! The `vm` and `container` blocks.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use rigline_network::Mac;
use serde::{Deserialize, Serialize};

use crate::choice::choice;
use crate::{Arch, Hardware, Place, Script, Settings, TemplateName};

/// A VM or a container.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// A DNS label, unique in the lab.
    pub name: String,
    /// Where the block starts.
    pub place: Place,
    /// What only one kind has.
    pub kind: Kind,
    /// Its own `arch`, else its template's, else x86_64.
    pub arch: Arch,
    /// The hardware that its block states.
    pub own: Settings,
    /// The same over its template, if this file defines that, and over its profile. For a template
    /// from the store, use [`Profiles::inherit`](crate::Profiles::inherit) instead.
    pub settings: Settings,
    /// The machines that must be up first.
    pub depends_on: Vec<String>,
    /// The length of the longest chain of machines that it depends on.
    pub wave: usize,
    /// In the order of the network's ports for this machine.
    pub nics: Vec<Nic>,
    /// In the file's order.
    pub provisions: Vec<Script>,
    /// In the file's order.
    pub logins: Vec<Login>,
}

/// The two kinds of machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A `vm` block.
    Vm(Box<Vm>),
    /// A `container` block.
    Container(Box<Container>),
}

/// What only a VM has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Vm {
    /// What it runs.
    pub guest: Guest,
    /// The keys that it shares with `BOOT`. Those for hardware are in its [`Settings`].
    pub boot: Boot,
    /// Host folders to mount.
    pub shares: Vec<Share>,
    /// Folders to pack into images.
    pub media: Vec<Media>,
    /// Disks besides the first.
    pub disks: Vec<ExtraDisk>,
}

/// What a VM's `template` says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guest {
    /// `default`, or no template: what `BOOT` makes of the VM's [`Boot`] keys. Hardware that the
    /// [`Settings`] leave open is `BOOT`'s choice too.
    Boot,
    /// A template in the store.
    Stored(TemplateName),
    /// A template in an OCI registry.
    Registry(String),
    /// An empty disk of this many bytes.
    Scratch(u64),
}

/// Attributes that mean what `BOOT`'s keys of the same names mean. `net` becomes a [`Nic`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each field is the key of its name")]
pub struct Boot {
    pub image: Option<PathBuf>,
    pub cdrom: Option<PathBuf>,
    pub floppy: Option<PathBuf>,
    pub kernel: Option<PathBuf>,
    pub initrd: Option<PathBuf>,
    pub append: Option<String>,
    pub rootfs: Option<PathBuf>,
    /// As written, since it may name a registry.
    pub container: Option<String>,
    pub agent: Option<bool>,
    /// From `display = true` or `false`. A device's name is in the [`Settings`].
    pub display: Option<bool>,
    /// As written, since it may say more than a path.
    pub share: Option<String>,
    pub setup: Option<Script>,
}

/// What only a container has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Container {
    /// The OCI image, as written.
    pub image: String,
    /// Whether the image's process is started.
    pub mode: ContainerMode,
    /// Replaces the image's.
    pub entrypoint: Option<Vec<String>>,
    /// Replaces the image's.
    pub command: Option<Vec<String>>,
    /// Replaces the image's.
    pub workdir: Option<String>,
    /// Replaces the image's.
    pub user: Option<String>,
    /// Names and values, in the file's order.
    pub env: Vec<(String, String)>,
    /// Folders to mount.
    pub volumes: Vec<Volume>,
    /// What decides that it is ready.
    pub healthcheck: Option<Healthcheck>,
}

/// A network card.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nic {
    /// Where the block starts.
    pub place: Place,
    /// With none, the built-in NAT segment.
    pub segment: Option<String>,
    /// The address that the file asks for.
    pub ip: Option<Ipv4Addr>,
    /// The MAC that the file asks for.
    pub mac: Option<Mac>,
    /// Whether this guest is its segment's router.
    pub gateway: bool,
    /// Whether it is kept from its neighbours.
    pub isolated: bool,
}

/// An account in a guest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    /// The block's name.
    pub label: String,
    /// The account's name.
    pub user: String,
    /// A secret.
    pub password: Option<String>,
    /// If unset, the same as [`Settings::is_windows`].
    pub elevated: Option<bool>,
    /// Whether it says so, or is the machine's only login.
    pub default: bool,
}

/// A host folder in a VM.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// Where the block starts.
    pub place: Place,
    /// The folder.
    pub host: PathBuf,
    /// A path or a drive letter.
    pub guest: String,
    /// False unless the block says so.
    pub readonly: bool,
    /// The share's name.
    pub name: Option<String>,
    /// Whether the guest speaks only SMB 1.
    pub smb1: bool,
    /// How the file asks for it to be served.
    pub transport: ShareTransport,
}

/// A folder that is packed into a removable medium.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    /// The medium.
    pub kind: MediaKind,
    /// The folder.
    pub from: PathBuf,
    /// The volume label.
    pub label: Option<String>,
}

/// A `disk` block. It has a size, contents or both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtraDisk {
    /// Unique in the machine, and safe as a file name.
    pub name: String,
    /// In bytes.
    pub size: Option<u64>,
    /// A folder to copy onto a FAT file system.
    pub from: Option<PathBuf>,
}

/// A folder in a container.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// Where it is mounted.
    pub target: String,
    /// What is mounted.
    pub source: VolumeSource,
    /// False unless the block says so.
    pub read_only: bool,
}

/// Where a volume's files are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum VolumeSource {
    /// In a folder of the host.
    Host(PathBuf),
    /// With the lab's data, under a name that is safe as a file name.
    Named(String),
}

/// A command that says whether a container works.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Healthcheck {
    /// A program and its arguments.
    pub command: Vec<String>,
    /// The time between runs.
    pub interval: Duration,
    /// The time that one run may take.
    pub timeout: Duration,
    /// How many failures in a row make it unhealthy.
    pub retries: u32,
    /// The time after the start in which failures do not count.
    pub start_period: Duration,
}

choice! {
    /// Whether a container's process is started.
    pub enum ContainerMode { Workload = "workload", Idle = "idle", }
}

choice! {
    /// How a share is asked to be served.
    pub enum ShareTransport { Auto = "auto", Virtiofs = "virtiofs", Smb = "smb", }
}

choice! {
    /// A removable medium.
    pub enum MediaKind { Iso = "iso", Floppy = "floppy", }
}

impl Machine {
    /// Its settings, with the fallback for what they leave open.
    pub fn hardware(&self) -> Hardware {
        self.settings.hardware(self.arch)
    }

    /// The login that `exec` and `shell` use.
    pub fn default_login(&self) -> Option<&Login> {
        self.logins.iter().find(|login| login.default)
    }
}
