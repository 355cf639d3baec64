"""Hooks around each command."""

from collections.abc import Iterable
from dataclasses import dataclass

from rigline._log import log_exception
from rigline._models import CommandResult


@dataclass
class RunContext:
    """One command. `result` or `error` is filled in once it has ended."""

    vm_id: str
    command: str
    shell: str
    timeout: float | None
    result: CommandResult | None = None
    error: Exception | None = None


class Callback:
    """Override any of these. What `on_pre_run` raises stops the command; the others only watch."""

    def on_pre_run(self, ctx: RunContext) -> None:
        """Called before `run` and `stream`."""

    def on_post_run(self, ctx: RunContext) -> None:
        """Called after `run`, whatever the exit code."""

    def on_run_error(self, ctx: RunContext) -> None:
        """Called when `run` could not finish its command."""


def notify(callbacks: Iterable[Callback], context: RunContext) -> None:
    """Tells each callback how a command has ended."""
    for callback in callbacks:
        try:
            (callback.on_run_error if context.error else callback.on_post_run)(context)
        except Exception:
            log_exception("%r failed", callback)
