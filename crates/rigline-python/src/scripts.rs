//! Script files as tests, for `run_script` and the pytest plugin.

use std::collections::HashMap;
use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rigline::report::{Buffer, Console, ScriptOutput};
use rigline::suite::{self, Attempt, Case, Runner, ScriptTests, Test, Traces};
use rigline::{Engine, Kind, Scripts};
use tempfile::TempDir;

use crate::failure::Failure;
use crate::tools;
use crate::wait::wait;

type Variables = Vec<(String, String)>;

/// Runs tests one after another, so that those of one script share its set-up.
#[pyclass(frozen, module = "rigline._native")]
pub struct Suite {
    tests: Arc<ScriptTests>,
    _traces: TempDir,
}

#[pyfunction]
pub fn is_script(path: PathBuf) -> bool {
    Kind::of_file(&path).is_some()
}

/// The tests among these scripts, each with its function unless it runs as a whole.
#[pyfunction]
pub fn find_tests(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    variables: Variables,
) -> PyResult<Vec<(PathBuf, Option<String>)>> {
    let scripts = scripts(py, variables)?;
    let found = wait(py, move |_| suite::find(&paths, &scripts))?;
    let tests = found
        .map_err(|error| PyValueError::new_err(error.to_string()))?
        .tests;
    Ok(tests.into_iter().map(|it| (it.file, it.function)).collect())
}

#[pymethods]
impl Suite {
    #[new]
    fn new(
        py: Python<'_>,
        variables: Variables,
        tools: HashMap<String, Py<PyAny>>,
    ) -> PyResult<Self> {
        let (mut scripts, folder) = (scripts(py, variables)?, TempDir::new()?);
        for (name, function) in tools {
            scripts
                .tools
                .add(&name, move |call| tools::call(&function, call));
        }
        let traces = Traces {
            folder: folder.path().to_owned(),
            of_all: false,
        };
        Ok(Self {
            tests: Arc::new(ScriptTests::new(scripts, NonZeroUsize::MIN, traces)),
            _traces: folder,
        })
    }

    /// Gives the outcome's name, its exit code, the report, and the trace of a failure.
    fn run(
        &self,
        py: Python<'_>,
        file: PathBuf,
        function: Option<String>,
    ) -> PyResult<(String, u8, String, Option<String>)> {
        let tests = Arc::clone(&self.tests);
        wait(py, move |cancel| {
            let (report, is_serial) = (Buffer::default(), false);
            let (index, test, round) = (
                0,
                Arc::new(Test {
                    file,
                    function,
                    is_serial,
                }),
                None,
            );
            let ran = tests.run(Attempt {
                case: Case { index, test, round },
                number: 1,
                sinks: vec![
                    Box::new(Console::new(report.clone())),
                    Box::new(ScriptOutput::new(report.clone())),
                ],
                cancel: cancel.clone(),
            });
            let name = format!("{:?}", ran.outcome).to_lowercase();
            let trace = ran.trace.and_then(|path| fs::read_to_string(path).ok());
            (name, ran.outcome.exit_code(), report.text(), trace)
        })
    }
}

fn scripts(py: Python<'_>, variables: Variables) -> PyResult<Scripts> {
    let engine = Engine::from_env().map_err(|it| Failure::from(it).raise(py, "", ""))?;
    let mut scripts = Scripts::new(engine);
    scripts.inputs.vars = variables;
    Ok(scripts)
}
