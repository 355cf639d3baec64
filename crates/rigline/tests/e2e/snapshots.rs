//! Snapshots through the library. `cases/` has those of scripts.

use std::thread;

use rigline::{Command, ErrorKind, State};

use crate::harness::{Sh, assert_clock_is_right, boot, patiently, wait_until};

/// A clock that is set back stands in for a snapshot that has aged.
#[test]
fn a_restore_brings_the_right_time_and_new_random_numbers() {
    let guest = boot();
    guest.sh("date -s '2001-02-03 04:05:06'");
    guest.snapshot("old", &patiently()).unwrap();
    let draws = [(); 2].map(|()| {
        guest.restore("old", &patiently()).unwrap();
        let draw = guest.sh("cat /proc/sys/kernel/random/uuid");
        assert_clock_is_right(&guest);
        draw
    });
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn snapshots_are_listed_replaced_and_deleted() {
    let guest = boot();
    for (name, content) in [("b", 1), ("a", 2), ("b", 3)] {
        guest.sh(&format!("echo {content} >file"));
        guest.snapshot(name, &patiently()).unwrap();
    }
    assert_eq!(guest.snapshots().unwrap(), ["a", "b"]);
    for (name, content) in [("a", "2"), ("b", "3")] {
        guest.restore(name, &patiently()).unwrap();
        assert_eq!(guest.sh("cat file"), content);
    }
    guest.delete_snapshot("a").unwrap();
    let error = guest.restore("a", &patiently()).unwrap_err();
    assert!(
        matches!(*error.kind, ErrorKind::NoSnapshot { .. }),
        "{error}"
    );
    assert_eq!(guest.sh("cat file"), "3");
}

#[test]
fn a_restore_revives_a_dead_guest() {
    let guest = boot();
    guest.sh("echo saved >file");
    guest.snapshot("alive", &patiently()).unwrap();
    let crash = Command::shell("echo c >/proc/sysrq-trigger");
    guest.exec(&crash, &patiently()).unwrap_err();
    guest.restore("alive", &patiently()).unwrap();
    assert_eq!((guest.state(), guest.death()), (State::Running, None));
    assert_eq!(guest.sh("cat file"), "saved");
}

#[test]
fn a_command_runs_on_through_a_snapshot() {
    let guest = boot();
    thread::scope(|scope| {
        let counter = scope
            .spawn(|| guest.sh("n=0; until [ -e stop ]; do echo $((n += 1)); : >started; done"));
        wait_until("the command runs", || guest.sh("ls") == "started");
        guest.snapshot("busy", &patiently()).unwrap();
        guest.sh("touch stop");
        let counted = counter.join().unwrap();
        assert!(
            counted
                .lines()
                .zip(1..)
                .all(|(line, n)| line.parse() == Ok(n))
        );
    });
    guest.restore("busy", &patiently()).unwrap();
    assert_eq!(guest.sh("ls"), "started");
}
