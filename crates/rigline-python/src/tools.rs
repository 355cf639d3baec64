//! Python functions as a script's tools. Values cross as JSON, as they do for a tool pack.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyString};
use rigline::report::Json;
use rigline::steps::{self, ToolError, ToolResult, Value};

use crate::failure::{Class, Failure};

/// What a tool is given by a script's `TOOL` step.
#[pyclass(frozen, module = "rigline")]
pub struct ToolCall(steps::ToolCall);

pub fn call(function: &Py<PyAny>, call: &steps::ToolCall) -> ToolResult {
    let called = Python::try_attach(|py| {
        let result = function.bind(py).call1((ToolCall(call.clone()),));
        let result = result.and_then(awaited);
        let value = result.and_then(|it| (!it.is_none()).then(|| from_python(&it)).transpose());
        value.map_err(|error| error.to_string())
    });
    Ok(called.ok_or("Python has ended")??)
}

#[pymethods]
impl ToolCall {
    /// The tool's name, as the script spells it.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The arguments by name.
    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let arguments = self.0.args().map(|(name, value)| (name, Json::from(value)));
        to_python(py, &Json::from_iter(arguments))
    }

    /// One of the script's variables, or `None`.
    fn variable<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let value = self.ask(py, |call| call.variable(name))?;
        to_python(py, &value.as_ref().map_or(Json::Null, Json::from))
    }

    /// Sets one of the script's variables.
    fn set_variable(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, value) = (value.py(), from_python(value)?);
        self.ask(py, |call| call.set_variable(name, value))
    }

    /// The active session's state, as a report's `snapshot` has it.
    fn session<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.ask(py, steps::ToolCall::session)?)
    }

    /// Runs statements in the script's sessions, and raises at the first that fails.
    fn run(&self, py: Python<'_>, statements: &str) -> PyResult<()> {
        self.ask(py, |call| call.run(statements))
    }

    fn __repr__(&self) -> String {
        format!("<ToolCall {}>", self.0.name())
    }
}

impl ToolCall {
    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&steps::ToolCall) -> Result<T, ToolError> + Send,
    ) -> PyResult<T> {
        let answer = py.detach(|| question(&self.0));
        answer.map_err(|error| Failure::new(Class::General, error).raise(py, "", ""))
    }
}

/// An `async def` has done nothing yet. The call's thread is its own, and has no event loop.
fn awaited(result: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    match result.hasattr("__await__")? {
        true => result
            .py()
            .import("asyncio")?
            .call_method1("run", (result,)),
        false => Ok(result),
    }
}

fn to_python<'py>(py: Python<'py>, json: &Json) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?
        .call_method1("loads", (json.to_string(),))
}

/// What JSON has no form for, such as a date or a `Decimal`, becomes its text.
fn from_python(value: &Bound<'_, PyAny>) -> PyResult<Value> {
    let py = value.py();
    let options = [("default", py.get_type::<PyString>())].into_py_dict(py)?;
    let text: String = (py
        .import("json")?
        .call_method("dumps", (value,), Some(&options))?)
    .extract()?;
    Ok(text
        .parse()
        .map_or_else(|_| text.into(), |json| Value::from_json(&json)))
}
