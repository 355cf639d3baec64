//! What the tests share.
//!
//! - [`Sandbox`] is a scratch folder in which the binary or a shell command runs.
//! - [`boot`], [`Sh`] and `on_both!` are for tests of the library.
//! - [`check_each`] makes one test of many files.
//!
//! No test measures time. One that must not wait for a deadline sets that deadline far beyond
//! [`PATIENCE`], after which the harness fails it.

#[macro_use]
mod machines;
mod process;
mod roots;
mod sandbox;
mod wildcards;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use rigline::Deadline;
use walkdir::WalkDir;

pub use machines::{Place, Sh, assert_clock_is_right, boot, engine, kernel};
pub use process::{Finished, Running};
pub use sandbox::Sandbox;
pub use wildcards::assert_matches;

/// Longer than anything takes on a very busy host.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A deadline that only a fault reaches.
pub fn patiently() -> Deadline {
    Deadline::after(PATIENCE)
}

/// Polls for something that announces itself in no other way.
#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_to_hold(holds), "gave up waiting until {what}");
}

fn comes_to_hold(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.unwrap().join(path)
}

/// The files below a folder, sorted, and named from that folder on.
pub fn files_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    entries
        .map(Result::unwrap)
        .filter(|entry| !entry.file_type().is_dir())
        .map(|file| file.path().strip_prefix(folder).unwrap().to_owned())
        .map(|name| name.display().to_string())
        .collect()
}

/// Checks every case and then names all that failed. `CASE=text` picks those with that in their name.
pub fn check_each<T>(cases: impl IntoIterator<Item = (String, T)>, check: impl Fn(&str, T)) {
    let wanted = env::var("CASE").unwrap_or_default();
    let (mut count, mut failed) = (0, Vec::new());
    for (name, case) in cases.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        println!("case {name}");
        count += 1;
        if catch_unwind(AssertUnwindSafe(|| check(&name, case))).is_err() {
            failed.push(name);
        }
    }
    assert!(count > 0, "there are no cases");
    assert!(failed.is_empty(), "these cases failed: {failed:#?}");
}
