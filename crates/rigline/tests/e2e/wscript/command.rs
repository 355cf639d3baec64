//! `run`, `lint` and `interface`: streams, exit codes, interrupts and reports.

use expect_test::expect_file;
use rigline::Wscript;

use super::with_guest;
use crate::harness::{Sandbox, assert_matches, repository};

#[test]
fn stdout_is_what_the_script_prints_and_needs_no_engine() {
    let sandbox = Sandbox::new().env("RIGLINE_QEMU", "/nowhere");
    let cache = sandbox.path("cache");
    let sandbox = sandbox.env("RIGLINE_CACHE", &cache);
    let script = "use process\nfn main() { print(\"a\"); println(process::args()) }";
    let run = sandbox.wscript(script, &["--", "b", "--json"]);
    assert_eq!(
        (&*run.exits(0).stdout, &*run.stderr),
        ("a[\"b\", \"--json\"]\n", "")
    );
    assert!(!cache.exists());

    let events = sandbox.wscript(script, &["--json"]).exits(0).events();
    assert_eq!(events[0]["text"], "a");
    assert_eq!(events.last().unwrap()["ok"], true);
}

#[test]
fn each_ending_has_its_exit_code() {
    let sandbox = Sandbox::new().env("RIGLINE_QEMU", "/nowhere");
    for (script, code, report) in [
        ("fn main() -> int { 263 }", 7, ""),
        ("use process\nfn main() { process::exit(9) }", 9, ""),
        (
            "fn main() -> Result[unit, string] { Err(\"no luck\") }",
            1,
            "test.ws: no luck",
        ),
        (
            "fn main() {\n  let x: int = \"é𝄞\" + y\n}",
            2,
            "test.ws:2:24",
        ),
        ("fn helper() {}", 2, "no `fn main`"),
        ("fn main(n: int) {}", 2, "cannot call `fn main(n: int)`"),
        (
            "fn main(lab: Lab) { let ignored = lab.vm(\"a\") }",
            3,
            "cannot find QEMU",
        ),
        (
            "fn main(lab: Lab) { lab.boot(\"a\", []).unwrap(); }",
            3,
            "cannot find QEMU",
        ),
    ] {
        assert_eq!(
            sandbox
                .wscript(script, &[])
                .exits(code)
                .shows(report)
                .stdout,
            ""
        );
    }
}

#[test]
fn a_fault_follows_the_output_and_gives_its_stack() {
    let sandbox = Sandbox::new();
    sandbox.write("lib.ws", "fn half(n: int) -> int {\n    2 / n\n}\n");
    sandbox.write(
        "a.wscript",
        "use \"./lib.ws\"\nfn main() {\n    println(\"before\")\n    println(lib::half(0))\n}\n",
    );
    assert_matches(
        &sandbox.sh("rigline run a.wscript 2>&1").exits(1).stdout,
        "before\nscript-fault  lib.ws:2:[..]\n2 |     2 / n\n[..]^\n\
         script failed: a.wscript: [..] (at [..]half <- main)\n\
         stack:\n  | at [..]half lib.ws:2:[..]\n  | at main a.wscript:4:[..]",
    );
}

#[test]
fn a_timeout_or_ctrl_c_stops_loops_waits_and_children() {
    let sandbox = Sandbox::new();
    let looping = sandbox.wscript("fn main() { while true {} }", &["--timeout", "100ms"]);
    looping.exits(1).shows("timed out").shows("test.ws:1:");
    for wait in [
        "vmlab::sleep_ms(9000000)",
        "process::run(\"sleep\", [\"9000\"]).unwrap()",
        "lab.vm(\"a\").unwrap().terminal().unwrap().expect(\"never\", 9000).unwrap()",
    ] {
        let script = format!(
            "use process\nfn main(lab: Lab) {{\n\
             process::run(\"sh\", [\"-c\", \"setsid sleep 9000 >/dev/null 2>&1 &\"]).unwrap()\n\
             lab.log(\"waiting\")\nlet result = {wait}\n}}"
        );
        let mut running = sandbox.start_wscript(&script, &[]);
        running.wait_for("waiting");
        running.press_ctrl_c();
        running.finish().exits(1).shows("interrupted");
        sandbox.assert_nothing_is_left();
    }
}

#[test]
fn a_failure_shows_its_evidence_without_secrets() {
    let sandbox = Sandbox::new().env("DB_PASSWORD", "hunter-two");
    let script = with_guest(
        "let t = vm.terminal().unwrap()\n\
         t.send_line(\"echo \" + vmlab::env(\"DB_PASSWORD\") + \" $((6 * 7))\").unwrap()\n\
         t.expect(\"42\", 300).unwrap()\n\
         t.expect(\"never\", 0).expect(\"no answer\");",
    );
    let run = sandbox.wscript(&script, &["--json"]);
    let events = run.exits(1).hides("hunter-two").events();
    let actions = events
        .iter()
        .filter(|event| event["type"] == "machine.action");
    let actions: Vec<_> = actions
        .map(|it| format!("{} {}", it["action"], it["location"]["line"]))
        .collect();
    for action in [
        "\"spawn\" 3",
        "\"send-line\" 4",
        "\"expect\" 5",
        "\"expect\" 6",
    ] {
        assert!(
            actions.iter().any(|it| it == action),
            "no {action} in {actions:?}"
        );
    }
    let failure = events
        .iter()
        .find(|event| event["type"] == "run.diagnostic");
    let failure = &failure.unwrap()["diagnostic"];
    assert_eq!(failure["location"]["line"], 6);
    assert!(
        failure["attachments"].to_string().contains("*** 42"),
        "{failure}"
    );
}

#[test]
fn a_crash_fails_a_script_that_ignores_it() {
    let crash =
        "let ignored = vm.sh(\"echo c >/proc/sysrq-trigger\")\nvm.wait_shutdown(300).unwrap()";
    for body in [
        crash.to_owned(),
        format!("let vm = vm.fork().unwrap()\n{crash}"),
    ] {
        Sandbox::new()
            .wscript(&with_guest(&body), &[])
            .exits(1)
            .shows("sysrq triggered crash");
    }
}

#[test]
fn lint_shows_warnings_and_fails_only_on_errors() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ok/handler.ws",
        "fn handle(event: Event, lab: Lab) { lab.log(event.data) }",
    );
    sandbox.write(
        "ok/library.ws",
        "use vmlab\nfn halt(vm: Vm) {\n    vm.stop()\n    vmlab::sleep_ms(1)\n}",
    );
    let linted = sandbox.rigline(&["lint", "ok"]);
    linted
        .exits(0)
        .shows("ok/library.ws:3:8")
        .shows("warning")
        .shows("ok ok/handler.ws");

    sandbox.write(
        "bad.ws",
        "fn f(vm: Machine) {\n    vm.exce(\"ls\", [])\n    vm.exec(\"ls\")\n}",
    );
    let linted = sandbox.rigline(&["lint", "bad.ws"]);
    linted
        .exits(2)
        .shows("did you mean `exec`?")
        .shows("2 problem(s)");
}

#[test]
fn the_interface_file_can_stand_in_for_the_host() {
    let sandbox = Sandbox::new();
    sandbox.rigline(&["interface", "api.wscripti"]).exits(0);
    let printed = sandbox.rigline(&["interface"]);
    printed.shows("fn expect(self, pattern: string, timeout_secs: int) -> Result[string, string]");
    assert_eq!(printed.stdout, sandbox.read("api.wscripti"));

    sandbox.copy_in(&repository("examples/wscript"), ".");
    sandbox.write("wscript.toml", "interfaces = [\"api.wscripti\"]");
    sandbox.rigline(&["lint", "."]).exits(0);
}

/// `UPDATE_EXPECT=1` rewrites all that follows the marker.
#[test]
fn the_reference_is_current() {
    const MARKER: &str = "<!-- What follows is generated from the registrations. -->\n\n";
    let page = repository("docs/wscript-api.md");
    let text = std::fs::read_to_string(&page).unwrap();
    let (introduction, _) = text.split_once(MARKER).unwrap();
    expect_file![page].assert_eq(&[introduction, MARKER, &Wscript::reference()].concat());
}
