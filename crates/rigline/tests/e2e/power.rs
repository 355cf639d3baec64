//! Guests that reboot, stop and die.

use std::thread;

use rigline::terminal::{End, Error, Pattern, Size, View};
use rigline::{Command, Death, ErrorKind, Machine, State};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Sh, assert_clock_is_right, boot, patiently, wait_until};

#[test]
fn a_panic_fails_every_pending_wait() {
    let death = assert_fails_every_wait(|guest| {
        let crash = Command::shell("echo c >/proc/sysrq-trigger");
        guest.exec(&crash, &patiently()).unwrap_err();
    });
    assert!(
        death.reason.contains("panicked: sysrq triggered crash"),
        "{death:?}"
    );
    assert!(death.console.contains("Kernel panic"), "{death:?}");
}

#[test]
fn a_killed_qemu_fails_every_pending_wait() {
    let death = assert_fails_every_wait(|guest| {
        let qemu = Pid::from_raw(guest.qemu_pid().unwrap() as i32).unwrap();
        kill_process(qemu, Signal::KILL).unwrap();
    });
    assert!(death.reason.contains("SIGKILL"), "{death:?}");
    assert!(death.console.contains("last words"), "{death:?}");
}

#[test]
fn a_guest_that_powers_off_fails_every_pending_wait() {
    let death = assert_fails_every_wait(|guest| {
        guest
            .exec(&Command::shell("poweroff -f"), &patiently())
            .unwrap_err();
    });
    assert!(death.reason.contains("powered off"), "{death:?}");
}

#[test]
fn a_guest_that_reboots_itself_comes_back() {
    const BOOT_ID: &str = "cat /proc/sys/kernel/random/boot_id";
    let guest = boot();
    let (hostname, first_boot) = (guest.sh("hostname"), guest.sh(BOOT_ID));
    let first_qemu = guest.qemu_pid();
    // Whether the command ends before the guest does is open.
    let _ = guest.exec(&Command::new("reboot"), &patiently());
    wait_until("the guest starts over", || guest.qemu_pid() != first_qemu);
    assert_ne!(guest.sh(BOOT_ID), first_boot);
    assert_eq!(guest.sh("hostname"), hostname);
    assert_clock_is_right(&guest);
}

#[test]
fn a_guest_can_power_itself_off() {
    let guest = boot();
    let _ = guest.exec(&Command::new("poweroff"), &patiently());
    guest.wait_stopped(&patiently()).unwrap();
    assert!(guest.death().unwrap().reason.contains("powered off"));
}

#[test]
fn a_guest_that_was_shut_down_starts_again() {
    let guest = boot();
    guest.shutdown(&patiently()).unwrap();
    assert_eq!(
        (guest.state(), guest.death(), guest.qemu_pid()),
        (State::Stopped, None, None)
    );
    let error = guest.exec(&Command::new("true"), &patiently()).unwrap_err();
    assert!(matches!(*error.kind, ErrorKind::NotRunning), "{error}");
    guest.start().unwrap();
    assert_eq!(guest.sh("echo back"), "back");
}

/// Ends a guest under a command and two terminal waits. Each must fail for that reason, rather
/// than at its deadline.
fn assert_fails_every_wait(end: impl FnOnce(&Machine)) -> Death {
    let guest = boot();
    let shell = guest.spawn(&Command::new("sh"), Size::default(), &patiently());
    let terminals = [shell.unwrap(), guest.console().unwrap()];
    guest.sh("echo last words >/dev/console");
    wait_until("the console has them", || {
        guest.console_tail().contains("last words")
    });

    thread::scope(|scope| {
        for terminal in &terminals {
            scope.spawn(|| {
                let never = Pattern::literal("never printed");
                let error = terminal
                    .expect(View::Text, &never, &patiently())
                    .unwrap_err();
                assert!(
                    matches!(
                        error,
                        Error::Ended {
                            end: End::Lost(_),
                            ..
                        }
                    ),
                    "{error}"
                );
            });
        }
        scope.spawn(|| {
            let command = Command::shell("touch waiting; sleep 9999");
            let error = guest.exec(&command, &patiently()).unwrap_err();
            assert!(matches!(*error.kind, ErrorKind::Died(_)), "{error}");
        });
        wait_until("the command runs", || guest.sh("ls") == "waiting");
        end(&guest);
    });

    guest.wait_stopped(&patiently()).unwrap();
    let later = guest.exec(&Command::new("true"), &patiently()).unwrap_err();
    match *later.kind {
        ErrorKind::Died(death) => death,
        other => panic!("a later call should tell of the death: {other}"),
    }
}
