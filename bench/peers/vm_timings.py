"""The same timings of any library that has SmolVM's API. A request is `WHAT COUNT [BYTES]`."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import serve


def serve_vm_timings(make: Callable[[], Any], more: dict[str, Callable[[], object]]) -> None:
    """Answers with the mean seconds of that many calls. `make` gives a VM that has yet to start."""

    def run(vm: Any, shell: str = "login") -> None:
        if not vm.run("true", shell=shell).ok:
            raise RuntimeError("the command failed")

    def whole() -> None:
        with make() as vm:
            run(vm)

    with ExitStack() as stack:
        guest = stack.enter_context(make())
        run(guest)
        sent, back = Path(f"sent-{os.getpid()}"), Path(f"back-{os.getpid()}")
        works: dict[str, Callable[[], object]] = {
            "whole": whole,
            "login": lambda: run(guest),
            "raw": lambda: run(guest, "raw"),
            "upload": lambda: guest.upload_file(sent, "/root/file"),
            "download": lambda: guest.download_file("/root/file", back),
            **more,
        }

        def mean_seconds(request: str) -> float:
            what, count, *size = request.split()
            if size:
                sent.write_bytes(os.urandom(int(size[0])))
                guest.run("rm -f /root/file")
            start = time.perf_counter()
            for _ in range(int(count)):
                works[what]()
            seconds = time.perf_counter() - start
            if what == "download" and back.read_bytes() != sent.read_bytes():
                raise RuntimeError("the copy differs")
            return seconds / int(count)

        serve(mean_seconds)
