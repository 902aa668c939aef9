"""A row for each inference, as the user would count them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.layer_times import inference_layer_ns
from itttrace.old_analysis.selection import by_model, in_window
from itttrace.old_analysis.shapes import call_shapes, input_shapes
from itttrace.old_analysis.spans import require_spans
from itttrace.trace import Trace, once

__all__ = ["inferences", "input_shapes"]


def inferences(
    trace: Trace, model: str | None = None, start_ns: int | None = None, end_ns: int | None = None
) -> pd.DataFrame:
    require_spans(trace, "inferences")
    table = by_model(trace, _inferences(trace), model)
    table = table[in_window(table["start_ns"], start_ns, end_ns)].reset_index(drop=True)
    flags = [name for name in ("failed", "truncated") if table[name].any()]
    times = ["start_ns", "duration_ns", "layers_ns", "queue_ns", "callback_ns"]
    table.attrs["brief"] = [
        "model",
        "index",
        "pid" if table["pid"].nunique() > 1 else "tid",
        "shape",
        "phase",
        *times,
        *flags,
    ]
    return table


@once
def _inferences(trace: Trace) -> pd.DataFrame:
    calls = attribution(trace).calls
    asynchronous = (calls["mode"] == "async") & ~calls["out_of_step"]

    def known(values: pd.Series[int] | np.ndarray, where: pd.Series[bool] | np.ndarray) -> pd.Series[int]:
        return pd.Series(values, dtype="Int64").where(where)

    layers_ns = inference_layer_ns(trace)
    return pd.DataFrame(
        {
            "model": calls["model"].astype(str),
            "index": calls.groupby("model", observed=True).cumcount(),
            "pid": calls["pid"],
            "tid": calls["tid"],
            "shape": call_shapes(trace).astype(str),
            "start_ns": calls["start"],
            "duration_ns": known(calls["end"] - calls["start"], calls["end"] != UNKNOWN),
            "stage": np.where(calls["first"], "first_infer", "infer"),
            "mode": calls["mode"].astype(str),
            "phase": calls["phase"].astype(str),
            "submit_ns": known(calls["submit"], asynchronous),
            "submit_tid": known(calls["submit_tid"], asynchronous),
            "queue_ns": known(calls["run_start"] - calls["submit"], asynchronous & (calls["run_ns"] != UNKNOWN)),
            "run_ns": known(calls["run_ns"], calls["run_ns"] != UNKNOWN),
            "layers_ns": known(layers_ns, layers_ns > 0),
            "callback_ns": known(calls["callback_ns"], calls["callback_ns"] != UNKNOWN),
            "failed": calls["failed"],
            "truncated": calls["truncated"],
            "error": calls["error"].astype(str),
        }
    )
