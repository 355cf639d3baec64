import os
import socket
import threading
import urllib.request

import pytest
import rigline
from helpers import SOON, python
from rigline import VM, NetworkError, SmolVMError, VMConfig


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"os": "ubuntu"}, rigline.UnsupportedOptionError, "os='ubuntu'"),
        ({"backend": "firecracker"}, ValueError, "backend='firecracker'"),
        ({"disk_size": 4096}, rigline.ValidationError, "disk_size=4096"),
        ({"image": "s3://bucket/disk"}, ValueError, "image='s3://bucket/disk'"),
        ({"internet_settings": {"allowed_domains": ["a"]}}, ValueError, "allowed_domains"),
        ({"internet_settings": {"mode": "restricted"}}, ValueError, "allowed_cidrs"),
        ({"internet_settings": {"allowed_cidrs": ["x"]}}, rigline.ValidationError, "CIDR"),
        ({"internet_settings": {"allowed_cidrs": []}}, ValueError, "one or more allowed_cidrs"),
        ({"internet_settings": {"mode": "off"}, "net": "nat"}, ValueError, "net cannot"),
        ({"mounts": ["/:/a:ro"]}, ValueError, "takes no mode"),
        ({"config": VMConfig(), "memory": 256}, ValueError, "config cannot .* memory"),
        ({"config": VMConfig(), "vm_id": "a"}, ValueError, "config cannot .* vm_id"),
        ({"vm_id": "a", "os": "alpine"}, ValueError, "vm_id cannot .* os"),
        ({"mounts": ["/missing:/a"]}, ValueError, "/missing"),
        ({"name": "a b"}, ValueError, "hostname"),
        ({"cpu": 2}, TypeError, "did you mean 'cpus'"),
        ({"cpus": 0}, rigline.ValidationError, "expected 1 to 64"),
        ({"image": "a", "rootfs": "b"}, rigline.ValidationError, "only one of"),
    ],
)
def test_what_cannot_be_honoured_is_named(options, error, message):
    with pytest.raises(error, match=message):
        VM(**options)


def test_a_config_takes_the_early_name_of_memory_and_no_unknown_field():
    assert VMConfig(mem_size_mib=256).memory == 256
    with pytest.raises(ValueError, match="extra_drives"):
        VMConfig(extra_drives=[])


def test_own_files_go_to_the_data_folder(tmp_path, root_disk):
    with VM(rootfs=root_disk, data_dir=tmp_path / "data", ssh_password="unused") as vm:
        descriptors = [it.path for it in os.scandir(f"/proc/{vm.info.pid}/fd")]
        assert any(os.readlink(it).startswith(f"{vm.data_dir}/") for it in descriptors)
        assert vm.data_dir == tmp_path / "data"


def test_writes_to_mounts_reach_the_host_only_if_asked(tmp_path):
    one, two = tmp_path / "é, one", tmp_path / "two"
    for folder in (one, two):
        folder.mkdir()
        (folder / "file").write_text(folder.name)
    with VM(mounts=[one, f"{two}:/data"]) as vm:
        script = "echo ! >> /workspace-0/file; cat /data/file /workspace-0/file"
        assert vm.run(script).output == "twoé, one!"
    assert (one / "file").read_text() == "é, one"
    with VM(mounts=[one], writable_mounts=True) as vm:
        vm.run("printf changed > /workspace/file")
    assert (one / "file").read_text() == "changed"


def test_files_go_in_and_out(box, tmp_path):
    content = os.urandom(3 << 20)
    (source := tmp_path / "a é.bin").write_bytes(content)
    assert box.upload_file(source, "/new/folder/") == "/new/folder/a é.bin"
    assert box.upload_file(str(source), "/new") == "/new/a é.bin"
    back = box.download_file("/new/folder/a é.bin", f"{tmp_path}/out/", max_bytes=len(content))
    assert back == str(tmp_path / "out/a é.bin")
    assert (tmp_path / "out/a é.bin").read_bytes() == content
    box.upload(tmp_path / "out", "/tree")
    box.download("/tree", tmp_path / "tree")
    assert (tmp_path / "tree/a é.bin").read_bytes() == content


def test_a_refused_copy_loses_nothing(box, tmp_path):
    (kept := tmp_path / "kept").write_text("old")
    for call in (
        lambda: box.upload_file(kept, "relative"),
        lambda: box.upload_file(kept, ""),
        lambda: box.upload_file(tmp_path, "/a"),
        lambda: box.upload_file(tmp_path / "missing", "/a"),
        lambda: box.download_file("relative", kept),
    ):
        with pytest.raises(ValueError):
            call()
    for call, message in (
        (lambda: box.upload_file(kept, "/no/such", make_dirs=False), "does not exist"),
        (lambda: box.download_file("/etc/passwd", kept / "a", make_dirs=False), "does not exist"),
        (lambda: box.download_file("/bin/busybox", kept, max_bytes=1 << 20), "exceeds the limit"),
        (lambda: box.download_file("/etc", tmp_path / "etc"), "not a regular file"),
        (lambda: box.download_file("/missing", kept), "/missing"),
    ):
        with pytest.raises(SmolVMError, match=message):
            call()
    assert (os.listdir(tmp_path), kept.read_text()) == (["kept"], "old")


def fetch(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(f"http://127.0.0.1:{port}/page", timeout=SOON).read()


def test_ports_lead_into_a_guest_with_no_network(vm):
    with pytest.raises(NetworkError, match="has no network"):
        vm.get_ip()
    vm.run("echo served > /tmp/page; httpd -p 127.0.0.1:80 -h /tmp >/dev/null 2>&1")
    port = vm.expose_local(80, guest_loopback=True)
    assert (fetch(port), vm.expose_local(80, port)) == (b"served\n", port)
    other = vm.expose_local(81, port)
    assert other != port
    with pytest.raises(OSError):
        fetch(other)
    vm.unexpose_local(port, 80)
    with pytest.raises(OSError):
        fetch(port)
    vm.stop()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", other))


def test_a_port_carries_both_ways_and_passes_on_the_end_of_input(vm):
    vm.run("nc -ll -p 7 -e cat >/dev/null 2>&1 & until netstat -ltn | grep :7; do :; done")
    content = os.urandom(2 << 20)
    with socket.create_connection(("127.0.0.1", vm.expose_local(7)), SOON) as connection:

        def send():
            connection.sendall(content)
            connection.shutdown(socket.SHUT_WR)

        threading.Thread(target=send).start()
        assert connection.makefile("rb").read() == content


def test_the_outside_is_off_open_or_restricted(tmp_path):
    """The "outside" is two addresses of a network namespace that is made for the test."""
    (tmp_path / "page").write_text("served")
    program = """
        import subprocess, urllib.request
        from rigline import VM, Local, VMConfig
        host = Local()
        host.run(
            "ip link set lo up; ip address add 192.0.2.1 dev lo; ip address add 192.0.2.2 dev lo;"
            "busybox httpd -p 8000 >/dev/null 2>&1", shell="raw", check=True)
        for settings in (None, {"mode": "off"}, {"mode": "open"}, {"allowed_cidrs": ["192.0.2.2"]}):
            with VM(internet_settings=settings) as vm:
                print(*(vm.run(f"wget -qO- 192.0.2.{it}:8000/page", 120).ok for it in (1, 2)))
        config = VMConfig(vcpu_count=1, port_forwards=[{"host_port": 8080, "guest_port": 80}])
        with VM(config, net="closed") as vm:
            vm.run(f"echo in > /tmp/page; httpd -p {vm.get_ip()}:80 -h /tmp >/dev/null 2>&1")
            print(host.run("busybox wget -Y off -qO- 127.0.0.1:8080/page", shell="raw").output)
    """
    assert python(program, prefix=["unshare", "-rn"], cwd=tmp_path).splitlines() == [
        "False False",
        "False False",
        "True True",
        "False True",
        "in",
    ]
