"""Intervals of any number, reduced to what a picture can show."""

from __future__ import annotations

from collections.abc import Container, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike, NDArray

from itttrace.errors import Error
from itttrace.trace import Trace

COLUMNS = 500  # across a plot
WIDE = 4  # columns: a bar of this width is never merged
LEAST_FILL = 0.12  # so that a column with anything in it shows
MERGED = "Bars too thin to tell apart are merged: the height of the band is the share of the time that they fill."

Window = tuple[int, int]


def window(trace: Trace, start_ns: int | None, end_ns: int | None) -> Window:
    whole = trace.run.duration_ns or max((int(spans.end.max()) for spans in trace.spans()), default=0)
    start, end = start_ns or 0, max(whole, 1) if end_ns is None else end_ns
    if end <= start:
        raise Error(f"the window ends before it starts: the run lasts {whole / 1e9:.3f} s")
    return start, end


class Bars:
    """The bars of one colour in one lane. Once they outnumber the columns, the thin ones become a band."""

    def __init__(self, within: Window) -> None:
        self.window, self.column_ns = within, (within[1] - within[0]) / COLUMNS
        self.start, self.end = np.empty((2, 0), np.int64)
        self.fill: NDArray[np.float64] | None = None  # the share of each column that merged bars cover
        self.count = self.total_ns = 0

    def add(self, start: ArrayLike, end: ArrayLike) -> Bars:
        starts, ends = np.asarray(start, np.int64), np.asarray(end, np.int64)
        seen = (ends >= self.window[0]) & (starts < self.window[1])
        starts, ends = starts[seen].clip(*self.window), ends[seen].clip(*self.window)
        self.count, self.total_ns = self.count + len(starts), self.total_ns + int((ends - starts).sum())
        self.start, self.end = np.append(self.start, starts), np.append(self.end, ends)
        if self.count > COLUMNS:
            thin = self.end - self.start < WIDE * self.column_ns
            thin |= len(thin) - thin.sum() > COLUMNS  # so many wide ones overlap, and would hide each other
            fill = self._after(self.start[thin]) - self._after(self.end[thin])
            self.fill = fill if self.fill is None else self.fill + fill
            self.start, self.end = self.start[~thin], self.end[~thin]
        return self

    def _after(self, times: NDArray[np.int64]) -> NDArray[np.float64]:
        """The share of each column that lies after a time, summed over the times."""
        place = (times - self.window[0]) / self.column_ns
        column = place.astype(np.int64)
        passed = np.bincount(column, minlength=COLUMNS + 1).cumsum()
        return np.asarray(passed - np.bincount(column, place - column, COLUMNS + 1), np.float64)[:COLUMNS]


def draw_lane(axes: Axes, y: float, height: float, lane: Mapping[str, Bars], to_scale: Container[str] = ()) -> None:
    """`lane` has the bars of each colour. They are widened until they show, but for the colours `to_scale`.

    The y axis points down.
    """
    base = np.zeros(COLUMNS)
    crowd = np.maximum(sum((bars.fill for bars in lane.values() if bars.fill is not None), base), 1)
    # The rare colours come last, so that a short first inference is not painted over.
    for colour, bars in sorted(lane.items(), key=lambda item: (item[0] in to_scale, -item[1].total_ns)):
        if bars.fill is not None:
            least = np.where((bars.fill > 1e-9) & (colour not in to_scale), LEAST_FILL, 0)
            top = np.minimum(base + np.maximum(bars.fill / crowd, least), 1)
            edges, floor = np.linspace(*bars.window, COLUMNS + 1), y + height / 2
            axes.stairs(floor - top * height, edges, baseline=floor - base * height, fill=True, color=colour, lw=0)
            base = top
        width = (bars.end - bars.start).astype(float)
        gap = np.minimum(width / 5, bars.column_ns / 2) * (bars.count > 1)  # keeps calls in a row countable
        left, right = bars.start, bars.start + np.maximum(width - gap, bars.column_ns / 2 * (colour not in to_scale))
        corners = np.empty((len(left), 4, 2))
        corners[..., 0] = np.column_stack((left, left, right, right))
        corners[..., 1] = y + height / 2 * np.array([-1, 1, 1, -1])
        boxes = PolyCollection(list(corners), facecolors=colour, lw=0, snap=False, zorder=1 + (colour not in to_scale))
        axes.add_collection(boxes, autolim=False)
