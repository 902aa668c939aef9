"""The layers that take the most time, with their spread."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from itttrace import units
from itttrace.errors import Unavailable
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.selection import by_model
from itttrace.render.palette import type_colour
from itttrace.render.plots import scales, style
from itttrace.trace import Trace

MINOR = 0.1  # of the time in layers
MOST_TYPES = 9  # in a legend
FROM_COUNTERS = "Times from OpenVINO's performance counters are means over the run, and have no spread."
SPREAD = "Bars are means. Lines run from the median (○) to the 99th percentile, and leave out the first inference."


def draw(trace: Trace, model: str | None = None, top: int = 20) -> Figure:
    table = timed_layers(trace, model)
    # A pipeline's tokenizer runs once for many runs of its language model, and would set the scale.
    minor = (table.groupby("model")["share"].transform("sum") < MINOR) & (model is None)
    aside = table[minor] if table["share"][minor].sum() < 2 * MINOR else table[:0]
    table = table.drop(aside.index)
    shown = table.head(top)
    mean, p50, p99 = (shown[name].to_numpy(float, na_value=np.nan) for name in ("mean_ns", "p50_ns", "p99_ns"))
    # One layer's slow call must not squeeze all the bars.
    slow = np.fmax(mean, p99)
    limit = 1.04 * min(slow.max(), max(2 * np.fmax(mean, p50).max(), 1.5 * np.median(slow))) or 1
    notes = [FROM_COUNTERS] * bool((shown["source"] == "counters").any()) + [SPREAD] * bool(np.isfinite(p50).any())
    if len(aside):
        names, share = ", ".join(aside["model"].unique()[:5]), units.percent(aside["share"].sum())
        notes.append(f"Left out, with {share} of the time: {names}. --of picks any model.")
    title = f"{of_models(table)}: " + (
        f"the top {len(shown)} of {len(table):,} layers take {units.percent(shown['share'].sum())} of the time"
        if len(shown) < len(table)
        else f"time in {units.plural(len(table), 'layer')}"
    )
    figure = style.page(trace, title, 1.0 + style.ROW * len(shown), notes)
    axes, y = figure.subplots(), np.arange(len(shown))
    axes.barh(y, mean, 0.7, color=list(map(type_colour, shown["type"])))
    axes.hlines(y, p50, np.minimum(p99, limit), style.INK, lw=0.8)
    axes.plot(np.where(p99 <= limit, p99, np.nan), y, "|", color=style.INK, ms=6)
    axes.plot(np.where(p99 > limit, limit, np.nan), y, ">", color=style.INK, ms=4, clip_on=False)
    axes.plot(p50, y, "o", color="white", mec=style.INK, ms=4.5)
    style.rows(axes, layer_names(shown))
    figures = {"share": list(map(units.percent, shown["share"])), "mean": list(map(units.duration, mean))}
    for name, times in (("p50", p50), ("p99", p99)) if SPREAD in notes else ():
        figures[name] = ["" if np.isnan(ns) else units.duration(ns) for ns in times]
    style.beside(axes, figures)
    axes.set(xlim=(0, limit), xlabel="Time for one run of the layer")
    scales.linear(axes.xaxis, scales.TIME, 6)
    kinds = shown["type"].unique()[:MOST_TYPES]
    style.legend(axes, {type_name(kind): type_colour(kind) for kind in kinds}, above=True, room=60)
    return figure


def timed_layers(trace: Trace, model: str | None) -> pd.DataFrame:
    """The timing columns of `layers`, with shares of the models chosen. Never empty."""
    table = by_model(trace, timings(trace), model)
    if not table["self_ns"].sum():
        why = (
            f"this {trace.run.source} holds none"
            if not len(attribution(trace).calls)
            else "the run had --detail stages; trace it again without"
            if trace.run.detail == "stages"
            else "none were recorded; on a GPU or NPU, or before OpenVINO 2026.1, run with --perf-counters"
        )
        raise Unavailable(f"no layer times to draw: {why}")
    return table.assign(share=table["self_ns"].astype(float) / table["self_ns"].sum())


def of_models(table: pd.DataFrame) -> str:
    models = table["model"].unique()
    return style.text(models[0], 36) if len(models) == 1 else units.plural(len(models), "model")


def layer_names(table: pd.DataFrame, width: int = 44) -> list[str]:
    if table["model"].nunique() == 1:
        return style.texts(list(table["layer"]), width)
    pairs = zip(table["model"], style.texts(list(table["layer"]), width - 8), strict=True)
    return [f"{style.text(model, 16)}: {layer}" for model, layer in pairs]


def type_name(kind: str) -> str:
    return style.text(kind or "unknown", 28)


def type_legend(types: pd.Series[str], shares: pd.Series[float]) -> dict[str, str | Artist]:
    largest = shares.groupby(types.to_numpy()).sum().nlargest(MOST_TYPES)
    return {f"{type_name(str(kind))} {units.percent(share)}": type_colour(str(kind)) for kind, share in largest.items()}
