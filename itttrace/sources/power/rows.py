"""Columns of text and of figures, from rows that may be ragged."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power.log import Floats

Row = Sequence[str]

OVERLOAD = 1e20  # instruments write 9.9E37 for a reading out of range
# So few rows that are too long are lines that ran together. More are how the file is written.
MOST_GARBLED = 0.01
MOST_QUOTED = 60  # characters of a file, in a message


def fitting(path: Path, rows: list[Row], header: Row, notices: list[str]) -> list[Row]:
    """Without the rows that have more cells than headings: which cell is whose is unknown."""
    width = len(trimmed(header))
    too_long = [row for row in rows if any(row[width:])]
    if not too_long:
        return rows
    if len(too_long) > MOST_GARBLED * len(rows):
        first = trimmed(too_long[0])
        quoted = " | ".join(first)[:MOST_QUOTED]
        raise Error(
            f"{path} has {units.plural(len(too_long), 'row')} with more cells than headings, "
            f"such as {quoted!r}, with {len(first)} cells under {width} headings: "
            "if commas are its decimal marks, write points, or put semicolons between the cells"
        )
    skipped = units.plural(len(too_long), "row")
    notices.append(f"Skipped {skipped} of {path.name} with more cells than headings.")
    return [row for row in rows if not any(row[width:])]


def trimmed(row: Row) -> Row:
    """Without the empty cells that trailing separators make."""
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return row[:width]


def cell(row: Row, column: int) -> str:
    """Empty where the row is too short."""
    return row[column] if column < len(row) else ""


def cells(rows: Sequence[Row], column: int) -> list[str]:
    return [cell(row, column) for row in rows]


def figures(texts: Sequence[str], decimal: str = ".") -> Floats:
    """NaN for a cell without a number. `decimal` is the mark to assume where no cell shows it."""
    mark = text.decimal_mark(texts, decimal)
    value_of = {figure: text.number(figure, mark) for figure in set(texts)}
    values = np.array([value_of[figure] for figure in texts], float)
    return np.where(np.abs(values) < OVERLOAD, values, np.nan)
