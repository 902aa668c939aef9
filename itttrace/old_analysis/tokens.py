"""A row for each token that a language model generated."""

from __future__ import annotations

import pandas as pd

from itttrace.errors import Unavailable
from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.selection import by_model
from itttrace.trace import Trace


def tokens(trace: Trace, model: str | None = None) -> pd.DataFrame:
    """A token is there when its inference ends. The first counts from the start of `generate`."""
    found = attribution(trace)
    calls = found.calls[(found.calls["generation"] >= 0) & (found.calls["end"] != UNKNOWN)]
    calls = calls[~calls["failed"] & ~calls["truncated"]]
    if calls.empty:
        raise Unavailable(f"{trace.run.path} has no tokens: they come from `generate` of LLMPipeline or optimum-intel")
    token = (calls["phase"] == "decode").groupby(calls["generation"]).cumsum().rename("token")
    steps = calls.assign(infer_ns=calls["end"] - calls["start"]).groupby(["generation", token])
    table = steps.agg(
        model=("model", "first"), phase=("phase", "first"), end=("end", "max"), infer_ns=("infer_ns", "sum")
    )
    table = table.reset_index().astype({"model": str, "phase": str})
    began = found.others["start"][found.others["action"] == "generate"].to_numpy()[table["generation"]]
    table["start_ns"] = table["end"].shift(fill_value=0).where(table["generation"].duplicated(), began)
    table["duration_ns"] = table["end"] - table["start_ns"]
    return by_model(
        trace, table[["model", "generation", "token", "phase", "start_ns", "duration_ns", "infer_ns"]], model
    )
