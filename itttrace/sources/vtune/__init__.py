"""A VTune result directory, read without VTune and without changing it."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from itttrace import layout, vtune_tool
from itttrace.errors import Error
from itttrace.sources import facts as probe_facts
from itttrace.sources.vtune import circumstances, samples, tasks
from itttrace.sources.vtune.database import SQLITE, opened
from itttrace.trace import Run, Trace
from itttrace.units import duration

DATABASE = Path("sqlite-db", "dicer.db")


def recognises(path: Path) -> bool:
    return bool(_results(path))


def read(path: Path, facts: Sequence[Path] = ()) -> Trace:
    """`facts` are folders to search for the probe's facts, before the usual ones."""
    result, *others = _results(path) or [path]
    if others:
        raise Error(f"{path} holds {len(others) + 1} VTune results: name one, such as {result}")
    trace = Trace(Run(result, "VTune result"))
    database = result if result.is_file() else result / DATABASE
    if database.is_file() and database.stat().st_size:
        _fill(trace, database)
    else:
        with tempfile.TemporaryDirectory(prefix="itttrace-") as scratch:
            _fill(trace, _finalized(result, Path(scratch, result.resolve().name)))
        trace.notices.append(f"A copy of this result was finalized. To do that once and for all: {_finalize(result)}.")
    if paused := sum(end - start for start, end in trace.paused):
        trace.notices.append(f"Collection was paused for {duration(paused)}.")
    if trace.profile.samples is None:
        trace.notices.append(f"No sampled functions: {trace.profile.missing}.")
    circumstances.describe(trace, result)
    beside = [result / layout.FACTS, result.resolve().parent / layout.FACTS]
    probe_facts.attach(trace, [*facts, *beside, vtune_tool.wrapped_facts()])
    return trace


def _fill(trace: Trace, path: Path) -> None:
    with opened(path) as database:
        tasks.read(trace, database)
        samples.read(trace, database)


def _results(path: Path) -> list[Path]:
    """The results that a path stands for: itself, the one that it is part of, or those directly inside it."""
    if path.is_dir():
        if path.name == DATABASE.parent.name:
            return [path.parent]
        return [path] if _is_result(path) else sorted(filter(_is_result, path.iterdir()))
    if path.suffix in circumstances.SUFFIXES:
        return [path.parent]
    if path.resolve().parts[-2:] == DATABASE.parts:
        return [path.resolve().parents[1]]
    if path.is_file():
        with path.open("rb") as file:
            return [path] if file.read(len(SQLITE)) == SQLITE else []
    return []


def _is_result(folder: Path) -> bool:
    try:
        return (folder / DATABASE).exists() or circumstances.descriptor(folder) is not None
    except OSError:  # a neighbour that we may not enter
        return False


def _finalize(result: Path) -> str:
    return f"`vtune -finalize -r {shlex.quote(str(result))}`"


def _finalized(result: Path, copy: Path) -> Path:
    """The database of a copy that VTune has finalized: finalizing rewrites a result."""
    lacking = f"{result} is a VTune result that is not finalized (its database {DATABASE} is missing or empty)"
    if not (vtune := vtune_tool.find()):
        raise Error(f"{lacking}: run {_finalize(result)} where VTune is installed")
    shutil.copytree(result, copy, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
    for folder in filter(Path.is_dir, [copy, *copy.rglob("*")]):
        folder.chmod(0o700)  # the original may be read-only
    done = subprocess.run(
        [vtune, "-finalize", "-result-dir", copy], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if not (copy / DATABASE).is_file():
        reason = vtune_tool.failure(done.stderr + done.stdout) or f"VTune ended with status {done.returncode}"
        raise Error(f"{lacking}, and {_finalize(result)} failed on a copy. {reason}")
    return copy / DATABASE
