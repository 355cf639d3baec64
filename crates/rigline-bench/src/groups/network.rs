//! Guests that talk to each other through rigline's switch.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rigline::{Machine, Net, Spec};
use rigline_network::{Config, Network, PortRequest, SegmentConfig};

use super::Group;
use crate::bench::{deadline, exec};
use crate::peer::{Peer, started};
use crate::series::{MIB, Series, Unit, time};
use crate::table::Target::{AtMost, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "network",
    needs: &[],
    run: |bench, table| {
        throughput(bench, table)?;
        crowd(bench, table)
    },
};

const SENT_MIB: u64 = 32;
const CROWD: usize = 20;

/// The first machine on the segment listens. `dd` gets the socket itself, so `nc` copies nothing.
const LISTEN: &str = "nc -ll -p 5000 -e dd of=/dev/null bs=256k status=none >/dev/null 2>&1 &";

fn throughput(bench: &Bench, table: &mut Table) -> Result<()> {
    let machines = segment(bench, 2)?;
    exec(&machines[0], LISTEN)?;
    let mut pair = joined_directly(bench);
    let send = format!("nc 10.7.0.2 5000 -e dd if=/dev/zero bs=1M count={SENT_MIB} status=none");
    let [mut ours, mut direct] = Series::several(Unit::Seconds);
    for _ in 0..7 {
        direct.sample(|| {
            let [_, sender] = started(&mut pair)?;
            time(|| sender.shell(&send))
        });
        ours.sample(|| time(|| exec(&machines[1], &send)));
    }
    let rate = |seconds| (SENT_MIB * MIB) as f64 / seconds;
    let [ours, direct] = [ours, direct].map(|times| times.map(Unit::BytesPerSecond, rate));
    let row = table
        .row("TCP from guest to guest", &ours)
        .target(Ratio(0.9));
    row.against("two QEMUs on one socket", &direct);
    Ok(())
}

fn joined_directly(bench: &Bench) -> Result<[Peer; 2]> {
    let start = |number: u8, server: &str| {
        let socket = format!("stream,id=wire,server={server},addr.type=unix,addr.path=wire");
        let card = format!("virtio-net-pci,netdev=wire,mac=52:54:00:00:00:0{number}");
        let mut guest = bench.shell_guest(&["-netdev", &socket, "-device", &card])?;
        guest.shell(format!("ip address add 10.7.0.{number}/24 dev eth0"))?;
        guest.shell("ip link set eth0 up")?;
        anyhow::Ok(guest)
    };
    let mut listener = start(2, "on")?;
    listener.shell(LISTEN)?;
    Ok([listener, start(3, "off")?])
}

fn crowd(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut machines = Vec::new();
    let seconds = time(|| segment(bench, CROWD).map(|booted| machines = booted))?;
    let everybody = Vec::from_iter(machines.iter().map(Machine::name)).join(" ");
    let ping = format!("for name in {everybody}; do ping -c 1 $name >/dev/null || echo; done");
    let mut unanswered = 0;
    for machine in &machines {
        unanswered += exec(machine, &ping)?.lines().count();
    }
    let mut pids = Vec::from_iter(machines.iter().filter_map(Machine::qemu_pid));
    ensure!(pids.len() == CROWD, "a guest has ended");
    pids.push(std::process::id());
    let cores = process::cores_used(&pids, Duration::from_secs(3))?;

    let what = format!("Starting {CROWD} guests on one segment, in turn");
    table.row(what, &Series::of(Unit::Seconds, seconds));
    let unanswered = Series::of(Unit::Count, unanswered as f64);
    let row = table.row("Unanswered pings, from each to each by name", &unanswered);
    row.target(AtMost(0.0));
    let row = table.row("Their CPU while idle", &Series::of(Unit::Cores, cores));
    row.target(AtMost(2.0));
    Ok(())
}

/// Default guests on one segment, whose addresses count up from 10.7.0.2.
fn segment(bench: &Bench, count: usize) -> Result<Vec<Machine>> {
    let names = Vec::from_iter((0..count).map(|number| format!("guest{number:02}")));
    let mut config = Config::new("bench");
    config.add_segment(SegmentConfig::new("wire", "10.7.0.0/24".parse()?))?;
    config.add_ports(names.iter().map(|name| PortRequest::new(name, "wire")))?;
    let network = Arc::new(Network::start(config)?);
    let boot = |name| {
        let spec = Spec {
            net: Net::Shared(Arc::clone(&network)),
            ..Spec::named(name)
        };
        Ok(bench.engine.boot(&spec, &deadline())?)
    };
    names.iter().map(boot).collect()
}
