//! The binary on a terminal, driven by the library's own.

use rigline::terminal::{Pattern, Size, Terminal, View};

use crate::harness::{Sandbox, patiently};

#[test]
fn the_shell_passes_on_keys_size_and_status() {
    let sandbox = Sandbox::new();
    let script = "before=$(stty -g); rigline shell; echo status $?; \
                  [ $(stty -g) = $before ] && echo modes are back";
    let terminal = on_terminal(&sandbox, script);
    let answer = |line| {
        expect(&terminal, "# ");
        terminal.send_line_now(line, &patiently()).unwrap();
    };

    answer("stty size");
    expect(&terminal, "25 90");
    terminal
        .resize(Size {
            cols: 100,
            rows: 40,
        })
        .unwrap();
    answer("until [ \"$(stty size)\" = '40 100' ]; do sleep 0.1; done; echo $((6 * 7))");
    expect(&terminal, "42");

    answer("sh -c 'echo $((7 * 8))th; exec sleep 9999'");
    expect(&terminal, "56th");
    terminal.send([3], &patiently()).unwrap();
    answer("exit 9");
    expect(&terminal, "status 9");
    expect(&terminal, "modes are back");
    sandbox.assert_nothing_is_left();
}

#[test]
fn progress_shows_on_a_terminal_and_nowhere_else() {
    let sandbox = Sandbox::with_empty_cache();
    let terminal = on_terminal(&sandbox, "rigline exec -- uname >out");
    expect(&terminal, "building a base");
    assert_eq!(terminal.wait_for_exit(&patiently()).unwrap().code(), 0);
    assert_eq!(sandbox.read("out"), "Linux\n");

    let piped = Sandbox::with_empty_cache().rigline(&["exec", "--", "uname"]);
    assert_eq!((&*piped.stdout, &*piped.stderr), ("Linux\n", ""));
}

pub fn on_terminal(sandbox: &Sandbox, script: &str) -> Terminal {
    let mut command = sandbox.command("sh");
    command.args(["-c", script]);
    Terminal::spawn(command, Size { cols: 90, rows: 25 }).unwrap()
}

#[track_caller]
pub fn expect(terminal: &Terminal, text: &str) {
    let found = terminal.expect(View::Raw, &Pattern::literal(text), &patiently());
    found.unwrap();
}
