//! Measures rigline beside its peers, and prints a Markdown table for each group.
//!
//! `scripts/bench` asks it what the groups need (`needs`), installs that, and runs it (`run`) in a
//! network namespace. It also serves as the small test programs of [`probe`].

mod bench;
mod groups;
mod page;
mod peer;
mod probe;
mod process;
mod screens;
mod series;
mod table;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};

use bench::Bench;
use table::Table;

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments.as_slice() {
        ["needs", names @ ..] => {
            let groups = groups::select(names)?;
            let needs = groups.iter().flat_map(|group| group.needs);
            needs.for_each(|need| println!("{need}"));
        }
        ["run", "--write", names @ ..] => return run(names, true),
        ["run", names @ ..] => return run(names, false),
        ["probe", words @ ..] => probe::main(words)?,
        _ => bail!("run this through scripts/bench"),
    }
    Ok(ExitCode::SUCCESS)
}

/// A missed target is a result, but a measurement of rigline that breaks is a failure.
fn run(names: &[&str], updates_page: bool) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for group in groups::select(names)? {
        let (bench, mut table, start) = (Bench::new()?, Table::default(), Instant::now());
        let conditions = bench.conditions()?;
        let outcome = (group.run)(&bench, &mut table);
        if let Err(error) = &outcome {
            eprintln!("{} stopped early: {error:#}", group.name);
        }
        let seconds = start.elapsed().as_secs();
        let text = format!("{table}\n{conditions}; measured in {seconds} s.\n");
        println!("## {}\n\n{text}", group.name);
        if outcome.is_err() || table.has_failure() {
            code = ExitCode::FAILURE;
        } else if updates_page {
            page::update(&bench.root.join("docs/performance.md"), group.name, &text)?;
        }
    }
    Ok(code)
}
