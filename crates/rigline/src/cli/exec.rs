//! `rigline exec`, and the throwaway guest that it shares with `rigline shell`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use rigline::report::Format;
use rigline::steps::{Inputs, parse_var};
use rigline::{Cancel, Command, Engine, ErrorKind, Machine, Setting, Stop, Streams, describe};

use super::{Failure, interrupt};

/// The codes that a shell gives in the same plights.
const NOT_FOUND: u8 = 127;
const INTERRUPTED: u8 = 130;
const BROKEN_PIPE: u8 = 141;

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    guest: Guest,
    /// Kill the command after this long, such as 90, 10m or 2h; 0 is never
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = interrupt::parse_limit)]
    timeout: Duration,
    /// Start the command in this folder
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<OsString>,
    /// Set an environment variable for the command
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = parse_var)]
    env: Vec<(String, String)>,
    /// The program and its arguments, run with no shell
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(Args)]
pub struct Guest {
    /// Describe the guest with one of BOOT's keys, such as memory=1G
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_var)]
    with: Vec<(String, String)>,
}

impl Exec {
    pub fn run(self) -> Result<u8, Failure> {
        let mut command = Command::default().args(self.command);
        command = self.cwd.into_iter().fold(command, Command::cwd);
        for (name, value) in self.env {
            command = command.env(name, value);
        }
        let cancel = interrupt::on_signals();
        let limit = if self.timeout.is_zero() {
            Duration::MAX
        } else {
            self.timeout
        };
        stream(&self.guest.boot(&cancel)?, &command, &cancel, limit)
    }
}

impl Guest {
    pub fn boot(&self, cancel: &Cancel) -> Result<Machine, Failure> {
        let engine = super::engine(Format::ConsoleOnStderr, false)?;
        let setting = |(key, value)| Setting {
            key,
            value,
            folder: PathBuf::new(),
        };
        let settings: Vec<_> = self.with.iter().cloned().map(setting).collect();
        let spec = describe(&settings, &Inputs::from_process(), &engine).map_err(Failure::usage)?;
        (engine.boot(&spec, &cancel.deadline(Engine::BOOT_TIMEOUT))).map_err(Failure::Boot)
    }
}

/// Runs a command on our own standard streams, and gives its exit code.
pub fn stream(
    machine: &Machine,
    command: &Command,
    cancel: &Cancel,
    limit: Duration,
) -> Result<u8, Failure> {
    let streams = Streams {
        stdin: has_input().then(|| Box::new(io::stdin()) as Box<dyn Read + Send>),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
    };
    let error = match machine.stream(command, streams, &cancel.deadline(limit)) {
        Ok(ending) => return Ok(ending.exit.code() as u8),
        Err(error) => error,
    };
    match &*error.kind {
        ErrorKind::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(BROKEN_PIPE),
        ErrorKind::Agent(rigline::Failure::Start { .. }) => {
            Failure::other(error).report();
            Ok(NOT_FOUND)
        }
        kind if kind.stop() == Some(Stop::Cancelled) => Ok(INTERRUPTED),
        _ => Err(Failure::Machine(error)),
    }
}

/// Reading the terminal from the background would stop us.
fn has_input() -> bool {
    let foreground = || rustix::termios::tcgetpgrp(io::stdin());
    !io::stdin().is_terminal() || foreground() == Ok(rustix::process::getpgrp())
}
