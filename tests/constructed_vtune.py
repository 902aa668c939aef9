"""Constructed VTune results. Tables and columns are those of real ones, but no VTune wrote them.

Rowids start at a different number in each table and run backwards, so a query that skips a join finds nothing.
"""

import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from itttrace import vocabulary

ORIGIN = 5_400_000_000_000_000_003  # ticks of 0.1 ns, too many for a float to hold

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


def ticks(ns):
    return None if ns is None else ORIGIN + 10 * int(ns)


def write(result, tasks=(), samples=(), pauses=(), duration_ns=10**9):
    """Tasks are (pid, tid, domain, name, start_ns, end_ns), and pauses (start_ns, end_ns).

    Samples are (pid, tid, start_ns, end_ns, stack), and a stack is "module!function" for each frame, root first.
    """
    (result / "sqlite-db").mkdir(parents=True)
    (result / f"{result.name}.vtune").write_text("<root><rdmgr><product>constructed</product></rdmgr></root>")
    with closing(sqlite3.connect(result / "sqlite-db" / "dicer.db")) as database, database:
        for table, columns in SCHEMA.items():
            database.execute(f"CREATE TABLE {table}({columns})")
        first = {table: (number + 1) * 10**7 for number, table in enumerate(SCHEMA)}
        known = {}

        def row(table, *values):
            if (table, values) not in known:
                known[table, values] = first[table] - len(known)
                marks = ", ".join("?" * len(values))
                names = SCHEMA[table].replace(" INTEGER", "")
                database.execute(
                    f"INSERT INTO {table}(rowid, {names}) VALUES (?, {marks})", (known[table, values], *values)
                )
            return known[table, values]

        def band(pid, tid):
            return row("dd_band", row("dd_thread", tid, row("dd_process", "python", pid), f"python (TID: {tid})"))

        def task(domain, name):
            return row("dd_task", row("dd_task_type", name, row("dd_domain", domain)))

        def sample(stack):
            site = -1
            for module, _, function in (frame.partition("!") for frame in stack):
                where = row("dd_function_range", row("dd_function_instance", row("dd_function", function)))
                segment = row("dd_module_segment", row("dd_module_file", module), None)
                site = row("dd_callsite", row("dd_code_location", where, segment), site, None)
            return row("dd_sample", site, None)

        def optional(table, columns, rows):
            if rows:
                database.execute(f"CREATE TABLE {table}({columns})")
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
                database.execute(f"CREATE INDEX idx_{table}_start_tsc_ASC ON {table}(start_tsc)")

        row("global_elapsed_time_data", ticks(0), ticks(duration_ns))
        optional(
            "task_data",
            "start_tsc, end_tsc, count, attr, __bucket_idx",
            [
                (ticks(start), ticks(end), 1, task(domain, name), band(pid, tid))
                for pid, tid, domain, name, start, end in tasks
            ],
        )
        optional(
            "cpu_data",
            "start_tsc, end_tsc, duration, count, attr, __bucket_idx",
            [
                (ticks(start), ticks(end), 10 * (end - start), 1, sample(stack), band(pid, tid))
                for pid, tid, start, end, stack in samples
            ],
        )
        optional("dd_paused_range", "start_tsc, end_tsc", [tuple(map(ticks, pause)) for pause in pauses])
        database.execute("UPDATE dd_callsite SET bottom_user_cs = rowid")
    return result


def tasks_of(trace):
    """The spans of a built-in collector's result as VTune would have them: a layer is two tasks again."""
    for spans in trace.spans():
        for label, start, end in zip(spans.label.tolist(), spans.start.tolist(), spans.end.tolist(), strict=True):
            domain, name, _, outer = trace.labels[label]
            if outer:
                yield spans.pid, spans.tid, vocabulary.LAYER_TYPE_DOMAIN, outer, start, end
            yield spans.pid, spans.tid, domain, name, start, end


def install_stand_in(folder):
    """Put the stand-in `vtune` in a folder, and give its path."""
    folder.mkdir(parents=True, exist_ok=True)
    program = Path(__file__).parent / "programs" / "stand_in_vtune.py"
    (folder / "vtune").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-E", str(program)])} "$@"\n')
    (folder / "vtune").chmod(0o755)
    return folder / "vtune"
