//! Machines as a kind of session in the step language.

mod commands;
mod files;
mod live;
mod power;
mod session;
mod typing;

pub use rigline_steps::*;

/// The step language with every verb and subject that rigline has.
pub fn language() -> Language {
    Language::core()
        .with(power::VERBS, &[])
        .with(commands::VERBS, commands::SUBJECTS)
        .with(files::VERBS, &[])
        .with(typing::VERBS, live::SUBJECTS)
}
