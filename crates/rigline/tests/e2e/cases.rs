//! The cases in `cases/`, each run in a fresh copy of its folder.
//!
//! A `.console` file is a transcript. A line that starts with `$ ` is a shell command. What the
//! command must print follows, [with wildcards](assert_matches), and then `[exit N]` unless N is 0.
//! Lines that start with `# ` are comments. `$KERNEL` is the default guest's kernel.
//!
//! A script in a folder named `passing` holds its own assertions, and needs no transcript.

use std::fs;
use std::path::Path;

use regex::Regex;

use crate::harness::{Sandbox, assert_matches, check_each, files_in, kernel, repository};

const CASES: &str = "crates/rigline/tests/e2e/cases";

#[test]
fn scripts_pass() {
    check_cases(
        |name| name.parent().unwrap().ends_with("passing"),
        |sandbox, file| {
            sandbox.rigline(&["run", file]).exits(0).hides("skipped");
        },
    );
}

#[test]
fn transcripts_replay() {
    check_cases(
        |name| name.extension() == Some("console".as_ref()),
        |sandbox, file| replay(sandbox, &fs::read_to_string(sandbox.path(file)).unwrap()),
    );
}

fn check_cases(is_case: fn(&Path) -> bool, check: fn(&Sandbox, &str)) {
    let names = files_in(&repository(CASES)).into_iter();
    let cases = names.filter(|name| is_case(name.as_ref()));
    check_each(cases.map(|name| (name, ())), |name, ()| {
        let (folder, file) = name.rsplit_once('/').unwrap();
        let sandbox = Sandbox::new().env("KERNEL", kernel());
        sandbox.copy_in(&repository(CASES).join(folder), ".");
        check(&sandbox, file);
        sandbox.assert_nothing_is_left();
    });
}

fn replay(sandbox: &Sandbox, transcript: &str) {
    let lines = transcript.lines().filter(|line| !line.starts_with("# "));
    let transcript: String = lines.flat_map(|line| ["\n", line]).collect();
    let exchanges: Vec<_> = transcript.split("\n$ ").skip(1).collect();
    assert!(!exchanges.is_empty(), "the transcript has no command");
    let slow_step_time = Regex::new(r"(?m)  \([\d.]+s\)$").unwrap();
    for exchange in exchanges {
        let (command, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let finished = sandbox.sh(&format!("set -o pipefail; exec 2>&1; {command}"));
        let printed = slow_step_time.replace_all(finished.stdout.trim_end(), "");
        let actual = match finished.code {
            0 => printed.into_owned(),
            code => format!("{printed}\n[exit {code}]"),
        };
        println!("$ {command}");
        assert_matches(actual.trim_matches('\n'), expected.trim_matches('\n'));
    }
}
