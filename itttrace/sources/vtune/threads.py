"""The processes and threads in a VTune database."""

from __future__ import annotations

import re
from typing import NamedTuple

from itttrace.sources.vtune.database import Database, lookup
from itttrace.trace import Trace
from itttrace.trace.spans import Ints

ID_SUFFIX = re.compile(r" \((TID: \d+|0x[0-9a-f]+)\)$")


class Owners(NamedTuple):
    """0 is unknown."""

    pid: Ints
    tid: Ints


def read(trace: Trace, database: Database) -> None:
    process_name = database.optional("dd_process", "name", alias="p")
    threads = database.rows(
        "dd_thread",
        ["p.pid", f"IFNULL({process_name}, '')", "d.thread_id", "IFNULL(d.name, '')"],
        """JOIN dd_process p ON p.rowid = d.process
           WHERE p.pid IS NOT NULL AND d.thread_id IS NOT NULL
           ORDER BY p.rowid, d.rowid""",
    )
    for pid, process, tid, thread in threads:
        trace.processes[pid] = str(process)
        trace.threads[pid, tid] = ID_SUFFIX.sub("", thread)
    # With hardware sampling, VTune's own launchers come first.
    programs = (pid for pid, name in trace.processes.items() if not name.startswith("amplxe"))
    trace.run.pid = next(programs, None)


def of_bands(database: Database, bands: Ints) -> Owners:
    """For rowids of dd_band, which is a row of the timeline."""
    thread = database.optional("dd_band", "dd_thread", alias="d")
    return _owners(database, "dd_band", thread, bands)


def of_threads(database: Database, threads: Ints) -> Owners:
    """For rowids of dd_thread."""
    return _owners(database, "dd_thread", "d.rowid", threads)


def _owners(database: Database, table: str, thread: str, keys: Ints) -> Owners:
    rows = database.rows(
        table,
        ["d.rowid", "IFNULL(p.pid, 0)", "IFNULL(t.thread_id, 0)"],
        f"""JOIN dd_thread t ON t.rowid = {thread}
            LEFT JOIN dd_process p ON p.rowid = t.process""",
    )
    pids = {key: pid for key, pid, _ in rows}
    tids = {key: tid for key, _, tid in rows}
    return Owners(lookup(pids, keys, default=0), lookup(tids, keys, default=0))
