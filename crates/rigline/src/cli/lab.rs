//! The commands for a lab that stays up.
//!
//! One process, the holder, runs the lab. A command that needs it sends its own command line
//! through a private socket, and the holder carries it out with the client's streams.

mod client;
mod guest;
mod holder;
mod logs;
mod power;
mod status;
mod wire;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use clap::Subcommand;
use rigline::lab::file::LabFile;
use rigline::lab::{self, Host, Lab, Workspace};
use rigline::report::{Format, Journal};
use rigline::terminal::Size;
use rigline::{Cancel, Scripts, Streams};

use super::{Failure, say};

#[derive(Subcommand)]
pub enum LabCommand {
    /// Check the lab file and its scripts, and start nothing
    Validate,
    /// Start the lab, run its provisions, and leave it running
    Up {
        /// Only these machines, and those that they depend on
        machines: Vec<String>,
    },
    /// Stop the lab, and keep its disks
    Down(power::Down),
    /// Stop the lab, and remove its disks and snapshots
    Destroy,
    /// Show the lab's machines and forwards
    Status(status::Status),
    /// Show the names that the lab's DNS knows
    Dns,
    /// Show a machine's console, or the lab's events
    Logs(logs::Logs),
    /// Run a wscript on the running lab
    Script {
        /// The script
        file: PathBuf,
    },
    /// Copy a file or folder to or from a machine of the lab
    Cp(guest::Copy),
    /// Save the lab or one machine, and go back to it
    #[command(subcommand)]
    Snapshot(power::Snapshot),
    /// Switch one machine of the lab, or use its screen
    #[command(subcommand, visible_alias = "container")]
    Vm(guest::Vm),
    /// Ask what a machine of the lab can do, or how busy it is
    #[command(subcommand)]
    Machine(status::Machine),
    /// Run a lab for the other commands
    #[command(hide = true)]
    Hold { file: PathBuf },
}

/// What a command in the holder has of the process that asked for it.
pub struct Seat {
    pub lab: Lab,
    pub stdin: Option<Box<dyn Read + Send>>,
    pub stdout: wire::Outlet,
    pub stderr: wire::Outlet,
    /// The size of its terminal if it has one, and each later size.
    pub window: Option<(Size, Receiver<Size>)>,
    /// Where its relative paths start.
    pub folder: PathBuf,
    /// Flipped when it is interrupted or has gone.
    pub cancel: Cancel,
}

impl Seat {
    pub fn streams(&mut self) -> Streams<'_> {
        Streams {
            stdin: self.stdin.take(),
            stdout: &mut self.stdout,
            stderr: &mut self.stderr,
        }
    }

    /// Its input, with each key as it is pressed.
    pub fn raw_keys(&mut self) -> io::Result<Box<dyn Read + Send>> {
        self.stdout.send(wire::RAW, &[])?;
        Ok(self.stdin.take().unwrap_or(Box::new(io::empty())))
    }

    fn say(&self, line: impl std::fmt::Display) {
        let _ = self
            .stdout
            .clone()
            .write_all(format!("{line}\n").as_bytes());
    }
}

/// The nearest lab file, and its lab's folder.
pub struct Site {
    path: PathBuf,
    workspace: Workspace,
    host: Host,
}

impl Site {
    pub fn find() -> Result<Self, Failure> {
        let missing = "there is no rigline.wcl or vmlab.wcl in this folder or above it";
        let path = lab::find(Path::new("")).ok_or(Failure::usage(missing))?;
        // A lab must still go down after its file has been spoilt.
        let file = lab::read(&path, &Journal::default());
        Ok(Self {
            workspace: file.map_or(Workspace::beside(&path), |file| Workspace::of(&file)),
            host: Scripts::new(super::engine(Format::ConsoleOnStderr, false)?).host(),
            path,
        })
    }

    /// Has the running lab carry out this process's command line.
    pub fn ask_running(&self, wants_input: bool) -> Result<u8, Failure> {
        let not_up = || Failure::other("the lab is not up; start it with `rigline up`");
        client::ask(self, wants_input)?.ok_or_else(not_up)
    }

    fn journal(&self) -> &Journal {
        self.host.engine.journal()
    }

    fn read(&self) -> Result<LabFile, Failure> {
        Ok(lab::read(&self.path, self.journal())?)
    }

    fn ask_or(&self, alone: impl FnOnce() -> Result<(), Failure>) -> Result<u8, Failure> {
        client::ask(self, false)?.map_or_else(|| alone().map(|()| 0), Ok)
    }
}

impl LabCommand {
    /// The client's side.
    pub fn run(self) -> Result<u8, Failure> {
        if let Self::Hold { file } = &self {
            return holder::run(file);
        }
        let site = Site::find()?;
        let result = self.run_at(&site);
        // This journal knows the file's secrets.
        Ok(result.unwrap_or_else(|failure| failure.report_to(site.journal(), &mut io::stderr())))
    }

    fn run_at(self, site: &Site) -> Result<u8, Failure> {
        use guest::Vm;
        match self {
            Self::Validate => {
                lab::validate(&site.path, &site.host)?;
                say(format_args!("{} is valid", site.path.display()));
                Ok(0)
            }
            Self::Up { .. } => {
                lab::refuse_unsupported(&lab::validate(&site.path, &site.host)?)?;
                client::ask_or_start(site)
            }
            Self::Destroy => power::destroy(site).map(|()| 0),
            Self::Down(_) | Self::Vm(Vm::Stop(_)) => site.ask_or(|| Ok(())),
            Self::Status(status) => site.ask_or(|| status.of_stopped(&site.read()?)),
            Self::Logs(logs) | Self::Vm(Vm::Logs(logs)) => logs.run(site),
            Self::Script { .. }
            | Self::Snapshot(_)
            | Self::Vm(Vm::Start { .. } | Vm::Restart { .. } | Vm::Destroy { .. }) => {
                client::ask_or_start(site)
            }
            Self::Vm(Vm::Exec(_) | Vm::Shell(_)) => site.ask_running(true),
            _ => site.ask_running(false),
        }
    }

    /// Whether its user wants to hear of the lab's progress, notices and handlers meanwhile.
    fn changes_the_lab(&self) -> bool {
        use guest::Vm::{Restart, Start, Stop};
        matches!(
            self,
            Self::Up { .. }
                | Self::Down(_)
                | Self::Script { .. }
                | Self::Snapshot(_)
                | Self::Vm(Start { .. } | Stop(_) | Restart { .. })
        )
    }

    /// The holder's side.
    fn serve(self, seat: Seat) -> Result<u8, Failure> {
        match self {
            Self::Up { machines } => power::up(&seat, &machines)?,
            Self::Down(down) => down.serve(&seat)?,
            Self::Destroy => power::stop(&seat, &[], true)?,
            Self::Status(status) => status.serve(&seat),
            Self::Dns => status::dns(&seat),
            Self::Logs(logs) => logs.serve(&seat)?,
            Self::Script { file } => return power::script(&seat, &file),
            Self::Cp(copy) => copy.serve(&seat)?,
            Self::Snapshot(snapshot) => snapshot.serve(&seat)?,
            Self::Vm(vm) => return vm.serve(seat),
            Self::Machine(machine) => machine.serve(&seat)?,
            Self::Validate | Self::Hold { .. } => return Err(holder::not_served()),
        }
        Ok(0)
    }
}
