//! Commands, which behave alike in a guest and on the host.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rigline::{Cancel, Command, Deadline, ErrorKind, Failure, Machine, Printed, Stop, Streams};

use crate::harness::{PATIENCE, Sh, patiently, wait_until};

on_both!(
    streams_and_status_are_kept_apart,
    input_folder_and_environment_arrive,
    what_cannot_start_is_named,
    megabytes_pass_both_ways_unchanged,
    output_arrives_while_the_command_runs,
    a_background_child_does_not_hold_up_the_call,
    a_deadline_keeps_partial_output,
    a_deadline_kills_the_whole_tree,
    a_deadline_finds_a_daemon_that_cleared_its_environment,
    cancelling_kills_the_whole_tree,
    many_commands_run_at_once,
    a_stalled_reader_stalls_no_other,
    stats_describe_the_machine,
);

fn streams_and_status_are_kept_apart(machine: &Machine) {
    let run = |script| machine.exec(&Command::shell(script), &patiently()).unwrap();
    let output = run(r"printf 'out\0\377'; echo err >&2; exit 7");
    assert_eq!(output.printed.stdout, b"out\0\xff");
    assert_eq!(output.stderr(), "err\n");
    assert_eq!((output.code(), output.ending.pipe_held), (7, false));
    assert_eq!(run("kill -TERM $$").code(), 128 + 15);
}

fn input_folder_and_environment_arrive(machine: &Machine) {
    let command = Command::shell(r#"cat; pwd; echo "$GREETING" "$0""#)
        .arg("two  words")
        .stdin("fed\n")
        .cwd("/proc")
        .env("GREETING", "a=b 'é'");
    let output = machine.exec(&command, &patiently()).unwrap();
    assert_eq!(output.stdout(), "fed\n/proc\na=b 'é' two  words\n");
    assert_eq!(machine.sh("cat; echo ${GREETING:-forgotten}"), "forgotten");
}

fn what_cannot_start_is_named(machine: &Machine) {
    let fail = |command: Command| machine.exec(&command, &patiently()).unwrap_err();
    let error = fail(Command::new("no-such-program"));
    assert!(
        matches!(*error.kind, ErrorKind::Agent(Failure::Start { .. })),
        "{error}"
    );
    assert!(error.to_string().contains("no-such-program"), "{error}");
    let error = fail(Command::new("true").cwd("/no/such/folder"));
    assert!(error.to_string().contains("/no/such/folder"), "{error}");
}

fn megabytes_pass_both_ways_unchanged(machine: &Machine) {
    let bytes: Vec<u8> = (0..4_000_000_u32).flat_map(u32::to_le_bytes).collect();
    let run = |program| {
        let command = Command::new(program).stdin(bytes.clone());
        machine.exec(&command, &patiently()).unwrap()
    };
    assert!(run("cat").printed.stdout == bytes);
    assert_eq!(run("true").code(), 0, "unread input is no error");
}

fn output_arrives_while_the_command_runs(machine: &Machine) {
    let (input, mut answer) = io::pipe().unwrap();
    let mut heard = Vec::<u8>::new();
    let streams = Streams {
        stdin: Some(Box::new(input)),
        stdout: &mut OnWrite(|bytes: &[u8]| {
            heard.extend(bytes);
            if heard == b"who?\n" {
                answer.write_all(b"me\n").unwrap();
            }
        }),
        stderr: &mut io::sink(),
    };
    let command = Command::shell("echo 'who?'; read name; echo hello $name");
    machine.stream(&command, streams, &patiently()).unwrap();
    assert_eq!(heard, b"who?\nhello me\n");
}

fn a_background_child_does_not_hold_up_the_call(machine: &Machine) {
    let command = Command::shell("sleep 9999 & echo $! >pid; echo hi");
    let output = machine.exec(&command, &patiently()).unwrap();
    assert_eq!((&*output.stdout(), output.code()), ("hi\n", 0));
    assert!(output.ending.pipe_held);
    machine.sh("kill -0 $(cat pid)");
}

fn a_deadline_keeps_partial_output(machine: &Machine) {
    let command = Command::shell("echo err >&2; echo out; sleep 9999");
    assert_eq!(time_out(machine, &command, "out\n").stderr, b"err\n");
}

fn a_deadline_kills_the_whole_tree(machine: &Machine) {
    let ways = [
        r#"sh -c "$child" &"#,
        r#"setsid sh -c "$child" &"#,
        r#"(sh -c "$child" &)"#,
        r#"(setsid sh -c "$child" >/dev/null 2>&1 &)"#,
    ];
    machine.sh("sleep 9999 >/dev/null 2>&1 & echo $! >bystander");
    time_out(machine, &tree(&ways), "grown\n");
    assert_tree_is_gone(machine);
    machine.sh("kill -0 $(cat bystander)");
}

fn a_deadline_finds_a_daemon_that_cleared_its_environment(machine: &Machine) {
    let daemon = r#"(env -i setsid /bin/sh -c "$child" >/dev/null 2>&1 &)"#;
    time_out(machine, &tree(&[daemon]), "grown\n");
    assert_tree_is_gone(machine);
}

fn cancelling_kills_the_whole_tree(machine: &Machine) {
    let cancel = Cancel::default();
    let streams = Streams {
        stdin: None,
        stdout: &mut OnWrite(|_: &[u8]| cancel.cancel()),
        stderr: &mut io::sink(),
    };
    let command = tree(&[r#"(setsid sh -c "$child" &)"#]);
    let stopped = machine.stream(&command, streams, &cancel.deadline(PATIENCE));
    assert_eq!(stopped.unwrap_err().kind.stop(), Some(Stop::Cancelled));
    assert_tree_is_gone(machine);
}

/// Starts a stubborn `$child` in each of these ways, says `grown`, and never ends.
fn tree(ways: &[&str]) -> Command {
    let (count, starts) = (ways.len() + 1, ways.join("\n"));
    Command::shell(format!(
        r#"child='trap "" TERM HUP INT; echo $$ >>pids; exec sleep 9999'
        echo $$ >pids
        {starts}
        until [ $(wc -l <pids) = {count} ]; do sleep 0.05; done
        echo grown
        sleep 9999"#
    ))
}

#[track_caller]
fn assert_tree_is_gone(machine: &Machine) {
    let survivors = "for pid in $(cat pids); do [ ! -e /proc/$pid ] || echo $pid; done";
    wait_until("the tree is gone", || machine.sh(survivors).is_empty());
}

/// Lets a command run out of time after it has printed `stdout`. On a busy host that may take
/// several tries, each with a longer deadline.
#[track_caller]
fn time_out(machine: &Machine, command: &Command, stdout: &str) -> Printed {
    let mut limit = Duration::from_millis(500);
    loop {
        let error = machine.exec(command, &Deadline::after(limit)).unwrap_err();
        let ErrorKind::Killed { stop, partial, .. } = *error.kind else {
            panic!("{error}");
        };
        assert_eq!(stop, Stop::TimedOut(limit));
        if partial.stdout == stdout.as_bytes() {
            return partial;
        }
        limit *= 2;
        assert!(limit < PATIENCE, "`{command}` printed only {partial:?}");
    }
}

/// Each command waits for the next one, so none ends unless all run together.
fn many_commands_run_at_once(machine: &Machine) {
    const COUNT: usize = 24;
    machine.sh(&format!("mkfifo $(seq 0 {COUNT})"));
    thread::scope(|scope| {
        for link in 0..COUNT {
            scope.spawn(move || {
                let next = link + 1;
                let relay = format!("read n <{link}; echo $((n + 1)) >{next}; echo $n");
                assert_eq!(machine.sh(&relay), link.to_string());
            });
        }
        assert_eq!(
            machine.sh(&format!("echo 0 >0; cat {COUNT}")),
            COUNT.to_string()
        );
    });
}

fn a_stalled_reader_stalls_no_other(machine: &Machine) {
    const FLOOD: usize = 64 << 20;
    let (stalled, has_stalled) = mpsc::channel();
    thread::scope(|scope| {
        let (release, released) = mpsc::channel::<()>();
        let flood = scope.spawn(move || {
            let mut count = 0;
            let streams = Streams {
                stdin: None,
                stdout: &mut OnWrite(|bytes: &[u8]| {
                    count += bytes.len();
                    stalled.send(()).unwrap();
                    let _ = released.recv();
                }),
                stderr: &mut io::sink(),
            };
            let script = format!(
                "dd if=/dev/zero bs=1M count={}; touch finished",
                FLOOD >> 20
            );
            machine
                .stream(&Command::shell(script), streams, &patiently())
                .unwrap();
            count
        });
        has_stalled.recv().unwrap();
        assert_eq!(machine.sh("seq 100000").lines().count(), 100_000);
        machine.sh("test ! -e finished");
        drop(release);
        assert_eq!(flood.join().unwrap(), FLOOD);
    });
}

fn stats_describe_the_machine(machine: &Machine) {
    let stats = machine.stats(&patiently()).unwrap();
    let kib = machine.sh("awk '/^MemTotal/ { print $2 }' /proc/meminfo");
    assert_eq!((stats.memory_total / 1024).to_string(), kib);
    assert!(
        (1..stats.memory_total).contains(&stats.memory_used),
        "{stats:?}"
    );
    assert!((0.0..=100.0).contains(&stats.cpu_percent), "{stats:?}");
    let root = stats.disks.iter().find(|disk| disk.mount == "/");
    assert!(
        root.is_some_and(|disk| disk.used <= disk.total),
        "{stats:?}"
    );
}

/// Hands each piece of output to a function.
struct OnWrite<F>(F);

impl<F: FnMut(&[u8])> Write for OnWrite<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0)(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
