//! Disk images, overlays and the seed. Needs qemu-utils and util-linux.

mod common;

use std::fs::{self, File};

use common::*;
use proptest::prelude::*;
use rigline_image::{Disk, Format, seed, write_overlay};

#[test]
fn qemu_accepts_and_writes_to_an_overlay() {
    for size in [512, 3 << 30, 20 << 40] {
        let work = folder();
        let path = work.path().join("a.qcow2");
        write_overlay(&File::create(&path).unwrap(), size).unwrap();
        let last = size - 512;
        sh(&work, &format!("qemu-img check a.qcow2
            qemu-io -c 'write -P 7 {last} 512' -c 'read -P 7 {last} 512' a.qcow2; qemu-img check a.qcow2"));
        assert_eq!(Disk::inspect(&path).unwrap().size, size);
    }
}

#[test]
fn a_header_that_a_guest_wrote_is_not_followed() {
    let work = folder();
    sh(
        &work,
        "truncate -s 1M secret; qemu-img create -f qcow2 -b secret -F raw a.qcow2
        cp a.qcow2 a.raw; cp a.qcow2 a.img
        qemu-img create -f qcow2 -b a.img -F raw top.qcow2",
    );
    let formats = |name| {
        let disk = Disk::inspect(&work.path().join(name));
        disk.map(|disk| {
            disk.chain
                .iter()
                .map(|layer| layer.format)
                .collect::<Vec<_>>()
        })
    };
    assert_eq!(formats("a.qcow2").unwrap(), [Format::Qcow2, Format::Raw]);
    assert_eq!(formats("top.qcow2").unwrap(), [Format::Qcow2, Format::Raw]);
    assert_eq!(formats("a.raw").unwrap(), [Format::Raw]);
    assert!(
        formats("a.img")
            .unwrap_err()
            .to_string()
            .contains("names the file \"secret\"")
    );
}

#[test]
fn what_is_wrong_is_named() {
    for (script, words) in [
        (":", "does not exist"),
        (": >d", "is empty"),
        ("mkfifo d", "not a regular file"),
        ("echo '<html>' >d", "neither qcow2 nor"),
        ("echo x | gzip >d", "gzip -d"),
        ("qemu-img create -f vmdk d 1M", "VMDK"),
        ("qemu-img create -f vdi d 1M", "VDI"),
        ("truncate -s 32769 d; echo CD001 >>d", "cdrom="),
        (
            "qemu-img create -f qcow2 -o data_file=x d 1M",
            "in another file",
        ),
        (
            "qemu-img create -f qcow2 -u -b nbd:x -F raw d 1M",
            "not a plain path",
        ),
        (
            "qemu-img create -f qcow2 -u -b gone -F raw d.qcow2 1M; ln -s d.qcow2 d",
            "is a backing file of",
        ),
        (
            "qemu-img create -f qcow2 -u -b d -F qcow2 d.qcow2 1M; ln -s d.qcow2 d",
            "loops",
        ),
        (
            "qemu-img create -f qcow2 d 9M; qemu-io -c 'write 0 2M' d; truncate -s 1M d",
            "is truncated",
        ),
    ] {
        let work = folder();
        sh(&work, script);
        let message = Disk::inspect(&work.path().join("d"))
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{script}: {message}");
    }
}

#[test]
fn the_seed_is_labelled_and_its_script_prepares_a_root() {
    let work = folder();
    seed::write_disk(
        &[7; 3 << 20],
        seed::Network::Unmanaged,
        &work.path().join("seed"),
    )
    .unwrap();
    assert_eq!(
        sh(&work, "blkid -p -o value -s LABEL -s TYPE seed"),
        "CIDATA\nvfat\n"
    );
    fs::write(work.path().join("install.sh"), seed::INSTALL_SCRIPT).unwrap();
    fs::write(work.path().join("rigline-agent.service"), seed::UNIT).unwrap();
    sh(
        &work,
        "for v in old new; do echo $v >rigline-agent; sh install.sh root; done",
    );
    assert_eq!(sh(&work, &format!("cat root{}", seed::AGENT_PATH)), "new\n");
    assert_eq!(
        sh(&work, "cat root/etc/systemd/system/sysinit.target.wants/*"),
        seed::UNIT
    );
}

proptest! {
    #[test]
    fn a_mangled_header_names_no_other_file(changes in prop::collection::vec((4..104usize, any::<u8>()), 1..4)) {
        let file = tempfile::NamedTempFile::new()?;
        write_overlay(file.as_file(), 1 << 30)?;
        for (at, byte) in changes {
            std::os::unix::fs::FileExt::write_all_at(file.as_file(), &[byte], at as u64)?;
        }
        prop_assert!(Disk::inspect(file.path()).map_or(true, |disk| disk.chain.len() == 1));
    }
}
