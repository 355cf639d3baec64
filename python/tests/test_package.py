import importlib.metadata
import re
import shutil
import subprocess
import sys

import pytest
import rigline
from helpers import COMMAND, REPOSITORY, SOON, python


def test_the_wheel_runs_the_main_job_with_the_checkout_gone(tmp_path):
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    program = "import rigline; print(rigline.VM().start().run('echo from python').output)"
    script = 'mount -t tmpfs none "$1"; "$2" run examples/demo.rig; "$3" -c "$4"'
    arguments = [REPOSITORY, COMMAND, sys.executable, program]
    command = ["unshare", "-rm", "sh", "-ec", script, "sh", *arguments]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=5 * SOON)
    assert printed.endswith("from python\n")


def test_one_wheel_serves_every_python():
    wheel = importlib.metadata.distribution("rigline")
    assert re.search(r"Tag: cp310-abi3-manylinux", wheel.read_text("WHEEL"))
    version = subprocess.check_output([COMMAND, "--version"], text=True)
    assert version.split()[1] == wheel.version == rigline.__version__


def test_the_shell_completes_the_command():
    script = 'source <("$0" completions bash); COMP_WORDS=(rigline doc) COMP_CWORD=1; '
    script += '_rigline rigline doc rigline; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", script, COMMAND], text=True) == "doctor\n"


def test_importing_the_package_or_the_plugin_loads_no_engine():
    program = (
        "import sys, rigline.pytest_plugin; print({'pydantic', 'rigline._native'} & {*sys.modules})"
    )
    assert python(program) == "set()\n"


def test_every_public_name_is_there_and_explains_itself():
    for name in set(rigline.__all__) - {"__version__"}:
        thing = getattr(rigline, name)
        assert thing.__doc__, name
        for member, value in vars(thing).items():
            assert member.startswith(("_", "model_")) or not callable(value) or value.__doc__, (
                member
            )


def test_the_stubs_match_the_native_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "rigline._native"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def python_blocks():
    for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]:
        blocks = re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.M | re.S)
        for number, block in enumerate(blocks, 1):
            # Others are programs for something else to start, such as a tool pack.
            if re.search(r"^(from|import) (rigline|pytest)", block, re.M):
                yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("block", list(python_blocks()))
def test_the_docs_examples_run(block, pytester):
    shutil.copytree(REPOSITORY / "examples", pytester.path / "examples")
    file = pytester.makepyfile(test_block=block)
    if "def test_" in block:
        assert pytester.runpytest_subprocess(file).ret == 0
    else:
        assert pytester.runpython(file).ret == 0
