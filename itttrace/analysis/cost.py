"""The cost columns of the layers table."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.analysis.layers import timings
from itttrace.analysis.models import by_label
from itttrace.analysis.workloads import workloads
from itttrace.graph.layer_costs import LayerCost, layer_costs
from itttrace.trace import Trace

COUNTS = LayerCost._fields


def with_cost(trace: Trace, layers: pd.DataFrame) -> pd.DataFrame:
    """`layers` with each one's operations and bytes for one inference, and the rates that it achieved."""
    labels = [label for label in layers["model"].unique() if label in by_label(trace)]
    loads, notes = workloads(trace, labels)
    values = np.full((len(layers), len(COUNTS)), -1, np.int64)
    count, total, median = (layers[name].to_numpy(float, na_value=np.nan) for name in ("count", "total_ns", "p50_ns"))
    mean = total / np.where(count > 0, count, np.nan)
    time_ns = np.where(np.isnan(median), mean, median)
    for load in loads:
        runtime, fates = load.fates(timings(trace))
        found = layer_costs(load.graph, load.sizes, runtime, fates)
        own = np.flatnonzero(layers["model"] == load.label)
        shapes = load.positions(layers["shape"].iloc[own]) if "shape" in layers else None
        if shapes is None and len(load.calls) > 1:  # a mean cost goes with the mean time
            time_ns[own] = mean[own]
        for name, rows in layers.iloc[own].groupby("layer", observed=True).indices.items():
            for column, value in enumerate(found.get(str(name), ())):
                if value is not None:
                    at = load.mean(value) if shapes is None else load.at(value, shapes[rows])
                    values[own[rows], column] = at
    table = layers.assign(
        **{name: pd.arrays.IntegerArray(column, column < 0) for name, column in zip(COUNTS, values.T, strict=True)}
    )
    flops, iops, weights, inputs, outputs = np.where(values < 0, np.nan, values).T
    operations, moved = flops + iops, weights + inputs + outputs
    with np.errstate(divide="ignore", invalid="ignore"):
        rates = {"intensity": operations / moved, "gflops_per_s": operations / time_ns, "gbytes_per_s": moved / time_ns}
    table = table.assign(**{name: np.where(np.isfinite(rate), rate, np.nan) for name, rate in rates.items()})
    table.attrs = {**layers.attrs, "notes": [*layers.attrs.get("notes", ()), *notes]}
    return table
