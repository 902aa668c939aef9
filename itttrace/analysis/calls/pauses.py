"""What a pause in the recording makes doubtful about the calls after it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itttrace.trace.facts import Model
from itttrace.trace.spans import Mask

Pauses = Sequence[tuple[int, int]]


def first_calls(calls: pd.DataFrame, models: dict[str, Model], pauses: Pauses) -> Mask:
    """A model's first inference is the first that succeeded, unless earlier ones were missed."""
    first = np.zeros(len(calls), np.bool_)
    earliest = calls[~calls["failed"]].drop_duplicates("model")
    for row, label, submit_ns in earliest[["model", "submit_ns"]].itertuples():
        before = [(start, end) for start, end in pauses if start < submit_ns]
        first[row] = not _may_have_begun_in(models[label], before)
    return first


def out_of_step(calls: pd.DataFrame, models: dict[str, Model], pauses: Pauses) -> Mask:
    """Calls that waited when recording began may have shifted each run onto a neighbour's call."""
    doubtful = np.zeros(len(calls), np.bool_)
    for label, model in models.items():
        resumed_ns = _first_resume_in_use(model, pauses)
        if resumed_ns is None:
            continue
        later = calls[(calls["model"] == label) & (calls["submit_ns"] >= resumed_ns)]
        later = later[later["mode"] != "sync"]
        overlap = (later["submit_ns"].to_numpy()[1:] < later["end_ns"].to_numpy()[:-1]).any()
        has_run_without_call = (later["mode"] == "native").any()
        doubtful[later.index[later["mode"] == "async"]] = overlap or has_run_without_call
    return doubtful


def _may_have_begun_in(model: Model, pauses: Pauses) -> bool:
    if model.first_call_ns is None:
        return bool(pauses)
    return any(start <= model.first_call_ns < end for start, end in pauses)


def _first_resume_in_use(model: Model, pauses: Pauses) -> int | None:
    if model.first_call_ns is None:
        return None
    return min((end for _, end in pauses if model.first_call_ns < end), default=None)
