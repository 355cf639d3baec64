//! The cache of bases: shared, damaged and pruned.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::harness::{Running, Sandbox, assert_matches, engine};

#[test]
fn twenty_runs_on_an_empty_cache_build_one_base() {
    let sandbox = counting_boots();
    sandbox.write(
        "test.rig",
        "BOOT\nTIMEOUT 5m\nEXEC 'mkdir /mine && uname'\nEXPECT Output = Linux",
    );
    let runs = [(); 20].map(|()| sandbox.start(&["run", "test.rig"]));
    for run in runs.map(Running::finish) {
        run.exits(0);
    }
    assert_eq!((boots(&sandbox), bases(&sandbox).len()), (1, 1));
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_damaged_base_is_built_again() {
    type Damage = fn(&Path);
    let damages: [(&str, Damage); 5] = [
        ("ram", |file| open(file).set_len(1 << 20).unwrap()),
        ("state", |file| fs::remove_file(file).unwrap()),
        ("entry.json", |file| fs::write(file, "{").unwrap()),
        ("state", rot),
        ("ram", rot),
    ];
    let sandbox = counting_boots();
    assert_guest_works(&sandbox);
    for (round, (file, damage)) in damages.into_iter().enumerate() {
        println!("round {round} damages {file}");
        damage(&bases(&sandbox)[0].join(file));
        assert_guest_works(&sandbox);
        let repaired = boots(&sandbox);
        assert_eq!(repaired, round + 2);
        assert_guest_works(&sandbox);
        assert_eq!(boots(&sandbox), repaired, "the new base is kept");
    }
}

#[test]
fn a_base_in_use_is_never_evicted() {
    let sandbox = Sandbox::with_empty_cache();
    let mut user = sandbox.start(&["exec", "--", "sh", "-c", "echo started; sleep 9999"]);
    user.wait_for("started");
    sandbox
        .rigline(&["cache", "prune"])
        .exits(0)
        .hides("removed");
    assert_matches(
        &sandbox.rigline(&["cache"]).exits(0).stdout,
        "base-[..] MiB  used [..] ago  default guest, 256 MiB, 1 CPU, [..]\n[..] MiB of [..]/cache",
    );
    user.press_ctrl_c();
    user.finish();

    let idle = bases(&sandbox);
    sandbox
        .rigline(&["cache", "prune", "--keep", "1GiB"])
        .exits(0);
    assert_eq!(bases(&sandbox), idle);

    sandbox
        .sh("RIGLINE_CACHE_SIZE=1MiB rigline exec --with memory=200 -- true")
        .exits(0);
    let newer = bases(&sandbox);
    assert!(
        newer.len() == 1 && newer != idle,
        "the cap evicts the idle base: {newer:?}"
    );

    sandbox
        .rigline(&["cache", "prune"])
        .exits(0)
        .shows("removed base-");
    assert!(bases(&sandbox).is_empty());
}

/// A sandbox with an empty cache, whose QEMU notes how it is started.
fn counting_boots() -> Sandbox {
    let sandbox = Sandbox::with_empty_cache();
    let (log, qemu) = (sandbox.path("starts"), engine().qemu().unwrap());
    sandbox.write(
        "wrapper",
        format!("#!/bin/sh\necho \"$*\" >>{log:?}\nexec {qemu:?} \"$@\"\n"),
    );
    // Another thread's child could still hold our own file open for writing, which bars running it.
    sandbox.sh("install wrapper qemu").exits(0);
    let wrapper = sandbox.path("qemu");
    sandbox.env("RIGLINE_QEMU", wrapper)
}

fn boots(sandbox: &Sandbox) -> usize {
    let starts = sandbox.read("starts");
    starts
        .lines()
        .filter(|it| !it.contains("-incoming"))
        .count()
}

fn bases(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = sandbox.cache().join("entries").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_guest_works(sandbox: &Sandbox) {
    sandbox
        .rigline(&["exec", "--", "uname"])
        .exits(0)
        .shows("Linux");
}

fn open(file: &Path) -> File {
    File::options().write(true).open(file).unwrap()
}

/// Zeroes all but the start of a file, and keeps its size and time, as a failing disk would.
fn rot(path: &Path) {
    let (file, before) = (open(path), path.metadata().unwrap());
    file.set_len(1000).unwrap();
    file.write_all_at(&[0], before.len() - 1).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
}
