//! The work behind one channel.

mod copy;
mod exec;
mod reply;
mod terminal;
mod watch;

use rigline_protocol::{Failure, ToAgent};
use rigline_pty::Exit;
use rustix::process::Pid;

pub(crate) use reply::{Channel, Reply};
pub(crate) use watch::Watch;

/// A request in progress. No method blocks, and a failure ends the job and its channel.
pub(crate) trait Job {
    /// Says what should wake the job. Without room in its window it must not wait for output.
    fn watch<'a>(&'a self, _has_room: bool, _watch: &mut Watch<'a>) {}

    /// Does a bounded amount of work.
    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure>;

    /// Takes a message from the host.
    fn message(&mut self, _message: ToAgent, _reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        Ok(Flow::Running)
    }

    /// Takes data from the host, to be acknowledged once it is used.
    fn data(&mut self, _bytes: &[u8], _reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        Ok(Flow::Running)
    }

    /// Hears that a process has ended, and says whether it was this job's.
    fn child_exited(&mut self, _pid: Pid, _exit: Exit) -> bool {
        false
    }
}

/// Whether there is more to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Running,
    Finished,
}

impl Flow {
    fn finished_if(condition: bool) -> Self {
        if condition {
            Self::Finished
        } else {
            Self::Running
        }
    }
}

/// Starts the job that `request` asks for, if it asks for one.
pub(crate) fn start(
    request: ToAgent,
    reply: &mut Reply<'_>,
) -> Result<Option<Box<dyn Job>>, Failure> {
    Ok(Some(match request {
        ToAgent::Exec(program) => Box::new(exec::Exec::start(&program)?),
        ToAgent::Spawn(program, size) => Box::new(terminal::Driven::start(&program, size, reply)?),
        ToAgent::Attach(program, device) => {
            Box::new(terminal::Attached::start(&program, device.as_ref(), reply)?)
        }
        ToAgent::Upload {
            destination,
            name,
            account,
        } => Box::new(copy::Upload::start(&destination, &name, account)),
        ToAgent::Download(source, account) => Box::new(copy::Download::start(&source, account)),
        _ => return Ok(None),
    }))
}
