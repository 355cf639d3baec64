import subprocess
import sys
import textwrap
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("rigline")

# For what must happen, however busy the machine is.
SOON = 120


def eventually(condition):
    deadline = time.monotonic() + SOON
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def start_python(program, *, prefix=(), **options):
    command = [*prefix, sys.executable, "-uc", textwrap.dedent(program)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def python(program, **options):
    """What a program prints in an interpreter of its own. It must succeed."""
    with start_python(program, **options) as child:
        output, _ = child.communicate(timeout=5 * SOON)
    assert child.returncode == 0, output
    return output
