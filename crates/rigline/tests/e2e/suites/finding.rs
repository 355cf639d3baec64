//! Which files and functions are tests.

use super::{PASSES, sandbox_with, test};

#[test]
fn what_serves_a_test_is_not_one() {
    let lab = r#"
        import <vmlab.wcl>
        lab "one" {
          vm "box" { template = "default"  provision "provision.ws" { } }
          on "vm.crashed" { run = "handler.ws" }
        }
    "#;
    let sandbox = sandbox_with(&[
        (".hidden/a.rig", PASSES),
        ("B.visc", PASSES),
        (
            "a.rig",
            "@dir = \"parts\"\nBOOT setup=\"{{dir}}/setup.rig\"\nINCLUDE \"parts/check.rig\"",
        ),
        (
            "c.ws",
            "use shared\nfn setup() {}\nfn test_b() {}\nfn helper() {}\nfn test_a() {}",
        ),
        ("lab/handler.ws", "fn handle(event: Event, lab: Lab) {}"),
        ("lab/provision.ws", "fn main(lab: Lab) {}"),
        ("lab/rigline.wcl", lab),
        ("lab/whole.ws", "fn main(lab: Lab) {}"),
        ("notes.txt", "nothing"),
        ("parts/check.rig", "EXEC \"true\""),
        ("parts/deeper.rig", "EXEC \"true\""),
        ("parts/setup.rig", "BOOT\nINCLUDE \"deeper.rig\""),
        ("shared.wscript", "fn main() {}"),
        ("typed", "SCRIPT sh\necho a\n"),
    ]);
    sandbox.sh("ln -s . lab/loop; ln -s . lab/again").exits(0);
    let all = "a.rig\nB.visc\nc.ws::test_b\nc.ws::test_a\nlab/whole.ws\ntyped\n";
    for (words, expected) in [
        (".", all),
        ("**/* ./a.rig", all),
        ("./l*/**/w*.ws", "lab/whole.ws\n"),
        ("../work/**/*.visc", "../work/B.visc\n"),
        ("a.rig parts/check.rig", "a.rig\n"),
        ("parts/check.rig", "parts/check.rig\n"),
        ("?.visc c.ws::test_a", "B.visc\nc.ws::test_a\n"),
        (". -k test_ -k typed --skip _b", "c.ws::test_a\ntyped\n"),
    ] {
        let run = test(&sandbox, &format!("--list {words}"));
        assert_eq!(run.exits(0).stdout, expected, "{words}");
    }
}

#[test]
fn nothing_passes_by_being_left_out() {
    let sandbox = sandbox_with(&[
        ("a.visc", PASSES),
        ("broken/a.ws", "fn test_a( {"),
        ("circle/a.rig", "INCLUDE \"b.rig\""),
        ("circle/b.rig", "INCLUDE \"a.rig\""),
        ("empty/notes.txt", ""),
        ("misspelt/a.ws", "fn tset_a() {}"),
        (
            "misspelt/b.ws",
            "fn test_a() { rest() }\nfn rest() {}\nfn Test_b() {} // Test_b()",
        ),
        ("modules/a.wscript", "fn helper() {}"),
        ("nameless/a.ws", "fn check() {}"),
        (
            "unfit.ws",
            "fn test_a(n: int) {}\nfn test_b() -> bool { false }",
        ),
    ]);
    for (words, code, text) in [
        ("empty", 64, "no scripts at empty"),
        ("a.visc missing/*.rig", 64, "no scripts at missing/*.rig"),
        ("modules", 64, "no tests"),
        ("a.visc -k other", 64, "the filters match none"),
        ("unfit.ws::test_c", 64, "has no test `test_c`"),
        ("a.visc --shard 3/2", 64, "I from 1 to N"),
        ("a.visc --json --report tap", 64, "only one report"),
        ("broken", 2, "0/1 ok, 1 parse"),
        ("misspelt", 2, "1/3 ok, 2 parse"),
        ("misspelt/a.ws::tset_a", 2, "`tset_a` looks like a test"),
        ("a.visc nameless", 2, "no `fn test_…` and no `fn main`"),
        ("circle", 2, "0/2 ok, 2 parse"),
        ("unfit.ws", 2, "0/2 ok, 2 parse"),
    ] {
        test(&sandbox, words).exits(code).shows(text);
    }
}

#[test]
fn a_named_script_is_not_left_out_silently_nor_for_one_that_is_skipped() {
    let sandbox = sandbox_with(&[
        (
            "a.rig",
            "INCLUDE \"whole.rig\"\nLOCAL\nINCLUDE \"part.rig\"",
        ),
        ("part.rig", "EXEC \"true\""),
        ("whole.rig", PASSES),
    ]);
    let run = test(&sandbox, "--list a.rig part.rig whole.rig");
    assert_eq!(run.shows("whole.rig is left out").stdout, "a.rig\n");
    let run = test(&sandbox, "--list a.rig part.rig whole.rig --skip a.rig");
    assert_eq!(run.shows("part.rig is left out").stdout, "whole.rig\n");
    test(&sandbox, "--list .").exits(0).hides("left out");
}

#[test]
fn shards_are_complete_and_keep_their_tests_as_others_come() {
    let sandbox = sandbox_with(&[]);
    let add = |n: u32| sandbox.write(format!("{n:02}.visc"), PASSES);
    let shards = || [1, 2, 3].map(|n| test(&sandbox, &format!(". --list --shard {n}/3")).stdout);
    (10..30).for_each(add);
    let before = shards();
    let mut all = Vec::from_iter(before.iter().flat_map(|shard| shard.lines()));
    all.sort();
    assert_eq!(all, Vec::from_iter((10..30).map(|n| format!("{n}.visc"))));
    assert!(!before.contains(&String::new()));

    (0..5).for_each(add);
    let mut pairs = before.iter().zip(shards());
    assert!(pairs.all(|(before, after)| after.ends_with(before)));
}
