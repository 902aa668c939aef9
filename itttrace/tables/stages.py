"""Time by model and stage."""

from __future__ import annotations

from typing import Any

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.analysis.calls.measures import latency
from itttrace.analysis.calls.stages import occurrences
from itttrace.errors import Error
from itttrace.tables.selection import of_models, require_spans
from itttrace.tables.table import Table
from itttrace.trace.intervals import Window

SPLITS = ("shape", "phase")
REPEATED_STAGES = ("infer", "callback")  # for which a rate means something
FIGURES: dict[str, Any] = {
    "count": int,
    "total_ns": "Int64",
    "p50_ns": "Int64",
    "p99_ns": "Int64",
    "per_second": float,
    "failed": int,
    "truncated": int,
}


def stages(
    analysis: Analysis,
    by: str | None = None,
    model: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    require_spans(analysis.trace, "stages")
    keys = ["model", "stage"]
    if by in SPLITS:
        keys.append(by)
    elif by is not None:
        raise Error(f"stages cannot be split by {by!r}: choose {' or '.join(SPLITS)}")

    spans = of_models(analysis, occurrences(analysis.attribution), model)
    spans = spans[Window.between(start_ns, end_ns).holds(spans["start_ns"])]
    rows = [
        dict(zip(keys, values, strict=True)) | _figures(own)
        for values, own in spans.groupby(keys, observed=True)
    ]
    frame = pd.DataFrame(rows, columns=[*keys, *FIGURES]).astype(FIGURES)
    frame["per_second"] = frame["per_second"].where(frame["stage"].isin(REPEATED_STAGES))
    hits = {label: facts.cache_hit for label, facts in analysis.attribution.models.items()}
    is_compilation = frame["stage"] == "compile"
    frame["cache_hit"] = frame["model"].map(hits).where(is_compilation).astype("boolean")

    quiet = [name for name in ("failed", "truncated", "cache_hit") if not frame[name].any()]
    return Table(frame, brief=list(frame.columns.drop(quiet)))


def _figures(spans: pd.DataFrame) -> dict[str, Any]:
    figures = {
        "count": len(spans),
        "failed": spans["failed"].sum(),
        "truncated": spans["truncated"].sum(),
    }
    if spans["timed"].any():
        figures["total_ns"] = spans["duration_ns"].sum()
    if completed := latency(spans):
        figures["p50_ns"] = completed.p50_ns
        figures["p99_ns"] = completed.p99_ns
        figures["per_second"] = completed.per_second
    return figures
