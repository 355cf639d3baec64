"""Records what Python does to machines as an HTML trace."""

import os
import sys
import traceback
from pathlib import Path
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rigline import _native

Self = TypeVar("Self", bound="Trace")

_PACKAGE = os.path.dirname(__file__) + os.sep

# Not a context variable, so that machines made on other threads are recorded too.
_active: list["Trace"] = []


class Trace:
    """Records the machines and labs that are made inside its `with` block.

    The block's end writes the trace to `path`, if there is one.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, title: str = "") -> None:
        self.path = None if path is None else Path(path).absolute()
        self.title = title or (self.path.stem if self.path else "Python")
        self._recording: _native.Recording | None = None

    def __enter__(self: Self) -> Self:
        _active.append(self)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        frames: TracebackType | None,
    ) -> None:
        _active.remove(self)
        if self.path:
            self.finish(error)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(self.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return f"<Trace {self.title!r}>"

    @property
    def is_empty(self) -> bool:
        """Whether no machine has been made under it."""
        return self._recording is None

    def mask(self, secret: str) -> None:
        """Shows `secret` as `***` everywhere in the trace."""
        self._started().mask(secret)

    def finish(self, error: BaseException | None) -> None:
        """Records the verdict: passed, or failed where `error` was raised."""
        if error is None:
            return self._started().finish(None, None)
        frames = traceback.extract_tb(error.__traceback__)
        places = [(it.filename, it.lineno or 1) for it in frames if _is_users(it.filename)]
        message = "".join(traceback.format_exception_only(error)).strip()
        self._started().finish(_encodable(message), places[-1] if places else None)

    def html(self) -> str:
        """The page, for what has been recorded so far."""
        return self._started().html()

    def _started(self) -> "_native.Recording":
        # The pytest plugin makes a trace for every test, and most have no machine.
        from rigline import _native

        self._recording = self._recording or _native.Recording(_encodable(self.title))
        return self._recording


def recording() -> "_native.Recording | None":
    """Where a machine that is made now reports."""
    return _active[-1]._started() if _active else None


def caller() -> tuple[str, int] | None:
    """The line of the user's that a call came from. The native module calls this."""
    frame: FrameType | None = sys._getframe()
    while frame and not _is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return (_encodable(frame.f_code.co_filename), frame.f_lineno) if frame else None


def _is_users(file: str) -> bool:
    return not file.startswith((_PACKAGE, os.path.dirname(os.__file__) + os.sep, "<frozen"))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
