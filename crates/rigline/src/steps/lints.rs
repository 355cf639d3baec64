//! What `rigline lint` finds in machine verbs, and a run only when it gets there.

use rigline_report::{Diagnostic, Journal, Location};
use rigline_steps::Args;

/// The statement is for a virtual machine.
pub(super) fn needs_vm(args: &mut Args) {
    args.on_lint(|opened_by| match opened_by {
        Some("LOCAL") => {
            let message = "This needs a virtual machine, but LOCAL has opened the host.";
            let hint = "BOOT a machine first, or USE one.";
            Err(Diagnostic::new("machine-capability", message).hint(hint))
        }
        _ => Ok(()),
    });
}

pub(super) fn needs_setup(args: &mut Args, script: &str, place: Location) {
    let path = args.folder().join(script);
    args.on_lint(move |_| {
        let message = format!("There is no set-up {}.", path.display());
        let missing = Diagnostic::new("resolve-file", message).at(place);
        path.is_file().then_some(()).ok_or(missing)
    });
}

/// A lab file that is itself wrong is reported when that is linted.
pub(super) fn needs_member(args: &mut Args, name: String, place: Location) {
    let folder = args.folder().to_owned();
    args.on_lint(move |_| {
        let Some(path) = rigline_lab::find(&folder) else {
            return Err(super::lab::no_file().at(place));
        };
        let file = rigline_lab::read(&path, &Journal::default()).ok();
        let Some(lab) = file.and_then(|file| file.lab) else {
            return Ok(());
        };
        let known = Vec::from_iter(lab.machines.into_iter().map(|machine| machine.name));
        if known.contains(&name) {
            return Ok(());
        }
        let lab = lab.name;
        let unknown = rigline_lab::Error::NoMachine { name, lab, known };
        Err(unknown.diagnostics().remove(0).at(place))
    });
}
