"""Spans as columns, in chunks that each hold part of one thread."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

CHUNK = 1 << 17  # spans; small enough for the columns of a chunk to stay in the CPU's cache


class Kind(IntEnum):
    TASK = 0
    REGION = 1
    OVERLAPPED = 2
    FRAME = 3
    EVENT = 4
    MARKER = 5


class Label(NamedTuple):
    domain: str
    name: str
    kind: Kind = Kind.TASK
    outer: str = ""  # the name of an enclosing task that is stored as one span with this one


@dataclass(frozen=True)
class Spans:
    """Spans of one thread, in start order, an enclosing span before those inside it."""

    pid: int
    tid: int
    label: Ints  # indexes Trace.labels
    start: Ints
    end: Ints
    truncated: Mask  # never ended: `end` is the last moment known of the process

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Spans:
        return Spans(self.pid, self.tid, self.label[rows], self.start[rows], self.end[rows], self.truncated[rows])

    def then(self, later: Spans) -> Spans:
        names = ("label", "start", "end", "truncated")
        return Spans(self.pid, self.tid, *(np.append(getattr(self, name), getattr(later, name)) for name in names))


@dataclass(frozen=True)
class Flaws:
    open_spans: int  # that never ended
    damage: tuple[str, ...] = ()  # sentences for the user


class SpanSource(Protocol):
    def chunks(self, wanted: Mask | None) -> Iterator[Spans]:
        """Non-empty chunks, thread after thread. `wanted` has an entry for each label."""

    def flaws(self) -> Flaws:
        """What only a reading of every span shows."""


class SpanTable:
    """Spans that fit in memory, given as columns in any order."""

    def __init__(
        self,
        pid: ArrayLike = (),
        tid: ArrayLike = (),
        label: ArrayLike = (),
        start: ArrayLike = (),
        end: ArrayLike = (),
        truncated: ArrayLike | None = None,
    ) -> None:
        pids, tids, labels, starts, ends = (np.asarray(column, np.int64) for column in (pid, tid, label, start, end))
        cut = np.zeros(len(labels), np.bool_) if truncated is None else np.asarray(truncated, np.bool_)
        order = np.lexsort((-ends, starts, tids, pids))
        changes = np.flatnonzero((np.diff(pids[order]) != 0) | (np.diff(tids[order]) != 0)) + 1
        self.threads: dict[tuple[int, int], Spans] = {}
        for first, last in pairwise([0, *changes, len(order)] if len(order) else []):
            rows = order[first:last]
            thread = int(pids[rows[0]]), int(tids[rows[0]])
            self.threads[thread] = Spans(*thread, labels[rows], starts[rows], ends[rows], cut[rows])

    def chunks(self, wanted: Mask | None) -> Iterator[Spans]:
        for spans in self.threads.values():
            if wanted is not None:
                spans = spans[wanted[spans.label]]
            for first in range(0, len(spans), CHUNK):
                yield spans[first : first + CHUNK]

    def flaws(self) -> Flaws:
        return Flaws(sum(int(spans.truncated.sum()) for spans in self.threads.values()))
