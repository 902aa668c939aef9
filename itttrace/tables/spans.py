"""ITT events as they are, whoever emitted them, and what the devices ran."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.notices import derived_starts
from itttrace.errors import Error
from itttrace.tables.selection import matcher, require_spans
from itttrace.tables.table import Table
from itttrace.trace.devices import DeviceTrack, Starts
from itttrace.trace.intervals import NEVER, Window
from itttrace.trace.self_times import NestedSpans, with_self_times
from itttrace.trace.spans import Ints

MOST_ROWS = 20_000_000
BRIEF = ["tid", "domain", "name", "start_ns", "duration_ns", "self_ns", "depth", "truncated"]
TEXTS = ["domain", "name", "kind", "outer", "starts"]


@dataclass(frozen=True)
class SpanChunks:
    labels: pd.DataFrame  # TEXTS, for each label
    chunks: Iterator[NestedSpans]


def spans(
    analysis: Analysis,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    """The spans that overlap the window, in start order."""
    require_spans(analysis.trace, "spans")
    every = every_span(analysis)
    chunks = _chosen(every, name, Window.between(start_ns, end_ns))
    notes = derived_starts(analysis.device_tracks)
    brief = [*BRIEF, "starts"] if notes else BRIEF
    return Table(_as_frame(chunks, every.labels), brief, notes)


def every_span(analysis: Analysis) -> SpanChunks:
    """The host's, and then the devices', whose labels follow those of the trace."""
    measured = Starts.MEASURED.value
    rows = [
        (label.domain, label.name, label.kind.name.lower(), label.outer, measured)
        for label in analysis.trace.labels
    ]
    sources = [with_self_times(analysis.trace)]
    for track in analysis.device_tracks:
        sources.append(_device_chunks(track, first_label=len(rows)))
        kind = "engine_task" if track.engine else "device_layer"
        rows += [(track.domain, work.name, kind, "", track.starts.value) for work in track.work]
    return SpanChunks(pd.DataFrame(rows, columns=TEXTS, dtype=object), chain(*sources))


def _device_chunks(track: DeviceTrack, first_label: int) -> Iterator[NestedSpans]:
    """None is inside another, and each comes after any span of the host with the same start."""
    for spans in track.chunks():
        zeros = np.zeros(len(spans), np.int64)
        labelled = replace(spans, label=spans.label + first_label)
        yield NestedSpans(labelled, np.full(len(spans), NEVER), depth=zeros, inner_ns=zeros)


def _chosen(every: SpanChunks, name: str | None, window: Window) -> list[NestedSpans]:
    is_named = np.fromiter(map(matcher(name), every.labels["name"]), np.bool_)
    chunks = []
    count = 0
    for chunk in every.chunks:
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


def _as_frame(chunks: list[NestedSpans], labels: pd.DataFrame) -> pd.DataFrame:
    start = _joined(chunk.spans.start for chunk in chunks)
    order = np.lexsort((_joined(chunk.number for chunk in chunks), start))

    def column(parts: Iterable[Ints]) -> Ints:
        return _joined(parts)[order]

    label = column(chunk.spans.label for chunk in chunks)
    texts = {name: text.to_numpy()[label] for name, text in labels.items()}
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
        "starts": texts["starts"],
    }
    return pd.DataFrame(columns, copy=False)


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *parts])
