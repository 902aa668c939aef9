"""Parquet files in one schema, whatever the input, so that many results are one data set."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from itttrace.errors import Error, Unavailable
from itttrace.render.exports.schema import COLUMNS, ORIGIN
from itttrace.render.files import replacing
from itttrace.views.exports.parquet import RunData, SpanChunks

ROW_GROUP_SIZE = 1 << 20
ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    datetime: pa.timestamp("us", "UTC"),
}

Columns = dict[str, Any]  # arrays of Arrow or NumPy


def write_parquet(data: RunData, path: Path, table: str | None) -> None:
    """To a file `*.parquet`, one table. To a folder, TABLE/RUN.parquet for each."""
    if path.suffix.lower() == ".parquet" and not path.is_dir():
        with replacing(path) as draft:
            _write_table(data, table or "spans", draft)
    elif path.exists() and not path.is_dir():
        raise Error(
            f"cannot write into {path}: give a folder, or a file name that ends in .parquet"
        )
    else:
        _write_folder(data, [table] if table else list(COLUMNS), path)


def _write_folder(data: RunData, tables: list[str], folder: Path) -> None:
    """All of them, or none."""
    with ExitStack() as drafts:
        for name in tables:
            try:
                (folder / name).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise Error(f"cannot write {folder / name}: {error.strerror}") from None
            draft = drafts.enter_context(replacing(folder / name / f"{data.id}.parquet"))
            # That leaves a file without rows, so that a query over many runs still holds.
            with suppress(Unavailable):
                _write_table(data, name, draft)


def _write_table(data: RunData, name: str, path: Path) -> None:
    types = ORIGIN | COLUMNS[name]
    schema = pa.schema({column: ARROW_TYPES[kind] for column, kind in types.items()})
    run, host = _texts([data.id, data.host])
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for columns in _chunks(data, name):
            rows = len(next(iter(columns.values())))
            origin = {"run": pa.repeat(run, rows), "host": pa.repeat(host, rows)}
            writer.write_table(pa.table(origin | columns, schema), ROW_GROUP_SIZE)


def _chunks(data: RunData, name: str) -> Iterator[Columns]:
    if name == "spans":
        yield from _span_columns(data.spans())
        return
    frame = data.table(name).reindex(columns=list(COLUMNS[name]))
    yield {column: _array(frame[column], kind) for column, kind in COLUMNS[name].items()}


def _span_columns(source: SpanChunks) -> Iterator[Columns]:
    texts = {str(column): _texts(values) for column, values in source.labels.items()}
    for chunk in source.chunks:
        spans = chunk.spans
        yield {
            "pid": np.full(len(spans), spans.pid),
            "tid": np.full(len(spans), spans.tid),
            "start_ns": spans.start,
            "duration_ns": chunk.duration_ns,
            "self_ns": chunk.self_ns,
            "depth": chunk.depth,
            "truncated": spans.truncated,
            **{column: of_label.take(spans.label) for column, of_label in texts.items()},
        }


def _array(values: pd.Series[Any], kind: type) -> Any:
    if kind is str:
        return _texts(values)
    return pa.array(values, from_pandas=True).cast(ARROW_TYPES[kind])


def _texts(values: Any) -> Any:
    """Unknown is null. Parquet holds only valid UTF-8, which a path or a command need not be."""
    codes, distinct = pd.factorize(np.asarray(values, object))
    valid = [str(text).encode(errors="backslashreplace").decode() or None for text in distinct]
    return pa.array(valid, pa.string()).take(pa.array(codes, mask=codes < 0))
