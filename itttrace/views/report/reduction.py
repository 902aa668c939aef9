"""More spans than a page can hold, reduced in one pass.

Three things are kept: every span that starts in one of a few windows, the long spans everywhere,
and when each thread was in short ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from itttrace.trace.intervals import Intervals, Window
from itttrace.trace.spans import Ints, Mask, Spans, Thread


@dataclass(frozen=True)
class Limits:
    in_windows: int  # spans in all of them
    in_one_window: int  # it is cut short to fit
    long: int  # spans outside the windows
    resolution_ns: int  # a span or a pause shorter than this is not worth telling apart


@dataclass(frozen=True)
class Kept:
    """Of one thread."""

    spans: Spans
    busy: Intervals  # in short spans

    def time_ns(self) -> int:
        in_spans = (self.spans.end - self.spans.start).sum()
        return int(in_spans + (self.busy.end - self.busy.start).sum())


@dataclass(frozen=True)
class Reduced:
    threads: list[Kept]
    windows: list[Window]  # those that fitted
    shortest_ns: int  # of the spans kept outside the windows


def reduce(chunks: Iterable[Spans], wanted: Sequence[Window], limits: Limits) -> Reduced:
    """`wanted` begins with the windows that matter most."""
    long = _LongSpans(limits)
    windows = _Windows(wanted, limits)
    threads: dict[Thread, int] = {}
    count = 0
    for spans in chunks:
        chunk = _Chunk(spans, threads.setdefault(spans.thread, len(threads)), count)
        long.add(chunk)
        windows.add(chunk)
        count += len(spans)

    kept = _Pool.joined(long.pool, *windows.fitting_pools()).in_order()
    bounds = np.searchsorted(kept.thread, np.arange(len(threads) + 1))
    found = []
    for thread, number in threads.items():
        own = kept[bounds[number] : bounds[number + 1]]
        spans = Spans(*thread, own.label, own.start, own.end, own.truncated)
        found.append(Kept(spans, long.busy(number)))
    return Reduced(found, windows.fitting(), long.shortest_ns)


@dataclass(frozen=True)
class _Pool:
    """Spans of any threads."""

    number: Ints  # counts all spans, so it restores their order and finds doubles
    thread: Ints  # counts the threads
    label: Ints
    start: Ints
    end: Ints
    truncated: Mask

    @classmethod
    def empty(cls) -> _Pool:
        none = np.empty(0, np.int64)
        return cls(none, none, none, none, none, np.empty(0, np.bool_))

    @classmethod
    def joined(cls, *pools: _Pool) -> _Pool:
        names = [column.name for column in fields(cls)]
        return cls(*(np.concatenate([getattr(pool, name) for pool in pools]) for name in names))

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, rows: slice | Ints | Mask) -> _Pool:
        return _Pool(*(getattr(self, column.name)[rows] for column in fields(self)))

    def in_order(self) -> _Pool:
        """Each span once, thread after thread."""
        _, rows = np.unique(self.number, return_index=True)
        return self[rows]


@dataclass(frozen=True)
class _Chunk:
    spans: Spans
    thread: int
    first_number: int

    def pool(self, rows: Ints) -> _Pool:
        own = self.spans[rows]
        numbers = self.first_number + rows
        thread = np.full(len(rows), self.thread)
        return _Pool(numbers, thread, own.label, own.start, own.end, own.truncated)


class _LongSpans:
    """The longest so far. What counts as long rises whenever there are too many."""

    def __init__(self, limits: Limits) -> None:
        self.pool = _Pool.empty()
        self.shortest_ns = limits.resolution_ns
        self._limits = limits
        self._bands: dict[int, list[Intervals]] = defaultdict(list)  # by thread

    def add(self, chunk: _Chunk) -> None:
        spans = chunk.spans
        is_long = spans.end - spans.start >= self.shortest_ns
        self.pool = _Pool.joined(self.pool, chunk.pool(np.flatnonzero(is_long)))
        self._add_band(chunk.thread, spans.start[~is_long], spans.end[~is_long])
        if len(self.pool) > self._limits.long:
            self._drop_shortest()

    def busy(self, thread: int) -> Intervals:
        return Intervals.covering().union(*self._bands[thread])

    def _drop_shortest(self) -> None:
        durations = self.pool.end - self.pool.start
        last_dropped = len(self.pool) - self._limits.long - 1
        self.shortest_ns = _nth_smallest(durations, last_dropped) + 1
        is_long = durations >= self.shortest_ns
        dropped = self.pool[~is_long]
        self.pool = self.pool[is_long]
        for thread in np.unique(dropped.thread).tolist():
            is_own = dropped.thread == thread
            self._add_band(thread, dropped.start[is_own], dropped.end[is_own])

    def _add_band(self, thread: int, start: Ints, end: Ints) -> None:
        """The stretches that spans in start order cover, joined across short pauses."""
        reach = np.maximum.accumulate(end)
        before_gap = np.flatnonzero(start[1:] - reach[:-1] >= self._limits.resolution_ns)
        band = Intervals(
            start=np.append(start[:1], start[before_gap + 1]),
            end=np.append(reach[before_gap], reach[-1:]),
        )
        self._bands[thread].append(band)


class _Windows:
    """The spans that start in each. One that gets too many ends earlier."""

    def __init__(self, wanted: Sequence[Window], limits: Limits) -> None:
        self._starts = np.array([window.start_ns for window in wanted], np.int64)
        self._ends = np.array([window.end_ns for window in wanted], np.int64)
        self._pools = [_Pool.empty() for _ in wanted]
        self._limits = limits

    def add(self, chunk: _Chunk) -> None:
        most = self._limits.in_one_window
        firsts = np.searchsorted(chunk.spans.start, self._starts)
        stops = np.searchsorted(chunk.spans.start, self._ends)
        stops = np.minimum(stops, firsts + most + 1)  # the one too many shows where to cut
        for window in np.flatnonzero(firsts < stops).tolist():
            inside = chunk.pool(np.arange(firsts[window], stops[window]))
            pool = _Pool.joined(self._pools[window], inside)
            if len(pool) > most:
                self._ends[window] = _nth_smallest(pool.start, most)
                pool = pool[pool.start < self._ends[window]]
            self._pools[window] = pool

    def fitting_pools(self) -> list[_Pool]:
        """Of the first windows, as many as there is room for."""
        totals = np.cumsum([len(pool) for pool in self._pools])
        return self._pools[: np.searchsorted(totals, self._limits.in_windows, "right")]

    def fitting(self) -> list[Window]:
        count = len(self.fitting_pools())
        edges = zip(self._starts[:count].tolist(), self._ends[:count].tolist(), strict=True)
        return [Window(start, end) for start, end in edges if start < end]


def _nth_smallest(values: Ints, n: int) -> int:
    """Counted from 0."""
    return int(np.partition(values, n)[n])
