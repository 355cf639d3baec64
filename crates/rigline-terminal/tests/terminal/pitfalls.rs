//! Faults that users of other terminal drivers have met.

use rigline_terminal::{Error, Exit, Pattern, RETAINED, Refusal, View, When};

use crate::{Steps, briefly, python, run, sh, soon};

#[test]
fn all_output_comes_before_the_exit() {
    for _ in 0..30 {
        let terminal = sh("printf %026000d 7; exit 3");
        assert_eq!(terminal.wait_for_exit(&soon()), Ok(Exit::Code(3)));
        assert_eq!(terminal.read(View::Text).len(), 26000);
    }
}

#[test]
fn a_child_that_keeps_the_terminal_does_not_keep_the_exit() {
    for child in ["cat <&2", "yes"] {
        let terminal = sh(&format!("trap '' HUP; {child} & echo bye"));
        terminal.sees("bye");
        assert_eq!(terminal.wait_for_exit(&soon()), Ok(Exit::Code(0)));
    }
}

#[test]
fn a_character_and_a_sequence_may_be_split_across_reads() {
    let terminal =
        sh(r"stty -echo; printf 'a\342'; read x; printf '\202\254\033[3'; read x; printf 1mb");
    terminal.send_when(When::Waiting, "\x04", &soon()).unwrap();
    terminal.send_when(When::Waiting, "\x04", &soon()).unwrap();
    assert_eq!(terminal.rest(), "a€b");
    assert_eq!(terminal.screen().text(), "a€b");
}

#[test]
fn the_end_of_the_text_is_where_the_program_stops() {
    let terminal = sh("printf 12; printf 34; printf '5 67'; printf 8; read x");
    let expect = |source| terminal.expect(View::Text, &Pattern::regex(source).unwrap(), &soon());
    assert_eq!(expect(r"\d+\b").unwrap(), "12345");
    assert_eq!(expect(r"\d$").unwrap(), " 678");
}

#[test]
fn a_match_that_could_grow_stands_if_nothing_follows() {
    let server = sh("printf 'port 8080'; sleep 1000");
    assert_eq!(
        server
            .expect(View::Text, &Pattern::regex(r"\d+").unwrap(), &soon())
            .unwrap(),
        "port 8080"
    );
}

#[test]
fn a_long_line_arrives_whole() {
    for length in [4094, 4095, 4096, 5000, 8190, 1 << 20] {
        let line: String = "0123€5678".chars().cycle().take(length).collect();
        assert!(run(&["cat"]).answer(&line) == line, "cat, {length}");
        let line = "x".repeat(length);
        let shell = run(&["dash"]);
        assert_eq!(
            shell.answer(&format!("x={line}; echo ${{#x}}")),
            length.to_string()
        );
    }
    let reader = sh("while read x; do echo ${#x}; done");
    for length in [4095, 4096, 8190, 10000] {
        assert_eq!(reader.answer(&"x".repeat(length)), length.to_string());
    }
}

#[test]
fn a_long_line_may_be_sent_in_small_parts() {
    let counter = run(&["wc", "-c"]);
    for _ in 0..100 {
        counter.send("x".repeat(100), &soon()).unwrap();
    }
    counter.send("\r\x04", &soon()).unwrap();
    assert_eq!(counter.rest().trim(), "10001");
}

#[test]
fn a_long_line_that_cannot_arrive_is_refused() {
    let cat = sh("stty eof undef; cat");
    let result = cat.send_line(&"x".repeat(5000), &soon());
    assert_eq!(result, Err(Error::Refused(Refusal::LineTooLong)));
    assert_eq!(cat.answer("short"), "short");
}

#[test]
fn large_input_does_not_deadlock_against_output() {
    let text = "0123456789".repeat(200_000);
    let cat = sh("stty raw -echo; cat");
    cat.send_when(When::Waiting, &text, &soon()).unwrap();
    assert!(cat.rest() == text);
}

#[test]
fn input_that_nobody_reads_times_out() {
    let result = sh("sleep 1000").send("x\r".repeat(500_000), &briefly());
    assert!(matches!(result, Err(Error::TimedOut { .. })), "{result:?}");
}

#[test]
fn a_query_is_answered_while_the_script_is_busy_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("socket");
    let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    let _terminal = python(&format!(
        "tty.setraw(0); os.write(1, b'ab\\x1b[6n'); answer = os.read(0, 99)
s = socket.socket(socket.AF_UNIX); s.connect({path:?}); s.send(answer)"
    ));
    assert_eq!(
        std::io::read_to_string(listener.accept().unwrap().0).unwrap(),
        "\x1b[1;3R"
    );
}

#[test]
fn a_line_is_not_taken_for_the_answer_to_a_query() {
    let terminal = python(
        "tty.setcbreak(0)
while True: os.write(1, b'\\x1b[c'); answer = os.read(0, 99); print(len(answer), input())",
    );
    for _ in 0..50 {
        terminal.send_line("line", &soon()).unwrap();
        terminal.sees("5 line\n");
    }
}

#[test]
fn a_pending_wait_sees_all_of_a_flood() {
    let flood = format!("yes $(printf %0999d 0) | head -c {}", 2 * RETAINED);
    let terminal = sh(&format!("read x; echo first; {flood}; echo last; read x"));
    terminal.send_line("", &soon()).unwrap();
    let both = Pattern::regex("(?s)first.*?last").unwrap();
    let text = terminal.expect(View::Text, &both, &soon()).unwrap();
    assert!(text.ends_with("last") && (RETAINED..2 * RETAINED).contains(&text.len()));
}

#[test]
fn absence_is_not_proved_by_dropping_text() {
    let terminal = sh(&format!(
        "echo error; head -c {} /dev/zero | tr '\\0' x; echo end",
        2 * RETAINED
    ));
    terminal.wait_for_exit(&soon()).unwrap();
    let error = Pattern::literal("error");
    let result = terminal.expect_absent(View::Text, &error, &soon());
    assert!(matches!(result, Err(Error::Dropped { .. })), "{result:?}");
    terminal.sees("end");
    assert_eq!(terminal.expect_absent(View::Text, &error, &soon()), Ok(()));
}

#[test]
fn the_deadline_holds_in_an_endless_flood() {
    let result = run(&["yes"]).expect(View::Text, &Pattern::regex("n+o").unwrap(), &briefly());
    assert!(matches!(result, Err(Error::TimedOut { .. })), "{result:?}");
}
