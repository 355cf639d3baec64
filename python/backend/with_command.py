"""maturin's build backend, with the `rigline` command added to the wheel.

maturin packs a module or a program, but not both, and an entry point would put Python's start-up
before every command. The setting `profile=dev` builds without optimisation.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import maturin  # type: ignore[import-not-found,import-untyped,unused-ignore]

Settings = Mapping[str, str] | None

# As in pyproject.toml.
DATA = Path("target/build-this-wheel-with-pip")

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_wheel, wheel_directory, config_settings)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return _build(maturin.build_editable, wheel_directory, config_settings)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _scripts_folder():
        return str(maturin.build_sdist(sdist_directory, config_settings))


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    with _scripts_folder():
        return str(maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings))


def _build(pack: Callable[[str, Settings], str], folder: str, settings: Settings) -> str:
    profile = (settings or {}).get("profile", "release")
    with _scripts_folder() as scripts:
        shutil.copy(_build_command(profile), scripts)
        # With no tag named, the wheel gets the oldest manylinux that it runs on.
        return pack(folder, {"build-args": f"--locked --profile {profile} --compatibility"})


def _build_command(profile: str) -> str:
    # Naming both packages gives their dependencies the same features, so each is compiled once.
    packages = ["--package", "rigline", "--package", "rigline-python", "--bin", "rigline"]
    options = ["--locked", "--profile", profile, "--message-format", "json-render-diagnostics"]
    built = subprocess.check_output(["cargo", "build", *packages, *options])
    programs: Iterator[str] = (json.loads(line).get("executable") for line in built.splitlines())
    return next(filter(None, programs))


@contextmanager
def _scripts_folder() -> Iterator[Path]:
    scripts = DATA / "scripts"
    scripts.mkdir(parents=True, exist_ok=True)
    try:
        yield scripts
    finally:
        shutil.rmtree(DATA)
