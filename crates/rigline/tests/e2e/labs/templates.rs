//! Templates, made of GRUB's rescue disk, which needs no agent and boots at once.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use super::Site;
use crate::harness::files_in;

const RESCUE: &str = "/usr/lib/grub-rescue/grub-rescue-cdrom.iso";
const HARDWARE: &str =
    r#"arch = "x86_64"  version = "1.9"  cpus = 1  memory = 128MiB  agent = false"#;

#[test]
fn a_template_is_fetched_checked_numbered_and_cloned() {
    let site = Site::new("");
    // A digest of its own keeps it from being in the cache already.
    let make = format!(
        "cp {RESCUE} disk.raw; head -c 512 /dev/urandom >>disk.raw; qemu-img convert -O qcow2 disk.raw disk; sha256sum disk"
    );
    let digest = site.sh(&make).exits(0).stdout[..64].to_owned();
    let url = serve(fs::read(site.path("disk")).unwrap());
    let declare = |digest: &str| {
        site.declare(&format!(
            r#"template "grub" {{ {HARDWARE} source "qcow2" {{ url = "{url}"  sha256 = "{digest}" }} }}
            template "child" {{ {HARDWARE} disk = 64MiB  source "template" {{ from = "x86_64/grub" }} }}
            lab "clones" {{ vm "box" {{
              template = "x86_64/child"
              media {{ kind = "iso"  from = "cd"  label = "EXTRAS" }}
              media {{ kind = "floppy"  from = "floppy"  label = "FLOPPY" }}
              provision "look.ws" {{ }}
            }} }}"#
        ));
    };
    site.write("cd/A folder/Long name.text", "from the disc");
    site.write("floppy/notes/note.txt", "from the floppy");
    let look = r#"let vm = lab.this_vm().unwrap()
        vm.wait_for_text("GNU GRUB", 200).unwrap()
        vm.send_keys("c").unwrap()
        vm.wait_for_text("grub>", 200).unwrap()
        vm.type_text("cat (fd0)/notes/note.txt\n").unwrap()
        vm.wait_for_text("from the floppy", 200).unwrap()
        vm.type_text("insmod ahci\ncat '(ahci0)/A folder/Long name.text'\n").unwrap()
        vm.wait_for_text("from the disc", 200).unwrap()"#;
    site.script("look.ws", look);

    declare(&"0".repeat(64));
    site.fails("template build", 3, &format!("its sha256 is {digest}"));
    declare(&digest);
    site.fails("up", 3, "there is no template x86_64/child");
    site.ok("template build")
        .shows("x86_64/grub@1.9.0")
        .shows("x86_64/child@1.9.0");
    site.ok("template build child").shows("x86_64/child@1.9.1");
    site.ok("template build child --version 1.10")
        .shows("x86_64/child@1.10.0");

    site.ok("up");
    site.ok("vm ocr box").shows("from the disc");
    assert!(
        site.read(".vmlab/rigline/machines/box/template.wcl")
            .contains("1.10.0")
    );
    site.ok("down --force");
    site.ok("template rm x86_64/child");
    site.ok("template list").shows("grub@1.9.0").hides("child");
    site.ok("up");
    site.ok("destroy");
    site.assert_nothing_is_left();
}

#[test]
fn an_installer_is_driven_at_once_and_a_failed_build_stores_nothing() {
    let site = Site::new(&format!(
        r#"template "iso" {{ {HARDWARE} disk = 64MiB  source "iso" {{ path = "{RESCUE}" }} provision "drive.ws" {{ }} }}
        template "blank" {{ {HARDWARE} disk = 64MiB  source "scratch" {{ }} provision "fail.ws" {{ }} }}"#
    ));
    let drive = r#"let vm = lab.vm("build").unwrap()
        vm.wait_for_text("GNU GRUB", 200).unwrap()
        vm.poweroff().unwrap()"#;
    site.script("drive.ws", drive);
    site.script("fail.ws", r#"lab.vm("other").expect("it went wrong")"#);
    site.fails("template build blank", 1, "it went wrong");
    assert_eq!(files_in(&site.path("data")), [""; 0]);
    site.ok("template build iso");
    site.sh("qemu-img info data/rigline/templates/x86_64/iso/1.9.0/disk.qcow2")
        .shows("64 MiB")
        .hides("backing");
    site.assert_nothing_is_left();
}

/// Answers every request on loopback with `body`, and gives an address for it.
fn serve(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/disk", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = BufReader::new(&client).lines().map_while(Result::ok);
            request.find(String::is_empty);
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}
