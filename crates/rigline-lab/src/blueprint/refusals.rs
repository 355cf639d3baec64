//! What a lab file may say, but rigline cannot honour.

use rigline_labfile::{Arch, Guest, Kind, Lab, LabFile, Place, Settings};
use rigline_report::Diagnostic;

use crate::Error;

/// The file's `lab` block.
pub fn declared(file: &LabFile) -> Result<&Lab, Error> {
    file.lab.as_ref().ok_or_else(|| {
        let message = format!("{} has no `lab` block.", file.path.display());
        Error::Refused(vec![Diagnostic::new("lab-error", message)])
    })
}

/// Refuses a lab by every feature that it would have to do without.
pub fn refuse_unsupported(file: &LabFile) -> Result<(), Error> {
    let lab = declared(file)?;
    let mut found = Vec::new();
    for segment in lab.segments.iter().filter(|segment| segment.global) {
        found.push((segment.place, "`global` segments".to_owned()));
    }
    for machine in &lab.machines {
        let unmet = unmet_hardware(machine.arch, &machine.settings, false);
        found.extend(unmet.map(|what| (machine.place, what)));
        let Kind::Vm(vm) = &machine.kind else {
            continue;
        };
        if let Guest::Registry(reference) = &vm.guest {
            found.push((
                machine.place,
                format!("templates from a registry, such as `{reference}`"),
            ));
        }
        for share in vm.shares.iter().filter(|it| !it.guest.starts_with('/')) {
            found.push((
                share.place,
                format!("shares on Windows, such as `{}`", share.guest),
            ));
        }
    }
    let mut problems = file.refusals();
    problems.extend(
        found
            .iter()
            .map(|(place, what)| refuse(what).at(file.locate(*place))),
    );
    problems.sort_by_key(|problem| problem.location.as_ref().map(|it| (it.line, it.column)));
    Error::refusing(problems)
}

/// Refuses the hardware of one machine or template.
pub fn refuse_hardware(
    file: &LabFile,
    place: Place,
    arch: Arch,
    settings: &Settings,
    has_agent: bool,
) -> Result<(), Error> {
    let unmet = unmet_hardware(arch, settings, has_agent);
    Error::refusing(
        unmet
            .map(|what| refuse(&what).at(file.locate(place)))
            .collect(),
    )
}

pub fn refuse(what: &str) -> Diagnostic {
    Diagnostic::new(
        "lab-unsupported",
        format!("rigline does not support {what}."),
    )
}

fn unmet_hardware(
    arch: Arch,
    settings: &Settings,
    has_agent: bool,
) -> impl Iterator<Item = String> {
    let hardware = settings.hardware(arch);
    let features = [
        (hardware.tpm, "`tpm`; set `tpm = false`"),
        (
            hardware.secure_boot,
            "`secure_boot`; set `secure_boot = false`",
        ),
        (hardware.nested, "`nested`"),
        (
            has_agent && settings.has_agent_on_serial() && settings.is_windows(),
            "an agent for Windows on an `isa-serial` port; set `agent = false`",
        ),
    ];
    let features = features.into_iter().filter(|(is_asked, _)| *is_asked);
    let arch = (!arch.is_x86()).then(|| format!("the architecture `{arch}`"));
    arch.into_iter()
        .chain(features.map(|(_, what)| what.to_owned()))
}
