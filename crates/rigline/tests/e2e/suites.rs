//! `rigline test`: which tests run, on what, and how one's trouble stays its own.

mod finding;
mod reports;

use rustix::process::Signal;

use crate::harness::{Finished, Sandbox, wait_until};

const PASSES: &str = "@n = 1\nEXPECT {{n}} = 1\n";
const FAILS: &str = "@n = 1\nEXPECT {{n}} = 2\n";

fn sandbox_with(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    (files.iter()).for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Runs `rigline test` with these words.
#[track_caller]
fn test(sandbox: &Sandbox, words: &str) -> Finished {
    sandbox.rigline(&Vec::from_iter(
        ["test"].into_iter().chain(words.split(' ')),
    ))
}

#[test]
fn every_fork_has_its_own_name_disk_and_the_right_clock() {
    let steps = r#"
        LOCAL @host
        EXEC "date +%s" -> @before
        BOOT
        EXEC "test ! -e /mark && touch /mark && test $(date +%s) -ge $(({{before}} - 2))"
        EXEC "hostname" -> @name
        USE @host
        EXEC "mkdir names/{{name}}"
    "#;
    let sandbox = sandbox_with(&[("fork.rig", steps), ("names/.keep", "")]);
    let run = test(&sandbox, "fork.rig --repeat 5 --jobs 1");
    run.exits(0).shows("5/5 ok");
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_fork_made_ahead_has_its_set_up_and_a_network_of_its_own() {
    let steps = r#"
        BOOT setup="serve.rig" net=closed
        EXEC "hostname >>/srv/name; hostname" -> @name
        FORWARD 80 -> @port
        LOCAL @host
        EXEC "curl --silent --noproxy '*' http://127.0.0.1:{{port}}/name"
        EXPECT Output = "{{name}}"
    "#;
    let serve = "EXEC 'mkdir -p /srv; httpd -p 80 -h /srv >/dev/null 2>&1'";
    let sandbox = sandbox_with(&[("a.rig", steps), ("serve.rig", serve)]);
    test(&sandbox, "a.rig --repeat 4 -j1")
        .exits(0)
        .shows("4/4 ok");
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_main_gets_the_setup_that_it_does_not_call_itself() {
    let setup = "fn setup() { println(\"setting up\") }\n";
    let sandbox = sandbox_with(&[
        ("a.ws", &format!("{setup}fn main() {{}}")),
        ("b.ws", &format!("{setup}fn main() {{ setup() }}")),
    ]);
    for script in ["a.ws", "b.ws"] {
        let run = test(&sandbox, &format!("{script} -v"));
        assert_eq!(run.exits(0).stdout.matches("setting up").count(), 1);
    }
}

#[test]
fn a_test_function_is_judged_as_a_main_is() {
    for (result, code) in [
        ("int { 1 }", 1),
        ("Result[int, string] { Ok(1) }", 0),
        ("Result[int, string] { Err(\"no\") }", 1),
    ] {
        let script = format!("fn main() -> {result}\nfn test_it() -> {result}");
        let sandbox = sandbox_with(&[("a.ws", &script)]);
        sandbox.rigline(&["run", "a.ws"]).exits(code);
        test(&sandbox, "a.ws").exits(code);
    }
}

#[test]
fn a_rig_that_requires_cuts_short_is_skipped_and_a_visc_passes() {
    let steps = "@n = 1\nREQUIRES {{n}} = 2\nEXPECT {{n}} = 3\nCLEANUP\n@n = 0";
    let sandbox = sandbox_with(&[("a.rig", steps), ("b.visc", steps)]);
    let run = test(&sandbox, ". --report tap --report junit:out.xml");
    run.exits(0)
        .shows("ok 1 - a.rig # SKIP")
        .shows("ok 2 - b.visc\n");
    assert_eq!(sandbox.read("out.xml").matches("<skipped").count(), 1);
}

#[test]
fn the_rerun_command_works_whatever_the_file_is_called() {
    let line = r#"echo 'fn test_a() { assert(false) }' >"$(printf 'caf\351\n.ws')"
        eval "$(rigline test . | sed -n 's/^ *rerun: //p')""#;
    let run = Sandbox::new().sh(line);
    run.exits(1)
        .shows(r"rerun: rigline test $'caf\xe9\n.ws::test_a'");
}

#[test]
fn a_setup_runs_once_and_again_when_what_it_read_changes() {
    let script = r#"
        use fs
        fn setup(lab: Lab) -> Result[unit, string] {
            lab.log("setting up")
            let word = fs::read_to_string("word")?
            lab.vm("box")?.sh("echo {word} >/word")?
            Ok(())
        }
        fn check(lab: Lab) -> Result[unit, string] {
            lab.log(lab.vm("box")?.sh("echo $(hostname) has $(cat /word); rm /word")?.stdout)
            Ok(())
        }
        fn test_one(lab: Lab) -> Result[unit, string] { check(lab) }
        fn test_two(lab: Lab) -> Result[unit, string] { check(lab) }
    "#;
    let sandbox = sandbox_with(&[("words.ws", script), ("word", "old")]);
    let counts = |words: &str, expected: &str| {
        let run = test(&sandbox, words);
        ["setting up", expected].map(|text| run.exits(0).stdout.matches(text).count())
    };
    assert_eq!(counts("words.ws -v -j2", "box has old"), [1, 2]);
    assert_eq!(counts("words.ws::test_two -v", "box has old"), [0, 1]);
    sandbox.write("word", "new");
    assert_eq!(counts("words.ws::test_one -v", "box has new"), [1, 1]);
}

#[test]
fn a_setup_that_fails_is_not_run_for_each_test() {
    let script = "fn setup() { assert(false, \"no luck\") }\nfn test_a() {}\nfn test_b() {}";
    let run = test(&sandbox_with(&[("a.ws", script)]), "a.ws -j1");
    run.exits(1).shows("no luck").shows("0/2 ok, 2 failed");
    run.shows("the report of test_a says why");
}

#[test]
fn a_secret_that_only_the_setup_reads_is_masked_in_every_test() {
    let script = r#"
        use fs
        fn setup() { fs::write("kept", vmlab::env("API_TOKEN")).unwrap() }
        fn test_a() { println(fs::read_to_string("kept").unwrap()) }
        fn test_b() { test_a() }
    "#;
    let sandbox = sandbox_with(&[("a.ws", script)]).env("API_TOKEN", "hunter2");
    let run = test(&sandbox, "a.ws -v");
    run.exits(0).shows("| ***").hides("hunter2");
}

#[test]
fn a_setup_builds_on_the_provisioned_lab() {
    let lab = r#"
        import <vmlab.wcl>
        lab "one" { vm "box" { template = "default"  provision "first.ws" { } } }
    "#;
    let write = |function: &str, word: &str| {
        format!(
            "fn {function}(lab: Lab) -> Result[unit, string] {{
                lab.log(lab.vm(\"box\")?.sh(\"echo {word} >>/log; xargs </log\")?.stdout)
                Ok(())
            }}\n"
        )
    };
    let tests = write("setup", "set-up") + &write("test_log", "test");
    let first = write("main", "provision");
    let sandbox = sandbox_with(&[
        ("rigline.wcl", lab),
        ("first.ws", &first),
        ("log.ws", &tests),
    ]);
    let run = test(&sandbox, ". -v");
    run.exits(0)
        .shows("| provision set-up test\n")
        .shows("1/1 ok");
}

#[test]
fn a_test_that_hangs_or_floods_is_stopped_and_cleans_up() {
    let sandbox = sandbox_with(&[
        (
            "flood.ws",
            "fn test_flood() { while true { println(\"more\") } }",
        ),
        (
            "hang.rig",
            "LOCAL\nTIMEOUT 60m\nEXEC \"sleep 9999\"\nCLEANUP\nLOCAL\nEXEC \"touch clean\"",
        ),
    ]);
    let run = test(&sandbox, ". --timeout 1 --jobs 2 --report junit:out.xml");
    run.exits(1).shows("0/2 ok, 2 timed out");
    assert!(run.stdout.len() + sandbox.read("out.xml").len() < 200_000);
    assert!(sandbox.path("clean").exists());
    assert!(
        sandbox
            .read("rigline-traces/hang.rig.html")
            .contains("sleep 9999")
    );
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_signal_stops_the_machines_and_still_writes_the_reports() {
    let steps = r#"
        BOOT @guest
        LOCAL
        TIMEOUT 60m
        EXEC "touch started; sleep 9999"
        CLEANUP
        EXEC "touch clean"
    "#;
    let sandbox = sandbox_with(&[("a.rig", steps), ("b.visc", PASSES)]);
    let run = sandbox.start(&["test", ".", "-j1", "--retries=1", "--report=tap:out.tap"]);
    wait_until("the test runs", || sandbox.path("started").exists());
    run.signal(Signal::INT);
    let summary = "0/2 ok, 1 failed, 1 not run, interrupted";
    run.finish().exits(1).shows(summary);
    assert!(sandbox.path("clean").exists());
    assert!(sandbox.read("out.tap").contains("not ok 1 - a.rig\n"));
    sandbox.assert_nothing_is_left();
}

#[test]
fn fail_fast_starts_nothing_more_and_the_summary_says_how_to_rerun() {
    let sandbox = sandbox_with(&[("it's.visc", FAILS), ("later.visc", PASSES)]);
    let run = test(&sandbox, ". --fail-fast --var size=9 --var=token=hunter2");
    run.exits(1).shows("0/2 ok, 1 failed, 1 not run");
    run.shows(r"rerun: rigline test 'it'\''s.visc' --var size=9 --var 'token=***'");
}

#[test]
fn only_failures_leave_a_trace_unless_all_are_asked_for() {
    let sandbox = sandbox_with(&[("bad.visc", FAILS), ("good.visc", PASSES)]);
    let traces = |folder| crate::harness::files_in(&sandbox.path(folder));
    test(&sandbox, ".").exits(1);
    assert_eq!(traces("rigline-traces"), ["bad.visc.html"]);
    test(&sandbox, ". --trace --trace-dir all").exits(1);
    assert_eq!(traces("all"), ["bad.visc.html", "good.visc.html"]);
}

#[test]
fn debug_opens_a_shell_before_the_clean_up() {
    let steps = "BOOT\nEXEC \"echo clue >/state; false\"\nCLEANUP\nEXEC \"rm /state\"\n";
    let script =
        r#"fn test_it(lab: Lab) { lab.vm("box").unwrap().sh("echo clue >/state"); assert(false) }"#;
    let sandbox = sandbox_with(&[("a.rig", steps), ("b.ws", script)]);
    for command in ["run a.rig", "test b.ws"] {
        let keys = "echo found-$(cat /state)";
        let run = sandbox.sh(&format!("echo '{keys}' | rigline {command} --debug"));
        run.exits(1).shows("found-clue");
    }
}
