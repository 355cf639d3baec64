"""A command's output as it comes."""

import codecs
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rigline import _native


class Chunk(NamedTuple):
    """A piece of a command's output."""

    stream: Literal["stdout", "stderr"]
    text: str


class Process:
    """A running command. Iterating gives its output as it comes, until it ends.

    Leaving its `with` block, or dropping it, kills the command if that is still running.
    """

    def __init__(self, command: str, stream: _native.Stream) -> None:
        self.command = command
        self.exit_code: int | None = None
        """How it ended, once all its output has been read."""
        self._stream = stream
        self._lines: deque[str] = deque()
        self._unfinished: dict[str, list[str]] = {"stdout": [], "stderr": []}
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders: dict[Literal["stdout", "stderr"], codecs.IncrementalDecoder] = {
            "stdout": decoder("replace"),
            "stderr": decoder("replace"),
        }

    def __iter__(self) -> Iterator[Chunk]:
        while self.exit_code is None:
            event = self._stream.next()
            if isinstance(event, int):
                self.exit_code = event
            elif text := self._decoders[event[0]].decode(event[1]):
                yield Chunk(event[0], text)
        for name, decoder in self._decoders.items():
            if text := decoder.decode(b"", final=True):
                yield Chunk(name, text)

    def lines(self) -> Iterator[str]:
        """The unread lines of stdout and stderr as each is completed, without their line ends."""
        while self._lines or self._read_lines():
            yield self._lines.popleft().removesuffix("\r")

    def wait(self) -> int:
        """Throws the remaining output away, and returns the exit code."""
        for _ in self:
            pass
        assert self.exit_code is not None
        return self.exit_code

    def close(self) -> None:
        """Kills the command and all that it started, unless it has ended."""
        self._stream.close()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        ending = "" if self.exit_code is None else f": exited with code {self.exit_code}"
        return f"<Process {self.command!r}{ending}>"

    def _read_lines(self) -> bool:
        for name, text in self:
            *ends, rest = text.split("\n")
            pieces = self._unfinished[name]
            for end in ends:
                self._lines.append("".join([*pieces, end]))
                pieces.clear()
            pieces.append(rest)
            if ends:
                return True
        self._lines.extend(filter(None, map("".join, self._unfinished.values())))
        self._unfinished.clear()
        return bool(self._lines)
