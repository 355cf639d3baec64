"""rigline's script files as pytest's tests."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rigline._pytest_traces import PAGE

if TYPE_CHECKING:
    from rigline import _native

# Any text that starts with the word SCRIPT would run, so a file must also have the name of a test.
_SUFFIXES = (".rig", ".visc", ".ws", ".wscript", ".script")

_NO_TEST = "\nIf this file is no test, list it in collect_ignore, or set rigline_scripts = false."


class ScriptCollection:
    """Finds tests as `rigline test` does, among the files that pytest looks at."""

    def __init__(self, config: pytest.Config, variables: dict[str, str]) -> None:
        self.config = config
        self.variables = list(variables.items())
        self.scripts: list[Path] = []

    @functools.cached_property
    def suite(self) -> "_native.Suite":
        from rigline import _native

        packs = reversed(self.config.hook.pytest_rigline_tools())
        return _native.Suite(self.variables, dict(it for pack in packs for it in pack.items()))

    def find(self, scripts: list[Path]) -> list[tuple[Path, str | None]]:
        from rigline import _native

        return _native.find_tests(scripts, self.variables)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "ScriptFile | None":
        is_offered = file_path.suffix.lower() in _SUFFIXES or file_path.name.startswith("test")
        if file_path.suffix == ".py" or not (is_offered or parent.session.isinitpath(file_path)):
            return None
        from rigline import _native

        if not _native.is_script(file_path):
            return None
        self.scripts.append(file_path)
        return ScriptFile.from_parent(parent, path=file_path, collection=self)

    # Only now is it known which scripts serve others. This comes before any selection by name.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        if not self.scripts:
            return
        # One script alone always counts, which is right only if the user has named it.
        copies = 1 if session.isinitpath(self.scripts[0]) else 2
        tests = {(it.resolve(), function) for it, function in self.find(self.scripts * copies)}
        tests -= {(setup, None) for item in items for setup in _marked_setups(item)}
        items[:] = [
            item
            for item in items
            if not isinstance(item, ScriptTest)
            or (item.path.resolve(), item.function_name) in tests
        ]


class ScriptFile(pytest.File):
    def __init__(self, *, collection: ScriptCollection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.collection = collection

    def collect(self) -> Iterator["ScriptTest"]:
        for _, function in self.collection.find([self.path]):
            name = function or self.path.stem
            yield ScriptTest.from_parent(self, name=name, function=function)


class ScriptTest(pytest.Item):
    def __init__(self, *, function: str | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.function_name = function

    def runtest(self) -> None:
        from rigline._scripts import ScriptResult

        assert isinstance(self.parent, ScriptFile)
        script = Path(os.path.relpath(self.path))
        result = ScriptResult(*self.parent.collection.suite.run(script, self.function_name))
        if result.trace:
            self.stash[PAGE] = result.trace
        if result.outcome == "skipped":
            pytest.skip(f"{script} lacks what it REQUIRES")
        if not result.ok:
            report = result.report or "The script ended with a failing exit code."
            pytest.fail(report + (_NO_TEST if result.outcome == "parse" else ""), pytrace=False)
        self.add_report_section("call", "rigline", result.report)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"script {self.nodeid}"


def _marked_setups(item: pytest.Item) -> Iterator[Path]:
    for marker in item.iter_markers("vm"):
        given = marker.kwargs.get("setup") or []
        for setup in given if isinstance(given, list | tuple) else [given]:
            yield (item.path.parent / setup).resolve()
