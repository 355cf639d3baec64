//! `rigline repl`, with piped lines and on a terminal.

use super::Site;
use crate::harness::{Finished, patiently, wait_until};
use crate::shell::{expect, on_terminal};

impl Site {
    fn repl(&self, lines: &str) -> Finished {
        self.sandbox.write("lines", lines);
        self.sandbox
            .sh(&format!("rigline repl --app {} <lines", self.url))
    }
}

#[test]
fn lines_share_their_sessions_and_commands_show_them() {
    let site = Site::new();
    site.sandbox
        .write("my steps.visc", "OPEN Query Books\r\nOPEN-ROW 1");
    let lines = "SIGN-IN ada / 0451977\n:load my steps.visc\nREQUIRES Title = x\nEDTI\nEDIT\n@n = 2\n\
                 @token = x\n:vars\n:state\n:snapshot\n:what\n:help\n:verbs\nLOCAL\nEXEC 'echo $((6 * 7))'\n\
                 :quit\nEXEC 'touch afterwards'";
    let run = site.repl(lines);
    for text in [
        "ok   SIGN-IN ada / ***\n",
        "skip REQUIRES Title = x\n",
        "Did you mean 'EDIT'?",
        "@n = 2\n@token = ***\n",
        "open: Books > Book\nquery: Books, 5 rows, 0 selected\nrecord: Book 2, in edit\n",
        "\"isInEdit\": true",
        "there is no :what",
        ":save FILE [--raw]",
        "SELECT-ROWS [Detail name]",
        "\n42\nok   EXEC",
    ] {
        run.exits(0).shows(text);
    }
    run.hides("afterwards");
}

#[test]
fn a_saved_script_replays_and_has_no_secrets() {
    let site = Site::new();
    let lines = r#"@apiKey = "k3y-one"
        SIGN-IN @a = ada / 0451977 LANGUAGE nl
        nonsense here
        OPEN PersistentObject Writer 1
        SET Pin = "p1n-two"
        EXPECT Pin = "p1n-two"
        LOCAL
        EXEC 'echo "k3y-one"'
        EXPECT Output = {{apiKey}}
        :save saved.visc
        :save raw.visc --raw"#;
    site.repl(lines)
        .shows("to run it, set APIKEY, VIDYANO_PASSWORD, SECRET");
    let saved = site.sandbox.read("saved.visc");
    assert!(
        saved.contains("SIGN-IN @a = ada / {{env:VIDYANO_PASSWORD}} LANGUAGE nl\n"),
        "{saved}"
    );
    for secret in ["k3y-one", "0451977", "p1n-two"] {
        assert!(
            !saved.contains(secret) && site.sandbox.read("raw.visc").contains(secret),
            "{saved}"
        );
    }
    let replay = "APIKEY=other VIDYANO_PASSWORD=0451977 SECRET=another rigline run saved.visc";
    site.sandbox.sh(replay).exits(0).shows("9/9 ok");
}

#[test]
fn a_terminal_has_completion_history_and_interrupts() {
    let site = Site::new();
    let repl = format!(
        "TERM=xterm XDG_STATE_HOME=$PWD exec rigline repl --app {}",
        site.url
    );
    let converse = |exchanges: &[(&str, &str)]| {
        let terminal = on_terminal(&site.sandbox, &repl);
        for (keys, answer) in exchanges {
            if *keys == "\x03" {
                wait_until("the command runs", || site.sandbox.path("started").exists());
            } else {
                expect(&terminal, "visc> ");
            }
            terminal.send(keys, &patiently()).unwrap();
            expect(&terminal, answer);
        }
        assert_eq!(terminal.wait_for_exit(&patiently()).unwrap().code(), 0);
    };
    converse(&[
        ("@p = daisy\r", "@p = …\r\n"),
        ("SIGN-IN ada / {{p}}\r", "transport-error"),
        ("sign-i\t ada / 0451977\r", "SIGN-IN ada / ***\r\n"),
        ("OPEN me\t foun\t\r", "OPEN MenuItem Founder\r\n"),
        ("LOCAL\r", "\n"),
        ("TIMEOUT 60m\r", "\n"),
        ("EXEC 'touch started; sleep 9999'\r", "\n"),
        ("\x03", "state-interrupted"),
        ("EXEC true\r", "EXEC true\r\n"),
        (":q\t\r", "\n"),
    ]);
    let history = site.sandbox.read("rigline/history");
    assert!(
        history.contains("SIGN-IN ada / {{env:VIDYANO_PASSWORD}}\n") && !history.contains("daisy"),
        "{history}"
    );
    converse(&[("\x1b[A\x1b[A\r", "state-no-session"), ("\x04", "\n")]);
}
