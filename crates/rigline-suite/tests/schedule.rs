//! The scheduler, with tests that misbehave as no script should be able to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rigline_report::Outcome;
use rigline_suite::{Attempt, Ran, Runner, Schedule, Summary, Test};

/// Does what each test's name says.
#[derive(Default)]
struct Actor {
    lane_is_taken: AtomicBool,
}

impl Runner for Actor {
    fn run(&self, attempt: Attempt) -> Ran {
        match attempt.case.test.name().as_str() {
            "panic" => panic!("as the test asks"),
            "deaf" => loop {
                thread::park();
            },
            "third" if attempt.number < 3 => return Outcome::Failed.into(),
            "serial" => {
                assert!(!self.lane_is_taken.swap(true, Ordering::SeqCst));
                thread::sleep(Duration::from_millis(20));
                self.lane_is_taken.store(false, Ordering::SeqCst);
            }
            _ => {}
        }
        Outcome::Passed.into()
    }
}

fn run(schedule: Schedule, names: &[&str]) -> Summary {
    let test = |name: &&str| Test {
        file: name.into(),
        function: None,
        is_serial: *name == "serial",
    };
    let (tests, actor) = (names.iter().map(test).collect(), Actor::default());
    schedule.run(tests, Arc::new(actor), &mut []).unwrap()
}

#[test]
fn a_panic_fails_only_its_own_test() {
    let summary = run(Schedule::default(), &["pass", "panic", "pass"]);
    assert_eq!((summary.passed, summary.failed), (2, 1));
}

#[test]
fn a_test_that_will_not_stop_is_left_behind() {
    let schedule = Schedule {
        timeout: Some(Duration::from_millis(10)),
        grace: Duration::from_millis(10),
        ..Schedule::default()
    };
    assert_eq!(run(schedule, &["deaf", "deaf"]).timeout, 2);
}

#[test]
fn a_test_is_flaky_only_if_a_retry_passes() {
    for (retries, expected) in [(1, (1, 0, 1)), (2, (2, 1, 0))] {
        let schedule = Schedule {
            retries,
            ..Schedule::default()
        };
        let summary = run(schedule, &["pass", "third"]);
        assert_eq!((summary.passed, summary.flaky, summary.failed), expected);
    }
}

#[test]
fn serial_tests_never_overlap() {
    let schedule = Schedule {
        jobs: 4.try_into().unwrap(),
        ..Schedule::default()
    };
    let summary = run(schedule, &["serial", "serial", "pass", "serial"]);
    assert_eq!(summary.passed, 4);
}
