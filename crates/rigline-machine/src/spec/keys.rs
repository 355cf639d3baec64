//! A description, written as `key=value`.

use std::path::Path;

use bytesize::ByteSize;

use super::{CPUS, Container, Firmware, MEMORY_MIB, Net, Share, Spec, Writes};

/// Where a share appears unless it says.
const USUAL_MOUNT: &str = "/share";

impl Spec {
    /// The keys that [`Spec::set`] takes.
    pub const KEYS: &[&str] = &[
        "image",
        "cdrom",
        "floppy",
        "kernel",
        "initrd",
        "append",
        "rootfs",
        "container",
        "entrypoint",
        "memory",
        "cpus",
        "firmware",
        "agent",
        "display",
        "net",
        "forward",
        "share",
    ];

    /// The keys that add to their earlier values.
    pub const REPEATABLE_KEYS: &[&str] = &["cdrom", "forward", "share"];

    /// Sets one field from text, as `BOOT key=value` does. A relative path starts at `folder`.
    pub fn set(&mut self, key: &str, value: &str, folder: &Path) -> Result<(), SettingError> {
        let expected = SettingError::Value;
        let word = value.to_lowercase();
        match key {
            "append" => self.append = Some(value.to_owned()),
            _ if value.is_empty() && Self::KEYS.contains(&key) => return Err(expected("a value")),
            "image" => self.image = Some(folder.join(value)),
            "cdrom" => self.cdroms.push(folder.join(value)),
            "floppy" => self.floppy = Some(folder.join(value)),
            "kernel" => self.kernel = Some(folder.join(value)),
            "initrd" => self.initrd = Some(folder.join(value)),
            "rootfs" => self.rootfs = Some(folder.join(value)),
            "container" => {
                let container = self.container.get_or_insert_default();
                (container.source, container.folder) = (value.to_owned(), folder.to_owned());
            }
            "entrypoint" => {
                let container: &mut Container = self.container.get_or_insert_default();
                container.is_idle = parse_switch(value) == Ok(false);
                container.entrypoint = Some(shlex::split(value).ok_or(expected("closed quotes"))?);
            }
            "memory" => {
                let wanted = expected("16 MiB to 1 TiB, as in 512, 512M or 2GiB");
                self.memory_mib = Some(parse_memory(value).ok_or(wanted)?);
            }
            "cpus" => {
                let cpus = value.parse().ok().filter(|cpus| CPUS.contains(cpus));
                self.cpus = Some(cpus.ok_or(expected("1 to 64"))?);
            }
            "firmware" if word == "bios" => self.firmware = Firmware::Bios,
            "firmware" if word == "uefi" => self.firmware = Firmware::Uefi,
            "firmware" => return Err(expected("bios or uefi")),
            "agent" => {
                let on_serial = word == "serial";
                let is_on = parse_switch(value).map_err(|_| expected("on, off or serial"));
                self.agent = Some(on_serial || is_on?);
                self.devices.agent_on_serial = on_serial;
            }
            "display" => self.display = Some(parse_switch(value)?),
            "net" if word == "nat" => self.net = Net::Nat,
            "net" if word == "closed" => self.net = Net::Closed,
            "net" if parse_switch(value) == Ok(false) => self.net = Net::Off,
            "net" => return Err(expected("off, closed or nat")),
            "forward" => {
                let wanted = expected("HOST_PORT:GUEST_PORT, as in \"8080:80\"");
                self.forwards.push(parse_forward(value).ok_or(wanted)?);
            }
            "share" => self.shares.push(parse_share(value, folder)),
            _ => return Err(SettingError::Key(key.to_owned())),
        }
        Ok(())
    }
}

/// A key or value that [`Spec::set`] cannot take.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    /// There is no such key.
    #[error("there is no key `{0}`; the keys are {keys}", keys = Spec::KEYS.join(", "))]
    Key(String),
    /// The value is not what the key takes, which is this.
    #[error("expected {0}")]
    Value(&'static str),
}

/// `HOST[:/GUEST][:ro|:rw|:private]`.
fn parse_share(text: &str, folder: &Path) -> Share {
    let (text, writes) = match text.rsplit_once(':') {
        Some((rest, "rw")) => (rest, Writes::Shared),
        Some((rest, "private")) => (rest, Writes::Private),
        Some((rest, "ro")) => (rest, Writes::Refused),
        _ => (text, Writes::Refused),
    };
    let (host, guest) = match text.rfind(":/") {
        Some(colon) => (&text[..colon], &text[colon + 1..]),
        None => (text, USUAL_MOUNT),
    };
    Share {
        host: Path::new(".").join(folder).join(host),
        guest: guest.to_owned(),
        writes,
    }
}

fn parse_forward(text: &str) -> Option<(u16, u16)> {
    let (host, guest) = text.split_once(':').unwrap_or((text, text));
    let port = |text: &str| text.trim().parse().ok().filter(|port| *port > 0);
    Some((port(host)?, port(guest)?))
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
        _ => Err(SettingError::Value("on or off")),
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

    #[test]
    fn a_share_is_read_only_unless_it_says() {
        let parse = |text| {
            let Share {
                host,
                guest,
                writes,
            } = parse_share(text, Path::new("/here"));
            format!("{} {guest} {writes:?}", host.display())
        };
        assert_eq!(parse("a:b, c"), "/here/a:b, c /share Refused");
        assert_eq!(parse("/src:/mnt/x:ro"), "/src /mnt/x Refused");
        assert_eq!(parse("src:rw"), "/here/src /share Shared");
        assert_eq!(parse("src:/a:private"), "/here/src /a Private");
    }
}
