//! Forks, of a base or of a running machine, share nothing.

use std::collections::HashSet;
use std::{fs, thread};

use rigline::{Machine, Spec};

use crate::harness::{Sh, assert_clock_is_right, boot, engine, patiently, wait_until};

#[test]
fn forks_of_a_base_are_independent() {
    let guests = [boot(), boot(), boot()];
    assert_each_is_its_own(&guests);
    boot().sh("test ! -e mine");
}

#[test]
fn forks_of_a_running_machine_are_independent() {
    let original = boot();
    original.sh("echo before >inherited; sleep 9999 >/dev/null 2>&1 & echo $! >pid");
    original.sh("date -s '2001-02-03 04:05:06'");
    let copies = ["left", "right"].map(|name| original.fork(name, &patiently()).unwrap());
    assert_each_is_its_own(&copies);
    original.sh("test ! -e mine; kill $(cat pid)");

    drop(original);
    for copy in &copies {
        assert_eq!(copy.sh("kill -0 $(cat pid) && cat inherited"), "before");
        assert_eq!(copy.sh("hostname"), copy.name());
    }
}

#[test]
fn a_machine_outlives_the_thread_that_made_it() {
    let made = thread::spawn(|| {
        let local = engine().local("local", "/".as_ref()).unwrap();
        (fs::read_link("/proc/thread-self").unwrap(), [boot(), local])
    });
    let (thread, machines) = made.join().unwrap();
    wait_until("the thread is gone", || {
        !fs::exists(format!("/proc/{}", thread.display())).unwrap()
    });
    for machine in machines {
        assert_eq!(machine.sh("echo alive"), "alive");
    }
}

#[test]
fn a_guest_ends_with_its_last_handle() {
    let guest = boot();
    let qemu = format!("/proc/{}", guest.qemu_pid().unwrap());
    let clone = guest.clone();
    drop(guest);
    assert_eq!(clone.sh("echo alive"), "alive");
    drop(clone);
    assert!(!fs::exists(qemu).unwrap());
}

#[test]
fn other_hardware_gets_another_base() {
    let mut spec = Spec::default();
    for (key, value) in [
        ("memory", "384M"),
        ("cpus", "2"),
        ("append", "flavour=mint"),
    ] {
        spec.set(key, value, "".as_ref()).unwrap();
    }
    let guest = engine().boot(&spec, &patiently()).unwrap();
    let mib = guest.stats(&patiently()).unwrap().memory_total >> 20;
    assert!((257..=384).contains(&mib), "{mib} MiB");
    assert_eq!(guest.sh("grep -q flavour=mint /proc/cmdline && nproc"), "2");
    assert_eq!(boot().sh("nproc"), "1");
}

#[track_caller]
fn assert_each_is_its_own(machines: &[Machine]) {
    // Random numbers come first, before anything else can stir the pool.
    for question in ["head -c 16 /dev/urandom | od -An -tx1", "hostname"] {
        let answers: HashSet<_> = machines.iter().map(|it| it.sh(question)).collect();
        assert_eq!(answers.len(), machines.len(), "`{question}`: {answers:?}");
    }
    for machine in machines {
        assert_clock_is_right(machine);
        machine.sh("test ! -e mine && hostname >mine");
    }
    for machine in machines {
        assert_eq!(machine.sh("cat mine"), machine.sh("hostname"));
    }
}
