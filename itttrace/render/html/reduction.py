"""More spans than a page can hold, reduced in one pass.

Three things are kept: every span that starts in one of a few windows, the long spans everywhere, and when each thread
was in short ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from itttrace.old_analysis.intervals import Intervals
from itttrace.trace.spans import Ints, Spans

Thread = tuple[int, int]
Window = tuple[int, int]

# Spans are gathered as the rows of one array. NUMBER counts all spans, so it restores their order and finds doubles.
NUMBER, THREAD, LABEL, START, END, TRUNCATED = range(6)
NONE = np.empty((6, 0), np.int64)


@dataclass(frozen=True)
class Limits:
    detail: int  # spans in all the windows
    window: int  # spans in one window, which is cut short to fit
    long: int  # spans outside the windows
    resolution_ns: int  # a span or a pause shorter than this is not worth telling apart


@dataclass(frozen=True)
class Reduced:
    spans: dict[Thread, Spans]
    busy: dict[Thread, Intervals]  # in short spans
    windows: list[Window]  # those that fitted
    shortest_ns: int  # of the spans kept outside the windows


def reduce(chunks: Iterable[Spans], wanted: list[Window], limits: Limits) -> Reduced:
    """`wanted` begins with the windows that matter most."""
    opens, closes = np.array(wanted, np.int64).reshape(-1, 2).T.copy()
    inside, long, shortest_ns, count = [NONE] * len(wanted), NONE, limits.resolution_ns, 0
    threads: dict[Thread, int] = {}
    busy: dict[int, list[Intervals]] = defaultdict(list)
    for chunk in chunks:
        thread = threads.setdefault((chunk.pid, chunk.tid), len(threads))
        is_long = chunk.end - chunk.start >= shortest_ns
        long = np.hstack((long, _gather(chunk, np.flatnonzero(is_long), count, thread)))
        busy[thread].append(_bridged(chunk.start[~is_long], chunk.end[~is_long], limits.resolution_ns))
        if long.shape[1] > limits.long:
            durations = long[END] - long[START]
            shortest_ns = int(np.partition(durations, -limits.long - 1)[-limits.long - 1]) + 1
            long, dropped = long[:, durations >= shortest_ns], long[:, durations < shortest_ns]
            for owner in np.unique(dropped[THREAD]).tolist():
                own = dropped[:, dropped[THREAD] == owner]
                busy[owner].append(_bridged(own[START], own[END], limits.resolution_ns))
        firsts, lasts = np.searchsorted(chunk.start, (opens, closes))
        for at in np.flatnonzero(firsts < lasts).tolist():
            rows = np.arange(firsts[at], min(lasts[at], firsts[at] + limits.window + 1))
            inside[at] = np.hstack((inside[at], _gather(chunk, rows, count, thread)))
            if inside[at].shape[1] > limits.window:
                closes[at] = np.partition(inside[at][START], limits.window)[limits.window]
                inside[at] = inside[at][:, inside[at][START] < closes[at]]
        count += len(chunk)
    fitting = int(np.searchsorted(np.cumsum([part.shape[1] for part in inside]), limits.detail, "right"))
    kept = np.hstack((long, *inside[:fitting]))
    kept = kept[:, np.unique(kept[NUMBER], return_index=True)[1]]
    parts = np.split(kept, np.searchsorted(kept[THREAD], np.arange(1, len(threads))), axis=1)
    return Reduced(
        {
            thread: Spans(*thread, part[LABEL], part[START], part[END], part[TRUNCATED] > 0)
            for thread, part in zip(threads, parts, strict=False)
        },
        {thread: Intervals.covering().union(*busy[number]) for thread, number in threads.items()},
        [(a, b) for a, b in zip(opens[:fitting].tolist(), closes[:fitting].tolist(), strict=True) if a < b],
        shortest_ns,
    )


def _gather(chunk: Spans, rows: Ints, count: int, thread: int) -> Ints:
    own = chunk[rows]
    return np.array([count + rows, np.full(len(rows), thread), own.label, own.start, own.end, own.truncated], np.int64)


def _bridged(start: Ints, end: Ints, gap_ns: int) -> Intervals:
    """The stretches that spans in start order cover, joined across pauses of less than `gap_ns`."""
    reach = np.maximum.accumulate(end)
    gaps = np.flatnonzero(start[1:] - reach[:-1] >= gap_ns)
    return Intervals(np.append(start[:1], start[gaps + 1]), np.append(reach[gaps], reach[-1:]))
