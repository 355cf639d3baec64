//! Runs blocking work without the GIL, and ends it on Ctrl-C.
//!
//! Python runs signal handlers only on its main thread, and only when asked to. So that thread hands
//! its work to a helper, and keeps asking. A handler can then call rigline too, since it runs under
//! none of the engine's locks.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rigline::Cancel;
use rustix::process::{Pid, getpid};

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// As much as a main thread has, so that a script nests as deeply as under `rigline run`.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The main thread's helper while it is idle, and the process in which that exists.
    static HELPER: Cell<Option<(Pid, Sender<Job>)>> = const { Cell::new(None) };
    /// What ends the waits of any other thread.
    static SWITCH: RefCell<Cancel> = RefCell::default();
}

pub fn wait<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Cancel) -> T + Send + 'static,
) -> PyResult<T> {
    let process = getpid();
    if rustix::thread::gettid() != process {
        let cancel = SWITCH.with_borrow(Cancel::clone);
        return Ok(py.detach(|| work(&cancel)));
    }
    let helper = match HELPER.take() {
        Some((owner, helper)) if owner == process => helper,
        inherited => {
            std::mem::forget(inherited);
            start_helper()?
        }
    };
    let (cancel, (done, result)) = (Cancel::default(), mpsc::sync_channel(1));
    let seen = cancel.clone();
    let _ = helper.send(Box::new(move || drop(done.send(work(&seen)))));
    let value = receive(py, result, &cancel)?;
    HELPER.set(Some((process, helper)));
    Ok(value)
}

/// A timeout in seconds. `None` is no limit.
pub fn limit(seconds: Option<f64>) -> PyResult<Duration> {
    match seconds {
        Some(seconds) if seconds.is_nan() || seconds < 0.0 => {
            Err(PyValueError::new_err("timeout must be >= 0"))
        }
        Some(seconds) => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        None => Ok(Duration::MAX),
    }
}

/// After one interrupt the work may still clean up. After a second it is left behind.
fn receive<T: Send>(py: Python<'_>, mut result: Receiver<T>, cancel: &Cancel) -> PyResult<T> {
    let mut interrupt = None;
    loop {
        let result = &mut result;
        match py.detach(move || result.recv_timeout(SIGNAL_CHECK_INTERVAL)) {
            Ok(value) => return interrupt.map_or(Ok(value), Err),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let advice = "rigline itself broke down. Please report it, with what stderr shows.";
                return Err(PyRuntimeError::new_err(advice));
            }
        }
        if let Err(raised) = py.check_signals() {
            cancel.cancel();
            if interrupt.is_some() {
                return Err(raised);
            }
            interrupt = Some(raised);
        }
    }
}

fn start_helper() -> PyResult<Sender<Job>> {
    let (helper, jobs) = mpsc::channel::<Job>();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || jobs.into_iter().for_each(|job| job()))?;
    Ok(helper)
}

/// Ends the waits of a function that runs on another thread.
#[pyclass(frozen, module = "rigline._native")]
pub struct Switch(Cancel);

#[pymethods]
impl Switch {
    #[new]
    fn new() -> Self {
        Self(Cancel::default())
    }

    fn call<'py>(&self, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let earlier = SWITCH.replace(self.0.clone());
        let result = function.call0();
        SWITCH.set(earlier);
        result
    }

    fn flip(&self) {
        self.0.cancel();
    }
}
