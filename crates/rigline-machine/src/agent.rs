//! What the host asks of an agent, wherever it runs and whichever kind it is.

mod copy;
mod exec;
mod qemu;
mod temple;
mod terminal;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Cursor, Write};
use std::path::Path;
use std::sync::Arc;

use rigline_protocol::{Account, LeftOut, Power, ToAgent};
use rigline_wait::Deadline;
use rustix::fs::{MemfdFlags, memfd_create};

pub(crate) use qemu::QemuAgent;
pub(crate) use terminal::{AgentPort, attach, started};

use crate::command::Capture;
use crate::link::Link;
use crate::{Capability, Command, Ending, ErrorKind, Output, Printed, Streams};

/// The agent's program, for guests that install it themselves.
pub static PROGRAM: &[u8] = include_bytes!(env!("RIGLINE_AGENT_PATH"));

/// Stands for [`PROGRAM`] in cache keys.
pub(crate) const HASH: &str = env!("RIGLINE_AGENT_HASH");

/// The way into a machine.
#[derive(Clone)]
pub(crate) enum Agent {
    Ours(Arc<Link>),
    Qemu(Arc<QemuAgent>),
}

impl Agent {
    /// The line to our own agent, for what only that can do.
    pub fn link(&self, capability: Capability) -> Result<&Arc<Link>, ErrorKind> {
        match self {
            _ if self.is_templeos() => Err(temple::lacks(capability)),
            Self::Ours(link) => Ok(link),
            Self::Qemu(_) => Err(qemu::lacks(capability)),
        }
    }

    /// Whether its commands are HolyC.
    pub fn is_templeos(&self) -> bool {
        matches!(self, Self::Ours(link) if link.is_to_templeos())
    }

    pub fn capture(&self, command: &Command, deadline: &Deadline) -> Result<Output, ErrorKind> {
        let mut printed = Printed::default();
        let streams = Streams {
            stdin: None,
            stdout: &mut Capture(&mut printed.stdout),
            stderr: &mut Capture(&mut printed.stderr),
        };
        match self.stream(command, streams, deadline) {
            Ok(ending) => Ok(Output { ending, printed }),
            Err(mut error) => {
                if let ErrorKind::Killed { partial, .. } = &mut error {
                    *partial = printed;
                }
                Err(error)
            }
        }
    }

    /// Runs a command of rigline's own, which is meant to `action`, and gives its output.
    pub fn expect_success(
        &self,
        action: &str,
        command: &Command,
        deadline: &Deadline,
    ) -> Result<String, ErrorKind> {
        let output = self.capture(command, deadline)?;
        match output.code() {
            0 => Ok(output.stdout().into_owned()),
            _ => Err(crate::Failure::system(action, output.stderr().trim()).into()),
        }
    }

    pub fn stream(
        &self,
        command: &Command,
        mut streams: Streams<'_>,
        deadline: &Deadline,
    ) -> Result<Ending, ErrorKind> {
        if let Some(bytes) = command.stdin.clone() {
            streams.stdin = Some(Box::new(Cursor::new(bytes)));
        }
        let ending = match self {
            Self::Ours(link) if link.is_to_templeos() => {
                exec::run(link, &temple::adapt(command)?.program, streams, deadline)
            }
            Self::Ours(link) => exec::run(link, &command.program, streams, deadline),
            Self::Qemu(agent) => agent.run(command, streams, deadline),
        };
        ending.map_err(|error| match error {
            ErrorKind::Stopped(stop) => ErrorKind::Killed {
                command: command.to_string(),
                stop,
                partial: Printed::default(),
            },
            other => other,
        })
    }

    pub fn upload(
        &self,
        copy: &Copy<'_>,
        name: &OsStr,
        deadline: &Deadline,
    ) -> Result<LeftOut, ErrorKind> {
        match self {
            Self::Ours(_) => copy::upload(self.link(Capability::Files)?, copy, name, deadline),
            Self::Qemu(agent) => agent.ask(deadline, |client| {
                client.upload(copy.source, &copy.destination.to_string_lossy(), deadline)
            }),
        }
    }

    /// With a `file_limit`, the source must be one file of at most that many bytes.
    pub fn download(
        &self,
        copy: &Copy<'_>,
        file_limit: Option<u64>,
        deadline: &Deadline,
    ) -> Result<LeftOut, ErrorKind> {
        match self {
            Self::Ours(_) => {
                copy::download(self.link(Capability::Files)?, copy, file_limit, deadline)
            }
            Self::Qemu(_) if file_limit.is_some_and(|limit| limit < u64::MAX) => {
                Err(Capability::Files.missing("qemu-guest-agent cannot limit a download"))
            }
            Self::Qemu(agent) => agent.ask(deadline, |client| {
                client.download(&copy.source.to_string_lossy(), copy.destination, deadline)
            }),
        }
    }

    pub fn ping(&self, deadline: &Deadline) -> Result<(), ErrorKind> {
        match self {
            Self::Ours(link) => link.request(&ToAgent::Ping, deadline).map(drop),
            Self::Qemu(agent) => agent.ask(deadline, |client| client.ping(deadline)),
        }
    }

    /// Asks the guest to shut down. It may return before the guest has.
    pub fn shut_down(&self, power: Power, deadline: &Deadline) -> Result<(), ErrorKind> {
        let asked = match self {
            Self::Ours(link) => link.request(&ToAgent::Power(power), deadline).map(drop),
            Self::Qemu(agent) => agent.ask(deadline, |client| client.shut_down(power, deadline)),
        };
        match asked {
            Err(ErrorKind::Died(_)) => Ok(()),
            other => other,
        }
    }
}

/// One copy, in either direction.
pub(crate) struct Copy<'a> {
    pub source: &'a Path,
    pub destination: &'a Path,
    /// Whose rights the machine's end has, if not the agent's.
    pub account: Option<&'a Account>,
}

/// A file in memory, which leaves nothing on any disk.
pub(crate) fn memory_file(name: &str, content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    Ok(file)
}
