//! Agents on an ISA serial port, behind a tap that loses, repeats and garbles what passes.

use std::collections::BTreeSet;
use std::fs;

use crate::harness::{Sandbox, engine, repository};

const FOLDER: &str = "crates/rigline/tests/e2e/serial";

/// Six kinds, in each direction.
const KINDS_OF_FAULT: usize = 12;

fn tapped() -> Sandbox {
    let sandbox = Sandbox::with_empty_cache();
    sandbox.copy_in(&repository(FOLDER), ".");
    let (tap, folder) = (sandbox.path("tapped_qemu.py"), sandbox.path(""));
    sandbox
        .env("RIGLINE_QEMU", tap)
        .env("TAPPED_QEMU", engine().qemu().unwrap())
        .env("TAP_FOLDER", folder)
}

#[test]
fn the_linux_agent_works_through_every_kind_of_fault() {
    let sandbox = tapped();
    let content = Vec::from_iter((0..=u8::MAX).cycle().take(40_001));
    sandbox.write("sent", &content);
    sandbox.rigline(&["run", "linux.rig"]).exits(0);
    assert!(fs::read(sandbox.path("returned")).unwrap() == content);
    let faults = sandbox.read("faults");
    let kinds = BTreeSet::from_iter(faults.lines());
    assert_eq!(kinds.len(), KINDS_OF_FAULT, "{kinds:?}");
    sandbox.assert_nothing_is_left();
}

/// The tap stands in for the HolyC, so this covers the host's side alone.
#[test]
fn the_templeos_profile_takes_up_an_agent_that_comes_later() {
    let sandbox = tapped();
    let trigger = sandbox.path("typed");
    let sandbox = sandbox.env("STAND_IN", trigger);
    let lab = r#"import <vmlab.wcl>
        lab "late" { vm "temple" {
          profile = "templeos"  cpus = 1  memory = 64MiB
          cdrom = "/usr/lib/grub-rescue/grub-rescue-cdrom.iso"
        } }"#;
    sandbox.write("rigline.wcl", lab);
    sandbox.rigline(&["run", "temple.ws"]).exits(0);

    // On a busy host, the command that hangs may be killed before its turn comes.
    let commands = sandbox.read("commands").replace("Hang;\n", "");
    let counted = String::from_iter((0..20).map(|count| format!("\"{count}\";\n")));
    let first = "\"$RED$six sevens$FG$\";\nthrow;\n";
    assert_eq!(commands, first.to_owned() + &counted);
    sandbox.assert_nothing_is_left();
}
