//! Typing into a program and waiting for its output.

use std::process::Command;

use anyhow::Result;
use rigline::terminal::{Pattern, Size, Terminal, View, When};

use super::Group;
use crate::bench::deadline;
use crate::peer::Peer;
use crate::probe::{self, BareTerminal, ProbedGuest, RESPONDER};
use crate::series::{MIB, Series, Unit, time, time_each};
use crate::table::Target::{Adds, AtMost, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "terminal",
    needs: &[
        "debian expect",
        "pypi pexpect==4.9.0",
        "pypi tui-test==0.1.1",
    ],
    run: |bench, table| {
        local_trips(bench, table)?;
        guest_trips(bench, table)?;
        floods(bench, table)?;
        readiness(bench, table)
    },
};

const TRIPS: u32 = 2000;
const GUEST_TRIPS: u32 = 300;

/// The two ways to type a line.
const TYPING: [(&str, When); 2] = [("`send`", When::Now), ("`send_line`", When::Waiting)];

fn local_trips(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut tcl = bench.command("expect");
    tcl.arg(bench.peer_file("expect_trips.tcl"));
    let mut peers = [
        ("pexpect", bench.python("pexpect_trips.py"), TRIPS),
        ("Tcl expect", tcl, TRIPS),
        ("tui-test", bench.python("tui_test_trips.py"), 10),
    ]
    .map(|(name, mut command, trips)| {
        command.arg(RESPONDER);
        (name, Peer::start(Ok(command)), trips)
    });
    let scripts: [(&str, &dyn Fn(u32) -> String); 3] = [
        ("`SEND` and `EXPECT`", &|n| {
            steps(r#"SEND "ping {{n}}.\r""#, n)
        }),
        ("`SEND-LINE` and `EXPECT`", &|n| {
            steps(r#"SEND-LINE "ping {{n}}.""#, n)
        }),
        ("A SCRIPT line and `EXPECT`", &line_script),
    ];
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", RESPONDER]);
    let terminal = Terminal::spawn(shell, Size::default())?;
    expect(&terminal, "ready")?;

    let mut bare = Series::new(Unit::Seconds);
    let mut library = Series::several::<2>(Unit::Seconds);
    let [mut scripted, mut theirs] = [(); 2].map(|()| Series::several::<3>(Unit::Seconds));
    for _ in 0..5 {
        bare.sample(|| probe::echo(TRIPS));
        for ((_, when), series) in TYPING.iter().zip(&mut library) {
            series.sample(|| trip_time(&terminal, *when, TRIPS));
        }
        for ((_, peer, trips), series) in peers.iter_mut().zip(&mut theirs) {
            series.sample(|| peer.ask(trips));
        }
        for ((_, text), series) in scripts.iter().zip(&mut scripted) {
            series.sample(|| bench.time_per_round(TRIPS, text));
        }
    }

    let theirs = Vec::from_iter(peers.iter().map(|peer| peer.0).zip(&theirs));
    let seconds = |series: &Series| series.median().unwrap_or(f64::INFINITY);
    let best = (theirs.iter()).min_by(|a, b| seconds(a.1).total_cmp(&seconds(b.1)));
    let (best_name, best) = best.expect("there are peers");
    let library_names = TYPING.map(|(name, _)| format!("The library's {name} and `expect`"));
    let names = library_names.iter().map(String::as_str);
    let names = names.chain(scripts.map(|(name, _)| name));
    for (what, ours) in names.zip(library.iter().chain(&scripted)) {
        let row = table.row(what, ours).floor(&bare).target(Ratio(2.0));
        row.against(format!("best peer, {best_name}"), best);
    }
    for (name, other) in theirs.iter().chain([&("bare write and read", &bare)]) {
        let row = table.row(&library_names[0], &library[0]);
        row.against(*name, other);
    }
    Ok(())
}

fn steps(typing: &str, trips: u32) -> String {
    format!(
        "LOCAL\nSPAWN '{RESPONDER}'\nEXPECT Terminal CONTAINS \"ready\"\nREPEAT {trips} AS @n\n\
         {typing}\nEXPECT Terminal CONTAINS \"ping {{{{n}}}}.\"\nEND\n"
    )
}

fn line_script(trips: u32) -> String {
    let lines = (0..trips).map(|n| format!("ping {n}.\nEXPECT ping {n}.\n"));
    format!("SCRIPT {RESPONDER}\n{}", String::from_iter(lines))
}

fn guest_trips(bench: &Bench, table: &mut Table) -> Result<()> {
    let guest = ProbedGuest::boot(bench)?;
    let responder = rigline::Command::shell(RESPONDER);
    let terminal = (guest.machine).spawn(&responder, Size::default(), &deadline())?;
    expect(&terminal, "ready")?;
    let mut own = Series::new(Unit::Seconds);
    let mut library = Series::several::<2>(Unit::Seconds);
    for _ in 0..5 {
        own.sample(|| guest.run("echo", GUEST_TRIPS));
        for ((_, when), series) in TYPING.iter().zip(&mut library) {
            series.sample(|| trip_time(&terminal, *when, GUEST_TRIPS));
        }
    }
    for ((name, _), ours) in TYPING.iter().zip(&library) {
        let row = table.row(format!("{name} and `expect` in a guest"), ours);
        row.against("the guest's own echo", &own).target(Adds(1e-3));
    }
    Ok(())
}

fn trip_time(terminal: &Terminal, when: When, trips: u32) -> Result<f64> {
    time_each(trips, |number| {
        let line = format!("ping {number}.");
        terminal.send_when(when, format!("{line}\r"), &deadline())?;
        expect(terminal, &line).map(drop)
    })
}

fn expect(terminal: &Terminal, text: &str) -> Result<String> {
    Ok(terminal.expect(View::Text, &Pattern::literal(text), &deadline())?)
}

fn floods(bench: &Bench, table: &mut Table) -> Result<()> {
    let (small_time, small_memory) = flood(bench, table, 50, 5)?;
    let (large_time, large_memory) = flood(bench, table, 500, 1)?;
    let tenfold = small_time.map(Unit::Seconds, |seconds| 10.0 * seconds);
    let row = table.row("500 MiB before a marker", &large_time);
    row.against("ten times rigline at 50 MiB", &tenfold);
    row.target(Ratio(1.0 / 1.1));
    let row = table.row("Peak memory at 500 MiB", &large_memory);
    row.against("rigline at 50 MiB", &small_memory);
    row.target(Ratio(1.0 / 1.1));
    Ok(())
}

/// Gives rigline's times and peaks of memory.
fn flood(bench: &Bench, table: &mut Table, mib: u64, rounds: u32) -> Result<(Series, Series)> {
    let line = "The quick brown fox jumps over the lazy dog, and then does so again and again.";
    let program = format!("yes {line} | head -c {}; echo MARKER", mib * MIB);
    let text =
        format!("LOCAL\nTIMEOUT 10m\nSPAWN '{program}'\nEXPECT Terminal CONTAINS \"MARKER\"\n");
    let [mut ours, mut bare] = Series::several(Unit::Seconds);
    let mut memory = Series::new(Unit::Bytes);
    for _ in 0..rounds {
        bare.sample(|| time(|| BareTerminal::start(&program)?.read_to(b"MARKER\r\n")));
        let run = process::watch(&mut bench.script("flood.rig", &text)?)?;
        ours.add(run.seconds);
        memory.add(run.peak_memory);
    }
    let row = table.row(format!("{mib} MiB before a marker"), &ours);
    row.against("bare read loop", &bare).floor(&bare);
    row.target(Ratio(1.0 / 1.1));
    Ok((ours, memory))
}

fn readiness(bench: &Bench, table: &mut Table) -> Result<()> {
    for (thought, lines) in [(0.001, 201), (0.05, 21), (1.0, 5)] {
        let mut program = Command::new(&bench.program);
        program.args(["probe", "think", &lines.to_string(), &thought.to_string()]);
        let terminal = Terminal::spawn(program, Size::default())?;
        (0..lines).try_for_each(|_| terminal.send_line("go", &deadline()))?;
        let wait = probe::result_in(&expect(&terminal, ";")?)?;
        let thought = Unit::Seconds.show(thought);
        let what = format!("From blocking to the next line, after {thought} of silent work");
        let row = table.row(what, &Series::of(Unit::Seconds, wait));
        row.target(AtMost(1e-3));
    }
    Ok(())
}
