//! `status`, `dns` and `machine`.

use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use rigline::lab::file::{Kind, LabFile};
use rigline::lab::{self, Member};
use rigline::report::inert;
use rigline::{Capability, State};

use super::Seat;
use crate::cli::{Failure, say, table};

const STATS_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Args, Default)]
pub struct Status {
    /// Also show the processes behind the lab
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Subcommand)]
pub enum Machine {
    /// List what it can do
    Capabilities { machine: String },
    /// Sample its processor, memory and disks
    Stats { machine: String },
}

impl Status {
    pub fn of_stopped(&self, file: &LabFile) -> Result<(), Failure> {
        let mut rows = Vec::new();
        for machine in &lab::declared(file)?.machines {
            let kind = match machine.kind {
                Kind::Vm(_) => lab::Kind::Vm,
                Kind::Container(_) => lab::Kind::Container,
            };
            rows.push(vec![
                machine.name.clone(),
                kind.to_string(),
                State::Stopped.to_string(),
            ]);
        }
        rows.sort();
        table(&rows).into_iter().for_each(say);
        Ok(())
    }

    pub fn serve(&self, seat: &Seat) {
        let lab = &seat.lab;
        let row = |member: &Member| {
            let (name, state) = (member.name(), member.state());
            let mut row = vec![
                name.to_owned(),
                member.kind().to_string(),
                state.to_string(),
            ];
            if state != State::Stopped {
                let nics = lab.network().nics(name).into_iter();
                let addresses = Vec::from_iter(nics.map(|nic| nic.address.addr().to_string()));
                row.extend([condition(member).to_owned(), addresses.join(" ")]);
                let pid = member.machine().ok().and_then(|it| it.qemu_pid());
                row.extend(pid.filter(|_| self.verbose).map(|pid| format!("pid {pid}")));
            }
            row
        };
        let rows = Vec::from_iter(lab.machines().iter().map(row));
        table(&rows).into_iter().for_each(|line| seat.say(line));
        for (_, it) in lab.network().forwards() {
            let transport = format!("{:?}", it.transport).to_lowercase();
            seat.say(format_args!(
                "forward {} -> {}:{} {transport}",
                it.host, it.machine, it.port
            ));
        }
        if self.verbose {
            seat.say(format_args!("held by pid {}", std::process::id()));
        }
    }
}

fn condition(member: &Member) -> &'static str {
    match (member.is_ready(), member.is_healthy()) {
        (false, _) => "booting",
        (true, true) => "ready",
        (true, false) => "unhealthy",
    }
}

pub fn dns(seat: &Seat) {
    let domain = format!("{}.vmlab.internal", seat.lab.name());
    let hosts = seat.lab.network().hosts().into_iter();
    let rows =
        Vec::from_iter(hosts.map(|(name, ip)| vec![format!("{name}.{domain}"), ip.to_string()]));
    table(&rows).into_iter().for_each(|line| seat.say(line));
}

impl Machine {
    pub fn serve(self, seat: &Seat) -> Result<(), lab::Error> {
        let (Self::Capabilities { machine } | Self::Stats { machine }) = &self;
        let machine = seat.lab.machine(machine)?.machine()?;
        if let Self::Capabilities { .. } = self {
            let has = Capability::ALL.into_iter().filter(|it| machine.has(*it));
            has.for_each(|capability| seat.say(capability));
            return Ok(());
        }
        let stats = machine.stats(&seat.cancel.deadline(STATS_PATIENCE))?;
        let usage = |used, total| format!("{} of {}", ByteSize(used), ByteSize(total));
        let mut rows = vec![
            vec!["cpu".to_owned(), format!("{:.0}%", stats.cpu_percent)],
            vec![
                "memory".to_owned(),
                usage(stats.memory_used, stats.memory_total),
            ],
        ];
        for disk in stats.disks {
            rows.push(vec![
                format!("disk {}", inert(&disk.mount)),
                usage(disk.used, disk.total),
            ]);
        }
        table(&rows).into_iter().for_each(|line| seat.say(line));
        Ok(())
    }
}
