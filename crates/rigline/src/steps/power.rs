//! The verbs that start, save and stop machines.

use std::path::Path;

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Failure, Name, Parsed, Verb};

use super::session::{MachineSession, failed};
use crate::{Engine, Error, Spec, check_snapshot_name};

pub(super) const VERBS: &[Verb] = &[
    Verb {
        syntax: "BOOT [@name] [key=value…]",
        summary: "Starts a fresh virtual machine; with no keys, the default guest.",
        statement_type: "BootStmt",
        parse: boot,
    },
    Verb {
        syntax: "LOCAL [@name]",
        summary: "Uses the host as a machine, in the script's folder.",
        statement_type: "LocalStmt",
        parse: local,
    },
    Verb {
        syntax: "SNAPSHOT name",
        summary: "Saves the running machine, with its processes and terminal.",
        statement_type: "SnapshotStmt",
        parse: snapshot,
    },
    Verb {
        syntax: "RESTORE name",
        summary: "Goes back to a snapshot.",
        statement_type: "RestoreStmt",
        parse: restore,
    },
    Verb {
        syntax: "REBOOT",
        summary: "Boots the machine again, and waits until it is ready.",
        statement_type: "RebootStmt",
        parse: reboot,
    },
    Verb {
        syntax: "SHUTDOWN",
        summary: "Shuts the machine down, and waits until it is off.",
        statement_type: "ShutdownStmt",
        parse: shutdown,
    },
];

fn boot(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    let mut settings = Vec::new();
    while let Some(key) = args.key(Spec::KEYS, &[])? {
        let checked = move |value: &str| {
            let set = Spec::default().set(key, value, Path::new(""));
            set.map(|()| value.to_owned())
        };
        settings.push((key, args.parsed("a value for this key", checked)?));
    }
    Ok(Action::open(name.clone(), move |cx| {
        let mut spec = Spec::default();
        spec.name = name.as_ref().map(|name| name.as_str().to_owned());
        for (key, value) in &settings {
            let value = cx.get(value)?;
            (spec.set(key, &value, cx.folder())).expect("the value has been checked");
        }
        let booted = engine(cx).boot(&spec, &cx.deadline_or(Engine::BOOT_TIMEOUT));
        booted.map(MachineSession::new).map_err(unreachable)
    }))
}

fn local(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    Ok(Action::open(name.clone(), move |cx| {
        let started = engine(cx).local(name.as_ref().map_or("local", Name::as_str), cx.folder());
        started.map(MachineSession::new).map_err(unreachable)
    }))
}

fn snapshot(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = snapshot_name(args)?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let name = cx.get(&name)?;
        let deadline = cx.deadline_or(Engine::BOOT_TIMEOUT);
        session.machine.snapshot(&name, &deadline).map_err(failed)?;
        (session.saved_terminals).insert(name, session.terminal.clone());
        Ok(())
    }))
}

fn restore(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = snapshot_name(args)?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let name = cx.get(&name)?;
        let deadline = cx.deadline_or(Engine::BOOT_TIMEOUT);
        session.machine.restore(&name, &deadline).map_err(failed)?;
        session.terminal = session.saved_terminals.get(&name).cloned().flatten();
        Ok(())
    }))
}

fn reboot(_: &mut Args) -> Result<Action, Diagnostic> {
    Ok(Action::on(|session: &mut MachineSession, cx| {
        let deadline = cx.deadline_or(Engine::BOOT_TIMEOUT);
        session.machine.reboot(&deadline).map_err(failed)?;
        session.terminal = None;
        Ok(())
    }))
}

fn shutdown(_: &mut Args) -> Result<Action, Diagnostic> {
    Ok(Action::on(|session: &mut MachineSession, cx| {
        let deadline = cx.deadline_or(Engine::SHUTDOWN_TIMEOUT);
        session.machine.shutdown(&deadline).map_err(failed)
    }))
}

fn snapshot_name(args: &mut Args) -> Result<Parsed<String>, Diagnostic> {
    args.parsed("a snapshot's name", |name| {
        check_snapshot_name(name).map(|()| name.to_owned())
    })
}

fn engine<'a>(cx: &'a Context) -> &'a Engine {
    cx.provided()
        .expect("a runner of machine verbs is given an engine")
}

fn unreachable(error: Error) -> Failure {
    Failure::connection(error.diagnostic())
}
