//! A description, resolved into the files and hardware that run it.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use raw_cpuid::CpuId;
use rigline_cache::Key;
use rigline_qemu::{Accelerator, Hardware, Memory, Start};
use rigline_wait::Deadline;

use crate::guest::Parts;
use crate::{Acceleration, Engine, ErrorKind, HostError, Spec};

const DEFAULT_MEMORY_MIB: u32 = 256;

/// Changes whenever an entry that an older rigline built would no longer do.
const BASE_FORMAT: &str = "1";

/// With `panic=-1` a panic ends QEMU at once. The timer check fails on a busy host.
const COMMON_APPEND: &str = "console=ttyS0 panic=-1 no_timer_check";

/// Hardening, accounting and housekeeping that a throwaway guest does without. Emulation must
/// translate all of it anew in each fork, and `append=` can turn any of it back on.
const DEFAULT_GUEST_APPEND: &str = "mitigations=off init_on_alloc=0 randomize_kstack_offset=off \
    lsm=landlock,yama audit=0 psi=0 nowatchdog sysctl.vm.compaction_proactiveness=0 \
    sysctl.vm.stat_interval=60";

pub(super) struct Plan {
    pub qemu: PathBuf,
    pub hardware: Hardware,
    pub acceleration: Acceleration,
    system: System,
    append: String,
}

enum System {
    Default(Parts),
    Kernel {
        kernel: PathBuf,
        initrd: Option<PathBuf>,
    },
}

/// What QEMU is given for one cold boot.
pub(super) struct Boot {
    pub kernel: PathBuf,
    pub initrd: Option<File>,
    pub append: String,
}

impl Plan {
    pub fn resolve(
        engine: &Engine,
        spec: &Spec,
        acceleration: Acceleration,
        deadline: &Deadline,
    ) -> Result<Self, ErrorKind> {
        let qemu = engine.qemu()?;
        let mut append = vec![COMMON_APPEND];
        let system = match &spec.kernel {
            Some(kernel) if !spec.has_agent() => System::Kernel {
                kernel: kernel.clone(),
                initrd: spec.initrd.clone(),
            },
            kernel => {
                append.push(DEFAULT_GUEST_APPEND);
                System::Default(Parts::gather(engine, kernel.as_deref(), deadline)?)
            }
        };
        append.extend(spec.append.as_deref());
        let hardware = Hardware {
            accelerator: acceleration.accelerator(),
            memory_mib: spec.memory_mib.unwrap_or(DEFAULT_MEMORY_MIB),
            cpus: spec.cpus.unwrap_or(1),
            agent_port: spec.has_agent(),
        };
        Ok(Self {
            qemu,
            hardware,
            acceleration,
            system,
            append: append.join(" "),
        })
    }

    /// The key of this machine's base.
    pub fn key(&self) -> Result<Key, HostError> {
        let Hardware {
            accelerator,
            memory_mib,
            cpus,
            ..
        } = self.hardware;
        let description = format!("default guest, {memory_mib} MiB, {cpus} CPU, {accelerator}");
        let mut key = Key::new("base", description);
        // A new QEMU is a new file, and asking for its version would take half as long as a fork.
        (key.add_file(&self.qemu)).map_err(HostError::file("QEMU program", &self.qemu))?;
        let start = Start {
            memory: Memory::Anonymous,
            linux: None,
        };
        for argument in self.hardware.arguments(&start) {
            key.add(argument.as_encoded_bytes());
        }
        // The guest has learnt the host processor's features and clock rate.
        let processor = CpuId::new().get_processor_brand_string();
        key.add(processor.as_ref().map_or("", |brand| brand.as_str()));
        key.add(BASE_FORMAT).add(&self.append);
        if let System::Default(parts) = &self.system {
            parts.add_to(&mut key)?;
        }
        Ok(key)
    }

    pub fn boot(&self) -> Result<Boot, HostError> {
        let open = |role, path| File::open(path).map_err(HostError::file(role, path));
        let (kernel, initrd) = match &self.system {
            System::Default(parts) => {
                let initramfs = parts.initramfs(self.hardware.agent_port)?;
                (&parts.kernel.path, Some(initramfs))
            }
            System::Kernel { kernel, initrd } => {
                open("kernel", kernel)?;
                let initrd = initrd.as_ref().map(|path| open("initrd", path));
                (kernel, initrd.transpose()?)
            }
        };
        // An emulated guest reads the host's own counter. On a busy host it would fail to time it,
        // and fall back to a clock that is far slower to read.
        let clock = match self.hardware.accelerator {
            Accelerator::Emulation => format!("tsc=reliable tsc_early_khz={} ", counter_khz()),
            Accelerator::Kvm => String::new(),
        };
        Ok(Boot {
            kernel: kernel.clone(),
            initrd,
            append: clock + &self.append,
        })
    }
}

/// The rate of the host's time-stamp counter.
fn counter_khz() -> u128 {
    // SAFETY: every x86-64 processor has this instruction.
    let counter = || unsafe { std::arch::x86_64::_rdtsc() };
    // Of several readings, the quickest was not interrupted.
    let reading = || {
        let readings = (0..8).map(|_| (counter(), Instant::now(), counter()));
        let quickest = readings.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        quickest.expect("there are readings")
    };
    let (first_count, first_time, _) = reading();
    std::thread::sleep(Duration::from_millis(10));
    let (last_count, last_time, _) = reading();
    u128::from(last_count.wrapping_sub(first_count)) * 1_000_000
        / (last_time - first_time).as_nanos()
}
