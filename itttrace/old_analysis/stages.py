"""Time by model and stage."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.errors import Error
from itttrace.old_analysis.attribution import UNKNOWN, attribution
from itttrace.old_analysis.intervals import Intervals
from itttrace.old_analysis.outline import SETUP
from itttrace.old_analysis.selection import by_model, in_window
from itttrace.old_analysis.shapes import call_shapes
from itttrace.old_analysis.spans import require_spans
from itttrace.trace import Trace, once

STAGES = (*SETUP, "first_infer", "infer", "callback")
FIGURES = ("count", "total_ns", "p50_ns", "p99_ns", "per_second", "failed", "truncated")


@once
def stage_spans(trace: Trace) -> pd.DataFrame:
    """Each occurrence of a stage whose times are known: model, stage, pid, tid, start_ns, duration_ns, and flags."""
    spans = _occurrences(trace)
    spans = spans[spans["end"] != UNKNOWN].sort_values("start", kind="stable", ignore_index=True)
    spans = spans.assign(start_ns=spans["start"], duration_ns=spans["end"] - spans["start"])
    columns = ["model", "stage", "pid", "tid", "start_ns", "duration_ns", "failed", "truncated"]
    return spans[columns].astype({"model": str, "stage": str})


def stages(
    trace: Trace,
    by: str | None = None,
    model: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> pd.DataFrame:
    require_spans(trace, "stages")
    if by not in (None, "shape", "phase"):
        raise Error(f"stages cannot be split by {by!r}: choose shape or phase")
    spans = by_model(trace, _occurrences(trace), model)
    keys = ["model", "stage", *([by] if by else [])]
    groups = spans[in_window(spans["start"], start_ns, end_ns)].groupby(keys, observed=True)
    rows = [(*key, *_figures(own)) for key, own in groups]
    table = pd.DataFrame(rows, columns=[*keys, *FIGURES])
    table = table.astype({name: "Int64" if name.endswith("_ns") else int for name in FIGURES if name != "per_second"})
    hits = {label: facts.cache_hit for label, facts in attribution(trace).models.items()}
    table["cache_hit"] = table["model"].map(hits).where(table["stage"] == "compile").astype("boolean")
    table["per_second"] = table["per_second"].astype(float).where(table["stage"].isin(("infer", "callback")))
    quiet = [name for name in ("failed", "truncated", "cache_hit") if not table[name].any()]
    table.attrs["brief"] = [name for name in table if name not in quiet]
    return table


@once
def _occurrences(trace: Trace) -> pd.DataFrame:
    found = attribution(trace)
    others = found.others[found.others["action"].isin(STAGES)]
    models = pd.CategoricalDtype(list(dict.fromkeys([*found.models, *others["model"].unique(), ""])))
    shapes, phases = (
        pd.CategoricalDtype(list(dict.fromkeys(["", *column.unique()])))
        for column in (call_shapes(trace), found.calls["phase"])
    )
    kinds = {"model": models, "stage": pd.CategoricalDtype(list(STAGES)), "shape": shapes, "phase": phases}
    stage = pd.Categorical.from_codes(STAGES.index("infer") - found.calls["first"], pd.Index(STAGES))
    parts = (
        others.assign(stage=others["action"].astype(object), failed=others["error"] != "", shape="", phase=""),
        found.calls.assign(stage=stage, shape=call_shapes(trace)),
    )
    columns = [*kinds, "pid", "tid", "start", "end", "failed", "truncated"]
    return pd.concat([part[columns].astype(kinds) for part in parts], ignore_index=True)


def _figures(spans: pd.DataFrame) -> tuple[float | None, ...]:
    """Percentiles and the rate are of those that ran to their end. The rate is over the time that any was running."""
    start, end, failed, truncated = (spans[name].to_numpy() for name in ("start", "end", "failed", "truncated"))
    timed = end != UNKNOWN
    whole = timed & ~failed & ~truncated
    p50, p99 = np.percentile((end - start)[whole], (50, 99)).round() if whole.any() else (None, None)
    busy_ns = Intervals.covering(start[whole], end[whole]).length(2**62)
    rate = whole.sum() * 1e9 / busy_ns if busy_ns else None
    return (
        len(spans),
        (end - start)[timed].sum() if timed.any() else None,
        p50,
        p99,
        rate,
        failed.sum(),
        truncated.sum(),
    )
