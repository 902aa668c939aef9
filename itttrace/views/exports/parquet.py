"""A run as part of a data set of many: its identity, and its tables."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.errors import Unavailable
from itttrace.tables import TABLES
from itttrace.tables.spans import SpanChunks as SpanChunks
from itttrace.tables.spans import every_span
from itttrace.trace import Run

ID_DIGITS = 12
BLOCK_BYTES = 1 << 20
MOST_CORE_DIGITS = 8  # other tools' inputs give the cores as text, which may be anything


@dataclass(frozen=True)
class RunData:
    """A table is made only when it is asked for, and may raise Unavailable."""

    id: str
    host: str | None
    spans: Callable[[], SpanChunks]
    table: Callable[[str], pd.DataFrame]  # any other, by its name; `runs` has the circumstances


def run_data(analysis: Analysis) -> RunData:
    run = analysis.trace.run
    return RunData(
        id=_run_id(run),
        host=run.machine.get("host"),
        spans=partial(_spans, analysis),
        table=partial(_table, analysis),
    )


def _run_id(run: Run) -> str:
    """The same wherever a result is copied to, so that exporting it again replaces its files."""
    digest = hashlib.sha256(ascii([run.machine.get("host"), run.start_unix_ns, run.pid]).encode())
    if start := _start(run):
        return f"{start:%Y%m%dT%H%M%SZ}-{digest.hexdigest()[:ID_DIGITS]}"
    if run.path.is_dir():
        digest.update(bytes(run.path.resolve()))
    else:  # a report or a log: only its content tells it from others
        with run.path.open("rb") as file:
            while block := file.read(BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()[:ID_DIGITS]


def _spans(analysis: Analysis) -> SpanChunks:
    trace = analysis.trace
    if not trace.labels and not analysis.device_tracks:
        raise Unavailable(
            f"this {trace.run.source} has no spans: choose another table, or export to a folder"
        )
    return every_span(analysis)


def _table(analysis: Analysis, name: str) -> pd.DataFrame:
    if name == "runs":
        return _circumstances(analysis.trace.run)
    return TABLES.build(name, analysis).frame


def _circumstances(run: Run) -> pd.DataFrame:
    row = {
        **run.machine,
        **run.versions,
        "cores": _cores(run),
        "start": _start(run),
        "command": shlex.join(run.command),
        "source": run.source,
        "duration_ns": run.duration_ns,
        "exit_status": run.exit_status,
        "detail": run.detail,
    }
    return pd.DataFrame([row], dtype=object)


def _cores(run: Run) -> int | None:
    cores = run.machine.get("cores", "")
    if cores.isdecimal() and len(cores) <= MOST_CORE_DIGITS:
        return int(cores)
    return None


def _start(run: Run) -> datetime | None:
    if run.start_unix_ns is None:
        return None
    return datetime.fromtimestamp(run.start_unix_ns / 1e9, timezone.utc)
