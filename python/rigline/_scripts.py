"""Runs rigline's script files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from rigline import _native
from rigline._arguments import StrPath, as_pairs

Tool = Callable[[_native.ToolCall], object]


class ScriptResult(NamedTuple):
    """How a script ended. `report` is what the command prints, and `trace` a failure's page."""

    outcome: Literal["passed", "skipped", "failed", "timeout", "parse", "connection"]
    exit_code: int
    report: str
    trace: str | None

    @property
    def ok(self) -> bool:
        """Whether the exit code is 0."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<ScriptResult {self.outcome}>\n{self.report}".rstrip()


def run_script(
    path: StrPath,
    *,
    variables: Mapping[str, object] | None = None,
    tools: Mapping[str, Tool] | None = None,
) -> ScriptResult:
    """Runs a script of any kind, as `rigline run` does. `tools` are what its TOOL steps call."""
    suite = _native.Suite(as_pairs(variables), dict(tools or {}))
    return ScriptResult(*suite.run(Path(path), None))
