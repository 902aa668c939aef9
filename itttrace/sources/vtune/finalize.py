"""Having VTune build the database of a result that lacks one."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from itttrace import vtune_tool
from itttrace.errors import Error
from itttrace.names import for_shell
from itttrace.sources.vtune.paths import DATABASE


def command(result: Path) -> str:
    """For the user to run."""
    return f"`vtune -finalize -r {for_shell(str(result))}`"


@contextmanager
def finalized_copy(result: Path) -> Iterator[Path]:
    """The database of a temporary copy, since finalizing rewrites a result."""
    problem = (
        f"{result} is a VTune result that is not finalized "
        f"(its database {DATABASE} is missing or empty)"
    )
    vtune = vtune_tool.find()
    if not vtune:
        raise Error(f"{problem}: run {command(result)} where VTune is installed")
    with tempfile.TemporaryDirectory(prefix="itttrace-") as scratch:
        copy = Path(scratch, result.resolve().name)
        _copy_writable(result, copy)
        done = subprocess.run(
            [vtune, "-finalize", "-result-dir", copy],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if not (copy / DATABASE).is_file():
            reason = vtune_tool.failure(done.stderr + done.stdout)
            reason = reason or f"VTune ended with status {done.returncode}"
            raise Error(f"{problem}, and {command(result)} failed on a copy. {reason}")
        yield copy / DATABASE


def _copy_writable(result: Path, copy: Path) -> None:
    shutil.copytree(result, copy, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
    for folder in filter(Path.is_dir, [copy, *copy.rglob("*")]):
        folder.chmod(0o700)  # the original may be read-only
