//! Many tests, each in a machine of its own, and what recording them costs.

use std::{fs, thread};

use anyhow::{Result, ensure};
use rigline::suite::usual_jobs;

use super::Group;
use super::fork::answering;
use crate::process::{self, Watched};
use crate::series::{Series, Unit, time};
use crate::table::Target::{AtMost, Ratio};
use crate::{Bench, Table};

pub const GROUP: Group = Group {
    name: "suite",
    needs: &["debian chromium"],
    run: |bench, table| {
        against_bare_boots(bench, table)?;
        recording(bench, table)?;
        opening(bench, table)
    },
};

pub const LARGE_GROUP: Group = Group {
    name: "large-suite",
    needs: &[],
    run: tenfold,
};

const TESTS: u32 = 200;

/// The benchmark is root in a namespace with no network, where Chromium's sandbox does not start.
const CHROMIUM_FLAGS: &str = "--headless --no-sandbox --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --window-size=1280,800 --user-data-dir=profile --screenshot=page.png --dump-dom";

fn against_bare_boots(bench: &Bench, table: &mut Table) -> Result<()> {
    let (jobs, initramfs) = (usual_jobs().get(), bench.initramfs("bare")?);
    let boot = || answering(bench.plain_qemu(&initramfs), "", "result ").map(drop);
    let side_by_side = || {
        thread::scope(|scope| {
            let boots = Vec::from_iter((0..jobs).map(|_| scope.spawn(boot)));
            (boots.into_iter()).try_for_each(|boot| boot.join().expect("it does not panic"))
        })
    };
    let mut bare = Series::new(Unit::Seconds);
    let mut sample_bare =
        || bare.sample(|| Ok(time(side_by_side)? * f64::from(TESTS) / jobs as f64));
    run_suite(bench, 1)?;
    (0..2).for_each(|_| sample_bare());
    let ours = Series::of(Unit::Seconds, run_suite(bench, TESTS)?.seconds);
    (0..2).for_each(|_| sample_bare());
    let row = table.row(
        format!("{TESTS} one-command tests, {jobs} at a time"),
        &ours,
    );
    row.against("as many bare boots, from a sample", &bare);
    row.target(Ratio(10.0));
    Ok(())
}

/// `test` records every step, in case the test fails. `run` records none.
fn recording(bench: &Bench, table: &mut Table) -> Result<()> {
    let steps = "BOOT\nREPEAT 100\nEXEC \"seq 100\"\nEXPECT Stdout CONTAINS \"99\"\nEND\n";
    let mut run = bench.script("steps.rig", steps)?;
    let [mut recorded, mut plain] = Series::several(Unit::Seconds);
    for _ in 0..7 {
        recorded.sample(|| process::seconds(&mut bench.rigline(&["test", "steps.rig"])));
        plain.sample(|| process::seconds(&mut run));
    }
    let row = table.row("100 commands, recorded for a trace", &recorded);
    row.against("not recorded", &plain)
        .target(Ratio(1.0 / 1.05));
    Ok(())
}

/// From Chromium's start until it has drawn the page and ended.
fn opening(bench: &Bench, table: &mut Table) -> Result<()> {
    let steps = "LOCAL\nREPEAT 5000 AS @i\nEXEC \"seq {{i}} $(({{i}} + 20))\"\n\
        EXPECT Stdout CONTAINS \"{{i}}\"\nEND\n";
    for (name, text) in [("long", steps), ("short", "LOCAL\n")] {
        let mut run = bench.script(&format!("{name}.rig"), text)?;
        process::output(run.arg(format!("--trace={name}.html")))?;
    }
    let open = |page: &str, total: &str| {
        let mut chromium = bench.command("chromium");
        chromium
            .args(CHROMIUM_FLAGS.split(' '))
            .env("HOME", bench.path(""));
        let shown = process::output(chromium.arg(bench.path(page)))?;
        ensure!(
            shown.contains(&format!(">{total} in ")),
            "the page did not open"
        );
        Ok(())
    };
    let [mut long, mut short] = Series::several(Unit::Seconds);
    for _ in 0..5 {
        short.sample(|| time(|| open("short.html", "1 step")));
        long.sample(|| time(|| open("long.html", "10,001 steps")));
    }
    let row = table.row(
        "Opening a trace of 10,000 steps, with Chromium's start",
        &long,
    );
    row.against("one of a single step", &short)
        .target(AtMost(2.0));
    Ok(())
}

fn tenfold(bench: &Bench, table: &mut Table) -> Result<()> {
    run_suite(bench, 1)?;
    let (few, many) = (run_suite(bench, TESTS)?, run_suite(bench, 10 * TESTS)?);
    let seconds = |value| Series::of(Unit::Seconds, value);
    let row = table.row("2,000 one-command tests", &seconds(many.seconds));
    row.against("ten times 200", &seconds(10.0 * few.seconds));
    row.target(Ratio(0.9));
    let bytes = |run: &Watched| Series::of(Unit::Bytes, run.peak_memory);
    let row = table.row("rigline's peak memory for 2,000", &bytes(&many));
    row.against("for 200", &bytes(&few)).target(Ratio(0.9));
    Ok(())
}

fn run_suite(bench: &Bench, count: u32) -> Result<Watched> {
    let folder = format!("suite-{count}");
    fs::create_dir_all(bench.path(&folder))?;
    for number in 0..count {
        let file = bench.path(format!("{folder}/{number}.rig"));
        fs::write(file, "BOOT\nEXEC \"true\"\n")?;
    }
    let run = process::watch(&mut bench.rigline(&["test", &folder, "--report=junit:suite.xml"]))?;
    let summary = process::last_line(&run.output);
    ensure!(
        summary.starts_with(&format!("{count}/{count} ok")),
        "{summary}"
    );
    Ok(run)
}
