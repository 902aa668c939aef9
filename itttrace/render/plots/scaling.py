"""Time, operations and memory against the size of the input."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from math import prod

import numpy as np
from matplotlib.figure import Figure

from itttrace.errors import Unavailable
from itttrace.old_analysis.scaling import scaling
from itttrace.old_analysis.selection import chosen_models
from itttrace.old_analysis.shapes import input_shapes
from itttrace.render.plots import scales, style
from itttrace.trace import Trace

PANELS = (  # column, title, units
    ("p50_ns", "Median latency", scales.TIME),
    ("operations", "Operations for one inference", scales.COUNT),
    ("gflops_per_s", "Rate, GFLOP/s", scales.PLAIN),
    ("min_memory_bytes", "Least memory for activations", scales.BYTES),
)


def draw(trace: Trace, model: str | None = None) -> Figure:
    table = scaling(trace)
    notes = list(table.attrs["notes"])
    table = table[table["input_elements"].fillna(0) > 0]
    if model is not None:
        table = table[table["network"].isin(table["network"][table["model"].isin(chosen_models(trace, model))])]
    table = table[table.groupby("network")["input_elements"].transform("nunique") > 1]
    if table.empty:
        raise Unavailable(
            "no scaling to draw: no model was recorded with two input sizes; "
            "try `itttrace profile MODEL --shape A --shape B`"
        )
    table = table.assign(operations=table["flops"] + table["iops"])
    panels = [panel for panel in PANELS if table[panel[0]].notna().any()]
    networks = table["network"].unique()
    if len(networks) > len(style.SERIES):
        notes.append(f"The first {len(style.SERIES)} of {len(networks)} models; --of picks another.")
    notes.append("The first call with each shape is left out, unless it is the only one. Shading reaches to p99.")
    title = f"{style.text(networks[0], 36)}: scaling" if len(networks) == 1 else "Scaling"
    down, across = (2, 2) if len(panels) == 4 else (1, len(panels))
    figure = style.page(trace, f"{title} with the size of the input", 1 + 2.5 * down, notes)
    grid = figure.subplots(down, across, sharex=True, squeeze=False)
    sizes = table["input_elements"].to_numpy(float)
    log = _spaced(np.log(sizes)) > _spaced(sizes) and sizes.max() > 8 * sizes.min()
    for axes, (column, heading, unit) in zip(grid.flat, panels, strict=True):
        for network, colour, marker in zip(networks, style.SERIES, cycle("os^D"), strict=False):
            own = table[table["network"] == network]
            x, y, p99 = (own[name].to_numpy(float, na_value=np.nan) for name in ("input_elements", column, "p99_ns"))
            axes.plot(x, y, color=colour, marker=marker, ms=5 if len(own) < 40 else 2, lw=1.4)
            if column == "p50_ns":
                axes.fill_between(x, y, p99, color=colour, alpha=0.12, lw=0)
        axes.set(title=heading, xscale="log" if log else "linear")
        axes.grid()
        # On a log scale alone, growth in proportion would look explosive.
        if log and column != "gflops_per_s" and table[column].min() > 0:
            axes.set_yscale("log")
            scales.logarithmic(axes.yaxis, unit)
        else:
            axes.set_ylim(0, axes.get_ylim()[1] * 1.03)
            scales.linear(axes.yaxis, unit, 5)
    if len(networks) > 1:
        style.legend(grid[0, -1], dict(zip((style.text(n, 24) for n in networks), style.SERIES, strict=False)))
    for axes in grid[-1]:
        if len(networks) == 1 and len(sizes) == len(set(sizes)) and _spaced(np.log(sizes) if log else sizes) > 0.06:
            axes.set_xticks(sizes, list(brief_shapes(trace, list(table["shape"])).values()), rotation=30, ha="right")
            axes.set_xticks([], minor=True)
            axes.set_xlabel("Input shape, by its number of elements")
        else:
            (scales.logarithmic if log else scales.linear)(axes.xaxis, scales.COUNT)
            axes.set_xlabel("Elements in the inputs")
    return figure


def _spaced(places: np.ndarray) -> float:
    """The smallest gap, as a share of the whole range."""
    return float(np.diff(np.unique(places)).min() / np.ptp(places))


def brief_shapes(trace: Trace, shapes: Sequence[str]) -> dict[str, str]:
    """For each value of `shape`, smallest first, only the dimensions that tell it from the others."""
    known = input_shapes(trace)
    varying = [name for name in known[shapes[0]] if len({known[shape].get(name) for shape in shapes}) > 1]
    brief = {
        shape: " ".join(dict.fromkeys("×".join(map(str, known[shape].get(name, ()))) for name in varying))
        for shape in sorted(shapes, key=lambda shape: sum(map(prod, known[shape].values())))
    }
    if len({style.text(words, 26) for words in brief.values()}) < len(brief):
        return {shape: f"{style.text(words, 22)} ({n})" for n, (shape, words) in enumerate(brief.items(), 1)}
    return {shape: style.text(words, 26) for shape, words in brief.items()}
