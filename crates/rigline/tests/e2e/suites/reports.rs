//! The reports, as programs that are not ours read them.

use expect_test::expect;

use super::{FAILS, PASSES, sandbox_with, test};
use crate::harness::{Sandbox, repository};

const REPORTS: &str = "--report junit:out/junit --report tap:out/tap --report sarif:out/sarif";

/// What a JUnit parser, a SARIF validator and `prove` make of the reports.
fn read_back(sandbox: &Sandbox) -> String {
    let reader = repository("crates/rigline/tests/e2e/suites/read_reports.py");
    // Debian's packages are for Debian's Python.
    let read = sandbox.sh(&format!(
        "/usr/bin/python3 '{}' out/junit out/sarif || exit
         prove --exec cat out/tap | grep -E 'Failed test|Parse error|^Result'",
        reader.display()
    ));
    read.exits(0).stdout.clone()
}

#[test]
fn every_kind_of_script_and_outcome_is_reported() {
    let flaky = "LOCAL\nEXEC \"test -e .tried || ! touch .tried\"";
    let sandbox = sandbox_with(&[
        ("a.visc", &format!("### good\n{PASSES}### bad\n{FAILS}")),
        ("b.visc", "REQUIRES {{size}} = 2"),
        ("c.rig", "NONSENSE"),
        (
            "d.ws",
            "fn test_good() {}\nfn test_bad() -> Result[unit, string] { Err(\"no\") }",
        ),
        ("e.script", "SCRIPT\n"),
        ("f.rig", flaky),
        ("g.script", "SCRIPT sh\necho $((6 * 7))\nEXPECT 42\n"),
    ]);
    let run = test(
        &sandbox,
        &format!(". --var size=1 --retries 1 -j3 {REPORTS}"),
    );
    run.exits(2).shows("1 flaky");
    assert!(sandbox.read("out/junit").contains("<flakyFailure"));
    expect![[r#"
        junit a.visc | (step) | ok
        junit a.visc | good | ok
        junit a.visc | bad | Failure assert-failed
        junit b.visc | (step) | Skipped None
        junit c.rig | c.rig | Error parse-unknown-verb
        junit d.ws | test_good | ok
        junit d.ws | test_bad | Failure script-failed
        junit e.script | e.script | Error parse-expected
        junit f.rig | (step) | ok
        junit g.script | (step) | ok
        sarif a.visc:6 | error assert-failed
        sarif c.rig:1 | error parse-unknown-verb
        sarif d.ws:2 | error script-failed
        sarif e.script:1 | error parse-expected
        sarif f.rig:2 | warning assert-exit-code
          Failed tests:  1, 3, 5-6
        Result: FAIL
    "#]]
    .assert_eq(&read_back(&sandbox));
}

#[test]
fn a_timeout_is_one_problem() {
    let sandbox = sandbox_with(&[
        ("a.rig", "LOCAL\nTIMEOUT 60m\nEXEC \"sleep 9999\""),
        ("b.ws", "fn test_spin() { while true {} }"),
    ]);
    test(&sandbox, &format!(". --timeout 1 -j2 {REPORTS}")).exits(1);
    let read = read_back(&sandbox);
    for problem in [
        "Error",
        "Error state-timeout",
        "sarif",
        "error state-timeout",
    ] {
        assert_eq!(read.matches(problem).count(), 2, "{read}");
    }
}

#[test]
fn hostile_output_gives_valid_inert_masked_reports() {
    let printed = r#"'printf "]]><b>&\033[2J\000\377\357\277\277\nok 9\n%s" "$(cat .key)" | tee /dev/stderr'"#;
    let steps =
        format!("### <i a=\"1\">\nLOCAL\nEXEC {printed}\nEXPECT Stdout = \"{{{{token}}}}\"");
    let sandbox = sandbox_with(&[("<a> & # TODO.rig", &steps), (".key", "hunter<2>")]);
    let run = test(&sandbox, &format!(". --var token=hunter<2> {REPORTS}"));
    run.exits(1).shows("***");
    let events = test(&sandbox, ". --var token=hunter<2> --json");
    assert_eq!(events.events().last().unwrap()["failed"], 1);
    let files = ["out/junit", "out/tap", "out/sarif"].map(|name| sandbox.read(name));
    for text in files.iter().chain([&run.stdout, &events.stdout]) {
        assert!(
            !text.contains("hunter") && !text.contains(['\x1b', '\0']),
            "{text}"
        );
    }
    expect![[r#"
        junit <a> & # TODO.rig | (step) | ok
        junit <a> & # TODO.rig | <i a="1"> | Failure assert-failed
        sarif %3Ca%3E%20%26%20%23%20TODO.rig:4 | error assert-failed
          Failed test:  1
        Result: FAIL
    "#]]
    .assert_eq(&read_back(&sandbox));
}

#[test]
fn the_events_of_tests_that_run_together_do_not_mingle() {
    let meet = |own, other| {
        format!(
            "LOCAL\nTIMEOUT 5m\nEXEC \"touch .{own}; until test -e .{other}; do sleep 0.05; done\""
        )
    };
    let sandbox = sandbox_with(&[("a.rig", &meet("a", "b")), ("b.rig", &meet("b", "a"))]);
    let mut events = test(&sandbox, ". --json --jobs 2").exits(0).events();
    let summary = events.pop().unwrap();
    assert_eq!(summary["type"], "suite.summary");
    assert_eq!([&summary["files"], &summary["passed"]], [2, 2]);
    let files = Vec::from_iter(events.split_inclusive(|event| event["type"] == "file.end"));
    assert_eq!(files.len(), 2);
    for file in files {
        assert_eq!(file[0]["type"], "file.start");
        let mut places = file.iter().filter_map(|event| event.get("location"));
        assert!(places.all(|place| place["sourcePath"] == file[0]["source"]));
    }
}
