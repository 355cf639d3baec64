//! Echo never reaches the text view, and real output always does.

use rigline_terminal::{Error, Pattern, Size, View, When};

use crate::{Steps, briefly, python, run, sh, sized, soon};

const SHELLS: [&[&str]; 5] = [
    &["dash"],
    &["bash", "--norc"],
    &["env", "TERM=dumb", "bash", "--norc"],
    &["busybox", "sh"],
    &["zsh", "-f", "+o", "promptsp"],
];

/// Prompts with libedit and prints the length of each line.
const LIBEDIT: &str = "edit = ctypes.CDLL('libedit.so.2'); edit.readline.restype = ctypes.c_char_p
while True: print(len(edit.readline(b'edit> ')))";

#[test]
fn a_stuck_shell_does_not_answer_with_the_echo() {
    let shell = run(&["dash"]);
    shell.send_line("sleep 1000", &soon()).unwrap();
    shell.send_line_now("echo ok", &soon()).unwrap();
    shell
        .expect(View::Raw, &Pattern::literal("echo ok"), &soon())
        .unwrap();
    let result = shell.expect(View::Text, &Pattern::literal("ok"), &briefly());
    assert!(matches!(result, Err(Error::TimedOut { .. })), "{result:?}");
}

#[test]
fn output_that_equals_the_input_is_kept_once() {
    for setup in [
        "true",
        "stty -echo",
        "stty -icanon",
        "stty -icanon -echo",
        "stty raw -echo",
    ] {
        let cat = sh(&format!("{setup}; cat"));
        for _ in 0..3 {
            cat.send_line("same", &soon()).unwrap();
            assert_eq!(cat.rest().trim(), "same", "{setup}");
        }
    }
}

#[test]
fn many_lines_at_once_come_back_once_each() {
    let text: String = (0..2000)
        .map(|n| format!("line {n} {}\n", "x".repeat(n % 300)))
        .collect();
    let cat = run(&["cat"]);
    cat.send_when(When::Waiting, &text, &soon()).unwrap();
    let answer = cat.rest();
    let first_difference = answer
        .lines()
        .zip(text.lines())
        .find(|(got, sent)| got != sent);
    assert_eq!((first_difference, answer.len()), (None, text.len()));
}

#[test]
fn lines_of_every_length_leave_no_trace_in_a_small_window() {
    let size = Size { cols: 30, rows: 5 };
    let filler = |length| -> String {
        (0..)
            .flat_map(|n| format!("w{n}-").into_bytes())
            .take(length)
            .map(char::from)
            .collect()
    };
    let lengths = || (1..70).chain([150, 400]);
    for words in SHELLS {
        let shell = sized(size, words);
        for length in lengths() {
            let line = format!("x={}; echo ${{#x}}", filler(length));
            assert_eq!(shell.answer(&line), length.to_string(), "{words:?}");
        }
    }
    let node = sized(size, &["node"]);
    let libedit = sized(
        size,
        &["python3", "-uc", &format!("import ctypes\n{LIBEDIT}")],
    );
    for length in lengths() {
        assert_eq!(
            node.answer(&format!("'{}'.length", filler(length))),
            length.to_string()
        );
        assert_eq!(libedit.answer(&filler(length)), length.to_string());
    }
}

#[test]
fn output_that_is_part_of_the_line_is_kept() {
    for words in SHELLS {
        let shell = sized(Size { cols: 30, rows: 5 }, words);
        for text in [
            "echo",
            "€é日本",
            &"a".repeat(23),
            &"a".repeat(100),
            &"ab".repeat(200),
        ] {
            assert_eq!(shell.answer(&format!("echo {text}")), text, "{words:?}");
        }
    }
}

#[test]
fn lines_typed_ahead_leave_no_trace() {
    for words in SHELLS {
        let shell = run(words);
        shell
            .send_line_now("x=secret; echo $((1 + 1))", &soon())
            .unwrap();
        shell
            .send_line("echo $((2 + 2)); sleep 0.2", &soon())
            .unwrap();
        let mut output = shell.sees("4\n");
        shell
            .send(
                "x=secret; echo $((3 + 3))\rx=secret; echo $((4 + 4))\r",
                &soon(),
            )
            .unwrap();
        output += &shell.rest();
        let has_results = ["2\n", "6\n", "8\n"]
            .iter()
            .all(|result| output.contains(result));
        assert!(
            has_results && !output.contains("secret"),
            "{words:?}: {output:?}"
        );
    }
    let python = run(&["python3", "-q"]);
    python
        .send("'secret' and 6 * 7\r'secret' and 7 * 7\r", &soon())
        .unwrap();
    assert_eq!(python.rest(), ">>> \n42\n>>> \n49\n>>> ");
}

#[test]
fn lines_that_race_the_prompt_are_answered_once_each() {
    let python = run(&["python3", "-q"]);
    for n in 0..1000 {
        python.send_line_now(&format!("'{n}.'"), &soon()).unwrap();
        assert_eq!(python.sees(&format!("'{n}.'")).matches('.').count(), 1);
    }
    assert_eq!(python.rest(), "\n>>> ");
}

#[test]
fn editing_keys_and_ctrl_c_leave_no_trace() {
    for words in SHELLS {
        let shell = run(words);
        shell.rest();
        for keys in ["secret", "\x03", "secret", "\x15", "echo 4x", "\x7f", "2"] {
            shell.send_when(When::Waiting, keys, &soon()).unwrap();
        }
        shell.send_line("", &soon()).unwrap();
        let output = shell.rest();
        let has_trace = ["secret", "^C", "echo", "4x"]
            .iter()
            .any(|trace| output.contains(trace));
        assert!(
            output.contains("\n42\n") && !has_trace,
            "{words:?}: {output:?}"
        );
    }
}

#[test]
fn a_line_recalled_from_history_is_echo_too() {
    for words in [&["bash", "--norc"][..], &["busybox", "sh"]] {
        let shell = run(words);
        assert_eq!(shell.answer("echo $((6 * 7))"), "42");
        shell.press(&"up".parse().unwrap(), &soon()).unwrap();
        assert_eq!(shell.answer(""), "42", "{words:?}");
    }
}

#[test]
fn what_a_raw_program_says_about_its_keys_is_kept() {
    let program = python(
        "tty.setcbreak(0)
while True: print('Key? ', end=''); key = os.read(0, 1).decode(); print({'y': 'yes'}.get(key, 'got ' + key))",
    );
    for (key, reply) in [("y", "yes"), ("g", "got g"), ("x", "got x")] {
        program.rest();
        program.send(key, &soon()).unwrap();
        assert_eq!(program.rest(), format!("{reply}\nKey? "));
    }
}

#[test]
fn a_reply_that_ends_with_the_input_is_kept() {
    let parrot = sh("while read x; do echo \"got: $x\"; done");
    parrot.send("one\rtwo\r", &soon()).unwrap();
    assert_eq!(parrot.rest(), "got: one\ngot: two\n");
}
