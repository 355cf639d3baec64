use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use expect_test::expect;
use rigline_labfile::*;

use crate::{EVERYTHING, file, in_lab};

fn everything() -> Lab {
    file(EVERYTHING).lab.unwrap()
}

#[test]
fn hardware_comes_from_the_vm_then_its_template_then_its_profile() {
    let hardware = everything().machine("db").unwrap().hardware();
    assert_eq!(
        (hardware.memory, hardware.cpus, hardware.tpm),
        (768 << 20, 6, false)
    );
    assert_eq!(
        (hardware.firmware, hardware.secure_boot),
        (Firmware::Uefi, true)
    );

    let fallback = everything().machine("pulled").unwrap().hardware();
    assert_eq!(
        (&*fallback.board, fallback.cpus, fallback.memory),
        ("q35", 2, 2 << 30)
    );
    let arm = everything().machine("blank").unwrap().hardware();
    assert_eq!(
        (&*arm.board, arm.display.as_deref()),
        ("virt", Some("virtio-gpu-pci"))
    );
}

#[test]
fn a_container_has_its_defaults() {
    let lab = everything();
    let cache = lab.machine("cache").unwrap();
    assert_eq!(
        (cache.hardware().cpus, cache.hardware().memory),
        (2, 256 << 20)
    );
    assert_eq!(cache.default_login().unwrap().user, "dev");
    let Kind::Container(container) = &cache.kind else {
        panic!("{cache:?}");
    };
    let check = container.healthcheck.as_ref().unwrap();
    let times = [check.interval, check.timeout, check.start_period];
    assert_eq!(
        (times, check.retries),
        ([2, 5, 10].map(Duration::from_secs), 3)
    );
    assert_eq!(container.mode, ContainerMode::Idle);
}

#[test]
fn every_nic_and_forward_has_its_address() {
    let (lab, mut lines) = (everything(), String::new());
    for machine in &lab.machines {
        for nic in lab.network().nics(&machine.name) {
            lines += &format!(
                "{} {} {} {} {}\n",
                machine.name, nic.segment, nic.address, nic.mac, nic.mtu
            );
        }
    }
    for LabForward {
        segment,
        forward: f,
        ..
    } in &lab.forwards
    {
        lines += &format!(
            "{segment} {:?} {} {}:{}\n",
            f.transport, f.host, f.machine, f.port
        );
    }
    expect![[r#"
        db back 10.7.0.5/24 52:54:00:aa:bb:01 9000
        db bare 10.213.0.1/24 52:54:0a:d5:00:01 1400
        cache nat 10.213.2.2/24 52:54:0a:d5:02:02 9000
        blank back 10.7.0.2/24 52:54:0a:07:00:02 9000
        small nat 10.213.2.3/24 52:54:0a:d5:02:03 9000
        back Tcp 127.0.0.1:15432 db:5432
        back Tcp 0.0.0.0:1053 db:53
        back Udp 0.0.0.0:1053 db:53
        nat Tcp 127.0.0.1:0 cache:6379
    "#]]
    .assert_eq(&lines);
}

#[test]
fn scripts_and_secrets_are_listed_even_when_there_are_problems() {
    let report = crate::check(EVERYTHING.replace("gui = true", "gui = 1"));
    assert!(report.file.is_none());
    assert_eq!(report.secrets, ["s3\"cret", "hunter2", "p4ss"]);
    let line = |s: &Script| format!("{} {:?} {}\n", s.place.line, s.entry, s.path.display());
    expect![[r#"
        27 Main scripts/données de test.ws
        55 Main setup.rig
        60 Handle dump.ws
        61 Handle hello.ws
        66 Main first.ws
        71 Main install.ws
    "#]]
    .assert_eq(&String::from_iter(report.scripts.iter().map(line)));
}

#[test]
fn what_is_outside_the_product_is_refused_by_name_and_place() {
    let file = file(EVERYTHING);
    expect![[r#"
        vmlab.wcl:9:34: rigline does not support 'connect'.
        vmlab.wcl:21:3: rigline does not support '@dev'.
        vmlab.wcl:33:5: rigline does not support 'gpu'.
        vmlab.wcl:34:5: rigline does not support 'playbook'.
        vmlab.wcl:35:5: rigline does not support 'web'.
        vmlab.wcl:53:3: rigline does not support '@dev'.
    "#]]
    .assert_eq(&String::from_iter(
        file.refusals().iter().map(|r| format!("{r}\n")),
    ));
    let counts = file
        .templates
        .iter()
        .map(|template| template.unsupported.len());
    assert_eq!(Vec::from_iter(counts), [1, 0, 0, 0]);
}

#[test]
fn handlers_are_chosen_by_event_and_target() {
    let lab = everything();
    let count = |event, machine| lab.handlers_of(event, machine).count();
    assert_eq!(count("vm.crashed", Some("db")), 1);
    assert_eq!(count("vm.crashed", Some("blank")), 0);
    assert_eq!(count("lab.up", None), 1);
}

#[test]
fn the_model_survives_being_stored() {
    let stored = serde_json::to_string(&file(EVERYTHING)).unwrap();
    assert_eq!(
        serde_json::from_str::<LabFile>(&stored).unwrap(),
        file(EVERYTHING)
    );
}

#[test]
fn the_nearest_file_is_found_and_its_folder_is_the_root() {
    let text =
        in_lab(r#"vm "a" { template = "default" profile = "tiny" provision "./a b.ws" {} }"#);
    let profile = r#"import <vmlab-profile.wcl> profile "tiny" { cpus = 7 }"#;
    let files = [
        ("/vmlab.wcl", ""),
        ("/é x/rigline.wcl", &text),
        ("/profiles/mine.wcl", profile),
    ];
    let files = BTreeMap::from(files.map(|(path, text)| (PathBuf::from(path), text)));
    let report = check(&find(Path::new("/é x/deep/er"), &files).unwrap(), &files);
    assert_eq!(report.scripts[0].path.to_str(), Some("/é x/a b.ws"));
    assert_eq!(
        report.file.unwrap().lab.unwrap().machines[0]
            .hardware()
            .cpus,
        7
    );
    assert_eq!(
        find(Path::new("/x"), &BTreeMap::<PathBuf, &str>::new()),
        None
    );
}

#[test]
fn a_stored_template_reads_back_and_passes_its_hardware_on() {
    let file = file(EVERYTHING);
    let stored = StoredTemplate {
        name: "base".into(),
        arch: Arch::X86_64,
        version: "1.0.3".into(),
        created: "2026-08-01T10:00:00Z".into(),
        own: file.templates[0].own.clone(),
        disk: Some(1 << 30),
        origin: None,
        registry: None,
        sha256: Some("ab".into()),
        first_boot_script: Some("log(\"a\\n\")\r\n\t".into()),
        agent_version: None,
    };
    let files = BTreeMap::from([(PathBuf::from("template.wcl"), stored.to_string())]);
    assert_eq!(
        StoredTemplate::load(Path::new("template.wcl"), &files).unwrap(),
        stored
    );
    let db = file.lab.as_ref().unwrap().machine("db").unwrap();
    assert_eq!(
        file.profiles.inherit(&db.own, Some(&stored.own)),
        db.settings
    );
}
