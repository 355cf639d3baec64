//! Each script in `tests/cases` has its console text beside it, and its NDJSON if such a file
//! exists. Names that start with `lint` are linted. `UPDATE_EXPECT=1` rewrites the expectations.

use std::path::Path;

use expect_test::expect_file;
use rigline_report::{Buffer, Journal, Ndjson, Outcome};
use rigline_steps::{Disk, Inputs};

use crate::harness::{console, pairs, runner};

#[test]
fn scripts_give_the_reports_beside_them() {
    let entries = std::fs::read_dir("tests/cases").unwrap();
    let mut scripts: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    scripts.retain(|path| {
        path.extension()
            .is_some_and(|end| end == "rig" || end == "visc")
    });
    assert!(!scripts.is_empty());
    for script in scripts {
        let beside = |extension| std::path::absolute(script.with_extension(extension)).unwrap();
        let screen = Buffer::default();
        let outcome = play(&script, console(&screen));
        expect_file![beside("out")].assert_eq(&format!("{}=> {outcome:?}\n", steady(&screen)));
        if beside("ndjson").exists() {
            let events = Buffer::default();
            play(
                &script,
                Journal::new(vec![Box::new(Ndjson::new(events.clone()))]),
            );
            expect_file![beside("ndjson")].assert_eq(&steady(&events));
        }
    }
}

#[test]
fn help_lists_the_tables() {
    expect_file!["../cases/help.txt"].assert_eq(&crate::toy::language().help());
}

#[test]
fn linting_a_missing_file_says_so() {
    let screen = Buffer::default();
    let linted =
        runner(Inputs::default(), console(&screen)).lint_file("absent.rig".as_ref(), &Disk);
    assert!(linted.is_err());
    assert_eq!(screen.text(), "file-not-found  absent.rig\n");
}

fn play(script: &Path, journal: Journal) -> Outcome {
    let inputs = Inputs {
        vars: pairs(&[("given", "from-flag"), ("db_password", "flag-s3cret")]),
        process_env: pairs(&[("API_TOKEN", "env-s3cret"), ("TOWN", "Ghent")]),
        ..Inputs::default()
    };
    let mut runner = runner(inputs, journal).provide("a gift");
    let outcome = if script.to_string_lossy().contains("/lint") {
        runner.lint_file(script, &Disk)
    } else {
        runner.run_file(script, &Disk)
    };
    outcome.unwrap()
}

/// The report without its folder and its times.
fn steady(report: &Buffer) -> String {
    let times =
        fancy_regex::Regex::new(r#"(?m)(?<="durationMs":)[0-9.]+|  \([0-9.]+s\)$"#).unwrap();
    let text = report.text().replace("tests/cases/", "");
    let zero =
        |found: &fancy_regex::Captures<str>| if found[0].starts_with(' ') { "" } else { "0" };
    times.replace_all(&text, zero).into_owned()
}
