import json
import os
import subprocess
import sys

import pytest
from helpers import SOON


@pytest.fixture
def project(pytester):
    def write(files):
        for name, text in files.items():
            (pytester.path / name).parent.mkdir(parents=True, exist_ok=True)
            (pytester.path / name).write_text(text)
        return pytester

    return write


def traces(folder):
    return sorted(str(it.relative_to(folder)) for it in folder.rglob("*.html"))


MACHINE_TESTS = """
import pytest

pytestmark = pytest.mark.vm(setup="prepare.rig", name="outer")

@pytest.mark.parametrize("round", range(2))
def test_is_fresh(vm, round):
    assert vm.run("cat /made; rm /made; hostname").stdout.split() == ["hello", "outer"]

@pytest.mark.vm(name="inner")
def test_nearest_marker_wins(vm):
    assert vm.run("cat /made; hostname").stdout.split() == ["hello", "inner"]

@pytest.mark.parametrize("text", ["../a b"])
def test_fails(vm, text):
    assert vm.run("echo $((6 * 7))nd").output == text

@pytest.mark.xfail
def test_is_expected_to_fail(vm):
    assert not vm.run("true").ok

def test_fails_with_no_machine():
    assert False
"""
PREPARE = 'EXEC "echo {{word}} > /made"'


def test_each_test_has_a_fork_and_each_failure_a_trace(project):
    pytester = project({"tests/test_a.py": MACHINE_TESTS, "tests/prepare.rig": PREPARE})
    result = pytester.runpytest_subprocess("--rigline-var", "word=hello", "--strict-markers")
    result.assert_outcomes(passed=3, failed=2, xfailed=1)
    [name] = traces(pytester.path / "rigline-traces")
    assert name.startswith("tests/test_a.py.test_fails[.._a_b]-")
    assert "42nd" in (pytester.path / "rigline-traces" / name).read_text()
    result.stdout.fnmatch_lines(["*rigline traces*", "*/rigline-traces/tests/test_a.py.test_f*"])


def test_scripts_are_collected_as_rigline_test_finds_them(project):
    pytester = project(
        {
            "conftest.py": "def pytest_rigline_tools(): return {'two': lambda call: 2}",
            "a/passes.rig": 'INCLUDE "../b/part.rig"\nTOOL two -> @n\nEXPECT {{n}} = 2',
            "b/part.rig": "LOCAL",
            "fails.rig": 'LOCAL\nEXEC "echo one"\nEXPECT Output = two',
            "skips.rig": "REQUIRES TOOL absent\nLOCAL",
            "test_lines": "SCRIPT sh\necho $((6 * 7))\nEXPECT 42\n",
            "typed.ws": "fn test_one(lab: Lab) {}\nfn test_two(lab: Lab) { assert(false) }",
            "notes.txt": "SCRIPT touch ran\nhello",
        }
    )
    result = pytester.runpytest_subprocess("-v")
    result.assert_outcomes(passed=3, failed=2, skipped=1)
    result.stdout.fnmatch_lines(["typed.ws::test_two FAILED*", "*fails.rig:3:1*"])
    assert not (pytester.path / "ran").exists()
    folder = pytester.path / "rigline-traces"
    assert traces(folder) == ["fails.rig.fails.html", "typed.ws.test_two.html"]

    project({"fails.rig": "LOCAL"})
    pytester.runpytest_subprocess("fails.rig", "typed.ws::test_one").assert_outcomes(passed=2)
    assert traces(folder) == ["typed.ws.test_two.html"]
    assert pytester.runpytest_subprocess("-o", "rigline_scripts=false").ret == 5


SPREAD_TESTS = """
import os, pytest

@pytest.mark.vm(setup="prepare.rig")
@pytest.mark.parametrize("round", range(6))
def test_one(vm, round, record_property):
    record_property("base", vm.run("cat /made").output)
    record_property("network", os.readlink("/proc/self/ns/net"))
    assert round != 5
"""
SPREAD = {
    "test_spread.py": SPREAD_TESTS,
    "prepare.rig": 'EXEC "cat /proc/sys/kernel/random/uuid > /made"',
    "conftest.py": """
import json
seen = []
def pytest_runtest_logreport(report):
    if report.when == "call":
        seen.append(dict(report.user_properties, worker=getattr(report, "worker_id", "")))
def pytest_terminal_summary(config):
    (config.rootpath / "seen.json").write_text(json.dumps(seen))
""",
}


def distinct(pytester, *fields):
    seen = json.loads((pytester.path / "seen.json").read_text())
    return [len({test[field] for test in seen}) for field in fields]


def test_local_workers_share_one_base(project):
    pytester = project(SPREAD)
    pytester.runpytest_subprocess("-n", "2").assert_outcomes(passed=5, failed=1)
    assert distinct(pytester, "worker", "base") == [2, 1]
    assert traces(pytester.path / "rigline-traces") == ["test_spread.py.test_one[5].html"]


# Each host is a network namespace with its own files and cache, joined to the controller's by a cable. Process
# 1 of a PID namespace takes them all along when it ends.
TWO_HOSTS = """
mount -t tmpfs none /run
mount -t proc none /proc
for n in 1 2; do
    ip netns add host$n
    ip link add to$n type veth peer name eth0 netns host$n
    ip address add 10.9.$n.1/24 dev to$n && ip link set to$n up
    ip -n host$n address add 10.9.$n.2/24 dev eth0 && ip -n host$n link set eth0 up
    RIGLINE_CACHE=$1/cache$n ip netns exec host$n "$0" -m execnet.script.socketserver 10.9.$n.2:8888 >/dev/null 2>&1 &
    until ip netns exec host$n ss -ltn | grep -q 8888; do sleep 0.05; done
done
"$0" -m pytest --dist load --rsyncdir "$PWD" "$PWD" \
    --tx "socket=10.9.1.2:8888//chdir=$1/host1" --tx "socket=10.9.2.2:8888//chdir=$1/host2"
"""


def test_workers_on_two_other_hosts_send_their_traces_home(project, kernel, tmp_path):
    pytester = project(SPREAD)
    command = ["unshare", "-rnmpf", "--kill-child", "sh", "-ec", TWO_HOSTS]
    command += [sys.executable, tmp_path]
    environment = {**os.environ, "RIGLINE_KERNEL": kernel}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=5 * SOON)
    assert "1 failed, 5 passed" in run.stdout, run.stdout + run.stderr
    assert distinct(pytester, "network", "base") == [2, 2]
    [name] = traces(pytester.path / "rigline-traces")
    assert name.endswith("test_spread.py.test_one[5].html")
