//! Joins a terminal to a program that an agent runs.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rigline_protocol::{Program, ProtocolError, ToAgent, ToHost};
use rigline_terminal::{Command, Event, Inlet, Port, Size, Terminal};
use rigline_wait::Deadline;

use crate::link::{Channel, Link};
use crate::{ErrorKind, HostError};

/// Carries commands to a terminal that a guest's agent drives, and its events back.
pub(crate) struct AgentPort(Arc<Channel>);

impl AgentPort {
    pub fn new(inlet: Inlet, channel: Arc<Channel>) -> Self {
        let port = Self(Arc::clone(&channel));
        thread::spawn(move || {
            loop {
                match channel.message(&Deadline::after(Duration::MAX)) {
                    Ok(ToHost::Terminal(last @ Event::Exited(_))) => return inlet.push(last),
                    Ok(ToHost::Terminal(event)) => inlet.push(event),
                    Ok(_) => return inlet.end(ProtocolError::OutOfTurn.to_string()),
                    Err(error) => return inlet.end(error.to_string()),
                }
            }
        });
        port
    }
}

impl Port for AgentPort {
    fn send(&self, command: Command) -> io::Result<()> {
        (self.0.send(&ToAgent::Terminal(command))).map_err(io::Error::other)
    }

    fn close(&self) {
        self.0.close();
    }
}

/// A terminal on this host. We drive it ourselves, which spares each exchange four thread
/// switches, and the agent only runs the program.
pub(crate) fn attach(
    link: &Link,
    program: &Program,
    size: Size,
    deadline: &Deadline,
) -> Result<Arc<Terminal>, ErrorKind> {
    let terminal = Terminal::local(size, |device, report| {
        let channel = Arc::new(link.open(&ToAgent::Attach(program.clone(), device.into()))?);
        let pid = started(&channel, deadline)?;
        let watched = Arc::clone(&channel);
        thread::spawn(move || {
            if let Ok(ToHost::Exited { exit, .. }) =
                watched.message(&Deadline::after(Duration::MAX))
            {
                report.send(exit);
            }
        });
        let kill = Box::new(move || channel.close());
        Ok::<_, OpenError>(rigline_terminal::Program { pid, kill })
    });
    terminal.map(Arc::new).map_err(|error| match error {
        OpenError::Device(error) => HostError::system("open a terminal")(error).into(),
        OpenError::Program(error) => error,
    })
}

/// Waits for the id of the process that was asked for on `channel`.
pub(crate) fn started(channel: &Channel, deadline: &Deadline) -> Result<u32, ErrorKind> {
    match channel.message(deadline)? {
        ToHost::Started(pid) => Ok(pid),
        _ => Err(ProtocolError::OutOfTurn.into()),
    }
}

#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error(transparent)]
    Device(#[from] io::Error),
    #[error(transparent)]
    Program(#[from] ErrorKind),
}
