"""The times of each layer, summed over its runs chunk by chunk."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.old_analysis.attribution import attribution
from itttrace.old_analysis.layer_runs import Numbering, layer_keys, layer_runs
from itttrace.old_analysis.quantiles import Quantiles
from itttrace.trace import Trace, once
from itttrace.trace.spans import Ints


def inference_layer_ns(trace: Trace) -> Ints:
    """For each inference, its time in layers; 0 where there are no events of them."""
    return _overall(trace)[1]


def layer_times(trace: Trace, group: Ints | None = None) -> pd.DataFrame:
    """The columns of `layer_keys`, with count, total_ns, self_ns, first_ns, p50_ns and p99_ns.

    `group` has a number for each inference, and -1 to leave it out; there is then a row for each group and layer.
    """
    if group is None:
        times, _ = _overall(trace)  # first: this pass finds the keys too, which spares `layer_keys` one of its own
        return layer_keys(trace).join(times)
    keys = layer_keys(trace)
    numbering = Numbering(int(group.max(initial=0)) + 1, len(keys))
    times, _ = _sum(trace, group, numbering)
    groups, layers = numbering.pairs()
    return keys.iloc[layers].reset_index(drop=True).assign(group=groups).join(times)


@once
def _overall(trace: Trace) -> tuple[pd.DataFrame, Ints]:
    return _sum(trace, None, None)


def _sum(trace: Trace, group: Ints | None, numbering: Numbering | None) -> tuple[pd.DataFrame, Ints]:
    calls = attribution(trace).calls
    first = calls["first"].to_numpy()
    sums = np.zeros((5, 0), np.int64)  # runs, time, self time, runs in the first inference, and time there
    inference_ns, quantiles = np.zeros(len(calls), np.int64), Quantiles(trace.run.span_count)
    for runs in layer_runs(trace):
        key, inference, duration, self_time = runs.layer, runs.inference, runs.duration, runs.self_time
        if group is not None and numbering is not None:
            keep = group[inference] >= 0
            inference, duration, self_time = inference[keep], duration[keep], self_time[keep]
            key = numbering(group[inference], key[keep])
        size = max(int(key.max(initial=-1)) + 1, sums.shape[1])
        sums = np.pad(sums, ((0, 0), (0, size - sums.shape[1])))
        sums[0] += np.bincount(key, minlength=size)
        np.add.at(sums[1], key, duration)
        np.add.at(sums[2], key, self_time)
        np.add.at(inference_ns, inference, self_time)
        if (early := first.take(inference)).any():
            np.add.at(sums[3], key[early], 1)
            np.add.at(sums[4], key[early], duration[early])
            key, duration = key[~early], duration[~early]
        quantiles.add(key, duration)
    count, total, own, first_count, first_total = sums
    p50, p99 = quantiles.at(len(count), 0.5, 0.99)
    spread = {"first_ns": first_total / np.where(first_count, first_count, np.nan), "p50_ns": p50, "p99_ns": p99}
    table = pd.DataFrame({"count": count, "total_ns": total, "self_ns": own}).join(pd.DataFrame(spread).round())
    return table.astype("Int64"), inference_ns
