//! The description of a machine, and of one start of it.

use std::fmt;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

/// What the guest sees. Saved state loads only into the hardware that it was saved from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hardware {
    /// What runs the guest's instructions.
    pub accelerator: Accelerator,
    /// QEMU's machine type, such as `pc` or `q35`.
    pub board: String,
    /// RAM in MiB.
    pub memory_mib: u32,
    /// Virtual processors.
    pub cpus: u32,
    /// Whether the first ISA serial port is an agent's, which makes the second the console.
    pub has_agent_line: bool,
    /// The names of the virtio-serial ports.
    pub ports: Vec<String>,
    /// Disks, removable media and flash, in the order in which the firmware tries them.
    pub drives: Vec<Drive>,
    /// Network cards.
    pub cards: Vec<Card>,
    /// Whether the firmware may use System Management Mode. A fork is quicker without, but SeaBIOS
    /// then hangs GRUB on a q35 board that has USB.
    pub has_smm: bool,
    /// Whether the firmware writes to the serial port, as it does when there is no screen.
    pub serial_firmware: bool,
    /// SMBIOS OEM strings.
    pub oem_strings: Vec<String>,
    /// Further arguments, which come last.
    pub extra: Vec<String>,
}

impl Hardware {
    /// The place of each disk and CD drive on the board's controller, in the order of `drives`.
    ///
    /// Systems that use IDE remember where they were installed. So there the disks come first,
    /// whether or not a CD is present, and CDs start on the second channel if they fit.
    pub fn places_on_board(&self) -> Vec<usize> {
        let buses = (self.drives.iter().map(|drive| drive.bus))
            .filter(|bus| matches!(bus, Bus::Board | Bus::Cdrom));
        let all = buses.clone().count();
        let disks = buses.clone().filter(|bus| *bus == Bus::Board).count();
        if self.is_q35() || disks == 0 {
            return (0..all).collect();
        }
        let first_cd = if all - disks <= 2 {
            disks.max(2)
        } else {
            disks
        };
        let (mut for_disks, mut for_cds) = (0.., first_cd..);
        let place = |bus| match bus {
            Bus::Board => for_disks.next(),
            _ => for_cds.next(),
        };
        buses.filter_map(place).collect()
    }

    pub(crate) fn is_q35(&self) -> bool {
        self.board.contains("q35")
    }
}

/// What runs the guest's instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Accelerator {
    /// The host's processor.
    Kvm,
    /// QEMU's own translator.
    Emulation,
}

impl fmt::Display for Accelerator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Kvm => "KVM",
            Self::Emulation => "emulation",
        })
    }
}

/// A place for a disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Drive {
    /// How it is attached.
    pub bus: Bus,
    /// Whether the guest may write to its top layer.
    pub is_writable: bool,
}

/// How a drive is attached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bus {
    /// A virtio disk.
    Virtio,
    /// A disk on the board's own controller: IDE on `pc`, SATA on `q35`.
    Board,
    /// A CD drive on that controller.
    Cdrom,
    /// A floppy drive.
    Floppy,
    /// The firmware's flash: first its code, then its variables.
    Flash,
}

/// A network card.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Card {
    /// QEMU's device, such as `virtio-net-pci`.
    pub model: String,
    /// Its Ethernet address.
    pub mac: String,
}

/// How one run of a machine begins.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// Where its RAM lives.
    pub memory: Memory<'a>,
    /// What runs first.
    pub entry: Entry<'a>,
    /// For each drive, its layers from the top down.
    pub media: &'a [Vec<Layer>],
    /// For each card, a stream socket that carries its frames.
    pub cables: &'a [OwnedFd],
    /// Whether a guest's flush reaches the host's disk. A throwaway guest does without.
    pub is_durable: bool,
}

impl Default for Start<'_> {
    fn default() -> Self {
        Self {
            memory: Memory::Anonymous,
            entry: Entry::Saved,
            media: &[],
            cables: &[],
            is_durable: false,
        }
    }
}

/// Where a guest's RAM lives.
#[derive(Debug, Clone, Copy)]
pub enum Memory<'a> {
    /// In QEMU alone.
    Anonymous,
    /// In a file that receives every write.
    Shared(&'a File),
    /// In a copy-on-write view of a file that is never written.
    Forked(&'a File),
}

/// What runs first.
#[derive(Debug, Clone, Copy)]
pub enum Entry<'a> {
    /// Nothing until [`Qemu::load`](crate::Qemu::load). QEMU is spared reading a kernel that it
    /// would never run.
    Saved,
    /// The firmware, which boots from a drive.
    Firmware,
    /// A kernel.
    Linux {
        /// The kernel image.
        kernel: &'a Path,
        /// The initial RAM disk.
        initrd: Option<&'a File>,
        /// The kernel's command line.
        append: &'a str,
    },
}

/// One file of a disk. QEMU is told each layer's format, and neither probes nor follows a header.
#[derive(Debug, Clone)]
pub struct Layer {
    /// The file.
    pub file: Arc<File>,
    /// Whether it is qcow2 rather than raw.
    pub is_qcow2: bool,
}
