import re
import subprocess

import pytest
from helpers import COMMAND

pytest_plugins = ["pytester"]


@pytest.fixture(scope="module")
def box():
    """One VM for the tests of a module that leave it as it was."""
    from rigline import VM

    with VM() as machine:
        yield machine


@pytest.fixture(scope="session")
def root_disk(tmp_path_factory):
    """An ext4 filesystem with busybox in it."""
    folder = tmp_path_factory.mktemp("root")
    script = """
        mkdir -p root/bin && cp "$(command -v busybox)" root/bin/
        for applet in $(busybox --list); do [ -e "root/bin/$applet" ] || ln -s busybox "root/bin/$applet"; done
        PATH=$PATH:/usr/sbin mke2fs -qt ext4 -d root disk 32M"""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder / "disk"


@pytest.fixture(scope="module")
def kernel(box):
    """The default guest's kernel, for a host that cannot fetch one."""
    findings = subprocess.check_output([COMMAND, "doctor"], text=True)
    return re.search(r"kernel +(.*) \(", findings)[1]
