//! The language as scripts and hosts meet it.

mod conformance;
mod diagnostics;
mod docs;
mod host;
mod limits;
mod random_programs;
mod semantics;

use rigline_wscript::{Fault, Host, Program, RunError};

fn compile(source: &str) -> Program {
    Host::new()
        .compile_source("test.ws", source)
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// What a program prints.
fn output(source: &str) -> String {
    let mut printed = Vec::new();
    let ending = compile(source)
        .run()
        .output(&mut printed)
        .call("main", Vec::new());
    ending.unwrap_or_else(|fault| panic!("{fault}"));
    String::from_utf8(printed).unwrap()
}

fn fault_of<T: std::fmt::Debug>(ending: Result<T, RunError>) -> Fault {
    match ending {
        Err(RunError::Fault(fault)) => fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

/// How a program faults, with 64 MiB to spend.
fn fault(source: &str) -> Fault {
    fault_of(
        compile(source)
            .run()
            .output(std::io::sink())
            .memory_limit(64 << 20)
            .call("main", Vec::new()),
    )
}

/// The codes of a program's errors and warnings.
fn codes(source: &str) -> Vec<&'static str> {
    Host::new()
        .check_source("test.ws", source)
        .iter()
        .map(|found| found.code)
        .collect()
}
