//! A machine's handle: commands and terminals.

mod capability;
mod evidence;
mod files;
mod power;
mod stats;
mod supervision;
mod tunnel;

use std::fmt;
use std::net::Ipv4Addr;
use std::sync::Arc;

use rigline_display::Display;
use rigline_terminal::{Size, Terminal};
use rigline_wait::Deadline;

pub use capability::Capability;
pub use power::State;
pub use stats::Stats;
pub use tunnel::Tunnel;

use crate::account::Surroundings;
use crate::agent;
use crate::local::Local;
use crate::vm::Vm;
use crate::{Command, Ending, Engine, Error, ErrorKind, Output, Streams};

/// A virtual machine, or the local host. Clones are handles on the same machine, any thread may use
/// one, and the machine ends when the last is dropped.
#[derive(Clone)]
pub struct Machine {
    engine: Engine,
    name: Arc<str>,
    backend: Arc<Backend>,
    /// Whom this handle acts as, if not the machine's usual user.
    user: Option<Arc<Surroundings>>,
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

impl Machine {
    pub(crate) fn new(engine: Engine, name: &str, backend: Backend) -> Self {
        let machine = Self {
            engine,
            name: name.into(),
            backend: Arc::new(backend),
            user: None,
        };
        machine.show_console_and_display();
        machine
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether both are handles on one machine.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }

    /// A handle on the same machine whose commands, copies and terminals are those of the guest's
    /// account `user`, given by name or number.
    pub fn as_user(&self, user: &str, deadline: &Deadline) -> Result<Self, Error> {
        self.record("as-user", user, || {
            self.vm(Capability::Accounts)?;
            let agent = self.agent(Capability::Accounts, deadline)?;
            agent.link(Capability::Accounts)?;
            let user = Some(Arc::new(
                self.surroundings().of_user(&agent, user, deadline)?,
            ));
            Ok(Self {
                user,
                ..self.clone()
            })
        })
    }

    /// Runs a command and collects its output. A non-zero exit is not an error. At the deadline the
    /// command and all that it started are killed, and the error holds its output so far.
    pub fn exec(&self, command: &Command, deadline: &Deadline) -> Result<Output, Error> {
        self.record("exec", command, || {
            let agent = self.agent(Capability::Exec, deadline)?;
            let result = agent.capture(&self.surroundings().around(command), deadline);
            self.show_output(&result);
            result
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
            let agent = self.agent(Capability::Exec, deadline)?;
            agent.stream(&self.surroundings().around(command), streams, deadline)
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
            let agent = self.agent(Capability::Terminal, deadline)?;
            let link = agent.link(Capability::Terminal)?;
            let command = self.surroundings().around(command);
            match &*self.backend {
                Backend::Local(_) => agent::attach(link, &command.program, size, deadline),
                Backend::Vm(vm) => vm.terminals.spawn(link, &command.program, size, deadline),
            }
            .inspect(|terminal| self.show_terminal(terminal, false))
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
        let agent = self.agent(Capability::Exec, deadline);
        agent.is_ok_and(|agent| agent.ping(deadline).is_ok())
    }

    /// The screen, keyboard and mouse. They last through reboots and restores.
    pub fn display(&self) -> Result<Arc<Display>, Error> {
        let display = self.vm(Capability::Display).and_then(|vm| {
            (vm.display.clone())
                .ok_or(Capability::Display.missing("it was booted without display=on"))
        });
        display.map_err(|kind| kind.on(&self.name))
    }

    /// The address reserved for each of its network cards.
    pub fn addresses(&self) -> Vec<Ipv4Addr> {
        let cabling = self
            .vm(Capability::Network)
            .ok()
            .and_then(|vm| vm.cabling.as_ref());
        let nics = cabling.into_iter().flat_map(|cabling| cabling.nics());
        nics.map(|nic| nic.address.addr()).collect()
    }

    /// Forwards TCP from `host_port` of 127.0.0.1, or from a free port for 0, and gives that port.
    pub fn forward(&self, host_port: u16, guest_port: u16) -> Result<u16, Error> {
        self.record(
            "forward",
            format_args!("{host_port} to {guest_port}"),
            || {
                let cabling = self.vm(Capability::Network)?.cabling.as_ref();
                let port = cabling
                    .map(|it| it.forward(host_port, guest_port))
                    .transpose()?;
                (port.flatten()).ok_or(
                    Capability::Network.missing("it was booted without net=closed or net=nat"),
                )
            },
        )
    }

    fn surroundings(&self) -> Surroundings {
        match (&self.user, &*self.backend) {
            (Some(user), _) => Surroundings::clone(user),
            (None, Backend::Vm(vm)) => vm.surroundings(),
            (None, Backend::Local(_)) => Surroundings::default(),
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
