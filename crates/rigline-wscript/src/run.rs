//! Running: the settings of one call into a program, and how it ended.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::host::Value;
use crate::limits;
use crate::program::{Program, Signature};
use crate::source::Place;
use crate::vm::{self, Trap};

type Launcher<'r> = Box<dyn FnMut(Command) -> io::Result<Child> + 'r>;

/// One call into a [`Program`], being set up. It runs on the calling thread, with a heap of its
/// own.
pub struct Run<'r> {
    pub(crate) program: &'r Program,
    pub(crate) output: Box<dyn Write + 'r>,
    pub(crate) on_print: Option<Box<dyn FnMut(Place) + 'r>>,
    pub(crate) args: Vec<String>,
    /// What `process::set_env` has set.
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) budget: Option<u64>,
    pub(crate) memory_limit: usize,
    pub(crate) interrupt: Arc<AtomicBool>,
    pub(crate) launcher: Launcher<'r>,
}

impl Program {
    /// Starts to set up a run. It prints to stdout unless told otherwise.
    pub fn run(&self) -> Run<'_> {
        Run {
            program: self,
            output: Box::new(io::stdout()),
            on_print: None,
            args: Vec::new(),
            environment: BTreeMap::new(),
            budget: None,
            memory_limit: limits::DEFAULT_MEMORY,
            interrupt: Arc::default(),
            launcher: Box::new(|mut command| command.spawn()),
        }
    }
}

impl<'r> Run<'r> {
    /// Where `print` writes. Text is written and flushed before each host call, at the end, and
    /// every few hundredths of a second in between.
    pub fn output(self, output: impl Write + 'r) -> Self {
        Run {
            output: Box::new(output),
            ..self
        }
    }

    /// Before text is written to the output, tells `tell` where the script printed it. Of a script
    /// that prints very often, text from several places may follow one call.
    pub fn on_print(self, tell: impl FnMut(Place) + 'r) -> Self {
        Run {
            on_print: Some(Box::new(tell)),
            ..self
        }
    }

    /// What `process::args` gives.
    pub fn args(self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Run {
            args: args.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Faults after this many instructions. A built-in or host function counts as one.
    pub fn budget(self, instructions: u64) -> Self {
        Run {
            budget: Some(instructions),
            ..self
        }
    }

    /// Faults when the script holds more than this. The default is 2 GiB, and the most 16 GiB.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Run {
            memory_limit: bytes.min(limits::MAX_MEMORY),
            ..self
        }
    }

    /// Stops the run soon after the flag is set, even in `time::sleep` or `process::run`.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Run {
            interrupt: flag,
            ..self
        }
    }

    /// Replaces how `process::run` starts its child. The command has its pipes set up. The run
    /// waits for the child, and kills it if it is interrupted.
    pub fn launcher(self, launch: impl FnMut(Command) -> io::Result<Child> + 'r) -> Self {
        Run {
            launcher: Box::new(launch),
            ..self
        }
    }

    /// Calls a top-level function of the entry file. When this returns, the script holds no
    /// handles.
    pub fn call(self, name: &str, args: Vec<Value>) -> Result<Returned, RunError> {
        let program = self.program;
        let id = program
            .find(name)
            .ok_or_else(|| RunError::NoSuchFunction(name.into()))?;
        let (function, given) = (program.checked.model.function(id), args.len());
        let unfit = || RunError::WrongArguments {
            function: Box::new(program.signature(id)),
            given,
        };
        if given != function.params.len() || !function.generics.is_empty() {
            return Err(unfit());
        }
        vm::execute(self, id, args).or_else(|(trap, stack)| {
            let kind = match *trap {
                Trap::Exit(code) => return Ok(Returned::Exit(code)),
                Trap::HostValue(_) if stack.is_empty() => return Err(unfit()),
                Trap::Interrupted => FaultKind::Interrupted,
                Trap::BudgetSpent(_) => FaultKind::BudgetSpent,
                _ => FaultKind::Error,
            };
            Err(Fault {
                kind,
                message: trap.to_string(),
                stack,
            }
            .into())
        })
    }
}

/// How a script function ended of its own accord.
#[derive(Debug, Clone, PartialEq)]
pub enum Returned {
    /// It returned this, which is not an `Err`.
    Value(Value),
    /// It returned an `Err`. This is the error, as `str` shows it.
    Err(String),
    /// It called `process::exit`.
    Exit(i64),
}

impl Returned {
    /// The exit code for a `main` that ended so: the low 8 bits of an int or of the code given to
    /// `process::exit`, 1 for an `Err`, and else 0.
    pub fn exit_code(&self) -> u8 {
        match *self {
            Returned::Value(Value::Int(code)) | Returned::Exit(code) => code as u8,
            Returned::Value(_) => 0,
            Returned::Err(_) => 1,
        }
    }
}

/// Why a call gave no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RunError {
    /// The entry file has no function of this name. Nothing ran.
    #[error("the script has no `fn {0}`")]
    NoSuchFunction(String),
    /// The arguments do not fit the function, or it is generic. Nothing ran.
    #[error("{}: `{function}` cannot be called with {}", function.place,
        if *given == 0 { "no arguments" } else { "the arguments that it is given" })]
    WrongArguments {
        /// What the script declares.
        function: Box<Signature>,
        /// How many arguments there were.
        given: usize,
    },
    /// The script was stopped.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// What stopped a running script, and where. It shows as the message and then the stack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Whose doing it was.
    pub kind: FaultKind,
    /// What went wrong. It can have several lines.
    pub message: String,
    /// The calls in progress, innermost first.
    pub stack: Vec<StackFrame>,
}

/// Whose doing a [`Fault`] was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The script's, or a host function's.
    Error,
    /// The interrupt flag was set.
    Interrupted,
    /// The instruction budget ran out.
    BudgetSpent,
}

/// One call in progress.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StackFrame {
    /// Such as `main`, `Disk::grow` or `closure in main`.
    pub function: String,
    /// How far it had got.
    pub place: Place,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_AT_EACH_END: usize = 10;
        f.write_str(&self.message)?;
        let runs: Vec<_> = self.stack.chunk_by(|a, b| a == b).collect();
        let hidden = SHOWN_AT_EACH_END..runs.len().saturating_sub(SHOWN_AT_EACH_END);
        for (index, run) in runs.iter().enumerate() {
            if !hidden.contains(&index) {
                write!(f, "\n  at {} {}", run[0].function, run[0].place)?;
                if run.len() > 1 {
                    write!(f, " ({} times)", run.len())?;
                }
            } else if index == hidden.start {
                write!(
                    f,
                    "\n  … {} more calls",
                    runs[hidden.clone()]
                        .iter()
                        .map(|run| run.len())
                        .sum::<usize>()
                )?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}
