//! Root disks. Needs e2fsprogs and GNU tar.

mod common;

use std::fs;

use common::*;
use rigline_image::{Error, Init, Root, build_root, fingerprint};
use tar::EntryType::{Char, Directory, Fifo, Link, Regular, Symlink};
use tempfile::TempDir;

fn build(work: &TempDir, source: &str) -> Result<Root, Error> {
    build_root(
        &work.path().join(source),
        &work.path().join("image"),
        &ample(),
    )
}

fn build_tar(work: &TempDir, bytes: &[u8]) -> Result<Root, Error> {
    fs::write(work.path().join("tar"), bytes).unwrap();
    build(work, "tar")
}

#[test]
fn a_tarball_keeps_everything_about_its_files() {
    let work = folder();
    let entries = [
        (Directory, "./", ""),
        (Regular, "usr/lib/systemd/systemd", "program"),
        (Symlink, "sbin", "usr/sbin"),
        (Symlink, "sbin/init", "/usr/lib/systemd/systemd"),
        (Link, "again", "usr/lib/systemd/systemd"),
        (Char, "dev/tty \"S0", ""),
        (Char, "dev/<2>", ""),
        (Fifo, "pipe", ""),
        (Regular, "odd\nrm again", ""),
    ];
    let root = build_tar(&work, &tar(&entries)).unwrap();
    assert_eq!(
        root,
        Root {
            init: Some(Init::Systemd("/sbin/init".into())),
            has_shell: false
        }
    );
    sh(&work, "e2fsck -fn image");
    for (path, own) in [
        ("again", "Links: 2"),
        ("again", "mtime: 0x00000005:00000001"),
        ("/", "Type: directory"),
        ("pipe", "Type: FIFO"),
        (r#""dev/tty ""S0""#, "number: 04:64"),
        ("dev/<2>", "Type: character"),
    ] {
        let stat = look(&work, &format!("stat {path}"));
        for fact in [
            own,
            "Mode: 04750",
            "User: 100000 Group: 42",
            "b (3) = 78 0a 79",
        ] {
            assert!(stat.contains(fact), "{fact} in {stat}");
        }
    }
    assert_eq!(sh(&work, "ls -A"), "image\ntar\n");
}

#[test]
fn entries_stay_inside_the_root() {
    let (work, outside) = (folder(), folder());
    let place = outside.path().to_str().unwrap();
    let absolute = format!("{place}/b");
    let entries = [
        (Symlink, "out", place),
        (Regular, "out/a", "1"),
        (Regular, &absolute, "2"),
        (Symlink, "up", "../../.."),
        (Regular, "up/c", "3"),
    ];
    build_tar(&work, &tar(&entries)).unwrap();
    assert_eq!(
        look(&work, "cat c") + &look(&work, &format!("cat \"{place}/a\"")),
        "31"
    );
    assert_eq!(sh(&outside, "ls -A"), "");
    for entry in [(Regular, "../x", ""), (Link, "x", "/etc/passwd")] {
        assert!(matches!(
            build_tar(&work, &tar(&[entry])),
            Err(Error::Entry { .. })
        ));
    }
}

#[test]
fn a_damaged_tarball_leaves_nothing() {
    let work = folder();
    let whole = tar(&[(Regular, "a", "bytes")]);
    for bytes in [&whole[..1538], &whole[..2048], &[b'x'; 2000], &[]] {
        assert!(matches!(
            build_tar(&work, bytes),
            Err(Error::Archive { .. })
        ));
        assert_eq!(sh(&work, "ls -A"), "tar\n");
    }
}

#[test]
fn a_folder_and_its_sparse_tarballs_give_the_same_files() {
    let work = folder();
    sh(&work, "mkdir root; for n in 1 2 3 4 5 6; do truncate -s ${n}M root/a; echo $n >>root/a; done
        truncate -s 7M root/a; ln root/a root/b; chmod 2751 root/a
        tar -C root --owner=0 --group=0 -Sczf gnu .; tar -C root --owner=0 --group=0 -H pax -Scf pax .");
    for source in ["root", "gnu", "pax"] {
        assert_eq!(build(&work, source).unwrap().init, None);
        sh(&work, "debugfs -R 'cat b' image | cmp - root/a");
        let stat = look(&work, "stat a");
        assert!(
            ["Mode: 02751", "User: 0 Group: 0", "Links: 2"]
                .iter()
                .all(|fact| stat.contains(fact)),
            "{stat}"
        );
    }
}

#[test]
fn a_fingerprint_follows_changes() {
    let work = folder();
    let print = || fingerprint(work.path(), &ample()).unwrap();
    sh(&work, "mkdir sub; echo 1 >sub/a");
    let first = print();
    assert_eq!(first, print());
    sh(&work, "chmod +x sub/a");
    assert_ne!(first, print());
}
