"""One reader for each kind of input. To add one, write a `Reader` and name it in `READERS`."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

from itttrace import layout
from itttrace.errors import Error
from itttrace.sources import secrets
from itttrace.trace import Trace

# Modules of this package, asked in this order. Each is imported only when its turn comes.
READERS = (
    "directory",
    "vtune",
    "chrome",
    "benchmark_app",
    "power",
    "vtune_report",
    "benchmark_log",
)

ANY_INPUT = (
    "give a directory written by `itttrace run` or VTune, "
    "a VTune report, a Chrome trace, a benchmark_app report or a power log"
)


class Reader(Protocol):
    """What the module of a reader defines."""

    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Trace: ...


@runtime_checkable
class Explainer(Protocol):
    """What a reader may define as well, for a file that no reader recognises."""

    def near_miss(self, path: Path) -> str | None:
        """What the file seems to be and what it lacks, as in "it has a column of time, but…"."""


def read(given: str | PathLike[str] | None) -> Trace:
    """Any input, or the latest run if none is given."""
    path = latest() if given is None else Path(given)
    try:
        trace = _reader_of(path).read(path)
    except OSError as error:
        culprit = error.filename or path
        raise Error(f"cannot read {culprit}: {error.strerror or error}") from None
    secrets.mask(trace)
    return trace


def latest() -> Path:
    """The newest run under the current folder, whether or not -o named it."""
    from itttrace.sources.manifest import started

    runs = []
    for folder in (".", layout.RESULTS):
        for manifest in Path(folder).glob(f"*/{layout.MANIFEST}"):
            start = started(manifest.parent)
            if start is not None:
                runs.append((start, manifest.parent))
    if not runs:
        raise Error(
            "no run in this folder: name a RESULT, or make one with `itttrace run SCRIPT.py`"
        )
    _, newest = max(runs)
    return newest


def _reader_of(path: Path) -> Reader:
    if not path.exists():
        raise Error(f"{path} does not exist")
    if path.is_file() and not path.stat().st_size:
        raise Error(f"{path} is empty")
    if not path.is_file() and not path.is_dir():  # reading it could block
        raise Error(f"{path} is not a result: it is a pipe or a device. Save its output as a file")
    for reader in _readers():
        if reader.recognises(path):
            return reader
    raise Error(f"{path} is not a result: {_near_miss(path) or ANY_INPUT}")


def _near_miss(path: Path) -> str | None:
    from itttrace.sources import lookalikes

    cause = lookalikes.describe(path)
    for reader in _readers():
        if cause is None and isinstance(reader, Explainer):
            cause = reader.near_miss(path)
    return cause


def _readers() -> Iterator[Reader]:
    for name in READERS:
        yield importlib.import_module(f"{__name__}.{name}")
