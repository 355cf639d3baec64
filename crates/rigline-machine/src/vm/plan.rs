//! A description, resolved into the files and hardware that run it.

mod clock;
mod media;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use raw_cpuid::CpuId;
use rigline_cache::Key;
use rigline_image::{Root, seed};
use rigline_network::Nic;
use rigline_protocol::AGENT_PORT;
use rigline_protocol::serial::KERNEL_PARAMETER;
use rigline_qemu::{Accelerator, Card, CommandLine, Hardware, Start};
use rigline_wait::Deadline;

pub(super) use media::{Media, Medium, ROOT};

use crate::guest::{Parts, Takeover};
use crate::{Acceleration, Engine, ErrorKind, HostError, Spec, agent};

/// Changes whenever an entry that an older rigline built would no longer do.
const BASE_FORMAT: &str = "1";

/// With `panic=-1` a panic ends QEMU at once. The timer check fails on a busy host.
const COMMON_APPEND: &str = "panic=-1 no_timer_check";

/// Hardening that a throwaway guest does without. Emulation must translate all of it anew in each
/// fork, and `append=` can turn any of it back on. A huge page would make a fork copy 2 MiB at once.
const THROWAWAY_APPEND: &str = "mitigations=off init_on_alloc=0 randomize_kstack_offset=off nowatchdog audit=0 \
     transparent_hugepage=madvise";

/// Likewise the accounting and housekeeping that nothing in the default guest uses.
const DEFAULT_GUEST_APPEND: &str =
    "lsm=landlock,yama psi=0 sysctl.vm.compaction_proactiveness=0 sysctl.vm.stat_interval=60";

const BUILT_ROOT_APPEND: &str =
    "root=/dev/vda rw init=/usr/local/sbin/rigline-init net.ifnames=0 systemd.firstboot=off";

/// Some boot loaders reset the machine if it has no graphics card at all.
const UNWATCHED_VIDEO: [&str; 2] = ["-device", "VGA,vgamem_mb=4"];

pub(super) struct Plan {
    pub spec: Spec,
    pub qemu: PathBuf,
    pub hardware: Hardware,
    pub acceleration: Acceleration,
    pub media: Media,
    /// The key of this machine's base.
    pub key: Key,
    system: System,
}

enum System {
    /// The firmware boots from a drive.
    Drives,
    /// A kernel of the user's, with its own initrd or none.
    Kernel(PathBuf),
    /// A kernel with our initramfs.
    Ours(Parts),
}

/// What QEMU is given to boot a kernel.
pub(super) struct Linux<'a> {
    pub kernel: &'a Path,
    pub initrd: Option<File>,
    pub append: String,
}

impl Plan {
    pub fn resolve(
        engine: &Engine,
        spec: &Spec,
        nics: &[Nic],
        acceleration: Acceleration,
        deadline: &Deadline,
    ) -> Result<Self, ErrorKind> {
        let qemu = engine.qemu()?;
        let has_own_system = spec.initrd.is_some() || spec.image.is_some() || !spec.has_agent();
        let system = match &spec.kernel {
            _ if spec.boots_from_firmware() => System::Drives,
            Some(kernel) if has_own_system && !spec.has_built_root() => {
                check_kernel(kernel).map_err(HostError::file("kernel", kernel))?;
                System::Kernel(kernel.clone())
            }
            kernel => System::Ours(Parts::gather(engine, kernel.as_deref(), deadline)?),
        };
        let media = Media::gather(engine, spec, !nics.is_empty(), &system, deadline)?;
        if let (
            Some(source),
            Some(Root {
                init: None,
                has_shell: false,
            }),
        ) = (&spec.rootfs, &media.root)
        {
            engine.journal().notice(format_args!(
                "{} has neither an init nor /bin/sh at its top, so it is given busybox's shell; \
                 if its files are one folder down, pack it with `tar -C FOLDER .`",
                source.display()
            ));
        }
        let hardware = hardware(spec, nics, &system, &media, acceleration.accelerator());
        let Hardware {
            accelerator,
            memory_mib,
            cpus,
            ..
        } = &hardware;
        let what = media.description.as_deref().unwrap_or("default guest");
        let mut plan = Self {
            key: Key::new(
                "base",
                format!("{what}, {memory_mib} MiB, {cpus} CPU, {accelerator}"),
            ),
            spec: spec.clone(),
            qemu,
            hardware,
            acceleration,
            media,
            system,
        };
        plan.key = plan.filled_key()?;
        Ok(plan)
    }

    /// Whether rigline made the guest, and so sets up its network cards. Others use DHCP.
    pub fn is_ours(&self) -> bool {
        matches!(self.system, System::Ours(_))
    }

    /// The kernel for one cold boot, unless the firmware finds its own.
    pub fn linux(&self) -> Result<Option<Linux<'_>>, HostError> {
        let open = |role, path| File::open(path).map_err(HostError::file(role, path));
        let (kernel, initrd) = match &self.system {
            System::Drives => return Ok(None),
            System::Ours(parts) => {
                let takeover = self
                    .media
                    .root
                    .as_ref()
                    .map(|root| Takeover::of(root, &self.spec));
                (
                    &parts.kernel.path,
                    Some(parts.initramfs(self.spec.has_agent(), takeover)?),
                )
            }
            System::Kernel(kernel) => {
                let initrd = self.spec.initrd.as_ref().map(|path| open("initrd", path));
                (kernel, initrd.transpose()?)
            }
        };
        let append = match self.hardware.accelerator {
            Accelerator::Emulation => format!("{} {}", clock::emulated_append(), self.append()),
            Accelerator::Kvm => self.append(),
        };
        Ok(Some(Linux {
            kernel,
            initrd,
            append,
        }))
    }

    fn append(&self) -> String {
        let serial_ports = match self.hardware.has_agent_line {
            true => format!("console=ttyS1 {KERNEL_PARAMETER}ttyS0"),
            false => "console=ttyS0".to_owned(),
        };
        let mut words = vec![serial_ports.as_str(), COMMON_APPEND];
        if self.is_ours() {
            words.extend(["rdinit=/rigline/init", THROWAWAY_APPEND]);
        }
        if self.spec.has_built_root() {
            words.push(BUILT_ROOT_APPEND);
        } else if self.is_ours() {
            words.push(DEFAULT_GUEST_APPEND);
        }
        words.extend(self.spec.append.as_deref());
        words.join(" ")
    }

    fn filled_key(&self) -> Result<Key, HostError> {
        let mut key = self.key.clone();
        key.add(BASE_FORMAT).add(agent::HASH).add(self.append());
        // A new QEMU is a new file, and asking for its version would take half as long as a fork.
        let mut files = vec![("QEMU program", &self.qemu)];
        files.extend(self.spec.initrd.iter().map(|path| ("initrd", path)));
        files.extend(self.media.files.iter().map(|path| ("disk", path)));
        match &self.system {
            System::Drives => {}
            System::Kernel(kernel) => files.push(("kernel", kernel)),
            System::Ours(parts) => parts.add_to(&mut key)?,
        }
        for (role, path) in files {
            key.add_file(path).map_err(HostError::file(role, path))?;
        }
        let mut hardware = self.hardware.clone();
        if self.is_ours() && self.spec.has_agent() {
            // Each fork is given its own, so that a whole network shares one base.
            hardware.cards.iter_mut().for_each(|card| card.mac.clear());
        }
        for argument in CommandLine::new(&hardware, &Start::default()).arguments {
            key.add(argument.as_encoded_bytes());
        }
        // The guest has learnt the host processor's features and clock rate.
        let processor = CpuId::new().get_processor_brand_string();
        key.add(processor.as_ref().map_or("", |brand| brand.as_str()));
        Ok(key)
    }
}

/// QEMU would run any file as a very old kernel, and the guest would hang in silence.
fn check_kernel(path: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    File::open(path)?.take(8192).read_to_end(&mut start)?;
    let is_linux = start.get(0x1fe..0x200) == Some(&[0x55, 0xaa]);
    let is_multiboot = start
        .chunks(4)
        .any(|word| word == 0x1bad_b002_u32.to_le_bytes());
    match is_linux || is_multiboot || start.starts_with(b"\x7fELF") {
        true => Ok(()),
        false => Err(io::Error::other(
            "it is not a bzImage, ELF or Multiboot kernel",
        )),
    }
}

fn hardware(
    spec: &Spec,
    nics: &[Nic],
    system: &System,
    media: &Media,
    accelerator: Accelerator,
) -> Hardware {
    let (devices, is_ours) = (&spec.devices, matches!(system, System::Ours(_)));
    let mut ports = Vec::new();
    if spec.has_agent() && !devices.agent_on_serial {
        ports.push(AGENT_PORT.to_owned());
        ports.extend((!is_ours).then(|| rigline_qga::PORT_NAME.to_owned()));
    }
    ports.extend((0..spec.shares.len()).map(super::shares::port_name));
    let mut extra: Vec<String> = Vec::new();
    if spec.has_display() {
        let video = devices.video.as_deref().unwrap_or("VGA");
        let arguments = rigline_display::QEMU_ARGUMENTS.into_iter();
        extra.extend(arguments.map(|word| if word == "VGA" { video } else { word }.to_owned()));
    } else if spec.boots_from_firmware() {
        extra.extend(UNWATCHED_VIDEO.map(str::to_owned));
    }
    extra.extend(devices.qemu_arguments.iter().cloned());
    let card = |nic: &Nic| Card {
        model: devices.nic_model.clone().unwrap_or("virtio-net-pci".into()),
        mac: nic.mac.to_string(),
    };
    let usual_memory = match system {
        System::Ours(_) if spec.has_built_root() => 512,
        System::Ours(_) => 256,
        System::Drives | System::Kernel(_) => 1024,
    };
    Hardware {
        accelerator,
        board: devices.board.clone().unwrap_or("pc".into()),
        memory_mib: spec.memory_mib.unwrap_or(usual_memory),
        cpus: spec.cpus.unwrap_or(1),
        has_agent_line: devices.agent_on_serial,
        ports,
        drives: media.drives.iter().map(|medium| medium.drive).collect(),
        cards: nics.iter().map(card).collect(),
        has_smm: spec.boots_from_firmware() || spec.has_display(),
        serial_firmware: spec.boots_from_firmware()
            && !spec.has_display()
            && !devices.agent_on_serial,
        oem_strings: if media.has_seed {
            seed::smbios_strings()
        } else {
            Vec::new()
        },
        extra,
    }
}
