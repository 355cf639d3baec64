//! `EXEC`, and the subjects that look at what it left.

use rigline_report::Diagnostic;
use rigline_steps::{Action, Args, Check, Context, Failure, Probe, Seen, Subject, Value, Verb};

use super::live;
use super::session::{LastExec, MachineSession, failed};
use crate::Command;

pub(super) const VERBS: &[Verb] = &[Verb {
    syntax: "EXEC command [-> @var] [EXPECTING ERROR]",
    summary: "Runs a command through `sh -c`; a non-zero exit fails the step.",
    statement_type: "ExecStmt",
    parse: exec,
}];

pub(super) const SUBJECTS: &[Subject] = &[
    Subject {
        syntax: "ExitCode",
        summary: "The exit code of the latest EXEC or SPAWN; it waits for the latter to end.",
        parse: |_| Ok(Probe::live(exit_code)),
    },
    Subject {
        syntax: "Stdout",
        summary: "All that the latest EXEC wrote to its standard output.",
        parse: |_| Ok(settled(|last| last.stdout.clone().into())),
    },
    Subject {
        syntax: "Stderr",
        summary: "All that it wrote to its standard error.",
        parse: |_| Ok(settled(|last| last.stderr.clone().into())),
    },
    Subject {
        syntax: "Output",
        summary: "Stdout without blanks at either end.",
        parse: |_| Ok(settled(|last| last.stdout.trim().into())),
    },
];

fn exec(args: &mut Args) -> Result<Action, Diagnostic> {
    let script = args.text("a command")?;
    let variable = args.result_variable()?;
    let expects_error = args.expecting_error()?;
    Ok(Action::on(move |session: &mut MachineSession, cx| {
        // A failure must not leave an older command's results to be checked.
        (session.last_exec, session.spawned_last) = (None, false);
        let command = Command::shell(&*cx.text(&script)?);
        let output = session
            .machine
            .exec(&command, cx.deadline())
            .map_err(failed)?;
        let last = session.last_exec.insert(LastExec {
            code: output.code(),
            stdout: output.stdout().into(),
            stderr: output.stderr().into(),
        });
        if let Some(variable) = &variable {
            cx.set(variable, last.stdout.trim());
        }
        if output.ending.pipe_held {
            let note = "A background process still holds this command's stdout or stderr.";
            let hint =
                "What it prints from now on is thrown away; redirect it to a file to keep it.";
            cx.warn(Diagnostic::new("exec-pipe-held", note).hint(hint));
        }
        let problem = match (last.code, expects_error) {
            (0, false) | (..0 | 1.., true) => return Ok(()),
            (0, true) => Diagnostic::new("assert-expected-error", "The command succeeded."),
            (code, false) => {
                let message = format!("The command {}.", output.ending.exit);
                let hint = "If it should fail, add EXPECTING ERROR.";
                Diagnostic::new("assert-exit-code", message)
                    .comparing(0, code)
                    .hint(hint)
            }
        };
        Err(problem
            .attach("stdout", &*last.stdout)
            .attach("stderr", &*last.stderr)
            .into())
    }))
}

fn settled(read: fn(&LastExec) -> Value) -> Probe {
    Probe::settled(move |session: &mut MachineSession, _| Ok(read(last_exec(session)?)))
}

fn exit_code(
    session: &mut MachineSession,
    cx: &mut Context,
    check: &Check,
) -> Result<Seen, Failure> {
    if session.spawned_last {
        return live::exit_code(session, cx, check);
    }
    let last = last_exec(session)?;
    Ok(Seen::judging(check, last.code.into()).attach("stderr", &*last.stderr))
}

fn last_exec(session: &MachineSession) -> Result<&LastExec, Failure> {
    session.last_exec.as_ref().ok_or_else(|| {
        let problem = Diagnostic::new(
            "state-no-command",
            "No command has finished on this machine.",
        );
        Failure::unavailable(problem.hint("Add EXEC first."))
    })
}
