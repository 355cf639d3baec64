//! Whole Debian systems, from `scripts/fixtures`. `scripts/test --slow` runs these.

use std::time::Duration;

use rigline::{Capability, Deadline, Machine, Spec};

use crate::harness::{Sandbox, Sh, assert_clock_is_right, engine, repository};

const UEFI_VARIABLE: &str = "/sys/firmware/efi/efivars/Probe-12345678-1234-1234-1234-123456789abc";

fn eventually() -> Deadline {
    Deadline::after(Duration::from_secs(1800))
}

fn boot(image: &str, keys: &[(&str, &str)]) -> Machine {
    let fixtures = std::env::var("RIGLINE_FIXTURES").expect("scripts/test --slow sets it");
    let mut spec = Spec::named("box");
    for (key, value) in [("image", image)].iter().chain(keys) {
        spec.set(key, value, fixtures.as_ref()).unwrap();
    }
    (engine().boot(&spec, &eventually())).unwrap_or_else(|error| panic!("{error:#?}"))
}

/// What `write` stores is undone by a restore, and kept by a reboot.
fn check_state(machine: &Machine, write: &str, is_stored: &str) {
    assert_clock_is_right(machine);
    assert_eq!(machine.sh("hostname"), "box");
    machine.snapshot("before", &eventually()).unwrap();
    machine.sh(write);
    machine.reboot(&eventually()).unwrap();
    machine.sh(is_stored);
    machine.restore("before", &eventually()).unwrap();
    machine.sh(&format!(
        "sync; echo 3 > /proc/sys/vm/drop_caches; ! {is_stored}"
    ));
}

#[test]
fn a_cloud_image_gets_our_agent_and_an_address() {
    let machine = boot("cloud.qcow2", &[("net", "closed"), ("share", "debs")]);
    assert!(machine.has(Capability::Terminal));
    assert!(
        machine
            .sh("ip address")
            .contains(&machine.addresses()[0].to_string())
    );
    check_state(&machine, "touch /kept", "test -e /kept");
    machine.sh("ls /share/nginx_*");
}

#[test]
fn uefi_variables_follow_snapshots_and_reboots() {
    let machine = boot("cloud.qcow2", &[("firmware", "uefi")]);
    let write = format!("printf '\\7\\0\\0\\0x' > {UEFI_VARIABLE}");
    check_state(&machine, &write, &format!("grep -q x {UEFI_VARIABLE}"));
}

#[test]
fn qemu_guest_agent_runs_commands_and_copies_files() {
    let (machine, sandbox) = (boot("qga.qcow2", &[]), Sandbox::new());
    sandbox.write("in/a", "content");
    (machine.upload(&sandbox.path("in"), "/srv/in".as_ref(), &eventually())).unwrap();
    (machine.download("/srv/in".as_ref(), &sandbox.path("out"), &eventually())).unwrap();
    assert_eq!(sandbox.read("out/a"), "content");
    let refused = machine.stats(&eventually()).unwrap_err().to_string();
    assert!(refused.contains("no stats capability"), "{refused}");
    check_state(&machine, "touch /kept", "test -e /kept");
}

fn run_example(name: &str) {
    let sandbox = Sandbox::new();
    let mut rigline = sandbox.command("rigline");
    let status = rigline
        .arg("run")
        .arg(repository("examples/slow").join(name))
        .status();
    assert!(status.unwrap().success());
}

#[test]
fn a_package_starts_its_service_also_after_a_reboot() {
    run_example("package/service.rig");
}

#[test]
fn the_text_installer_is_driven_by_keys() {
    run_example("installer/text.rig");
}

#[test]
fn the_graphical_installer_is_driven_by_the_mouse() {
    run_example("installer/graphical.rig");
}
