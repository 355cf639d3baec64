//! `rigline.Terminal`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rigline::terminal::{self, Chord, Error, Pattern, Size, View};
use rigline::{Cancel, Deadline};

use crate::guest::{Handle, USUAL_LIMIT};
use crate::owned::Owned;
use crate::pattern::Wanted;
use crate::wait::{limit, wait};

/// A program on a terminal, or a machine's serial console.
///
/// A pattern is a text to find as it is, or a compiled regular expression without look-around and
/// back-references. A wait raises `OperationTimeoutError` at its timeout, and `ExpectationError` as
/// soon as the program has ended.
#[pyclass(frozen, module = "rigline")]
pub struct Terminal {
    open: Owned<(Arc<terminal::Terminal>, Handle)>,
    /// `None` for the console.
    command: Option<String>,
}

#[derive(FromPyObject)]
enum Input {
    #[pyo3(annotation = "str")]
    Text(String),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

#[pymethods]
impl Terminal {
    /// Waits until the program asks for input, then types the line.
    #[pyo3(signature = (text = "", timeout = 30.0))]
    fn send_line(&self, py: Python<'_>, text: &str, timeout: Option<f64>) -> PyResult<()> {
        let text = text.to_owned();
        self.record(
            py,
            ("send_line", text.clone()),
            timeout,
            move |it, deadline| it.send_line(&text, deadline),
        )
    }

    /// Sends exactly this, at once.
    #[pyo3(signature = (data, timeout = 30.0))]
    fn send(&self, py: Python<'_>, data: Input, timeout: Option<f64>) -> PyResult<()> {
        let bytes = match data {
            Input::Text(text) => text.into_bytes(),
            Input::Bytes(bytes) => bytes.to_vec(),
        };
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        self.record(py, ("send", shown), timeout, move |it, deadline| {
            it.send(bytes, deadline)
        })
    }

    /// Types text once the program listens, with Enter for each line end.
    #[pyo3(name = "type", signature = (text, timeout = 30.0))]
    fn type_text(&self, py: Python<'_>, text: String, timeout: Option<f64>) -> PyResult<()> {
        self.record(py, ("type", text.clone()), timeout, move |it, deadline| {
            it.let_listen(deadline);
            it.type_text(&text, deadline)
        })
    }

    /// Presses keys, such as `ctrl-c` or `up`.
    #[pyo3(signature = (chord, timeout = 30.0))]
    fn press(&self, py: Python<'_>, chord: &str, timeout: Option<f64>) -> PyResult<()> {
        let keys = (chord.parse::<Chord>()).map_err(|it| PyValueError::new_err(it.to_string()))?;
        self.record(py, ("press", chord), timeout, move |it, deadline| {
            it.press_patiently(&keys, deadline)
        })
    }

    /// Changes the size, for the screen and for the program.
    fn resize(&self, py: Python<'_>, columns: u16, rows: u16) -> PyResult<()> {
        let (size, detail) = (
            Size {
                cols: columns,
                rows,
            },
            format!("{columns}x{rows}"),
        );
        self.record(py, ("resize", detail), None, move |it, _| it.resize(size))
    }

    /// Waits for a pattern, and returns the unread output up to the end of the match. That output has
    /// no echo and no escape sequences, unless `raw`.
    #[pyo3(signature = (pattern, timeout = 30.0, *, raw = false))]
    fn expect(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        timeout: Option<f64>,
        raw: bool,
    ) -> PyResult<String> {
        self.look_for(
            py,
            "expect",
            &pattern,
            timeout,
            move |it, pattern, deadline| it.expect(view(raw), pattern, deadline),
        )
    }

    /// Lets the program reach its next prompt or its end, and raises `ExpectationError` if the unread
    /// output has the pattern by then.
    #[pyo3(signature = (pattern, timeout = 30.0))]
    fn expect_absent(&self, py: Python<'_>, pattern: Wanted, timeout: Option<f64>) -> PyResult<()> {
        self.look_for(
            py,
            "expect_absent",
            &pattern,
            timeout,
            |it, pattern, deadline| it.expect_absent(View::Text, pattern, deadline),
        )
    }

    /// Waits until the rendered screen shows a pattern, and returns that screen.
    #[pyo3(signature = (pattern, timeout = 30.0))]
    fn expect_screen(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        timeout: Option<f64>,
    ) -> PyResult<String> {
        self.look_for(
            py,
            "expect_screen",
            &pattern,
            timeout,
            |it, pattern, deadline| Ok(it.expect_on_screen(pattern, deadline)?.text().to_owned()),
        )
    }

    /// Waits until the program has taken all its input and asks for more.
    #[pyo3(signature = (timeout = 30.0))]
    fn wait_for_input(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<()> {
        self.record(py, ("wait_for_input", ""), timeout, |it, deadline| {
            it.wait_for_input(deadline).map(drop)
        })
    }

    /// Waits until the program has ended, and returns its exit code: after a signal, 128 plus that.
    #[pyo3(signature = (timeout = 30.0))]
    fn wait_for_exit(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<i32> {
        self.record(py, ("wait_for_exit", ""), timeout, |it, deadline| {
            Ok(it.wait_for_exit(deadline)?.code())
        })
    }

    /// Collects output for up to 50 ms, and takes all that is unread.
    #[pyo3(signature = (*, raw = false))]
    fn read(&self, py: Python<'_>, raw: bool) -> PyResult<String> {
        self.record(py, ("read", ""), None, move |it, _| Ok(it.read(view(raw))))
    }

    /// What a person would see now, with a line for each row.
    #[getter]
    fn screen(&self, py: Python<'_>) -> PyResult<String> {
        let (terminal, _) = self.open.get()?;
        Ok(py.detach(|| terminal.screen().text().to_owned()))
    }

    /// Saves the screen as a PNG file.
    fn screenshot(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let journal = self.open.get()?.1.reporter.journal().clone();
        let what = ("screenshot", path.display());
        let png = self.record(py, what, Some(30.0), move |it, deadline| {
            it.let_listen(deadline);
            Ok(it.capture(&journal))
        })?;
        Ok(std::fs::write(path, png)?)
    }

    /// Kills the program. The console stays open.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let (terminal, handle) = self.open.get()?.clone();
        let hang_up = move |cancel: &Cancel| match handle.machine(&cancel.deadline(USUAL_LIMIT)) {
            Ok(machine) => machine.hang_up(&terminal),
            Err(_) => terminal.close(),
        };
        self.command.as_ref().map_or(Ok(()), |_| wait(py, hang_up))
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyAny>) -> PyResult<()> {
        self.close(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (terminal, handle) = self.open.get()?;
        let what = match self.command.as_deref() {
            None => "console".to_owned(),
            Some("") => "shell".to_owned(),
            Some(command) => format!("{:?}", command.trim_start_matches("exec ")),
        };
        let end = py.detach(|| terminal.ended());
        let end = end.map(|end| format!(": {end}")).unwrap_or_default();
        Ok(format!(
            "<Terminal {what} on {}{end}>",
            handle.reporter.subject()
        ))
    }
}

impl Terminal {
    pub fn new(handle: Handle, terminal: Arc<terminal::Terminal>, command: String) -> Self {
        Self {
            command: Some(command),
            ..Self::console(handle, terminal)
        }
    }

    pub fn console(handle: Handle, terminal: Arc<terminal::Terminal>) -> Self {
        let (open, command) = (Owned::new((terminal, handle)), None);
        Self { open, command }
    }

    fn look_for<T: Send + 'static>(
        &self,
        py: Python<'_>,
        action: &'static str,
        wanted: &Wanted,
        timeout: Option<f64>,
        look: impl FnOnce(&terminal::Terminal, &Pattern, &Deadline) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let pattern = wanted.compile(Pattern::literal, Pattern::regex)?;
        self.record(
            py,
            (action, pattern.to_string()),
            timeout,
            move |it, deadline| look(it, &pattern, deadline),
        )
    }

    fn record<T: Send + 'static>(
        &self,
        py: Python<'_>,
        what: (&'static str, impl ToString),
        timeout: Option<f64>,
        work: impl FnOnce(&terminal::Terminal, &Deadline) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let ((terminal, handle), time) = (self.open.get()?, limit(timeout)?);
        let terminal = Arc::clone(terminal);
        (handle.reporter).record(py, what, move |cancel| {
            Ok(work(&terminal, &cancel.deadline(time))?)
        })
    }
}

fn view(is_raw: bool) -> View {
    if is_raw { View::Raw } else { View::Text }
}
