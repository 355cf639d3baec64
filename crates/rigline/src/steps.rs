//! Machines as a kind of session in the step language.

mod commands;
mod files;
mod lab;
mod lints;
mod live;
mod power;
mod screen;
mod session;
mod setup;
mod typing;

pub use rigline_steps::*;

pub(crate) use lab::RunLab;
pub(crate) use power::WatchFile;
pub(crate) use screen::explain_miss;
pub(crate) use session::{MachineSession, crash_report};
pub(crate) use setup::{NoMachineYet, StepSetup};

/// The step language with every verb and subject that rigline has.
pub fn language() -> Language {
    let machines = Language::core()
        .with(power::VERBS, &[])
        .with(commands::VERBS, commands::SUBJECTS)
        .with(files::VERBS, &[])
        .with(lab::VERBS, &[])
        .with(typing::VERBS, live::SUBJECTS)
        .with(screen::VERBS, screen::SUBJECTS);
    rigline_vidyano::with_apps(machines)
}
