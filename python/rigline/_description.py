"""Turns SmolVM's options and BOOT's keys into one list of keys."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

from rigline._arguments import StrPath, as_pairs
from rigline._errors import UnsupportedOptionError
from rigline._models import InternetSettings, VMConfig

# What a root or a container has free.
_FREE_DISK_MIB = 8192


class BootKeys(TypedDict, total=False):
    """The keys of the step language's BOOT, besides `image` and `memory`."""

    rootfs: StrPath
    container: StrPath
    entrypoint: str | Literal[False]
    cdrom: StrPath | Sequence[StrPath]
    floppy: StrPath
    kernel: StrPath
    initrd: StrPath
    append: str
    cpus: int
    firmware: Literal["bios", "uefi"]
    agent: bool | str
    display: bool
    net: Literal["off", "closed", "nat"]
    forward: str | int | Sequence[str | int]
    share: StrPath | Sequence[StrPath]
    setup: StrPath | Sequence[StrPath]


class Description:
    """A machine, as the native module reads it. A later key replaces or adds to an earlier one."""

    def __init__(
        self, folder: StrPath, variables: Mapping[str, object] | None, data_dir: StrPath | None
    ) -> None:
        self.keys: list[tuple[str, str]] = []
        self.folder = Path(folder).absolute()
        self.variables = as_pairs(variables)
        self.allowed_cidrs: list[str] | None = None
        self.data_dir = None if data_dir is None else Path(data_dir).expanduser().absolute()
        if self.data_dir:
            self.data_dir.mkdir(parents=True, exist_ok=True)

    def add(self, **keys: object) -> None:
        for key, given in keys.items():
            for value in given if isinstance(given, list | tuple) else [given]:
                if value is not None:
                    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
                    self.keys.append((key, text))

    def add_boot_keys(self, keys: Mapping[str, object]) -> None:
        for key in keys.keys() - BootKeys.__annotations__.keys():
            import difflib

            known = [*BootKeys.__annotations__, "image", "memory", "mounts", "name"]
            guess = "".join(
                f"; did you mean {it!r}?" for it in difflib.get_close_matches(key, known, 1)
            )
            raise TypeError(f"VM() got an unexpected keyword argument {key!r}{guess}")
        if keys.get("net") is not None and any(key == "net" for key, _ in self.keys):
            raise ValueError("net cannot be combined with internet_settings")
        self.add(**keys)

    def add_config(self, config: VMConfig) -> None:
        root = config.rootfs_path
        self.add(cpus=config.vcpu_count, memory=config.memory)
        self.add(kernel=config.kernel_path, initrd=config.initrd_path)
        self.add(**{"image" if root and root.suffix == ".qcow2" else "rootfs": root})
        if config.kernel_path and not config.initrd_path:
            self.add(agent=True)
        if config.boot_args:
            # That is for Firecracker, and would hide every device here.
            self.add(append=" ".join(it for it in config.boot_args.split(" ") if it != "pci=off"))
        self.add_internet(config.internet_settings)

    def add_image(self, image: StrPath | None) -> None:
        if isinstance(image, str) and image.startswith("file://"):
            from urllib.parse import unquote, urlsplit

            image = unquote(urlsplit(image).path)
        elif isinstance(image, str) and "://" in image:
            instead = "download the image and pass its path, or pass container= for a registry"
            raise UnsupportedOptionError(f"image={image!r}", instead)
        self.add(image=image)

    def add_mounts(self, mounts: Sequence[StrPath], are_writable: bool) -> None:
        if isinstance(mounts, str):
            raise TypeError("mounts must be a list of 'HOST[:GUEST]'")
        for index, mount in enumerate(os.fspath(it) for it in mounts):
            host, colon, guest = mount.rpartition(":/")
            if not colon:
                host, guest = mount, "workspace" if len(mounts) == 1 else f"workspace-{index}"
            if guest.endswith((":ro", ":rw")):
                raise ValueError(f"the mount {mount!r} takes no mode; see writable_mounts")
            folder = self.folder / Path(host).expanduser()
            if not host or not folder.is_dir():
                raise ValueError(
                    f"the mount {mount!r} is not 'HOST[:/GUEST]' with a folder as HOST"
                )
            self.add(share=f"{folder}:/{guest}:{'rw' if are_writable else 'private'}")

    def add_internet(self, given: InternetSettings | Mapping[str, Any] | None) -> None:
        if given is None:
            return
        fields = given if isinstance(given, Mapping) else given.model_dump(exclude_unset=True)
        for name in fields.keys() - {"mode", "allowed_cidrs"}:
            raise UnsupportedOptionError(f"internet_settings[{name!r}]", "use allowed_cidrs")
        settings = InternetSettings(**fields)
        mode = settings.mode or ("restricted" if "allowed_cidrs" in fields else "open")
        if (mode == "restricted") != bool(settings.allowed_cidrs):
            raise ValueError("the mode 'restricted', and no other, needs one or more allowed_cidrs")
        self.add(net="off" if mode == "off" else "nat")
        self.allowed_cidrs = list(settings.allowed_cidrs) or None

    def require_disk(self, size_mib: int | None) -> None:
        has_built_root = any(key in ("rootfs", "container") for key, _ in self.keys)
        if size_mib is not None and not (has_built_root and size_mib <= _FREE_DISK_MIB):
            raise UnsupportedOptionError(
                f"disk_size={size_mib}",
                "the default guest keeps its files in memory, an image has its own size, and "
                f"rootfs= and container= have {_FREE_DISK_MIB} MiB free",
            )


def refuse_os(os: object) -> None:
    if os is not None:
        name = getattr(os, "value", os)
        instead = f"leave it out for the busybox guest, or pass container={name!r} or image="
        raise UnsupportedOptionError(f"os={name!r}", instead)


def check_backend(backend: str | None) -> None:
    if backend not in (None, "auto", "qemu"):
        raise UnsupportedOptionError(f"backend={backend!r}", "it runs every machine on QEMU")
