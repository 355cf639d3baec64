"""The exceptions, in SmolVM's shape."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rigline._models import CommandResult


class SmolVMError(Exception):
    """The base of rigline's exceptions. `details` holds the evidence, such as a console's tail."""

    def __init__(self, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.details = details or {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than the message that they keep.
        return Exception.__new__, (type(self), *self.args), {**vars(self), "args": self.args}


RiglineError = SmolVMError


class ValidationError(SmolVMError):
    """A machine's description, or a lab file, is wrong."""


class UnsupportedOptionError(ValidationError, ValueError):
    """An option of SmolVM's that rigline cannot honour."""

    def __init__(self, option: str, instead: str) -> None:
        super().__init__(f"rigline does not support {option}; {instead}", {"option": option})
        self.option = option


class NetworkError(SmolVMError):
    """A machine has no network, or its network cannot do what was asked."""


class HostError(SmolVMError):
    """The host lacks something, such as QEMU or disk space."""


class ImageError(SmolVMError):
    """An image, kernel or root cannot be used."""


class MachineDiedError(SmolVMError):
    """The guest crashed or shut down under a call."""


class ExpectationError(SmolVMError, AssertionError):
    """A terminal's program has ended without what was awaited, or printed what it should not."""


class OperationTimeoutError(SmolVMError):
    """A wait ran out of time. Of a command, `stdout` and `stderr` are what it had printed."""

    def __init__(self, operation: str, timeout_seconds: float) -> None:
        super().__init__(
            f"Operation '{operation}' timed out after {timeout_seconds}s",
            {"operation": operation, "timeout_seconds": timeout_seconds},
        )
        self.operation = operation
        self.timeout_seconds = timeout_seconds

    @property
    def stdout(self) -> str:
        return str(self.details.get("stdout", ""))

    @property
    def stderr(self) -> str:
        return str(self.details.get("stderr", ""))


class CommandFailedError(SmolVMError):
    """A command that was run with `check=True` exited with a code other than 0."""

    def __init__(self, command: str, result: "CommandResult") -> None:
        super().__init__(f"Command {command!r} exited with code {result.exit_code}")
        self.command = command
        self.result = result
        _explain(self, {"stdout": result.stdout, "stderr": result.stderr})


class CommandBlockedError(SmolVMError):
    """For `Callback.on_pre_run` to raise."""

    def __init__(self, message: str, vm_id: str | None = None, command: str | None = None) -> None:
        super().__init__(message, {"vm_id": vm_id, "command": command})
        self.vm_id = vm_id
        self.command = command


class CommandExecutionUnavailableError(SmolVMError):
    """The machine has no agent to run commands."""

    def __init__(self, vm_id: str, reason: str, remediation: str | None = None) -> None:
        details = {"vm_id": vm_id, "reason": reason, "remediation": remediation}
        super().__init__(f"Cannot run command in VM '{vm_id}': {reason}", details)
        self.vm_id = vm_id
        self.reason = reason
        self.remediation = remediation


class VMNotFoundError(SmolVMError):
    """This process has no VM of that id."""

    def __init__(self, vm_id: str) -> None:
        super().__init__(f"VM '{vm_id}' not found", {"vm_id": vm_id})
        self.vm_id = vm_id


class VMAlreadyExistsError(SmolVMError):
    """This process already has a VM of that id."""

    def __init__(self, vm_id: str) -> None:
        super().__init__(f"VM '{vm_id}' already exists", {"vm_id": vm_id})
        self.vm_id = vm_id


class SnapshotNotFoundError(SmolVMError):
    """This process has no snapshot of that id."""

    def __init__(self, snapshot_id: str) -> None:
        super().__init__(f"Snapshot '{snapshot_id}' not found", {"snapshot_id": snapshot_id})
        self.snapshot_id = snapshot_id


class SnapshotAlreadyExistsError(SmolVMError):
    """This process already has a snapshot of that id."""

    def __init__(self, snapshot_id: str) -> None:
        super().__init__(f"Snapshot '{snapshot_id}' already exists", {"snapshot_id": snapshot_id})
        self.snapshot_id = snapshot_id


_PLAIN: dict[str, Callable[[str], SmolVMError]] = {
    "General": SmolVMError,
    "Validation": ValidationError,
    "Host": HostError,
    "Image": ImageError,
    "Network": NetworkError,
    "Died": MachineDiedError,
    "Expectation": ExpectationError,
}

# How much of each piece of evidence a traceback shows. `details` has it all.
_SHOWN_CHARACTERS = 4000


def from_engine(
    kind: str, message: str, evidence: dict[str, str], machine: str, operation: str, seconds: float
) -> Exception:
    """The exception for one of the engine's errors. The native module calls this."""
    error: SmolVMError
    if kind == "Value":
        return ValueError(message)
    if kind == "NotFound":
        return VMNotFoundError(machine)
    if kind == "Unavailable":
        remediation = "Boot it with agent=True, or drive its console() or screen."
        error = CommandExecutionUnavailableError(machine, "it has no agent", remediation)
        evidence["hint"] = remediation
    elif kind == "Timeout":
        error = OperationTimeoutError(operation, int(seconds) if seconds.is_integer() else seconds)
        evidence = {"cause": message, **evidence}
    else:
        error = _PLAIN[kind](message)
    _explain(error, evidence)
    return error


def _explain(error: SmolVMError, evidence: dict[str, str]) -> None:
    error.details.update(evidence)
    texts = {label: text.rstrip()[-_SHOWN_CHARACTERS:] for label, text in evidence.items()}
    error.__notes__ = [
        f"{label}:\n{text}" if "\n" in text else f"{label}: {text}"
        for label, text in texts.items()
        if text
    ]
