"""The pytest plugin: the `vm` fixture and marker, traces of failures, and script files as tests."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rigline._pytest_scripts import ScriptCollection
from rigline._pytest_traces import TraceFiles, TraceRecording

if TYPE_CHECKING:
    from rigline import VM, ToolCall


class Hooks:
    """What a `conftest.py` can define."""

    @pytest.hookspec
    def pytest_rigline_tools(self) -> dict[str, Callable[["ToolCall"], object]] | None:
        """The functions that scripts' TOOL steps can call, by name."""


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(Hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rigline")
    group.addoption(
        "--rigline-traces",
        metavar="FOLDER",
        default="rigline-traces",
        help="where the traces of failed tests go (default: rigline-traces)",
    )
    group.addoption(
        "--rigline-var",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a variable for scripts and set-ups; it may repeat",
    )
    parser.addini("rigline_scripts", "collect rigline's script files", type="bool", default=True)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "vm(**options): the arguments of the vm fixture's VM")
    config.pluginmanager.register(TraceRecording())
    if config.getini("rigline_scripts"):
        config.pluginmanager.register(ScriptCollection(config, _variables(config)))
    # An xdist worker may be on another host, so its traces travel with its reports.
    if not hasattr(config, "workerinput"):
        folder = config.invocation_params.dir / Path(config.getoption("rigline_traces"))
        config.pluginmanager.register(TraceFiles(folder))


@pytest.fixture
def vm(request: pytest.FixtureRequest) -> Iterator["VM"]:
    """A running VM of this test's own, made with the options of its `vm` markers."""
    from rigline import VM

    options: dict[str, Any] = {"folder": request.path.parent}
    for marker in reversed(list(request.node.iter_markers("vm"))):
        options.update(dict(zip(["config"], marker.args, strict=False)), **marker.kwargs)
    options["variables"] = {**_variables(request.config), **options.get("variables", {})}
    with VM(**options) as machine:
        yield machine


def _variables(config: pytest.Config) -> dict[str, str]:
    parts = [given.partition("=") for given in config.getoption("rigline_var")]
    if not all(name and equals for name, equals, _ in parts):
        raise pytest.UsageError("--rigline-var takes NAME=VALUE")
    return {name: value for name, _, value in parts}
