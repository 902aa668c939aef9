"""The tables that show ITT events as they are, whoever emitted them."""

from __future__ import annotations

from dataclasses import astuple, fields

import numpy as np
import pandas as pd

from itttrace import vocabulary
from itttrace.errors import Error, Unavailable
from itttrace.old_analysis.nesting import nested
from itttrace.old_analysis.selection import matcher
from itttrace.trace import Metadata, Trace
from itttrace.trace.spans import Ints, Mask, Spans

__all__ = ["hotspots", "metadata", "nested", "spans"]

MOST_ROWS = 20_000_000


def spans(
    trace: Trace, name: str | None = None, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    """The spans that overlap the window, in start order."""
    require_spans(trace, "spans")
    named = _named(trace, name)
    parts, numbers, count = [np.empty((8, 0), np.int64)], [np.empty(0, np.int64)], 0
    inner: list[tuple[Ints, Ints]] = []
    for chunk, nesting in nested(trace):
        duration, keep = chunk.end - chunk.start, named[chunk.label] & _overlapping(chunk, start_ns, end_ns)
        if (count := count + int(keep.sum())) > MOST_ROWS:
            raise Error(f"more than {MOST_ROWS:,} spans: narrow them with --since, --until or --name, or use `export`")
        columns = (chunk.pid, chunk.tid, chunk.label, chunk.start, duration, duration, nesting.depth, chunk.truncated)
        parts.append(np.array([np.broadcast_to(column, keep.shape)[keep] for column in columns], np.int64))
        numbers.append(nesting.number[keep])
        parent, index = np.unique(nesting.parent, return_inverse=True)
        inner.append((parent, np.bincount(index, duration).astype(np.int64)))
    pid, tid, label, start, duration, self_ns, depth, truncated = np.concatenate(parts, axis=1)
    number = np.append(np.concatenate(numbers), np.iinfo(np.int64).max)
    for parent, time_ns in inner:
        rows = np.searchsorted(number, parent)
        self_ns[rows[number[rows] == parent]] -= time_ns[number[rows] == parent]
    texts = np.array([(d, n, k.name.lower(), o) for d, n, k, o in trace.labels], object).reshape(-1, 4)[label]
    table = pd.DataFrame(
        {"pid": pid, "tid": tid, "domain": texts[:, 0], "name": texts[:, 1], "start_ns": start}
    ).assign(
        duration_ns=duration,
        self_ns=self_ns.clip(0),
        depth=depth,
        truncated=truncated > 0,
        kind=texts[:, 2],
        outer=texts[:, 3],
    )
    table = table.sort_values("start_ns", kind="stable", ignore_index=True)
    table.attrs["brief"] = ["tid", "domain", "name", "start_ns", "duration_ns", "self_ns", "depth", "truncated"]
    return table


def hotspots(
    trace: Trace, name: str | None = None, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    """With a window, only the part of each span that lies in it counts."""
    if trace.profile.task_totals is not None and not trace.labels:
        table = trace.profile.task_totals.copy()
    else:
        require_spans(trace, "hotspots")
        table = _task_totals(trace, start_ns, end_ns)
    time = table["self_ns" if table["self_ns"].notna().all() else "total_ns"].astype(float)
    table = table.assign(share=time / (time.sum() + trace.profile.unlisted_tasks_ns or np.nan)).iloc[
        np.argsort(-time.to_numpy(), kind="stable")
    ]
    return table[table["name"].map(matcher(name or "*")).astype(bool)].reset_index(drop=True)


def metadata(trace: Trace, name: str | None = None) -> pd.DataFrame:
    wanted = matcher(name or "*")
    rows = [astuple(item) for item in trace.metadata() if wanted(item.key)]
    table = pd.DataFrame(rows, columns=[field.name for field in fields(Metadata)], dtype=object)
    return table.astype({"pid": int, "tid": int, "time_ns": int}).sort_values(
        "time_ns", kind="stable", ignore_index=True
    )


def require_spans(trace: Trace, table: str) -> None:
    """Our own result may be empty, and then so are its tables. Other inputs may have no way to hold the data."""
    if not trace.labels and trace.run.source != "itttrace result":
        raise Unavailable(f"{trace.run.path} cannot give `{table}`: this {trace.run.source} holds no tasks with times")


def _task_totals(trace: Trace, start_ns: int | None, end_ns: int | None) -> pd.DataFrame:
    size = len(trace.labels)
    count, total, inner = np.zeros((3, size + 1), np.int64)
    for chunk, nesting in nested(trace):
        duration = chunk.end.clip(start_ns or 0, end_ns) - chunk.start.clip(start_ns or 0, end_ns)
        np.add.at(count, chunk.label[_overlapping(chunk, start_ns, end_ns)], 1)
        np.add.at(total, chunk.label, duration)
        np.add.at(inner, nesting.parent_label, duration)
    # The probe's names end in an id for each shape, which would split one model's calls over many rows.
    names = [(d, n.partition(" #")[0] if d == vocabulary.PROBE_DOMAIN else n) for d, n, _, _ in trace.labels]
    table = pd.DataFrame(names, columns=["domain", "name"])
    table = table.assign(count=count[:size], total_ns=total[:size], self_ns=(total - inner)[:size].clip(0))
    return table[table["count"] > 0].groupby(["domain", "name"], as_index=False, sort=False).sum()


def _named(trace: Trace, name: str | None) -> Mask:
    wanted = matcher(name or "*")
    return trace.select(lambda label: wanted(label.name))


def _overlapping(chunk: Spans, start_ns: int | None, end_ns: int | None) -> Mask:
    return (chunk.end >= (start_ns or 0)) & (chunk.start < (2**62 if end_ns is None else end_ns))
