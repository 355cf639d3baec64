//! A small wrong program for each kind of diagnostic, and a snapshot of what it is told.

use std::fs;

use expect_test::expect_file;
use rigline_wscript::{Diagnostic, Host};

/// `wrong_programs.txt` has a line `=== CODE` above each program, and `-- FILE` above any other
/// file it needs.
#[test]
fn every_kind_has_a_snapshot() {
    let (mut snapshot, mut unseen) = (String::new(), Diagnostic::codes().to_vec());
    for case in include_str!("wrong_programs.txt").split("=== ").skip(1) {
        let (code, files) = case.split_once('\n').unwrap();
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        for file in format!("main.ws\n{files}").split("\n-- ") {
            let (name, text) = file.split_once('\n').unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
        let found = Host::new().check(folder.join("main.ws"));
        assert!(
            !found.is_empty() && found.iter().all(|diagnostic| diagnostic.code == code),
            "{case}\n{found}"
        );
        unseen.retain(|other| *other != code);
        snapshot += &(found
            .to_string()
            .replace(&format!("{}/", folder.display()), "")
            + "\n");
    }
    assert_eq!(unseen, [""; 0]);
    expect_file!["snapshots/diagnostics.txt"].assert_eq(&snapshot);
}
