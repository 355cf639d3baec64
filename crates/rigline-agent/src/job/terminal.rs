//! A program on a terminal.

use std::path::Path;

use rigline_protocol::{CHUNK, Failure, Program, ToAgent, ToHost};
use rigline_pty::{Driver, Exit, Size};
use rustix::process::Pid;

use super::{Flow, Job, Reply, Watch};
use crate::child::Child;

/// A terminal that the agent drives on the host's behalf.
pub(super) struct Driven {
    driver: Driver,
    program: Attached,
}

/// A program on a terminal that someone else drives.
pub(super) struct Attached(Child);

impl Driven {
    pub fn start(program: &Program, size: Size, reply: &mut Reply<'_>) -> Result<Self, Failure> {
        let mut driver = Driver::open(size).map_err(|e| Failure::system("open a terminal", e))?;
        let program = Attached::start(program, driver.slave_path(), reply)?;
        driver.started(program.0.id());
        Ok(Self { driver, program })
    }
}

impl Job for Driven {
    fn watch<'a>(&'a self, has_room: bool, watch: &mut Watch<'a>) {
        if !has_room {
            return;
        }
        let interest = self.driver.interest();
        if !interest.flags.is_empty() {
            watch.descriptor(&self.driver, interest.flags);
        }
        if let Some(after) = interest.timer {
            watch.timer(after);
        }
    }

    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        let mut events = Vec::new();
        let room = if reply.has_room() { CHUNK } else { 0 };
        self.driver.advance(room, &mut events);
        for event in events {
            reply.send(&ToHost::Terminal(event));
        }
        Ok(Flow::finished_if(reply.is_over()))
    }

    fn message(&mut self, message: ToAgent, _: &mut Reply<'_>) -> Result<Flow, Failure> {
        if let ToAgent::Terminal(command) = message {
            self.driver.command(command);
        }
        Ok(Flow::Running)
    }

    fn child_exited(&mut self, pid: Pid, exit: Exit) -> bool {
        let is_ours = self.program.child_exited(pid, exit);
        if is_ours {
            self.driver.exited(exit);
        }
        is_ours
    }
}

impl Attached {
    pub fn start(program: &Program, device: &Path, reply: &mut Reply<'_>) -> Result<Self, Failure> {
        let child = Child::on_terminal(program, device)?;
        reply.send(&ToHost::Started(child.id()));
        Ok(Self(child))
    }
}

impl Job for Attached {
    fn advance(&mut self, reply: &mut Reply<'_>) -> Result<Flow, Failure> {
        if let Some(exit) = self.0.exit() {
            let pipe_held = false;
            reply.send(&ToHost::Exited { exit, pipe_held });
        }
        Ok(Flow::finished_if(reply.is_over()))
    }

    fn child_exited(&mut self, pid: Pid, exit: Exit) -> bool {
        self.0.exited(pid, exit)
    }
}

/// As when a terminal's window closes, what was started with `nohup` or `setsid` lives on.
impl Drop for Attached {
    fn drop(&mut self) {
        self.0.kill_group();
    }
}
