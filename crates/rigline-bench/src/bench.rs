//! What every group works with: rigline as a program and as a library, and a scratch folder.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rigline::{Accelerator, Deadline, Engine, Machine, Spec};
use serde_json::Value;
use tempfile::TempDir;

use crate::process;
use crate::series::{Series, Unit};

/// No single step of a benchmark takes this long, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(600);

pub fn deadline() -> Deadline {
    Deadline::after(PATIENCE)
}

/// What a shell command prints. It must succeed.
pub fn exec(machine: &Machine, script: &str) -> Result<String> {
    let output = machine.exec(&rigline::Command::shell(script), &deadline())?;
    ensure!(output.code() == 0, "`{script}`: {}", output.stderr());
    Ok(output.stdout().into_owned())
}

pub struct Bench {
    /// The repository.
    pub root: PathBuf,
    /// Where `scripts/bench` keeps what it installs.
    pub store: PathBuf,
    /// This program, for its probes.
    pub program: PathBuf,
    pub engine: Engine,
    /// The default guest's kernel, which peers boot too.
    pub kernel: PathBuf,
    accelerator: Accelerator,
    scratch: TempDir,
}

impl Bench {
    pub fn new() -> Result<Self> {
        // Peers dial addresses of their own choosing, so there must be nowhere to go.
        let routes = fs::read_to_string("/proc/net/route")?.lines().count();
        ensure!(routes <= 1, "there is a network here; use scripts/bench");
        let store = env::var_os("RIGLINE_BENCH_STORE").context("use scripts/bench")?;
        let engine = Engine::from_env()?;
        Ok(Self {
            root: env::current_dir()?,
            store: store.into(),
            program: env::current_exe()?,
            kernel: engine.kernel()?.context("there is no kernel yet")?.path,
            accelerator: engine.acceleration(&deadline())?.accelerator(),
            engine,
            scratch: tempfile::tempdir()?,
        })
    }

    /// The hardware, QEMU's version, the accelerator, and how busy the machine is.
    pub fn conditions(&self) -> Result<String> {
        let processor = process::field("/proc/cpuinfo", "model name")?;
        let cores = std::thread::available_parallelism()?;
        let memory = process::bytes_in("/proc/meminfo", "MemTotal")? / f64::from(1 << 30);
        let banner = process::output(Command::new(self.engine.qemu()?).arg("--version"))?;
        let version = banner.split_whitespace().nth(3).unwrap_or_default();
        let load = fs::read_to_string("/proc/loadavg")?;
        let load = load.split(' ').next().unwrap_or_default();
        Ok(format!(
            "{processor}, {cores} cores, {memory:.0} GiB; QEMU {version} with {}; \
             load {load} at the start",
            self.accelerator
        ))
    }

    /// A path in the scratch folder, where scripts and commands also start.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.scratch.path());
        command
    }

    /// The release binary, which is built beside this one.
    pub fn rigline(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.program.with_file_name("rigline"));
        command.args(arguments);
        command
    }

    /// Writes a script, and gives the command that runs it.
    pub fn script(&self, name: &str, text: &str) -> Result<Command> {
        fs::write(self.path(name), text)?;
        Ok(self.rigline(&["run", name]))
    }

    /// The seconds that one more round adds to a whole run of the script that `text` writes for a
    /// number of rounds. A short run is subtracted, which cancels the start and the warming up.
    pub fn time_per_round(&self, rounds: u32, text: impl Fn(u32) -> String) -> Result<f64> {
        let run = |rounds| process::seconds(&mut self.script("loop.rig", &text(rounds))?);
        let few = rounds / 10;
        Ok((run(few + rounds)? - run(few)?) / f64::from(rounds))
    }

    /// Boots a guest with `BOOT`'s keys.
    pub fn boot(&self, keys: &[(&str, &str)]) -> Result<Machine> {
        let mut spec = Spec::default();
        for (key, value) in keys {
            spec.set(key, value, self.scratch.path())?;
        }
        Ok(self.engine.boot(&spec, &deadline())?)
    }

    /// The name that QEMU has for rigline's accelerator.
    pub fn accelerator(&self) -> &'static str {
        match self.accelerator {
            Accelerator::Kvm => "kvm",
            Accelerator::Emulation => "tcg",
        }
    }
}

/// The times of one type of statement, from the output of `rigline run --json`.
pub fn statement_times(events: &str, statement_type: &str) -> Series {
    let mut times = Series::new(Unit::Seconds);
    let events = events.lines().flat_map(serde_json::from_str::<Value>);
    for event in events.filter(|event| event["statementType"] == statement_type) {
        times.sample(|| Ok(event["durationMs"].as_f64().context("no duration")? / 1e3));
    }
    times
}
