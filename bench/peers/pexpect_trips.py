"""Sends lines to the shell command in the first argument, with pexpect's delays off."""

# mypy: disable-error-code="import-not-found,import-untyped"

import sys

import pexpect
from harness import serve_timings


def main() -> None:
    with pexpect.spawn("/bin/sh", ["-c", sys.argv[1]]) as program:
        program.delaybeforesend = None
        program.delayafterread = None
        program.expect_exact(b"ready")

        def trip(number: int) -> None:
            line = b"ping %d." % number
            program.send(line + b"\r")
            program.expect_exact(line)

        serve_timings(trip)


main()
