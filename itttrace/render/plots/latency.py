"""Each inference over time, and the distribution of the steady ones."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.inferences import inferences, input_shapes
from itttrace.render import palette
from itttrace.render.plots import scales, style
from itttrace.render.plots.scaling import brief_shapes
from itttrace.trace import Trace

MOST_MODELS = 4
GRID = 600, 200  # of calls that fall on the same cell, one is drawn


def draw(trace: Trace, model: str | None = None, start_ns: int | None = None, end_ns: int | None = None) -> Figure:
    every = inferences(trace, model, start_ns, end_ns)
    calls = every[every["duration_ns"].notna() & ~every["failed"] & ~every["truncated"]]
    if calls.empty:
        place = f"this {trace.run.source}" if start_ns is None and end_ns is None else "that window"
        raise Unavailable(f"no latency to draw: {place} holds no inference that ran to its end")
    calls = calls.assign(ns=calls["duration_ns"].to_numpy(float).clip(1))
    models = calls.groupby("model")["ns"].sum().sort_values(ascending=False).index
    notes = []
    if len(models) > MOST_MODELS:
        notes.append(f"The {MOST_MODELS} busiest of {len(models)} models; --of picks another.")
    if len(calls) < len(every):
        notes.append(f"Left out: {units.plural(len(every) - len(calls), 'inference')} that failed or never ended.")
    if (queued := calls["queue_ns"].dropna()).any():
        notes.append(f"Asynchronous calls also waited in the queue, for a median of {units.duration(queued.median())}.")
    models = models[:MOST_MODELS]
    figure = style.page(trace, "Latency of each inference", 1.6 + 2.1 * len(models), notes)
    grid = figure.subplots(len(models), 2, sharey="row", width_ratios=(4, 1), squeeze=False)
    for label, (over_time, spread) in zip(models, grid, strict=True):
        over_time.sharex(grid[0, 0])
        _model(trace, label, calls[calls["model"] == label], over_time, spread)
    grid[-1, 0].set_xlabel("Time since the start of the run")
    grid[-1, 1].set_xlabel("Steady calls")
    return figure


def _model(trace: Trace, label: str, calls: pd.DataFrame, over_time: Axes, spread: Axes) -> None:
    first, steady = calls[calls["stage"] == "first_infer"], calls[calls["stage"] == "infer"]
    # The scale is that of the steady calls: the first can take a hundred times as long.
    times = (steady if len(steady) else calls)["ns"]
    log = times.max() > 6 * times.median() or times.max() > 30 * times.min()
    scale, back = (np.log, np.exp) if log else (np.asarray, np.asarray)
    least, most = scale([times.min() * 0.99, times.max() * 1.01])
    low, high = back([least - (most - least) * 0.06, most + (most - least) * 0.1]).clip(0)
    over_time.set(yscale="log" if log else "linear", ylim=(low, high))
    over_time.set_title(f"{style.text(label, 60)}, {units.plural(len(calls), 'call')}")
    (scales.logarithmic if log else scales.linear)(over_time.yaxis, scales.TIME)
    scales.linear(over_time.xaxis, scales.TIME, 6)
    over_time.grid(axis="y")

    entries: dict[str, str | Artist] = {}
    groups = _groups(trace, steady)
    for (name, own), colour in zip(groups.items(), style.SERIES, strict=False):
        x, y = own["start_ns"].to_numpy(), own["ns"].to_numpy()
        _, distinct = np.unique(_cell(x, GRID[0]) * (GRID[1] + 1) + _cell(scale(y), GRID[1]), return_index=True)
        size, dense = (4.5 if len(steady) < 300 else 2), len(distinct) > 3000
        over_time.plot(x[distinct], y[distinct], "o", color=colour, ms=size, mew=0, rasterized=dense)
        entries[name] = colour
    if len(first):
        colour, words = palette.stage_colour("first_infer"), f"first, {units.duration(first['ns'].iloc[0])}"
        x, y = first["start_ns"].iloc[0], first["ns"].iloc[0]
        marker = "^" if y > high else "v" if y < low else "D"
        entries[words] = over_time.plot(x, np.clip(y, low, high), marker, color=colour, ms=7, clip_on=False)[0]
    if len(steady):
        edges = back(np.linspace(least, most, min(9 + int(len(steady) ** 0.5), 50)))
        columns = [own["ns"].to_numpy() for own in groups.values()]
        spread.hist(columns, edges.tolist(), stacked=True, orientation="horizontal", color=style.SERIES[: len(groups)])
        for name, ns, dashes in zip(("p50", "p99"), np.percentile(steady["ns"], (50, 99)), ("-", "--"), strict=True):
            for axes in (over_time, spread):
                entries[f"{name} {units.duration(ns)}"] = axes.axhline(ns, color=style.INK, lw=0.8, ls=dashes)
    scales.linear(spread.xaxis, scales.COUNT, 3, whole=True)
    style.legend(spread, entries)


def _groups(trace: Trace, steady: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By phase or shape, where a few of those explain the spread."""
    if (steady["phase"] != "").any():
        return {str(phase) or "other": own for phase, own in steady.groupby("phase")}
    shapes = [shape for shape in steady["shape"].unique() if shape in input_shapes(trace)]
    if 1 < len(shapes) == steady["shape"].nunique() <= len(style.SERIES):
        return {name: steady[steady["shape"] == shape] for shape, name in brief_shapes(trace, shapes).items()}
    return {"steady": steady} if len(steady) else {}


def _cell(values: np.ndarray, cells: int) -> np.ndarray:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1) * cells, np.int64)
