"""Intervals of any number, reduced to what a picture can show."""

from __future__ import annotations

from collections.abc import Container, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from itttrace.trace.intervals import Window
from itttrace.trace.spans import Floats, Ints

COLUMNS = 500  # across a plot
WIDE = 4  # columns: a bar of this width is never merged
LEAST_FILL = 0.12  # so that a column with anything in it shows
MERGED = (
    "Bars too thin to tell apart are merged: "
    "the height of the band is the share of the time that they fill."
)


class Bars:
    """The bars of one colour in one lane. Once they outnumber the columns, thin ones are a band."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.column_ns = (window.end_ns - window.start_ns) / COLUMNS
        self.start = np.empty(0, np.int64)
        self.end = np.empty(0, np.int64)
        self.fill: Floats | None = None  # the share of each column that merged bars cover
        self.count = 0
        self.total_ns = 0

    def add(self, start: ArrayLike, end: ArrayLike) -> Bars:
        seen = self.window.overlaps(start, end)
        starts = self.window.clip(start)[seen]
        ends = self.window.clip(end)[seen]
        self.count += len(starts)
        self.total_ns += int((ends - starts).sum())
        self.start = np.append(self.start, starts)
        self.end = np.append(self.end, ends)
        if self.count > COLUMNS:
            self._merge_thin_bars()
        return self

    def _merge_thin_bars(self) -> None:
        thin = self.end - self.start < WIDE * self.column_ns
        if np.count_nonzero(~thin) > COLUMNS:  # so many wide ones overlap, and hide each other
            thin[:] = True
        fill = self._after(self.start[thin]) - self._after(self.end[thin])
        self.fill = fill if self.fill is None else self.fill + fill
        self.start = self.start[~thin]
        self.end = self.end[~thin]

    def _after(self, times: Ints) -> Floats:
        """The share of each column that lies after a time, summed over the times."""
        place = (times - self.window.start_ns) / self.column_ns
        column = place.astype(np.int64)
        passed = np.bincount(column, minlength=COLUMNS + 1).cumsum()
        before = np.bincount(column, place - column, COLUMNS + 1)
        return np.asarray(passed - before, np.float64)[:COLUMNS]


Lane = Mapping[str, Bars]  # by colour


def is_merged(lane: Lane) -> bool:
    return any(bars.fill is not None for bars in lane.values())


def draw_lane(
    axes: Axes, y: float, height: float, lane: Lane, to_scale: Container[str] = ()
) -> None:
    """Bars are widened until they show, but for the colours `to_scale`. The y axis points down."""
    stacked = np.zeros(COLUMNS)
    fills = [bars.fill for bars in lane.values() if bars.fill is not None]
    crowd = np.maximum(sum(fills, stacked), 1)
    floor = y + height / 2
    # The rare colours come last, so that a short first inference is not painted over.
    for colour in sorted(lane, key=lambda colour: (colour in to_scale, -lane[colour].total_ns)):
        bars = lane[colour]
        widen = colour not in to_scale
        if bars.fill is not None:
            least = np.where((bars.fill > 1e-9) & widen, LEAST_FILL, 0)
            top = np.minimum(stacked + np.maximum(bars.fill / crowd, least), 1)
            edges = np.linspace(bars.window.start_ns, bars.window.end_ns, COLUMNS + 1)
            baseline = floor - stacked * height
            axes.stairs(
                floor - top * height, edges, baseline=baseline, fill=True, color=colour, lw=0
            )
            stacked = top
        corners = _corners(bars, y, height, widen)
        boxes = PolyCollection(corners, facecolors=colour, lw=0, snap=False)
        boxes.set_zorder(2 if widen else 1)
        axes.add_collection(boxes, autolim=False)


def _corners(bars: Bars, y: float, height: float, widen: bool) -> list[Floats]:
    width = (bars.end - bars.start).astype(float)
    if bars.count > 1:  # a gap keeps calls in a row countable
        width -= np.minimum(width / 5, bars.column_ns / 2)
    if widen:
        width = np.maximum(width, bars.column_ns / 2)
    left = bars.start
    right = bars.start + width
    corners = np.empty((len(left), 4, 2))
    corners[..., 0] = np.column_stack((left, left, right, right))
    corners[..., 1] = y + height / 2 * np.array([-1, 1, 1, -1])
    return list(corners)
