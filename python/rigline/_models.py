"""The values that go into and come out of a VM."""

import os
from datetime import datetime
from enum import Enum
from pathlib import Path
from typing import Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

# It is also the guest's hostname.
VM_ID = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(4).hex()}"


class _Text(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class VMState(_Text):
    """Where a VM is in its life."""

    CREATED = "created"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"
    ERROR = "error"


class SnapshotType(_Text):
    """What a snapshot holds. `diff` is the same as `full`; `disk` has files but no processes."""

    FULL = "full"
    DIFF = "diff"
    DISK = "disk"


class _Model(BaseModel):
    # Most programs use one model, and need not wait for the others to be built.
    model_config = ConfigDict(frozen=True, defer_build=True)


class _Options(_Model):
    model_config = ConfigDict(extra="forbid")


class CommandResult(_Model):
    """How a command ended, and all that it printed."""

    exit_code: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        """Whether the exit code is 0."""
        return self.exit_code == 0

    @property
    def output(self) -> str:
        """`stdout` without blanks at either end."""
        return self.stdout.strip()


class InternetSettings(_Options):
    """What a guest reaches outside: all, nothing, or only `allowed_cidrs`."""

    mode: Literal["open", "off", "restricted"] | None = None
    allowed_cidrs: tuple[str, ...] = ()


class PortForwardConfig(_Options):
    """A port of the host's loopback that leads into the guest whenever that runs."""

    host_port: int = Field(ge=1, le=65535)
    guest_port: int = Field(ge=1, le=65535)
    host_address: Literal["127.0.0.1"] = "127.0.0.1"


class VMConfig(_Options):
    """A VM described as SmolVM does. `memory` is in MiB, and was once called `mem_size_mib`."""

    vm_id: str = Field(default_factory=lambda: new_id("vm"), pattern=VM_ID)
    vcpu_count: int = Field(default=2, ge=1)
    memory: int = Field(default=512, ge=1, validation_alias=AliasChoices("memory", "mem_size_mib"))
    kernel_path: Path | None = None
    initrd_path: Path | None = None
    rootfs_path: Path | None = None
    boot_args: str | None = None
    env_vars: dict[str, str] = {}
    port_forwards: list[PortForwardConfig] = []
    internet_settings: InternetSettings | None = None
    backend: Literal["auto", "qemu"] | None = None
    # These are about SSH and its alternatives, and have no effect.
    qemu_machine: str | None = None
    comm_channel: str | None = None
    ssh_capable: bool = False

    @property
    def mem_size_mib(self) -> int:
        return self.memory


class VMInfo(_Model):
    """A VM as it is now. `pid` is QEMU's, and `config` is there if the VM was made from one."""

    vm_id: str
    status: VMState
    pid: int | None = None
    config: VMConfig | None = None


class SnapshotInfo(_Model):
    """A snapshot, which lasts until it is deleted or the process ends."""

    snapshot_id: str
    vm_id: str
    created_at: datetime
    snapshot_type: SnapshotType = SnapshotType.FULL
