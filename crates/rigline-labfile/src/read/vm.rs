//! The `vm` block.

use rigline_report::Diagnostic;

use super::lab::Links;
use super::machine::{self, Particulars};
use super::values::Size;
use super::{Ancestors, Fields, FromValue, hardware, unsupported};
use crate::choice::choice;
use crate::problems::invalid;
use crate::syntax::Value;
use crate::{Arch, Boot, Entry, Guest, Kind, Machine, Nic, Share, ShareTransport, Vm};

/// Each of these says what the whole system is.
const SYSTEMS: [&str; 3] = ["image", "rootfs", "container"];
/// With one of these, or of the above, a VM is described as `BOOT` does it, and needs no template.
const OTHER_BOOT_KEYS: [&str; 9] = [
    "cdrom", "floppy", "kernel", "initrd", "append", "agent", "net", "share", "setup",
];

choice! {
    enum Net { Nat = "nat", None = "none" | "off", }
}

pub(super) fn vm(
    fields: &mut Fields<'_>,
    ancestors: &Ancestors<'_>,
    links: &mut Links,
) -> Option<Machine> {
    let (guest, arch) = guest(fields);
    let own = hardware::stated(fields, Some(ancestors.profiles));
    let template = match &guest {
        Some(Guest::Stored(name)) => ancestors.template(name),
        _ => None,
    };
    let settings = ancestors.profiles.inherit(&own, template);
    let is_boot = guest == Some(Guest::Boot);
    let is_complete = is_boot || template.is_some() || matches!(guest, Some(Guest::Scratch(_)));
    hardware::check_secure_boot(fields, &settings, arch, is_complete);

    let mut nics = machine::nics(fields, Some(links));
    if fields.get("net") == Some(Net::Nat) {
        let place = fields.place_of("net");
        nics.push(Nic {
            place,
            ..Nic::default()
        });
    }
    unsupported::gpu(fields);
    let vm = Vm {
        guest: guest.unwrap_or(Guest::Boot),
        boot: boot(fields),
        shares: fields.blocks("share", |child| share(child, is_boot || !nics.is_empty())),
        media: machine::media(fields),
        disks: machine::disks(fields),
    };
    let is_default_guest = is_boot && vm.boot.image.is_none() && vm.boot.cdrom.is_none();
    let found = Particulars {
        is_unix: is_default_guest
            || settings
                .profile
                .as_ref()
                .is_some_and(|p| p.starts_with("linux")),
        kind: Kind::Vm(vm.into()),
        arch,
        own,
        settings,
        nics,
    };
    Some(machine::machine(fields, links, found))
}

/// The guest is `None` if the block does not say soundly what it is.
fn guest(fields: &mut Fields<'_>) -> (Option<Guest>, Arch) {
    let has_boot_key = SYSTEMS
        .iter()
        .chain(&OTHER_BOOT_KEYS)
        .any(|key| fields.has(key));
    let mut guest = match has_boot_key && !fields.has("template") {
        true => fields.get("template").or(Some(Guest::Boot)),
        false => fields.need("template"),
    };
    let (mut arch, disk) = (fields.get("arch"), fields.get("disk"));
    match &mut guest {
        Some(Guest::Scratch(bytes)) => {
            *bytes = disk.map_or(0, |Size(bytes)| bytes);
            for name in ["arch", "profile", "disk"] {
                fields.require(name, "because it starts from scratch");
            }
        }
        Some(Guest::Registry(_)) => fields.require("arch", "because its template is in a registry"),
        Some(Guest::Stored(name)) => {
            if arch
                .replace(name.arch)
                .is_some_and(|stated| stated != name.arch)
            {
                fields.forbid(
                    "arch",
                    &format!("differs from the template's, which is {}", name.arch),
                );
            }
        }
        Some(Guest::Boot) | None => {}
    }
    if !matches!(guest, Some(Guest::Scratch(_)) | None) {
        fields.forbid(
            "disk",
            "is only for template = \"scratch\"; add a disk with a 'disk' block",
        );
    }
    let template = guest
        .as_ref()
        .filter(|guest| **guest != Guest::Boot)
        .map(|_| "template");
    let mut systems = template
        .into_iter()
        .chain(SYSTEMS)
        .filter(|key| fields.has(key));
    if let Some(first) = systems.next() {
        systems.for_each(|key| fields.forbid(key, &format!("cannot be combined with '{first}'")));
    }
    (guest, arch.unwrap_or(Arch::X86_64))
}

fn boot(fields: &mut Fields<'_>) -> Boot {
    Boot {
        image: fields.path("image"),
        cdrom: fields.path("cdrom"),
        floppy: fields.path("floppy"),
        kernel: fields.path("kernel"),
        initrd: fields.path("initrd"),
        append: fields.get("append"),
        rootfs: fields.path("rootfs"),
        container: fields.get("container"),
        agent: fields.get("agent"),
        display: fields.boolean("display"),
        share: fields.get("share"),
        setup: fields
            .get("setup")
            .map(|path| fields.script(path, Entry::Main)),
    }
}

fn share(fields: &mut Fields<'_>, is_reachable: bool) -> Option<Share> {
    let (host, guest) = (fields.need_path("host"), fields.need("guest"));
    let (readonly, name, smb1) = (
        fields.flag("readonly"),
        fields.get("name"),
        fields.flag("smb1"),
    );
    let transport = fields.get("transport").unwrap_or(ShareTransport::Auto);
    if !is_reachable && transport != ShareTransport::Virtiofs {
        let problem = invalid("This share needs the VM to have a nic.");
        fields.report(problem.hint("Add one, or set transport = \"virtiofs\"."));
    }
    Some(Share {
        place: fields.place(),
        host: host?,
        guest: guest?,
        readonly,
        name,
        smb1,
        transport,
    })
}

impl FromValue for Guest {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let text = String::from_value(value)?;
        match text.split_once('/') {
            None if text == "default" => Ok(Self::Boot),
            None if text == "scratch" => Ok(Self::Scratch(0)),
            Some((host, _)) if host == "localhost" || host.contains(['.', ':']) => {
                Ok(Self::Registry(text))
            }
            _ => text.parse().map(Self::Stored),
        }
    }
}
