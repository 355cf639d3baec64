//! Run with `UPDATE_EXPECT=1` to accept new wording.

use expect_test::{Expect, expect};

use crate::{check, in_lab, problems};

fn refuses(text: &str, expected: Expect) {
    let report = check(text);
    assert!(report.file.is_none());
    expected.assert_eq(&problems(&report));
}

#[test]
fn syntax() {
    refuses(
        r#"lab "l" {
  vm "a" { template = default cpus = 1.5 memory = 2GB }
  vm b { template = "default"; append = "C:\dir" }
  vm "c" { template "default" depends_on = ["a" "b"] cpus = }
  vm "d" {
    template = "default
    cpus = 0
  }
  @dev gui = true
}
}"#,
        expect![[r#"
            vmlab.wcl:1:1: missing schema import — add `import <vmlab.wcl>` at the top of the file
            vmlab.wcl:2:23: Text needs double quotes. [Lab files have no variables.]
            vmlab.wcl:2:38: '1.5' is not a whole number of at most 64 bits.
            vmlab.wcl:2:51: There is no unit 'GB'. [Sizes are in KiB, MiB, GiB or TiB; times are in ms, s, m or h.]
            vmlab.wcl:3:6: A block's name needs quotes. [Write "b".]
            vmlab.wcl:3:30: Expected an attribute or a block, but found ';'.
            vmlab.wcl:3:41: This string has an unknown escape. [The escapes are \\, \", \n, \t and \r.]
            vmlab.wcl:4:21: Expected '=' or '{' after 'template', but found a string.
            vmlab.wcl:4:49: Expected ',' or ']', but found a string.
            vmlab.wcl:4:61: Expected a value, but found '}'.
            vmlab.wcl:6:16: This string is never closed. [Add a '"' on this line.]
            vmlab.wcl:7:12: Bad value for 'cpus'. 0 is out of the range 1 to 4096.
            vmlab.wcl:9:3: A decorator must stand before a block.
            vmlab.wcl:11:1: Expected an attribute or a block, but found '}'.
        "#]],
    );
}

#[test]
fn a_missing_brace_is_found_by_indentation() {
    refuses(
        r#"import <vmlab.wcl>
lab "l" {
  vm "a" {
    template = "default"
  vm "b" {
    template = "default" cpu = 1
  }
}"#,
        expect![[r#"
            vmlab.wcl:3:3: This 'vm' block is never closed. [Add its '}'.]
            vmlab.wcl:6:26: Unknown attribute 'cpu' in 'vm'. [Did you mean one of: 'cpus', 'tpm'?]
        "#]],
    );
}

#[test]
fn names() {
    let body = r#"
  segment "back" { routes_to = ["frnt"] }
  segment "front" { } segment "Front" { }
  vm "db" { templat = "default" nics { } nic = true }
  vm "web_1" { template = "debian" profile = "linux-modren" depends_on = ["bd"] }
  container "db" { image = "x" nic "n" { segment = "bakc" } mode = :idel }
  @devv vm { template = "x86-64/a" cpus = 1 cpus = 2 }
  on "vm.crash" { run = "x.ws" }
  on "lab.up" { targets = ["db"] }"#;
    refuses(
        &(in_lab(body) + " lab \"m\" { } cpus = 1"),
        expect![[r#"
        vmlab.wcl:2:33: There is no segment 'frnt'. [Did you mean 'front'?]
        vmlab.wcl:3:23: The segment name 'Front' is already used on line 3.
        vmlab.wcl:4:13: Unknown attribute 'templat' in 'vm'. [Did you mean 'template'?]
        vmlab.wcl:4:33: Unknown block 'nics' in 'vm'. [Did you mean 'nic'?]
        vmlab.wcl:4:42: Unknown attribute 'nic' in 'vm'. [It is a block: write nic { … }.]
        vmlab.wcl:5:6: The name 'web_1' is not a DNS label. [Use up to 63 letters, digits and hyphens, with no hyphen at either end.]
        vmlab.wcl:5:27: Bad value for 'template'. 'debian' does not name a template. [Write <arch>/<name> or <arch>/<name>@<version>, as in x86_64/debian-13.]
        vmlab.wcl:5:46: There is no profile 'linux-modren'. [Did you mean 'linux-modern'?]
        vmlab.wcl:5:75: There is no machine 'bd'. [Did you mean 'db'?]
        vmlab.wcl:6:3: The machine name 'db' is already used on line 4.
        vmlab.wcl:6:36: A 'nic' block has no name.
        vmlab.wcl:6:52: There is no segment 'bakc'. [Did you mean 'back'?]
        vmlab.wcl:6:68: Bad value for 'mode'. 'idel' is not one of: workload, idle. [Did you mean 'idle'?]
        vmlab.wcl:7:3: Unknown decorator 'devv' in 'vm'. [Did you mean 'dev'?]
        vmlab.wcl:7:9: This 'vm' block needs a name. [Write vm "…" { … }.]
        vmlab.wcl:7:25: Bad value for 'template'. 'x86-64' is not one of: x86_64, x86, aarch64, riscv64, loongarch64, s390x, ppc64. [Did you mean 'x86_64'?]
        vmlab.wcl:7:45: 'cpus' is already set on line 7.
        vmlab.wcl:8:6: There is no event 'vm.crash'. [Did you mean 'vm.crashed'?]
        vmlab.wcl:9:3: The block on "lab.up" needs 'run'.
        vmlab.wcl:9:17: 'targets' is only for the events of VMs, containers and snapshots.
        vmlab.wcl:10:3: There can be only one 'lab' block, and it is on line 1.
        vmlab.wcl:10:15: Unknown attribute 'cpus' at the top of a file.
    "#]],
    );
}

#[test]
fn machines() {
    let body = r#"
  vm "a" { template = "scratch" depends_on = ["b"] secure_boot = true }
  vm "b" { template = "x86_64/a" disk = 1GiB arch = "ppc64" depends_on = ["a"] image = "i" }
  vm "c" { template = "registry.test/a" memory = 512 cpus = "2" depends_on = ["c"] }
  vm "d" { template = "x86_64/a" share { host = "h" guest = "/g" } disk "../x" { } }
  vm "e" { template = "x86_64/a" profile = "windows-10" login "x" { user = "x" } }
  container "f" {
    port { host = 80 container = 80 }
    volume { target = "/t" host = "h" name = "n" }
    healthcheck { command = [] interval = 5 }
    login "x" { user = "x" default = true elevated = true }
    login "x" { user = "y" default = true }
  }
  vm "g" { }"#;
    refuses(
        &in_lab(body),
        expect![[r#"
        vmlab.wcl:2:3: The block vm "a" needs 'arch', because it starts from scratch.
        vmlab.wcl:2:3: The block vm "a" needs 'profile', because it starts from scratch.
        vmlab.wcl:2:3: The block vm "a" needs 'disk', because it starts from scratch.
        vmlab.wcl:2:3: 'depends_on' forms a cycle: a -> b -> a.
        vmlab.wcl:2:52: 'secure_boot' needs firmware = "ovmf".
        vmlab.wcl:3:34: 'disk' is only for template = "scratch"; add a disk with a 'disk' block.
        vmlab.wcl:3:46: 'arch' differs from the template's, which is x86_64.
        vmlab.wcl:3:80: 'image' cannot be combined with 'template'.
        vmlab.wcl:4:3: The block vm "c" needs 'arch', because its template is in a registry.
        vmlab.wcl:4:3: 'depends_on' forms a cycle: c -> c.
        vmlab.wcl:4:41: 'memory' must be at least 1MiB; a number without a unit counts bytes.
        vmlab.wcl:4:61: Bad value for 'cpus'. Expected a number, but found a string.
        vmlab.wcl:5:34: This share needs the VM to have a nic. [Add one, or set transport = "virtiofs".]
        vmlab.wcl:5:68: The block disk "../x" needs 'size', or 'from' to fill it.
        vmlab.wcl:5:73: '../x' cannot be the name of a file.
        vmlab.wcl:6:57: The block login "x" needs 'password', because the guest is Windows.
        vmlab.wcl:7:3: The block container "f" needs 'image'.
        vmlab.wcl:8:5: A 'port' needs the container to have a nic.
        vmlab.wcl:9:5: This 'volume' block needs 'host' or 'name', not both.
        vmlab.wcl:10:19: 'command' must name a program.
        vmlab.wcl:10:43: Bad value for 'interval'. Expected a time such as 10s, but found a number.
        vmlab.wcl:11:43: 'elevated' is only for Windows guests.
        vmlab.wcl:12:5: The login name 'x' is already used on line 11.
        vmlab.wcl:12:28: The login on line 11 is the default already.
        vmlab.wcl:14:3: The block vm "g" needs 'template'.
    "#]],
    );
}

#[test]
fn networks() {
    let body = r#"
  segment "a" {
    subnet = "10.1.0.0/24" mtu = 100
    forward { host_port = 80 to = "x:80" }
    forward { host_port = 80 to = "y:80" proto = "both" }
    forward { host_port = 70000 to = "x" }
    block { cidr = "10.0.0.0/40" port = 1 }
    redirect { from = "10.0.0.1" to = "169.254.0.9" proto = "tcp" }
  }
  segment "b" { subnet = "10.1.0.128/25" }
  segment "c" { subnet = "ten" }
  segment "d" { subnet = "10.4.0.0/30" }
  vm "x" {
    template = "default"
    nic { segment = "a" ip = "10.1.0.5" mac = "52:54:00:00:00:01" }
    nic { segment = "a" ip = "10.1.0.5" }
    nic { segment = "a" ip = "10.2.0.5" }
    nic { segment = "a" mac = "52:54:00:00:00:01" }
    nic { segment = "a" ip = "10.1.0.9" gateway = true mac = "x" }
    nic { segment = "c" nat = true }
    nic { }
  }
  vm "y" { template = "default" nic { segment = "d" } nic { segment = "d" } }"#;
    refuses(
        &in_lab(body),
        expect![[r#"
        vmlab.wcl:3:34: Bad value for 'mtu'. 100 is out of the range 576 to 65535.
        vmlab.wcl:5:5: The machine 'y' has no nic on the segment 'a'.
        vmlab.wcl:5:27: The host port 80 is already used on line 4.
        vmlab.wcl:6:27: Bad value for 'host_port'. 70000 is out of the range 0 to 65535.
        vmlab.wcl:6:38: Bad value for 'to'. 'x' is not a machine and a port, as in "web:80".
        vmlab.wcl:7:5: This 'block' block needs 'proto', because it has a port.
        vmlab.wcl:7:20: Bad value for 'cidr'. Malformed CIDR/IP `10.0.0.0/40`.
        vmlab.wcl:8:5: Cannot redirect to 169.254.0.9: guests never reach link-local or group addresses.
        vmlab.wcl:10:26: 10.1.0.128/25 overlaps the subnet of segment a.
        vmlab.wcl:11:26: Bad value for 'subnet'. Malformed CIDR/IP `ten`.
        vmlab.wcl:16:25: 10.1.0.5 is already taken by "x".
        vmlab.wcl:17:25: 10.2.0.5 is not a host address of 10.1.0.0/24.
        vmlab.wcl:18:25: The MAC 52:54:00:00:00:01 is already taken.
        vmlab.wcl:19:25: A gateway has the first address of its subnet, which is 10.1.0.1.
        vmlab.wcl:19:62: Bad value for 'mac'. Bad MAC `x`: write a unicast address such as 52:54:00:12:34:56.
        vmlab.wcl:20:5: This 'nic' block needs 'segment' or 'nat', not both.
        vmlab.wcl:21:5: This 'nic' block needs 'segment' or 'nat'.
        vmlab.wcl:23:55: Segment d has no free address: give it a larger subnet.
    "#]],
    );
}

#[test]
fn templates() {
    refuses(
        r#"import <other.wcl>
template "a" { }
template "b" { arch = "x86" version = ".." source "scratch" { } source "scratch" { } }
template "c" { arch = "x86" version = "1" source "iso" { url = "u" } nic { segment = "s" } }
template "d" { arch = "x86" version = "1" source "isos" { path = "p" } }
template "e" { arch = "x86" version = "1" source "qcow2" { path = "p" } }
template "e" { arch = "x86" version = "1" source "qcow2" { path = "p" url = "u" } }"#,
        expect![[r#"
            vmlab.wcl:1:8: This file can import only <vmlab.wcl>, not <other.wcl>.
            vmlab.wcl:2:1: The block template "a" needs a 'source' block.
            vmlab.wcl:2:1: The block template "a" needs 'arch'.
            vmlab.wcl:2:1: The block template "a" needs 'version'.
            vmlab.wcl:3:1: The block template "b" needs 'disk', because it starts from scratch.
            vmlab.wcl:3:39: Bad value for 'version'. '..' cannot be the name of a file.
            vmlab.wcl:3:65: There can be only one 'source' block, and it is on line 3.
            vmlab.wcl:4:43: The block source "iso" needs 'sha256', so that the download can be checked.
            vmlab.wcl:4:76: 'segment' is for labs; a template's nic has nat = true.
            vmlab.wcl:5:50: 'isos' is not one of: iso, qcow2, template, scratch. [Did you mean 'iso'?]
            vmlab.wcl:7:1: The template name 'x86/e@1' is already used on line 6.
            vmlab.wcl:7:43: The block source "qcow2" needs 'path' or 'url', not both.
        "#]],
    );
}
