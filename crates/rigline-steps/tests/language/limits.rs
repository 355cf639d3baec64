use rigline_report::Outcome;
use rigline_steps::Inputs;

use crate::harness::Files;

#[test]
fn a_hundred_thousand_statements_run() {
    let pair = |n| format!("@v{n} = {n}\nEXPECT {{{{v{n}}}}} MATCHES '^[0-9]+$'\n");
    let script: String = (0..50_000).map(pair).collect();
    let (_, console) = Files::one("test.rig", script).run(Inputs::default());
    assert_eq!(console.lines().last(), Some("100000/100000 ok"));
}

#[test]
fn scripts_past_a_limit_are_refused() {
    for (script, limit) in [
        ("REPEAT 1\n".repeat(100_000), "64 loops"),
        (" ".repeat(33 << 20), "33554432 bytes"),
        ("NOPE\n".repeat(100_000), "200 problems"),
        ("$".repeat(100_000), "200 problems"),
        ("PRINT {{nope}}\n".repeat(1000), "200 problems"),
        (format!("PRINT {}", "a/".repeat(100_000)), "10000 tokens"),
    ] {
        assert_last_problem(&Files::one("test.rig", script), limit);
    }
}

#[test]
fn runaway_includes_are_refused() {
    let chain = |depth: usize, copies| {
        let file = |n: usize| {
            let next = format!("INCLUDE f{}\n", n + 1);
            (
                format!("f{n}"),
                next.repeat(if n < depth { copies } else { 0 }).into(),
            )
        };
        Files((0..=depth).map(file).collect())
    };
    assert_last_problem(&chain(30, 2), "10000 includes");
    assert_last_problem(&chain(40, 1), "32 includes");
}

#[test]
fn a_string_that_doubles_fails_before_memory_does() {
    let script = "@s = x\nREPEAT 100\n@s = \"{{s}}{{s}}\"\nEND";
    let (outcome, console) = Files::one("test.rig", script).run(Inputs::default());
    assert_eq!(outcome, Outcome::Failed);
    assert!(console.contains("67108864 bytes in a string"), "{console}");
}

#[track_caller]
fn assert_last_problem(files: &Files, limit: &str) {
    let problems = files.problems();
    let message = &problems.last().unwrap().message;
    assert!(message.contains(limit), "{message}");
}
