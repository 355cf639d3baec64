"""Several machines on their own network, from a lab file."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rigline import _native, _trace
from rigline._arguments import StrPath, as_pairs
from rigline._machine import Machine


class LabMachine(Machine):
    """A VM or container of a `Lab`."""

    def __init__(self, name: str, member: _native.Member) -> None:
        super().__init__(name, member.guest(), {})
        self._member = member

    @property
    def is_running(self) -> bool:
        """Whether it is switched on."""
        return self._member.is_running

    def start(self) -> None:
        """Switches it on, and waits until it is ready."""
        self._member.start()

    def stop(self) -> None:
        """Shuts it down in order, and by force if that fails."""
        self._member.stop()

    def kill(self) -> None:
        """Pulls the plug."""
        self._member.kill()

    def __repr__(self) -> str:
        return f"<LabMachine {self._name}: {'running' if self.is_running else 'stopped'}>"


class Lab:
    """A running, throwaway copy of a lab as its provisions left it. `lab["web"]` is a machine.

    `path` is a lab file, or a folder that has one in or above it. The lab ends with its `with`
    block, when it is collected, and when this process ends.
    """

    def __init__(
        self, path: StrPath = ".", *, variables: Mapping[str, object] | None = None
    ) -> None:
        self._lab = _native.LabFork(Path(path).absolute(), as_pairs(variables), _trace.recording())
        self._machines = {
            name: LabMachine(name, self._lab.member(name)) for name in self._lab.names
        }

    @property
    def name(self) -> str:
        """Its name in the lab file."""
        return self._lab.name

    def __getitem__(self, name: str) -> LabMachine:
        if name not in self._machines:
            raise KeyError(f"{self!r} has no machine {name!r}")
        return self._machines[name]

    def __contains__(self, name: object) -> bool:
        return name in self._machines

    def __iter__(self) -> Iterator[LabMachine]:
        return iter(self._machines.values())

    def segment(self, name: str) -> _native.Segment:
        """The DNS, firewall and routes of one network segment."""
        return self._lab.segment(name)

    def cut(self, one: str, other: str) -> None:
        """Silently drops everything between two machines."""
        self._lab.cut(one, other)

    def delay(self, one: str, other: str, seconds: float) -> None:
        """Holds each frame between two machines for this long, each way."""
        if not seconds >= 0:
            raise ValueError("seconds must be >= 0")
        self._lab.delay(one, other, seconds)

    def lose(self, one: str, other: str, share: float) -> None:
        """Drops a share of the frames between two machines, from 0 to 1."""
        if not 0 <= share <= 1:
            raise ValueError("share must be from 0 to 1")
        self._lab.lose(one, other, share)

    def heal(self, one: str, other: str) -> None:
        """Ends the cut, delay and loss between two machines."""
        self._lab.heal(one, other)

    def snapshot(self, name: str) -> None:
        """Saves all machines as they were at one moment."""
        self._lab.snapshot(name)

    def restore(self, name: str) -> None:
        """Takes all machines back to a snapshot."""
        self._lab.restore(name)

    def close(self) -> None:
        """Ends every machine."""
        self._lab.close()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Lab {self.name}: {', '.join(self._machines)}>"
