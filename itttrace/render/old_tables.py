"""One table as text, CSV, JSON or Markdown."""

from __future__ import annotations

import json
import os
import textwrap
from collections.abc import Sequence
from typing import Any, TextIO

import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from itttrace import units
from itttrace.names import for_markdown, for_spreadsheet, printable, shorten

TOP = 20  # rows in text and Markdown
WIDTH = 120  # of text that does not go to a terminal
COUNTS = ("macs", "flops", "iops", "params")
SHARES = ("share", "sparsity", "coverage", "change")
IDENTIFIERS = ("pid", "tid", "index", "inference")


def write(table: pd.DataFrame, form: str, file: TextIO, top: int | None = None, prefix: str | None = None) -> None:
    """CSV and JSON hold every row and column. Text and Markdown hold the `top` rows, in readable units.

    `prefix` fixes the unit of counts and sizes.
    """
    if form == "csv":
        texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
        safe = {name: table[name].map(_spreadsheet_cell, na_action="ignore") for name in texts}
        table.assign(**{str(name): column for name, column in safe.items()}).to_csv(
            file, index=False, lineterminator="\n"
        )
        return
    if form == "json":
        rows = ",\n".join(json.dumps(row, allow_nan=False) for row in records(table))
        file.write(f"[\n{rows}\n]\n" if rows else "[]\n")
        return
    top = TOP if top is None else top or len(table)
    shown = brief(table.head(top))
    notes = list(table.attrs.get("notes", ()))
    if len(table) > top:
        notes.insert(0, f"The first {top:,} of {len(table):,} rows; --top 0 shows all.")
    if table.empty:
        notes.insert(0, "No rows.")
    if form == "markdown":
        file.write(markdown(shown, prefix) + "".join(f"\n{for_markdown(note)}\n" for note in notes))
    else:
        out = console(file)
        show(out, shown, prefix)
        for note in notes:
            out.print(printable(note), style="dim")


def brief(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that people read: `attrs["brief"]`, and `attrs["prose"]`, which hold whole sentences."""
    names = [*table.attrs.get("brief", table.columns), *table.attrs.get("prose", ())]
    return table[[name for name in dict.fromkeys(names) if name in table]]


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Rows of plain Python values, with None for what is unknown."""
    known = table.notna() & ~table.isin([float("inf"), float("-inf")])
    return table.astype(object).where(known, None).to_dict("records")


def has_width(file: TextIO) -> bool:
    return file.isatty() or "COLUMNS" in os.environ


def console(file: TextIO) -> Console:
    width = None if has_width(file) else WIDTH
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False, soft_wrap=True)


def show(out: Console, table: pd.DataFrame, prefix: str | None = None) -> None:
    """Print aligned columns. To fit the width, long names lose their middle; figures are never cut."""
    prose = [name for name in table.attrs.get("prose", ()) if name in table]
    columns = _columns(table.drop(columns=prose), prefix)
    widths = [max(map(cell_len, cells)) for cells, _ in columns]
    texts = [index for index, (_, numeric) in enumerate(columns) if not numeric]
    for _ in range(sum(widths) + 2 * (len(widths) - 1) - out.width if texts else 0):
        widest = max(texts, key=widths.__getitem__)
        if widths[widest] <= 16:
            break
        widths[widest] -= 1
    for row in range(len(table) + 1 if columns else 0):
        line = "  ".join(_pad(cells[row], w, numeric) for (cells, numeric), w in zip(columns, widths, strict=True))
        out.print(Text(line.rstrip(), style="" if row else "bold"))
        for sentence in table[prose].iloc[row - 1] if row else ():
            out.print(textwrap.fill(cell("", sentence), out.width, initial_indent="    ", subsequent_indent="    "))


def markdown(table: pd.DataFrame, prefix: str | None = None) -> str:
    columns = _columns(table, prefix)
    rows: list[Sequence[str]] = [
        [for_markdown(text if "prose" in table.attrs else shorten(text, 80)) for text in row]
        for row in zip(*(cells for cells, _ in columns), strict=True)
    ]
    rows.insert(1, ["---:" if numeric else "---" for _, numeric in columns])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) if columns else ""


def heading(column: str) -> str:
    special = {"gflops_per_s": "GFLOP/s", "gbytes_per_s": "GB/s", "per_second": "per s"}
    return special.get(column) or column.removesuffix("_ns").replace("_", " ")


def cell(column: str, value: Any, prefix: str | None = None) -> str:
    """A value in readable units, which follow from the name of its column."""
    if isinstance(value, str):
        return printable(value)
    if value is None or pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if column.endswith(("change", "delta_ns")) and value > 0:
        return "+" + cell(column.replace("change", "share").replace("delta", ""), value)
    if column.endswith("_ns"):
        return units.duration(value)
    if column.endswith("bytes") or "_bytes_" in column:
        return units.size(value, prefix)
    if column in COUNTS:
        return units.count(value, prefix=prefix)
    if column.endswith(SHARES):
        return units.percent(value)
    if pd.api.types.is_integer(value):
        return str(value) if column in IDENTIFIERS else f"{value:,}"
    return units.number(value)


def _columns(table: pd.DataFrame, prefix: str | None) -> list[tuple[list[str], bool]]:
    """The heading and cells of each column that holds anything, and whether it is numeric."""
    columns = []
    for name in table.columns:
        cells = [cell(name, value, prefix) for value in table[name]]
        if any(cells):
            columns.append(([heading(name), *cells], table[name].dtype.kind in "iuf"))
    return columns


def _pad(text: str, width: int, right: bool) -> str:
    length = width
    while cell_len(text) > width:  # a CJK character takes two cells
        text, length = shorten(text, length), length - 1
    space = " " * (width - cell_len(text))
    return space + text if right else text + space


def _spreadsheet_cell(value: Any) -> Any:
    return for_spreadsheet(value) if isinstance(value, str) else value
