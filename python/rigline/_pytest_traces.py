"""A trace for each failed test that used a machine."""

import hashlib
import re
from collections.abc import Generator
from pathlib import Path

import pytest

from rigline._trace import Trace

# The page of a failed script test, which the engine has recorded itself.
PAGE = pytest.StashKey[str]()

_TRACE = pytest.StashKey[Trace]()
_REPORT_FIELD = "rigline_trace"

# In characters, which leaves room in a file name's 255 bytes.
_LONGEST_NAME = 60


class TraceRecording:
    """Records each test, and adds the page to its report if it fails."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with Trace(title=item.nodeid) as item.stash[_TRACE]:
            try:
                return (yield)
            finally:
                del item.stash[_TRACE]

    # Outermost, so that it sees the verdict after `xfail` has had its say.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        page, trace = item.stash.get(PAGE, None), item.stash.get(_TRACE, None)
        if page:
            del item.stash[PAGE]
        elif report.failed and trace and not trace.is_empty:
            trace.finish(call.excinfo.value if call.excinfo else AssertionError(report.longrepr))
            page = trace.html()
        if page and report.failed:
            setattr(report, _REPORT_FIELD, page)
        return report


class TraceFiles:
    """Writes the pages that come with reports, and lists them at the end."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lines: dict[str, str] = {}

    # First, so that no other plugin copies the page along with the report.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        page = vars(report).pop(_REPORT_FIELD, None)
        try:
            if page:
                path = self._path(report.nodeid)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(page, encoding="utf-8")
                self.lines[report.nodeid] = str(path)
            elif report.when == "setup" and self.folder.is_dir():
                # That of an earlier failure would mislead.
                self._path(report.nodeid).unlink(missing_ok=True)
                self.lines.pop(report.nodeid, None)
        except OSError as error:
            self.lines[report.nodeid] = f"cannot write the trace of {report.nodeid}: {error}"

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self.lines:
            terminalreporter.section("rigline traces")
        for line in self.lines.values():
            terminalreporter.line(line)

    def _path(self, test: str) -> Path:
        file, _, function = test.partition("::")
        *folders, name = ["__" if part == ".." else part for part in Path(file).parts] or [""]
        name = ".".join(filter(None, [name, function.replace("::", ".")]))
        plain = re.sub(r"[^\w.\[\]-]", "_", name)[:_LONGEST_NAME]
        if plain != name:
            plain += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
        return self.folder.joinpath(*(it for it in folders if it != "/"), f"{plain}.html")
