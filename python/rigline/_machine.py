"""What every kind of machine can do: commands, files, terminals, its screen and its ports."""

import copy
import dataclasses
import os
import posixpath
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeVar

from rigline import _native, _trace
from rigline._arguments import (
    StrPath,
    checked_command,
    checked_guest_path,
    checked_port,
    checked_variables,
)
from rigline._callbacks import Callback, RunContext, notify
from rigline._errors import CommandFailedError, NetworkError, SmolVMError
from rigline._models import CommandResult
from rigline._stream import Process
from rigline._threads import in_thread

Self = TypeVar("Self", bound="Machine")
Shell = Literal["login", "raw"]

_NO_LIMIT = 2**64 - 1


class Machine:
    """The base of `VM`, `LabMachine` and `Local`. Any thread may use one."""

    def __init__(self, name: str, guest: _native.Guest, variables: dict[str, str]) -> None:
        self._name = name
        self._guest = guest
        self._variables = variables
        self._callbacks: list[Callback] = []

    @property
    def name(self) -> str:
        """Its name in traces, which is also a guest's hostname."""
        return self._name

    def run(
        self,
        command: str,
        timeout: float | None = 30,
        shell: Shell = "login",
        *,
        stdin: str | bytes | None = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        check: bool = False,
    ) -> CommandResult:
        """Runs a shell command in a new process, and returns once it has ended.

        `shell="login"` loads the user's profile and the variables of `set_env_vars`. At the
        timeout the command and all that it started are killed, and `OperationTimeoutError` holds
        the output so far. With `check`, an exit code other than 0 raises `CommandFailedError`.
        """
        # pytest would print this frame's arguments, secrets and all.
        __tracebackhide__ = True
        context, request = self._prepare(command, timeout, shell, stdin, cwd, env)
        try:
            exit_code, stdout, stderr = self._guest.run(request, timeout)
        except Exception as error:
            # In a copy, since a cycle through this frame would keep the machine alive.
            notify(self._callbacks, dataclasses.replace(context, error=error))
            raise
        context.result = result = CommandResult(exit_code=exit_code, stdout=stdout, stderr=stderr)
        notify(self._callbacks, context)
        if check and exit_code != 0:
            raise self._failed(command, result)
        return result

    async def async_run(
        self,
        command: str,
        timeout: float | None = 30,
        shell: Shell = "login",
        *,
        stdin: str | bytes | None = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        check: bool = False,
    ) -> CommandResult:
        """Like `run`. Cancelling the task kills the command."""
        return await in_thread(
            lambda: self.run(command, timeout, shell, stdin=stdin, cwd=cwd, env=env, check=check)
        )

    def stream(
        self,
        command: str,
        timeout: float | None = None,
        shell: Shell = "login",
        *,
        stdin: str | bytes | None = None,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Process:
        """Starts a command like `run`, and gives its output as it comes, in constant memory."""
        _, request = self._prepare(command, timeout, shell, stdin, cwd, env)
        return Process(command, self._guest.stream(request, timeout))

    def can_run_commands(self) -> bool:
        """Whether it is running and has an agent."""
        return self._guest.can_run()

    def add_callback(self: Self, callback: Callback) -> Self:
        """Has `callback` hear of each later command."""
        if not isinstance(callback, Callback):
            raise TypeError(f"a callback must be an instance of Callback, not {callback!r}")
        self._callbacks.append(callback)
        return self

    def as_user(self: Self, user: str) -> Self:
        """The same machine, with the commands, copies and terminals of another account."""
        other = copy.copy(self)
        other._guest = self._guest.as_user(user)
        return other

    def set_env_vars(self, env_vars: Mapping[str, str], *, merge: bool = True) -> list[str]:
        """Sets variables for later login shells, and returns the names that are now set."""
        checked_variables(env_vars)
        self._guest.wait_ready(None)
        if not merge:
            self._variables.clear()
        self._variables.update(env_vars)
        return sorted(self._variables) if env_vars else []

    def unset_env_vars(self, keys: Iterable[str]) -> dict[str, str]:
        """Removes variables of `set_env_vars`, and returns those that it removed."""
        if isinstance(keys, str):
            raise TypeError("keys must be a list of names")
        self._guest.wait_ready(None)
        return {key: self._variables.pop(key) for key in keys if key in self._variables}

    def list_env_vars(self) -> dict[str, str]:
        """The variables of `set_env_vars`."""
        self._guest.wait_ready(None)
        return dict(self._variables)

    def upload_file(
        self, local_path: StrPath, guest_path: StrPath, *, make_dirs: bool = True
    ) -> str:
        """Copies one file in, and returns its path there. In a folder it keeps its name."""
        source, destination = Path(local_path).expanduser(), checked_guest_path(guest_path)
        if not source.is_file():
            problem = "is not a file; upload() takes folders" if source.exists() else "not found"
            raise ValueError(f"Local file {source} {problem}")
        if destination.endswith("/"):
            destination += source.name
        folder = posixpath.dirname(destination)
        if not make_dirs and not self._is_folder(folder):
            raise SmolVMError(f"Guest directory {folder} does not exist; pass make_dirs=True")
        try:
            self._guest.upload_file(source, destination)
        except SmolVMError:
            if destination.endswith(f"/{source.name}") or not self._is_folder(destination):
                raise
            return self.upload_file(source, f"{destination}/")
        return destination

    def download_file(
        self,
        guest_path: StrPath,
        local_path: StrPath,
        *,
        make_dirs: bool = True,
        max_bytes: int | None = None,
    ) -> str:
        """Copies one file out, and returns its path here. One over `max_bytes` leaves nothing."""
        source, destination = checked_guest_path(guest_path), Path(local_path).expanduser()
        if not os.fspath(local_path):
            raise ValueError("local_path cannot be empty")
        if max_bytes is not None and max_bytes < 0:
            raise ValueError("max_bytes must be >= 0")
        if os.fspath(local_path).endswith("/") or destination.is_dir():
            destination /= posixpath.basename(source)
        if not make_dirs and not destination.parent.is_dir():
            message = f"Local directory {destination.parent} does not exist; pass make_dirs=True"
            raise SmolVMError(message)
        self._guest.download(source, destination, _NO_LIMIT if max_bytes is None else max_bytes)
        return str(destination)

    def upload(self, source: StrPath, destination: StrPath) -> None:
        """Copies a file or a folder in, with modes and links."""
        self._guest.upload(source, destination)

    def download(self, source: StrPath, destination: StrPath) -> None:
        """Copies a file or a folder out, with modes and the links that stay inside it."""
        self._guest.download(source, destination, None)

    def spawn(
        self,
        command: str | None = None,
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        size: tuple[int, int] = (120, 32),
    ) -> _native.Terminal:
        """Starts a program, by default a shell, on a new terminal of `size` columns and rows."""
        variables = {**self._variables, **checked_variables(env or {})}
        return self._guest.spawn(command, list(variables.items()), cwd, size)

    def console(self) -> _native.Terminal:
        """The serial console as a terminal. It needs no agent."""
        return self._guest.console()

    @property
    def screen(self) -> _native.Screen:
        """The display, keyboard and mouse. It needs no agent, but `display=True`."""
        return self._guest.screen()

    def logs(self, lines: int = 100) -> str:
        """The last lines that the serial console has shown."""
        return self._guest.logs(lines)

    def reboot(self: Self) -> Self:
        """Boots it again, and waits until it is ready. The default guest loses its files."""
        self._guest.reboot()
        return self

    def get_ip(self) -> str:
        """The guest's address on its own network. The host gets in through `expose_local`."""
        for address in self._guest.addresses():
            return address
        raise NetworkError(
            f"VM '{self._name}' has no network; make it with net='closed' or "
            "internet_settings={'mode': 'open'}. expose_local() needs none."
        )

    def expose_local(
        self, guest_port: int, host_port: int | None = None, *, guest_loopback: bool = False
    ) -> int:
        """Leads a port of 127.0.0.1 to a TCP port of the guest, and returns it.

        That is a free port if `host_port` is not given or is taken. It needs no network in the
        guest, and reaches servers on the guest's loopback whatever `guest_loopback` says.
        """
        host = 0 if host_port is None else checked_port("host_port", host_port)
        return self._guest.expose(host, checked_port("guest_port", guest_port), False)

    def unexpose_local(self: Self, host_port: int, guest_port: int) -> Self:
        """Closes a port of `expose_local`, with its connections."""
        host, guest = checked_port("host_port", host_port), checked_port("guest_port", guest_port)
        self._guest.unexpose(host, guest)
        return self

    def _prepare(
        self,
        command: str,
        timeout: float | None,
        shell: Shell,
        stdin: str | bytes | None,
        cwd: StrPath | None,
        env: Mapping[str, str] | None,
    ) -> tuple[RunContext, "_native._Request"]:
        checked_command(command, timeout, shell)
        is_login = shell == "login"
        variables = {**(self._variables if is_login else {}), **checked_variables(env or {})}
        context = RunContext(self._name, command, shell, timeout)
        for callback in self._callbacks:
            callback.on_pre_run(context)
        if not isinstance(stdin, str | bytes | None):
            raise TypeError("stdin must be str or bytes")
        data = stdin.encode() if isinstance(stdin, str) else stdin
        return context, (command, is_login, list(variables.items()), cwd, data)

    def _failed(self, command: str, result: CommandResult) -> CommandFailedError:
        error = CommandFailedError(command, result)
        self._guest.mask_notes(error)
        return error

    def _is_folder(self, path: str) -> bool:
        return self._guest.run((f"test -d {shlex.quote(path)}", False, [], None, None), 30)[0] == 0


class Local(Machine):
    """The host as a machine. Its commands start in `folder`, and all of them end with it."""

    def __init__(self, folder: StrPath = ".") -> None:
        self._folder = Path(folder).absolute()
        super().__init__("local", _native.Guest.local(self._folder, _trace.recording()), {})

    def close(self) -> None:
        """Kills all that it has started."""
        self._guest.close_local()

    def __enter__(self) -> "Local":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Local in {self._folder}>"
