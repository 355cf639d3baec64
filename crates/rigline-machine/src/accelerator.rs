//! Chooses KVM on evidence. `/dev/kvm` can open, and QEMU accept it, while no guest ever runs.

use std::fmt;
use std::fs::{self, File};
use std::time::Duration;

use raw_cpuid::CpuId;
use rigline_cache::Key;
use rigline_qemu::Accelerator;
use rigline_wait::{Deadline, Stop};

use crate::vm::Vm;
use crate::{Engine, ErrorKind, HostError};

/// Under KVM that works, the default guest boots in about a second.
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// The probe's file in the cache: empty, or why KVM failed.
const FAULT: &str = "fault";

/// What runs guests on this host, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Acceleration {
    /// The user chose it.
    Chosen(Accelerator),
    /// KVM has booted a guest since the host started.
    Kvm,
    /// KVM is of no use, for this reason.
    Fallback(String),
}

impl Acceleration {
    /// The accelerator to use.
    pub fn accelerator(&self) -> Accelerator {
        match self {
            Self::Chosen(accelerator) => *accelerator,
            Self::Kvm => Accelerator::Kvm,
            Self::Fallback(_) => Accelerator::Emulation,
        }
    }
}

impl fmt::Display for Acceleration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chosen(accelerator) => write!(formatter, "{accelerator}, as RIGLINE_ACCEL asks"),
            Self::Kvm => write!(formatter, "KVM"),
            Self::Fallback(reason) => write!(formatter, "emulation, because {reason}"),
        }
    }
}

impl Engine {
    /// What runs guests here. Where KVM looks usable, the first call since the host started boots a
    /// guest to find out.
    pub fn acceleration(&self, deadline: &Deadline) -> Result<Acceleration, ErrorKind> {
        if let Some(accelerator) = self.settings().accelerator {
            return Ok(Acceleration::Chosen(accelerator));
        }
        let fault = match obvious_fault() {
            Some(fault) => fault,
            None => self.probe_kvm(deadline)?,
        };
        Ok(match fault.is_empty() {
            true => Acceleration::Kvm,
            false => Acceleration::Fallback(fault),
        })
    }

    pub(crate) fn probe_kvm(&self, deadline: &Deadline) -> Result<String, ErrorKind> {
        let qemu = self.qemu()?;
        let mut key = Key::new("probe", "whether KVM works");
        key.add_file(&qemu)
            .map_err(HostError::file("QEMU program", &qemu))?;
        key.add(fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default());
        let entry = self.cache().get_or_build(&key, deadline, |folder| {
            self.journal().progress("trying KVM");
            let fault = match Vm::try_boot(self, Accelerator::Kvm, PROBE_TIMEOUT, deadline)? {
                Ok(()) => String::new(),
                Err(error) if error.stop() == Some(Stop::Cancelled) => return Err(error),
                Err(error) => format!("no guest came up under KVM ({error})").replace('\n', "; "),
            };
            fs::write(folder.join(FAULT), fault).map_err(|error| self.cache().error(error).into())
        })?;
        Ok(fs::read_to_string(entry.path(FAULT)).map_err(|error| self.cache().error(error))?)
    }
}

fn obvious_fault() -> Option<String> {
    let cpu = CpuId::new();
    let has_vmx = cpu.get_feature_info().is_some_and(|info| info.has_vmx());
    let extended = cpu.get_extended_processor_and_feature_identifiers();
    if !has_vmx && !extended.is_some_and(|info| info.has_svm()) {
        return Some("the processor shows neither vmx nor svm".to_owned());
    }
    let opened = File::options().read(true).write(true).open("/dev/kvm");
    opened
        .err()
        .map(|error| format!("/dev/kvm cannot be opened: {error}"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::Settings;

    #[test]
    fn a_kvm_that_runs_no_guest_is_found_out_once() {
        let folder = tempfile::tempdir().unwrap();
        let [qemu, kernel, calls] = ["qemu", "vmlinuz", "calls"].map(|it| folder.path().join(it));
        let script = format!("#!/bin/sh\necho >>{calls:?}; echo 'KVM: entry failed' >&2; exit 1");
        fs::write(&qemu, script).unwrap();
        fs::set_permissions(&qemu, fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(&kernel, [&[0; 0x202][..], b"HdrS", &[0; 16]].concat()).unwrap();
        let engine = Engine::new(Settings {
            cache: folder.path().join("cache"),
            qemu,
            kernel: Some(kernel),
            ..Settings::from_env().unwrap()
        });

        for _ in 0..2 {
            let fault = engine.probe_kvm(&Deadline::after(Engine::BOOT_TIMEOUT));
            assert!(fault.unwrap().contains("KVM: entry failed"));
        }
        assert_eq!(fs::read_to_string(calls).unwrap(), "\n");
    }
}
