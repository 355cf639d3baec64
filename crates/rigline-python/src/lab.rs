//! A throwaway fork of a lab, its machines and its network.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use rigline::lab::network::{self, NetworkError};
use rigline::steps::Inputs;
use rigline::{Cancel, Scripts, lab};

use crate::failure::{Attempt, Class, Failure};
use crate::guest::{Guest, Source};
use crate::owned::Owned;
use crate::ports::Ports;
use crate::reporter::{Recording, Reporter};
use crate::wait::limit;

/// It closes when the last handle on it or on one of its machines is dropped.
pub struct OpenLab {
    lab: lab::Lab,
    is_closed: AtomicBool,
    ports: Arc<Ports>,
    reporter: Reporter,
}

#[pyclass(frozen, module = "rigline._native")]
pub struct LabFork(Owned<Arc<OpenLab>>);

#[pyclass(frozen, module = "rigline._native")]
pub struct Member(Owned<(lab::Member, Arc<OpenLab>)>);

/// The rules of one of a lab's network segments. Each new rule's id is returned.
#[pyclass(frozen, module = "rigline")]
pub struct Segment {
    lab: LabFork,
    #[pyo3(get)]
    name: String,
}

#[pymethods]
impl LabFork {
    /// `path` is a lab file, or a folder that has one in or above it.
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        vars: Vec<(String, String)>,
        recording: Option<&Recording>,
    ) -> PyResult<Self> {
        let reporter = Reporter::new(recording, "lab");
        reporter.clone().call(py, "open lab", move |cancel| {
            let missing = format!(
                "there is no rigline.wcl or vmlab.wcl in or above {}",
                path.display()
            );
            let file = if path.is_dir() {
                lab::find(&path)
            } else {
                Some(path)
            };
            let file = file.ok_or(Failure::new(Class::Validation, missing))?;
            let scripts = Scripts {
                inputs: Inputs {
                    vars,
                    ..Inputs::from_process()
                },
                ..Scripts::new(reporter.engine()?)
            };
            let host = scripts.host();
            let lab = lab::Lab::fork(lab::validate(&file, &host)?, host, cancel)?;
            let (reporter, ports) = (reporter.about(lab.name()), Arc::default());
            Ok(Self(Owned::new(Arc::new(OpenLab {
                lab,
                is_closed: AtomicBool::new(false),
                ports,
                reporter,
            }))))
        })
    }

    #[getter]
    fn name(&self) -> PyResult<&str> {
        Ok(self.0.get()?.lab.name())
    }

    #[getter]
    fn names(&self) -> PyResult<Vec<String>> {
        let machines = self.0.get()?.lab.machines();
        Ok(machines.iter().map(|it| it.name().to_owned()).collect())
    }

    fn member(&self, py: Python<'_>, name: String) -> PyResult<Member> {
        let open = Arc::clone(self.0.get()?);
        self.call(py, "machine", move |lab, _| {
            Ok(Member(Owned::new((lab.machine(&name)?, open))))
        })
    }

    fn segment(&self, py: Python<'_>, name: String) -> PyResult<Segment> {
        let lab = Self(Owned::new(Arc::clone(self.0.get()?)));
        self.call(py, "segment", move |it, _| {
            it.segment(&name)?;
            Ok(Segment { lab, name })
        })
    }

    fn cut(&self, py: Python<'_>, one: String, other: String) -> PyResult<()> {
        self.on_link(py, "cut", [one, other], network::Network::cut)
    }

    fn heal(&self, py: Python<'_>, one: String, other: String) -> PyResult<()> {
        self.on_link(py, "heal", [one, other], network::Network::heal)
    }

    fn delay(&self, py: Python<'_>, one: String, other: String, seconds: f64) -> PyResult<()> {
        let time = limit(Some(seconds))?;
        self.on_link(py, "delay", [one, other], move |it, a, b| {
            it.delay(a, b, time)
        })
    }

    fn lose(&self, py: Python<'_>, one: String, other: String, share: f64) -> PyResult<()> {
        self.on_link(py, "lose", [one, other], move |it, a, b| {
            it.lose(a, b, share)
        })
    }

    fn snapshot(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.call(py, "snapshot", move |lab, cancel| {
            Ok(lab.snapshot(&lab.machines(), &name, cancel)?)
        })
    }

    fn restore(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.call(py, "restore", move |lab, cancel| {
            Ok(lab.restore(&lab.machines(), &name, cancel)?)
        })
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let open = Arc::clone(self.0.get()?);
        crate::wait::wait(py, move |_| open.close())
    }
}

impl LabFork {
    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        operation: &'static str,
        work: impl FnOnce(&lab::Lab, &Cancel) -> Attempt<T> + Send + 'static,
    ) -> PyResult<T> {
        let open = Arc::clone(self.0.get()?);
        self.0.get()?.reporter.call(py, operation, move |cancel| {
            open.check_is_open().and_then(|()| work(&open.lab, cancel))
        })
    }

    fn on_link(
        &self,
        py: Python<'_>,
        action: &'static str,
        [one, other]: [String; 2],
        change: impl FnOnce(&network::Network, &str, &str) -> Result<(), NetworkError> + Send + 'static,
    ) -> PyResult<()> {
        let open = self.0.get()?;
        let (network, detail) = (Arc::clone(open.lab.network()), format!("{one} {other}"));
        (open.reporter).record(py, (action, detail), move |_| {
            Ok(change(&network, &one, &other)?)
        })
    }
}

impl OpenLab {
    pub fn check_is_open(&self) -> Attempt {
        match self.is_closed.load(Ordering::Relaxed) {
            true => Err(Failure::new(Class::General, "the lab has been closed")),
            false => Ok(()),
        }
    }

    fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.ports.close_all();
        self.lab.close();
    }
}

impl Drop for OpenLab {
    fn drop(&mut self) {
        self.close();
    }
}

#[pymethods]
impl Member {
    fn guest(&self) -> PyResult<Guest> {
        let (member, open) = self.0.get()?.clone();
        let (reporter, ports) = (open.reporter.about(member.name()), Arc::clone(&open.ports));
        Ok(Guest::new(
            Source::Lab { member, lab: open },
            ports,
            &reporter,
        ))
    }

    #[getter]
    fn is_running(&self) -> PyResult<bool> {
        Ok(self.0.get()?.0.state() != rigline::State::Stopped)
    }

    fn start(&self, py: Python<'_>) -> PyResult<()> {
        self.call(py, "start", |member, cancel| {
            member.start(cancel)?;
            member.wait_ready(&cancel.deadline(member.ready_limit()))
        })
    }

    fn stop(&self, py: Python<'_>) -> PyResult<()> {
        self.call(py, "stop", lab::Member::stop)
    }

    fn kill(&self, py: Python<'_>) -> PyResult<()> {
        self.call(py, "kill", |member, _| member.stop_force())
    }
}

impl Member {
    fn call(
        &self,
        py: Python<'_>,
        operation: &'static str,
        work: fn(&lab::Member, &Cancel) -> Result<(), lab::Error>,
    ) -> PyResult<()> {
        let (member, open) = self.0.get()?.clone();
        let reporter = open.reporter.about(member.name());
        reporter.call(py, operation, move |cancel| {
            open.check_is_open()?;
            Ok(work(&member, cancel)?)
        })
    }
}

#[pymethods]
impl Segment {
    /// Makes a name, or a pattern with `*`, resolve to an address.
    fn dns_set(&self, py: Python<'_>, name: String, ip: String) -> PyResult<i64> {
        self.change(py, move |it| it.dns_set(&name, &ip))
    }

    /// Makes the names that match a pattern not exist.
    fn dns_sinkhole(&self, py: Python<'_>, pattern: String) -> PyResult<i64> {
        self.change(py, move |it| it.dns_sinkhole(&pattern))
    }

    /// Refuses everything that the segment's guests send to an address or a range.
    fn block(&self, py: Python<'_>, cidr: String) -> PyResult<i64> {
        self.change(py, move |it| it.block(&cidr))
    }

    /// Refuses one port of `tcp` or `udp`, or all of `icmp`.
    fn block_port(
        &self,
        py: Python<'_>,
        cidr: String,
        protocol: String,
        port: i64,
    ) -> PyResult<i64> {
        self.change(py, move |it| it.block_port(&cidr, &protocol, port))
    }

    /// Takes what guests send to one `ip[:port]` to another.
    fn redirect(&self, py: Python<'_>, source: String, target: String) -> PyResult<i64> {
        self.change(py, move |it| it.redirect(&source, &target))
    }

    /// Removes a rule, and says whether there was one.
    fn remove(&self, py: Python<'_>, rule: i64) -> PyResult<bool> {
        self.change(py, move |it| Ok(it.unblock(rule) || it.dns_clear(rule)))
    }

    /// Routes between this segment and another, both ways.
    fn route_to(&self, py: Python<'_>, other: String) -> PyResult<()> {
        self.change(py, move |it| it.route_to(&other))
    }

    /// Ends that route.
    fn unroute_to(&self, py: Python<'_>, other: String) -> PyResult<()> {
        self.change(py, move |it| it.unroute_to(&other))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<Segment {} of {}>", self.name, self.lab.name()?))
    }
}

impl Segment {
    fn change<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&network::Segment<'_>) -> Result<T, NetworkError> + Send + 'static,
    ) -> PyResult<T> {
        let name = self.name.clone();
        (self.lab).call(py, "segment", move |lab, _| Ok(work(&lab.segment(&name)?)?))
    }
}
