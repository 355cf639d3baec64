//! Terminals on machines: the usual faults of terminal drivers, and waiting for input.

use std::sync::Arc;
use std::time::Duration;

use rigline::terminal::{Certainty, End, Error, Pattern, Size, Terminal, View};
use rigline::{Command, Deadline, Machine};

use crate::harness::{Sh, boot, patiently, wait_until};

on_both!(
    no_output_is_lost_at_exit,
    a_character_split_across_reads_is_whole,
    a_line_beyond_the_kernels_limit_arrives_whole,
    echo_is_not_output,
    queries_are_answered_while_the_caller_is_elsewhere,
    a_marker_is_found_after_a_flood,
    a_deadline_holds_during_a_flood,
    a_program_that_is_otherwise_engaged_is_not_waiting_for_input,
);

fn no_output_is_lost_at_exit(machine: &Machine) {
    let terminal = spawn(machine, "seq 6000; exit 3");
    assert_eq!(terminal.wait_for_exit(&patiently()).unwrap().code(), 3);
    let numbers: String = (1..=6000).map(|n| format!("{n}\n")).collect();
    assert!(terminal.read(View::Text) == numbers);

    let error = expect(&terminal, "more", &patiently()).unwrap_err();
    assert!(
        matches!(
            error,
            Error::Ended {
                end: End::Exited(_),
                ..
            }
        ),
        "{error}"
    );
}

fn a_character_split_across_reads_is_whole(machine: &Machine) {
    machine.sh("mkfifo gate");
    let terminal = spawn(machine, r"printf '5\342'; cat gate; printf '\202\254!'");
    let first_read = Pattern::literal("5");
    terminal
        .expect(View::Raw, &first_read, &patiently())
        .unwrap();
    machine.sh(": >gate");
    terminal.wait_for_exit(&patiently()).unwrap();
    assert_eq!(terminal.read(View::Text), "5€!");
}

fn a_line_beyond_the_kernels_limit_arrives_whole(machine: &Machine) {
    let line = "0123456789".repeat(500);
    let terminal = spawn(machine, "cat >received");
    terminal.send_line(&line, &patiently()).unwrap();
    terminal.send([4], &patiently()).unwrap();
    terminal.wait_for_exit(&patiently()).unwrap();
    assert!(machine.sh("cat received") == line);
}

fn echo_is_not_output(machine: &Machine) {
    let shell = spawn(machine, "sh");
    shell
        .send_line("true needle; echo stuck; sleep 9999", &patiently())
        .unwrap();
    wait_until("the shell is stuck", || {
        shell.unread(View::Text).contains("stuck\n")
    });
    shell
        .send_line_now("echo needle again", &patiently())
        .unwrap();
    let echo = Pattern::literal("needle again");
    shell.expect(View::Raw, &echo, &patiently()).unwrap();
    assert_times_out(expect(&shell, "needle", &briefly()));
}

fn queries_are_answered_while_the_caller_is_elsewhere(machine: &Machine) {
    let script =
        r"stty raw -echo; printf '\033[3;7H\033[6n'; dd bs=1 count=6 of=answer; touch done";
    let _terminal = spawn(machine, script);
    wait_until("the program has its answer", || {
        machine.sh("ls").contains("done")
    });
    assert_eq!(machine.sh("cat answer"), "\x1b[3;7R");
}

fn a_marker_is_found_after_a_flood(machine: &Machine) {
    machine.sh("yes $(printf %099d 0) | head -n 1000 >block");
    let terminal = spawn(machine, "cat $(yes block | head -n 120); echo marker");
    expect(&terminal, "marker", &patiently()).unwrap();
}

fn a_deadline_holds_during_a_flood(machine: &Machine) {
    let terminal = spawn(machine, "yes flood");
    expect(&terminal, "flood\nflood", &patiently()).unwrap();
    assert_times_out(expect(&terminal, "marker", &briefly()));
    assert_eq!(machine.sh("echo unhindered"), "unhindered");
}

fn a_program_that_is_otherwise_engaged_is_not_waiting_for_input(machine: &Machine) {
    machine.sh("mkfifo pipe");
    for work in [
        "sleep 9999",
        "while :; do :; done",
        "read line <>pipe",
        "sleep 9999 | cat",
    ] {
        let terminal = spawn(machine, &format!("echo started; {work}"));
        expect(&terminal, "started", &patiently()).unwrap();
        assert_times_out(terminal.wait_for_input(&briefly()));
        machine.hang_up(&terminal);
    }
}

#[test]
fn busybox_programs_are_seen_to_wait_for_input() {
    let guest = boot();
    let programs = [
        "sh",
        "cat",
        "read line",
        "dc",
        "vi",
        "seq 999 | less",
        "sh -c 'cat; true'; true",
    ];
    for program in programs {
        let waiting = spawn(&guest, program).wait_for_input(&patiently());
        assert_eq!(waiting, Ok(Certainty::Known), "{program}");
    }
}

#[test]
fn a_line_that_missed_its_deadline_is_never_typed() {
    let guest = boot();
    guest.sh("mkfifo gate");
    let terminal = spawn(&guest, "cat gate; read line; echo got $line");
    assert_times_out(terminal.send_line("early", &briefly()));
    guest.sh(": >gate");
    terminal.send_line("late", &patiently()).unwrap();
    expect(&terminal, "got late", &patiently()).unwrap();
}

fn spawn(machine: &Machine, script: &str) -> Arc<Terminal> {
    let command = Command::shell(script);
    machine
        .spawn(&command, Size::default(), &patiently())
        .unwrap()
}

fn expect(terminal: &Terminal, text: &str, deadline: &Deadline) -> Result<(), Error> {
    terminal
        .expect(View::Text, &Pattern::literal(text), deadline)
        .map(drop)
}

/// For a wait whose event must never come.
fn briefly() -> Deadline {
    Deadline::after(Duration::from_millis(400))
}

#[track_caller]
fn assert_times_out<T: std::fmt::Debug>(waited: Result<T, Error>) {
    assert!(matches!(waited, Err(Error::TimedOut { .. })), "{waited:?}");
}

#[test]
fn absence_is_not_shown_by_a_program_that_never_ran_or_has_yet_to_finish() {
    let sandbox = crate::harness::Sandbox::new();
    let never_ran = "LOCAL\nSPAWN no-such-program\nEXPECT Terminal NOT CONTAINS error";
    sandbox.steps(never_ran).exits(1).shows("code 127");
    sandbox.write("lines", "SCRIPT no-such-program\nUNEXPECT error");
    sandbox
        .rigline(&["run", "lines"])
        .exits(1)
        .shows("code 127");
    let still_running = "BOOT agent=off\nTIMEOUT 4m
        SEND-LINE 'sleep 2; echo $((6 * 7))x'\nEXPECT Console NOT CONTAINS '42x'";
    sandbox
        .steps(still_running)
        .exits(1)
        .shows("but got \"42x\"");
}
