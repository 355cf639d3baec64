//! `--json`, and secrets in every report.

use serde_json::json;

use crate::harness::Sandbox;

#[test]
fn json_is_all_that_stdout_carries() {
    let noisy = "LOCAL\nEXEC 'sleep 9999 & printf \"{\\377\\n\"; echo noise >&2'\nBOOT\nSPAWN ls";
    let cases = [
        ("passes.rig", noisy, 0),
        ("fails.rig", "LOCAL\nEXEC 'echo noise; false'", 1),
        ("refused.rig", "BOTO", 2),
        ("unbootable.rig", "BOOT kernel=absent", 3),
        ("passes.script", "SCRIPT sh\necho $((6 * 7))\nEXPECT 42", 0),
        ("fails.script", "SCRIPT sh\necho noise\nEXPECT 42", 1),
        ("refused.script", "SCRIPT sh\nBETWEEN one two", 2),
    ];
    let sandbox = Sandbox::new();
    for (file, text, code) in cases {
        sandbox.write(file, text);
        let events = sandbox
            .rigline(&["run", "--json", "-v", file])
            .exits(code)
            .events();
        let last = events.last().unwrap();
        assert_eq!(
            (&last["type"], &last["ok"]),
            (&json!("run.summary"), &json!(code == 0)),
            "{file}"
        );
    }
    assert_ne!(
        sandbox
            .rigline(&["lint", "--json", "."])
            .exits(2)
            .events()
            .len(),
        0
    );
}

#[test]
fn a_failure_is_an_event_with_its_place_and_both_values() {
    let steps = "LOCAL\nEXEC 'echo 41'\n  EXPECT Output = 42";
    let events = Sandbox::new()
        .start_steps(steps, &["--json"])
        .finish()
        .exits(1)
        .events();
    let failed = events.iter().find(|event| event["ok"] == false).unwrap();
    let diagnostic = &failed["diagnostics"][0];
    assert_eq!(
        diagnostic["location"],
        json!({"sourcePath": "test.rig", "line": 3, "column": 3})
    );
    assert_eq!(diagnostic["details"]["expected"], 42);
    assert_eq!(diagnostic["details"]["actual"], "41");
}

#[test]
fn events_are_written_as_things_happen() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start_steps("LOCAL\nTIMEOUT 60m\nEXEC 'sleep 9999'", &["--json"]);
    run.wait_for("LocalStmt");
    run.press_ctrl_c();
    let events = run.finish().exits(1).events();
    assert_eq!(events.last().unwrap()["type"], "run.summary");
}

#[test]
fn secrets_reach_the_machine_but_no_report() {
    let steps = r#"
        BOOT
        EXEC "echo {{password}} {{env:API_TOKEN}} | tee secrets /dev/console | wc -c"
        EXPECT Output = 25
        EXEC "echo made-up-$((6 * 7))" -> @secret
        SPAWN "cat secrets; echo {{secret}}"
        EXPECT Terminal CONTAINS "never {{password}}"
        CLEANUP
        EXEC "cat secrets; cat secrets >&2; false"
        EXPECT Stdout = other
        DOWNLOAD "{{password}}" TO here
        TIMEOUT 200ms
        EXPECT Console CONTAINS never"#;
    let sandbox = Sandbox::new().env("API_TOKEN", "t0ps3cr3t-k3y");
    for format in [&[][..], &["--json"]] {
        let flags = [&["-v", "--var", "password=hunter2two"], format].concat();
        let run = sandbox.start_steps(steps, &flags).finish();
        run.exits(1).shows("*** ***").shows("never ***");
        run.hides("hunter2two")
            .hides("t0ps3cr3t")
            .hides("made-up-42");
    }
}

#[test]
fn a_wscript_stops_when_its_output_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("endless.ws", "fn main() { loop { println(1) } }");
    sandbox.sh("rigline run endless.ws >/dev/full").exits(1);
}

#[test]
fn a_secret_that_only_a_program_reads_is_masked_too() {
    let sandbox = Sandbox::new().env("MY_TOKEN", "a-long-token");
    sandbox.write("lines", "SCRIPT sh\necho $MY_TOKEN hunter2\nEXPECT never");
    let ran = sandbox.rigline(&[
        "test",
        "lines",
        "--var=url=u:hunter2",
        "--var=password=hunter2",
    ]);
    ran.exits(1).hides("a-long-token").hides("hunter2");
}

#[test]
fn a_test_that_returns_a_multiple_of_256_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("count.ws", "fn test_problems() -> int { 256 }");
    sandbox.rigline(&["test", "count.ws"]).exits(1);
}

#[test]
fn two_reports_cannot_share_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("fine.ws", "fn main() {}");
    let ran = sandbox.sh("rigline test fine.ws --report tap:out --report junit:out");
    ran.exits(64).shows("two reports");
}
