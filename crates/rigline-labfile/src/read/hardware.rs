//! Hardware attributes, and the `profile` blocks that supply them.

use std::path::Path;

use rigline_report::{Diagnostic, Source};

use super::values::{Placed, Size, Within};
use super::{Context, Fields};
use crate::loader::load;
use crate::{Arch, Firmware, Loader, Profiles, Settings};

const LEAST_MEMORY: u64 = 1 << 20;

/// The built-in profiles, replaced by name by the user's, and the problems of the latter.
pub(super) fn profiles(loader: &dyn Loader) -> (Profiles, Vec<Diagnostic>) {
    let built_in = Ok(Source::new("profiles.wcl", include_str!("profiles.wcl")));
    let users = loader
        .profile_files()
        .into_iter()
        .map(|path| load(&path, loader));
    let (mut profiles, mut problems) = (Profiles::default(), Vec::new());
    for source in std::iter::once(built_in).chain(users) {
        let schemas = ["vmlab-profile.wcl", "rigline-profile.wcl"];
        let (found, report) = Context::read(source, Path::new(""), &schemas, |file| {
            Some(file.blocks("profile", profile))
        });
        profiles.0.extend(found.into_iter().flatten());
        problems.extend(report.problems);
    }
    (profiles, problems)
}

fn profile(fields: &mut Fields<'_>) -> Option<(String, Settings)> {
    fields.get::<String>("description");
    fields.get::<String>("workspace_guest");
    let settings = Settings {
        board: fields.get("machine"),
        disk_bus: fields.get("disk_bus"),
        nic_model: fields.get("nic_model"),
        agent_channel: fields.get("agent_channel"),
        agent_transport: fields.get("agent_transport"),
        input_transport: fields.get("input_transport"),
        virtiofs: fields.get("virtiofs"),
        ..devices(fields).over(&size(fields))
    };
    Some((fields.label()?, settings))
}

/// What a VM or a template states. Without `profiles`, any profile's name will do.
pub(super) fn stated(fields: &mut Fields<'_>, profiles: Option<&Profiles>) -> Settings {
    Settings {
        nested: fields.get("nested"),
        gui: fields.get("gui"),
        qemu_args: fields.get("qemu_args"),
        ..devices(fields).over(&sized_by_profile(fields, profiles))
    }
}

/// What a container states.
pub(super) fn sized_by_profile(fields: &mut Fields<'_>, profiles: Option<&Profiles>) -> Settings {
    let profile = fields.get("profile").map(|Placed::<String>(name, place)| {
        if let Some(Profiles(known)) = profiles.filter(|known| !known.0.contains_key(&name)) {
            fields
                .problems()
                .unknown(place, "profile", &name, known.keys());
        }
        name
    });
    Settings {
        profile,
        ..size(fields)
    }
}

/// `is_complete` says that no template from the store can supply the firmware.
pub(super) fn check_secure_boot(
    fields: &Fields<'_>,
    settings: &Settings,
    arch: Arch,
    is_complete: bool,
) {
    let has_bios = settings.hardware(arch).firmware == Firmware::Bios;
    if settings.secure_boot == Some(true) && has_bios && (is_complete || fields.has("firmware")) {
        fields.forbid("secure_boot", "needs firmware = \"ovmf\"");
    }
}

fn size(fields: &mut Fields<'_>) -> Settings {
    let cpus = fields.get("cpus").map(|Within::<1, 4096>(count)| count);
    let memory = fields.get("memory").map(|Size(bytes)| bytes);
    if memory.is_some_and(|bytes| bytes < LEAST_MEMORY) {
        fields.forbid(
            "memory",
            "must be at least 1MiB; a number without a unit counts bytes",
        );
    }
    Settings {
        cpus,
        memory,
        ..Settings::default()
    }
}

fn devices(fields: &mut Fields<'_>) -> Settings {
    Settings {
        firmware: fields.get("firmware"),
        secure_boot: fields.get("secure_boot"),
        tpm: fields.get("tpm"),
        display: match fields.boolean("display") {
            Some(_) => (!fields.flag("display")).then(|| "none".into()),
            None => fields.get("display"),
        },
        ..Settings::default()
    }
}
