"""The program's own tasks, in one line of the summary."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.analysis.calls.user_tasks import is_users_task
from itttrace.names import shorten
from itttrace.trace import Trace
from itttrace.trace.durations import Durations

MOST_TASKS = 4
LONGEST_NAME = 30


def tasks_sentence(trace: Trace) -> str:
    """Those with the most time. Empty if there are none."""
    wanted = trace.select(is_users_task)
    if not wanted.any():
        return ""
    groups, names = pd.factorize(np.array([label.name for label in trace.labels], object))
    durations = Durations(trace, groups.astype(np.int64))
    total_ns = np.zeros(len(names), np.int64)
    for spans in trace.spans(wanted):
        durations.add(spans)
        np.add.at(total_ns, groups[spans.label], spans.end - spans.start)

    tasks = durations.frame().assign(name=names, total_ns=total_ns).dropna()
    if tasks.empty:
        return ""
    largest = tasks.nlargest(MOST_TASKS, "total_ns")[["name", "p50_ns", "p99_ns"]]
    texts = [_task(*row) for row in largest.itertuples(index=False)]
    if len(tasks) > MOST_TASKS:
        texts.append(f"{len(tasks) - MOST_TASKS:,} more in --table hotspots")
    return f"Your tasks (median): {', '.join(texts)}."


def _task(name: str, p50_ns: int, p99_ns: int) -> str:
    text = f"{shorten(name, LONGEST_NAME)} {units.duration(p50_ns)}"
    if p99_ns == p50_ns:  # as of what happened once
        return text
    return f"{text} (p99 {units.duration(p99_ns)})"
