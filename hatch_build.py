"""Compiles the collector into the package, when hatchling builds a wheel or an editable install.

ITTTRACE_TARGET names another platform to build for, from TARGETS, or "any" for no collector.
ITTTRACE_WERROR=1 makes the compiler's warnings errors.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NATIVE = Path(__file__).parent / "native"
ZIG = "ziglang==0.17.*"  # a C compiler for every target, as a wheel
NO_COLLECTOR = "any"
TARGETS = {  # a wheel's platform tag: Zig's name for it
    "win_amd64": "x86_64-windows-gnu",
    "manylinux_2_17_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux_2_17_aarch64": "aarch64-linux-gnu.2.17",
}
ZIG_FOR_LINUX = {
    "linux_x86_64": "manylinux_2_17_x86_64",
    "linux_aarch64": "manylinux_2_17_aarch64",
}

FLAGS = ["-std=gnu11", "-O2", "-shared", "-fvisibility=hidden", "-Wall", "-Wextra", "-Wshadow"]
# Handles and thread destructors outlive the client that loaded us, so dlclose must not unmap us.
LINUX_FLAGS = ["-fPIC", "-pthread", "-Wl,-z,nodelete"]


def own_compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def target() -> str:
    """The wheel's platform tag. Zig builds those in TARGETS, and this machine's compiler others."""
    if asked := os.environ.get("ITTTRACE_TARGET"):
        if asked not in (*TARGETS, NO_COLLECTOR):
            known = ", ".join((*TARGETS, NO_COLLECTOR))
            raise ValueError(f"ITTTRACE_TARGET is {asked!r}, but must be one of: {known}")
        return asked
    here = sysconfig.get_platform().replace("-", "_")
    if here in TARGETS:
        return here
    if not here.startswith("linux") or sys.maxsize < 2**32:
        return NO_COLLECTOR
    if shutil.which(own_compiler()[0]):
        return here
    return ZIG_FOR_LINUX.get(here, NO_COLLECTOR)


def compile_collector(platform: str, folder: Path) -> Path:
    if platform in TARGETS:
        command = [sys.executable, "-m", "ziglang", "cc", "-target", TARGETS[platform], "-s"]
    else:
        command = own_compiler()
    command += FLAGS
    if os.environ.get("ITTTRACE_WERROR") == "1":
        command.append("-Werror")

    if platform.startswith("win"):
        library = folder / "libitttrace.dll"
        command += _sources(without="_linux")
    else:
        library = folder / "libitttrace.so"
        command += [*_sources(without="_windows"), *LINUX_FLAGS]
    subprocess.run([*command, "-o", library], check=True)
    return library


def _sources(without: str) -> list[str]:
    """A file that serves one system only has that at the end of its name."""
    return [str(path) for path in sorted(NATIVE.glob("*.c")) if not path.stem.endswith(without)]


class Collector(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [ZIG] if target() in TARGETS else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        platform = target()
        # The collector does not use Python's API, so one wheel serves every Python 3.
        build_data["tag"] = f"py3-none-{platform}"
        if platform == NO_COLLECTOR:
            self.app.display_warning("Building without the collector: `itttrace run` will not work")
            return
        build_data["pure_python"] = False
        library = compile_collector(platform, Path(self.scratch.name))
        if version == "editable":
            in_place = Path(self.root, "itttrace", library.name)
            in_place.unlink(missing_ok=True)  # a running program may have it mapped
            shutil.copy(library, in_place)
        else:
            build_data["force_include"][str(library)] = f"itttrace/{library.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
