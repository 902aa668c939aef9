"""VTune's SQLite database. Its keys are rowids, with -1 or NULL for none; tables and columns vary by release."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from itttrace.errors import Error
from itttrace.trace.spans import Ints

SQLITE = b"SQLite format 3\0"
TICKS = 10  # in a nanosecond: the unit of every *_tsc and duration
EPOCH_NS = 1_199_145_600 * 10**9  # ticks count from 2008-01-01 UTC
TIMELINES = ("task_data", "frame_data", "region_data")


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        self._tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        if not self.has("dd_thread"):
            raise Error(f"{path} is an SQLite database without VTune's tables: give a finalized VTune result")
        whole = self._extent("global_elapsed_time_data") or self._extent("cpu_usage_data", "cpu_data")  # to 2013
        edges = whole + self._extent(*TIMELINES)
        self.origin, self.end = min(edges, default=0), max(edges, default=0)  # in ticks

    def _extent(self, *tables: str) -> list[int]:
        query = "SELECT MIN(start_tsc), MAX(IFNULL(end_tsc, start_tsc)) FROM {}"
        return [int(edge) for table in tables for row in self.rows(table, query.format(table)) for edge in row if edge]

    def has(self, table: str) -> bool:
        return table in self._tables

    def column(self, table: str, name: str, alias: str) -> str:
        """SQL for a column that some releases lack."""
        names = [row[1] for row in self._connection.execute(f"PRAGMA table_info({table})")]
        return f"{alias}.{name}" if name in names else "NULL"

    def rows(self, table: str, query: str) -> list[Any]:
        """The rows of a query; none where the table that it starts from is absent."""
        return self._connection.execute(query).fetchall() if self.has(table) else []

    def columns(self, table: str, count: int, query: str) -> Ints:
        """The same for `count` integer columns without NULLs, with no Python object kept for a row."""
        cursor = self._connection.execute(query) if self.has(table) else ()
        return np.fromiter(chain.from_iterable(cursor), np.int64).reshape(-1, count).T

    def time(self, ticks: Ints) -> Ints:
        return (ticks - self.origin + TICKS // 2) // TICKS


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    try:
        with ExitStack() as stack:
            _check_unlocked(path)
            uri = f"{path.resolve().as_uri()}?immutable=1"
            logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file()]
            if any(log.stat().st_size for log in logs):  # applying a log writes, so do it to a copy
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="itttrace-")))
                for file in (path, *logs):
                    shutil.copyfile(file, scratch / file.name)
                uri = (scratch / path.name).as_uri()
            yield Database(path, stack.enter_context(closing(sqlite3.connect(uri, uri=True))))
    # SQLite does not enforce types, so a damaged cell shows only when it is converted.
    except (sqlite3.Error, TypeError, ValueError, OverflowError) as error:
        raise Error(
            f"{path} is a damaged or incomplete VTune database ({error}): "
            "copy it again, or rebuild it with `vtune -finalize -r RESULT`"
        ) from None


def _check_unlocked(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(100)
    if header.startswith(b"version https://git-lfs"):
        raise Error(f"{path} is a Git LFS pointer, not the VTune database: run `git lfs pull`")
    if header[18:19] == b"\2":  # with a write-ahead log, even a reader creates files, and a writer locks nobody out
        return
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", timeout=0.2, uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise Error(f"{path} is a VTune database that is locked: let VTune finish, or close the result") from None


def lookup(mapping: dict[int, int], keys: Ints, default: int = -1) -> Ints:
    """`mapping.get` for a column of rowids, which need not be small or dense."""
    if not mapping:
        return np.full(len(keys), default, np.int64)
    known, values = np.array(sorted(mapping.items()), np.int64).T
    rows = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[rows] == keys, values[rows], default)
