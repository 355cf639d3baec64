//! Lab files as their authors meet them.

mod docs;
mod messages;
mod model;
mod order;
mod robustness;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rigline_labfile::{Lab, LabFile, Report};

const PATH: &str = "vmlab.wcl";
/// Uses every block and attribute.
const EVERYTHING: &str = include_str!("everything.wcl");

fn check(text: impl AsRef<[u8]>) -> Report {
    rigline_labfile::check(
        Path::new(PATH),
        &BTreeMap::from([(PathBuf::from(PATH), text)]),
    )
}

fn file(text: &str) -> LabFile {
    let report = check(text);
    assert_eq!(problems(&report), "");
    report.file.unwrap()
}

/// A file whose lab holds `body`, which starts on line 1.
fn in_lab(body: &str) -> String {
    format!("import <vmlab.wcl> lab \"l\" {{{body}\n}}")
}

fn lab(body: &str) -> Lab {
    file(&in_lab(body)).lab.unwrap()
}

fn problems(report: &Report) -> String {
    let lines = report.problems.iter().map(|problem| match &problem.hint {
        Some(hint) => format!("{problem} [{hint}]\n"),
        None => format!("{problem}\n"),
    });
    lines.collect()
}
