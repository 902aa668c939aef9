"""Stages and energy side by side. A run holds too few of either to judge their noise."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from itttrace.errors import Unavailable
from itttrace.old_analysis.energy import UNRESOLVED
from itttrace.old_analysis.energy import energy as energy_table
from itttrace.old_analysis.stages import stages as stages_table
from itttrace.trace import Trace


def stages(base: Trace, new: Trace, pairs: dict[str, str]) -> Iterator[pd.DataFrame]:
    try:
        before, after = stages_table(base), stages_table(new)
    except Unavailable:
        return
    before, after = (table.astype({"model": str, "stage": str}) for table in (before, after))
    labels = {other: label for label, other in pairs.items()}
    after["model"] = [labels.get(name, f"{name} (new)" if name in pairs else name) for name in after["model"]]
    figures = {"count": "count", "p50_ns": "ns", "total_ns": "total_ns"}
    table = _beside(before, after, ["model", "stage"], figures)
    yield table.assign(delta_ns=table["new_ns"] - table["base_ns"], change=_change(table, "ns"))


def energy(base: Trace, new: Trace) -> Iterator[pd.DataFrame]:
    try:
        tables = energy_table(base), energy_table(new)
    except Unavailable:
        return
    before, after = (table[table["basis"] != UNRESOLVED] for table in tables)
    figures = ("joules", "watts", "joules_per_inference")
    table = _beside(before, after, ["domain", "stage"], {name: name for name in figures})
    # Runs of different lengths compare only by the inference.
    yield table.assign(change=_change(table, "joules_per_inference").fillna(_change(table, "joules")))


def _beside(before: pd.DataFrame, after: pd.DataFrame, keys: list[str], figures: dict[str, str]) -> pd.DataFrame:
    sides = [
        table.set_index(keys)[list(figures)].astype(float).rename(columns=figures).add_prefix(prefix)
        for table, prefix in ((before, "base_"), (after, "new_"))
    ]
    return pd.concat(sides, axis=1, sort=False).reset_index()


def _change(table: pd.DataFrame, figure: str) -> pd.Series[float]:
    return table[f"new_{figure}"] / table[f"base_{figure}"].where(table[f"base_{figure}"] > 0) - 1
