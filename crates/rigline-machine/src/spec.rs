//! The description of a virtual machine.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use crate::ErrorKind;

/// The RAM that a guest may have, in MiB.
const MEMORY_MIB: RangeInclusive<u32> = 16..=1024 * 1024;

/// The processors that a guest may have.
const CPUS: RangeInclusive<u32> = 1..=64;

/// A virtual machine to boot. The default is the default guest.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spec {
    /// Its name in reports, and its hostname. Without one it gets a hostname of its own.
    pub name: Option<String>,
    /// RAM in MiB.
    pub memory_mib: Option<u32>,
    /// Virtual processors.
    pub cpus: Option<u32>,
    /// A kernel to boot as it is, in place of the default guest.
    pub kernel: Option<PathBuf>,
    /// The initial RAM disk for `kernel`.
    pub initrd: Option<PathBuf>,
    /// More for the kernel's command line.
    pub append: Option<String>,
    /// Whether the guest has an agent. Without one, the default guest has a shell on its console.
    pub agent: Option<bool>,
}

impl Spec {
    /// The default guest, under a name.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..Self::default()
        }
    }

    /// The keys that [`Spec::set`] takes.
    pub const KEYS: &[&str] = &["memory", "cpus", "kernel", "initrd", "append", "agent"];

    /// Sets one field from text, as `BOOT key=value` does. A relative path starts at `folder`.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), SettingError> {
        let path = || Some(folder.join(value));
        match key {
            "memory" => self.memory_mib = Some(parse_memory(value).ok_or(SettingError::Memory)?),
            "cpus" => {
                let cpus = value.parse().ok().filter(|cpus| CPUS.contains(cpus));
                self.cpus = Some(cpus.ok_or(SettingError::Cpus)?);
            }
            "kernel" => self.kernel = path(),
            "initrd" => self.initrd = path(),
            "append" => self.append = Some(value.to_owned()),
            "agent" => self.agent = Some(parse_switch(value)?),
            _ => return Err(SettingError::Key(key.to_owned())),
        }
        Ok(())
    }

    pub(crate) fn has_agent(&self) -> bool {
        self.agent.unwrap_or(self.kernel.is_none())
    }

    /// Refuses a description that contradicts itself, without looking at any file.
    pub fn check(&self) -> Result<(), ErrorKind> {
        let problem = if self
            .memory_mib
            .is_some_and(|mib| !MEMORY_MIB.contains(&mib))
        {
            format!("memory: {}", SettingError::Memory)
        } else if self.cpus.is_some_and(|cpus| !CPUS.contains(&cpus)) {
            format!("cpus: {}", SettingError::Cpus)
        } else if self.initrd.is_some() && self.kernel.is_none() {
            "initrd needs the kernel that it is for; add kernel=".to_owned()
        } else if self.initrd.is_some() && self.has_agent() {
            "the agent cannot be added to your own initrd; leave out agent= or initrd=".to_owned()
        } else {
            return Ok(());
        };
        Err(ErrorKind::Description(problem))
    }
}

/// A key or value that [`Spec::set`] cannot take.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingError {
    /// There is no such key.
    #[error("there is no key `{0}`; the keys are {keys}", keys = Spec::KEYS.join(", "))]
    Key(String),
    /// It is no amount of RAM.
    #[error("expected 16 MiB to 1 TiB, as in 512, 512M or 2GiB")]
    Memory,
    /// It is no number of processors.
    #[error("expected 1 to 64")]
    Cpus,
    /// It is neither on nor off.
    #[error("expected on or off")]
    Switch,
}

/// RAM comes in powers of two however its unit is spelt, and a bare number is MiB.
fn parse_memory(text: &str) -> Option<u32> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let prefix = match text[number.len()..].to_lowercase().as_str() {
        "" | "m" | "mb" | "mib" => 'M',
        "g" | "gb" | "gib" => 'G',
        "t" | "tb" | "tib" => 'T',
        _ => return None,
    };
    let size: ByteSize = format!("{number}{prefix}iB").parse().ok()?;
    let mib = u32::try_from(size.as_u64() >> 20).ok()?;
    MEMORY_MIB.contains(&mib).then_some(mib)
}

fn parse_switch(text: &str) -> Result<bool, SettingError> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "yes" => Ok(true),
        "off" | "false" | "no" | "none" => Ok(false),
        _ => Err(SettingError::Switch),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_read_as_people_write_it() {
        for text in ["2048", "2048M", "2048 MB", "2G", "2gb", "2GiB", "2.0G"] {
            assert_eq!(parse_memory(text), Some(2048), "{text}");
        }
        for text in ["", "M", "0", "-512", "512K", "2 apples", "2T", "1e9"] {
            assert_eq!(parse_memory(text), None, "{text}");
        }
    }
}
