"""Stages and energy side by side. A run holds too few of either to judge their noise."""

from __future__ import annotations

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.resources.energy import Basis
from itttrace.comparing.noise import relative_change
from itttrace.comparing.sides import Sides
from itttrace.errors import Unavailable
from itttrace.tables.energy import energy as energy_table
from itttrace.tables.stages import stages as stages_table


def stages(analyses: Sides[Analysis], pairs: list[Sides[str]]) -> pd.DataFrame:
    try:
        frames = analyses.map(lambda analysis: stages_table(analysis).frame)
    except Unavailable:
        return pd.DataFrame()
    frames = frames.map(lambda side: side.rename(columns={"p50_ns": "ns"}))
    frames = Sides(frames.base, _under_base_labels(frames.new, pairs))
    table = _beside(frames, ["model", "stage"], ["count", "ns", "total_ns"])
    table["delta_ns"] = table["new_ns"] - table["base_ns"]
    table["change"] = _change(table, "ns")
    return table


def energy(analyses: Sides[Analysis]) -> pd.DataFrame:
    try:
        frames = analyses.map(lambda analysis: energy_table(analysis).frame)
    except Unavailable:
        return pd.DataFrame()
    frames = frames.map(lambda side: side[side["basis"] != Basis.UNRESOLVED.value])
    table = _beside(frames, ["domain", "stage"], ["joules", "watts", "joules_per_inference"])
    # Runs of different lengths compare only by the inference.
    table["change"] = _change(table, "joules_per_inference").fillna(_change(table, "joules"))
    return table


def _under_base_labels(new: pd.DataFrame, pairs: list[Sides[str]]) -> pd.DataFrame:
    """An unpaired model is marked, if its label belongs to a pair in BASE."""
    marked = {labels.base: f"{labels.base} (new)" for labels in pairs}
    paired = {labels.new: labels.base for labels in pairs}
    renamed = marked | paired
    return new.assign(model=[renamed.get(label, label) for label in new["model"]])


def _beside(frames: Sides[pd.DataFrame], keys: list[str], figures: list[str]) -> pd.DataFrame:
    parts = []
    for side, frame in frames.items():
        keyed = frame.astype(dict.fromkeys(keys, str)).set_index(keys)
        parts.append(keyed[figures].astype(float).add_prefix(f"{side}_"))
    return pd.concat(parts, axis=1, sort=False).reset_index()


def _change(table: pd.DataFrame, figure: str) -> pd.Series[float]:
    return relative_change(Sides(table[f"base_{figure}"], table[f"new_{figure}"]))
