"""The ITT tasks and frames in a VTune database."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from itttrace.sources.vtune import threads
from itttrace.sources.vtune.database import Database, lookup
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Kind, Label, SpanTable

BUILT_IN_DOMAINS = {"%TBB": "tbb", "%OpenMP": "OpenMP", "%DirectX": "DirectX", "%User": ""}
UNKNOWN = Label("", "[Unknown]")

Numbering = dict[Label, int]  # the trace's labels so far


class _Columns(NamedTuple):
    pid: Ints
    tid: Ints
    label: Ints
    start: Ints  # in ticks
    end: Ints  # -1 if it never ended


def read(trace: Trace, database: Database, launched_pid: int) -> None:
    numbering: Numbering = {}
    tasks = _tasks(database, numbering)
    frames = _frames(database, numbering, "frame_data", "dd_frame", launched_pid)
    openmp_regions = _frames(database, numbering, "region_data", "dd_region", launched_pid)
    spans = _Columns(*map(np.concatenate, zip(tasks, frames, openmp_regions, strict=True)))

    truncated = spans.end < spans.start
    spans.end[truncated] = np.maximum(database.end_tick, spans.start[truncated])
    start_ns = database.time(spans.start)
    end_ns = database.time(spans.end)
    trace.source = SpanTable(spans.pid, spans.tid, spans.label, start_ns, end_ns, truncated)
    trace.labels = list(numbering)
    trace.run.span_count = len(spans.label)


def _tasks(database: Database, numbering: Numbering) -> _Columns:
    # Names and threads are joined afterwards: through SQL they would cost more than all the rest.
    start, end, types, bands = database.columns(
        "task_data",
        [
            "d.start_tsc",
            "IFNULL(d.end_tsc, -1)",
            "IFNULL(t.type, -1)",
            "IFNULL(d.__bucket_idx, -1)",
        ],
        "LEFT JOIN dd_task t ON t.rowid = d.attr WHERE d.start_tsc IS NOT NULL",
    )
    labels = _task_labels(database) if len(types) else {}  # without tasks, their tables may differ
    owners = threads.of_bands(database, bands)
    return _Columns(owners.pid, owners.tid, _number(numbering, labels, types), start, end)


def _task_labels(database: Database) -> dict[int, Label]:
    names = database.rows(
        "dd_task_type",
        ["d.rowid", "domain.name", "d.name"],
        "LEFT JOIN dd_domain domain ON domain.rowid = d.domain",
    )
    return {key: _label(domain, name, Kind.TASK) for key, domain, name in names}


def _frames(
    database: Database, numbering: Numbering, table: str, details: str, launched_pid: int
) -> _Columns:
    """VTune keeps the domain and process of a frame, but no name or thread."""
    process = database.optional(details, "process", alias="f")
    start, end, domains, pid = database.columns(
        table,
        [
            "d.start_tsc",
            "IFNULL(d.end_tsc, -1)",
            "IFNULL(f.domain, -1)",
            f"IFNULL(p.pid, {int(launched_pid)})",
        ],
        f"""LEFT JOIN {details} f ON f.rowid = d.attr
            LEFT JOIN dd_process p ON p.rowid = {process}""",
    )
    names = database.rows("dd_domain", ["rowid", "name"])
    labels = {key: _label(name, name, Kind.FRAME) for key, name in names}
    return _Columns(pid, np.zeros_like(pid), _number(numbering, labels, domains), start, end)


def _label(domain: object, name: object, kind: Kind) -> Label:
    domain = str(domain or "")
    if name is None:
        name = UNKNOWN.name
    return Label(BUILT_IN_DOMAINS.get(domain, domain), str(name), kind)


def _number(numbering: Numbering, labels: dict[int, Label], keys: Ints) -> Ints:
    """The trace's labels for a column of rowids. Only those in use are added to it."""
    numbers = {}
    for key in np.unique(keys).tolist():
        numbers[key] = numbering.setdefault(labels.get(key, UNKNOWN), len(numbering))
    return lookup(numbers, keys)
