//! Disks and snapshots are the user's: they outlast the process, the cache and their sources.

use std::fs;

use super::Site;
use crate::harness::wait_until;

const HOME: &str = ".vmlab/rigline/machines/box";

fn lab(memory: u32) -> String {
    format!(
        r#"lab "kept" {{ vm "box" {{
          rootfs = "root"  memory = {memory}MiB
          disk "data" {{ from = "files" }}
        }} }}"#
    )
}

#[test]
fn disks_and_snapshots_outlast_a_kill_their_sources_and_their_hardware() {
    let site = Site::new(&lab(192));
    site.make_root("root");
    site.write("files/note.txt", "a packed note");
    site.ok("snapshot create blank");
    site.ok("up");
    site.on(
        "box",
        "grep -q 'a packed note' /dev/vdb && echo first >/word && sync",
    );
    let boot = site.on("box", "cat /proc/sys/kernel/random/boot_id");
    site.ok("snapshot create first");
    site.fails("snapshot create ../out", 1, "invalid snapshot name");
    site.fails(
        "snapshot restore other",
        1,
        "\"box\" has no snapshot \"other\"",
    );

    site.on("box", "echo second >/word && sync");
    let saving = site.start(&["snapshot", "create", "second"]);
    let has_begun = |name| site.path(HOME).join("snapshots").join(name).exists();
    wait_until("it is saving", || {
        has_begun("second~new") || has_begun("second")
    });
    site.kill_holder();
    saving.finish();
    site.assert_nothing_is_left();

    fs::remove_dir_all(site.path("root")).unwrap();
    site.ok("up");
    site.wait_for_log("lab.daemon_crashed");
    assert_eq!(site.on("box", "cat /word"), "second");
    assert!(!has_begun("second~new"));

    let record = format!("{HOME}/snapshots/first/snapshot.json");
    site.write(
        &record,
        site.read(&record)
            .replace(r#""agent": ""#, r#""agent": "older"#),
    );
    site.ok("snapshot restore first")
        .shows("agent of another release");
    let state = site.on("box", "cat /word /proc/sys/kernel/random/boot_id");
    assert_eq!(state, format!("first\n{boot}"));

    site.declare(&lab(224));
    site.fails("up", 1, "rigline down");
    site.ok("down --force");
    let restored = site.ok("snapshot restore first");
    restored.shows("192 MiB").shows("booting from its disks");
    assert_eq!(site.on("box", "cat /word"), "first");

    site.ok("snapshot restore blank");
    site.ok("status").shows("stopped");
    site.ok("snapshot delete box first");
    site.ok("snapshot list box").shows("blank").hides("first");
    site.assert_nothing_is_left();

    site.write(format!("{HOME}/home.json"), r#"{"format": 2}"#);
    site.fails("up", 3, "upgrade rigline");
    site.ok("destroy");
    assert!(!site.path(".vmlab").exists());
}
