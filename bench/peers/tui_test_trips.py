"""Sends lines to the shell command in the first argument, with tui-test."""

# mypy: disable-error-code="import-not-found,import-untyped"

import asyncio
import sys

from harness import serve_timings
from tui_test import TuiTest


def main() -> None:
    terminal = TuiTest.ephemeral()
    run = asyncio.new_event_loop().run_until_complete

    async def trip(number: int) -> None:
        line = f"ping {number}."
        await terminal.submit(line)
        await terminal.get_by_text(line).expect()

    try:
        run(terminal.run("/bin/sh", "-c", sys.argv[1]))
        run(terminal.get_by_text("ready").expect())
        serve_timings(lambda number: run(trip(number)))
    finally:
        run(terminal.close_quiet())


main()
