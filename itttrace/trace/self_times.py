"""The self time of every span: its duration, less that of the spans directly inside it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from itttrace.trace import Trace
from itttrace.trace.nesting import ROOT, Nesting, nested
from itttrace.trace.spans import Ints, Mask, Spans, Thread


@dataclass(frozen=True)
class NestedSpans:
    """Spans of one thread, with a further column for each."""

    spans: Spans
    number: Ints  # as in Nesting: the span's place in the order of `Trace.spans`
    depth: Ints
    inner_ns: Ints  # the time of the spans directly inside it

    def __getitem__(self, rows: Mask | Ints) -> NestedSpans:
        return NestedSpans(
            self.spans[rows], self.number[rows], self.depth[rows], self.inner_ns[rows]
        )

    @property
    def duration_ns(self) -> Ints:
        return self.spans.end - self.spans.start

    @property
    def self_ns(self) -> Ints:
        """Inner spans that overlap one another can add up to more than the whole."""
        return (self.duration_ns - self.inner_ns).clip(min=0)

    def then(self, later: NestedSpans) -> NestedSpans:
        return NestedSpans(
            self.spans.then(later.spans),
            np.append(self.number, later.number),
            np.append(self.depth, later.depth),
            np.append(self.inner_ns, later.inner_ns),
        )


def with_self_times(trace: Trace) -> Iterator[NestedSpans]:
    """Every span once, in chunks. One that may yet get children is held back for a later chunk."""
    for _, chunks in groupby(nested(trace), key=_thread):
        yield from (done for done in _of_one_thread(chunks) if done.spans)


def _thread(chunk: tuple[Spans, Nesting]) -> Thread:
    spans, _ = chunk
    return spans.thread


def _of_one_thread(chunks: Iterable[tuple[Spans, Nesting]]) -> Iterator[NestedSpans]:
    held: NestedSpans | None = None
    for spans, nesting in chunks:
        known = NestedSpans(spans, nesting.number, nesting.depth, np.zeros(len(spans), np.int64))
        if held is not None:
            known = held.then(known)
        has_parent = nesting.parent != ROOT
        parent_rows = known.number.searchsorted(nesting.parent[has_parent])
        np.add.at(known.inner_ns, parent_rows, (spans.end - spans.start)[has_parent])

        still_open = known.spans.end > spans.start[-1]
        held = known[np.flatnonzero(still_open)]
        yield known[~still_open]
    if held is not None:
        yield held
