//! One QEMU process, from its start to the reason for its end.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use rigline_wait::{Deadline, Stop};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde_json::json;

use crate::command::{FIRST_SLOT, Inherited};
use crate::monitor::Monitor;
use crate::{CommandLine, Hardware, QemuError, Start, tether};

/// How much of QEMU's own complaints is kept.
const STDERR_LIMIT: u64 = 16 * 1024;

/// A running QEMU. It is killed when this value is dropped, or when this process ends.
pub struct Qemu {
    pub(crate) monitor: Arc<Monitor>,
    /// A pidfd, which cannot come to mean another process.
    process: OwnedFd,
    pid: u32,
}

/// Our ends of the guest's serial lines.
#[derive(Debug)]
pub struct Ports {
    /// The ISA serial port that is the console.
    pub console: UnixStream,
    /// The one before it, with [`Hardware::has_agent_line`].
    pub agent_line: Option<UnixStream>,
    /// The virtio-serial ports, in the order of [`Hardware::ports`].
    pub named: VecDeque<UnixStream>,
}

/// How a QEMU process ended.
#[derive(Debug, Clone)]
pub struct Exit {
    /// Who ended it.
    pub cause: Cause,
    /// What it printed on its standard error.
    pub stderr: String,
}

/// Who ended a QEMU process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The guest switched itself off.
    PowerOff,
    /// The guest reset itself.
    Reset,
    /// QEMU failed, or was killed.
    Host(ExitStatus),
}

impl Qemu {
    /// Starts `program`, without waiting for it to come up.
    pub fn spawn(
        program: &Path,
        hardware: &Hardware,
        start: &Start<'_>,
    ) -> Result<(Self, Ports), QemuError> {
        Self::try_spawn(program, hardware, start).map_err(|source| QemuError::Spawn {
            program: program.to_owned(),
            source,
        })
    }

    fn try_spawn(
        program: &Path,
        hardware: &Hardware,
        start: &Start<'_>,
    ) -> io::Result<(Self, Ports)> {
        let line = CommandLine::new(hardware, start);
        let mut lines = VecDeque::new();
        let mut mappings = Vec::new();
        for (child_fd, inherited) in (FIRST_SLOT..).zip(line.inherited) {
            let parent_fd = match inherited {
                Inherited::Open(descriptor) => descriptor.try_clone_to_owned()?,
                Inherited::Line => {
                    let (ours, theirs) = UnixStream::pair()?;
                    lines.push_back(ours);
                    theirs.into()
                }
            };
            mappings.push(FdMapping {
                parent_fd,
                child_fd,
            });
        }
        let mut next_line = || lines.pop_front().expect("there is a monitor and a console");
        let monitor = Arc::new(Monitor::new(next_line()));
        let console = next_line();
        let ports = Ports {
            console,
            agent_line: lines.pop_front_if(|_| hardware.has_agent_line),
            named: lines,
        };

        let mut command = Command::new(program);
        command
            .args(line.arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .fd_mappings(mappings)
            .map_err(io::Error::other)?;
        let mut child = tether::spawn(command)?;
        let process =
            pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).inspect_err(|_| {
                let _ = child.kill().and_then(|()| child.wait());
            })?;
        let qemu = Self {
            monitor: Arc::clone(&monitor),
            process,
            pid: child.id(),
        };
        thread::spawn(move || supervise(child, &monitor));
        Ok((qemu, ports))
    }

    /// The process's id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits until QEMU has accepted its command line and set the machine up.
    pub fn wait_started(&self, deadline: &Deadline) -> Result<(), QemuError> {
        self.command("query-status", deadline)
    }

    /// Stops the guest's processors.
    pub fn pause(&self, deadline: &Deadline) -> Result<(), QemuError> {
        self.command("stop", deadline)
    }

    /// Lets a paused or freshly loaded guest run.
    pub fn resume(&self, deadline: &Deadline) -> Result<(), QemuError> {
        self.command("cont", deadline)
    }

    /// Presses the ACPI power button.
    pub fn press_power_button(&self, deadline: &Deadline) -> Result<(), QemuError> {
        self.command("system_powerdown", deadline)
    }

    /// Ends the process in order, with all that the guest wrote on its disks.
    pub fn quit(&self, deadline: &Deadline) -> Result<(), Stop> {
        // QEMU may be gone before it replies.
        let _ = self.command("quit", deadline);
        self.wait(deadline).map(drop)
    }

    /// Makes `socket` a client of the VNC server.
    pub fn add_viewer(&self, socket: &UnixStream, deadline: &Deadline) -> Result<(), QemuError> {
        let name = json!({"fdname": "viewer"});
        (self.monitor).call("getfd", name, Some(socket.as_fd()), deadline)?;
        let client = json!({"protocol": "vnc", "fdname": "viewer"});
        self.monitor
            .call("add_client", client, None, deadline)
            .map(drop)
    }

    /// What the human monitor answers to `line`.
    pub fn ask(&self, line: &str, deadline: &Deadline) -> Result<String, QemuError> {
        let line = json!({"command-line": line});
        let answer = (self.monitor).call("human-monitor-command", line, None, deadline)?;
        Ok(answer.as_str().unwrap_or_default().to_owned())
    }

    /// Waits for the process to end by itself.
    pub fn wait(&self, deadline: &Deadline) -> Result<Exit, Stop> {
        match self.monitor.wait(deadline, |_| None::<Exit>) {
            Ok(exit) | Err(QemuError::Ended(exit)) => Ok(exit),
            Err(QemuError::Stopped(stop)) => Err(stop),
            Err(other) => unreachable!("a wait sends no command, yet failed with: {other}"),
        }
    }

    /// Kills the process, and waits until it is gone.
    pub fn kill(&self) {
        let _ = pidfd_send_signal(&self.process, Signal::KILL);
        // Only a process stuck in the kernel outlasts this, and waiting on would not help.
        let _ = self.wait(&Deadline::after(Duration::from_secs(10)));
    }

    pub(crate) fn command(&self, name: &'static str, deadline: &Deadline) -> Result<(), QemuError> {
        self.monitor.call(name, json!({}), None, deadline).map(drop)
    }
}

impl Drop for Qemu {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Follows the process to its end, and tells every waiter how it went.
fn supervise(mut child: Child, monitor: &Monitor) {
    let mut stderr = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| monitor.listen());
        if let Some(mut pipe) = child.stderr.take() {
            let _ = (&mut pipe).take(STDERR_LIMIT).read_to_end(&mut stderr);
            let _ = io::copy(&mut pipe, &mut io::sink());
        }
    });
    let status = child.wait().unwrap_or_default();
    monitor.update(|heard| {
        let cause = match heard.shutdown.as_deref() {
            Some("guest-shutdown") => Cause::PowerOff,
            Some("guest-reset") => Cause::Reset,
            _ => Cause::Host(status),
        };
        let stderr = String::from_utf8_lossy(&stderr).trim().to_owned();
        heard.exit = Some(Exit { cause, stderr });
    });
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::PowerOff => formatter.write_str("the guest powered off"),
            Cause::Reset => formatter.write_str("the guest rebooted"),
            Cause::Host(status) if self.stderr.is_empty() => {
                write!(formatter, "QEMU ended ({status})")
            }
            Cause::Host(status) => write!(formatter, "QEMU ended ({status}): {}", self.stderr),
        }
    }
}
