//! What counts as waiting for input.

use rigline_terminal::{Certainty, Error, Terminal};

use crate::{Steps, briefly, python, run, sh, soon};

#[track_caller]
fn assert_not_waiting(terminal: &Terminal, case: &str) {
    let result = terminal.wait_for_input(&briefly());
    assert!(
        matches!(result, Err(Error::TimedOut { .. })),
        "{case}: {result:?}"
    );
}

#[test]
fn every_way_of_blocking_on_the_terminal_is_seen() {
    for script in [
        "os.read(0, 1)",
        "os.readv(0, [bytearray(1)])",
        "open('/dev/tty').read()",
        "select.select([0], [], [])",
        "select.select([os.dup2(os.open('/dev/tty', 0), 700)], [], [])",
        "p = select.poll(); p.register(os.pipe()[0]); p.register(0, 1); p.poll()",
        "e = select.epoll(); e.register(0, select.EPOLLIN); e.poll()",
        "i, o = select.epoll(), select.epoll(); i.register(0, 1); o.register(i, 1); o.poll()",
        "i = select.epoll(); i.register(0, 1); select.select([i], [], [])",
        "threading.Thread(target=input).start(); time.sleep(1000)",
        "threading.Thread(target=input).start()\nwhile True: pass",
        "os.system('sh -c \"cat; true\"; true')",
        "os.system('setsid -w cat; true')",
        "[os.system('true') for _ in range(600)]; os.system('cat; true')",
    ] {
        let terminal = python(&format!("print('before')\n{script}"));
        assert_eq!(
            terminal.wait_for_input(&soon()),
            Ok(Certainty::Known),
            "{script}"
        );
        assert_eq!(terminal.last_lines(1), "before", "{script}");
    }
}

#[test]
fn being_busy_with_anything_else_is_not_waiting() {
    let cases = [
        "time.sleep(1000)",
        "while True: pass",
        "tty.setraw(0); time.sleep(1000)",
        "a, b = socket.socketpair(); a.recv(1)",
        "select.select([os.pipe()[0]], [], [])",
        "p = select.poll(); p.register(0, select.POLLPRI); p.poll()",
        "e = select.epoll(); e.register(os.pipe()[0], 1); e.poll()",
        "os.read(os.openpty()[1], 1)",
        "select.select([os.openpty()[1]], [], [])",
    ];
    for (script, terminal) in cases.map(|s| (s, python(&format!("print('up')\n{s}")))) {
        terminal.sees("up");
        assert_not_waiting(&terminal, script);
    }
}

#[test]
fn a_stopped_process_waits_again_only_once_it_is_continued() {
    for call in [
        "os.read(0, 1)",
        "p = select.poll(); p.register(0, 1); p.poll(10**7)",
    ] {
        let terminal = python(&format!("print(os.getpid())\n{call}"));
        let pid = terminal.rest();
        let signal = |name| run(&["dash", "-c", &format!("kill -{name} {pid}")]).rest();
        signal("STOP");
        assert_not_waiting(&terminal, call);
        signal("CONT");
        assert_eq!(terminal.wait_for_input(&soon()), Ok(Certainty::Known));
    }
}

#[test]
fn a_shell_is_not_waiting_between_a_line_and_its_child() {
    for words in [&["dash"][..], &["bash", "--norc"]] {
        let shell = run(words);
        for n in 0..100 {
            assert_eq!(shell.answer(&format!("/bin/echo {n} | cat")), n.to_string());
        }
    }
}

#[test]
fn a_later_stage_of_a_pipeline_gets_to_finish() {
    let pipeline = sh("cat | cat | sed -u s/a/b/");
    pipeline.send_line("a", &soon()).unwrap();
    pipeline.sees("b");
    let answered = (0..50).filter(|_| pipeline.answer("a") == "b").count();
    // The grace is bounded, so a starved stage may miss it now and then.
    assert!(answered >= 45, "{answered}");
}

#[test]
fn a_relay_waits_only_when_the_program_behind_it_does() {
    let socket = tempfile::tempdir().unwrap();
    let socket = socket.path().join("tmux");
    let tmux = [
        "tmux",
        "-S",
        socket.to_str().unwrap(),
        "new",
        "dash",
        ";",
        "set",
        "destroy-unattached",
    ];
    for words in [&["script", "-qc", "dash", "/dev/null"][..], &tmux] {
        let relay = run(words);
        relay
            .send_line("sh -c 'echo $((6 * 7)); exec sleep 1000'", &soon())
            .unwrap();
        relay.sees("42");
        assert_not_waiting(&relay, words[0]);
        relay.send("\x03", &soon()).unwrap();
        relay.send_line("exit", &soon()).unwrap();
        relay.wait_for_exit(&soon()).unwrap();
    }
}

#[test]
fn a_program_that_hides_from_its_owner_still_gets_its_line() {
    const SET_DUMPABLE: u8 = 4;
    for call in [
        "",
        "tty.setcbreak(0); select.select([0], [], [])",
        "select.select([0], [], [])",
    ] {
        let terminal = python(&format!(
            "ctypes.CDLL(None).prctl({SET_DUMPABLE}, 0)\n{call}\nprint(input() * 2)"
        ));
        terminal.send_line("ab", &soon()).unwrap();
        terminal.sees("abab");
    }
}

#[test]
fn a_line_whose_deadline_passed_is_never_typed() {
    let terminal = python(
        "s = {signal.SIGINT}; signal.pthread_sigmask(0, s); print('up'); signal.sigwait(s)\nwhile True: print(input() * 2)",
    );
    terminal.sees("up");
    assert!(matches!(
        terminal.send_line("late", &briefly()),
        Err(Error::TimedOut { .. })
    ));
    terminal.send("\x03", &soon()).unwrap();
    assert_eq!(terminal.rest().trim(), "");
    assert_eq!(terminal.answer("ab"), "abab");
}
