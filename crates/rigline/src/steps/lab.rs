//! `BOOT machine=`, and the verbs that break and mend a lab's network.

use std::cell::OnceCell;
use std::path::Path;

use rigline_lab::network::{Network, NetworkError};
use rigline_lab::{Error, Host, Lab};
use rigline_report::{Diagnostic, Outcome};
use rigline_steps::{Action, Args, Context, Expr, Failure, Verb};

use super::lints;
use crate::{Cancel, Machine};

/// The key of `BOOT` that names a machine of the lab file.
pub(super) const KEY: &str = "machine";

pub(super) const VERBS: &[Verb] = &[
    Verb {
        syntax: "CUT machine machine",
        summary: "Silently drops everything between two machines of the lab.",
        statement_type: "CutStmt",
        parse: |args| {
            Ok(on_link(
                ends(args)?,
                |_| Ok(()),
                |net, a, b, ()| net.cut(a, b),
            ))
        },
    },
    Verb {
        syntax: "HEAL machine machine",
        summary: "Ends the cut, delay and loss between two machines of the lab.",
        statement_type: "HealStmt",
        parse: |args| {
            Ok(on_link(
                ends(args)?,
                |_| Ok(()),
                |net, a, b, ()| net.heal(a, b),
            ))
        },
    },
    Verb {
        syntax: "DELAY machine machine duration",
        summary: "Holds each frame between two machines of the lab for this long, each way.",
        statement_type: "DelayStmt",
        parse: |args| {
            let (ends, time) = (
                ends(args)?,
                args.parsed("a duration", humantime::parse_duration)?,
            );
            Ok(on_link(ends, move |cx| cx.get(&time), Network::delay))
        },
    },
    Verb {
        syntax: "LOSE machine machine percent",
        summary: "Drops this percentage of the frames between two machines of the lab.",
        statement_type: "LoseStmt",
        parse: |args| {
            let (ends, share) = (
                ends(args)?,
                args.parsed("a share of the frames", parse_share)?,
            );
            Ok(on_link(ends, move |cx| cx.get(&share), Network::lose))
        },
    },
];

/// A run's fork of the lab, made when the script first names one of its machines.
pub(crate) struct RunLab {
    host: Host,
    lab: OnceCell<Lab>,
}

impl RunLab {
    pub fn new(host: Host) -> Self {
        let lab = OnceCell::new();
        Self { host, lab }
    }

    /// A machine of the lab whose file is in or above `folder`, once it is ready.
    pub fn machine(&self, name: &str, folder: &Path, cancel: &Cancel) -> Result<Machine, Error> {
        let member = self.lab(folder, cancel)?.machine(name)?;
        member.start(cancel)?;
        member.wait_ready(&cancel.deadline(member.ready_limit()))?;
        member.machine()
    }

    fn lab(&self, folder: &Path, cancel: &Cancel) -> Result<&Lab, Error> {
        if let Some(lab) = self.lab.get() {
            return Ok(lab);
        }
        let missing = || Error::Refused(vec![no_file()]);
        let path = rigline_lab::find(folder).ok_or_else(missing)?;
        let file = rigline_lab::validate(&path, &self.host)?;
        let lab = Lab::fork(file, self.host.clone(), cancel)?;
        Ok(self.lab.get_or_init(|| lab))
    }
}

impl Drop for RunLab {
    fn drop(&mut self) {
        self.lab.get().inspect(|lab| lab.close());
    }
}

pub(super) fn no_file() -> Diagnostic {
    let message = "There is no rigline.wcl or vmlab.wcl in the script's folder or above it.";
    Diagnostic::new("resolve-file", message)
}

/// The machine that `settings` name, if they name one.
pub(super) fn boot(settings: &[crate::Setting], cx: &Context) -> Result<Option<Machine>, Failure> {
    let Some(named) = settings.iter().find(|setting| setting.key == KEY) else {
        return Ok(None);
    };
    if settings.len() > 1 {
        let message = "machine= takes no other key; the lab file describes the machine.";
        return Err(Diagnostic::new("parse-invalid-value", message).into());
    }
    let machine = run_lab(cx)?.machine(&named.value, cx.folder(), cx.deadline().cancel());
    machine.map(Some).map_err(|error| failed(&error))
}

fn ends(args: &mut Args) -> Result<[Expr; 2], Diagnostic> {
    let mut end = |what| {
        args.text(what).inspect(|end| {
            if let Some(name) = end.literal() {
                lints::needs_member(args, name.to_text().to_string(), end.location().clone());
            }
        })
    };
    Ok([end("a machine's name")?, end("another machine's name")?])
}

fn on_link<T: 'static>(
    [one, other]: [Expr; 2],
    amount: impl Fn(&mut Context) -> Result<T, Failure> + 'static,
    change: fn(&Network, &str, &str, T) -> Result<(), NetworkError>,
) -> Action {
    Action::new(move |cx| {
        let (one, other, amount) = (cx.text(&one)?, cx.text(&other)?, amount(cx)?);
        let lab = run_lab(cx)?.lab(cx.folder(), cx.deadline().cancel());
        let network = lab.map_err(|error| failed(&error))?.network();
        let changed = change(network, &one, &other, amount);
        Ok(changed.map_err(|error| Diagnostic::new("lab-error", error.to_string()))?)
    })
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    percent
        .map(|it: f64| it / 100.0)
        .ok_or("write a percentage from 0 to 100")
}

fn run_lab<'a>(cx: &'a Context) -> Result<&'a RunLab, Failure> {
    let message = "A set-up prepares one machine, and has no lab.";
    Ok((cx.provided()).ok_or_else(|| Diagnostic::new("state-in-setup", message))?)
}

fn failed(error: &Error) -> Failure {
    let diagnostic = error.diagnostic();
    match error.outcome() {
        Outcome::Connection => Failure::connection(diagnostic),
        _ => diagnostic.into(),
    }
}
