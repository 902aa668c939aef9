"""Sets of time intervals, as columns of starts and ends."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itttrace.trace.spans import Ints


class Intervals(NamedTuple):
    """Disjoint and in order."""

    start: Ints
    end: Ints

    @classmethod
    def covering(cls, start: ArrayLike = (), end: ArrayLike = ()) -> Intervals:
        starts, ends = np.asarray(start, np.int64), np.asarray(end, np.int64)
        order = np.argsort(starts, kind="stable")
        starts, reach = starts[order], np.maximum.accumulate(np.maximum(ends, starts)[order])
        gaps = np.flatnonzero(starts[1:] > reach[:-1])
        return cls(np.append(starts[:1], starts[gaps + 1]), np.append(reach[gaps], reach[-1:]))

    def union(self, *others: Intervals) -> Intervals:
        return Intervals.covering(*map(np.concatenate, zip(self, *others, strict=True)))

    def length(self, until: int) -> int:
        """How much of the time from 0 to `until` they cover."""
        return int((self.end.clip(0, until) - self.start.clip(0, until)).sum())


def enclosing(inner: pd.DataFrame, outer: pd.DataFrame, by: tuple[str, ...] = ("pid", "tid")) -> Ints:
    """For each row of `inner`, the position in `outer` of the row that it starts in, on the same thread, or -1.

    Both have `start` and `end` and are in start order. Of nested rows in `outer`, the outermost is given.
    """
    found = np.full(len(inner), -1)
    if inner.empty or outer.empty:
        return found
    outers = outer.groupby(list(by)).indices
    for thread, rows in inner.groupby(list(by)).indices.items():
        if (candidates := outers.get(thread)) is not None:
            start, end = outer["start"].to_numpy()[candidates], outer["end"].to_numpy()[candidates]
            top = np.append(True, end[1:] > np.maximum.accumulate(end)[:-1])
            times = inner["start"].to_numpy()[rows]
            latest = np.searchsorted(start[top], times, "right") - 1
            found[rows] = np.where((latest >= 0) & (times <= end[top][latest]), np.asarray(candidates)[top][latest], -1)
    return found
