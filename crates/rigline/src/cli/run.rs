//! `rigline run`, `rigline lint` and `rigline interface`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use rigline::lines::{BreakKey, ErrorPattern, Options};
use rigline::report::{Format, Outcome};
use rigline::steps::{Inputs, Mode, Now, parse_env_file, parse_var};
use rigline::{AppOptions, Kind, LineOptions, Scripts, Spec, ToolPack, Wscript};

use super::trace::TraceFile;
use super::{Failure, interrupt};

#[derive(Args)]
pub struct Run {
    /// A .rig, .visc, .ws or .wscript file, or any file whose first line is SCRIPT
    file: PathBuf,
    /// What a wscript's process::args() gives
    #[arg(last = true)]
    args: Vec<String>,
    /// Interrupt the run after this long, such as 90, 10m or 2h; 0 is never
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = interrupt::parse_limit)]
    timeout: Duration,
    /// Keep this PNG file up to date with the machine's screen
    #[arg(long, value_name = "FILE.png", value_parser = png_file)]
    watch: Option<PathBuf>,
    /// Write the run, step by step, as one HTML file
    #[arg(long, value_name = "FILE.html")]
    trace: Option<PathBuf>,
    /// At the first failure, open a shell in the machine before any clean-up
    #[arg(long, conflicts_with = "json")]
    debug: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    lines: LineFlags,
}

#[derive(Args)]
pub struct Lint {
    /// Scripts and lab files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct Interface {
    /// Where to write it, instead of to stdout
    file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Common {
    /// Write NDJSON events, and nothing else, to stdout
    #[arg(long)]
    pub json: bool,
    /// Also show each thing done to a machine, and an app's attributes
    #[arg(long, short)]
    pub verbose: bool,
    /// Set a variable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_var)]
    var: Vec<(String, String)>,
    /// Make variables of the environment's entries that start with this
    #[arg(long, value_name = "PREFIX")]
    env_prefix: Option<String>,
    /// Read KEY=VALUE lines for {{env:KEY}}
    #[arg(long, value_name = "FILE")]
    env_file: Vec<PathBuf>,
    /// Fix what {{@uuid}} and {{@random}} draw
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<i32>,
    /// Start {{@now}} and {{@today}} at this ISO 8601 time
    #[arg(long, value_name = "TIME")]
    now: Option<Now>,
    /// Override the script's @mode: navigation, audit or direct
    #[arg(long)]
    mode: Option<Mode>,
    /// The base URL of the app that SIGN-IN talks to, instead of the script's @app
    #[arg(long, value_name = "URL")]
    app: Option<String>,
    /// Accept any certificate of the app
    #[arg(long)]
    insecure: bool,
    /// The folder that SET … = FILE reads from, instead of the script's
    #[arg(long, value_name = "FOLDER")]
    file_root: Option<PathBuf>,
    /// A program that offers tools to TOOL
    #[arg(long, value_name = "PROGRAM", value_parser = |path: &str| ToolPack::new(path))]
    tools: Vec<ToolPack>,
}

#[derive(Args)]
#[command(next_help_heading = "SCRIPT files")]
pub struct LineFlags {
    /// The program to drive, instead of the one on the first line
    #[arg(long, value_name = "COMMAND")]
    program: Option<String>,
    /// Where the program runs: local, vm for a throwaway guest, or a machine of the lab
    #[arg(long, value_name = "MACHINE", default_value = "local")]
    on: String,
    /// A line of output that matches this makes PASS fail
    #[arg(long, value_name = "REGEX")]
    error_pattern: Option<ErrorPattern>,
    /// What BREAK and TIMEOUT press: ctrl-c or esc
    #[arg(long, value_name = "KEY", default_value = "ctrl-c")]
    break_key: BreakKey,
    /// What RUN types
    #[arg(long, value_name = "WORD", default_value = "RUN")]
    run_command: String,
}

impl Run {
    pub fn run(self) -> Result<u8, Failure> {
        let kind = Kind::of_file(&self.file).or_else(|| Kind::of(&self.file, &[]));
        let console = match kind {
            Some(Kind::Wscript) => Format::ConsoleOnStderr,
            _ if self.args.is_empty() => Format::Console,
            _ => return Err(Failure::usage("only a wscript takes arguments after --")),
        };
        let sinks = self.common.format(console).sinks(self.common.verbose);
        let mut scripts = self.common.scripts(console)?;
        let trace = (self
            .trace
            .map(|path| TraceFile::start(path, &self.file, sinks)))
        .transpose()?;
        if let Some(trace) = &trace {
            scripts.engine = scripts.engine.with_journal(trace.journal.clone());
        }
        scripts.cancel = interrupt::on_signals();
        scripts.args = self.args;
        scripts.watch = self.watch;
        scripts.on_failure = self.debug.then_some(super::debug::open_shell);
        if kind == Some(Kind::Lines) {
            scripts.lines = self.lines.options();
        } else if self.lines.program.is_some() || self.lines.on != "local" {
            return Err(Failure::usage(
                "--program and --on are only for SCRIPT files",
            ));
        }
        interrupt::after(self.timeout, &scripts.cancel, scripts.engine.journal());
        let ended = scripts.run_as_command(&self.file);
        trace.map_or(Ok(()), |trace| trace.finish(ended.is_ok()))?;
        Ok(ended.map_err(Failure::usage)?.exit_code)
    }
}

impl Lint {
    pub fn run(self) -> Result<u8, Failure> {
        let scripts = self.common.scripts(Format::Console)?;
        let mut code = Outcome::Passed.exit_code();
        for path in &self.paths {
            for file in scripts_in(path)? {
                let linted = scripts.lint(&file).map_err(Failure::usage);
                code = code.max(linted.map_or_else(Failure::report, Outcome::exit_code));
            }
        }
        Ok(code)
    }
}

impl Interface {
    pub fn run(self) -> Result<u8, Failure> {
        let text = Wscript::interface();
        match self.file {
            None => super::say(text.trim_end()),
            Some(file) => fs::write(&file, text).map_err(|error| {
                Failure::Other(format!("cannot write {}: {error}", file.display()))
            })?,
        }
        Ok(0)
    }
}

impl Common {
    fn format(&self, console: Format) -> Format {
        if self.json { Format::Ndjson } else { console }
    }

    pub fn scripts(self, console: Format) -> Result<Scripts, Failure> {
        let mut scripts = Scripts::new(super::engine(self.format(console), self.verbose)?);
        let mut env_file = Vec::new();
        for path in &self.env_file {
            let unreadable =
                |error| Failure::Usage(format!("cannot read {}: {error}", path.display()));
            let content = fs::read(path).map_err(unreadable)?;
            env_file.extend(parse_env_file(path, content).map_err(Failure::usage)?);
        }
        scripts.inputs = Inputs {
            vars: self.var,
            env_prefix: self.env_prefix,
            env_file,
            seed: self.seed,
            now: self.now,
            mode: self.mode,
            ..scripts.inputs
        };
        scripts.app = AppOptions {
            url: self.app,
            file_root: self.file_root,
            insecure: self.insecure,
        };
        for pack in self.tools {
            pack.register(&mut scripts.tools);
        }
        Ok(scripts)
    }
}

impl LineFlags {
    pub fn options(self) -> LineOptions {
        let usual = Options::default();
        LineOptions {
            program: self.program,
            on: (self.on == "vm").then(Spec::default),
            lab_machine: Some(self.on).filter(|name| name != "vm" && name != "local"),
            options: Some(Options {
                error_pattern: self.error_pattern.unwrap_or(usual.error_pattern),
                break_key: self.break_key,
                run_command: self.run_command,
                ..usual
            }),
        }
    }
}

/// A file is itself; a folder is the scripts below it, hidden folders aside.
fn scripts_in(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut scripts = Vec::new();
    for file in rigline::files_below(path).map_err(Failure::usage)? {
        let is_lab = (rigline::lab::file::FILE_NAMES.iter()).any(|name| file.ends_with(name));
        scripts.extend((is_lab || Kind::of_file(&file).is_some()).then_some(file));
    }
    if scripts.is_empty() {
        return Err(Failure::Usage(format!("no scripts in {}", path.display())));
    }
    Ok(scripts)
}

/// A forgotten name would otherwise have the script after it overwritten.
fn png_file(name: &str) -> Result<PathBuf, &'static str> {
    let is_png = name.to_lowercase().ends_with(".png");
    is_png
        .then(|| name.into())
        .ok_or("the name must end in .png")
}
