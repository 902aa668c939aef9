"""Advice, ranked by the time at stake. A rule is a function from a Trace to its findings, and is listed in RULES."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from itttrace.errors import Unavailable
from itttrace.old_analysis.findings import calls, compilation, kernels, resources
from itttrace.old_analysis.findings.finding import Finding
from itttrace.old_analysis.selection import by_model
from itttrace.old_analysis.steady import has_inferences
from itttrace.trace import Trace, once

RULES: tuple[Callable[[Trace], Iterator[Finding]], ...] = (
    calls.python_overhead,
    calls.outside_layers,
    calls.new_shapes,
    kernels.reorders,
    kernels.reference_kernels,
    kernels.device_fallback,
    kernels.precision_fallback,
    compilation.uncached_compile,
    compilation.repeated_compile,
    resources.idle_streams,
    resources.cpu_quota,
    resources.oversubscription,
    resources.memory_growth,
)


def findings(trace: Trace, model: str | None = None) -> pd.DataFrame:
    """`share` is of the run's duration. Findings may claim the same time, so they do not add up."""
    found, unchecked = _apply_rules(trace)
    table = pd.DataFrame(found, columns=["rule", *Finding._fields], dtype=object)
    table["at_stake_ns"] = table["at_stake_ns"].astype(float).round().astype("Int64")
    table = table[["rule", "model", "layer", "at_stake_ns", "evidence", "advice"]]
    table.insert(4, "share", table["at_stake_ns"].astype(float) / (trace.run.duration_ns or np.nan))
    table = by_model(trace, table.sort_values("at_stake_ns", ascending=False, kind="stable", ignore_index=True), model)
    notes = []
    if not has_inferences(trace):
        notes.append(f"This {trace.run.source} shows no inference, so most rules have nothing to go by.")
    elif unchecked:
        notes.append(f"Not checked, for lack of data: {', '.join(unchecked)}.")
    brief = ["rule", "model", "layer", "at_stake_ns", "share"]
    table.attrs = {"brief": brief, "prose": ["evidence", "advice"], "notes": notes}
    return table


@once
def _apply_rules(trace: Trace) -> tuple[list[tuple[object, ...]], list[str]]:
    found: list[tuple[object, ...]] = []
    unchecked = []
    for rule in RULES:
        try:
            found += [(rule.__name__, *finding) for finding in rule(trace)]
        except Unavailable:
            unchecked.append(rule.__name__)
    return found, unchecked
