"""The timeline in a VTune database: threads, ITT tasks and frames, and pauses."""

from __future__ import annotations

import re

import numpy as np

from itttrace.sources.vtune.database import EPOCH_NS, TICKS, Database, lookup
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Kind, Label, SpanTable

BUILT_IN_DOMAINS = {"%TBB": "tbb", "%OpenMP": "OpenMP", "%DirectX": "DirectX", "%User": ""}
# Frames, which OpenMP's parallel regions are too. VTune keeps their domain and process, but no name or thread.
FRAME_TABLES = {"frame_data": "dd_frame", "region_data": "dd_region"}


def read(trace: Trace, database: Database) -> None:
    _read_threads(trace, database)
    parts = [_tasks(trace, database), *(_frames(trace, database, *tables) for tables in FRAME_TABLES.items())]
    pid, tid, label, start, end = (np.concatenate(column) for column in zip(*parts, strict=True))
    truncated = end < start
    end[truncated] = np.maximum(database.end, start[truncated])
    trace.source = SpanTable(pid, tid, label, database.time(start), database.time(end), truncated)
    trace.run.span_count = len(label)
    if database.end:
        trace.run.start_unix_ns = database.origin // TICKS + EPOCH_NS
        trace.run.duration_ns = (database.end - database.origin) // TICKS
    _read_pauses(trace, database)


def owners(database: Database, keys: Ints, table: str) -> tuple[Ints, Ints]:
    """The pid and tid behind rowids of dd_thread, or of dd_band, which is a row of the timeline. 0 is unknown."""
    link = database.column(table, "dd_thread", "k") if table == "dd_band" else "k.rowid"
    rows = database.rows(
        table,
        f"""SELECT k.rowid, IFNULL(p.pid, 0), IFNULL(t.thread_id, 0) FROM {table} k
            JOIN dd_thread t ON t.rowid = {link} LEFT JOIN dd_process p ON p.rowid = t.process""",
    )
    pids, tids = ({row[0]: row[column] for row in rows} for column in (1, 2))
    return lookup(pids, keys, 0), lookup(tids, keys, 0)


def _read_threads(trace: Trace, database: Database) -> None:
    process_name = database.column("dd_process", "name", "p")
    query = f"""SELECT p.pid, IFNULL({process_name}, ''), t.thread_id, IFNULL(t.name, '') FROM dd_thread t
               JOIN dd_process p ON p.rowid = t.process
               WHERE p.pid IS NOT NULL AND t.thread_id IS NOT NULL ORDER BY p.rowid, t.rowid"""
    for pid, process, tid, thread in database.rows("dd_thread", query):
        trace.processes[pid] = str(process)
        trace.threads[pid, tid] = re.sub(r" \((TID: \d+|0x[0-9a-f]+)\)$", "", thread)
    # With hardware sampling, VTune's own launchers come first.
    trace.run.pid = next((pid for pid, name in trace.processes.items() if not name.startswith("amplxe")), None)


def _tasks(trace: Trace, database: Database) -> tuple[Ints, ...]:
    # Names and threads are joined afterwards, to small tables: through SQL they would cost more than all the rest.
    start, end, types, bands = database.columns(
        "task_data",
        4,
        """SELECT d.start_tsc, IFNULL(d.end_tsc, -1), IFNULL(t.type, -1), IFNULL(d.__bucket_idx, -1)
           FROM task_data d LEFT JOIN dd_task t ON t.rowid = d.attr WHERE d.start_tsc IS NOT NULL""",
    )
    query = "SELECT t.rowid, d.name, t.name FROM dd_task_type t LEFT JOIN dd_domain d ON d.rowid = t.domain"
    known = {key: _label(domain, name, Kind.TASK) for key, domain, name in database.rows("task_data", query)}
    return *owners(database, bands, "dd_band"), _intern(trace, known, types), start, end


def _frames(trace: Trace, database: Database, table: str, details: str) -> tuple[Ints, ...]:
    start, end, domains, pid = database.columns(
        table,
        4,
        f"""SELECT d.start_tsc, IFNULL(d.end_tsc, -1), IFNULL(f.domain, -1), IFNULL(p.pid, {int(trace.run.pid or 0)})
            FROM {table} d LEFT JOIN {details} f ON f.rowid = d.attr
            LEFT JOIN dd_process p ON p.rowid = {database.column(details, "process", "f")}""",
    )
    known = {
        key: _label(name, name, Kind.FRAME) for key, name in database.rows(table, "SELECT rowid, name FROM dd_domain")
    }
    return pid, np.zeros_like(pid), _intern(trace, known, domains), start, end


def _label(domain: object, name: object, kind: Kind) -> Label:
    domain = str(domain or "")
    return Label(BUILT_IN_DOMAINS.get(domain, domain), "[Unknown]" if name is None else str(name), kind)


def _intern(trace: Trace, known: dict[int, Label], keys: Ints) -> Ints:
    """Rows of trace.labels for a column of rowids."""
    rows = {label: row for row, label in enumerate(trace.labels)}
    unknown = _label("", None, Kind.TASK)
    mapping = {key: rows.setdefault(known.get(key, unknown), len(rows)) for key in np.unique(keys).tolist()}
    trace.labels[:] = rows
    return lookup(mapping, keys)


def _read_pauses(trace: Trace, database: Database) -> None:
    query = "SELECT start_tsc, end_tsc FROM dd_paused_range ORDER BY start_tsc"
    ranges = database.time(database.columns("dd_paused_range", 2, query)).clip(0, trace.run.duration_ns)
    for start, end in ranges.T.tolist():
        if trace.paused and start <= trace.paused[-1][1]:  # each process has ranges of its own, so they overlap
            trace.paused[-1] = (trace.paused[-1][0], max(end, trace.paused[-1][1]))
        elif end > start:
            trace.paused.append((start, end))
