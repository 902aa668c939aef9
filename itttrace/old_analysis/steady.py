"""The steady inferences of a run, and what each of them spent in each layer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itttrace.errors import Unavailable
from itttrace.old_analysis.inferences import inferences
from itttrace.old_analysis.layer_runs import layer_keys, layer_runs
from itttrace.trace import Trace, once

OUTSIDE = "(outside layers)"  # stands for the part of a call that is in no layer


@once
def steady_calls(trace: Trace) -> pd.DataFrame:
    """The rows of `inferences` that ran to their end and are not a model's first, under their numbers there.

    `new_shape` marks the first call of a model with its input shapes.
    """
    calls = inferences(trace)
    calls = calls[calls["duration_ns"].notna() & ~calls["failed"] & ~calls["truncated"]]
    calls = calls.assign(new_shape=~calls.duplicated(["model", "shape"]) & (calls["shape"] != ""))
    return calls[calls["stage"] == "infer"].astype({"duration_ns": np.int64})


def has_inferences(trace: Trace) -> bool:
    try:
        return not inferences(trace).empty
    except Unavailable:
        return False


def spread_out(calls: pd.DataFrame, most: int) -> pd.DataFrame:
    """At most that many, from all over the run. Drawn at random, since a stride could fall in step with the shapes."""
    return calls if len(calls) <= most else calls.sample(most, random_state=0).sort_index()


def layer_matrices(trace: Trace, groups: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """For each group of calls, their self times: a row for each call, and a column for each layer that ran in any.

    All come from one pass over the spans. A call can be in only one group.
    """
    if not groups:
        return []
    group_of = np.full(len(inferences(trace)), -1)
    for number, calls in enumerate(groups):
        group_of[calls.index] = number
    kept = [np.empty((3, 0), np.int64)]
    for runs in layer_runs(trace):
        wanted = np.flatnonzero(group_of[runs.inference] >= 0)
        kept.append(np.stack([runs.inference[wanted], runs.layer[wanted], runs.self_time[wanted]]))
    inference, layer, time = np.concatenate(kept, axis=1)
    name_of, names = pd.factorize(layer_keys(trace)["layer"])
    members = pd.Series(inference).groupby(group_of[inference]).indices
    matrices = []
    for number, calls in enumerate(groups):
        own = members.get(number, inference[:0])
        columns, used = pd.factorize(name_of[layer[own]])
        times = np.zeros((len(calls), len(used)), np.int64)
        np.add.at(times, (calls.index.get_indexer(pd.Index(inference[own])), columns), time[own])
        matrices.append(pd.DataFrame(times, calls.index, names[used]))
    return matrices
