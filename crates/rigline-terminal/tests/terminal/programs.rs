//! Sessions with well-known interactive programs.

use rigline_terminal::{Certainty, Exit, Pattern, Size, View, When};

use crate::{Steps, python, run, sh, soon};

#[test]
fn bwbasic_asks_for_a_number() {
    let basic = run(&["bwbasic"]);
    for line in ["10 INPUT \"N\"; N", "20 PRINT N * N", "RUN"] {
        assert_eq!(basic.answer(line), "");
    }
    assert_eq!(basic.answer("7"), "49");
}

#[test]
fn interpreters_answer_with_nothing_but_the_result() {
    let sessions: [(&[&str], &str, &str); 7] = [
        (&["python3"], "6 * 7", "42"),
        (&["bash", "--norc"], "echo $((6 * 7))", "42"),
        (&["dash"], "echo $((6 * 7))", "42"),
        (&["busybox", "sh"], "echo $((6 * 7))", "42"),
        (&["sqlite3"], "select 6 * 7;", "42"),
        (&["gdb", "-q", "-nx"], "output 6 * 7", "42"),
        (&["node"], "6 * 7", "42"),
    ];
    for (words, line, result) in sessions {
        let terminal = run(words);
        assert_eq!(
            terminal.wait_for_input(&soon()),
            Ok(Certainty::Known),
            "{words:?}"
        );
        for _ in 0..20 {
            terminal.rest();
            terminal.send_line(line, &soon()).unwrap();
            let output = terminal.rest();
            assert!(
                output.trim_start().starts_with(result),
                "{words:?}: {output:?}"
            );
        }
    }
}

#[test]
fn vim_edits_and_saves() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("note.txt");
    let vim = run(&["vim", "--clean", "-n", file.to_str().unwrap()]);
    vim.send_when(When::Waiting, "ifirst\rsecond", &soon())
        .unwrap();
    vim.expect_on_screen(&Pattern::literal("-- INSERT --"), &soon())
        .unwrap();
    for chord in ["up", "end", "shift-1", "esc"] {
        vim.press_when(When::Waiting, &chord.parse().unwrap(), &soon())
            .unwrap();
    }
    vim.expect_off_screen(&Pattern::literal("INSERT"), &soon())
        .unwrap();
    assert!(vim.screen().text().starts_with("first!\nsecond\n~\n"));
    vim.send_line(":wq", &soon()).unwrap();
    assert_eq!(vim.wait_for_exit(&soon()), Ok(Exit::Code(0)));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "first!\nsecond\n");
}

#[test]
fn a_password_is_typed_only_once_echo_is_off() {
    let login = python("import getpass\nprint(getpass.getpass()[::-1])");
    login.send_line("hunter2", &soon()).unwrap();
    assert_eq!(login.rest(), "Password: \n2retnuh\n");
    assert!(!login.unread(View::Raw).contains("hunter2"));
}

#[test]
fn a_program_that_polls_gets_its_keys() {
    let game = python(
        "time.sleep(0.2); tty.setcbreak(0); keys = b''
while len(keys) < 3:
    if select.select([0], [], [], 0)[0]: keys += os.read(0, 1)
    time.sleep(0.005)
print(keys.decode().upper())",
    );
    for key in ["a", "b", "c"] {
        game.press_when(When::Listening, &key.parse().unwrap(), &soon())
            .unwrap();
    }
    assert_eq!(game.rest(), "ABC\n");
}

#[test]
fn a_shell_survives_ctrl_c() {
    let shell = run(&["bash", "--norc"]);
    shell
        .send_line("sh -c 'echo started; exec sleep 1000'", &soon())
        .unwrap();
    shell.sees("started");
    shell.press(&"ctrl-c".parse().unwrap(), &soon()).unwrap();
    assert_eq!(shell.answer("echo $?"), "130");
}

#[test]
fn the_program_is_told_its_size() {
    let shell = sh("while read x; do stty size; done");
    assert_eq!(shell.answer(""), "32 120");
    shell.resize(Size { cols: 50, rows: 10 }).unwrap();
    assert_eq!(shell.answer(""), "10 50");
}
