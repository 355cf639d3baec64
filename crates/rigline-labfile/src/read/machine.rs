//! What VMs, containers and templates have in common.

use super::lab::{Links, dns_name, references};
use super::values::{FileName, Placed, Size};
use super::{Fields, Unique, unsupported};
use crate::problems::invalid;
use crate::{Arch, Entry, ExtraDisk, Kind, Login, Machine, Media, Nic, Script, Settings};

/// What a VM's or a container's own reader has found.
pub(super) struct Particulars {
    pub kind: Kind,
    pub arch: Arch,
    pub own: Settings,
    pub settings: Settings,
    pub nics: Vec<Nic>,
    /// Whether the guest is certain not to be Windows.
    pub is_unix: bool,
}

pub(super) fn machine(fields: &mut Fields<'_>, links: &mut Links, found: Particulars) -> Machine {
    let name = dns_name(fields);
    if !name.is_empty() {
        let what = format!("The machine name '{name}'");
        links
            .machine_names
            .claim(fields, name.to_ascii_lowercase(), fields.place(), &what);
    }
    unsupported::of_machine(fields);
    Machine {
        name,
        place: fields.place(),
        depends_on: references(fields, "depends_on", &mut links.machines),
        wave: 0,
        provisions: provisions(fields),
        logins: logins(fields, found.settings.is_windows(), found.is_unix),
        kind: found.kind,
        arch: found.arch,
        own: found.own,
        settings: found.settings,
        nics: found.nics,
    }
}

pub(super) fn provisions(fields: &mut Fields<'_>) -> Vec<Script> {
    fields.blocks("provision", |child| {
        child.label().map(|path| child.script(path, Entry::Main))
    })
}

/// Without `links` the NICs are a template's, which has no segments to name.
pub(super) fn nics(fields: &mut Fields<'_>, mut links: Option<&mut Links>) -> Vec<Nic> {
    fields.blocks("nic", |child| {
        let (segment, nat) = (child.get::<Placed<String>>("segment"), child.get("nat"));
        if nat == Some(false) {
            child.require("segment", "because it has nat = false");
        } else {
            child.require_either("segment", "nat");
        }
        let nic = Nic {
            place: child.place(),
            segment: segment.as_ref().map(|Placed(name, _)| name.clone()),
            ip: child.get("ip"),
            mac: child.get("mac"),
            gateway: child.flag("gateway"),
            isolated: child.flag("isolated"),
        };
        match &mut links {
            Some(links) => {
                links.segments.extend(segment);
                let places = (child.place_of("ip"), child.place_of("mac"));
                links.addresses.insert(nic.place, places);
            }
            None => child.forbid("segment", "is for labs; a template's nic has nat = true"),
        }
        Some(nic)
    })
}

pub(super) fn media(fields: &mut Fields<'_>) -> Vec<Media> {
    fields.blocks("media", |child| {
        let (kind, from, label) = (
            child.need("kind"),
            child.need_path("from"),
            child.get("label"),
        );
        Some(Media {
            kind: kind?,
            from: from?,
            label,
        })
    })
}

pub(super) fn disks(fields: &mut Fields<'_>) -> Vec<ExtraDisk> {
    let mut names = Unique::new();
    fields.blocks("disk", |child| {
        let (size, from) = (
            child.get("size").map(|Size(bytes)| bytes),
            child.path("from"),
        );
        if !child.has("from") {
            child.require("size", "or 'from' to fill it");
        }
        let FileName(name) = child.label()?;
        names.claim(
            child,
            name.clone(),
            child.place(),
            &format!("The disk name '{name}'"),
        );
        Some(ExtraDisk { name, size, from })
    })
}

fn logins(fields: &mut Fields<'_>, is_windows: bool, is_unix: bool) -> Vec<Login> {
    let (mut labels, mut first_default) = (Unique::new(), None);
    let mut logins = fields.blocks("login", |child| {
        let (user, password) = (child.need("user"), child.get("password"));
        let (elevated, default) = (child.get("elevated"), child.flag("default"));
        if is_windows {
            child.require("password", "because the guest is Windows");
        } else if is_unix {
            child.forbid("elevated", "is only for Windows guests");
        }
        if default && let Some(line) = first_default.replace(child.place().line) {
            let message = format!("The login on line {line} is the default already.");
            child
                .problems()
                .add(child.place_of("default"), invalid(message));
        }
        let label: String = child.label()?;
        labels.claim(
            child,
            label.clone(),
            child.place(),
            &format!("The login name '{label}'"),
        );
        Some(Login {
            label,
            user: user?,
            password,
            elevated,
            default,
        })
    });
    if let [only] = logins.as_mut_slice() {
        only.default = true;
    }
    logins
}
