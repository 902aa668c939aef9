"""The layers that take the most time, with their spread."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.views.plots import parts

MINOR = 0.1  # of the time in layers
SPREAD = (
    "Bars are means. Lines run from the median (○) to the 99th percentile, "
    "and leave out the first inference."
)


@dataclass(frozen=True)
class LayersPlot:
    caption: parts.Caption
    models: list[str]
    layers: pd.DataFrame  # the top rows of the table
    layer_count: int  # of which they are the top
    share: float  # of them together
    has_spread: bool


def layers(analysis: Analysis, model: str | None = None, top: int = 20) -> LayersPlot:
    every = parts.timed_layers(analysis, model)
    aside = _of_minor_models(every) if model is None else every[:0]
    kept = every.drop(aside.index)
    shown = kept.head(parts.row_count(top))

    has_spread = bool(shown["p50_ns"].notna().any())
    notes = parts.counter_notes(shown)
    if has_spread:
        notes.append(SPREAD)
    if len(aside):
        names = units.listed(list(aside["model"].unique()), 5)
        share = units.percent(aside["share"].sum())
        notes.append(f"Left out, with {share} of the time: {names}. --of picks any model.")
    return LayersPlot(
        caption=parts.caption(analysis, notes),
        models=list(kept["model"].unique()),
        layers=shown,
        layer_count=len(kept),
        share=shown["share"].sum(),
        has_spread=has_spread,
    )


def _of_minor_models(every: pd.DataFrame) -> pd.DataFrame:
    """A tokenizer runs once for many runs of its language model, and would set the scale."""
    minor = every[every.groupby("model")["share"].transform("sum") < MINOR]
    are_minor_together = minor["share"].sum() < 2 * MINOR
    return minor if are_minor_together else every[:0]
