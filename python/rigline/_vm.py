"""A virtual machine with SmolVM's life cycle."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from rigline import _native, _trace
from rigline._arguments import StrPath, checked_variables
from rigline._callbacks import Callback
from rigline._description import BootKeys, Description, check_backend, refuse_os
from rigline._errors import VMAlreadyExistsError, VMNotFoundError
from rigline._log import log_exception
from rigline._machine import Machine
from rigline._models import (
    VM_ID,
    InternetSettings,
    SnapshotInfo,
    SnapshotType,
    VMConfig,
    VMInfo,
    VMState,
    new_id,
)
from rigline._registry import Record, Saved, registry
from rigline._threads import in_thread

if TYPE_CHECKING:
    from typing_extensions import Unpack

Self = TypeVar("Self", bound="VM")

# Whether the end of an object's `with` block deletes the VM, stops it, or leaves it alone.
_Role = Literal["owner", "attached", "view"]


class VM(Machine):
    """A virtual machine, forked from a cached base. With no arguments it is busybox on Linux.

    `with VM() as vm:` starts it, and deletes it at the end of the block. It also ends when it is
    collected, and when this process ends in whatever way.

    Besides SmolVM's options it takes the keys of the step language's BOOT, such as `container`,
    `setup` and `display`; `name`, its id and hostname; `variables`, which set-ups can read;
    and `folder`, where relative paths start.

    It has no network unless `internet_settings` or `net` asks for one. `socket_dir`,
    `qemu_machine`, `comm_channel`, `ssh_key_path` and `ssh_password` have no effect.
    """

    def __init__(
        self,
        config: VMConfig | None = None,
        *,
        vm_id: str | None = None,
        name: str | None = None,
        image: StrPath | None = None,
        memory: int | str | None = None,
        os: str | None = None,
        disk_size: int | None = None,
        mounts: Sequence[StrPath] | None = None,
        writable_mounts: bool = False,
        internet_settings: InternetSettings | Mapping[str, Any] | None = None,
        variables: Mapping[str, object] | None = None,
        folder: StrPath = ".",
        data_dir: StrPath | None = None,
        callbacks: Iterable[Callback] | None = None,
        backend: str | None = None,
        ssh_user: str = "root",
        socket_dir: StrPath | None = None,
        qemu_machine: str | None = None,
        comm_channel: str | None = None,
        ssh_key_path: StrPath | None = None,
        ssh_password: str | None = None,
        **keys: "Unpack[BootKeys]",
    ) -> None:
        own = {"os": os, "memory": memory, "disk_size": disk_size, "image": image, "name": name}
        if config is not None:
            _refuse_beside("config", {**own, "vm_id": vm_id})
        check_backend(backend)
        if vm_id is not None:
            more = {"mounts": mounts, "internet_settings": internet_settings}
            _refuse_beside("vm_id", {**own, **more, "variables": variables, **keys})
            record = registry.vm(vm_id)
        else:
            refuse_os(os)
            description = Description(folder, variables, data_dir)
            if config is not None:
                description.add_config(config)
            description.add(memory=memory)
            description.add_image(image)
            description.add_mounts(mounts or [], writable_mounts)
            description.add_internet(internet_settings)
            description.add_boot_keys(keys)
            description.require_disk(disk_size)
            record = _create(config.vm_id if config else name, description, config)
        self._attach(record, role="owner" if vm_id is None else "attached", user=ssh_user)
        for callback in callbacks or []:
            self.add_callback(callback)

    @classmethod
    def from_id(cls: type[Self], vm_id: str, **options: Any) -> Self:
        """Another object for a VM of this process. Its `with` block only stops the VM."""
        return cls(vm_id=vm_id, **options)

    @classmethod
    def from_snapshot(
        cls: type[Self],
        snapshot_id: str,
        *,
        resume_vm: bool = False,
        force: bool = False,
        **options: Any,
    ) -> Self:
        """Brings back the VM that a snapshot was taken of, paused unless `resume_vm`.

        It may have been deleted since; if not, its present state is lost. Another VM that has
        taken its id is deleted with `force`, and is an error without.
        """
        saved = registry.snapshot(snapshot_id)
        record = registry.find_vm(saved.vm_id)
        if record and not record.vm.is_source_of(saved.snapshot):
            if not force:
                raise VMAlreadyExistsError(saved.vm_id)
            cls.from_id(saved.vm_id).delete()
            record = None
        if record is None:
            record = Record(saved.vm_id, saved.snapshot.revive(), {}, saved.config)
            registry.add_vm(record)
        return cls.from_id(record.vm_id, **options)._restore(saved, pause=not resume_vm)

    @staticmethod
    def delete_snapshot(snapshot_id: str) -> None:
        """Frees a snapshot's disk space before the process ends."""
        registry.remove_snapshot(snapshot_id)

    @property
    def vm_id(self) -> str:
        """Its id, which is also its hostname."""
        return self._name

    @property
    def status(self) -> VMState:
        """Its state at this moment. A guest that has crashed is in `error`."""
        return VMState(self._record.vm.status)

    @property
    def info(self) -> VMInfo:
        """Its id, state and process at this moment."""
        pid, config = self._record.vm.pid, self._record.config
        return VMInfo(vm_id=self._name, status=self.status, pid=pid, config=config)

    @property
    def data_dir(self) -> Path:
        """Where its disks and snapshots are, as files with no names."""
        return self._record.vm.data_dir

    def start(self: Self, boot_timeout: float | None = None) -> Self:
        """Starts or resumes it, and waits until it is ready.

        The timeout is ten minutes by default, since a first start may have a base to build.
        """
        self._record.vm.start(boot_timeout)
        return self._open_ports()

    def stop(self: Self, timeout: float = 3.0) -> Self:
        """Ends its processes, by force after `timeout`. Its files are kept for the next `start`."""
        self._record.vm.stop(timeout)
        return self

    def pause(self: Self) -> Self:
        """Stops the guest's processors."""
        self._record.vm.pause()
        return self

    def resume(self: Self) -> Self:
        """Lets a paused guest run on, with its clock set right."""
        self._record.vm.resume()
        return self

    def refresh(self: Self) -> Self:
        """Checks that it has not been deleted. `status` and `info` are always current."""
        if registry.find_vm(self._name) is not self._record:
            raise VMNotFoundError(self._name)
        return self

    def wait_for_ready(self: Self, timeout: float | None = 60.0) -> Self:
        """Waits until it has booted, as after a reboot from inside."""
        self._guest.wait_ready(timeout)
        return self

    wait_for_ssh = wait_for_ready

    def delete(self) -> None:
        """Ends it at once, with its disks. Its snapshots stay."""
        self._record.vm.delete()
        registry.remove_vm(self._record)

    def close(self) -> None:
        """Does nothing, since an object holds nothing besides its VM."""

    def fork(self: Self, name: str | None = None) -> Self:
        """An independent, running copy, with the same files, processes and callbacks."""
        vm_id = _checked_id(name)
        vm = self._record.vm.fork(vm_id)
        copy = type(self).__new__(type(self))
        record = registry.add_vm(Record(vm_id, vm, dict(self._variables), None))
        copy._attach(record, role="owner", user=self._user)
        copy._callbacks.extend(self._callbacks)
        return copy

    def as_user(self: Self, user: str) -> Self:
        """The same VM, with the commands, copies and terminals of another account.

        Its `with` block leaves the VM running.
        """
        other = super().as_user(user)
        other._user, other._role = user, "view"
        return other

    def snapshot(
        self,
        snapshot_id: str | None = None,
        *,
        snapshot_type: SnapshotType | str = "full",
        resume_source: bool = False,
    ) -> SnapshotInfo:
        """Saves it for `restore` or `from_snapshot`. It stays paused unless `resume_source`."""
        info = SnapshotInfo(
            snapshot_id=snapshot_id or new_id("snap"),
            vm_id=self._name,
            created_at=datetime.now(timezone.utc),
            snapshot_type=SnapshotType(snapshot_type),
        )
        registry.check_snapshot_is_new(info.snapshot_id)
        has_memory = info.snapshot_type != SnapshotType.DISK
        snapshot = self._record.vm.snapshot(has_memory, not resume_source)
        saved = Saved(self._name, snapshot, dict(self._variables), self._record.config)
        registry.add_snapshot(info.snapshot_id, saved)
        return info

    def restore(self: Self, snapshot: SnapshotInfo | str) -> Self:
        """Goes back to one of its own snapshots, and runs on from there."""
        snapshot_id = snapshot if isinstance(snapshot, str) else snapshot.snapshot_id
        return self._restore(registry.snapshot(snapshot_id), pause=False)

    def __enter__(self: Self) -> Self:
        if self._role == "owner":
            try:
                self.start()
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self._role == "owner":
                self.delete()
            elif self._role == "attached":
                self.stop()
        except Exception:
            log_exception("cannot clean up %r", self._name)

    async def __aenter__(self: Self) -> Self:
        try:
            return await self.async_start() if self._role == "owner" else self
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *exception: object) -> None:
        await in_thread(self.__exit__, can_cancel=False)

    async def async_start(self: Self, boot_timeout: float | None = None) -> Self:
        """Like `start`."""
        return await in_thread(lambda: self.start(boot_timeout))

    async def async_stop(self: Self, timeout: float = 3.0) -> Self:
        """Like `stop`."""
        return await in_thread(lambda: self.stop(timeout))

    async def async_delete(self) -> None:
        """Like `delete`."""
        await in_thread(self.delete, can_cancel=False)

    async def async_wait_for_ready(self: Self, timeout: float | None = 60.0) -> Self:
        """Like `wait_for_ready`."""
        return await in_thread(lambda: self.wait_for_ready(timeout))

    async_wait_for_ssh = async_wait_for_ready

    @classmethod
    async def async_create_many(
        cls: type[Self],
        configs: Iterable[VMConfig],
        *,
        boot_timeout: float | None = None,
        concurrency: int | None = None,
        **options: Any,
    ) -> list[Self]:
        """Starts a VM for each config, `concurrency` at a time. If one fails, all are deleted."""
        import asyncio

        if concurrency is not None and concurrency < 1:
            raise ValueError("concurrency must be >= 1")
        vms = [cls(config, **options) for config in configs]
        places = asyncio.Semaphore(concurrency or len(vms))

        async def start(vm: Self) -> Self:
            async with places:
                return await vm.async_start(boot_timeout)

        starts = [asyncio.ensure_future(start(vm)) for vm in vms]
        try:
            return await asyncio.gather(*starts)
        except BaseException:
            for task in starts:
                task.cancel()
            await asyncio.gather(*starts, *map(cls.async_delete, vms), return_exceptions=True)
            raise

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name}: {self.status}>"

    def _attach(self, record: Record, *, role: _Role, user: str) -> None:
        guest = record.vm.guest()
        guest = guest if user == "root" else guest.as_user(user)
        super().__init__(record.vm_id, guest, record.variables)
        self._record, self._role, self._user = record, role, user

    def _restore(self: Self, saved: Saved, *, pause: bool) -> Self:
        self._record.vm.restore(saved.snapshot)
        self._variables.clear()
        self._variables.update(saved.variables)
        self._open_ports()
        return self.pause() if pause else self

    def _open_ports(self: Self) -> Self:
        for port in self._record.config.port_forwards if self._record.config else []:
            self._guest.expose(port.host_port, port.guest_port, True)
        return self


SmolVM = VM


def _create(name: str | None, description: Description, config: VMConfig | None) -> Record:
    vm_id = _checked_id(name)
    variables = dict(checked_variables(config.env_vars if config else {}))
    vm = _native.Vm(vm_id, description, _trace.recording())
    return registry.add_vm(Record(vm_id, vm, variables, config))


def _checked_id(name: str | None) -> str:
    if name is None:
        return new_id("vm")
    if not re.fullmatch(VM_ID, name):
        raise ValueError(f"name must be a hostname of at most 63 characters, but is {name!r}")
    if registry.find_vm(name):
        raise VMAlreadyExistsError(name)
    return name


def _refuse_beside(option: str, others: Mapping[str, object]) -> None:
    if given := [name for name, value in others.items() if value is not None]:
        raise ValueError(f"{option} cannot be combined with {' or '.join(given)}")
