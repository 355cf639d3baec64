//! Hardware, as it is stated in layers and as it comes out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::choice::choice;

/// What a machine, a template or a profile says about hardware. See [`Hardware`] for the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are those of `Hardware`")]
pub struct Settings {
    /// The profile that lies under these settings.
    pub profile: Option<String>,
    pub board: Option<String>,
    pub firmware: Option<Firmware>,
    pub secure_boot: Option<bool>,
    pub tpm: Option<bool>,
    pub cpus: Option<u32>,
    pub memory: Option<u64>,
    pub disk_bus: Option<DiskBus>,
    pub nic_model: Option<String>,
    pub display: Option<String>,
    pub nested: Option<bool>,
    pub gui: Option<bool>,
    pub agent_channel: Option<bool>,
    pub agent_transport: Option<AgentTransport>,
    pub input_transport: Option<InputTransport>,
    pub virtiofs: Option<bool>,
    pub qemu_args: Option<Vec<String>>,
}

/// Hardware with nothing left open.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    /// The processor.
    pub arch: Arch,
    /// QEMU's machine type, such as `q35`, `pc` or `virt`.
    pub board: String,
    /// What starts first.
    pub firmware: Firmware,
    /// Never set without UEFI.
    pub secure_boot: bool,
    /// Whether there is a TPM 2.
    pub tpm: bool,
    /// Virtual processors.
    pub cpus: u32,
    /// RAM in bytes.
    pub memory: u64,
    /// How disks are attached.
    pub disk_bus: DiskBus,
    /// A QEMU device, such as `virtio-net-pci`, `e1000` or `pcnet`.
    pub nic_model: String,
    /// A QEMU device, such as `VGA` or `virtio-vga`, if there is a screen.
    pub display: Option<String>,
    /// Whether the guest may run guests of its own.
    pub nested: bool,
    /// Whether there is a channel for an agent.
    pub agent_channel: bool,
    /// What that channel is.
    pub agent_transport: AgentTransport,
    /// How keys and clicks are sent.
    pub input_transport: InputTransport,
    /// Whether the guest has a virtiofs driver.
    pub virtiofs: bool,
    /// For the end of QEMU's command line.
    pub qemu_args: Vec<String>,
}

/// Named sets of hardware.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profiles(pub BTreeMap<String, Settings>);

choice! {
    /// A processor architecture.
    pub enum Arch {
        X86_64 = "x86_64",
        X86 = "x86",
        Aarch64 = "aarch64",
        Riscv64 = "riscv64",
        Loongarch64 = "loongarch64",
        S390x = "s390x",
        Ppc64 = "ppc64",
    }
}

choice! {
    /// What a machine starts first.
    pub enum Firmware { Bios = "seabios" | "bios", Uefi = "ovmf" | "uefi", }
}

choice! {
    /// How disks are attached.
    pub enum DiskBus { Virtio = "virtio", Ide = "ide", Sata = "sata", }
}

choice! {
    /// The channel to an agent.
    pub enum AgentTransport { VirtioSerial = "virtio-serial", IsaSerial = "isa-serial", }
}

choice! {
    /// How keys and clicks are sent.
    pub enum InputTransport { Qmp = "qmp", Vnc = "vnc", }
}

impl Profiles {
    /// A machine's own settings over its template's, over the profile of the first that names one.
    pub fn inherit(&self, own: &Settings, template: Option<&Settings>) -> Settings {
        let stated = template.map_or_else(|| own.clone(), |template| own.over(template));
        match stated.profile.as_ref().and_then(|name| self.0.get(name)) {
            Some(profile) => stated.over(profile),
            None => stated,
        }
    }
}

impl Settings {
    /// Fills what is open from the fallback: q35, 2 processors, 2 GiB, virtio.
    pub fn hardware(&self, arch: Arch) -> Hardware {
        let (board, firmware) = if arch.is_x86() {
            (
                self.board.as_deref().unwrap_or("q35"),
                self.firmware.unwrap_or(Firmware::Bios),
            )
        } else {
            ("virt", Firmware::Uefi)
        };
        let display = match self.display.as_deref() {
            Some("none") => None,
            None | Some("std" | "virtio-vga") if !arch.is_x86() => Some("virtio-gpu-pci"),
            None | Some("std") => Some("VGA"),
            Some("qxl") => Some("qxl-vga"),
            Some("cirrus") => Some("cirrus-vga"),
            device => device,
        };
        let nic_model = self.nic_model.as_deref().filter(|model| *model != "virtio");
        Hardware {
            arch,
            board: board.into(),
            firmware,
            secure_boot: self.secure_boot == Some(true) && firmware == Firmware::Uefi,
            tpm: self.tpm.unwrap_or(false),
            cpus: self.cpus.unwrap_or(2),
            memory: self.memory.unwrap_or(2 << 30),
            disk_bus: self.disk_bus.unwrap_or(DiskBus::Virtio),
            nic_model: nic_model.unwrap_or("virtio-net-pci").into(),
            display: display.map(String::from),
            nested: self.nested.unwrap_or(false),
            agent_channel: self.agent_channel.unwrap_or(true),
            agent_transport: self.agent_transport.unwrap_or(AgentTransport::VirtioSerial),
            input_transport: self.input_transport.unwrap_or(InputTransport::Qmp),
            virtiofs: self.virtiofs.unwrap_or(false),
            qemu_args: self.qemu_args.clone().unwrap_or_default(),
        }
    }

    /// Whether there is a channel for an agent, and that is an ISA serial port.
    pub fn has_agent_on_serial(&self) -> bool {
        self.agent_channel != Some(false) && self.agent_transport == Some(AgentTransport::IsaSerial)
    }

    /// Whether the profile is one for Windows.
    pub fn is_windows(&self) -> bool {
        (self.profile.as_ref()).is_some_and(|name| name.starts_with("windows"))
    }

    pub(crate) fn over(&self, under: &Self) -> Self {
        macro_rules! first_stated {
            ($($field:ident),+) => {
                Self { $($field: self.$field.as_ref().or(under.$field.as_ref()).cloned()),+ }
            };
        }
        first_stated! {
            profile, board, firmware, secure_boot, tpm, cpus, memory, disk_bus, nic_model, display,
            nested, gui, agent_channel, agent_transport, input_transport, virtiofs, qemu_args
        }
    }
}

impl Arch {
    /// Whether it runs on the x86_64 emulator.
    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::X86)
    }
}
