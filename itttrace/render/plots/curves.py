"""Sampled curves under the stages, which the memory and power plots share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace.errors import Unavailable
from itttrace.old_analysis.stages import STAGES, stage_spans
from itttrace.render.palette import stage_colour
from itttrace.render.plots import style
from itttrace.render.plots.bars import COLUMNS, Bars, Window, draw_lane
from itttrace.render.plots.timeline import time_axis
from itttrace.trace import Series, Trace


def under_stages(trace: Trace, title: str, notes: Sequence[str], within: Window) -> tuple[Figure, Axes]:
    """Axes for curves, beneath a row for each stage, whichever thread ran it."""
    spans = stage_spans(trace)
    lanes = {
        stage: bars
        for stage in STAGES
        if len(own := spans[spans["stage"] == stage])
        and (bars := Bars(within).add(own["start_ns"], own["start_ns"] + own["duration_ns"])).count
    }
    figure = style.page(trace, title, 3.6 + 0.2 * len(lanes), notes)
    if lanes:
        above, axes = figure.subplots(2, sharex=True, height_ratios=(0.2 * len(lanes), 3))
        for y, (stage, bars) in enumerate(lanes.items()):
            draw_lane(above, y, 0.75, {stage_colour(stage): bars})
            for start, end in zip(bars.start, bars.end, strict=True) if stage != "infer" and bars.count <= 20 else ():
                axes.axvspan(start, end, color=stage_colour(stage), alpha=0.12, lw=0)
        style.rows(above, list(lanes))
        above.tick_params(axis="x", length=0)
        above.spines["bottom"].set_visible(False)
    else:
        axes = figure.subplots()
    time_axis(axes, trace, within)
    axes.grid()
    return figure, axes


def reduced(series: Series, within: Window) -> tuple[np.ndarray, np.ndarray]:
    """The samples in the window and one either side; of many, the lowest and highest in each column."""
    first, last = series.time_ns.searchsorted(within)
    if last == 0 or first == len(series.time_ns):
        raise Unavailable(f"no sample of {series.name} lies in that window")
    time, value = (column[max(first - 1, 0) : last + 1] for column in (series.time_ns, series.value))
    if len(time) <= 4 * COLUMNS:
        return time, value
    edges = np.unique(time.searchsorted(np.linspace(time[0], time[-1], 2 * COLUMNS)))
    extremes = np.column_stack((np.fmin.reduceat(value, edges), np.fmax.reduceat(value, edges)))
    return time[edges].repeat(2), extremes.ravel()
