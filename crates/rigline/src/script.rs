//! Runs and lints a script file of any kind.

mod lines;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_report::{Diagnostic, Event, Outcome, RunSummary};
use rigline_steps::{Dialect, Disk, Inputs, Loader, Runner, Tools};
use rigline_vidyano::{App, AppOptions};
use walkdir::{DirEntry, WalkDir};

pub use lines::LineOptions;

use crate::suite::outline::is_lab_script;
use crate::{Cancel, Engine, Machine, Wscript, steps, wscript};

/// The languages that rigline runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// `.rig` and `.visc`.
    Steps,
    /// Any file whose first line is `SCRIPT`.
    Lines,
    /// `.ws` and `.wscript`.
    Wscript,
}

impl Kind {
    /// The kind of a file with this name and content, if it is a script.
    pub fn of(path: &Path, content: &[u8]) -> Option<Self> {
        let start = &content[..content.len().min(64)];
        if rigline_lines::is_line_script(&String::from_utf8_lossy(start)) {
            return Some(Self::Lines);
        }
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "rig" | "visc" => Some(Self::Steps),
            "ws" | "wscript" => Some(Self::Wscript),
            _ => None,
        }
    }

    /// The kind of a regular file. Nothing else is peeked at, since a pipe can be read but once.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        let file = path.is_file().then(|| File::open(path))?;
        let _ = file.and_then(|file| file.take(64).read_to_end(&mut start));
        Self::of(path, &start)
    }
}

/// Why a file was not even looked at as a script.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScriptError {
    /// It cannot be read.
    #[error("cannot read {}: {source}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Neither its name nor its first line says what it is.
    #[error(
        "{} is not a script: its name must end in .rig, .visc, .ws or .wscript, or its first line \
         be SCRIPT",
        .0.display()
    )]
    UnknownKind(PathBuf),
    /// A `SCRIPT` file has nothing to drive.
    #[error("{} names no program; put one after SCRIPT, or pass --program", .0.display())]
    NoProgram(PathBuf),
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ended {
    /// Whether it passed, and if not, why.
    pub outcome: Outcome,
    /// The outcome's exit code, unless a wscript chose its own.
    pub exit_code: u8,
}

impl From<Outcome> for Ended {
    fn from(outcome: Outcome) -> Self {
        let exit_code = outcome.exit_code();
        Self { outcome, exit_code }
    }
}

/// Runs scripts on an engine, and reports to that engine's journal.
#[derive(Debug, Clone)]
pub struct Scripts {
    /// Where machines come from.
    pub engine: Engine,
    /// Variables, the environment, the seed and the clock.
    pub inputs: Inputs,
    /// The server that `SIGN-IN` talks to.
    pub app: AppOptions,
    /// What `TOOL` can call.
    pub tools: Tools,
    /// What a wscript's `process::args` gives.
    pub args: Vec<String>,
    /// The settings of `SCRIPT` files.
    pub lines: LineOptions,
    /// A PNG file to keep up to date with the screen of the machine that was booted last.
    pub watch: Option<PathBuf>,
    /// Ends a run early, as a failure. A script's clean-up still runs.
    pub cancel: Cancel,
    /// Is given the machines in which a script has just failed, before any clean-up.
    pub on_failure: Option<fn(&[Machine])>,
}

impl Scripts {
    /// No variables, and this process's environment.
    pub fn new(engine: Engine) -> Self {
        Self {
            engine,
            inputs: Inputs::from_process(),
            app: AppOptions::default(),
            tools: Tools::default(),
            args: Vec::new(),
            lines: LineOptions::default(),
            watch: None,
            cancel: Cancel::default(),
            on_failure: None,
        }
    }

    /// Runs one script. Its machines are gone when this returns.
    pub fn run(&self, path: &Path) -> Result<Outcome, ScriptError> {
        self.run_as_command(path).map(|ended| ended.outcome)
    }

    /// Like [`Scripts::run`], with the code that `rigline run` exits with.
    pub fn run_as_command(&self, path: &Path) -> Result<Ended, ScriptError> {
        let (kind, content) = read(path)?;
        self.inputs.mask_secrets(self.engine.journal());
        let name = path.display().to_string();
        let outcome = match kind {
            Kind::Wscript => return Ok(wscript::run(self, path, content)),
            Kind::Steps => Ok(self.run_steps(path, content)),
            Kind::Lines => match lines::parse(path, content) {
                Ok(script) => lines::run(self, path, &script),
                Err(problems) => Ok(self.engine.journal().refuse(&name, problems)),
            },
        };
        outcome.map(Ended::from)
    }

    /// What a lab needs to boot its machines and run its scripts.
    pub fn host(&self) -> rigline_lab::Host {
        let scripts = Arc::new(Wscript::new(self.inputs.clone()));
        let mut host = rigline_lab::Host::new(self.engine.clone(), scripts);
        let (inputs, engine) = (self.inputs.clone(), self.engine.clone());
        host.setups = Some(Arc::new(move |script| {
            let setting = crate::Setting {
                key: "setup".to_owned(),
                value: script.display().to_string(),
                folder: PathBuf::new(),
            };
            crate::describe(&[setting], &inputs, &engine)
        }));
        host
    }

    /// Checks one script or lab file without starting anything.
    pub fn lint(&self, path: &Path) -> Result<Outcome, ScriptError> {
        if path.extension().is_some_and(|it| it == "wcl") && path.is_file() {
            let problems = rigline_lab::validate(path, &self.host()).err();
            let problems = problems.map(|it| it.diagnostics()).unwrap_or_default();
            return Ok((self.engine.journal()).lint(&path.display().to_string(), problems));
        }
        match read(path) {
            Ok((Kind::Lines, content)) => {
                let problems = lines::parse(path, content).err().unwrap_or_default();
                Ok((self.engine.journal()).lint(&path.display().to_string(), problems))
            }
            Ok((Kind::Wscript, content)) => Ok(wscript::lint(self.engine.journal(), path, content)),
            Err(error @ ScriptError::UnknownKind(_)) => Err(error),
            // A lab hands its set-ups a machine, so they need no `BOOT`.
            Ok((Kind::Steps, _)) if is_lab_script(path) => {
                let runner = self.step_runner(path).with_session(steps::NoMachineYet);
                runner.lint_file(path, &Disk).map_err(unreadable(path))
            }
            // It also tells the journal of a file that cannot be read.
            _ => (self.step_runner(path).lint_file(path, &Disk)).map_err(unreadable(path)),
        }
    }

    /// A wscript's `problem` is reported only once its lab is closed, so it is announced here.
    pub(crate) fn failed_in(&self, lab: &rigline_lab::Lab, problem: Option<&Diagnostic>) {
        if let Some(listener) = self.on_failure.filter(|_| !self.cancel.is_cancelled()) {
            problem.inspect(|problem| self.engine.journal().notice(problem));
            listener(&Vec::from_iter(
                lab.machines().iter().flat_map(|it| it.machine()),
            ));
        }
    }

    fn run_steps(&self, path: &Path, content: Vec<u8>) -> Outcome {
        let (runner, journal) = (self.step_runner(path), self.engine.journal());
        let name = path.display().to_string();
        let script = match runner.parse(path, content, &Disk) {
            Ok(script) => script,
            Err(problems) => return journal.refuse(&name, problems),
        };
        let app = match Dialect::of(path) {
            Dialect::Rig => Ok(self.app.clone()),
            Dialect::Visc => self.app.for_visc(&script),
        };
        match app {
            Ok(app) => runner.provide(app).run(&script),
            Err(diagnostic) => {
                journal.emit(Event::ParseDiagnostic { diagnostic });
                journal.emit(Event::RunSummary(RunSummary::new(
                    name,
                    Outcome::Connection,
                )));
                Outcome::Connection
            }
        }
    }

    /// A runner for a script of this name. A `.visc` file starts in an app that has not signed in.
    /// The caller provides it with the [`AppOptions`].
    pub fn step_runner(&self, path: &Path) -> Runner {
        let listener = self.on_failure.unwrap_or(|_| ());
        let (inputs, journal) = (self.inputs.clone(), self.engine.journal().clone());
        let runner = Runner::new(steps::language(), inputs, journal, self.cancel.clone());
        let runner = match Dialect::of(path) {
            Dialect::Rig => runner,
            Dialect::Visc => runner.with_session(App::default()),
        };
        runner
            .on_failure(move |it: &steps::MachineSession| {
                listener(std::slice::from_ref(&it.machine))
            })
            .with_tools(self.tools.clone())
            .provide(self.engine.clone())
            .provide(steps::RunLab::new(self.host()))
            .provide(steps::WatchFile::new(self.watch.clone()))
    }
}

fn read(path: &Path) -> Result<(Kind, Vec<u8>), ScriptError> {
    let content = Disk.read(path).map_err(unreadable(path))?;
    let kind = Kind::of(path, &content).ok_or(ScriptError::UnknownKind(path.to_owned()))?;
    Ok((kind, content))
}

pub(crate) fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> ScriptError {
    let path = path.to_owned();
    |source| ScriptError::Unreadable { path, source }
}

/// A file itself, or all that is below a folder and not hidden, sorted.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>, ScriptError> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    // A link that loops, or that leads nowhere and is not named like a script, hides no script.
    let is_harmless = |error: &walkdir::Error| {
        let is_dead_end = |link: &Path| !link.exists() && Kind::of(link, &[]).is_none();
        error.loop_ancestor().is_some()
            || (error.depth() > 0 && error.path().is_some_and(is_dead_end))
    };
    let entries = WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let paths = entries
        .filter_entry(is_visible)
        .filter(|entry| !entry.as_ref().is_err_and(is_harmless))
        .map(|it| it.map(DirEntry::into_path));
    let paths = paths.collect::<Result<_, _>>();
    paths.map_err(|error| unreadable(path)(error.into()))
}

/// The folder at which a script's relative paths start.
pub(crate) fn folder_of(script: &Path) -> &Path {
    script.parent().unwrap_or(Path::new(""))
}
