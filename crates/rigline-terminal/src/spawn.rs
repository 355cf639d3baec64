//! Starts a child of this process on a local terminal.

use std::io;
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::{ExitReport, Program, Size, TERM, Terminal, attach};

impl Terminal {
    /// Runs `command` on a new terminal, with `TERM` set unless the command sets it. Closing the
    /// terminal kills the command's process group and hangs up on the foreground job.
    pub fn spawn(mut command: Command, size: Size) -> io::Result<Self> {
        if command.get_envs().all(|(name, _)| name != "TERM") {
            command.env("TERM", TERM);
        }
        Self::local(size, move |slave, report| {
            let child = attach(&mut command, slave)?.spawn()?;
            let (pid, group) = (child.id(), Pid::from_child(&child));
            let unreaped = Arc::new(Mutex::new(Some(child)));
            let watched = Arc::clone(&unreaped);
            std::thread::Builder::new()
                .name("child".into())
                .spawn(move || {
                    watch(group, &watched, report);
                })?;
            let kill = move || {
                if let Some(_still_ours) = &*unreaped.lock() {
                    // It fails only if the group is gone or beyond our rights, and then the
                    // hang-up is all that can be done.
                    let _ = kill_process_group(group, Signal::KILL);
                }
            };
            Ok(Program {
                pid,
                kill: Box::new(kill),
            })
        })
    }
}

/// The child is reaped under the lock, so that a kill never hits a stranger who got its id.
fn watch(pid: Pid, child: &Mutex<Option<Child>>, report: ExitReport) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let has_exited = retry_on_intr(|| waitid(WaitId::Pid(pid), options)).is_ok();
    let status = child
        .lock()
        .take()
        .filter(|_| has_exited)
        .map(|mut child| child.wait());
    if let Some(Ok(status)) = status {
        report.send(status.into());
    }
}
