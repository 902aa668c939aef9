"""Time, operations and memory against the size of the input."""

from __future__ import annotations

from math import prod

import numpy as np
import pandas as pd

from itttrace.errors import Unavailable
from itttrace.graph import costs
from itttrace.old_analysis.inferences import inferences
from itttrace.old_analysis.models import by_label
from itttrace.old_analysis.shapes import input_shapes
from itttrace.old_analysis.workloads import workloads
from itttrace.trace import Trace

COUNTS = ("macs", "flops", "iops", "min_memory_bytes", "max_memory_bytes")
BRIEF = ["model", "shape", "count", "p50_ns", "p99_ns", "flops", "iops", "gflops_per_s", "min_memory_bytes"]


def scaling(trace: Trace) -> pd.DataFrame:
    """A row for each model and input shape. `network` is the same for each compilation of one model."""
    calls = inferences(trace)
    calls = calls[~calls["failed"] & ~calls["truncated"]].astype({"model": object, "shape": object})
    if calls.empty:
        raise Unavailable("the result holds no inference")
    keys = [calls["model"], calls["shape"].fillna("")]
    times = calls["duration_ns"].astype(float).groupby(keys, sort=False)
    # The first call with each shape prepares kernels and buffers, so it counts only if it is the only one.
    steady = calls["duration_ns"].astype(float).where((times.cumcount() > 0) | (times.transform("size") == 1))
    table = pd.DataFrame(
        {
            "count": times.size(),
            "first_ns": times.first(),
            "p50_ns": steady.groupby(keys, sort=False).median(),
            "p99_ns": steady.groupby(keys, sort=False).quantile(0.99),
        }
    )
    table = table.round().astype("Int64").reset_index()

    models, known = by_label(trace), input_shapes(trace)
    elements = [sum(map(prod, known[shape].values())) if known.get(shape) else None for shape in table["shape"]]
    table.insert(1, "network", [models[label].name for label in table["model"]])
    table.insert(3, "input_elements", pd.Series(elements, dtype="Int64"))
    loads, problems = workloads(trace, list(table["model"].unique()))
    notes = [f"No operation counts: {problem}." for problem in problems]
    values = np.full((len(COUNTS), len(table)), -1, np.int64)
    for load in loads:
        arithmetic, memory = costs.arithmetic(load.graph, load.sizes), costs.memory(load.graph, load.sizes)
        total = costs.total(arithmetic[op] for op in load.graph.ops)
        own = (table["model"] == load.label).to_numpy()
        counts = (total.macs, total.flops, total.iops, memory.least, memory.most)
        by_call = np.array([[np.broadcast_to(count, len(load.calls))] for count in counts])
        values[:, own] = load.by_shape(by_call, 0, table.loc[own, "shape"])
    for name, column in zip(COUNTS, values, strict=True):
        table[name] = pd.arrays.IntegerArray(column, column < 0)
    rate = (table["flops"] + table["iops"]) / table["p50_ns"].replace(0, pd.NA)
    table["gflops_per_s"] = rate.to_numpy(float, na_value=np.nan)
    table["shape"] = table["shape"].mask(table["shape"] == "")
    table = table.sort_values(["network", "input_elements"], kind="stable", ignore_index=True)
    table.attrs = {"brief": [name for name in BRIEF if name != "iops" or table["iops"].any()], "notes": notes}
    return table
