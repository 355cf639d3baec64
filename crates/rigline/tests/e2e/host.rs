//! Hosts that are short of something, and awkward names.

use std::os::unix::fs::symlink;

use crate::harness::{Finished, Running, Sandbox, kernel};

#[test]
fn a_full_disk_says_what_to_do() {
    let run = with_mounted("size=8m", "RIGLINE_CACHE=disk rigline exec -- true");
    run.exits(3).shows("is full").shows("rigline cache prune");
    run.shows("0 bytes left behind");
}

#[test]
fn a_read_only_cache_says_what_to_do() {
    let run = with_mounted("ro", "RIGLINE_CACHE=disk rigline exec -- true");
    run.exits(3)
        .shows("Read-only file system")
        .shows("set RIGLINE_CACHE");
}

#[test]
fn a_download_onto_a_full_disk_leaves_no_part_of_it() {
    let script = r#"
        head -c 3000000 /dev/urandom >large
        printf 'LOCAL\nDOWNLOAD large TO disk/large' >test.rig
        rigline run test.rig"#;
    let run = with_mounted("size=1m", script);
    run.exits(1).shows("disk/large").shows("No space left");
    run.shows("0 bytes left behind");
}

/// Runs a script in a private mount namespace, where `disk` is a tmpfs with these options.
fn with_mounted(options: &str, script: &str) -> Finished {
    let sandbox = Sandbox::with_empty_cache();
    let framed = format!(
        "mkdir disk && mount -t tmpfs -o {options} none disk || exit 99
         {script}
         code=$?
         test -z \"$(find disk -type f -size +0)\" && echo 0 bytes left behind
         exit $code"
    );
    sandbox.write("script", framed);
    sandbox.sh("unshare -rm sh script")
}

#[test]
fn long_and_odd_names_work() {
    let folder = format!("{0}/a, b=c 'é' %d/{0}", "f".repeat(120));
    let [first, second] = ["one", "two"].map(|end| "m".repeat(150) + end);
    let sandbox = Sandbox::with_empty_cache();
    let steps = format!(
        "BOOT @{first}\nUPLOAD test.rig TO /marker\nSNAPSHOT {snapshot}\n\
         BOOT @{second}\nEXEC 'test ! -e /marker'\n\
         USE @{first}\nRESTORE {snapshot}\nDOWNLOAD /marker TO back",
        snapshot = "s".repeat(120)
    );
    sandbox.write(format!("{folder}/test.rig"), &steps);
    let (long, cache) = (sandbox.path(&folder), sandbox.path(&folder).join("cache"));
    symlink(kernel(), long.join("kernel")).unwrap();

    let mut run = sandbox.command("rigline");
    run.args(["run", "test.rig"])
        .current_dir(&long)
        .env("TMPDIR", &long);
    run.env("RIGLINE_CACHE", cache)
        .env("RIGLINE_KERNEL", "kernel");
    Running::start(run).finish().exits(0);
    assert_eq!(sandbox.read(&format!("{folder}/back")), steps);
}
