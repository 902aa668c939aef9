"""One reader for each kind of input. Each has `recognises(path) -> bool` and `read(path) -> Trace`."""

from __future__ import annotations

import importlib
from os import PathLike
from pathlib import Path

from itttrace import layout
from itttrace.errors import Error
from itttrace.trace import Trace

READERS = ("directory", "vtune", "chrome", "benchmark_app", "power", "vtune_report")  # asked in this order


def read(given: str | PathLike[str] | None) -> Trace:
    path = latest() if given is None else Path(given)
    try:
        if not path.exists():
            raise Error(f"{path} does not exist")
        if path.is_file() and not path.stat().st_size:
            raise Error(f"{path} is empty")
        if path.is_file() or path.is_dir():
            for name in READERS:
                reader = importlib.import_module(f"{__name__}.{name}")
                if reader.recognises(path):
                    trace: Trace = reader.read(path)
                    return trace
    except OSError as error:
        raise Error(f"cannot read {error.filename or path}: {error.strerror or error}") from None
    raise Error(
        f"{path} is not a result: give a directory written by `itttrace run` or VTune, a VTune report, "
        "a Chrome trace, a benchmark_app report or a power log"
    )


def latest() -> Path:
    """The newest run under the current folder, whether or not -o named it."""
    from itttrace.sources.manifest import started

    runs = [path.parent for folder in (".", layout.RESULTS) for path in Path(folder).glob(f"*/{layout.MANIFEST}")]
    dated = [(time, run) for run in runs if (time := started(run)) is not None]
    if not dated:
        raise Error("no run in this folder: name a RESULT, or make one with `itttrace run SCRIPT.py`")
    return max(dated)[1]
