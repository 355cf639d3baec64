//! Runs that are interrupted or killed.

use rustix::process::{Signal, kill_process};

use crate::harness::{Running, Sandbox, files_in, wait_until};

/// A guest, and every kind of child on the host, and then a wait without end.
const BUSY: &str = r#"
BOOT @guest
SNAPSHOT saved
EXEC "echo evidence >log"
LOCAL @host
EXEC "sleep 7001 >/dev/null 2>&1 &"
EXEC "(setsid sh -c 'trap \"\" TERM HUP; exec sleep 7002' >/dev/null 2>&1 &)"
SPAWN "nohup sleep 7003"
TIMEOUT 60m
EXEC "exec sleep 7004"
EXEC "touch not-reached"
CLEANUP
USE @guest
DOWNLOAD log TO log
"#;

fn start_busy_run(sandbox: &Sandbox) -> Running {
    let mut run = sandbox.start_steps(BUSY, &[]);
    run.wait_for("TIMEOUT 60m");
    for child in [
        "sleep 7001",
        "sleep 7002",
        "sleep 7003",
        "sleep 7004",
        "qemu",
    ] {
        wait_until(child, || !sandbox.processes_with(child).is_empty());
    }
    run
}

fn assert_cleans_up_after(interrupt: fn(&Running)) {
    let sandbox = Sandbox::new();
    let run = start_busy_run(&sandbox);
    interrupt(&run);
    run.finish().exits(1).shows("interrupted");
    assert_eq!(sandbox.read("log"), "evidence\n");
    assert!(!sandbox.path("not-reached").exists());
    sandbox.assert_nothing_is_left();
}

#[test]
fn ctrl_c_runs_the_clean_up() {
    assert_cleans_up_after(Running::press_ctrl_c);
}

#[test]
fn sigterm_runs_the_clean_up() {
    assert_cleans_up_after(|run| run.signal(Signal::TERM));
}

#[test]
fn a_second_ctrl_c_ends_the_clean_up() {
    let sandbox = Sandbox::new();
    let steps =
        "LOCAL\nTIMEOUT 60m\nEXEC 'sleep 7001'\nCLEANUP\nEXEC 'sleep 7002'\nEXEC 'touch late'";
    let run = sandbox.start_steps(steps, &[]);
    for child in ["sleep 7001", "sleep 7002"] {
        wait_until(child, || !sandbox.processes_with(child).is_empty());
        run.press_ctrl_c();
    }
    run.finish().exits(1);
    assert!(!sandbox.path("late").exists());
    sandbox.assert_nothing_is_left();
}

#[test]
fn ctrl_c_ends_exec_as_it_would_a_command() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start(&["exec", "--", "sh", "-c", "echo started; sleep 9999"]);
    run.wait_for("started");
    run.press_ctrl_c();
    run.finish().exits(130);
    sandbox.assert_nothing_is_left();
}

#[test]
fn sigkill_leaves_nothing() {
    let sandbox = Sandbox::new();
    let run = start_busy_run(&sandbox);
    run.signal(Signal::KILL);
    run.finish().exits(128 + 9);
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_base_that_was_cut_short_leaves_nothing_for_good() {
    let sandbox = Sandbox::with_empty_cache();
    let drafts = || sandbox.cache().join("building").read_dir().unwrap().count();
    let cut_short = |signal| {
        let run = sandbox.start(&["exec", "--", "sleep", "9999"]);
        wait_until("the base boots", || {
            !sandbox.processes_with("-kernel").is_empty()
        });
        run.signal(signal);
        assert_ne!(run.finish().code, 0);
        sandbox.assert_nothing_is_left();
    };

    cut_short(Signal::INT);
    assert_eq!(drafts(), 0);

    cut_short(Signal::KILL);
    sandbox.rigline(&["cache", "prune"]).exits(0);
    assert_eq!(drafts(), 0);

    cut_short(Signal::KILL);
    sandbox.rigline(&["exec", "--", "true"]).exits(0);
    assert_eq!(drafts(), 0);
    assert_ne!(files_in(&sandbox.cache().join("entries")).len(), 0);
}

#[test]
fn a_killed_qemu_fails_the_run_with_the_console() {
    let sandbox = Sandbox::new();
    let steps = "BOOT\nEXEC 'echo last words >/dev/console'\nEXPECT Console CONTAINS 'last words'\n\
                 SPAWN\nTIMEOUT 60m\nEXPECT Terminal CONTAINS never";
    let mut run = sandbox.start_steps(steps, &[]);
    run.wait_for("TIMEOUT 60m");
    for qemu in sandbox.processes_with("qemu") {
        kill_process(qemu, Signal::KILL).unwrap();
    }
    run.finish()
        .exits(1)
        .shows("QEMU ended")
        .shows("| last words");
}
