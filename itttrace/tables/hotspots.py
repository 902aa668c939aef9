"""The count and time of each ITT task, the largest self time first."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.analysis import Analysis
from itttrace.tables.selection import matcher, require_spans
from itttrace.tables.table import Table
from itttrace.trace import Trace
from itttrace.trace.intervals import Window
from itttrace.trace.nesting import nested
from itttrace.vocabulary import task_title


def hotspots(
    analysis: Analysis,
    name: str | None = None,
    start_ns: int | None = None,
    end_ns: int | None = None,
) -> Table:
    """With a window, only the part of each span that lies in it counts."""
    trace = analysis.trace
    totals = trace.profile.task_totals
    if totals is None or trace.labels:
        require_spans(trace, "hotspots")
        totals = _task_totals(trace, Window.between(start_ns, end_ns))

    has_self_times = totals["self_ns"].notna().all()  # a report may give only total times
    time_ns = totals["self_ns" if has_self_times else "total_ns"].astype(float)
    whole_ns = time_ns.sum() + trace.profile.unlisted_tasks_ns
    frame = totals.assign(share=time_ns / (whole_ns or np.nan))
    frame = frame.iloc[np.argsort(-time_ns.to_numpy(), kind="stable")]
    is_named = frame["name"].map(matcher(name)).astype(bool)
    return Table(frame[is_named].reset_index(drop=True))


def _task_totals(trace: Trace, window: Window) -> pd.DataFrame:
    count = np.zeros(len(trace.labels), np.int64)
    total_ns = np.zeros_like(count)
    inner_ns = np.zeros(len(count) + 1, np.int64)  # the last entry is the root's
    for spans, nesting in nested(trace):
        duration = window.clip(spans.end) - window.clip(spans.start)
        np.add.at(count, spans.label[window.overlaps(spans.start, spans.end)], 1)
        np.add.at(total_ns, spans.label, duration)
        np.add.at(inner_ns, nesting.parent_label, duration)

    names = [(label.domain, task_title(label.domain, label.name)) for label in trace.labels]
    totals = pd.DataFrame(names, columns=["domain", "name"])
    totals["count"] = count
    totals["total_ns"] = total_ns
    totals["self_ns"] = (total_ns - inner_ns[:-1]).clip(min=0)
    return totals[count > 0].groupby(["domain", "name"], as_index=False, sort=False).sum()
