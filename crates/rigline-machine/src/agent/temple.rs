//! What the agent for TempleOS cannot do, and a command as it takes one.

use crate::{Capability, Command, ErrorKind, Failure};

pub(super) fn lacks(capability: Capability) -> ErrorKind {
    capability.missing("the agent for TempleOS only runs commands")
}

/// There is no shell there, so a script is HolyC too.
pub(super) fn adapt(command: &Command) -> Result<Command, ErrorKind> {
    let program = &command.program;
    let unmet = [
        (command.stdin.is_some(), "give a command input"),
        (!program.env.is_empty(), "set a variable"),
        (program.cwd.is_some(), "choose a command's folder"),
    ];
    if let Some((_, action)) = unmet.into_iter().find(|(is_asked, _)| *is_asked) {
        return Err(Failure::system(action, "TempleOS is sent only the command's text").into());
    }
    Ok(command.script().map_or(command.clone(), Command::new))
}
