//! `rigline exec`, and the choice of guest that it shares with `rigline shell`.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use rigline::lab::Member;
use rigline::report::Format;
use rigline::steps::{Inputs, parse_var};
use rigline::{
    Cancel, Command, Deadline, Engine, ErrorKind, Machine, Setting, Stop, Streams, describe,
};

use super::lab::{Seat, Site};
use super::{Failure, interrupt};

/// The codes that a shell gives in the same plights.
const NOT_FOUND: u8 = 127;
const INTERRUPTED: u8 = 130;
pub const BROKEN_PIPE: u8 = 141;

/// The time that a command in a lab has unless it says otherwise.
const LAB_LIMIT: Duration = Duration::from_secs(120);

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    guest: Guest,
    /// Kill the command after this long, such as 90, 10m or 2h; 0 is never [default: 120 in a lab, else 0]
    #[arg(long, value_name = "TIME", value_parser = interrupt::parse_limit)]
    timeout: Option<Duration>,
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
    /// A machine of the lab that is up; with none, a throwaway guest
    pub machine: Option<String>,
    /// Describe the throwaway guest with one of BOOT's keys, such as memory=1G
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_var, conflicts_with = "machine")]
    with: Vec<(String, String)>,
    #[command(flatten)]
    who: Who,
}

#[derive(Args)]
pub struct Who {
    /// Act as this login or account
    #[arg(long, short)]
    user: Option<String>,
    /// Its password, which a Linux guest's agent does not need
    #[arg(long, requires = "user")]
    password: Option<String>,
}

impl Exec {
    pub fn run(self) -> Result<u8, Failure> {
        if self.guest.machine.is_some() {
            return Site::find()?.ask_running(true);
        }
        let cancel = interrupt::on_signals();
        let machine = self.guest.boot(&cancel)?;
        let deadline = self.deadline(&cancel, Duration::MAX);
        with_own_streams(|streams| stream(&machine, &self.command(), streams, &deadline))
    }

    /// The side of the process that holds the lab.
    pub fn serve(self, mut seat: Seat) -> Result<u8, Failure> {
        let machine = self.guest.in_lab(&seat)?;
        let deadline = self.deadline(&seat.cancel, LAB_LIMIT);
        stream(&machine, &self.command(), seat.streams(), &deadline)
    }

    fn command(&self) -> Command {
        let command = Command::default().args(&self.command);
        let command = self.cwd.iter().fold(command, Command::cwd);
        (self.env.iter()).fold(command, |command, (name, value)| command.env(name, value))
    }

    fn deadline(&self, cancel: &Cancel, usual: Duration) -> Deadline {
        cancel.deadline(match self.timeout.unwrap_or(usual) {
            Duration::ZERO => Duration::MAX,
            limit => limit,
        })
    }
}

impl Who {
    /// The member as the user sees it. With `has_default`, no user means its default login.
    pub fn machine(
        &self,
        member: &Member,
        has_default: bool,
        deadline: &Deadline,
    ) -> Result<Machine, Failure> {
        let default = member
            .logins()
            .into_iter()
            .find(|it| it.default && has_default);
        let acting = match self.user.clone().or(default.map(|login| login.label)) {
            None => member.clone(),
            Some(user) => match member.as_login(&user, deadline) {
                Err(rigline::lab::Error::NoLogin { .. }) => member.as_account(&user, deadline)?,
                acting => acting?,
            },
        };
        Ok(acting.machine()?)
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
        let deadline = cancel.deadline(Engine::BOOT_TIMEOUT);
        let machine = engine.boot(&spec, &deadline).map_err(Failure::Boot)?;
        match &self.who.user {
            Some(user) => machine.as_user(user, &deadline).map_err(Failure::Machine),
            None => Ok(machine),
        }
    }

    /// The lab's machine, once it has booted.
    pub fn in_lab(&self, seat: &Seat) -> Result<Machine, Failure> {
        let name = self
            .machine
            .as_ref()
            .ok_or(Failure::usage("name a machine"))?;
        let (member, deadline) = (
            seat.lab.machine(name)?,
            seat.cancel.deadline(Engine::BOOT_TIMEOUT),
        );
        (member.machine()?.wait_ready(&deadline)).map_err(Failure::Machine)?;
        self.who.machine(&member, true, &deadline)
    }
}

pub fn with_own_streams<T>(work: impl FnOnce(Streams<'_>) -> T) -> T {
    work(Streams {
        stdin: has_input().then(|| Box::new(io::stdin()) as Box<dyn Read + Send>),
        stdout: &mut io::stdout(),
        stderr: &mut io::stderr(),
    })
}

/// Runs a command, and gives the code to exit with.
pub fn stream(
    machine: &Machine,
    command: &Command,
    Streams {
        stdin,
        stdout,
        stderr,
    }: Streams<'_>,
    deadline: &Deadline,
) -> Result<u8, Failure> {
    let error = match machine.stream(
        command,
        Streams {
            stdin,
            stdout,
            stderr,
        },
        deadline,
    ) {
        Ok(ending) => return Ok(ending.exit.code() as u8),
        Err(error) => error,
    };
    match &*error.kind {
        ErrorKind::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(BROKEN_PIPE),
        ErrorKind::Agent(rigline::Failure::Start { .. }) => {
            Failure::other(error).report_to(&Default::default(), stderr);
            Ok(NOT_FOUND)
        }
        kind if kind.stop() == Some(Stop::Cancelled) => Ok(INTERRUPTED),
        _ => Err(Failure::Machine(error)),
    }
}

/// Reading the terminal from the background would stop us.
pub fn has_input() -> bool {
    let foreground = || rustix::termios::tcgetpgrp(io::stdin());
    !io::stdin().is_terminal() || foreground() == Ok(rustix::process::getpgrp())
}
