"""Each layer's rate against its arithmetic intensity, under the ceilings of the traced machine."""

from __future__ import annotations

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.layers import layers
from itttrace.render.palette import type_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.layers import layer_names, of_models, timed_layers, type_legend
from itttrace.trace import Trace

BLANK = Line2D([], [], ls="none")
RATE, BANDWIDTH = "_gflops_per_s", "memory_gbytes_per_s"  # keys of Run.calibration; a precision precedes RATE
UNCALIBRATED = "No ceilings: run `itttrace doctor --calibrate` on the traced machine, then trace again."
OFF_CPU = "No ceilings: they are measured for the CPU, and these layers ran elsewhere."
CEILINGS = (
    "Ceilings were measured on all cores of the traced machine. A layer whose data is in cache can pass the slope."
)


def draw(trace: Trace, model: str | None = None, top: int = 8) -> Figure:
    timed_layers(trace, model)
    table = layers(trace, model=model)
    table["share"] /= table["share"].sum()
    shown = table[(table["intensity"] > 0) & (table["gflops_per_s"] > 0)]
    if shown.empty:
        why = " ".join(table.attrs["notes"][:1]).removesuffix(".") or "none of its layers computes anything"
        raise Unavailable(f"no roofline to draw: {why[:1].lower()}{why[1:]}")
    on_cpu = not (shown["device"].str.len().gt(0) & ~shown["device"].str.startswith("CPU")).any()
    ceilings = {name: value for name, value in trace.run.calibration.items() if on_cpu and 0 < value < np.inf}
    notes = [
        "Area is a layer's share of the time. Operations and bytes are derived from the graph; times are measured."
    ]
    notes.append(CEILINGS if ceilings else UNCALIBRATED if on_cpu else OFF_CPU)
    if left := len(table) - len(shown):
        share = units.percent(max(1 - shown["share"].sum(), 0))
        notes.append(f"Not shown: {units.plural(left, 'layer')} with no arithmetic or no count, {share} of the time.")

    named = shown.head(top)
    figure = style.page(trace, f"{of_models(table)}: roofline", max(5.2, 3.6 + 0.2 * len(named)), notes)
    axes = figure.subplots()
    x, y = shown["intensity"].to_numpy(), shown["gflops_per_s"].to_numpy()
    areas = 10 + 500 * shown["share"] / max(shown["share"].max(), 0.1)
    colours = list(map(type_colour, shown["type"]))
    axes.scatter(x, y, areas, colours, alpha=0.8, edgecolors="white", linewidths=0.4 * (len(shown) < 300), zorder=3)
    axes.set(xscale="log", yscale="log", xlabel="Operations for each byte moved", ylabel="GFLOP/s")
    axes.set(xlim=(x.min() / 2, x.max() * 2), ylim=(y.min() / 2, y.max() * 2))
    roofs = _ceilings(axes, ceilings)
    for axis in (axes.xaxis, axes.yaxis):
        scales.logarithmic(axis, scales.PLAIN)
    axes.grid()
    style.legend(axes, roofs | type_legend(shown["type"], shown["share"]) | _numbered(axes, named))
    return figure


def _ceilings(axes: Axes, ceilings: dict[str, float]) -> dict[str, str | Artist]:
    rates = {name.removesuffix(RATE): value for name, value in ceilings.items() if name.endswith(RATE)}
    if not rates or not (bandwidth := ceilings.get(BANDWIDTH)):
        return {}
    (left, right), (bottom, top), peak = axes.get_xlim(), axes.get_ylim(), max(rates.values())
    left, right = min(left, min(rates.values()) / bandwidth / 4), max(right, peak / bandwidth * 3)
    axes.set(xlim=(left, right), ylim=(min(bottom, left * bandwidth), max(top, 1.5 * peak)))
    entries: dict[str, str | Artist] = {}
    for precision, dashes in zip(sorted(rates, key=rates.__getitem__), cycle(("-", "--", ":", "-."))):
        rate = rates[precision]
        line = axes.plot([rate / bandwidth, right], [rate, rate], color=style.INK, lw=1, ls=dashes)
        entries[f"{style.text(precision, 12)} ceiling, {units.number(rate)} GFLOP/s"] = line[0]
    slope = axes.plot([left, peak / bandwidth], [left * bandwidth, peak], color="#999999", lw=2)
    return entries | {f"memory, {units.number(bandwidth)} GB/s": slope[0], " ": BLANK}


def _numbered(axes: Axes, named: pd.DataFrame) -> dict[str, str | Artist]:
    """Names would cover each other, so the top layers get numbers, and those that lie together one label."""
    points = np.log(named[["intensity", "gflops_per_s"]].to_numpy())
    places = points / np.diff(np.log([axes.get_xlim(), axes.get_ylim()])).T
    clusters: dict[int, list[int]] = {}
    for row, place in enumerate(places):
        near = next((first for first in clusters if (abs(places[first] - place) < (0.05, 0.04)).all()), row)
        clusters.setdefault(near, []).append(row + 1)
    for row, numbers in clusters.items():
        runs = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1)
        words = ",".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        label = axes.annotate(
            words, np.exp(points[row]), (7, 7), textcoords="offset points", size=8, weight="bold", zorder=4
        )
        label.set_bbox({"boxstyle": "round,pad=0.12", "facecolor": "white", "alpha": 0.75, "lw": 0})
    return {"": BLANK} | {f"{number}  {name}": BLANK for number, name in enumerate(layer_names(named, 36), 1)}
