//! `up` leaves a lab running for the other commands.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Site;
use crate::harness::{files_in, patiently, repository, wait_until};
use crate::shell::{expect, on_terminal};

const HANDLER: &str = r#"use vmlab
fn handle(event: Event, lab: Lab) {
    lab.log("heard " + event.name + " of " + event.vm)
    lab.vm("nobody").expect("a broken handler");
}"#;

#[test]
fn a_lab_stays_up_for_commands_and_shows_a_crashed_machines_screen() {
    let site = Site::new("");
    // Too long for a socket's address.
    let folder = format!("{0}/{0}", "long".repeat(20));
    site.write(format!("{folder}/.vmlab/theirs"), "another program's");
    site.copy_in(&repository("examples/lab"), &folder);
    let there = |script: &str| site.sh(&format!("set -e; cd {folder}; {script}"));

    there("rigline exec web -- true").exits(1).shows("not up");
    let status = there("rigline up").exits(0).stdout.clone();
    let address = status.split(' ').find(|it| it.starts_with("127.0.0.1:"));
    let mut forward = TcpStream::connect(address.unwrap()).unwrap();
    forward.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let mut page = String::new();
    forward.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("open\n"), "{page}");

    there("rigline up; rigline exec client -- wget -qO- web")
        .exits(0)
        .shows("open");
    there("echo 'echo $((6 * 7)); exit 9' | rigline shell web")
        .exits(9)
        .shows("42");
    there("rigline exec web --timeout 1 -- sleep 9999")
        .exits(1)
        .shows("timed out");
    let copy = "head -c 3M /dev/urandom >sent; rigline cp sent web:/new/parent/file
        rigline cp web:/new/parent/file back; cmp sent back
        rigline exec web -- cat <sent | cmp sent";
    there(copy).exits(0);
    there("rigline vm ip web").exits(0).shows("10.7.0.5");
    there("rigline machine capabilities web")
        .exits(0)
        .shows("display");
    there("rigline machine stats web").exits(0).shows("memory");
    there("rigline logs web -n 1000")
        .exits(0)
        .shows("Linux version");

    there("kill -9 $(rigline status -v | awk '/^web/ { print $NF }')").exits(0);
    let has_logged = || {
        there("rigline logs")
            .stdout
            .contains("its last screen is in")
    };
    wait_until("the handler has run", has_logged);
    let pictures = files_in(&site.path(&folder).join(".vmlab/screenshots"));
    assert!(matches!(&pictures[..], [name] if name.starts_with("web-")));
    there("rigline vision text .vmlab/screenshots/*").exits(0);
    there("rigline vm start web; rigline exec web -- hostname")
        .exits(0)
        .shows("web");

    there("rigline down web; rigline status")
        .exits(0)
        .hides("running");
    site.assert_nothing_is_left();
    there("rigline destroy; rm -r .vmlab/screenshots").exits(0);
    assert_eq!(files_in(&site.path(&folder).join(".vmlab")), ["theirs"]);
}

#[test]
fn a_failed_up_leaves_nothing_running_and_a_failed_handler_harms_nothing() {
    let site = Site::new(
        r#"lab "frail" {
          vm "a" { template = "default"  provision "check.ws" { } }
          vm "b" { template = "default" }
          on "vm.ready" { run = "handler.ws"  targets = ["a"] }
        }"#,
    );
    site.write("handler.ws", HANDLER);
    site.script(
        "check.ws",
        r#"lab.this_vm().unwrap().copy_to("needed", "/needed").expect("no file")"#,
    );
    site.fails("up", 1, "no file");
    site.assert_nothing_is_left();

    site.write("needed", "");
    site.ok("up");
    site.wait_for_log("a broken handler");
    site.ok("logs").shows("heard vm.ready of a").hides("of b");
    site.script(
        "list.ws",
        r#"for m in lab.machines() { lab.log(m.name() + " " + m.state()) }"#,
    );
    site.ok("script list.ws").shows("a running\nb running\n");

    site.write("code.ws", "fn main() -> int { 7 }");
    site.rigline(&["script", "code.ws"]).exits(7);

    let terminal = on_terminal(&site, "rigline shell b; echo status $?");
    expect(&terminal, "# ");
    let line = "stty size; exit 9";
    terminal.send_line_now(line, &patiently()).unwrap();
    expect(&terminal, "25 90");
    expect(&terminal, "status 9");

    site.declare("lab spoilt");
    site.ok("down");
    site.assert_nothing_is_left();
}

#[test]
fn a_container_has_its_health_logins_volume_and_an_end() {
    let site = Site::new(
        r#"lab "boxed" {
          container "app" {
            image   = "oci:v1"
            command = ["/bin/sh", "-c", "echo $WORD >>/data/log; touch /well; until [ -e /quit ]; do sleep 0.1; done; exit 3"]
            env { name = "WORD"  value = "hello" }
            volume { name = "data"  target = "/data" }
            login "service" { user = "app" }
            healthcheck { command = ["test", "-e", "/well"]  interval = 200ms  timeout = 5m  retries = 2  start_period = 5m }
            provision "check.ws" { }
          }
        }"#,
    );
    site.make_root("root");
    let build = "umoci init --layout oci && umoci new --image oci:v1 && umoci insert --rootless --image oci:v1 root /";
    site.sh(build).exits(0);
    let check = r#"let app = lab.container("app").unwrap()
        assert(app.is_healthy() && app.logins()[0].default && lab.vm("app").is_err())
        assert(app.as_login("nobody").is_err())
        lab.log(app.as_login("service").unwrap().exec("id", ["-un"]).unwrap().stdout)"#;
    site.script("check.ws", check);
    assert!(site.ok("up").stdout.starts_with("app\n"));
    assert_eq!(site.on("app", "id -un"), "app");
    assert_eq!(site.read(".vmlab/rigline/volumes/data/log"), "hello\n");

    site.ok("exec app --user root -- rm /well");
    site.wait_for_log("container.unhealthy");
    site.ok("status").shows("unhealthy");
    // The machine may be gone before it has answered.
    site.rigline(&["exec", "app", "--user", "root", "--", "touch", "/quit"]);
    site.wait_for_log(r#"container.crashed {"container":"app","exit_code":3,"#);
    site.assert_nothing_is_left();

    for _ in 0..2 {
        let steps = "BOOT machine=app\nEXEC 'echo fork >>/data/log; wc -l </data/log'\nEXPECT Output = \"2\"";
        site.steps(steps).exits(0);
    }
    site.assert_nothing_is_left();
}

const ONE_MACHINE: &str = r#"lab "one" { vm "a" { template = "default" } }"#;

#[test]
fn labs_of_one_name_share_nothing_in_a_common_work_folder() {
    let site = Site::new(ONE_MACHINE);
    let line = "export VMLAB_WORK_DIR=$PWD/work; mkdir other; cp rigline.wcl other
        rigline up && rigline snapshot create kept && (cd other && rigline destroy) &&
        rigline snapshot list && rigline destroy";
    site.sh(line).exits(0).shows("a kept");
}

#[test]
fn a_running_lab_keeps_its_snapshots_when_its_folder_is_renamed() {
    let site = Site::new(ONE_MACHINE);
    let line = "set -e; mkdir old; mv rigline.wcl old; cd old
        rigline up; rigline exec a -- touch /mark; rigline snapshot create before
        mv ../old ../new; cd ../new
        rigline exec a -- rm /mark; rigline snapshot create after; rigline snapshot list
        rigline snapshot restore before; rigline exec a -- test -e /mark
        rigline destroy; test ! -e ../old";
    site.sh(line).exits(0).shows("a after").shows("a before");
}

#[test]
fn a_lab_ends_when_its_folder_is_removed() {
    let site = Site::new(ONE_MACHINE);
    site.sh("rigline up && rm -r .vmlab").exits(0);
    wait_until("its end", || site.processes_with("rigline hold").is_empty());
}

#[test]
fn an_endless_handler_does_not_keep_a_lab_from_being_destroyed() {
    let site = Site::new(
        r#"lab "stuck" { vm "a" { template = "default" }  on "vm.ready" { run = "endless.ws" } }"#,
    );
    site.write(
        "endless.ws",
        "fn handle(event: Event, lab: Lab) { vmlab::sleep_ms(600000) }",
    );
    site.ok("up");
    site.ok("destroy");
    site.assert_nothing_is_left();
}
