"""Runs `true` in a SmolVM guest: smolvm_run.py QEMU ACCELERATOR KERNEL INITRAMFS.

SmolVM dials its guest's private address, so this must run in a network namespace of its own.
"""

# mypy: disable-error-code="import-not-found,import-untyped"

import os
import shlex
import sys
from pathlib import Path

from harness import serve_timings
from smolvm import SmolVM, VMConfig


def main() -> None:
    qemu, accelerator, kernel, initramfs = sys.argv[1:]
    if accelerator == "tcg":
        force_emulation(qemu)
    # SmolVM wants a disk, though this guest lives in its initramfs.
    disk = Path("unused.ext4").absolute()
    disk.write_bytes(bytes(1 << 20))
    config = VMConfig(
        vcpu_count=1,
        memory=256,
        kernel_path=Path(kernel),
        initrd_path=Path(initramfs),
        rootfs_path=disk,
        boot_args="console=ttyS0 quiet panic=-1 no_timer_check mitigations=off",
        backend="qemu",
        qemu_machine="q35",
        comm_channel="ssh",
        ssh_capable=True,
    )
    folder = Path("smolvm").absolute()
    folder.mkdir()
    key = f"{initramfs}.key"
    with SmolVM(config, data_dir=folder, socket_dir=folder, ssh_key_path=key) as guest:
        guest.wait_for_ssh(timeout=60)

        def run(_number: int) -> None:
            # The default would add a login shell, which rigline does not start either.
            if not guest.run("true", shell="raw").ok:
                raise RuntimeError("the command failed")

        run(0)
        serve_timings(run)


def force_emulation(qemu: str) -> None:
    """SmolVM always asks for KVM. QEMU obeys the last of each option, so a wrapper adds ours."""
    wrapper = Path("wrapper/qemu-system-x86_64").absolute()
    wrapper.parent.mkdir()
    options = "-machine accel=tcg -cpu Nehalem"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(qemu)} "$@" {options}\n')
    wrapper.chmod(0o755)
    os.environ["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"


main()
