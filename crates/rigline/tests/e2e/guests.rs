//! Roots, containers and disk images.

use std::net::TcpListener;

use crate::harness::{Finished, Running, Sandbox, wait_until};

#[test]
fn a_tarball_keeps_its_owners_and_its_disk_follows_snapshots_and_reboots() {
    let sandbox = Sandbox::new();
    sandbox.make_root("root");
    let pack = "echo one > root/owned; chmod 4750 root/owned
        tar -cf 'a, b.tar' --owner=0 --group=0 --exclude=owned -C root .
        tar -rf 'a, b.tar' --owner=1000 --group=7 --numeric-owner -C root ./owned; gzip 'a, b.tar'";
    sandbox.sh(pack).exits(0);
    let steps = r#"
        BOOT rootfs="a, b.tar.gz"
        EXEC "stat -c '%u %g %a' /owned"
        EXPECT Output = "1000 7 4750"
        SNAPSHOT one
        EXEC "echo two > /owned"
        REBOOT
        EXEC "cat /owned"
        EXPECT Output = two
        RESTORE one
        EXEC "sync; echo 3 > /proc/sys/vm/drop_caches; cat /owned; echo three > /owned; sync"
        EXPECT Output = one
        BOOT rootfs="a, b.tar.gz"
        EXEC "cat /owned"
        EXPECT Output = one"#;
    sandbox.steps(steps).exits(0);
}

#[test]
fn an_ext4_filesystem_boots_as_it_is_and_is_never_written() {
    let sandbox = Sandbox::new();
    sandbox.make_root("root");
    let make = "echo one > root/file; mke2fs -qt ext4 -d root disk 32M && md5sum disk > sum";
    sandbox.sh(make).exits(0);
    let steps = r#"
        BOOT rootfs=disk
        EXEC "echo two >> /file; sync; cat /file"
        EXPECT Output = "one\ntwo""#;
    sandbox.steps(steps).exits(0);
    sandbox.sh("md5sum --check sum").exits(0);
}

#[test]
fn a_container_runs_as_its_image_says_from_a_layout_an_archive_or_a_registry() {
    let sandbox = Sandbox::new();
    sandbox.make_root("root");
    let build = r#"set -e; echo gone > root/removed
        umoci init --layout oci; umoci new --image oci:v1
        umoci insert --rootless --image oci:v1 root /
        umoci insert --rootless --image oci:v1 --whiteout /removed
        umoci config --image oci:v1 --config.user app --config.workingdir /etc \
            --config.env WORD=hello --config.entrypoint /bin/sh --config.entrypoint -c \
            --config.cmd 'echo "$WORD from $(id -un)"; exit 3'
        tar -cf oci.tar -C oci ."#;
    sandbox.sh(build).exits(0);
    let broken = sandbox.steps("BOOT container='oci:v1' entrypoint='/nope'");
    broken.exits(3).shows("cannot start `/nope`");
    let (_registry, address) = serve_image(&sandbox);
    for source in ["oci:v1", "oci.tar", &format!("{address}/app:v1")] {
        let steps = format!(
            r#"BOOT container="{source}"
            EXPECT Console CONTAINS "hello from app"
            EXPECT Console CONTAINS "exited with code 3"
            EXEC "test ! -e /removed && echo $WORD $(id -u) $PWD"
            EXPECT Output = "hello 1000 /etc""#
        );
        sandbox.steps(&steps).exits(0);
    }
}

/// Pushes the layout `oci` to a registry on loopback, as `app:v1`.
fn serve_image(sandbox: &Sandbox) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let config = format!(
        "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {:?}}}}}\nhttp: {{addr: \"{address}\"}}\n",
        sandbox.path("registry")
    );
    sandbox.write("registry.yml", config);
    let mut serve = sandbox.command("docker-registry");
    serve.args(["serve", "registry.yml"]);
    let registry = Running::start(serve);
    wait_until("the registry listens", || {
        std::net::TcpStream::connect(address).is_ok()
    });
    let push = format!(
        r#"set -e; url=http://{address}/v2/app; send() {{ curl -fsS --noproxy '*' "$@"; }}
        for blob in oci/blobs/sha256/*; do
            place=$(send -X POST -o /dev/null -w '%header{{location}}' $url/blobs/uploads/)
            send -T "$blob" "$place&digest=sha256:${{blob##*/}}"
        done
        manifest=$(grep -o 'sha256:[0-9a-f]*' oci/index.json)
        send -T "oci/blobs/sha256/${{manifest#*:}}" $url/manifests/v1 \
            -H 'Content-Type: application/vnd.oci.image.manifest.v1+json'"#
    );
    sandbox.sh(&push).exits(0);
    (registry, address.to_string())
}

#[test]
fn an_image_that_cannot_boot_is_named_with_its_cause() {
    let sandbox = Sandbox::new();
    let make = "qemu-img create -f vmdk other.img 8M; truncate -s 8M blank.raw
        head -c 1M /dev/urandom > data; qemu-img convert -O qcow2 data cut.qcow2; truncate -s 400K cut.qcow2";
    sandbox.sh(make).exits(0);
    for (image, cause) in [
        ("missing.qcow2", "missing.qcow2"),
        ("cut.qcow2", "truncated"),
        ("other.img", "qemu-img convert"),
        ("blank.raw", "found nothing to boot"),
    ] {
        sandbox
            .steps(&format!("BOOT image={image:?}"))
            .exits(3)
            .shows(cause);
    }
}

#[test]
fn a_file_that_is_no_kernel_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "text ".repeat(9999));
    sandbox
        .steps("BOOT kernel=notes")
        .exits(3)
        .shows("not a bzImage");
}

#[test]
fn an_image_with_no_agent_says_so_and_is_never_written() {
    let sandbox = Sandbox::new();
    let copy =
        "cp /usr/lib/grub-rescue/grub-rescue-cdrom.iso 'a, b.raw'; sha256sum 'a, b.raw' > sum";
    sandbox.sh(copy).exits(0);
    // On a busy host the time can be up before QEMU has even started.
    let wait = |seconds| sandbox.steps(&format!("TIMEOUT {seconds}s\nBOOT image='a, b.raw'"));
    let has_started = |waited: &Finished| waited.exits(3).stdout.contains("No agent answered");
    let waited = [3, 12].into_iter().map(wait).find(has_started);
    waited
        .unwrap_or_else(|| wait(60))
        .exits(3)
        .shows("No agent answered");
    let driven = sandbox.steps("BOOT image='a, b.raw' agent=off\nEXEC true");
    driven.exits(1).shows("no exec capability");
    sandbox.sh("sha256sum -c sum").exits(0);
}

#[test]
fn a_root_has_the_agent_behind_the_users_own_initrd_and_init() {
    let sandbox = Sandbox::new();
    sandbox.make_root("root");
    sandbox.make_root("initrd");
    sandbox.write("root/etc/inittab", "::sysinit:/bin/touch /by-init\n");
    let init = "#!/bin/sh\nmkdir /new; mount -t devtmpfs dev /dev; mount -t ext4 /dev/vda /new; touch /new/by-initrd
        mount --move /dev /new/dev; mount -t proc proc /new/proc; mount -t sysfs sys /new/sys
        exec switch_root /new $(grep -o ' init=[^ ]*' /new/proc/cmdline | cut -d= -f2)\n";
    sandbox.write("initrd/init", init);
    let pack = "mkdir root/sbin; ln -s ../bin/busybox root/sbin/init; cd initrd; chmod +x init
        find . | bin/busybox cpio -o -H newc | gzip > ../initrd.gz";
    sandbox.sh(pack).exits(0);
    let steps = format!(
        "BOOT rootfs=root kernel={:?} initrd='initrd.gz' append='flavour=mint'
        EXEC 'until [ -e /by-init ]; do sleep 0.1; done; ls /by-initrd; cat /proc/cmdline'
        EXPECT Stdout CONTAINS 'flavour=mint'",
        crate::harness::kernel()
    );
    sandbox.steps(&steps).exits(0);
}
