//! Starts the program of a `SCRIPT` file on a machine, and runs the file against it.

use std::path::Path;

use rigline_lines::{Options, Script};
use rigline_report::{Diagnostic, Event, Outcome, RunSummary};
use rigline_terminal::Size;

use super::{ScriptError, Scripts, folder_of};
use crate::{Command, Engine, Spec};

/// The settings of `SCRIPT` files.
#[derive(Debug, Clone, Default)]
pub struct LineOptions {
    /// The command to drive, instead of the one on the script's first line.
    pub program: Option<String>,
    /// The machine to run it on, instead of the host.
    pub on: Option<Spec>,
    /// Or else the machine of the script's lab to run it on.
    pub lab_machine: Option<String>,
    /// The rest, if not the defaults.
    pub options: Option<Options>,
}

pub(super) fn parse(path: &Path, content: Vec<u8>) -> Result<Script, Vec<Diagnostic>> {
    let source = rigline_steps::decode(path, content).map_err(|problem| vec![problem])?;
    Script::parse(source.path(), source.text())
}

pub(super) fn run(scripts: &Scripts, path: &Path, script: &Script) -> Result<Outcome, ScriptError> {
    let Scripts {
        engine,
        lines,
        cancel,
        ..
    } = scripts;
    let program = lines.program.as_deref().or(script.program());
    let program = program.ok_or(ScriptError::NoProgram(path.to_owned()))?;
    let lab = crate::steps::RunLab::new(scripts.host());
    let run = || -> Result<RunSummary, rigline_lab::Error> {
        let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
        let machine = match &lines.on {
            Some(spec) => engine.boot(spec, &deadline)?,
            None if let Some(name) = &lines.lab_machine => {
                lab.machine(name, folder_of(path), cancel)?
            }
            // As in a shell, a command on the command line starts where the user is.
            None if lines.program.is_some() => engine.local("local", Path::new(""))?,
            None => engine.local("local", folder_of(path))?,
        };
        let terminal = machine.spawn(&Command::interactive(program), Size::default(), &deadline)?;
        let options = Options {
            machine: machine.name().to_owned(),
            cancel: cancel.clone(),
            ..lines.options.clone().unwrap_or_default()
        };
        let summary = script.run(&terminal, &options, engine.journal());
        let has_failed = !summary.outcome.is_ok() && !cancel.is_cancelled();
        if let Some(listener) = scripts.on_failure.filter(|_| has_failed) {
            listener(&[machine]);
        }
        Ok(summary)
    };
    let summary = run().unwrap_or_else(|error| {
        for diagnostic in error.diagnostics() {
            engine.journal().emit(Event::RunDiagnostic { diagnostic });
        }
        RunSummary::new(path.display().to_string(), error.outcome())
    });
    let outcome = summary.outcome;
    engine.journal().emit(Event::RunSummary(summary));
    Ok(outcome)
}
