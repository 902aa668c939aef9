"""Sampled curves under the stages, which the memory and power plots share."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import vocabulary
from itttrace.errors import Unavailable
from itttrace.render.palette import stage_colour
from itttrace.render.plots import labels, scales, style
from itttrace.render.plots.bars import COLUMNS, Bars, draw_lane
from itttrace.trace import Series
from itttrace.trace.intervals import Window
from itttrace.trace.spans import Floats, Ints
from itttrace.views.plots.parts import Caption, TimeAxis

LANE = 0.2  # inches
MOST_SHADED = 20  # occurrences of a stage, for them to be shaded behind the curves


def under_stages(
    title: str, caption: Caption, axis: TimeAxis, stage_spans: pd.DataFrame
) -> tuple[Figure, Axes]:
    """Axes for curves, beneath a row for each stage, whichever thread ran it."""
    lanes = _lanes(stage_spans, axis.window)
    figure = style.page(title, caption, 3.6 + LANE * len(lanes))
    if lanes:
        above, axes = figure.subplots(2, sharex=True, height_ratios=(LANE * len(lanes), 3))
        _draw_stages(above, axes, lanes)
    else:
        axes = figure.subplots()
    scales.run_time(axes, axis)
    axes.grid()
    return figure, axes


def reduced(series: Series, window: Window) -> tuple[Ints, Floats]:
    """The samples in the window and one either side; of many, the extremes in each column."""
    first, last = series.time_ns.searchsorted((window.start_ns, window.end_ns))
    if last == 0 or first == len(series.time_ns):
        raise Unavailable(f"no sample of {series.name} lies in that window")
    shown = slice(max(first - 1, 0), last + 1)
    time = series.time_ns[shown]
    value = series.value[shown]
    if len(time) <= 4 * COLUMNS:
        return time, value
    edges = np.unique(time.searchsorted(np.linspace(time[0], time[-1], 2 * COLUMNS)))
    extremes = np.column_stack((np.fmin.reduceat(value, edges), np.fmax.reduceat(value, edges)))
    return time[edges].repeat(2), extremes.ravel()


def _lanes(stage_spans: pd.DataFrame, window: Window) -> dict[str, Bars]:
    lanes = {}
    for stage in vocabulary.STAGES:
        own = stage_spans[stage_spans["stage"] == stage]
        bars = Bars(window).add(own["start_ns"], own["end_ns"])
        if bars.count:
            lanes[stage] = bars
    return lanes


def _draw_stages(above: Axes, curves: Axes, lanes: dict[str, Bars]) -> None:
    for y, (stage, bars) in enumerate(lanes.items()):
        colour = stage_colour(stage)
        draw_lane(above, y, 0.75, {colour: bars})
        if stage != "infer" and bars.count <= MOST_SHADED:
            for start, end in zip(bars.start.tolist(), bars.end.tolist(), strict=True):
                curves.axvspan(start, end, color=colour, alpha=0.12, lw=0)
    labels.rows(above, list(lanes))
    above.tick_params(axis="x", length=0)
    above.spines["bottom"].set_visible(False)
