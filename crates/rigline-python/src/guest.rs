//! What can be done in a machine that is running, wherever it came from.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rigline::lab::Member;
use rigline::terminal::Size;
use rigline::{Capability, Command, Deadline, Engine, Machine};

use crate::failure::{Attempt, Class, Failure};
use crate::lab::OpenLab;
use crate::life::Life;
use crate::owned::Owned;
use crate::ports::Ports;
use crate::reporter::{Recording, Reporter};
use crate::screen::Screen;
use crate::stream::Stream;
use crate::terminal::Terminal;
use crate::wait::limit;

/// The limit of a call that has none of its own, and takes only moments on a sound machine.
pub const USUAL_LIMIT: Duration = Duration::from_secs(120);

#[pyclass(frozen, module = "rigline._native")]
pub struct Guest(Owned<Handle>);

/// A way into a machine, which also keeps it alive.
#[derive(Clone)]
pub struct Handle {
    source: Source,
    /// Whom it acts as, and the machine for that once the account has been looked up.
    user: Option<Arc<(String, OnceLock<Machine>)>>,
    ports: Arc<Ports>,
    pub reporter: Reporter,
}

#[derive(Clone)]
pub enum Source {
    Vm(Arc<Life>),
    Lab { member: Member, lab: Arc<OpenLab> },
    Local(Arc<Mutex<Option<Machine>>>),
}

/// A command as Python describes it.
#[derive(FromPyObject)]
struct Request(
    String,
    /// Whether it goes through a login shell.
    bool,
    Vec<(String, String)>,
    Option<PathBuf>,
    Option<PyBackedBytes>,
);

#[pymethods]
impl Guest {
    #[staticmethod]
    fn local(py: Python<'_>, folder: PathBuf, recording: Option<&Recording>) -> PyResult<Self> {
        let reporter = Reporter::new(recording, "local");
        reporter.clone().call(py, "create", move |_| {
            let machine = reporter.engine()?.local(reporter.subject(), &folder)?;
            let source = Source::Local(Arc::new(Some(machine).into()));
            Ok(Self::new(source, Arc::default(), &reporter))
        })
    }

    /// Ends what the host has started.
    fn close_local(&self, py: Python<'_>) -> PyResult<()> {
        if let Source::Local(machine) = &self.0.get()?.source {
            py.detach(|| drop(machine.lock().take()));
        }
        Ok(())
    }

    fn as_user(&self, user: String) -> PyResult<Self> {
        let user = Some(Arc::new((user, OnceLock::new())));
        Ok(Self(Owned::new(Handle {
            user,
            ..self.0.get()?.clone()
        })))
    }

    fn mask_notes(&self, error: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.get()?.reporter.mask_notes(error)
    }

    fn can_run(&self) -> PyResult<bool> {
        let machine = self.0.get()?.source.machine();
        Ok(machine.is_ok_and(|it| it.has(Capability::Exec) && it.death().is_none()))
    }

    fn wait_ready(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<()> {
        self.call(
            py,
            "wait_for_ready",
            limit(timeout)?,
            |machine, deadline| Ok(machine.wait_ready(deadline)?),
        )
    }

    fn reboot(&self, py: Python<'_>) -> PyResult<()> {
        self.call(py, "reboot", Engine::BOOT_TIMEOUT, |machine, deadline| {
            Ok(machine.reboot(deadline)?)
        })
    }

    fn run(
        &self,
        py: Python<'_>,
        request: Request,
        timeout: Option<f64>,
    ) -> PyResult<(i32, String, String)> {
        let command = self.command(request)?;
        self.call(py, "run", limit(timeout)?, move |machine, deadline| {
            let output = machine.exec(&command, deadline)?;
            Ok((
                output.code(),
                output.stdout().into(),
                output.stderr().into(),
            ))
        })
    }

    fn stream(&self, py: Python<'_>, request: Request, timeout: Option<f64>) -> PyResult<Stream> {
        let (command, time, handle) = (self.command(request)?, limit(timeout)?, self.handle()?);
        self.call(py, "stream", USUAL_LIMIT, move |machine, _| {
            Ok(Stream::start(handle, machine.clone(), command, time))
        })
    }

    /// With no command it starts a shell.
    fn spawn(
        &self,
        py: Python<'_>,
        script: Option<&str>,
        variables: Vec<(String, String)>,
        cwd: Option<PathBuf>,
        size: (u16, u16),
    ) -> PyResult<Terminal> {
        let (handle, (cols, rows)) = (self.handle()?, size);
        handle.reporter.mask_secrets(&variables);
        let command = match (script, &handle.source) {
            (Some(script), _) => Command::interactive(script),
            // The user's own shell and profile would make a test differ from host to host.
            (None, Source::Local(_)) => Command::new("sh"),
            (None, _) => Command::login_shell(),
        };
        let command = surrounded(command, variables, cwd);
        self.call(py, "spawn", USUAL_LIMIT, move |machine, deadline| {
            let terminal = machine.spawn(&command, Size { cols, rows }, deadline)?;
            Ok(Terminal::new(handle, terminal, command.to_string()))
        })
    }

    fn console(&self, py: Python<'_>) -> PyResult<Terminal> {
        let handle = self.handle()?;
        self.call(py, "console", USUAL_LIMIT, move |machine, _| {
            Ok(Terminal::console(handle, machine.console()?))
        })
    }

    fn screen(&self, py: Python<'_>) -> PyResult<Screen> {
        self.call(py, "screen", USUAL_LIMIT, |it, _| {
            Ok(it.display().map(drop)?)
        })?;
        Ok(Screen::new(self.handle()?))
    }

    fn logs(&self, py: Python<'_>, lines: usize) -> PyResult<String> {
        self.call(py, "logs", USUAL_LIMIT, move |it, _| Ok(it.logs(lines)?))
    }

    fn addresses(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.call(py, "get_ip", USUAL_LIMIT, |machine, _| {
            Ok(Vec::from_iter(
                machine.addresses().iter().map(ToString::to_string),
            ))
        })
    }

    fn upload(&self, py: Python<'_>, source: PathBuf, destination: PathBuf) -> PyResult<()> {
        self.call(py, "upload", Duration::MAX, move |machine, deadline| {
            Ok(machine.upload(&source, &destination, deadline)?)
        })
    }

    fn upload_file(&self, py: Python<'_>, source: PathBuf, destination: PathBuf) -> PyResult<()> {
        self.call(py, "upload", Duration::MAX, move |machine, deadline| {
            Ok(machine.upload_file(&source, &destination, deadline)?)
        })
    }

    /// With a `file_limit`, the source must be one file of at most that many bytes.
    fn download(
        &self,
        py: Python<'_>,
        source: PathBuf,
        destination: PathBuf,
        file_limit: Option<u64>,
    ) -> PyResult<()> {
        self.call(py, "download", Duration::MAX, move |machine, deadline| {
            let copied = match file_limit {
                Some(bytes) => machine.download_file(&source, &destination, bytes, deadline),
                None => machine.download(&source, &destination, deadline),
            };
            Ok(copied?)
        })
    }

    fn expose(&self, py: Python<'_>, host: u16, guest: u16, is_fixed: bool) -> PyResult<u16> {
        let ports = self.handle()?.ports;
        self.call(py, "expose_local", USUAL_LIMIT, move |machine, deadline| {
            ports.open(machine, (host, guest), is_fixed, deadline)
        })
    }

    fn unexpose(&self, py: Python<'_>, host: u16, guest: u16) -> PyResult<()> {
        let ports = self.handle()?.ports;
        py.detach(|| ports.close(host, guest));
        Ok(())
    }
}

impl Guest {
    pub fn new(source: Source, ports: Arc<Ports>, reporter: &Reporter) -> Self {
        Self(Owned::new(Handle {
            source,
            user: None,
            ports,
            reporter: reporter.clone(),
        }))
    }

    fn handle(&self) -> PyResult<Handle> {
        self.0.get().cloned()
    }

    fn command(
        &self,
        Request(script, is_login, variables, cwd, stdin): Request,
    ) -> PyResult<Command> {
        self.0.get()?.reporter.mask_secrets(&variables);
        let command = match is_login {
            true => surrounded(Command::login(&script, &variables), Vec::new(), cwd),
            false => surrounded(Command::shell(script), variables, cwd),
        };
        Ok(stdin
            .into_iter()
            .fold(command, |it, bytes| it.stdin(&*bytes)))
    }

    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        operation: &'static str,
        time: Duration,
        work: impl FnOnce(&Machine, &Deadline) -> Attempt<T> + Send + 'static,
    ) -> PyResult<T> {
        let handle = self.handle()?;
        self.0.get()?.reporter.call(py, operation, move |cancel| {
            let machine = handle.machine(&cancel.deadline(USUAL_LIMIT))?;
            work(&machine, &cancel.deadline(time))
        })
    }
}

impl Handle {
    /// It fails unless the machine is running.
    pub fn machine(&self, deadline: &Deadline) -> Attempt<Machine> {
        let machine = self.source.machine()?;
        let Some((user, found)) = self.user.as_deref() else {
            return Ok(machine);
        };
        match found.get() {
            Some(acting) => Ok(acting.clone()),
            None => {
                let acting = machine.as_user(user, deadline)?;
                Ok(found.get_or_init(|| acting).clone())
            }
        }
    }
}

impl Source {
    fn machine(&self) -> Attempt<Machine> {
        match self {
            Self::Vm(life) => life.running(),
            Self::Lab { member, lab } => lab.check_is_open().and_then(|()| Ok(member.machine()?)),
            Self::Local(machine) => machine
                .lock()
                .clone()
                .ok_or_else(|| Failure::new(Class::General, "it has been closed")),
        }
    }
}

fn surrounded(command: Command, variables: Vec<(String, String)>, cwd: Option<PathBuf>) -> Command {
    let command = (variables.into_iter()).fold(command, |it, (name, value)| it.env(name, value));
    cwd.into_iter().fold(command, Command::cwd)
}
