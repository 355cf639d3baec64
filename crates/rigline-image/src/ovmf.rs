use std::path::{Path, PathBuf};

use crate::Error;

/// Where distributions keep builds without Secure Boot. The two files of a pair share a layout.
const PLACES: [(&str, &str, &str); 9] = [
    ("/usr/share/OVMF", "OVMF_CODE_4M.fd", "OVMF_VARS_4M.fd"),
    ("/usr/share/OVMF", "OVMF_CODE.fd", "OVMF_VARS.fd"),
    ("/usr/share/edk2/ovmf", "OVMF_CODE.fd", "OVMF_VARS.fd"),
    ("/usr/share/edk2/x64", "OVMF_CODE.4m.fd", "OVMF_VARS.4m.fd"),
    ("/usr/share/edk2/OvmfX64", "OVMF_CODE.fd", "OVMF_VARS.fd"),
    (
        "/usr/share/qemu",
        "ovmf-x86_64-4m-code.bin",
        "ovmf-x86_64-4m-vars.bin",
    ),
    ("/run/libvirt/nix-ovmf", "OVMF_CODE.fd", "OVMF_VARS.fd"),
    (
        "/usr/share/qemu",
        "edk2-x86_64-code.fd",
        "edk2-i386-vars.fd",
    ),
    (
        "/usr/local/share/qemu",
        "edk2-x86_64-code.fd",
        "edk2-i386-vars.fd",
    ),
];

/// The host's UEFI firmware for x86-64 guests, as two raw flash images.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ovmf {
    /// The firmware, for flash unit 0, read-only.
    pub code: PathBuf,
    /// Blank variables, for flash unit 1. Each machine needs its own copy or overlay.
    pub variables: PathBuf,
}

impl Ovmf {
    /// The first pair that is installed.
    pub fn find() -> Result<Self, Error> {
        let pairs = PLACES.into_iter().map(|(folder, code, variables)| Self {
            code: Path::new(folder).join(code),
            variables: Path::new(folder).join(variables),
        });
        { pairs }
            .find(|pair| pair.code.is_file() && pair.variables.is_file())
            .ok_or(Error::NoOvmf)
    }
}
