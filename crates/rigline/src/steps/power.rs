//! The verbs that start, save and stop machines.

use std::cell::RefCell;
use std::num::NonZeroU16;
use std::path::PathBuf;

use rigline_display::Watch;
use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Context, Failure, Name, Parsed, Verb};

use super::session::{MachineSession, failed};
use super::setup::InSetup;
use super::{lab, lints};
use crate::describe::SETUP;
use crate::{Capability, Engine, Error, Setting, check_snapshot_name, describe};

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
        syntax: "FORWARD port -> @var",
        summary: "Leads a free port of 127.0.0.1 to a TCP port of the guest, and gives its number.",
        statement_type: "ForwardStmt",
        parse: forward,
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

/// Keeps a picture file up to date with the latest display.
pub(crate) struct WatchFile {
    path: Option<PathBuf>,
    watch: RefCell<Option<Watch>>,
}

impl WatchFile {
    pub fn new(path: Option<PathBuf>) -> Self {
        let watch = RefCell::default();
        Self { path, watch }
    }

    fn follow(&self, session: &MachineSession, cx: &Context) -> Result<(), Failure> {
        let Some(path) = self
            .path
            .as_ref()
            .filter(|_| session.machine.has(Capability::Display))
        else {
            return Ok(());
        };
        self.watch.take();
        session.on_screen(cx, |display, cx| {
            display
                .watch(path, cx.deadline())
                .map(|watch| *self.watch.borrow_mut() = Some(watch))
        })
    }
}

fn boot(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    let mut values = Vec::new();
    let keys = [Setting::keys(), vec![lab::KEY]].concat();
    while let Some(key) = args.key(&keys, &Setting::repeatable_keys())? {
        let checked = move |value: &str| match key {
            lab::KEY => Ok(value.to_owned()),
            _ => Setting::check(key, value).map(|()| value.to_owned()),
        };
        let place = args.location();
        let value = args.parsed("a value for this key", checked)?;
        match (key, value.literal()) {
            (SETUP, Some(script)) => lints::needs_setup(args, script, place),
            (lab::KEY, Some(name)) => lints::needs_member(args, name.clone(), place),
            _ => {}
        }
        values.push((key, value));
    }
    Setting::check_roots(values.iter().map(|(key, _)| *key))?;
    Ok(Action::open(name.clone(), move |cx| {
        let mut settings = Vec::new();
        for (key, value) in &values {
            let (key, value, folder) = (key.to_string(), cx.get(value)?, cx.folder().to_owned());
            settings.push(Setting { key, value, folder });
        }
        match cx.provided() {
            Some(InSetup::Describing(found)) => {
                if found.borrow().0.is_empty() {
                    found.replace((settings, cx.inputs()));
                }
                Err(not_in_setup("It has been described."))
            }
            Some(InSetup::Running(machine)) => (machine.take().map(MachineSession::new))
                .ok_or_else(|| {
                    not_in_setup("A set-up prepares one machine, so it can BOOT only once.")
                }),
            None if let Some(machine) = lab::boot(&settings, cx)? => watched(machine, cx),
            None => {
                let mut spec =
                    describe(&settings, &cx.inputs(), engine(cx)).map_err(Failure::connection)?;
                spec.name = name.as_ref().map(|name| name.as_str().to_owned());
                let booted = engine(cx).boot(&spec, &cx.deadline_or(Engine::BOOT_TIMEOUT));
                watched(booted.map_err(unreachable)?, cx)
            }
        }
    }))
}

fn watched(machine: crate::Machine, cx: &Context) -> Result<MachineSession, Failure> {
    let session = MachineSession::new(machine);
    cx.provided::<WatchFile>()
        .map(|file| file.follow(&session, cx))
        .transpose()?;
    Ok(session)
}

fn local(args: &mut Args) -> Result<Action, Diagnostic> {
    let name = args.optional_name()?;
    Ok(Action::open(name.clone(), move |cx| {
        if cx.provided::<InSetup>().is_some() {
            return Err(not_in_setup(
                "A set-up cannot use LOCAL: what it read on the host would be unknown, and its base \
                 could go stale. Do this before the BOOT that names the set-up.",
            ));
        }
        let started = engine(cx).local(name.as_ref().map_or("local", Name::as_str), cx.folder());
        started.map(MachineSession::new).map_err(unreachable)
    }))
}

fn not_in_setup(message: &str) -> Failure {
    Diagnostic::new("state-in-setup", message).into()
}

fn forward(args: &mut Args) -> Result<Action, Diagnostic> {
    lints::needs_vm(args);
    let port = args.parsed("a port of the guest", str::parse::<NonZeroU16>)?;
    let variable = args
        .result_variable()?
        .ok_or_else(|| args.expected("-> @var"))?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        let host_port = session
            .machine
            .forward(0, cx.get(&port)?.get())
            .map_err(failed)?;
        cx.set(&variable, u32::from(host_port));
        Ok(())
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

fn reboot(args: &mut Args) -> Result<Action, Diagnostic> {
    lints::needs_vm(args);
    Ok(Action::on(|session: &mut MachineSession, cx| {
        let deadline = cx.deadline_or(Engine::BOOT_TIMEOUT);
        session.machine.reboot(&deadline).map_err(failed)?;
        session.terminal = None;
        session.last_stirred.set(std::time::Instant::now());
        Ok(())
    }))
}

fn shutdown(args: &mut Args) -> Result<Action, Diagnostic> {
    lints::needs_vm(args);
    Ok(Action::on(|session: &mut MachineSession, cx| {
        let deadline = cx.deadline_or(Engine::SHUTDOWN_TIMEOUT);
        session.machine.shutdown(&deadline).map_err(failed)
    }))
}

fn snapshot_name(args: &mut Args) -> Result<Parsed<String>, Diagnostic> {
    lints::needs_vm(args);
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
