"""Columns of text and of figures, from rows that may be ragged."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from itttrace.sources import text
from itttrace.sources.power.log import Floats

Row = Sequence[str]

OVERLOAD = 1e20  # instruments write 9.9E37 for a reading out of range


def cells(rows: Sequence[Row], column: int) -> list[str]:
    """Empty where a row is too short."""
    return [row[column] if column < len(row) else "" for row in rows]


def figures(texts: Sequence[str], decimal: str = ".") -> Floats:
    """NaN for a cell without a number. `decimal` is the mark to assume where no cell shows it."""
    mark = text.decimal_mark(texts, decimal)
    value_of = {cell: text.number(cell, mark) for cell in set(texts)}
    values = np.array([value_of[cell] for cell in texts], float)
    return np.where(np.abs(values) < OVERLOAD, values, np.nan)
