//! `run` takes a throwaway fork of the provisioned lab.

use super::Site;

const PAIR: &str = r#"lab "pair" {
  segment "wire" { subnet = "10.7.0.0/24"  forward { host_port = 1  to = "db:80" } }
  vm "db"  { template = "default"  nic { segment = "wire" }  provision "seed.ws" { } }
  vm "web" { template = "default"  nic { segment = "wire" }  depends_on = ["db"] }
}"#;

const SEED: &str = r#"let db = lab.this_vm().unwrap()
    lab.log("provisioning")
    db.copy_to("seed.txt", "/seed").unwrap()
    db.exec("sh", ["-c", "echo $0 >/flavour", vmlab::env("FLAVOUR")]).unwrap()
    lab.segment("wire").unwrap().dns_set("store.test", db.ip().unwrap()).unwrap()
    db.snapshot("seeded").unwrap()"#;

#[test]
fn forks_never_meet_and_are_provisioned_again_only_when_an_input_changes() {
    let site = Site::new(PAIR);
    site.script("seed.ws", SEED);
    site.write("seed.txt", "first");
    site.write(
        "tests/show.rig",
        "BOOT machine=db\nEXEC 'cat /seed /flavour'\nEXPECT Output = \"{{wanted}}\"",
    );
    let show = |variable, wanted| {
        site.sh(&format!(
            "{variable} rigline run tests/show.rig --var wanted={wanted}"
        ))
    };
    show("", "first").exits(0).shows("provisioning");

    let own = r#"let db = lab.vm("db").unwrap()
        let web = lab.vm("web").unwrap()
        assert(db.exec("mkdir", ["/mine"]).unwrap().exit_code == 0)
        assert(web.exec("ping", ["-c", "1", "store.test"]).unwrap().exit_code == 0)
        db.restore("seeded").unwrap()
        assert(db.exec("mkdir", ["/mine"]).unwrap().exit_code == 0)
        lab.log(web.ip().unwrap())"#;
    site.script("tests/own.ws", own);
    for run in [(); 3].map(|()| site.start(&["run", "tests/own.ws"])) {
        run.finish()
            .exits(0)
            .shows("10.7.0.3")
            .hides("provisioning");
    }

    site.write("seed.txt", "second");
    show("", "second").exits(0).shows("provisioning");
    show("FLAVOUR=mint", "secondmint")
        .exits(0)
        .shows("provisioning");
    assert!(!site.path(".vmlab").exists());
    site.assert_nothing_is_left();
}

#[test]
fn steps_and_line_scripts_use_the_labs_machines_and_links() {
    let site = Site::new(&PAIR.replace(r#"provision "seed.ws" { }"#, ""));
    let steps = "BOOT machine=web\nEXEC 'ping -c 1 db'
        LOSE web db 100\nEXEC 'ping -c 1 -W 1 db' EXPECTING ERROR
        HEAL db web\nEXEC 'ping -c 1 db'";
    site.steps(steps).exits(0);
    site.steps("BOOT machine=wbe")
        .exits(1)
        .shows("no vm or container \"wbe\"");
    site.steps("BOOT machine=web memory=1G")
        .exits(1)
        .shows("no other key");
    site.steps("LOSE web db 101").exits(2).shows("0 to 100");
    site.write("where.script", "SCRIPT sh\nhostname\nEXPECT db\nPASS\n");
    site.ok("run where.script --on db");
    site.assert_nothing_is_left();
}

#[test]
fn a_failed_provision_is_not_cached() {
    let site = Site::new(PAIR);
    site.script("seed.ws", r#"lab.vm("nobody").expect("it is broken")"#);
    for _ in 0..2 {
        site.steps("BOOT machine=db")
            .exits(1)
            .shows("it is broken")
            .shows("seed.ws:3");
    }
    site.assert_nothing_is_left();
}

#[test]
fn validation_reports_the_file_and_its_scripts_at_once() {
    let site = Site::new(
        r#"lab "broken" {
          vm "a" { template = "default"  nic { segment = "nowhere" }  provision "typo.ws" { } }
          vm "b" { template = "default"  provision "missing.ws" { }
                   login "me" { user = "me"  password = "hunter2-secret"  colour = 1 } }
          on "vm.crashed" { run = "typo.ws" }
        }"#,
    );
    site.script("typo.ws", "let n: int = lab.name()");
    for command in ["validate", "lint rigline.wcl", "up"] {
        let finished = site.sh(&format!("rigline {command}"));
        finished.exits(2).hides("hunter2-secret");
        for problem in ["nowhere", "colour", "typo.ws:3", "missing.ws"] {
            finished.shows(problem);
        }
    }
    assert!(!site.path(".vmlab").exists());
}

#[test]
fn what_cannot_be_honoured_is_valid_but_refused_by_name() {
    let site = Site::new(
        r#"lab "exotic" {
          segment "all" { global = true }
          vm "arm" { template = "aarch64/debian" }
          vm "win" { template = "x86_64/win"  profile = "windows-11"  gpu { mode = "virgl" } }
          vm "far" { template = "registry.test/team/os:1"  arch = "x86_64" }
        }"#,
    );
    site.ok("validate");
    let refused = site.rigline(&["up"]);
    for name in [
        "`global`",
        "`aarch64`",
        "`tpm`",
        "`secure_boot`",
        "gpu",
        "registry.test",
    ] {
        refused.exits(2).shows(name);
    }
    site.assert_nothing_is_left();
}
