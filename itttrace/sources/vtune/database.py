"""VTune's SQLite database.

Its keys are rowids, with -1 or NULL for none. Its tables and columns vary by release.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from itttrace.errors import Error
from itttrace.trace.spans import Ints

TICKS_PER_NS = 10  # ticks are the unit of every *_tsc and duration
EPOCH_NS = 1_199_145_600 * 10**9  # ticks count from 2008-01-01 UTC


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        connection.text_factory = lambda data: data.decode(errors="replace")
        self._tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        if "dd_thread" not in self._tables:
            raise Error(
                f"{path} is an SQLite database without VTune's tables: "
                "give a finalized VTune result"
            )
        edges = self._edges("global_elapsed_time_data")
        if not edges:  # to 2013
            edges = self._edges("cpu_usage_data", "cpu_data")
        edges += self._edges("task_data", "frame_data", "region_data")
        self.start_tick = min(edges, default=0)
        self.end_tick = max(edges, default=0)

    @property
    def start_unix_ns(self) -> int | None:
        if not self.end_tick:
            return None
        return self.start_tick // TICKS_PER_NS + EPOCH_NS

    @property
    def duration_ns(self) -> int | None:
        if not self.end_tick:
            return None
        return (self.end_tick - self.start_tick) // TICKS_PER_NS

    def time(self, ticks: Ints) -> Ints:
        """Moments as the trace counts them."""
        return nanoseconds(ticks - self.start_tick)

    def optional(self, table: str, column: str, alias: str) -> str:
        """SQL for a column that some releases lack."""
        described = self._connection.execute(f"PRAGMA table_info({table})")
        names = [name for _, name, *_ in described]
        return f"{alias}.{column}" if column in names else "NULL"

    def rows(self, table: str, select: Sequence[str], clauses: str = "") -> list[Any]:
        """`SELECT select FROM table AS d clauses`. A table that is absent has no rows."""
        return list(self._query(table, select, clauses))

    def columns(self, table: str, select: Sequence[str], clauses: str = "") -> Ints:
        """The same for integers without NULLs, with no Python object kept for a row."""
        cells = chain.from_iterable(self._query(table, select, clauses))
        return np.fromiter(cells, np.int64).reshape(-1, len(select)).T

    def _query(self, table: str, select: Sequence[str], clauses: str) -> Iterable[Any]:
        if table not in self._tables:
            return ()
        return self._connection.execute(f"SELECT {', '.join(select)} FROM {table} AS d {clauses}")

    def _edges(self, *tables: str) -> list[int]:
        """The first and last tick of each table that has rows."""
        edges = []
        for table in tables:
            for row in self.rows(table, ["MIN(start_tsc)", "MAX(IFNULL(end_tsc, start_tsc))"]):
                edges += [int(edge) for edge in row if edge]
        return edges


def nanoseconds(ticks: Ints) -> Ints:
    return (ticks + TICKS_PER_NS // 2) // TICKS_PER_NS


def lookup(mapping: dict[int, int], keys: Ints, default: int = -1) -> Ints:
    """`mapping.get` for a column of rowids, which need not be small or dense."""
    if not mapping:
        return np.full(len(keys), default, np.int64)
    known, values = np.array(sorted(mapping.items()), np.int64).T
    rows = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[rows] == keys, values[rows], default)
