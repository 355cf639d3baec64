//! `up`, `down`, `destroy`, `script` and `snapshot`.

use std::path::Path;
use std::thread;
use std::time::Duration;

use clap::{Args, Subcommand};
use parking_lot::Mutex;
use rigline::Deadline;
use rigline::lab::{self, Error, Lab, Member};

use super::client::{self, HANDOVER_PATIENCE, RETRY_INTERVAL};
use super::status::Status;
use super::{Seat, Site};
use crate::cli::Failure;

/// How long `down --force` stays to show what its handlers print.
const FORCED_HANDLER_PATIENCE: Duration = Duration::from_secs(5);

/// Two `up`s at once would run each provision twice over, on top of each other.
static UP: Mutex<()> = Mutex::new(());

#[derive(Args)]
pub struct Down {
    /// Only these machines, and those that depend on them
    machines: Vec<String>,
    /// Switch off without asking the guests
    #[arg(long)]
    force: bool,
}

#[derive(Subcommand)]
pub enum Snapshot {
    /// Save the disks, and the memory of each machine that is running
    Create(Named),
    /// Go back to a snapshot, and to the power state that it was made in
    Restore(Named),
    /// List the snapshots
    List {
        /// Only this machine's
        machine: Option<String>,
    },
    /// Remove one machine's snapshot
    Delete { machine: String, name: String },
}

#[derive(Args)]
pub struct Named {
    /// The snapshot's name
    name: String,
    /// Only this machine, instead of the whole lab
    #[arg(long, value_name = "MACHINE")]
    vm: Option<String>,
}

pub fn up(seat: &Seat, machines: &[String]) -> Result<(), Failure> {
    if has_changed(&seat.lab) {
        return Err(Failure::other(
            "the lab file has changed since the lab came up; run `rigline down` first",
        ));
    }
    let _alone = UP.lock();
    seat.lab.up(&names(machines), &seat.cancel)?;
    Status::default().serve(seat);
    Ok(())
}

pub fn has_changed(lab: &Lab) -> bool {
    let is_current = |file: &lab::file::LabFile| {
        lab::read(&file.path, lab.journal()).is_ok_and(|now| now == *file)
    };
    !lab.file().is_some_and(is_current)
}

pub fn script(seat: &Seat, file: &Path) -> Result<u8, Failure> {
    let (lab, path) = (&seat.lab, seat.folder.join(file));
    lab.check_script(&path)?;
    Ok(lab.run_command(&path, &seat.cancel)?)
}

/// This part runs in the client, which takes the lock once the holder has gone.
pub fn destroy(site: &Site) -> Result<(), Failure> {
    if !site.workspace.path().exists() {
        return Ok(());
    }
    client::ask(site, false)?;
    let deadline = Deadline::after(HANDOVER_PATIENCE);
    loop {
        match site.workspace.lock() {
            Err(Error::Busy(_)) if deadline.slice().is_ok() => thread::sleep(RETRY_INTERVAL),
            lock => return Ok(lock.and_then(|_held| site.workspace.destroy())?),
        }
    }
}

impl Down {
    pub fn serve(self, seat: &Seat) -> Result<(), Failure> {
        stop(seat, &names(&self.machines), self.force)
    }
}

pub fn stop(
    Seat { lab, cancel, .. }: &Seat,
    machines: &[&str],
    force: bool,
) -> Result<(), Failure> {
    lab.down(machines, force, cancel)?;
    let patience = match force {
        true => FORCED_HANDLER_PATIENCE,
        false => Lab::HANDLER_PATIENCE,
    };
    if lab.wait_for_handlers(&cancel.deadline(patience)).is_err() && !lab.is_running() {
        lab.abandon_handlers();
    }
    Ok(())
}

impl Snapshot {
    pub fn serve(self, seat: &Seat) -> Result<(), Error> {
        let (lab, cancel) = (&seat.lab, &seat.cancel);
        match self {
            Self::Create(it) => lab.snapshot(&chosen(lab, &it.vm)?, &it.name, cancel),
            Self::Restore(it) => lab.restore(&chosen(lab, &it.vm)?, &it.name, cancel),
            Self::Delete { machine, name } => lab.machine(&machine)?.delete_snapshot(&name),
            Self::List { machine } => chosen(lab, &machine)?.iter().try_for_each(|member| {
                for name in member.snapshots()? {
                    match machine {
                        Some(_) => seat.say(name),
                        None => seat.say(format_args!("{} {name}", member.name())),
                    }
                }
                Ok(())
            }),
        }
    }
}

fn chosen(lab: &Lab, machine: &Option<String>) -> Result<Vec<Member>, Error> {
    match machine {
        Some(name) => Ok(vec![lab.machine(name)?]),
        None => Ok(lab.machines()),
    }
}

fn names(machines: &[String]) -> Vec<&str> {
    machines.iter().map(String::as_str).collect()
}
