"""What changed between two results: latency, time by layer type, and the layers that moved most."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import units
from itttrace.analysis.comparison import compare
from itttrace.analysis.selection import by_model
from itttrace.errors import Unavailable
from itttrace.render.palette import GREY, stage_colour, type_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.layers import type_name
from itttrace.render.summary import headline
from itttrace.trace import Trace

MOST_ROWS = 8  # of stages, and of types
PAIRS = "Of each pair, the pale upper bar is BASE and the solid lower one is NEW. Each panel has its own scale."


def draw(trace: Trace, base: Trace, model: str | None = None, top: int = 10) -> Figure:
    found = compare(base, trace)
    latency, stages, types, layers = (
        by_model(base, table, model).copy() for table in (found.latency, found.stages, found.types, found.layers)
    )
    stages = stages[~stages["stage"].isin(("infer", "callback"))].assign(phase="", verdict="")
    panels = [
        (heading, table, names, colours)
        for heading, table, names, colours in (
            ("Steady latency", latency, ["infer"] * len(latency), [stage_colour("infer")] * len(latency)),
            ("Before that", stages, list(stages["stage"]), list(map(stage_colour, stages["stage"]))),
            ("Layer types, in one inference", types, list(map(type_name, types["type"])), _colours(types)),
            ("Layers that changed most", layers[:top], style.texts(list(layers["layer"][:top]), 38), _colours(layers)),
        )
        if len(table)
    ]
    if not panels:
        raise Unavailable("these results have no stage or layer in common to draw: see `itttrace compare`")
    counts = [
        len(table) if heading.startswith("Layers") else min(len(table), MOST_ROWS) for heading, table, *_ in panels
    ]
    sides = (f"{side}: {style.text(headline(each), 66)}" for side, each in (("BASE", base), ("NEW", trace)))
    height = 0.65 * len(panels) + 0.29 * sum(counts)
    figure = style.page(trace, _verdict(latency), height, [PAIRS, *found.notices[:4]], "    ".join(sides))
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=[count + 0.2 for count in counts])
    for axes, count, (heading, table, names, colours) in zip(grid.flat, counts, panels, strict=True):
        _pairs(axes, table[:count], _qualified(table[:count], names[:count]), colours[:count])
        axes.set_title(heading)
    return figure


def _pairs(axes: Axes, table: pd.DataFrame, names: list[str], colours: list[str]) -> None:
    y = np.arange(len(table))
    figures = {}
    for side, offset, alpha in (("base", -0.2, 0.35), ("new", 0.2, 1)):
        times = table[f"{side}_ns"].to_numpy(float, na_value=np.nan)
        axes.barh(y + offset, np.nan_to_num(times), 0.38, color=colours, alpha=alpha)
        figures[side.upper()] = ["" if np.isnan(ns) else units.duration(ns) for ns in times]
    figures["change"] = list(map(_change, table["change"]))
    figures["verdict" if any(table["verdict"]) else ""] = list(table["verdict"].fillna(""))
    style.rows(axes, names)
    style.beside(axes, figures, widths=(7, 7, 7, 12))
    axes.set_xlim(0)
    scales.linear(axes.xaxis, scales.TIME, 6)


def _change(change: float) -> str:
    return "" if not np.isfinite(change) else f"{change:+.1%}" if change < 9 else f"{1 + change:,.0f}×"


def _colours(table: pd.DataFrame) -> list[str]:
    return [
        GREY if kind.startswith("(") else type_colour(kind) for kind in table["type"].fillna("")
    ]  # "(outside layers)"


def _qualified(table: pd.DataFrame, names: list[str]) -> list[str]:
    """With the model and the phase, where the rows differ in those."""
    keys = [table[key].fillna("") for key in ("model", "phase") if table[key].nunique() > 1]
    rows = zip(names, *keys, strict=True)
    return [
        f"{' '.join(style.text(word, 16) for word in words).strip()}: {name}" if words else name
        for name, *words in rows
    ]


def _verdict(latency: pd.DataFrame) -> str:
    known = latency.dropna(subset=["base_ns", "new_ns", "change"])
    if known.empty:
        return "BASE against NEW"
    row = known.iloc[int((known["base_ns"] * known["base_count"]).argmax())].to_dict()
    times = f"{units.duration(row['base_ns'])} → {units.duration(row['new_ns'])}"
    return (
        f"{style.text(row['model'], 30)} {row['phase']}".strip()
        + f": {times} ({_change(row['change'])}, {row['verdict']})"
    )
