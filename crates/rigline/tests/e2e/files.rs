//! Copies of files and folders.

use std::fs;
use std::path::Path;

use rigline::Machine;

use crate::harness::{Place, Sandbox, Sh, boot, files_in, patiently};

on_both!(
    a_tree_arrives_and_returns_unchanged,
    a_large_file_arrives_and_returns_unchanged,
    destinations_follow_the_documented_rules,
    a_missing_source_is_named,
);

const MAKE_TREE: &str = r#"
    mkdir -p tree/empty tree/private tree/a/b/c/d && cd tree
    echo secret >private/key && chmod 600 private/key && chmod 700 private
    echo '#!/bin/sh' >tool && chmod 755 tool
    echo fixed >read-only && chmod 444 read-only
    : >nothing
    echo deep >a/b/c/d/e
    ln -s ../../tool a/b/up && ln -s a/b folder-link && ln -s absent dangling
    for name in 'two words' -rf 'déjà €' '"$*\' $'line\nbreak' $'\xff\xfe' $(printf %0255d 0); do
        echo "$name" >"./$name"
    done
    mkdir many && for n in {1..300}; do echo $n >many/$n; done"#;

/// The names, kinds, modes, link targets and contents below `tree`, in ASCII.
const DESCRIBE_TREE: &str = r#"cd tree && export LC_ALL=C && {
    find . -exec stat -c '%A %n' {} +
    find . -type l -exec readlink {} \;
    find . -type f -exec cat {} +
} | sort | tr -c ' -~\n' '?'"#;

fn a_tree_arrives_and_returns_unchanged(machine: &Machine) {
    let host = Sandbox::new();
    host.sh(MAKE_TREE).exits(0);
    let original = host.sh(DESCRIBE_TREE).stdout;
    assert!(original.contains("-rw------- ./private/key"), "{original}");

    upload(machine, &host.path("tree"), "tree");
    assert_eq!(machine.sh(DESCRIBE_TREE), original.trim());
    download(machine, "tree", &host.path("back/tree"));
    assert_eq!(
        host.sh(&format!("cd back; {DESCRIBE_TREE}")).stdout,
        original
    );
    host.sh("diff -r --no-dereference tree back/tree").exits(0);
}

fn a_large_file_arrives_and_returns_unchanged(machine: &Machine) {
    let host = Sandbox::new();
    host.sh("head -c 50000017 /dev/urandom >large").exits(0);
    upload(machine, &host.path("large"), "large");
    assert_eq!(machine.sh("stat -c %s large"), "50000017");
    download(machine, "large", &host.path("back"));
    host.sh("cmp large back").exits(0);
}

fn destinations_follow_the_documented_rules(machine: &Machine) {
    let host = Sandbox::new();
    host.write("folder/file", "new");
    machine.sh("mkdir existing merged; echo kept >merged/other; echo much older >merged/file");
    upload(machine, &host.path("folder/file"), "made/on/the/way");
    upload(machine, &host.path("folder/file"), "existing");
    upload(machine, &host.path("folder"), "inside/");
    upload(machine, &host.path("folder"), "merged");
    assert_eq!(
        machine.sh("grep -r '' * | sort"),
        "existing/file:new\ninside/folder/file:new\nmade/on/the/way:new\n\
         merged/file:new\nmerged/other:kept"
    );
}

fn a_missing_source_is_named(machine: &Machine) {
    let host = Sandbox::new();
    let errors = [
        machine.upload(&host.path("absent"), "copy".as_ref(), &patiently()),
        machine.download("absent".as_ref(), &host.path("copy"), &patiently()),
    ];
    for error in errors.map(Result::unwrap_err) {
        assert!(error.to_string().contains("absent"), "{error}");
    }
    assert_eq!(files_in(&host.path("")), [""; 0]);
    assert_eq!(machine.sh("ls -A"), "");
}

#[test]
fn a_copy_that_does_not_fit_leaves_the_old_file() {
    let (guest, host) = (boot(), Sandbox::new());
    host.write("large", vec![1; 4 << 20]);
    guest.sh("mkdir small; mount -t tmpfs -o size=1m none small; echo old >small/file");
    let copied = guest.upload(&host.path("large"), "small/file".as_ref(), &patiently());
    let error = copied.unwrap_err().to_string();
    assert!(error.contains("No space left"), "{error}");
    assert_eq!(guest.sh("ls -A small; cat small/file"), "file\nold");
}

#[test]
fn a_download_from_a_guest_brings_no_privileges_and_no_way_out() {
    let (guest, host) = (boot(), Sandbox::new());
    guest.sh(
        "mkdir tree; cd tree; echo x >tool; chmod 4755 tool; mkfifo pipe
         ln -s tool inside; ln -s /absent absolute; ln -s ../../absent upward",
    );
    download(&guest, "tree", &host.path("tree"));
    assert_eq!(files_in(&host.path("tree")), ["inside", "tool"]);
    assert_eq!(host.sh("stat -c %a tree/tool").stdout, "755\n");
}

#[test]
fn a_folder_is_not_copied_into_itself() {
    let (place, host) = (Place::host(), Sandbox::new());
    host.write("folder/file", "x");
    let inner = host.path("folder/inner");
    let copied = place
        .machine
        .upload(&host.path("folder"), &inner, &patiently());
    assert!(copied.unwrap_err().to_string().contains("into itself"));
    assert!(!fs::exists(inner).unwrap());
}

#[test]
fn copies_do_not_hold_the_file_in_memory() {
    let sandbox = Sandbox::new();
    sandbox.sh("truncate -s 512M large").exits(0);
    let steps = r#"
        LOCAL
        UPLOAD large TO copy
        DOWNLOAD copy TO copy2
        EXEC "cmp large copy2"
        ### The parent of a command is the agent, and the agent's is rigline
        EXEC '''
            rigline=$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)
            grep -q rigline /proc/$rigline/comm || exit
            cat /proc/$PPID/status /proc/$rigline/status | awk '/^VmHWM/ { kib += $2 } END { print kib }'
            '''
        EXPECT Output < 131072"#;
    sandbox.start_steps(steps, &[]).finish().exits(0);
}

#[track_caller]
fn upload(machine: &Machine, source: &Path, destination: &str) {
    let copied = machine.upload(source, destination.as_ref(), &patiently());
    copied.unwrap();
}

#[track_caller]
fn download(machine: &Machine, source: &str, destination: &Path) {
    let copied = machine.download(source.as_ref(), destination, &patiently());
    copied.unwrap();
}
