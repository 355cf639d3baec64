//! Scripts whose results are cached: `BOOT setup=FILE.ws`, and provisions.

use regex::Regex;
use rigline::Wscript;

use crate::harness::Sandbox;

/// Each run of it leaves a different stamp.
const SETUP: &str = r#"use fs
use process
use "./part.ws"
fn main(lab: Lab) {
    let vm = lab.this_vm().unwrap()
    let seen = [vmlab::env("ONE"), process::env("TWO").unwrap_or(""), fs::read_to_string("read").unwrap()]
    lab.log("preparing " + seen.join("") + str(fs::exists("maybe")))
    vm.copy_to("copied", "/copied").unwrap()
    vm.sh(part::stamp()).unwrap();
}"#;

const USER: &str = r#"fn main(lab: Lab) {
    print(lab.boot("a", ["setup=setup.ws"]).unwrap().sh("cat /stamp").unwrap().stdout)
}"#;

#[test]
fn a_change_to_anything_that_it_read_rebuilds() {
    let sandbox = Sandbox::new();
    let part = "fn stamp() -> string { \"cat /proc/sys/kernel/random/uuid >/stamp\" }\n";
    for (name, content) in [
        ("setup.ws", SETUP),
        ("user.ws", USER),
        ("part.ws", part),
        ("read", "1"),
        ("copied", "1"),
        ("elsewhere/read", "2"),
    ] {
        sandbox.write(name, content);
    }
    let user = sandbox.path("user.ws");
    let stamp_after = |change: &str| {
        let run = sandbox.sh(&format!("{change}; rigline run {}", user.display()));
        run.exits(0).stdout.clone()
    };
    let mut seen = vec![stamp_after("true")];
    assert_eq!(stamp_after("touch unread; export UNREAD=1"), seen[0]);
    for change in [
        "export ONE=1",
        "export TWO=1",
        "cd elsewhere",
        "echo 2 >read",
        "touch maybe",
        "echo 2 >copied",
        "echo >>part.ws",
    ] {
        let stamp = stamp_after(change);
        assert!(!seen.contains(&stamp), "stale after `{change}`");
        seen.push(stamp);
    }
}

#[test]
fn what_it_cannot_do_is_named() {
    let sandbox = Sandbox::new();
    for (body, cause) in [
        (
            "process::run(\"true\", []).unwrap();",
            "a set-up cannot use process::run",
        ),
        ("lab.boot(\"b\", []).unwrap();", "cannot use lab.boot()"),
        ("process::exit(4)", "exited with code 4"),
        ("slip()", "setup.ws:3:1"),
    ] {
        sandbox.write(
            "setup.ws",
            format!("use process\nfn main(lab: Lab) {{\n{body}\n}}"),
        );
        let run = sandbox.start_steps("BOOT setup='setup.ws'", &[]).finish();
        assert_ne!(run.shows(cause).code, 0);
    }
}

#[test]
fn a_provision_that_runs_a_program_is_never_cached() {
    let sandbox = Sandbox::new();
    let machine = "vm \"a\" { template = \"default\" provision \"p.ws\" {} }";
    sandbox.write(
        "rigline.wcl",
        format!("import <rigline.wcl>\nlab \"l\" {{ {machine} }}"),
    );
    sandbox.write(
        "p.ws",
        "use process\nfn main() { print(process::run(\"cat\", [\"x\"]).unwrap().stdout) }",
    );
    for content in ["first", "second"] {
        sandbox.write("x", content);
        sandbox
            .wscript("fn main(lab: Lab) {}", &[])
            .exits(0)
            .shows(content);
    }
}

/// A set-up has modules of its own in their place.
#[test]
fn it_has_all_of_fs_and_process() {
    let interface = Wscript::interface();
    let declaration = Regex::new(r"(?m)^ +fn (\w+)(\(.*\))(.*)$").unwrap();
    let types = Regex::new(r": [\w\[\]]+").unwrap();
    let mut script = String::from("use fs\nuse process\nfn main() {}\n");
    for module in ["fs", "process"] {
        let (_, rest) = interface.split_once(&format!("mod {module} {{")).unwrap();
        for found in declaration.captures_iter(rest.split_once("\n}").unwrap().0) {
            let (_, [name, params, result]) = found.extract();
            let args = types.replace_all(params, "");
            script += &format!("fn {module}_{name}{params}{result} {{ {module}::{name}{args} }}\n");
        }
    }
    assert!(script.contains("fs::walk(path)") && script.contains("process::cwd()"));
    let sandbox = Sandbox::new();
    sandbox.write("setup.ws", script);
    sandbox
        .start_steps("BOOT setup='setup.ws'", &[])
        .finish()
        .exits(0);
}
