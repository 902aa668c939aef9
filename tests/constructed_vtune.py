"""Constructed VTune results. Tables and columns are those of real ones, but no VTune wrote them.

Rowids start at a different number in each table and run backwards, so a query that skips a join
finds nothing.
"""

import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from itttrace import vocabulary

ORIGIN = 5_400_000_000_000_000_003  # in ticks, too many for a float to hold
TICKS_PER_NS = 10
DESCRIPTOR = "<root><rdmgr><product>constructed</product></rdmgr></root>"

SCHEMA = {
    "dd_process": "name, pid",
    "dd_thread": "thread_id, process, name",
    "dd_band": "dd_thread",
    "dd_domain": "name",
    "dd_task_type": "name, domain",
    "dd_task": "type INTEGER",
    "dd_module_file": "bin_name",
    "dd_module_segment": "mod_file, jit_file",
    "dd_function": "name",
    "dd_function_instance": "function",
    "dd_function_range": "func_inst",
    "dd_code_location": "func_range, mod_seg",
    "dd_callsite": "code_loc, parent, bottom_user_cs",
    "dd_sample": "callsite, event_type",
    "global_elapsed_time_data": "start_tsc, end_tsc",
}
# VTune makes these only where it has rows for them.
TIMELINES = {
    "task_data": "start_tsc, end_tsc, count, attr, __bucket_idx",
    "cpu_data": "start_tsc, end_tsc, duration, count, attr, __bucket_idx",
    "dd_paused_range": "start_tsc, end_tsc",
}


def ticks(ns):
    return None if ns is None else ORIGIN + TICKS_PER_NS * int(ns)


def write(result, tasks=(), samples=(), pauses=(), duration_ns=10**9):
    """Tasks are (pid, tid, domain, name, start_ns, end_ns), and pauses (start_ns, end_ns).

    Samples are (pid, tid, start_ns, end_ns, stack). A stack is "module!function" for each frame,
    root first.
    """
    (result / "sqlite-db").mkdir(parents=True)
    (result / f"{result.name}.vtune").write_text(DESCRIPTOR)
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as database, database:
        writer = _Writer(database)
        writer.rowid("global_elapsed_time_data", ticks(0), ticks(duration_ns))
        writer.timeline("task_data", [writer.task(*task) for task in tasks])
        writer.timeline("cpu_data", [writer.sample(*sample) for sample in samples])
        writer.timeline("dd_paused_range", [(ticks(start), ticks(end)) for start, end in pauses])
        database.execute("UPDATE dd_callsite SET bottom_user_cs = rowid")
    return result


class _Writer:
    def __init__(self, database):
        self.database = database
        self.first_rowids = {table: number * 10**7 for number, table in enumerate(SCHEMA, 1)}
        self.rowids = {}
        for table, columns in SCHEMA.items():
            database.execute(f"CREATE TABLE {table}({columns})")

    def rowid(self, table, *values):
        """Of the row with these values, which is added if it is new."""
        if (table, values) not in self.rowids:
            rowid = self.first_rowids[table] - len(self.rowids)
            self.rowids[table, values] = rowid
            names = SCHEMA[table].replace(" INTEGER", "")
            insert = f"INSERT INTO {table}(rowid, {names}) VALUES (?, {_placeholders(names)})"
            self.database.execute(insert, (rowid, *values))
        return self.rowids[table, values]

    def timeline(self, table, rows):
        if not rows:
            return
        columns = TIMELINES[table]
        self.database.execute(f"CREATE TABLE {table}({columns})")
        self.database.executemany(f"INSERT INTO {table} VALUES ({_placeholders(columns)})", rows)
        self.database.execute(f"CREATE INDEX idx_{table}_start_tsc_ASC ON {table}(start_tsc)")

    def task(self, pid, tid, domain, name, start_ns, end_ns):
        task_type = self.rowid("dd_task_type", name, self.rowid("dd_domain", domain))
        task = self.rowid("dd_task", task_type)
        return ticks(start_ns), ticks(end_ns), 1, task, self.band(pid, tid)

    def sample(self, pid, tid, start_ns, end_ns, stack):
        site = -1
        for frame in stack:
            site = self.rowid("dd_callsite", self.code_location(frame), site, None)
        sample = self.rowid("dd_sample", site, None)
        duration = TICKS_PER_NS * (end_ns - start_ns)
        return ticks(start_ns), ticks(end_ns), duration, 1, sample, self.band(pid, tid)

    def band(self, pid, tid):
        process = self.rowid("dd_process", "python", pid)
        thread = self.rowid("dd_thread", tid, process, f"python (TID: {tid})")
        return self.rowid("dd_band", thread)

    def code_location(self, frame):
        module, _, function = frame.partition("!")
        instance = self.rowid("dd_function_instance", self.rowid("dd_function", function))
        function_range = self.rowid("dd_function_range", instance)
        segment = self.rowid("dd_module_segment", self.rowid("dd_module_file", module), None)
        return self.rowid("dd_code_location", function_range, segment)


def _placeholders(columns):
    return ", ".join("?" for _ in columns.split(","))


def tasks_of(trace):
    """The spans of a built-in collector's result as VTune has them: a layer is two tasks again."""
    for spans in trace.spans():
        rows = zip(spans.label.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True)
        for number, start, end in rows:
            label = trace.labels[number]
            if label.outer:
                yield spans.pid, spans.tid, vocabulary.LAYER_TYPE_DOMAIN, label.outer, start, end
            yield spans.pid, spans.tid, label.domain, label.name, start, end


def install_stand_in(folder):
    """Put the stand-in `vtune` in a folder, and give its path."""
    program = Path(__file__).parent / "programs" / "stand_in_vtune.py"
    command = shlex.join([sys.executable, "-E", str(program)])
    folder.mkdir(parents=True, exist_ok=True)
    vtune = folder / "vtune"
    vtune.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    vtune.chmod(0o755)
    return vtune
