"""What changed between two results: latency, time by layer type, and the layers that moved most."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.comparison import compare
from itttrace.old_analysis.selection import by_model
from itttrace.render.old_summary import headline
from itttrace.render.palette import GREY, stage_colour, type_colour
from itttrace.render.plots import scales, style
from itttrace.render.plots.layers import type_name
from itttrace.trace import Trace

MOST_ROWS = 8  # of stages, and of types
PAIRS = "Of each pair, the pale upper bar is BASE and the solid lower one is NEW. Each panel has its own scale."


class Panel(NamedTuple):
    heading: str
    table: pd.DataFrame
    names: list[str]
    colours: list[str]


def draw(trace: Trace, base: Trace, model: str | None = None, top: int = 10) -> Figure:
    found = compare(base, trace)
    latency, stages, types, layers = (
        by_model(base, table, model) for table in (found.latency, found.stages, found.types, found.layers)
    )
    stages = stages[~stages["stage"].isin(("infer", "callback"))].assign(phase="", verdict="")
    latency = latency.iloc[np.argsort(-(latency["base_ns"] * latency["base_count"]).to_numpy(float, na_value=0))]
    subject = ""
    if len(latency) > 1:  # layers of different models and phases have no common scale
        keys = latency[["model", "phase"]].iloc[0]
        types, layers = (table[(table[list(keys.index)] == keys).all(axis=1)] for table in (types, layers))
        subject = f" ({style.text(' '.join(keys).strip(), 36)})"
    notes = [PAIRS, *found.notices[:4]]
    if max(len(latency), len(stages), len(types)) > MOST_ROWS:
        notes.insert(1, f"A panel holds at most the {MOST_ROWS} largest stages or types; `itttrace compare` has all.")
    latency, stages, types, layers = latency[:MOST_ROWS], _largest(stages).sort_index(), _largest(types), layers[:top]
    panels = [
        Panel("Steady latency", latency, ["infer"] * len(latency), [stage_colour("infer")] * len(latency)),
        Panel("Start-up", stages, list(stages["stage"]), list(map(stage_colour, stages["stage"]))),
        Panel(f"Layer types, in one inference{subject}", types, list(map(type_name, types["type"])), _colours(types)),
        Panel(f"Layers that changed most{subject}", layers, style.texts(list(layers["layer"]), 38), _colours(layers)),
    ]
    if not (panels := [panel for panel in panels if panel.names]):
        raise Unavailable("these results have no stage or layer in common to draw: see `itttrace compare`")
    sides = (f"{side}: {style.text(headline(each), 66)}" for side, each in (("BASE", base), ("NEW", trace)))
    heights = [0.29 * len(panel.names) + 0.06 for panel in panels]
    figure = style.page(trace, _verdict(latency), 0.6 * len(panels) + sum(heights), notes, "    ".join(sides))
    for axes, panel in zip(
        figure.subplots(len(panels), squeeze=False, height_ratios=heights).flat, panels, strict=True
    ):
        _pairs(axes, panel)
    return figure


def _largest(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table[["base_ns", "new_ns"]].astype(float).max(axis=1).nlargest(MOST_ROWS).index]


def _pairs(axes: Axes, panel: Panel) -> None:
    heading, table, names, colours = panel
    axes.set_title(heading)
    y = np.arange(len(table))
    figures = {}
    for side, offset, alpha in (("base", -0.2, 0.35), ("new", 0.2, 1)):
        times = table[f"{side}_ns"].to_numpy(float, na_value=np.nan)
        axes.barh(y + offset, np.nan_to_num(times), 0.38, color=colours, alpha=alpha)
        figures[side.upper()] = ["" if np.isnan(ns) else units.duration(ns) for ns in times]
    figures["change"] = list(map(_change, table["change"]))
    figures["verdict" if any(table["verdict"]) else ""] = list(table["verdict"].fillna(""))
    style.rows(axes, _qualified(table, names))
    style.beside(axes, figures, widths=(7, 7, 7, 12))
    axes.set_xlim(0)
    scales.linear(axes.xaxis, scales.TIME, 6)


def _change(change: float) -> str:
    return "" if not np.isfinite(change) else f"{change:+.1%}" if change < 9 else f"{1 + change:,.0f}×"


def _colours(table: pd.DataFrame) -> list[str]:
    """Grey for what is no type, such as "(outside layers)"."""
    return [type_colour(kind) if kind[:1].isalpha() else GREY for kind in table["type"].fillna("")]


def _qualified(table: pd.DataFrame, names: list[str]) -> list[str]:
    """With the model and the phase, where the rows differ in those."""
    keys = [table[key].fillna("") for key in ("model", "phase") if table[key].nunique() > 1]
    rows = zip(names, *keys, strict=True)
    return [
        f"{' '.join(style.text(word, 16) for word in words).strip()}: {name}" if any(words) else name
        for name, *words in rows
    ]


def _verdict(latency: pd.DataFrame) -> str:
    known = latency.dropna(subset=["base_ns", "new_ns", "change"])
    if known.empty:
        return "BASE against NEW"
    row = known.iloc[0].to_dict()
    times = f"{units.duration(row['base_ns'])} → {units.duration(row['new_ns'])}"
    return (
        f"{style.text(row['model'], 30)} {row['phase']}".strip()
        + f": {times} ({_change(row['change'])}, {row['verdict']})"
    )
