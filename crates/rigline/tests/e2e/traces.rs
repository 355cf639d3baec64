//! `run --trace`, read in a real browser.

mod browser;

use serde_json::{Value, json};

use crate::harness::{Finished, Sandbox};

fn traced(name: &str, script: &str, flags: &[&str]) -> (Sandbox, Finished) {
    let sandbox = Sandbox::new();
    sandbox.write(name, script);
    let finished = sandbox.rigline(&[&["run", name, "--trace", "trace.html"], flags].concat());
    (sandbox, finished)
}

#[track_caller]
fn assert_has(value: &Value, text: &str) {
    let shown = value[0].as_str().unwrap_or_default();
    assert!(shown.contains(text), "{text:?} is not in {value}");
}

#[test]
fn it_opens_on_the_failure_and_keys_go_back_in_time() {
    let script = "BOOT\nEXEC 'echo out-$((1 + 1)); echo on-$((1 + 2)) >/dev/console'\n\
                  EXPECT Console CONTAINS 'on-3'\nSPAWN\nSEND-LINE 'echo early-$((2 * 2))'\n\
                  EXPECT Terminal CONTAINS 'early-4'\nSNAPSHOT here\n\
                  SEND-LINE 'clear; echo late-$((3 * 3))'\nEXPECT Terminal CONTAINS 'late-9'\n\
                  RESTORE here\nEXPECT Output = 'other'\nCLEANUP\nEXEC 'true'\n";
    let (sandbox, finished) = traced("a.rig", script, &["--json"]);
    assert!(!finished.exits(1).events().is_empty());
    finished.hides("early-4\\r");
    let page = sandbox.probe(
        "({ step: shown('main h2 .text'), line: shown('#source .chosen'), facts: shown('dd'),
            restored: shown('.terminal'), back: [press('ArrowUp'), press('k')],
            late: shown('.terminal'), start: [press('Home'), press('j')], exec: shown('main pre'),
            again: press('f'),
            themes: [0, 1].map(() => (press('t'), getComputedStyle(document.body).color)) })",
    );
    assert_eq!(page["step"][0], "EXPECT Output = 'other'");
    assert_eq!(page["again"], page["step"][0]);
    assert_has(&page["line"], "11");
    assert_eq!([&page["facts"][0], &page["facts"][1]], ["other", "out-2"]);
    assert_has(&page["restored"], "early-4");
    assert!(!page["restored"].to_string().contains("late-9"));
    assert!(page["restored"][1].as_str().unwrap().contains("on-3"));
    assert_eq!(
        page["back"],
        json!(["RESTORE here", "EXPECT Terminal CONTAINS 'late-9'"])
    );
    assert_has(&page["late"], "late-9");
    assert_eq!(page["start"][0], "BOOT");
    assert_eq!(page["exec"][0], "out-2\n");
    assert_ne!(page["themes"][0], page["themes"][1]);
}

#[test]
fn markup_control_bytes_and_secrets_stay_inert_and_masked() {
    let script = r#"LOCAL
SPAWN
SEND-LINE "printf '%115s' ''; printf 'tiger\\033[1m-lily\\n'; echo '<img src=x> <!--<script>'"
EXPECT Terminal CONTAINS "<script>"
CAPTURE "shot.png"
EXEC "printf '</script><script>document.title=1</script>\\033[2J\\0'; echo {{token}}; exit 1"
"#;
    let (sandbox, finished) = traced("a.rig", script, &["--var", "token=tiger-lily"]);
    finished.exits(1);
    let html = sandbox.read("trace.html");
    assert!(!html.contains("tiger-lily") && !html.contains(['\x1b', '\0']));
    let page = sandbox.probe(
        "({ title: document.title, stdout: shown('details pre'), terminal: shown('.terminal'),
            back: press('k'), capture: shown('main'), made: shown('img, main script').length })",
    );
    assert_eq!(page["title"], "Failed: a.rig");
    assert_has(
        &page["stdout"],
        r"</script><script>document.title=1</script>\x1b[2J\x00***",
    );
    assert_has(&page["terminal"], "***\n\n<img src=x> <!--<script>");
    assert_has(&page["capture"], "The capture shows a secret");
    assert_eq!(page["made"], 0);
}

#[test]
fn a_wscript_has_a_step_for_each_call_and_printed_line() {
    let script = "fn main(lab: Lab) -> Result[unit, string] {\n    println(\"first\")\n    \
                  let shell = lab.vm(\"box\")?.terminal()?\n    lab.log(\"second\")\n    \
                  shell.send_line(\"echo $((6 * 7))\")?\n    shell.expect_text(\"42\", 240)?\n    \
                  shell.expect_text(\"never\", 0)?\n    Ok(())\n}\n";
    let (sandbox, finished) = traced("a.ws", script, &[]);
    assert_eq!(finished.exits(1).stdout, "first\nsecond\n");
    let page = sandbox.probe(
        "({ line: shown('#source .chosen .number'), terminal: shown('.terminal'),
            failed: shown('#steps .failed').length,
            logs: [...document.querySelectorAll('#steps .log')].map((row) =>
                (row.click(), shown('main h2 .text, #source .chosen .number'))) })",
    );
    assert_eq!(
        (&page["line"][0], &page["failed"]),
        (&json!("7"), &json!(1))
    );
    assert_has(&page["terminal"], "\n42");
    assert_eq!(page["logs"], json!([["2", "first"], ["4", "second"]]));
}

#[test]
fn a_script_file_shows_its_lines_and_its_capture() {
    let script = "SCRIPT sh\necho $((6 * 7))\nCAPTURE\nEXPECT 43\n";
    let (sandbox, finished) = traced("a.script", script, &[]);
    finished.exits(1);
    let page = sandbox.probe(
        "({ steps: shown('#steps .text'), terminal: shown('.terminal'), back: press('k'),
            pictures: [...document.images].map((it) => it.src.slice(0, 27)) })",
    );
    assert_eq!(
        page["steps"],
        json!([
            "local: local",
            "local: spawn exec sh",
            "echo $((6 * 7))",
            "CAPTURE",
            "EXPECT 43"
        ])
    );
    assert_has(&page["terminal"], "\n42");
    assert_eq!(page["pictures"], json!(["data:image/png;base64,iVBOR"]));
}

#[test]
fn a_screen_has_its_match_and_its_near_miss_boxed_and_its_secrets_painted_over() {
    let script = "BOOT floppy='/usr/lib/grub-rescue/grub-rescue-floppy.img' memory=64\n\
                  TIMEOUT 4m\nEXPECT Screen CONTAINS 'command-line'\nPRESS c\n\
                  EXPECT Screen CONTAINS 'grub>'\nTYPE \"echo {{token}} done\"\n\
                  EXPECT Screen CONTAINS 'done'\nTIMEOUT 100ms\nEXPECT Screen CONTAINS 'GNU GRAB'";
    let (sandbox, finished) = traced("a.rig", script, &["--var", "token=tigerlily"]);
    finished.exits(1);
    let page = sandbox.probe(
        "({ miss: shown('summary'), png: document.images[0].src, boxes: shown('.box.miss').length,
            back: [press('k'), press('k')], match: shown('summary'),
            more: shown('.box.match').length })",
    );
    assert_has(&page["miss"], "near miss at");
    assert_has(&page["match"], " match at");
    assert_eq!([&page["boxes"], &page["more"]], [1, 1]);
    let (_, png) = page["png"].as_str().unwrap().split_once(',').unwrap();
    sandbox.write("shot.txt", png);
    let read = sandbox.sh("base64 -d shot.txt >shot.png && rigline vision text shot.png");
    read.exits(0).shows("done").hides("tiger");
}

#[test]
fn a_long_run_draws_only_the_rows_in_view() {
    let script =
        "LOCAL\nEXEC 'true'\nREPEAT 10000\nEXPECT ExitCode = 0\nEND\nEXPECT ExitCode = 1\n";
    let (sandbox, finished) = traced("a.rig", script, &[]);
    finished.exits(1);
    let page = sandbox.probe("[shown('#steps .chosen'), steps.length, shown('.row').length]");
    assert_has(&page[0], "EXPECT ExitCode = 1");
    assert!(
        page[1].as_u64() > Some(10_000) && page[2].as_u64() < Some(100),
        "{page}"
    );
}

#[test]
fn a_path_that_will_not_do_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    let script = "LOCAL\nEXEC 'touch ran'\n";
    sandbox.write("a.rig", script);
    for (path, problem) in [("a.rig/t.html", "cannot write"), ("a.rig", "overwrite")] {
        let refused = sandbox.rigline(&["run", "a.rig", "--trace", path]);
        refused.exits(64).shows(problem);
    }
    assert_eq!(sandbox.read("a.rig"), script);
    assert!(!sandbox.path("ran").exists());
}
