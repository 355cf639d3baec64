//! A VM's transitions, as Python calls them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::prelude::*;
use rigline::{Deadline, Engine};

use crate::description::Description;
use crate::failure::Attempt;
use crate::guest::{Guest, Source};
use crate::life::{Life, Saved};
use crate::owned::Owned;
use crate::reporter::{Recording, Reporter};
use crate::wait::limit;

#[pyclass(frozen, module = "rigline._native")]
pub struct Vm {
    life: Owned<Arc<Life>>,
    reporter: Reporter,
    /// Where its overlays and snapshots are.
    #[pyo3(get)]
    data_dir: PathBuf,
}

#[pyclass(frozen, module = "rigline._native")]
pub struct Snapshot {
    saved: Owned<Arc<Saved>>,
    reporter: Reporter,
    data_dir: PathBuf,
}

#[pymethods]
impl Vm {
    #[new]
    fn new(
        py: Python<'_>,
        id: String,
        description: Description,
        recording: Option<&Recording>,
    ) -> PyResult<Self> {
        let reporter = Reporter::new(recording, &id);
        reporter.clone().call(py, "create", move |_| {
            let mut engine = reporter.engine()?;
            let mut data_dir = engine.settings().cache.clone();
            if let Some(folder) = description.data_dir.clone() {
                (engine, data_dir) = (engine.with_scratch(folder.clone()), folder);
            }
            let spec = description.into_spec(&id, &engine)?;
            Ok(Self::of(Life::new(id, engine, spec), &reporter, &data_dir))
        })
    }

    #[getter]
    fn status(&self) -> PyResult<&'static str> {
        Ok(self.life.get()?.status())
    }

    #[getter]
    fn pid(&self) -> PyResult<Option<u32>> {
        Ok(self.life.get()?.machine().and_then(|it| it.qemu_pid()))
    }

    fn guest(&self) -> PyResult<Guest> {
        let life = self.life.get()?;
        let (source, ports) = (Source::Vm(Arc::clone(life)), Arc::clone(&life.ports));
        Ok(Guest::new(source, ports, &self.reporter))
    }

    fn is_source_of(&self, snapshot: &Snapshot) -> PyResult<bool> {
        Ok(self.life.get()?.is_source_of(snapshot.saved.get()?))
    }

    fn start(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<()> {
        let time = timeout.map_or(Ok(Engine::BOOT_TIMEOUT), |it| limit(Some(it)))?;
        self.change(py, "start", move |life, deadline| {
            life.start(&deadline.cancel().deadline(time))
        })
    }

    fn stop(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<()> {
        let patience = limit(timeout)?;
        self.change(py, "stop", move |life, deadline| {
            life.stop(patience, deadline.cancel())
        })
    }

    fn delete(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, "delete", |life, deadline| {
            life.delete(deadline.cancel())
        })
    }

    fn pause(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, "pause", Life::pause)
    }

    fn resume(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, "resume", Life::resume)
    }

    fn snapshot(&self, py: Python<'_>, has_memory: bool, pause: bool) -> PyResult<Snapshot> {
        let saved = self.change(py, "snapshot", move |life, deadline| {
            life.snapshot(has_memory, pause, deadline)
        })?;
        Ok(Snapshot {
            saved: Owned::new(Arc::new(saved)),
            reporter: self.reporter.clone(),
            data_dir: self.data_dir.clone(),
        })
    }

    fn restore(&self, py: Python<'_>, snapshot: &Snapshot) -> PyResult<()> {
        let saved = Arc::clone(snapshot.saved.get()?);
        self.change(py, "restore", move |life, deadline| {
            life.restore(&saved, deadline)
        })
    }

    fn fork(&self, py: Python<'_>, id: String) -> PyResult<Self> {
        let copy = self.change(py, "fork", |life, deadline| life.fork(id, deadline))?;
        Ok(Self::of(copy, &self.reporter, &self.data_dir))
    }
}

impl Vm {
    fn of(life: Life, reporter: &Reporter, data_dir: &Path) -> Self {
        Self {
            reporter: reporter.about(&life.id),
            life: Owned::new(Arc::new(life)),
            data_dir: data_dir.to_owned(),
        }
    }

    fn change<T: Send + 'static>(
        &self,
        py: Python<'_>,
        operation: &'static str,
        work: impl FnOnce(&Life, &Deadline) -> Attempt<T> + Send + 'static,
    ) -> PyResult<T> {
        let life = Arc::clone(self.life.get()?);
        self.reporter.call(py, operation, move |cancel| {
            work(&life, &cancel.deadline(Engine::BOOT_TIMEOUT))
        })
    }
}

#[pymethods]
impl Snapshot {
    /// The VM that this came from, which must have been deleted. It is stopped.
    fn revive(&self) -> PyResult<Vm> {
        let life = Life::revived(self.saved.get()?);
        Ok(Vm::of(life, &self.reporter, &self.data_dir))
    }
}
