"""The cost columns of the layers table."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.graph.layer_costs import LayerCost, layer_costs
from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.layers import timings
from itttrace.old_analysis.selection import in_window
from itttrace.old_analysis.workloads import Workload, workloads
from itttrace.trace import Trace
from itttrace.trace.spans import Ints, Mask

COUNTS = LayerCost._fields
UNKNOWN = -1


def with_cost(
    trace: Trace, layers: pd.DataFrame, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    """`layers` with each one's operations and bytes for one inference, and the rates that it achieved.

    The cost is the mean over the calls that a row stands for: those in the window, and of its shape or phase.
    """
    loads, problems = workloads(trace, list(layers["model"].unique()))
    notes = [f"No operation counts: {problem}." for problem in problems]
    window = in_window(attribution(trace).calls["start"], start_ns, end_ns)
    values = np.full((len(COUNTS), len(layers)), UNKNOWN, np.int64)
    varying = np.zeros(len(layers), np.bool_)
    for load in loads:
        found = layer_costs(load.graph, load.sizes, *load.fates(timings(trace)))
        own = np.flatnonzero(layers["model"] == load.label)
        kind, names = pd.factorize(layers["layer"].iloc[own])
        costs = np.full((len(COUNTS), len(names), len(load.calls)), UNKNOWN, np.int64)
        for position, name in enumerate(names):
            for column, value in enumerate(found.get(name, ())):
                costs[column, position] = UNKNOWN if value is None else value
        if "shape" in layers:
            values[:, own] = load.by_shape(costs, kind, layers["shape"].iloc[own])
        else:
            for rows, counts in _calls_of_rows(trace, load, layers.iloc[own], window):
                values[:, own[rows]] = np.average(costs[:, kind[rows]], -1, counts).round()
                varying[own[rows]] = np.count_nonzero(counts) > 1
        notes += _unmatched(load, layers.iloc[own], values[0, own] == UNKNOWN)
    known = {name: pd.arrays.IntegerArray(column, column < 0) for name, column in zip(COUNTS, values, strict=True)}
    # A mean cost goes with the mean time; a fixed one with the median, which no slow call distorts.
    table = with_rates(layers.assign(**known), layers["p50_ns"].mask(varying).fillna(layers["mean_ns"]))
    table.attrs = {**layers.attrs, "notes": [*layers.attrs.get("notes", ()), *notes]}
    return table


def with_rates(table: pd.DataFrame, time_ns: pd.Series) -> pd.DataFrame:
    """Integer operations count like floating-point ones here, so that a quantized layer has a rate too."""
    flops, iops, weights, inputs, outputs = (table[name].to_numpy(float, na_value=np.nan) for name in COUNTS)
    operations, moved, time = flops + iops, weights + inputs + outputs, time_ns.to_numpy(float, na_value=np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = {"intensity": operations / moved, "gflops_per_s": operations / time, "gbytes_per_s": moved / time}
    return table.assign(**{name: np.where(np.isfinite(rate), rate, np.nan) for name, rate in rates.items()})


def _calls_of_rows(trace: Trace, load: Workload, rows: pd.DataFrame, window: Mask) -> Iterator[tuple[Mask, Ints]]:
    """Groups of rows that stand for the same calls, with the number of those that had each shape."""
    phases = attribution(trace).calls["phase"]
    for phase in rows["phase"].unique() if "phase" in rows else [None]:
        counts = load.counts(window if phase is None else window & (phases == phase).to_numpy())
        if counts.any():
            yield np.ones(len(rows), np.bool_) if phase is None else (rows["phase"] == phase).to_numpy(), counts


def _unmatched(load: Workload, rows: pd.DataFrame, unknown: Mask) -> list[str]:
    if any(op.bodies for op in load.graph.ops):  # the layers of a body count with their If or loop
        unknown = unknown & rows["layer"].isin(list(load.model.runtime)).to_numpy()
    time = rows["self_ns"].to_numpy(float, na_value=0)
    if time[unknown].sum() <= 0.05 * time.sum():
        return []
    layers, share = units.plural(rows.loc[unknown, "layer"].nunique(), "layer"), time[unknown].sum() / time.sum()
    return [
        f"No operation counts for {layers} of {load.label}, with {units.percent(share)} of the time shown: "
        "they are not in its graph, or hold an operation of unknown cost."
    ]
