"""A table as the page wants it: readable text, with the figure beside it to sort by."""

from __future__ import annotations

from typing import Any, TypedDict

import pandas as pd

from itttrace.names import printable, shorten
from itttrace.render import old_tables as tables

LONGEST = 1000  # characters of a cell: a C++ template's name can run to pages


class Column(TypedDict):
    name: str
    title: str
    cells: list[str]
    values: list[float | None] | None  # of a numeric column


class Grid(TypedDict):
    columns: list[Column]
    size: int
    notes: list[str]


def grid(table: pd.DataFrame, most: int | None = None, whole: str = "", columns: list[str] | None = None) -> Grid:
    """The first `most` rows, in those brief columns that hold anything. `whole` names the table that has every row."""
    notes, shown = list(table.attrs.get("notes", ())), table.iloc[:most]
    if len(shown) < len(table):
        notes.insert(0, f"The first {len(shown):,} of {len(table):,} rows; --table {whole} has them all.")
    names = columns or table.attrs.get("brief", table.columns)
    filled = (column for name in names if name in table and any((column := _column(name, shown[name]))["cells"]))
    return {"columns": list(filled), "size": len(shown), "notes": notes}


def text(name: str) -> str:
    return shorten(printable(name), LONGEST)


def _column(name: str, column: pd.Series[Any]) -> Column:
    cells = [shorten(tables.cell(name, value), LONGEST) for value in column.tolist()]
    values = None
    if column.dtype.kind in "iuf":
        values = [float(f"{value:.7g}") if abs(value) < float("inf") else None for value in column.astype(float)]
    return {"name": name, "title": tables.heading(name), "cells": cells, "values": values}
