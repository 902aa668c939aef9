"""The calls that BATCH served together, in one execution."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.analysis.calls.matching import deadlines
from itttrace.trace.facts import Facts
from itttrace.trace.intervals import NEVER
from itttrace.trace.spans import Ints


def leaders(facts: Facts, calls: pd.DataFrame, executions: pd.DataFrame, call_of: Ints) -> Ints:
    """For each of the outline's calls, the one that was matched with its execution.

    That is the call itself, unless it shared the last execution to lie inside it.
    """
    leader = np.arange(len(calls))
    batched = [key for key, model in facts.models.items() if model.is_batched]
    if not batched:
        return leader
    calls = calls.assign(due_ns=deadlines(calls), row=leader)
    is_left = calls["key"].isin(batched) & ~calls.index.isin(call_of) & ~calls["refused"]
    left = calls[is_left & (calls["due_ns"] < NEVER)].sort_values("due_ns")

    tied = call_of >= 0
    runs = pd.DataFrame(
        {
            "key": calls["key"].array[call_of[tied]],
            "leader": call_of[tied],
            "run_start_ns": executions["start_ns"].to_numpy()[tied],
            "due_ns": executions["end_ns"].to_numpy()[tied],
        }
    )
    shared = pd.merge_asof(left, runs.sort_values("due_ns"), on="due_ns", by="key")
    shared = shared[shared["run_start_ns"] >= shared["start_ns"]]
    leader[shared["row"]] = shared["leader"]
    return leader
