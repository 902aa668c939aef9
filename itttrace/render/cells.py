"""A table's values as people read them. The unit follows from the name of the column."""

from __future__ import annotations

import math
from datetime import datetime
from typing import Any

import pandas as pd

from itttrace import units
from itttrace.names import printable

HEADINGS = {"gflops_per_s": "GFLOP/s", "gbytes_per_s": "GB/s"}
# It leaves out the time between calls, and must not pass for the program's own rate.
RATE_COLUMN = "per_second"
RATE_HEADING = "per s busy"
OWN_UNIT = "_value"
COUNTS = ("macs", "flops", "iops", "params")
FRACTIONS = ("share", "sparsity", "coverage", "change", "max_error")
DIFFERENCES = ("change", "delta_ns", "delta_bytes")
IDENTIFIERS = ("pid", "tid", "index", "inference", "line")


def heading(column: str) -> str:
    words = column.removesuffix("_ns").removesuffix(OWN_UNIT).replace(RATE_COLUMN, RATE_HEADING)
    return HEADINGS.get(column) or words.replace("_", " ")


def column_cells(frame: pd.DataFrame, column: str, prefix: str | None = None) -> list[str]:
    """In a column NAME_value, each row has a unit of its own, which the column `unit` gives."""
    values = frame[column].tolist()
    if not column.endswith(OWN_UNIT) or "unit" not in frame:
        return [cell(column, value, prefix) for value in values]
    pairs = zip(values, frame["unit"], strict=True)
    return ["" if pd.isna(value) else units.quantity(value, unit) for value, unit in pairs]


def cell(column: str, value: Any, prefix: str | None = None) -> str:
    """`prefix` fixes the unit of counts and sizes."""
    if isinstance(value, str):
        return printable(value)
    if value is None or pd.isna(value):
        return ""
    if isinstance(value, datetime):
        return units.time_of_day(value)
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if column.endswith("change") and value > 0:
        return units.change(value)
    figure = _figure(column, value, prefix)
    if column.endswith(DIFFERENCES) and value > 0:
        return f"+{figure}"
    return figure


def is_numeric(column: pd.Series[Any]) -> bool:
    """Whether it holds figures, which are aligned on the right and sorted by value."""
    return column.dtype.kind in "iuf"


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows of plain Python values, with None for what is unknown."""
    for name in map(str, frame.select_dtypes("datetimetz")):
        frame = frame.assign(**{name: frame[name].map(datetime.isoformat, na_action="ignore")})
    known = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(known, None).to_dict("records")


def _figure(column: str, value: Any, prefix: str | None) -> str:
    if column.endswith("_ns"):
        return units.duration(value)
    if column.endswith("bytes") or "_bytes_" in column:
        return units.size(value, prefix)
    if column in COUNTS:
        return units.count(value, prefix=prefix)
    if column.endswith(FRACTIONS):
        return units.percent(value)
    if not pd.api.types.is_integer(value):
        return units.number(value)
    return str(value) if column in IDENTIFIERS else f"{value:,}"
