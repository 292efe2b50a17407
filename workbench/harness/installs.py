"""Pinned packages, each installed on demand into a cache folder of its own.

Two versions of one library can then be measured in one run, and the user's environment is never
changed. Dependencies are not installed: a second numpy on the path would shadow ours.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError

_INSTALL_TIMEOUT_S = 600


@dataclass(frozen=True)
class Package:
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


def provide(package: Package) -> Path | None:
    """The folder to put first on the path, or None if the environment has this very version."""
    if _version_in_environment(package.name) == package.version:
        return None
    abi = sysconfig.get_config_var("SOABI")
    folder = cache_folder("packages") / f"{package.name}-{package.version}-{abi}"
    if not folder.is_dir():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():  # else another process was installing it
                    _install(package, folder)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise WorkbenchError(f"Cannot install {package} into {folder}: {error}") from error
    return folder


def environment_with(packages: Iterable[Package]) -> dict[str, str]:
    """This process's environment, changed so that `sys.executable` imports these packages."""
    folders = [str(folder) for folder in map(provide, packages) if folder]
    ours = str(Path(__file__).parents[2])
    if ours not in {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}:
        folders.append(ours)  # a checkout, which may not be installed
    inherited = os.environ.get("PYTHONPATH")
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [*folders, inherited]))}


def _version_in_environment(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _install(package: Package, folder: Path) -> None:
    """The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        target = Path(scratch) / "target"
        options = ["--quiet", "--no-input", "--no-deps", "--only-binary=:all:", "--retries=2"]
        result = subprocess.run(
            [sys.executable, "-m", "pip", "install", *options, f"--target={target}", str(package)],
            # Constraints describe the environment, from which this version is meant to differ.
            env={**os.environ, "PIP_CONSTRAINT": os.devnull, "PIP_USER": "0"},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_INSTALL_TIMEOUT_S,
            check=False,
        )
        if result.returncode:
            lines = result.stderr.strip().splitlines()
            errors = [line for line in lines if line.startswith("ERROR")] or lines or ["no message"]
            raise WorkbenchError(f"pip could not install {package}: {errors[-1]}")
        target.rename(folder)
