//! The wscript interpreter against Lua 5.4, and its checker's pace.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::Group;
use crate::series::{Series, Unit, time};
use crate::table::Target::{AtLeast, AtMost, Ratio};
use crate::{Bench, Table, process};

pub const GROUP: Group = Group {
    name: "wscript",
    needs: &["debian lua5.4"],
    run: |bench, table| {
        programs(bench, table)?;
        start(bench, table)?;
        lint(bench, table)
    },
};

const LUA: &str = "Lua 5.4";

/// The kinds of work that test scripts do most.
const CORE: [&str; 6] = [
    "calls",
    "integer_loops",
    "structs",
    "maps_and_strings",
    "closures_and_sorting",
    "log_parsing",
];

fn programs(bench: &Bench, table: &mut Table) -> Result<()> {
    let folder = fs::read_dir(bench.root.join("bench/wscript")).context("bench/wscript")?;
    let mut scripts = Vec::from_iter(folder.flatten().map(|file| file.path()));
    scripts.retain(|path| path.extension() == Some("ws".as_ref()));
    scripts.sort();
    let (mut all, mut core) = (Vec::new(), Vec::new());
    for script in &scripts {
        let [mut ours, mut lua] = Series::several(Unit::Seconds);
        for _ in 0..5 {
            let mut expected = None;
            lua.sample(|| {
                let mut command = bench.command("lua5.4");
                command.arg(script.with_extension("lua"));
                time(|| process::output(&mut command).map(|output| expected = Some(output)))
            });
            ours.sample(|| {
                time(|| {
                    let output = process::output(bench.rigline(&["run"]).arg(script))?;
                    let agrees = expected.is_none_or(|expected| expected == output);
                    ensure!(agrees, "its output differs from Lua's");
                    Ok(())
                })
            });
        }
        let name = script.file_stem().unwrap_or_default().to_string_lossy();
        let row = table.row(format!("`{name}`"), &ours);
        row.against(LUA, &lua).target(Ratio(1.0 / 1.25));
        if CORE.contains(&&*name) {
            core.push([ours.clone(), lua.clone()]);
        }
        all.push([ours, lua]);
    }
    for (what, pairs, ratio) in [
        ("all", &all, 1.0),
        ("the core six", &core, 1.0),
        ("the core six, stretch goal", &core, 2.0),
    ] {
        let [ours, lua] = [0, 1].map(|side| geometric_mean(pairs.iter().map(|pair| &pair[side])));
        let row = table.row(format!("Geometric mean of {what}"), &ours);
        row.against(LUA, &lua).target(Ratio(ratio));
    }
    Ok(())
}

fn geometric_mean<'a>(all: impl Iterator<Item = &'a Series>) -> Series {
    let mut mean = Series::new(Unit::Seconds);
    mean.sample(|| {
        let medians: Option<Vec<f64>> = all.map(|series| series.median().ok()).collect();
        let medians = medians.filter(|medians| !medians.is_empty());
        let medians = medians.context("a program is missing")?;
        Ok((medians.iter().map(|median| median.ln()).sum::<f64>() / medians.len() as f64).exp())
    });
    mean
}

fn start(bench: &Bench, table: &mut Table) -> Result<()> {
    let mut hello = bench.script("hello.ws", "fn main() { println(\"hello\") }\n")?;
    fs::write(bench.path("hello.lua"), "print('hello')\n")?;
    let [mut ours, mut lua] = Series::several(Unit::Seconds);
    for _ in 0..101 {
        ours.sample(|| process::seconds(&mut hello));
        lua.sample(|| process::seconds(bench.command("lua5.4").arg("hello.lua")));
    }
    let row = table.row("Hello world, whole process", &ours);
    row.against(LUA, &lua).target(AtMost(5e-3));
    Ok(())
}

fn lint(bench: &Bench, table: &mut Table) -> Result<()> {
    let sources = [10_000, 100_000].map(source);
    let mut rates = Series::several::<2>(Unit::LinesPerSecond);
    for _ in 0..5 {
        for (source, rate) in sources.iter().zip(&mut rates) {
            fs::write(bench.path("long.ws"), source)?;
            let mut lint = bench.rigline(&["lint", "long.ws"]);
            rate.sample(|| Ok(source.lines().count() as f64 / process::seconds(&mut lint)?));
        }
    }
    let [short, long] = rates;
    table
        .row("`lint`, 10,000 lines", &short)
        .target(AtLeast(1e5));
    table
        .row("`lint`, 100,000 lines", &long)
        .target(AtLeast(1e5));
    let row = table.row("`lint`, 100,000 lines", &long).target(Ratio(0.8));
    row.against("rigline at 10,000 lines", &short);
    Ok(())
}

/// A program of about this many lines, none of them blank.
fn source(lines: usize) -> String {
    let part = |number: usize| {
        let text = PART.replace("_PREVIOUS", &number.saturating_sub(1).to_string());
        text.replace("_N", &number.to_string())
    };
    let parts = String::from_iter((0..lines / PART.lines().count()).map(part));
    parts + "fn main() { println(total0(0)) }\n"
}

const PART: &str = r#"struct Item_N { name: string, weight: int }
enum State_N { Idle, Busy(int) }
impl Item_N {
    fn label(self) -> string { "{self.name}: {self.weight}" }
}
fn total_N(count: int) -> int {
    if count <= 0 { return 0 }
    let items = []
    for index in 0..count {
        items.push(Item_N { name: "item {index}", weight: index * 2 })
    }
    let sizes = items.filter(|item| item.weight > 2).map(|item| item.label().len())
    let state = if sizes.len() > 0 { State_N::Busy(sizes[0]) } else { State_N::Idle }
    match state {
        State_N::Idle => total_PREVIOUS(count - 1),
        State_N::Busy(size) => size + count,
    }
}
"#;
