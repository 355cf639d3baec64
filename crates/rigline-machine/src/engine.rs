//! Where machines come from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rigline_cache::Cache;
use rigline_report::Journal;
use rigline_wait::Deadline;

use crate::local::Local;
use crate::machine::Backend;
use crate::vm::Vm;
use crate::{Error, ErrorKind, HostError, Machine, Settings, Spares, Spec};

/// Makes machines. Clones are cheap, and any thread may use one.
#[derive(Debug, Clone)]
pub struct Engine {
    settings: Arc<Settings>,
    cache: Cache,
    journal: Journal,
    pub(crate) spares: Weak<Spares>,
}

impl Engine {
    /// Enough for a first boot, which may fetch a kernel and build a base on a busy host.
    pub const BOOT_TIMEOUT: Duration = Duration::from_secs(600);

    /// Enough for systemd to give up on a service that will not stop.
    pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(120);

    /// An engine with these settings, which reports nothing.
    pub fn new(settings: Settings) -> Self {
        Self {
            cache: Cache::new(settings.cache.clone(), settings.cache_size),
            settings: Arc::new(settings),
            journal: Journal::default(),
            spares: Weak::new(),
        }
    }

    /// An engine with [the environment's settings](Settings::from_env).
    pub fn from_env() -> Result<Self, HostError> {
        Settings::from_env().map(Self::new)
    }

    /// The same engine, telling `journal` what it and its machines do.
    pub fn with_journal(self, journal: Journal) -> Self {
        Self { journal, ..self }
    }

    /// The same engine, booting from and restocking `spares` for as long as they exist.
    pub fn with_spares(self, spares: &Arc<Spares>) -> Self {
        let spares = Arc::downgrade(spares);
        Self { spares, ..self }
    }

    /// The same engine, whose machines keep their overlays and snapshots in `folder`, as files with
    /// no names. Bases stay in the cache.
    pub fn with_scratch(self, folder: PathBuf) -> Self {
        let cache = self.cache.with_scratch(folder);
        Self { cache, ..self }
    }

    /// Starts a virtual machine, and waits until its agent, if it has one, answers.
    pub fn boot(&self, spec: &Spec, deadline: &Deadline) -> Result<Machine, Error> {
        self.make(spec.name.as_deref().unwrap_or("guest"), "boot", || {
            let stocked = Vm::start_from_stock(self, spec, deadline).transpose();
            let vm = stocked.unwrap_or_else(|| Vm::start(self, spec, deadline).map(Backend::Vm));
            self.journal.clear_progress();
            vm
        })
    }

    /// The host as a machine. Its commands and relative paths start in `folder`, and whatever it
    /// starts is killed when the machine is dropped or this process ends.
    pub fn local(&self, name: &str, folder: &Path) -> Result<Machine, Error> {
        self.make(name, "local", || {
            let local = Local::start(folder).map_err(HostError::system("start a local agent"))?;
            Ok(Backend::Local(local))
        })
    }

    /// What the engine was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The cache of bases and fetched packages.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Where the engine reports.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// QEMU's program.
    pub fn qemu(&self) -> Result<PathBuf, HostError> {
        let program = &self.settings.qemu;
        which::which(program).map_err(|_| HostError::NoQemu(program.clone()))
    }

    /// Runs `work`, and tells the journal how it went.
    pub(crate) fn record<T>(
        &self,
        machine: &str,
        action: &'static str,
        detail: impl std::fmt::Display,
        work: impl FnOnce() -> Result<T, ErrorKind>,
    ) -> Result<T, Error> {
        let start = Instant::now();
        let result = work();
        (self.journal).action(machine, action, detail, start.elapsed(), result.is_ok());
        result.map_err(|kind| kind.on(machine))
    }

    fn make(
        &self,
        name: &str,
        action: &'static str,
        start: impl FnOnce() -> Result<Backend, ErrorKind>,
    ) -> Result<Machine, Error> {
        let backend = self.record(name, action, "", start)?;
        Ok(Machine::new(self.clone(), name, backend))
    }
}
