//! `TOOL`, with packs that are programs and with callbacks.

use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use rigline::Scripts;
use rigline::report::{Buffer, Console, Journal, Outcome};

use crate::harness::{Finished, PATIENCE, Sandbox, engine};

const PACK: &str = r#"#!/bin/sh
echo '{"tools":["count","mirror","nothing","refuse","crash","hang","chatter","ask","twice","ramble"]}'
count=0
ask() { echo "$1"; read -r reply; }
while read -r line; do
  case $line in
    *'"count"'*) count=$((count + 1)); echo "{\"value\":$count}" ;;
    *'"mirror"'*) printf '{"value":%s}\n' "$line" ;;
    *'"nothing"'*) echo '{}' ;;
    *'"refuse"'*) echo '{"error":"no such customer"}' ;;
    *'"crash"'*) echo 'the database is gone' >&2; exit 7 ;;
    *'"hang"'*) sleep 1000 ;;
    *'"chatter"'*) echo 'connecting...' ;;
    # Once more blank lines are written than a pipe holds, the second answer has been read.
    *'"twice"'*) printf '{}\n{"value":1}\n'; yes '' | head -c 2000000; touch answered ;;
    *'"ramble"'*) yes 0123456789 | tr -d '\n' | head -c 2000000 >&2; echo 'at last' >&2; exit 1 ;;
    *'"ask"'*)
      ask '{"run":"EXEC \"echo from the machine\" -> @seen"}'
      ask '{"set":"flag","to":true}'
      ask '{"run":"EXEC false"}'
      ask "{\"set\":\"refusal\",\"to\":$reply}"
      ask '{"get":"seen"}'
      echo "$reply" ;;
  esac
done
"#;

fn with_pack(pack: &str, file: &str, steps: &str) -> Finished {
    let sandbox = Sandbox::new();
    sandbox.write("my pack", pack);
    set_permissions(sandbox.path("my pack"), Permissions::from_mode(0o755)).unwrap();
    sandbox.write(file, steps);
    // A shell starts it, so that no file that this process has just written is executed by a fork
    // that still holds it open.
    let run = sandbox.sh(&format!(
        "cp 'my pack' 'a pack' && rigline run {file} --tools 'a pack'"
    ));
    sandbox.assert_nothing_is_left();
    run
}

#[test]
fn a_pack_keeps_its_state_gets_typed_arguments_and_uses_the_session() {
    let steps = r#"
        @expects flag, refusal
        REQUIRES TOOL COUNT
        TOOL count
        TOOL Count -> @n
        EXPECT {{n}} = 2
        TOOL mirror a="é {{n}}", b=1.5 c=null password="pa55-word" -> @sent
        EXPECT {{sent}} CONTAINS '"args":{"a":"é 2","b":1.5,"c":null,'
        LOCAL
        TOOL ask -> @got
        EXPECT {{got}} = "from the machine"
        EXPECT {{flag}} = true
        EXPECT {{refusal}} CONTAINS assert-exit-code
    "#;
    let run = with_pack(PACK, "a.rig", steps);
    run.exits(0).shows("12/12 ok").hides("pa55-word");
}

#[test]
fn each_way_in_which_a_tool_fails_has_its_diagnostic() {
    let steps = "TOOL cont\nTOOL nothing -> @x\nTOOL refuse\nTOOL crash\nTOOL chatter\n\
                 TOOL count -> @n\nEXPECT {{n}} = 1\nREQUIRES TOOL absent\nTOOL count";
    with_pack(PACK, "a.visc", steps)
        .exits(1)
        .shows("tool-unknown  a.visc:1:1")
        .shows("Did you mean 'count'?")
        .shows("tool-no-value  a.visc:2:1")
        .shows("[tool:refuse] no such customer")
        .shows("ended without an answer (exit status: 7)")
        .shows("the database is gone")
        .shows("but wrote: connecting...")
        .shows("2/9 ok, 5 failed, 2 skipped");
}

#[test]
fn a_second_answer_does_not_pass_for_that_of_the_next_call() {
    let steps = "TOOL twice\nLOCAL\nEXEC 'until test -e answered; do sleep 0.01; done'\nTOOL count";
    let run = with_pack(PACK, "a.rig", steps);
    run.exits(1).shows(r#"between calls: {"value":1}"#);
}

#[test]
fn only_the_end_of_an_endless_line_of_stderr_is_kept() {
    let run = with_pack(PACK, "a.rig", "TOOL ramble");
    run.exits(1).shows("at last");
    assert!(run.stdout.len() < 32 << 10, "{}", run.stdout.len());
}

#[test]
fn a_pack_that_hangs_is_killed_with_its_children() {
    let run = with_pack(PACK, "a.rig", "TOOL count\nTIMEOUT 200ms\nTOOL hang");
    run.exits(1).shows("tool-error").shows("within 200ms");
}

#[test]
fn a_pack_that_does_not_start_fails_a_requirement_instead_of_skipping() {
    let run = with_pack("#!/bin/sh\nexit 1\n", "a.visc", "REQUIRES TOOL count");
    run.exits(1).shows("tool-error");
}

#[test]
fn an_assembly_or_a_missing_pack_is_a_usage_error() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rig", "@x = 1");
    let run = |pack| sandbox.rigline(&["run", "a.rig", "--tools", pack]);
    run("MyTools.DLL").exits(64).shows("To port a pack");
    run("absent").exits(64).shows("cannot be run");
}

#[test]
fn callbacks_give_values_and_may_panic_or_hang() {
    let (sandbox, console) = (Sandbox::new(), Buffer::default());
    let steps = "@name = Ada\nTOOL greet with=Hello -> @text\nEXPECT {{text}} = \"Hello, Ada\"\n\
                 TOOL panic\nTIMEOUT 10ms\nTOOL hang";
    sandbox.write("a.visc", steps);
    let journal = Journal::new(vec![Box::new(Console::new(console.clone()))]);
    let mut scripts = Scripts::new(engine().clone().with_journal(journal));
    scripts.tools.add("greet", |call| {
        let (word, name) = (call.arg("WITH").unwrap(), call.variable("name")?.unwrap());
        Ok(Some(format!("{word}, {name}").into()))
    });
    scripts.tools.add("panic", |_| panic!("on purpose"));
    scripts.tools.add("hang", |_| {
        std::thread::sleep(PATIENCE);
        Ok(None)
    });
    assert_eq!(
        scripts.run(&sandbox.path("a.visc")).unwrap(),
        Outcome::Failed
    );
    for text in [
        "[tool:panic] It panicked.",
        "[tool:hang] It did not end",
        "4/6 ok",
    ] {
        assert!(console.text().contains(text), "{}", console.text());
    }
}
