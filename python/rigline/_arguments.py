"""Checks of arguments, with the errors that SmolVM gives."""

import os
from collections.abc import Mapping

StrPath = str | os.PathLike[str]


def as_pairs(variables: Mapping[str, object] | None) -> list[tuple[str, str]]:
    """Script variables, as `--var` gives them."""
    return [(name, str(value)) for name, value in (variables or {}).items()]


def checked_command(command: str, timeout: float | None, shell: str) -> None:
    if not isinstance(command, str):
        raise TypeError("command must be a string; shlex.join() makes one of a list")
    if not command.strip():
        raise ValueError("command cannot be empty")
    if b"\0" in command.encode():
        raise ValueError("command cannot hold a NUL")
    if timeout is not None and timeout < 1:
        raise ValueError("timeout must be >= 1")
    if shell not in ("login", "raw"):
        raise ValueError("shell must be 'login' or 'raw'")


def checked_variables(variables: Mapping[str, str]) -> Mapping[str, str]:
    for name, value in variables.items():
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"invalid environment variable name {name!r}")
        if not isinstance(value, str) or "\0" in value:
            raise ValueError(f"the value of {name} must be a string with no NUL in it")
    return variables


def checked_guest_path(path: StrPath) -> str:
    text = os.fspath(path)
    if not text.strip():
        raise ValueError("guest_path cannot be empty")
    # The second form is a Windows guest's.
    if not text.startswith("/") and text[1:3] not in (":\\", ":/"):
        raise ValueError(f"guest_path must be absolute, but is {text!r}")
    return text


def checked_port(name: str, port: int) -> int:
    if not 1 <= port <= 65535:
        raise ValueError(f"{name} must be 1-65535, but is {port}")
    return port
