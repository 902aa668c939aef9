"""Time by layer type."""

from __future__ import annotations

import pandas as pd
from matplotlib.figure import Figure

from itttrace import units
from itttrace.render.palette import GREY, type_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.layers import FROM_COUNTERS, of_models, timed_layers, type_name
from itttrace.trace import Trace


def draw(trace: Trace, model: str | None = None, top: int = 12) -> Figure:
    layers = timed_layers(trace, model)
    types = layers.groupby("type").agg(time=("self_ns", "sum"), share=("share", "sum"), layers=("layer", "size"))
    types = types.sort_values("time", ascending=False, kind="stable")
    shown, rest = (types[:top], types[top:]) if len(types) > top + 1 else (types, types[:0])
    names, colours = list(map(type_name, shown.index)), list(map(type_colour, shown.index))
    if len(rest):
        shown = pd.concat([shown, rest.agg(["sum"])])
        names, colours = [*names, f"{len(rest)} other types"], [*colours, GREY]
    notes = [FROM_COUNTERS] * bool((layers["source"] == "counters").any())
    figure = style.page(trace, f"{of_models(layers)}: time by layer type", 0.8 + 0.3 * len(shown), notes)
    axes = figure.subplots()
    axes.barh(range(len(shown)), shown["time"].to_numpy(float), 0.7, color=colours)
    style.rows(axes, names)
    figures = {
        "share": list(map(units.percent, shown["share"])),
        "time": list(map(units.duration, shown["time"])),
        "layers": [f"{count:,}" for count in shown["layers"]],
    }
    style.beside(axes, figures)
    axes.set_xlabel("Time over all inferences" if layers["count"].notna().all() else "Time in a mean inference")
    scales.linear(axes.xaxis, scales.TIME)
    return figure
