//! Whole scripts against real programs.

use std::fmt::Write;
use std::process::Command;
use std::time::Duration;

use expect_test::expect;
use rigline_lines::{BreakKey, Options, Script};
use rigline_report::{Buffer, Console, Journal, Outcome, RunSummary};
use rigline_terminal::{Size, Terminal};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/line-scripts");

struct Report {
    summary: RunSummary,
    console: String,
}

impl Report {
    /// A `+` for each statement that passed and a `-` for each that failed.
    fn marks(&self) -> String {
        let mark = |line: &str| match line.trim_start().chars().next()? {
            '✓' => Some('+'),
            '✗' => Some('-'),
            _ => None,
        };
        self.console.lines().filter_map(mark).collect()
    }
}

fn run_with(options: &Options, text: &str) -> Report {
    let script = Script::parse("test.script", text).unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec {}", script.program().unwrap())]);
    command.current_dir(EXAMPLES).env("HOME", "/nonexistent");
    let terminal = Terminal::spawn(command, Size::default()).unwrap();
    let console = Buffer::default();
    let journal = Journal::new(vec![Box::new(Console::new(console.clone()))]);
    Report {
        summary: script.run(&terminal, options, &journal),
        console: console.text(),
    }
}

#[track_caller]
fn check_with(options: &Options, text: &str, marks: &str) {
    let report = run_with(options, text);
    assert_eq!(report.marks(), marks, "{}", report.console);
    assert_eq!(
        report.summary.outcome.is_ok(),
        !marks.contains('-'),
        "{}",
        report.console
    );
}

#[track_caller]
fn check(text: &str, marks: &str) {
    check_with(&Options::default(), text, marks);
}

fn running(command: &str) -> Options {
    Options {
        run_command: command.into(),
        ..Options::default()
    }
}

#[test]
fn every_example_passes() {
    let files = std::fs::read_dir(EXAMPLES)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let scripts: Vec<_> = files
        .filter(|path| path.extension() == Some("script".as_ref()))
        .collect();
    assert!(scripts.len() >= 4);
    for path in scripts {
        let report = run_with(
            &Options::default(),
            &std::fs::read_to_string(&path).unwrap(),
        );
        assert_eq!(
            report.summary.outcome,
            Outcome::Passed,
            "{path:?}\n{}",
            report.console
        );
    }
}

#[test]
fn a_run_time_error_fails_only_the_next_pass() {
    check(
        "SCRIPT bwbasic\n10 X = 1 / 0\nRUN\nPASS\nPASS\nRUN\n10 X = 1\nRUN\nPASS",
        "-++",
    );
    check("SCRIPT python3 -q\n1 / 0\nPASS\n1 +\nPASS\n1\nPASS", "--+");
}

#[test]
fn pass_needs_the_first_prompt() {
    check(
        "SCRIPT bwbasic\n10 INPUT \"N\"; N\nRUN\nPASS\nEXPECT N?\n1\nUNEXPECT N?\nPASS",
        "-+++",
    );
    check(
        "SCRIPT python3 -q\nif True:\nPASS\n  print('a', end='')\n\nPASS",
        "-+",
    );
}

#[test]
fn a_break_fails_the_next_pass() {
    check(
        "SCRIPT bwbasic\n10 GOTO 10\nTIMEOUT 200\nRUN\nTIMEOUT 60000\nPASS\nPRINT 3\nBETWEEN 3 3\nPASS",
        "-++",
    );
    check("SCRIPT bash --norc\nread x\nBREAK\nPASS\nBREAK\nPASS", "-+");
}

#[test]
fn assertions_consume_one_line_each_and_leave_the_rest() {
    check(
        "SCRIPT sh\nprintf 'a 1\\n 2 \\na 3\\n'\nEXPECT a 3\nEXPECT a\nEXPECT a\nUNEXPECT 2\nUNEXPECT 2\n\
         BETWEEN 0 1\nBETWEEN 1 3\nUNEXPECT 2\nUNEXPECT printf",
        "++----+++",
    );
}

#[test]
fn after_the_exit_assertions_run_and_input_fails() {
    check(
        "SCRIPT sh\necho bye; exit\nEXPECT bye\nPASS\necho more\nBREAK\nUNEXPECT more",
        "++--+",
    );
    check(
        "SCRIPT sh -c 'printf last; exit 3'\nEXPECT last\nPASS",
        "+-",
    );
}

#[test]
fn a_line_that_never_ends_fails_the_run() {
    let options = Options {
        patience: Duration::from_secs(2),
        ..Options::default()
    };
    check_with(&options, "SCRIPT sh\nsleep 1000\nPASS", "-");
}

#[test]
fn options_change_the_error_pattern_and_the_break_key() {
    let error_pattern = "^oops".parse().unwrap();
    let options = Options {
        error_pattern,
        ..Options::default()
    };
    check_with(
        &options,
        "SCRIPT sh\necho Syntax error\nPASS\necho oops\nPASS",
        "+-",
    );

    let options = Options {
        break_key: BreakKey::Escape,
        ..Options::default()
    };
    let script = "SCRIPT python3 -c 'import os, tty; tty.setraw(0); print(os.read(0, 9))'\nBREAK\nEXPECT \\x1b";
    check_with(&options, script, "+");
}

#[test]
fn run_delivers_the_queue_once_and_enter_run_leaves_it() {
    check_with(
        &running("print(input() * 2)"),
        "SCRIPT python3 -q\nBUFFER 65\nBUFFER 66.5,-66 13\nENTER RUN\nUNEXPECT aB\nRUN\nEXPECT aBaB\nPASS\n\
         RUN\nPASS",
        "+++-",
    );
}

#[test]
fn keys_reach_a_program_that_spins() {
    let spin = "python3 -c 'import os, select, tty\ntty.setcbreak(0); keys = []\n\
                while len(keys) < 3: keys += [os.read(0, 9) for _ in select.select([0], [], [], 0)[0]]\n\
                print(keys)'";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("spin"), spin).unwrap();
    let options = running(&format!(". {}/spin", folder.path().display()));
    check_with(
        &options,
        "SCRIPT sh\nBUFFER 27 38 65.25\nRUN\nEXPECT [b'\\x1b', b'\\x1b[A', b'\\x01']",
        "+",
    );
}

#[test]
fn nothing_in_a_flood_is_lost() {
    check(
        "SCRIPT sh\necho early; echo 7; head -c 20000000 /dev/zero | tr '\\0' x; echo late\n\
         UNEXPECT never\nUNEXPECT early\nBETWEEN 7 7\nEXPECT xlate\nUNEXPECT x\nPASS",
        "+-++++",
    );
}

#[test]
fn a_thousand_lines_against_python() {
    let mut script = String::from("SCRIPT python3 -q\n");
    for n in 0..250 {
        writeln!(script, "n = {n}\nn * n\nBETWEEN {0} {0}\nPASS", n * n).unwrap();
    }
    check(&script, &"+".repeat(500));
}

#[test]
fn capture_saves_the_screen() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options {
        capture_folder: folder.path().join("new"),
        ..Options::default()
    };
    check_with(&options, "SCRIPT sh\necho hi\nCAPTURE", "+");
    assert!(
        std::fs::read(folder.path().join("new/test-3.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn failures_explain_themselves() {
    let script = "SCRIPT sh\necho Hello, wrold\necho 51\nEXPECT Hello, world\nBETWEEN 48 50";
    let console = run_with(&Options::default(), script).console;
    let console: String = console
        .lines()
        .flat_map(|line| [&line[2..], "\n"])
        .collect();
    expect![[r#"
          ✗ EXPECT Hello, world
            assert-failed  test.script:4:1
            4 | EXPECT Hello, world
              | ^
            No remaining line contains "Hello, world".
            expected: "Hello, world"
            closest line:
              | Hello, wrold
            last remaining lines:
              | Hello, wrold
              | 51
          ✗ BETWEEN 48 50
            assert-failed  test.script:5:1
            5 | BETWEEN 48 50
              | ^
            No remaining line is a number from 48 to 50.
            expected: "48 to 50"
            actual:   "51"
            last remaining lines:
              | Hello, wrold
              | 51
    "#]]
    .assert_eq(&console);
}
