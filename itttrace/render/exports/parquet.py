"""Parquet files in one schema, whatever the input, so that the results of many machines are one data set."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from itttrace.errors import Error, Unavailable
from itttrace.old_analysis.nesting import nested
from itttrace.render.exports.schema import COLUMNS
from itttrace.render.files import replacing
from itttrace.trace import Trace
from itttrace.trace.spans import CHUNK

TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), datetime: pa.timestamp("us", "UTC")}
Analyse = Callable[[str], pd.DataFrame]


def write(trace: Trace, analyse: Analyse, path: Path, table: str | None) -> None:
    """To a file `*.parquet`, one table. To a folder, TABLE/RUN.parquet for each: all of them, or none."""
    if path.suffix.lower() == ".parquet" and not path.is_dir():
        with replacing(path) as draft:
            _write(trace, analyse, table or "spans", draft, required=True)
        return
    if path.exists() and not path.is_dir():
        raise Error(f"cannot write into {path}: give a folder, or a file name that ends in .parquet")
    with ExitStack() as drafts:
        for name in [table] if table else COLUMNS:
            try:
                (path / name).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise Error(f"cannot write {path / name}: {error.strerror}") from None
            draft = drafts.enter_context(replacing(path / name / f"{run_id(trace)}.parquet"))
            _write(trace, analyse, name, draft, required=False)


def run_id(trace: Trace) -> str:
    """The same wherever a result has been copied to, so that exporting it again replaces its files."""
    run, start = trace.run, _start(trace)
    digest = hashlib.sha256(ascii([run.machine.get("host"), run.start_unix_ns, run.pid]).encode())
    if start is None and run.path.is_dir():
        digest.update(bytes(run.path.resolve()))
    elif start is None:  # a report or a log: only its content tells it from others
        with run.path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return (f"{start:%Y%m%dT%H%M%SZ}-" if start else "") + digest.hexdigest()[:12]


def _write(trace: Trace, analyse: Analyse, name: str, path: Path, required: bool) -> None:
    """A table that the input cannot supply is written without rows, so that a query over many runs still holds."""
    schema = pa.schema([(column, TYPES[kind]) for column, kind in {"run": str, "host": str, **COLUMNS[name]}.items()])
    origin = _texts([run_id(trace), trace.run.machine.get("host")])
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        try:
            for columns in _spans(trace) if name == "spans" else [_columns(trace, analyse, name)]:
                constant = [pa.repeat(value, len(columns[0])) for value in origin]
                writer.write_table(pa.Table.from_arrays([*constant, *columns], schema=schema), CHUNK * 8)
        except Unavailable:
            if required:
                raise


def _columns(trace: Trace, analyse: Analyse, name: str) -> list[Any]:
    table = (_run(trace) if name == "runs" else analyse(name)).reindex(columns=list(COLUMNS[name]))
    return [
        _texts(table[column]) if kind is str else pa.array(table[column], from_pandas=True).cast(TYPES[kind])
        for column, kind in COLUMNS[name].items()
    ]


def _run(trace: Trace) -> pd.DataFrame:
    run, cores = trace.run, trace.run.machine.get("cores", "")
    row = {
        **run.machine,
        **run.versions,
        "cores": int(cores) if cores.isdecimal() and len(cores) < 9 else None,
        "start": _start(trace),
        "command": shlex.join(run.command),
        **{name: getattr(run, name) for name in ("source", "duration_ns", "exit_status", "detail")},
    }
    return pd.DataFrame([row], dtype=object)


def _spans(trace: Trace) -> Iterator[list[Any]]:
    if not trace.labels:
        raise Unavailable(f"this {trace.run.source} has no spans: choose another --table, or export to a folder")
    texts = [_texts(column) for column in zip(*((d, n, k.name.lower(), o) for d, n, k, o in trace.labels), strict=True)]
    for pid, tid, label, start, duration, self_ns, depth, truncated in _with_self_times(trace):
        domain, name, kind, outer = (column.take(label) for column in texts)
        yield [pid, tid, domain, name, start, duration, self_ns.clip(0), depth, truncated > 0, kind, outer]


def _with_self_times(trace: Trace) -> Iterator[np.ndarray]:
    """The columns of the spans table. A span is held back for as long as children of it may yet come."""
    held, thread = np.empty((9, 0), np.int64), None
    for spans, nesting in nested(trace):
        duration = spans.end - spans.start
        columns = (spans.pid, spans.tid, spans.label, spans.start, duration, duration, nesting.depth, spans.truncated)
        rows = np.concatenate([held, np.array(np.broadcast_arrays(*columns, nesting.number))], axis=1)
        start, whole, self_ns, number = rows[3], rows[4], rows[5], rows[8]
        inner = nesting.parent >= 0
        np.subtract.at(self_ns, number.searchsorted(nesting.parent[inner]), duration[inner])
        still_open = start + whole > spans.start[-1]
        still_open[: held.shape[1]] &= thread == (spans.pid, spans.tid)
        held, thread = rows[:, still_open], (spans.pid, spans.tid)
        yield rows[:8].compress(~still_open, axis=1)
    yield np.ascontiguousarray(held[:8])


def _start(trace: Trace) -> datetime | None:
    start_ns = trace.run.start_unix_ns
    return None if start_ns is None else datetime.fromtimestamp(start_ns / 1e9, timezone.utc)


def _texts(values: Any) -> Any:
    """Unknown is null. Parquet holds only valid UTF-8, which a file name or a command need not be."""
    codes, distinct = pd.factorize(np.asarray(values, object))
    valid = [str(text).encode(errors="backslashreplace").decode() or None for text in distinct]
    return pa.array([*valid, None], pa.string()).take(codes % (len(valid) + 1))
