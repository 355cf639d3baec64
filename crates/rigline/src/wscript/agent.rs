//! The methods of `Machine` that its agent serves: commands, files and load.

use std::path::Path;

use rigline_wscript::{Call, Host};

use super::context::{Answer, at_least_zero, reworded};
use super::machine::Guest;
use super::records::{ExecResult, GuestStats};
use crate::{Command, Error, ErrorKind, Machine};

/// The seconds that a command gets unless the script says.
const EXEC_LIMIT: i64 = 120;

const STATS_LIMIT: i64 = 10;

pub(super) fn register(host: &mut Host) {
    host.method(
        "exec",
        ["cmd", "args"],
        "Runs a program with no shell and no input, for up to 120 seconds. Any exit code is `Ok`.",
        |call: &mut Call, guest: &Guest, cmd: String, args: Vec<String>| {
            guest.exec(call, &Command::new(cmd).args(args), EXEC_LIMIT)
        },
    );
    host.method(
        "exec_timeout",
        ["cmd", "args", "timeout_secs"],
        "Like `exec`, with a limit of at least a second. At the limit the program is killed.",
        |call: &mut Call, guest: &Guest, cmd: String, args: Vec<String>, seconds: i64| {
            guest.exec(call, &Command::new(cmd).args(args), seconds.max(1))
        },
    );
    host.method(
        "sh",
        ["cmd"],
        "Like `exec`, through `sh -c`. Not in vmlab.",
        |call: &mut Call, guest: &Guest, cmd: String| {
            guest.exec(call, &Command::shell(cmd), EXEC_LIMIT)
        },
    );
    host.method(
        "copy_to",
        ["local", "guest_path"],
        "Copies a file or folder from the host, and makes the folders that lead to the copy.",
        |call: &mut Call, guest: &Guest, local: String, remote: String| {
            guest.through_agent(call, |machine| {
                machine.upload(
                    &guest.cx.input(local),
                    Path::new(&remote),
                    &guest.cx.eventually(),
                )
            })
        },
    );
    host.method(
        "copy_from",
        ["guest_path", "local"],
        "Copies a file or folder to the host, and makes the folders that lead to the copy.",
        |call: &mut Call, guest: &Guest, remote: String, local: String| {
            guest.through_agent(call, |machine| {
                machine.download(
                    Path::new(&remote),
                    &guest.cx.folder().join(local),
                    &guest.cx.eventually(),
                )
            })
        },
    );
    host.method(
        "stats",
        [],
        "Samples its processors, memory and disks.",
        |call: &mut Call, guest: &Guest| {
            guest.through_agent(call, |machine| {
                machine
                    .stats(&guest.cx.within(STATS_LIMIT))
                    .map(GuestStats::from)
            })
        },
    );
    host.method(
        "logs",
        ["lines"],
        "The last lines of its serial console, which for a container has its output too.",
        |call: &mut Call, guest: &Guest, lines: i64| {
            guest.cx.record(call, (guest.name(), "logs", lines), || {
                let logs = guest.machine().and_then(|machine| {
                    machine
                        .logs(at_least_zero(lines) as usize)
                        .map_err(|error| error.diagnostic())
                });
                logs.map_err(|cause| {
                    reworded(
                        cause,
                        format!("machine `{}` has no console log", guest.name()),
                    )
                })
            })
        },
    );
}

impl Guest {
    fn exec(&self, call: &Call, command: &Command, seconds: i64) -> Answer<ExecResult> {
        self.through_agent(call, |machine| {
            machine
                .exec(command, &self.cx.within(seconds))
                .map(Into::into)
        })
    }

    /// A machine that is still booting is waited for, within the call's own limit.
    pub fn through_agent<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&Machine) -> Result<T, Error>,
    ) -> Answer<T> {
        self.cx.answer(call, || {
            work(&self.machine()?).map_err(|error| reworded(error.diagnostic(), words(&error)))
        })
    }
}

fn words(error: &Error) -> String {
    let name = &error.machine;
    let no_agent = |hint| format!("{name}: no vmlab-agent answered on the agent channel — {hint}");
    match &*error.kind {
        ErrorKind::Killed { .. } => error.kind.to_string(),
        ErrorKind::Died(death) if death.is_crash => format!("{name}: not running ({death})"),
        ErrorKind::Died(_) => format!("{name}: not running"),
        ErrorKind::NotReady { .. } => no_agent("it may still be booting; call wait_ready first"),
        ErrorKind::Missing { reason, .. } if reason.contains("no agent") => no_agent(reason),
        _ => error.to_string(),
    }
}
