"""The VMs and snapshots of this process, by their ids."""

import os
import threading
from dataclasses import dataclass
from weakref import WeakValueDictionary

from rigline import _native
from rigline._errors import (
    SnapshotAlreadyExistsError,
    SnapshotNotFoundError,
    VMAlreadyExistsError,
    VMNotFoundError,
)
from rigline._models import VMConfig


@dataclass
class Record:
    """What all the objects for one VM share. The VM ends when the last of them is collected."""

    vm_id: str
    vm: _native.Vm
    variables: dict[str, str]
    config: VMConfig | None


@dataclass
class Saved:
    vm_id: str
    snapshot: _native.Snapshot
    variables: dict[str, str]
    config: VMConfig | None


class Registry:
    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._vms: WeakValueDictionary[str, Record] = WeakValueDictionary()
        self._snapshots: dict[str, Saved] = {}
        self._lock = threading.RLock()

    def add_vm(self, record: Record) -> Record:
        with self._lock:
            if self._vms.setdefault(record.vm_id, record) is not record:
                raise VMAlreadyExistsError(record.vm_id)
        return record

    def find_vm(self, vm_id: str) -> Record | None:
        return self._vms.get(vm_id)

    def vm(self, vm_id: str) -> Record:
        if record := self.find_vm(vm_id):
            return record
        raise VMNotFoundError(vm_id)

    def remove_vm(self, record: Record) -> None:
        with self._lock:
            if self._vms.get(record.vm_id) is record:
                del self._vms[record.vm_id]

    def check_snapshot_is_new(self, snapshot_id: str) -> None:
        if snapshot_id in self._snapshots:
            raise SnapshotAlreadyExistsError(snapshot_id)

    def add_snapshot(self, snapshot_id: str, saved: Saved) -> None:
        with self._lock:
            self.check_snapshot_is_new(snapshot_id)
            self._snapshots[snapshot_id] = saved

    def snapshot(self, snapshot_id: str) -> Saved:
        if saved := self._snapshots.get(snapshot_id):
            return saved
        raise SnapshotNotFoundError(snapshot_id)

    def remove_snapshot(self, snapshot_id: str) -> None:
        if not self._snapshots.pop(snapshot_id, None):
            raise SnapshotNotFoundError(snapshot_id)


registry = Registry()
