//! How soon a fresh guest runs its first command, and what it costs while idle.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::Group;
use crate::bench::{deadline, statement_times};
use crate::peer::Peer;
use crate::series::{Series, Unit, time};
use crate::table::Target::{AtMost, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "fork",
    needs: &[],
    run: |bench, table| {
        first_command(bench, table)?;
        snapshots(bench, table)?;
        idle(bench, table)
    },
};

const BARE_BOOT: &str = "bare boot";

fn first_command(bench: &Bench, table: &mut Table) -> Result<()> {
    let initramfs = bench.initramfs("bare")?;
    let exec = || bench.rigline(&["exec", "--", "true"]);
    let mut two_lines = bench.script("two.rig", "BOOT\nEXEC \"true\"\n")?;
    let [mut bare, mut qemu, mut cold] = Series::several(Unit::Seconds);
    let [mut warm, mut script, mut library] = Series::several(Unit::Seconds);
    for round in 0..7 {
        bare.sample(|| time(|| answering(bench.plain_qemu(&initramfs), "", "result ")));
        for _ in 0..3 {
            warm.sample(|| process::seconds(&mut exec()));
            script.sample(|| process::seconds(&mut two_lines));
            library.sample(|| time(|| after_first_command(bench)));
            qemu.sample(|| qemu_start(bench));
        }
        if round % 3 == 0 {
            let mut first = exec();
            first.env("RIGLINE_CACHE", bench.path(format!("cache-{round}")));
            cold.sample(|| process::seconds(first.env("RIGLINE_KERNEL", &bench.kernel)));
        }
    }
    for (what, ratio) in [("warm cache", 10.0), ("stretch goal", 16.0)] {
        let row = table.row(format!("`rigline exec -- true`, {what}"), &warm);
        row.against(BARE_BOOT, &bare).floor(&qemu);
        row.target(Ratio(ratio));
    }
    let row = table.row("`rigline exec -- true`, warm cache", &warm);
    row.against("QEMU's own start", &qemu);
    for (what, ours) in [
        ("`rigline exec -- true`, empty cache", &cold),
        ("`BOOT` and `EXEC` in a .rig file", &script),
        ("`boot` and `exec` in the library", &library),
    ] {
        table.row(what, ours).against(BARE_BOOT, &bare);
    }
    Ok(())
}

fn after_first_command(bench: &Bench) -> Result<rigline::Machine> {
    let machine = bench.boot(&[])?;
    machine.exec(&rigline::Command::new("true"), &deadline())?;
    Ok(machine)
}

/// Until a QEMU with no devices and no guest answers on its monitor.
fn qemu_start(bench: &Bench) -> Result<f64> {
    let mut qemu = bench.command(bench.engine.qemu()?);
    qemu.args(["-accel", bench.accelerator(), "-m", "256", "-S"]);
    qemu.args(["-nodefaults", "-display", "none", "-qmp", "stdio"]);
    time(|| answering(Ok(qemu), r#"{"execute": "qmp_capabilities"}"#, "return"))
}

pub(super) fn answering(
    qemu: Result<std::process::Command>,
    request: &str,
    answer: &str,
) -> Result<Peer> {
    let mut qemu = Peer::start(qemu);
    qemu.send(request)?;
    qemu.after(answer)?;
    Ok(qemu)
}

fn snapshots(bench: &Bench, table: &mut Table) -> Result<()> {
    let round = |n| format!("EXEC \"touch {n}\"\nSNAPSHOT s{n}\nEXEC \"rm {n}\"\nRESTORE s{n}\n");
    let text = format!("BOOT\n{}", String::from_iter((0..7).map(round)));
    let events = process::output(bench.script("snapshots.rig", &text)?.arg("--json"))?;
    table.row("`SNAPSHOT`", &statement_times(&events, "SnapshotStmt"));
    table.row("`RESTORE`", &statement_times(&events, "RestoreStmt"));
    Ok(())
}

fn idle(bench: &Bench, table: &mut Table) -> Result<()> {
    let machine = after_first_command(bench)?;
    let qemu = machine.qemu_pid().context("the guest has ended")?;
    sleep(Duration::from_secs(2));
    let cores = process::cores_used(&[qemu, std::process::id()], Duration::from_secs(5))?;
    for kind in ["Private_Dirty", "Anonymous"] {
        let bytes = process::bytes_in(&format!("/proc/{qemu}/smaps_rollup"), kind)?;
        let what = format!("An idle fork's memory, `{kind}`");
        let row = table.row(what, &Series::of(Unit::Bytes, bytes));
        row.target(AtMost(60e6));
    }
    let row = table.row("An idle fork's CPU", &Series::of(Unit::Cores, cores));
    row.target(AtMost(0.01));
    Ok(())
}
