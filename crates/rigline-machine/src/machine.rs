//! A machine's handle: commands, files and terminals.

mod power;
mod stats;

use std::fmt;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use rigline_agent::tree::Sender;
use rigline_protocol::{LeftOut, ToAgent};
use rigline_terminal::{Size, Terminal};
use rigline_wait::Deadline;

pub use power::State;
pub use stats::Stats;

use crate::command::Capture;
use crate::link::Link;
use crate::local::Local;
use crate::vm::Vm;
use crate::{Command, Ending, Engine, Error, ErrorKind, Output, Printed, Streams, agent};

/// A virtual machine, or the local host. Clones are handles on the same machine, any thread may use
/// one, and the machine ends when the last is dropped.
#[derive(Clone)]
pub struct Machine {
    engine: Engine,
    name: Arc<str>,
    backend: Arc<Backend>,
}

pub(crate) enum Backend {
    Local(Local),
    Vm(Arc<Vm>),
}

impl Drop for Backend {
    /// The machine's own threads may hold it a little longer, but its QEMU goes now.
    fn drop(&mut self) {
        if let Self::Vm(vm) = self {
            vm.kill();
        }
    }
}

/// Something that not every machine can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Run commands.
    Exec,
    /// Copy files.
    Files,
    /// Start programs on terminals.
    Terminal,
    /// Report its load.
    Stats,
    /// Show a serial console.
    Console,
    /// Be saved, restored and forked.
    Snapshots,
    /// Be switched off and on.
    Power,
}

impl fmt::Display for Capability {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Machine {
    pub(crate) fn new(engine: Engine, name: &str, backend: Backend) -> Self {
        Self {
            engine,
            name: name.into(),
            backend: Arc::new(backend),
        }
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether calls that need `capability` can work.
    pub fn has(&self, capability: Capability) -> bool {
        use Capability::{Console, Power, Snapshots};
        let needs_vm = matches!(capability, Console | Snapshots | Power);
        match &*self.backend {
            Backend::Local(_) => !needs_vm,
            Backend::Vm(vm) => needs_vm || vm.has_agent(),
        }
    }

    /// Runs a command and collects its output. A non-zero exit is not an error. At the deadline the
    /// command and all that it started are killed, and the error holds its output so far.
    pub fn exec(&self, command: &Command, deadline: &Deadline) -> Result<Output, Error> {
        self.record("exec", command, || {
            capture(&*self.link(Capability::Exec, deadline)?, command, deadline)
        })
    }

    /// Runs a command like [`Machine::exec`], passing any amount of input and output as it comes.
    pub fn stream(
        &self,
        command: &Command,
        streams: Streams<'_>,
        deadline: &Deadline,
    ) -> Result<Ending, Error> {
        self.record("exec", command, || {
            stream(
                &*self.link(Capability::Exec, deadline)?,
                command,
                streams,
                deadline,
            )
        })
    }

    /// Copies a file or folder from the host, with its modes.
    ///
    /// `destination` is the copy's own name, and its parents are made. A folder merges into one
    /// that is there. The copy goes inside a destination that ends in `/`, as does a file whose
    /// destination is a folder. A file takes its name only once it is whole.
    pub fn upload(
        &self,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.copy("upload", source, destination, deadline, |link| {
            if let Backend::Local(local) = &*self.backend {
                refuse_copy_into_itself(source, &local.folder.join(destination))?;
            }
            agent::upload(link, source, destination, deadline)
        })
    }

    /// Copies a file or folder to the host, by the rules of [`Machine::upload`]. From a guest,
    /// set-user-id bits are cleared and links that lead out of the folder are left out.
    pub fn download(
        &self,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        self.copy("download", source, destination, deadline, |link| {
            let sender = match &*self.backend {
                Backend::Vm(_) => Sender::Untrusted,
                Backend::Local(local) => {
                    refuse_copy_into_itself(&local.folder.join(source), destination)?;
                    Sender::Trusted
                }
            };
            agent::download(link, source, destination, sender, deadline)
        })
    }

    /// Starts a program on a new terminal. A restore rewinds the terminal with the machine.
    pub fn spawn(
        &self,
        command: &Command,
        size: Size,
        deadline: &Deadline,
    ) -> Result<Arc<Terminal>, Error> {
        self.record("spawn", command, || {
            let link = self.link(Capability::Terminal, deadline)?;
            match &*self.backend {
                Backend::Local(_) => agent::attach(&link, &command.program, size, deadline),
                Backend::Vm(vm) => vm.terminals.spawn(&link, &command.program, size, deadline),
            }
        })
    }

    /// Ends a terminal's program. Unlike [`Terminal::close`], a restore can bring it back.
    pub fn hang_up(&self, terminal: &Arc<Terminal>) {
        match &*self.backend {
            Backend::Local(_) => terminal.close(),
            Backend::Vm(vm) => vm.terminals.hang_up(terminal),
        }
    }

    /// The serial console as a terminal. It lasts through reboots and restores.
    pub fn console(&self) -> Result<Arc<Terminal>, Error> {
        let vm = self
            .vm(Capability::Console)
            .map_err(|kind| kind.on(&self.name))?;
        Ok(vm.console.terminal())
    }

    /// The last lines that the serial console has shown.
    pub fn logs(&self, lines: usize) -> Result<String, Error> {
        let vm = self
            .vm(Capability::Console)
            .map_err(|kind| kind.on(&self.name))?;
        Ok(vm.console.last_lines(lines))
    }

    /// Enough of the serial console to explain a crash; empty if there is none.
    pub fn console_tail(&self) -> String {
        let vm = self.vm(Capability::Console);
        vm.map(|vm| vm.console.tail()).unwrap_or_default()
    }

    /// Whether the agent answers before the deadline.
    pub fn ping(&self, deadline: &Deadline) -> bool {
        let link = self.link(Capability::Exec, deadline);
        link.is_ok_and(|link| link.request(&ToAgent::Ping, deadline).is_ok())
    }

    fn copy(
        &self,
        action: &'static str,
        source: &Path,
        destination: &Path,
        deadline: &Deadline,
        work: impl FnOnce(&Link) -> Result<LeftOut, ErrorKind>,
    ) -> Result<(), Error> {
        let detail = format_args!("{} to {}", source.display(), destination.display());
        let LeftOut { count, examples } = self.record(action, detail, || {
            work(&*self.link(Capability::Files, deadline)?)
        })?;
        if count > 0 {
            self.engine.journal().notice(format_args!(
                "{}: left out {count} special file(s) or link(s) that lead out of {}, such as {}",
                self.name,
                source.display(),
                examples.join(", "),
            ));
        }
        Ok(())
    }

    /// The line to the agent, once the machine is ready.
    fn link(&self, capability: Capability, deadline: &Deadline) -> Result<Arc<Link>, ErrorKind> {
        let link = match &*self.backend {
            Backend::Local(local) => Some(Arc::clone(&local.link)),
            Backend::Vm(vm) if vm.has_agent() => vm.wait_ready(deadline)?.link.clone(),
            Backend::Vm(_) => None,
        };
        let reason = "it has no agent";
        link.ok_or(ErrorKind::Missing { capability, reason })
    }

    fn vm(&self, capability: Capability) -> Result<&Arc<Vm>, ErrorKind> {
        let reason = "it is the host, not a virtual machine";
        match &*self.backend {
            Backend::Vm(vm) => Ok(vm),
            Backend::Local(_) => Err(ErrorKind::Missing { capability, reason }),
        }
    }

    fn record<T>(
        &self,
        action: &'static str,
        detail: impl fmt::Display,
        work: impl FnOnce() -> Result<T, ErrorKind>,
    ) -> Result<T, Error> {
        self.engine.record(&self.name, action, detail, work)
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Machine").field(&self.name).finish()
    }
}

pub(crate) fn capture(
    link: &Link,
    command: &Command,
    deadline: &Deadline,
) -> Result<Output, ErrorKind> {
    let mut printed = Printed::default();
    let streams = Streams {
        stdin: None,
        stdout: &mut Capture(&mut printed.stdout),
        stderr: &mut Capture(&mut printed.stderr),
    };
    match stream(link, command, streams, deadline) {
        Ok(ending) => Ok(Output { ending, printed }),
        Err(mut error) => {
            if let ErrorKind::Killed { partial, .. } = &mut error {
                *partial = printed;
            }
            Err(error)
        }
    }
}

fn stream(
    link: &Link,
    command: &Command,
    mut streams: Streams<'_>,
    deadline: &Deadline,
) -> Result<Ending, ErrorKind> {
    if let Some(bytes) = command.stdin.clone() {
        streams.stdin = Some(Box::new(Cursor::new(bytes)) as Box<dyn Read + Send>);
    }
    agent::run(link, &command.program, streams, deadline).map_err(|error| match error {
        ErrorKind::Stopped(stop) => ErrorKind::Killed {
            command: command.to_string(),
            stop,
            partial: Printed::default(),
        },
        other => other,
    })
}

/// On the host both ends of a copy are in one filesystem, so it could feed on itself.
fn refuse_copy_into_itself(source: &Path, destination: &Path) -> Result<(), ErrorKind> {
    let destination = Path::new(".").join(destination);
    let existing = destination
        .ancestors()
        .find_map(|path| path.canonicalize().ok());
    match (source.canonicalize(), existing) {
        (Ok(source), Some(existing)) if source.is_dir() && existing.starts_with(&source) => {
            Err(ErrorKind::CopyIntoItself(source))
        }
        _ => Ok(()),
    }
}
