//! Machines for tests of the library, all from one cache that lasts between runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use rigline::{Command, Deadline, Engine, Machine, Settings, Spec};
use tempfile::TempDir;

use super::patiently;

/// Every change to the agent leaves old bases behind.
const CACHE_SIZE: u64 = 4 << 30;

/// The engine of the shared cache, in which the kernel and the default base are ready.
pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let engine = Engine::new(Settings {
            cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
            cache_size: CACHE_SIZE,
            ..Settings::from_env().unwrap()
        });
        let first = engine.boot(&Spec::default(), &Deadline::after(Engine::BOOT_TIMEOUT));
        first.unwrap_or_else(|error| panic!("no guest boots; run scripts/setup: {error:#?}"));
        engine
    });
    &ENGINE
}

/// A fresh default guest.
pub fn boot() -> Machine {
    engine().boot(&Spec::default(), &patiently()).unwrap()
}

/// The default guest's kernel.
pub fn kernel() -> PathBuf {
    engine().kernel().unwrap().unwrap().path
}

/// Shell commands that must succeed.
pub trait Sh {
    /// Gives what the command printed, trimmed.
    fn sh(&self, script: &str) -> String;
}

impl Sh for Machine {
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let output = self.exec(&Command::shell(script), &patiently()).unwrap();
        assert_eq!(output.code(), 0, "`{script}`: {}", output.stderr());
        output.stdout().trim().to_owned()
    }
}

/// Fails unless the machine's time is the host's.
#[track_caller]
pub fn assert_clock_is_right(machine: &Machine) {
    // A busy host may stall the guest between reading the time for it and setting it.
    const SLACK: u64 = 30;
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (before, theirs, after) = (now(), machine.sh("date +%s"), now());
    let right = before - SLACK..=after + SLACK;
    assert!(
        right.contains(&theirs.parse().unwrap()),
        "{theirs} is not in {right:?}"
    );
}

/// A machine whose commands start in an empty folder.
pub struct Place {
    pub machine: Machine,
    _folder: Option<TempDir>,
}

impl Place {
    pub fn guest() -> Self {
        Self {
            machine: boot(),
            _folder: None,
        }
    }

    pub fn host() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            machine: engine().local("local", folder.path()).unwrap(),
            _folder: Some(folder),
        }
    }
}

/// Makes two tests of each function that takes a `&Machine`: one in a guest, one on the host.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::harness::Place;

            #[test]
            fn in_a_guest() {
                super::$test(&Place::guest().machine);
            }

            #[test]
            fn on_the_host() {
                super::$test(&Place::host().machine);
            }
        }
    )+};
}
