//! Gets the agent into a stock image without changing the image.
//!
//! Attach the disk from [`write_disk`], read-only, and pass [`smbios_strings`]. cloud-init or
//! systemd 256 and later, whichever the image has, then runs [`INSTALL_SCRIPT`] from that disk. The
//! agent starts early, so the rest of the guest may still be booting when it first answers.

use std::fs;
use std::io::{self, Cursor, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use fatfs::{FileSystem, FormatVolumeOptions, FsOptions};

use crate::Error;

/// The systemd unit `rigline-agent.service`, which runs [`AGENT_PATH`].
pub const UNIT: &str = include_str!("seed/rigline-agent.service");

/// Where the agent is installed in a guest.
pub const AGENT_PATH: &str = "/usr/local/sbin/rigline-agent";

/// A POSIX shell script that installs the files `rigline-agent` and `rigline-agent.service` from its
/// own folder. `sh install.sh` also starts the agent; `sh install.sh ROOT` prepares a root that is
/// mounted there and has yet to boot.
pub const INSTALL_SCRIPT: &str = include_str!("seed/install.sh");

/// Mounts the seed disk and runs the script. It has no quote, `%` or `$`, so it fits in a unit too.
const BOOTSTRAP: &str = "mkdir -p /run/rigline-seed && \
    mount -t vfat -o ro /dev/disk/by-label/CIDATA /run/rigline-seed; \
    sh /run/rigline-seed/install.sh; umount /run/rigline-seed || true";

/// In this mode cloud-init runs the boot hook before it brings up the network.
const META_DATA: &str = "instance-id: rigline\ndsmode: local\n";

/// The agent sets the hostname, and RSA keys and locales take long to make in an emulated guest.
const VENDOR_DATA: &str =
    "#cloud-config\npreserve_hostname: true\nlocale: false\nssh_genkeytypes: [ed25519]\n";

/// Lets units that wait for a network go ahead, for this boot only.
const SKIP_WAITING: &str = r#"for unit in systemd-networkd-wait-online NetworkManager-wait-online; do
    mkdir -p "/run/systemd/system/$unit.service.d"
    printf '[Service]\nExecStart=\nExecStart=/bin/true\n' >"/run/systemd/system/$unit.service.d/rigline.conf"
done
"#;

/// What cloud-init should do about the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// Configure none, and wait for none.
    Unmanaged,
    /// Its default: DHCP on the first card.
    Dhcp,
}

/// Writes a raw FAT disk labelled `CIDATA`, for cloud-init's NoCloud source.
pub fn write_disk(agent: &[u8], network: Network, path: &Path) -> Result<(), Error> {
    let is_unmanaged = network == Network::Unmanaged;
    let prelude = if is_unmanaged { SKIP_WAITING } else { "" };
    let user_data = format!("#cloud-boothook\n#!/bin/sh\n{prelude}{BOOTSTRAP}\n");
    let mut files = vec![
        ("meta-data", META_DATA.as_bytes()),
        ("user-data", user_data.as_bytes()),
        ("vendor-data", VENDOR_DATA.as_bytes()),
        ("install.sh", INSTALL_SCRIPT.as_bytes()),
        ("rigline-agent.service", UNIT.as_bytes()),
        ("rigline-agent", agent),
    ];
    if is_unmanaged {
        files.push(("network-config", b"config: disabled\n"));
    }
    fat_disk(&files)
        .and_then(|disk| fs::write(path, disk))
        .map_err(Error::writing(path))
}

/// The values for QEMU's `-smbios type=11,value=…`, one option each. None holds a comma.
pub fn smbios_strings() -> Vec<String> {
    let device = r"dev-disk-by\x2dlabel-CIDATA.device";
    let installer = format!(
        "[Unit]\nDefaultDependencies=no\nConditionPathExists=!/etc/initrd-release\n\
         Wants={device}\nAfter={device} systemd-remount-fs.service\n\
         [Service]\nType=oneshot\nExecStart=/bin/sh -c '{BOOTSTRAP}'\n"
    );
    [
        ("extra-unit.rigline-seed.service", installer.as_str()),
        (
            "unit-dropin.sysinit.target",
            "[Unit]\nWants=rigline-seed.service\n",
        ),
    ]
    .map(|(name, text)| {
        format!(
            "io.systemd.credential.binary:systemd.{name}={}",
            BASE64_STANDARD.encode(text)
        )
    })
    .into()
}

fn fat_disk(files: &[(&str, &[u8])]) -> io::Result<Vec<u8>> {
    let content: usize = files.iter().map(|(_, bytes)| bytes.len()).sum();
    let mut disk = vec![0; (content + content / 16).next_multiple_of(1 << 20) + (1 << 20)];
    let label = *b"CIDATA     ";
    fatfs::format_volume(
        Cursor::new(&mut disk[..]),
        FormatVolumeOptions::new().volume_label(label),
    )?;
    let volume = FileSystem::new(Cursor::new(&mut disk[..]), FsOptions::new())?;
    for (name, bytes) in files {
        volume.root_dir().create_file(name)?.write_all(bytes)?;
    }
    volume.unmount()?;
    Ok(disk)
}
