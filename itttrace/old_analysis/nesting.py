"""Which span lies inside which, from their times alone: VTune and Chrome traces record nothing else."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Kind, Mask, Spans


@dataclass(frozen=True)
class Nesting:
    depth: Ints
    number: Ints  # counts the spans of all chunks
    parent: Ints  # the number of the enclosing span, or -1
    parent_label: Ints


def parents(start: Ints, end: Ints, can_enclose: Mask | None = None) -> Ints:
    """For spans in start order, the index of the innermost one around each, or -1."""
    # A span's parent is the nearest one before it that ends no earlier. If the candidate ends too early, so does all
    # that lies between it and its own candidate, which is tried next; so the steps double.
    reach = np.append(end if can_enclose is None else np.where(can_enclose, end, -1), np.iinfo(np.int64).max)
    need = np.maximum(end, start + 1)
    top = need > np.maximum.accumulate(np.append(-1, reach[:-2]))[: len(end)]
    parent = np.append(np.where(top, -1, np.arange(len(end)) - 1), -1)
    searching = np.flatnonzero(reach[parent[:-1]] < need)
    while len(searching):
        candidate = parent[searching]
        safe = need[candidate] <= need[searching]
        parent[searching] = np.where(safe, parent[candidate], candidate - 1)
        searching = searching[reach[parent[searching]] < need[searching]]
    return parent[:-1]


def nested(trace: Trace, wanted: Mask | None = None) -> Iterator[tuple[Spans, Nesting]]:
    """Tasks and regions nest. Overlapped tasks, frames, events and markers stand alone, at depth 0."""
    nests = trace.select(lambda label: label.kind in (Kind.TASK, Kind.REGION))
    around: Spans | None = None  # the spans of earlier chunks that are still open
    count, carried = 0, np.empty(0, np.int64)
    for spans in trace.spans(wanted):
        if around is None or (around.pid, around.tid) != (spans.pid, spans.tid):
            around, carried = spans[:0], carried[:0]
        both, nesting = around.then(spans), nests[np.append(around.label, spans.label)]
        number = np.append(carried, count + np.arange(len(spans)))
        parent = np.where(nesting, parents(both.start, both.end, nesting), -1)
        own = slice(len(around), None)
        number_of, label_of = np.append(number, -1), np.append(both.label, -1)
        yield spans, Nesting(_depths(parent)[own], number[own], number_of[parent[own]], label_of[parent[own]])
        still_open = nesting & (both.end > both.start[-1])
        around, carried, count = both[still_open], number[still_open], count + len(spans)


def _depths(parent: Ints) -> Ints:
    depth, above = np.append(parent >= 0, False).astype(np.int64), np.append(parent, -1)
    while above.max() >= 0:
        depth, above = depth + depth[above], above[above]
    return depth[:-1]
