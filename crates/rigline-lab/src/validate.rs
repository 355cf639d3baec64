//! Finds a lab file, and everything that is wrong with it and its scripts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rigline_labfile::{Disk, LabFile, Report, Script};
use rigline_report::{Diagnostic, Journal, Location};

use crate::{Error, Host};

/// The lab file in `folder`, or in the nearest folder above it.
pub fn find(folder: &Path) -> Option<PathBuf> {
    rigline_labfile::find(&Path::new(".").join(folder).canonicalize().ok()?, &Disk)
}

/// Reads a lab file without looking at its scripts, and has `journal` mask its secrets.
pub fn read(path: &Path, journal: &Journal) -> Result<LabFile, Error> {
    let report = check(path, journal);
    report.file.ok_or(Error::Refused(report.problems))
}

/// Like [`read`], but also type-checks every script that the file names. It starts nothing.
pub fn validate(path: &Path, host: &Host) -> Result<LabFile, Error> {
    let mut report = check(path, host.engine.journal());
    let mut seen = HashSet::new();
    for script in &report.scripts {
        if seen.insert((&script.path, script.entry as u8)) {
            let place = Location::new(
                path.display().to_string(),
                script.place.line,
                script.place.column,
            );
            let problems = check_script(script, host).into_iter();
            (report.problems).extend(problems.map(|problem| problem.or_at(&place)));
        }
    }
    let file = report.file.filter(|_| report.problems.is_empty());
    file.ok_or(Error::Refused(report.problems))
}

fn check(path: &Path, journal: &Journal) -> Report {
    let report = rigline_labfile::check(path, &Disk);
    (report.secrets.iter()).for_each(|secret| journal.mask(secret));
    report
}

fn check_script(script: &Script, host: &Host) -> Vec<Diagnostic> {
    if !script.path.is_file() {
        let message = format!("There is no script {}.", script.path.display());
        return vec![Diagnostic::new("resolve-file", message)];
    }
    let is_steps = script.path.extension().is_some_and(|it| it == "rig");
    match &host.setups {
        Some(describe) if is_steps => Vec::from_iter(describe(&script.path).err()),
        _ => host.scripts.check(&script.path, script.entry),
    }
}
