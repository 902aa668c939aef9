"""Layers that did not run as asked: on another device, in a reference kernel or other precision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.analysis.layers import devices
from itttrace.analysis.layers.placement import flagged
from itttrace.errors import Unavailable
from itttrace.tables.table import Table
from itttrace.trace.facts import Model

NOTICEABLE_SHARE = 0.05  # of a model's time in reference kernels; nearly every model has some
BRIEF = ("layer", "type", "device", "kernel", "precision", "reason", "total_ns", "share")
ALL_AS_ASKED = "No fallback, no other precision, and no noticeable time in reference kernels."


def placement(analysis: Analysis) -> Table:
    """A row for each layer, those with a `reason` first."""
    placed = analysis.placement
    if placed.empty:
        raise Unavailable(
            "the result holds no layers: record them with `itttrace run`, at the default --detail"
        )
    frame = placed.assign(as_asked=placed["reason"].isna())
    frame = frame.sort_values(["as_asked", "total_ns"], ascending=[True, False], ignore_index=True)
    brief = ("model", *BRIEF) if frame["model"].nunique() > 1 else BRIEF
    return Table(frame.drop(columns="as_asked"), brief, notes=remarks(analysis) or [ALL_AS_ASKED])


def remarks(analysis: Analysis) -> list[str]:
    """A sentence for each way in which a model did not run as asked."""
    found: list[str] = []
    for label, model in analysis.models.items():
        placed = analysis.placement[analysis.placement["model"] == label]
        found += _on_fallback(label, model, flagged(placed, "fallback"))
        found += _on_reference_kernels(label, flagged(placed, "reference"))
        found += _on_precision(label, flagged(placed, "other_precision"))
    return found


def _on_fallback(label: str, model: Model, layers: pd.DataFrame) -> Iterator[str]:
    wanted = devices.preferred(model)
    used = devices.model_device(model)
    elsewhere = {one for one in model.placement.values() if devices.is_fallback(model, one)}
    if devices.is_fallback(model, used):
        yield f"{label} ran on {used}, though {wanted} comes first in {model.device}."
    elif len(layers):
        others = _commonest(layers["device"])
        yield f"{label}: {_extent(layers)} fell back from {wanted} to {others}."
    elif elsewhere:
        others = ", ".join(sorted(elsewhere))
        yield f"{label}: some operations fell back from {wanted} to {others}."


def _on_reference_kernels(label: str, layers: pd.DataFrame) -> Iterator[str]:
    is_untimed = layers["share"].isna().all()
    if len(layers) and (is_untimed or layers["share"].sum() >= NOTICEABLE_SHARE):
        yield f"{label}: {_extent(layers)} ran a reference kernel: {_commonest(layers['type'])}."


def _on_precision(label: str, layers: pd.DataFrame) -> Iterator[str]:
    if len(layers):
        used = _commonest(layers["precision"])
        intended = _commonest(layers["model_precision"])
        yield f"{label}: {_extent(layers)} ran in {used}, where the model has {intended}."


def _extent(layers: pd.DataFrame) -> str:
    count = units.plural(len(layers), "layer")
    if layers["total_ns"].isna().all():
        return count
    time = units.duration(layers["total_ns"].sum())
    return f"{count} ({time}, {units.percent(layers['share'].sum())} of its time)"


def _commonest(values: pd.Series[str]) -> str:
    counts = Counter(values.dropna())
    return units.listed([value for value, _ in counts.most_common()])
