//! The command line, computed from a machine's description.
//!
//! Files and sockets are named only by their inherited descriptors. A user's text appears only as
//! the whole argument of an option that does not split at commas, or with its commas doubled.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, RawFd};

use serde_json::{Value, json};

use crate::{Accelerator, Bus, Entry, Hardware, Layer, Memory, Start};

/// The number under which QEMU inherits its first descriptor. The rest follow in order.
pub(crate) const FIRST_SLOT: RawFd = 3;

/// QEMU's arguments, and the descriptors that they name.
pub struct CommandLine<'a> {
    /// The arguments.
    pub arguments: Vec<OsString>,
    pub(crate) inherited: Vec<Inherited<'a>>,
}

pub(crate) enum Inherited<'a> {
    /// One end of a new socket pair: the monitor, the console, the agent's line, then each port.
    Line,
    Open(BorrowedFd<'a>),
}

impl<'a> CommandLine<'a> {
    /// The command line that starts `hardware`.
    pub fn new(hardware: &Hardware, start: &Start<'a>) -> Self {
        let mut line = Self {
            arguments: vec!["-nodefaults".into(), "-no-user-config".into()],
            inherited: Vec::new(),
        };
        line.board(hardware, start.memory);
        line.serial_lines(hardware);
        line.drives(hardware, start);
        for (index, card) in hardware.cards.iter().enumerate() {
            if let Some(cable) = start.cables.get(index) {
                let slot = line.inherit(Inherited::Open(cable.as_fd()));
                line.option("-netdev", format!("socket,id=net{index},fd={slot}"));
            }
            let (model, mac) = (escaped(&card.model), escaped(&card.mac));
            line.option(
                "-device",
                format!("{model},netdev=net{index},mac={mac},romfile="),
            );
        }
        line.entry(start.entry);
        line.arguments.extend(hardware.extra.iter().map(Into::into));
        line
    }

    fn board(&mut self, hardware: &Hardware, memory: Memory<'a>) {
        self.option("-display", "none");
        // A reset ends this process, because a fork has no kernel to boot again.
        self.option("-action", "reboot=shutdown");
        let board = escaped(&hardware.board);
        let smm = if hardware.has_smm { "auto" } else { "off" };
        self.option(
            "-machine",
            format!("{board},memory-backend=ram,smm={smm},usb=off,vmport=off"),
        );
        if hardware.serial_firmware {
            self.option("-machine", "graphics=off");
        }
        let (accelerator, cpu) = match hardware.accelerator {
            Accelerator::Kvm => ("kvm", "host"),
            Accelerator::Emulation => ("tcg", "Nehalem"),
        };
        self.option("-accel", accelerator);
        self.option("-cpu", cpu);
        self.option("-smp", hardware.cpus.to_string());
        self.option("-m", format!("{}M", hardware.memory_mib));
        let backend = match memory {
            Memory::Anonymous => "ram".to_owned(),
            Memory::Shared(file) => format!("file,mem-path={},share=on", self.path_of(file)),
            Memory::Forked(file) => format!("file,mem-path={},share=off", self.path_of(file)),
        };
        let size = hardware.memory_mib;
        self.option(
            "-object",
            format!("memory-backend-{backend},id=ram,size={size}M"),
        );
        for text in &hardware.oem_strings {
            self.option("-smbios", format!("type=11,value={}", escaped(text)));
        }
    }

    fn serial_lines(&mut self, hardware: &Hardware) {
        let ports = &hardware.ports;
        self.socket("monitor");
        self.option("-mon", "chardev=monitor,mode=control");
        self.socket("console");
        if hardware.has_agent_line {
            self.socket("agent");
            self.option("-serial", "chardev:agent");
        }
        self.option("-serial", "chardev:console");
        if !ports.is_empty() {
            // Each possible port costs two queues to set up, save and load; port 0 is reserved.
            self.option(
                "-device",
                format!("virtio-serial-pci,max_ports={}", ports.len() + 1),
            );
        }
        for (index, name) in ports.iter().enumerate() {
            self.socket(&format!("port{index}"));
            let name = escaped(name);
            self.option(
                "-device",
                format!("virtserialport,chardev=port{index},name={name}"),
            );
        }
    }

    fn drives(&mut self, hardware: &Hardware, start: &Start<'a>) {
        let is_q35 = hardware.is_q35();
        let (mut flashes, mut floppies) = (0.., 0..);
        let mut on_board = hardware.places_on_board().into_iter();
        for (index, drive) in hardware.drives.iter().enumerate() {
            // A kernel that QEMU is given comes first.
            let (node, rank) = (format!("drive{index}"), index + 1);
            if let Some(layers) = start.media.get(index) {
                let mut options = self.layers(layers, drive.is_writable, start.is_durable);
                options["node-name"] = node.as_str().into();
                self.option("-blockdev", options.to_string());
            }
            let device = match drive.bus {
                Bus::Flash => {
                    let unit = flashes.next().unwrap_or(0);
                    self.option("-machine", format!("pflash{unit}={node}"));
                    continue;
                }
                Bus::Floppy => {
                    let unit = floppies.next().unwrap_or(0);
                    if is_q35 && unit == 0 {
                        self.option("-device", "isa-fdc");
                    }
                    self.option("-device", format!("floppy,unit={unit},drive={node}"));
                    if unit == 0 {
                        self.option("-global", format!("isa-fdc.bootindexA={rank}"));
                    }
                    continue;
                }
                // By default QEMU pauses the guest when the host's disk is full, which looks like a hang.
                Bus::Virtio => "virtio-blk-pci,werror=report".to_owned(),
                Bus::Board | Bus::Cdrom => {
                    let kind = if drive.bus == Bus::Cdrom {
                        "ide-cd"
                    } else {
                        "ide-hd,werror=report"
                    };
                    let place = on_board.next().unwrap_or(0);
                    let (bus, unit) = if is_q35 {
                        (place, 0)
                    } else {
                        (place / 2, place % 2)
                    };
                    format!("{kind},bus=ide.{bus},unit={unit}")
                }
            };
            self.option("-device", format!("{device},drive={node},bootindex={rank}"));
        }
    }

    fn layers(&mut self, layers: &'a [Layer], is_writable: bool, is_durable: bool) -> Value {
        let Some((top, below)) = layers.split_first() else {
            return Value::Null;
        };
        let cache = json!({"no-flush": !is_durable});
        let mut options = json!({
            "driver": if top.is_qcow2 { "qcow2" } else { "raw" },
            "read-only": !is_writable,
            "cache": cache,
            "file": {"driver": "file", "filename": self.path_of(&*top.file), "cache": cache},
        });
        if top.is_qcow2 {
            options["backing"] = self.layers(below, false, is_durable);
        }
        options
    }

    fn entry(&mut self, entry: Entry<'a>) {
        match entry {
            Entry::Saved => self.option("-incoming", "defer"),
            Entry::Firmware => {}
            Entry::Linux {
                kernel,
                initrd,
                append,
            } => {
                self.option("-kernel", kernel);
                if let Some(initrd) = initrd {
                    let path = self.path_of(initrd);
                    self.option("-initrd", path);
                }
                self.option("-append", append);
            }
        }
    }

    fn option(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.arguments.extend([name.into(), value.as_ref().into()]);
    }

    fn socket(&mut self, id: &str) {
        let slot = self.inherit(Inherited::Line);
        self.option("-chardev", format!("socket,id={id},fd={slot}"));
    }

    fn path_of(&mut self, file: &'a impl AsFd) -> String {
        format!(
            "/proc/self/fd/{}",
            self.inherit(Inherited::Open(file.as_fd()))
        )
    }

    fn inherit(&mut self, descriptor: Inherited<'a>) -> RawFd {
        self.inherited.push(descriptor);
        FIRST_SLOT + self.inherited.len() as RawFd - 1
    }
}

fn escaped(value: &str) -> String {
    value.replace(',', ",,")
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::path::Path;
    use std::sync::Arc;

    use expect_test::expect;

    use super::*;
    use crate::Drive;

    fn hardware() -> Hardware {
        Hardware {
            accelerator: Accelerator::Kvm,
            board: "pc".into(),
            memory_mib: 512,
            cpus: 2,
            has_agent_line: false,
            ports: vec!["rigline.agent".into()],
            drives: Vec::new(),
            cards: Vec::new(),
            has_smm: false,
            serial_firmware: false,
            oem_strings: Vec::new(),
            extra: Vec::new(),
        }
    }

    #[test]
    fn a_fork_maps_its_base_privately_and_writes_only_its_overlay() {
        let file = Arc::new(File::open("/dev/null").unwrap());
        let layer = |is_qcow2| Layer {
            file: Arc::clone(&file),
            is_qcow2,
        };
        let mut hardware = hardware();
        hardware.drives.push(Drive {
            bus: Bus::Virtio,
            is_writable: true,
        });
        let start = Start {
            memory: Memory::Forked(&file),
            media: &[vec![layer(true), layer(false)]],
            ..Start::default()
        };
        let line = CommandLine::new(&hardware, &start)
            .arguments
            .join(" ".as_ref());
        expect![[r#"
            -nodefaults
            -no-user-config
            -display none
            -action reboot=shutdown
            -machine pc,memory-backend=ram,smm=off,usb=off,vmport=off
            -accel kvm
            -cpu host
            -smp 2
            -m 512M
            -object memory-backend-file,mem-path=/proc/self/fd/3,share=off,id=ram,size=512M
            -chardev socket,id=monitor,fd=4
            -mon chardev=monitor,mode=control
            -chardev socket,id=console,fd=5
            -serial chardev:console
            -device virtio-serial-pci,max_ports=2
            -chardev socket,id=port0,fd=6
            -device virtserialport,chardev=port0,name=rigline.agent
            -blockdev {"backing":{"cache":{"no-flush":true},"driver":"raw","file":{"cache":{"no-flush":true},"driver":"file","filename":"/proc/self/fd/8"},"read-only":true},"cache":{"no-flush":true},"driver":"qcow2","file":{"cache":{"no-flush":true},"driver":"file","filename":"/proc/self/fd/7"},"node-name":"drive0","read-only":false}
            -device virtio-blk-pci,werror=report,drive=drive0,bootindex=1
            -incoming defer"#]].assert_eq(&line.to_string_lossy().replace(" -", "\n-"));
    }

    #[test]
    fn an_ide_disk_is_where_it_was_when_its_installer_ran() {
        let places = |buses: &[Bus]| {
            let is_writable = true;
            let drives = buses
                .iter()
                .map(|&bus| Drive { bus, is_writable })
                .collect();
            Hardware {
                drives,
                ..hardware()
            }
            .places_on_board()
        };
        let (cd, disk) = (Bus::Cdrom, Bus::Board);
        assert_eq!(places(&[disk]), [0]);
        assert_eq!(places(&[cd, disk]), [2, 0]);
        assert_eq!(places(&[cd, cd, cd, disk]), [1, 2, 3, 0]);
        assert_eq!(places(&[cd, disk, disk, disk]), [3, 0, 1, 2]);
        assert_eq!(places(&[cd, Bus::Virtio, cd]), [0, 1]);
    }

    #[test]
    fn an_agents_line_is_the_first_serial_port() {
        let hardware = Hardware {
            has_agent_line: true,
            ports: Vec::new(),
            ..hardware()
        };
        let line = CommandLine::new(&hardware, &Start::default()).arguments;
        let line = line.join(" ".as_ref()).into_string().unwrap();
        assert!(line.contains("id=agent,fd=5 -serial chardev:agent -serial chardev:console"));
        assert!(!line.contains("virtio"), "{line}");
    }

    #[test]
    fn user_text_stays_text() {
        let mut hardware = hardware();
        hardware.oem_strings.push("a,path=/etc/shadow".into());
        let entry = Entry::Linux {
            kernel: Path::new("/a, b/vmlinuz"),
            initrd: None,
            append: "console=ttyS0,115200 -drive x",
        };
        let arguments = CommandLine::new(
            &hardware,
            &Start {
                entry,
                ..Start::default()
            },
        )
        .arguments;
        for whole in [
            "type=11,value=a,,path=/etc/shadow",
            "/a, b/vmlinuz",
            "console=ttyS0,115200 -drive x",
        ] {
            assert!(
                arguments.iter().any(|argument| argument == whole),
                "{whole}"
            );
        }
    }
}
