//! What a guest can reach of the host: shared folders, and the network.

use crate::harness::Sandbox;

#[test]
fn shares_are_read_only_unless_asked_and_last_through_snapshots_and_reboots() {
    let sandbox = Sandbox::new();
    sandbox.write("my, files/a", "one");
    sandbox.write("secret", "hidden");
    sandbox
        .sh("ln -s \"$PWD/secret\" 'my, files/link'")
        .exits(0);
    let steps = r#"
        BOOT @vm share="my, files" share="my, files:/out:rw"
        EXEC "mount -o remount,rw /share; touch /share/b" EXPECTING ERROR
        EXEC "cat /share/link" EXPECTING ERROR
        EXEC "cd /share; while :; do cat a; done >/dev/null 2>&1 &"
        REPEAT 3
            SNAPSHOT busy
            RESTORE busy
        END
        UPLOAD "test.rig" TO "/out/"
        LOCAL
        EXEC "printf two > 'my, files/a'"
        USE @vm
        EXEC "cat /share/a"
        EXPECT Output = two
        REBOOT
        EXEC "cp /share/a /out/copy""#;
    sandbox.steps(steps).exits(0);
    assert_eq!(sandbox.read("my, files/copy"), "two");
    assert_eq!(sandbox.read("my, files/test.rig"), steps);
    assert!(!sandbox.path("my, files/b").exists());
}

#[test]
fn changes_to_a_private_share_stay_in_the_guest() {
    let sandbox = Sandbox::new();
    sandbox.write("files/kept", "one");
    sandbox.write("files/sub/removed", "two");
    let steps = r#"
        BOOT share="files:/a, b:c:private"
        EXEC "cd '/a, b:c'; printf ' more' >> kept; rm -r sub; echo new > made"
        SNAPSHOT changed
        EXEC "rm '/a, b:c/made'"
        RESTORE changed
        EXEC "cd '/a, b:c'; echo * $(cat kept)"
        EXPECT Output = "kept made one more""#;
    sandbox.steps(steps).exits(0);
    assert_eq!(sandbox.read("files/kept"), "one");
    assert_eq!(sandbox.read("files/sub/removed"), "two");
    assert!(!sandbox.path("files/made").exists());
}

/// The "outside" is an address of a network namespace that is made for the test.
#[test]
fn nat_reaches_the_outside_but_not_loopback_and_forwards_lead_in() {
    let sandbox = Sandbox::new();
    sandbox.write("www/page", "served");
    let steps = r#"
        LOCAL @host
        EXEC "busybox httpd -p 8000 -h www >/dev/null 2>&1"
        BOOT @open net=nat forward="8080:80"
        EXEC "wget -qO- http://192.0.2.1:8000/page"
        EXPECT Output = served
        EXEC "timeout 5 wget -qO- http://$(ip route | awk '/default/ {print $3}'):8000/page" EXPECTING ERROR
        EXEC "hostname > /tmp/name; httpd -p 80 -h /tmp >/dev/null 2>&1"
        SNAPSHOT serving
        RESTORE serving
        FORWARD 80 -> @port
        USE @host
        EXEC "busybox wget -Y off -qO- http://127.0.0.1:8080/name http://127.0.0.1:{{port}}/name"
        EXPECT Output = "open\nopen"
        EXEC "busybox wget -Y off -qO- http://192.0.2.1:8080/name" EXPECTING ERROR
        BOOT net=closed
        EXEC "timeout 5 wget -qO- http://192.0.2.1:8000/page" EXPECTING ERROR
        BOOT
        EXEC "ls /sys/class/net"
        EXPECT Output = lo"#;
    sandbox.write("net.rig", steps);
    let inside = "ip link set lo up && ip address add 192.0.2.1/32 dev lo && rigline run net.rig";
    sandbox
        .sh(&format!("unshare -rn sh -c '{inside}'"))
        .exits(0);
}
