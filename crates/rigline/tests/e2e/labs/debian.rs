//! Labs of whole Debian systems, from `scripts/fixtures`.

use std::os::unix::fs::symlink;

use super::Site;
use crate::harness::repository;

fn with_fixtures(blocks: &str) -> Site {
    let fixtures = std::env::var("RIGLINE_FIXTURES").expect("scripts/test --slow sets it");
    let site = Site::new(blocks);
    symlink(fixtures, site.path("fixtures")).unwrap();
    site
}

/// Under emulation these take longer than the harness waits.
#[track_caller]
fn run_slowly(site: &Site, words: &[&str]) {
    let output = site.command("rigline").args(words).output().unwrap();
    assert!(output.status.success(), "{output:#?}");
}

#[test]
fn redis_is_partitioned_and_healed() {
    let site = with_fixtures("");
    site.copy_in(&repository("examples/slow/redis"), ".");
    run_slowly(&site, &["run", "partition.rig"]);
    site.assert_nothing_is_left();
}

#[test]
fn a_template_is_built_from_a_cloud_image_and_each_clone_runs_its_first_boot_once() {
    let site = with_fixtures(
        r#"template "debian" {
          arch = "x86_64"  version = "12"  cpus = 1  memory = 768MiB
          first_boot = "first.ws"
          source "qcow2" { path = "fixtures/cloud.qcow2" }
          provision "build.ws" { }
        }
        lab "clones" {
          segment "net" { subnet = "10.9.0.0/24" }
          vm "box" { template = "x86_64/debian"  nic { segment = "net" } }
        }"#,
    );
    let run = |script: &str| {
        format!(
            r#"assert(lab.this_vm().unwrap().exec("sh", ["-c", "{script}"]).unwrap().exit_code == 0)"#
        )
    };
    site.script(
        "build.ws",
        &run("mount -L VMLAB /mnt && /mnt/install.sh && hostname >/built"),
    );
    site.script("first.ws", &run("hostname >>/first-boots"));
    run_slowly(&site, &["template", "build"]);
    for _ in 0..2 {
        run_slowly(&site, &["up"]);
        run_slowly(&site, &["exec", "box", "--", "true"]);
        assert_eq!(site.on("box", "cat /built /first-boots"), "build\nbox");
        site.ok("vm ip box").shows("10.9.0.2");
        site.ok("down");
    }
    site.assert_nothing_is_left();
}
