"""Drives virtual machines, terminals and screens, and asserts on what they do.

>>> from rigline import VM
>>> with VM() as vm:
...     vm.run("echo hello").output
'hello'
"""

import importlib
from typing import TYPE_CHECKING

from rigline._errors import (
    CommandBlockedError,
    CommandExecutionUnavailableError,
    CommandFailedError,
    ExpectationError,
    HostError,
    ImageError,
    MachineDiedError,
    NetworkError,
    OperationTimeoutError,
    RiglineError,
    SmolVMError,
    SnapshotAlreadyExistsError,
    SnapshotNotFoundError,
    UnsupportedOptionError,
    ValidationError,
    VMAlreadyExistsError,
    VMNotFoundError,
)

if TYPE_CHECKING:
    from rigline._callbacks import Callback, RunContext
    from rigline._lab import Lab, LabMachine
    from rigline._machine import Local, Machine
    from rigline._models import (
        CommandResult,
        InternetSettings,
        PortForwardConfig,
        SnapshotInfo,
        SnapshotType,
        VMConfig,
        VMInfo,
        VMState,
    )
    from rigline._native import Match, Screen, Segment, Terminal, ToolCall, __version__
    from rigline._scripts import ScriptResult, run_script
    from rigline._stream import Chunk, Process
    from rigline._trace import Trace
    from rigline._vm import VM, SmolVM

__all__ = [
    "VM",
    "Callback",
    "Chunk",
    "CommandBlockedError",
    "CommandExecutionUnavailableError",
    "CommandFailedError",
    "CommandResult",
    "ExpectationError",
    "HostError",
    "ImageError",
    "InternetSettings",
    "Lab",
    "LabMachine",
    "Local",
    "Machine",
    "MachineDiedError",
    "Match",
    "NetworkError",
    "OperationTimeoutError",
    "PortForwardConfig",
    "Process",
    "RiglineError",
    "RunContext",
    "Screen",
    "ScriptResult",
    "Segment",
    "SmolVM",
    "SmolVMError",
    "SnapshotAlreadyExistsError",
    "SnapshotInfo",
    "SnapshotNotFoundError",
    "SnapshotType",
    "Terminal",
    "ToolCall",
    "Trace",
    "UnsupportedOptionError",
    "VMAlreadyExistsError",
    "VMConfig",
    "VMInfo",
    "VMNotFoundError",
    "VMState",
    "ValidationError",
    "__version__",
    "run_script",
]

# pytest loads the plugin in every project, so Pydantic and the engine wait until they are named.
_MODULES = (
    "_trace",
    "_native",
    "_stream",
    "_scripts",
    "_models",
    "_callbacks",
    "_machine",
    "_vm",
    "_lab",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if value := vars(importlib.import_module(f"rigline.{module}")).get(name):
                globals()[name] = value
                return value
        raise AttributeError(f"module 'rigline' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
