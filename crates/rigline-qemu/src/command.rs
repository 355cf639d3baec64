//! The command line, computed from a machine's description.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::os::fd::RawFd;
use std::path::Path;

/// The descriptor numbers under which QEMU inherits its channels and files.
pub(crate) mod slot {
    use super::RawFd;

    pub const MONITOR: RawFd = 3;
    pub const CONSOLE: RawFd = 4;
    pub const AGENT: RawFd = 5;
    pub const MEMORY: RawFd = 6;
    pub const INITRD: RawFd = 7;
}

/// What the guest sees. Saved state loads only into the hardware that it was saved from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hardware {
    /// What runs the guest's instructions.
    pub accelerator: Accelerator,
    /// RAM in MiB.
    pub memory_mib: u32,
    /// Virtual processors.
    pub cpus: u32,
    /// Whether there is a virtio-serial port, named `rigline.agent`, for the agent.
    pub agent_port: bool,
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

/// How one run of a machine begins.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// Where its RAM lives.
    pub memory: Memory<'a>,
    /// The kernel to boot. Without one, QEMU waits for [`Qemu::load`](crate::Qemu::load), and is
    /// spared reading a kernel that it would never run.
    pub linux: Option<Linux<'a>>,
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

/// A kernel that QEMU boots directly.
#[derive(Debug, Clone, Copy)]
pub struct Linux<'a> {
    /// The kernel image.
    pub kernel: &'a Path,
    /// The initial RAM disk.
    pub initrd: Option<&'a File>,
    /// The kernel's command line.
    pub append: &'a str,
}

impl Hardware {
    /// QEMU's arguments. User text only ever appears as a whole argument to an option that does
    /// not split at commas.
    pub fn arguments(&self, start: &Start<'_>) -> Vec<OsString> {
        let mut arguments = vec!["-nodefaults".into(), "-no-user-config".into()];
        let mut option = |name: &str, value: &dyn AsRef<std::ffi::OsStr>| {
            arguments.extend([name.into(), value.into()]);
        };
        option("-display", &"none");
        // A reset ends this process, because a fork has no kernel to boot again.
        option("-action", &"reboot=shutdown");
        option(
            "-machine",
            &"pc,memory-backend=ram,smm=off,usb=off,vmport=off",
        );
        let (accelerator, cpu) = match self.accelerator {
            Accelerator::Kvm => ("kvm", "host"),
            Accelerator::Emulation => ("tcg", "Nehalem"),
        };
        option("-accel", &accelerator);
        option("-cpu", &cpu);
        option("-smp", &self.cpus.to_string());
        option("-m", &format!("{}M", self.memory_mib));
        option("-object", &self.memory_backend(start.memory));

        option("-chardev", &socket("monitor", slot::MONITOR));
        option("-mon", &"chardev=monitor,mode=control");
        option("-chardev", &socket("console", slot::CONSOLE));
        option("-serial", &"chardev:console");
        if self.agent_port {
            option("-chardev", &socket("agent", slot::AGENT));
            // Each possible port costs two queues to set up, save and load; port 0 is reserved.
            option("-device", &"virtio-serial-pci,max_ports=2");
            option(
                "-device",
                &"virtserialport,chardev=agent,name=rigline.agent",
            );
        }

        match start.linux {
            Some(linux) => {
                option("-kernel", &linux.kernel);
                if linux.initrd.is_some() {
                    option("-initrd", &inherited(slot::INITRD));
                }
                option("-append", &linux.append);
            }
            None => option("-incoming", &"defer"),
        }
        arguments
    }

    fn memory_backend(&self, memory: Memory<'_>) -> String {
        let common = format!("id=ram,size={}M", self.memory_mib);
        let share = match memory {
            Memory::Anonymous => return format!("memory-backend-ram,{common}"),
            Memory::Shared(_) => "on",
            Memory::Forked(_) => "off",
        };
        let path = inherited(slot::MEMORY);
        format!("memory-backend-file,{common},mem-path={path},share={share}")
    }
}

fn socket(id: &str, slot: RawFd) -> String {
    format!("socket,id={id},fd={slot}")
}

fn inherited(slot: RawFd) -> String {
    format!("/proc/self/fd/{slot}")
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    const HARDWARE: Hardware = Hardware {
        accelerator: Accelerator::Kvm,
        memory_mib: 512,
        cpus: 2,
        agent_port: true,
    };

    #[test]
    fn a_fork_maps_its_base_privately_and_reads_no_kernel() {
        let ram = File::open("/dev/null").unwrap();
        let start = Start {
            memory: Memory::Forked(&ram),
            linux: None,
        };
        let line = HARDWARE.arguments(&start).join(" ".as_ref());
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
            -object memory-backend-file,id=ram,size=512M,mem-path=/proc/self/fd/6,share=off
            -chardev socket,id=monitor,fd=3
            -mon chardev=monitor,mode=control
            -chardev socket,id=console,fd=4
            -serial chardev:console
            -chardev socket,id=agent,fd=5
            -device virtio-serial-pci,max_ports=2
            -device virtserialport,chardev=agent,name=rigline.agent
            -incoming defer"#]]
        .assert_eq(&line.to_string_lossy().replace(" -", "\n-"));
    }

    #[test]
    fn user_text_stays_one_argument() {
        let start = Start {
            memory: Memory::Anonymous,
            linux: Some(Linux {
                kernel: Path::new("/a, b/vmlinuz"),
                initrd: None,
                append: "console=ttyS0,115200 -drive x",
            }),
        };
        let arguments = HARDWARE.arguments(&start);
        assert_eq!(
            arguments[arguments.len() - 4..],
            [
                "-kernel",
                "/a, b/vmlinuz",
                "-append",
                "console=ttyS0,115200 -drive x"
            ]
        );
    }
}
