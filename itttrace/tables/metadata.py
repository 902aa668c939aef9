"""The values that a program attached to its ITT tasks."""

from __future__ import annotations

from dataclasses import fields

import pandas as pd

from itttrace.analysis import Analysis
from itttrace.tables.selection import matcher
from itttrace.tables.table import Table
from itttrace.trace import Metadata


def metadata(analysis: Analysis, name: str | None = None) -> Table:
    matches = matcher(name)
    rows = [vars(item) for item in analysis.trace.metadata() if matches(item.key)]
    columns = [field.name for field in fields(Metadata)]
    frame = pd.DataFrame(rows, columns=columns, dtype=object)  # each value keeps its own type
    frame = frame.astype({"pid": int, "tid": int, "time_ns": int})
    return Table(frame.sort_values("time_ns", kind="stable", ignore_index=True))
