"""Times SmolVM: smolvm_guest.py QEMU ACCELERATOR KERNEL INITRAMFS.

SmolVM dials its guest's private address, so this must run in a network namespace of its own.
"""

# mypy: disable-error-code="import-not-found,import-untyped"

import os
import shlex
import sys
import tempfile
from pathlib import Path

from smolvm import SmolVM, VMConfig
from vm_timings import serve_vm_timings


def main() -> None:
    qemu, accelerator, kernel, initramfs = sys.argv[1:]
    if accelerator == "tcg":
        force_emulation(qemu)
    # SmolVM wants a disk, though this guest lives in its initramfs.
    disk = Path("unused.ext4").absolute()
    disk.write_bytes(bytes(1 << 20))
    folder = Path(tempfile.mkdtemp(dir=".")).absolute()

    def make() -> object:
        config = VMConfig(
            vcpu_count=1,
            memory=512,
            kernel_path=Path(kernel),
            initrd_path=Path(initramfs),
            rootfs_path=disk,
            boot_args="console=ttyS0 quiet panic=-1 no_timer_check mitigations=off",
            backend="qemu",
            qemu_machine="q35",
            comm_channel="ssh",
            ssh_capable=True,
        )
        return SmolVM(config, data_dir=folder, socket_dir=folder, ssh_key_path=f"{initramfs}.key")

    serve_vm_timings(make, {})


def force_emulation(qemu: str) -> None:
    """SmolVM always asks for KVM. QEMU obeys the last of each option, so a wrapper adds ours."""
    wrapper = Path("wrapper/qemu-system-x86_64").absolute()
    wrapper.parent.mkdir(exist_ok=True)
    options = "-machine accel=tcg -cpu Nehalem"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(qemu)} "$@" {options}\n')
    wrapper.chmod(0o755)
    os.environ["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"


main()
