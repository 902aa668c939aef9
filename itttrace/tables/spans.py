"""ITT events as they are, whoever emitted them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from itttrace.analysis import Analysis
from itttrace.errors import Error
from itttrace.tables.selection import matcher, require_spans
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.intervals import Window
from itttrace.trace.self_times import NestedSpans, with_self_times
from itttrace.trace.spans import Ints, Label

MOST_ROWS = 20_000_000
BRIEF = ["tid", "domain", "name", "start_ns", "duration_ns", "self_ns", "depth", "truncated"]


def spans(
    analysis: Analysis,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    """The spans that overlap the window, in start order."""
    trace = analysis.trace
    require_spans(trace, "spans")
    chunks = _chosen(trace, name, Window.between(start_ns, end_ns))
    return Table(_as_frame(chunks, trace.labels), brief=BRIEF)


def label_texts(labels: list[Label]) -> pd.DataFrame:
    """A row for each label, with the table's columns of text."""
    rows = [(label.domain, label.name, label.kind.name.lower(), label.outer) for label in labels]
    return pd.DataFrame(rows, columns=["domain", "name", "kind", "outer"], dtype=object)


def _chosen(trace: Trace, name: str | None, window: Window) -> list[NestedSpans]:
    matches = matcher(name)
    is_named = trace.select(lambda label: matches(label.name))
    chunks = []
    count = 0
    for chunk in with_self_times(trace):
        own = chunk.spans
        kept = is_named[own.label] & window.overlaps(own.start, own.end)
        count += int(kept.sum())
        if count > MOST_ROWS:
            raise Error(
                f"more than {MOST_ROWS:,} spans: "
                "narrow them with --since, --until or --name, or use `export`"
            )
        chunks.append(chunk[kept])
    return chunks


def _as_frame(chunks: list[NestedSpans], labels: list[Label]) -> pd.DataFrame:
    start = _joined(chunk.spans.start for chunk in chunks)
    order = np.lexsort((_joined(chunk.number for chunk in chunks), start))

    def column(parts: Iterable[Ints]) -> Ints:
        return _joined(parts)[order]

    label = column(chunk.spans.label for chunk in chunks)
    texts = {name: text.to_numpy()[label] for name, text in label_texts(labels).items()}
    columns = {
        "pid": column(np.full(len(chunk.spans), chunk.spans.pid) for chunk in chunks),
        "tid": column(np.full(len(chunk.spans), chunk.spans.tid) for chunk in chunks),
        "domain": texts["domain"],
        "name": texts["name"],
        "start_ns": start[order],
        "duration_ns": column(chunk.duration_ns for chunk in chunks),
        "self_ns": column(chunk.self_ns for chunk in chunks),
        "depth": column(chunk.depth for chunk in chunks),
        "truncated": column(chunk.spans.truncated.astype(np.int64) for chunk in chunks) > 0,
        "kind": texts["kind"],
        "outer": texts["outer"],
    }
    return pd.DataFrame(columns, copy=False)


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *parts])
