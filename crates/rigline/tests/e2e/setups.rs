//! Set-ups run once, and again whenever something that they read has changed.

use crate::harness::Sandbox;

/// Each run of this leaves a different stamp.
const STAMP: &str = "EXEC 'cat /proc/sys/kernel/random/uuid >> /stamps'\n";

/// What a machine booted with these keys has been stamped with.
fn stamps(sandbox: &Sandbox, keys: &str, flags: &[&str]) -> String {
    let steps = format!("BOOT {keys}\nDOWNLOAD '/stamps' TO stamps");
    sandbox.start_steps(&steps, flags).finish().exits(0);
    sandbox.read("stamps")
}

#[test]
fn a_change_to_any_input_rebuilds_and_the_cache_says_which() {
    let sandbox = Sandbox::new();
    let script = "@own = 1\nINCLUDE 'part.rig'\nUPLOAD files TO '/files'\n\
                  EXEC \"cat /share/read; echo {{own}} {{version}} {{env:FLAVOUR ?? plain}}\"\n";
    for (name, content) in [("setup.rig", script), ("part.rig", STAMP), ("files/a", "1")] {
        sandbox.write(name, content);
    }
    sandbox.write("src/read", "1");
    let run = |flags: &str| {
        let flags: Vec<_> = ["--var", "version=1"]
            .into_iter()
            .chain(flags.split_whitespace())
            .collect();
        stamps(&sandbox, "setup='setup.rig' share=src", &flags)
    };
    let first = run("");
    sandbox.write("src/unread", "1");
    assert_eq!(run("--var own=2 --var unused=1"), first);

    let mut seen = vec![first.clone()];
    let mut assert_rebuilt = |flags, cause: &str| {
        let stamp = run(flags);
        assert!(!seen.contains(&stamp), "stale after a change to {cause}");
        seen.push(stamp);
        sandbox
            .rigline(&["cache"])
            .shows(&format!("{cause} changed"));
    };
    assert_rebuilt("--var version=2", "the variable version");
    assert_eq!(run(""), first, "both variants stay cached");
    sandbox.write("env", "FLAVOUR=mint");
    assert_rebuilt("--env-file env", "the variable env:FLAVOUR");
    for (changed, input) in [
        ("files/b", "files"),
        ("src/read", "src/read"),
        ("part.rig", "part.rig"),
        ("setup.rig", "setup.rig"),
    ] {
        sandbox.sh(&format!("echo '# more' >> {changed}")).exits(0);
        assert_rebuilt("", &sandbox.path(input).display().to_string());
    }
}

#[test]
fn a_set_up_builds_on_its_parent_and_on_its_root() {
    let sandbox = Sandbox::new();
    sandbox.make_root("root");
    sandbox.write(
        "parent.rig",
        format!("BOOT rootfs=root\n{STAMP}EXEC 'sleep 9999 >&- 2>&- &'"),
    );
    sandbox.write(
        "child.rig",
        format!("BOOT setup='parent.rig'\nEXEC 'pidof sleep'\n{STAMP}"),
    );
    let run = |script: &str| stamps(&sandbox, &format!("setup='{script}'"), &[]);
    let (child, parent) = (run("child.rig"), run("parent.rig"));
    assert!(child.starts_with(&parent) && child.lines().count() == 2);
    assert_eq!(run("child.rig"), child);
    sandbox.write("root/new", "");
    assert!(!run("child.rig").starts_with(&parent));
}

#[test]
fn a_set_up_that_does_not_finish_caches_nothing() {
    let sandbox = Sandbox::new();
    for (script, place) in [
        ("EXEC true\nEXEC 'echo oops >&2; false'", "oops"),
        (
            "EXEC true\nREQUIRES Output = never\nEXEC true",
            "setup.rig:2:1",
        ),
        ("EXEC true\nLOCAL", "cannot use LOCAL"),
    ] {
        sandbox.write("setup.rig", script);
        sandbox
            .steps("BOOT setup='setup.rig'")
            .exits(3)
            .shows(place);
    }
    sandbox.write("setup.rig", "BOOT setup='setup.rig'");
    sandbox
        .steps("BOOT setup='setup.rig'")
        .exits(3)
        .shows("names itself");
    let script = sandbox.path("setup.rig");
    sandbox
        .rigline(&["cache"])
        .hides(&script.display().to_string());
}

#[test]
fn what_a_set_up_left_on_the_host_is_made_again_once_it_is_gone() {
    let sandbox = Sandbox::new();
    let script = format!("{STAMP}EXEC 'touch /share/made'\nDOWNLOAD '/stamps' TO fetched");
    sandbox.write("setup.rig", script);
    sandbox.write("out/other", "");
    let run = || stamps(&sandbox, "setup='setup.rig' share='out:rw'", &[]);
    assert_eq!(run(), run());
    for file in ["out/made", "fetched"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
        run();
        assert!(sandbox.path(file).exists(), "{file}");
    }
}
