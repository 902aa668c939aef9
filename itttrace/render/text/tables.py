"""One table as text, Markdown, CSV or JSON."""

from __future__ import annotations

import json
from typing import Any, TextIO

import pandas as pd

from itttrace.names import for_markdown, for_spreadsheet
from itttrace.render import cells
from itttrace.render.text import markdown
from itttrace.render.text.terminal import Terminal
from itttrace.tables.table import Table

TOP = 20  # rows in text and Markdown


def write(
    table: Table, form: str, file: TextIO, top: int | None = None, prefix: str | None = None
) -> None:
    """CSV and JSON hold every row and column, but no notes.

    Text and Markdown hold the `top` rows, or all for 0, in readable units. `prefix` fixes the unit
    of counts and sizes.
    """
    if form == "csv":
        _write_csv(table.frame, file)
        return
    if form == "json":
        _write_json(table.frame, file)
        return

    most = TOP if top is None else top
    shown = table.head(most) if most else table
    notes = [*_omissions(shown, table), *table.notes]
    if form == "markdown":
        file.write(markdown.table(shown, prefix))
        file.writelines(f"\n{for_markdown(note)}\n" for note in notes)
        return
    terminal = Terminal(file)
    terminal.table(shown, prefix)
    for note in notes:
        terminal.line(note, "dim")


def _omissions(shown: Table, whole: Table) -> list[str]:
    if not len(whole):
        return ["No rows."]
    if len(shown) < len(whole):
        return [f"The first {len(shown):,} of {len(whole):,} rows; --top 0 shows all."]
    return []


def _write_csv(frame: pd.DataFrame, file: TextIO) -> None:
    safe = frame.copy(deep=False)
    for name in frame.columns:
        if not pd.api.types.is_numeric_dtype(frame[name]):
            safe[name] = frame[name].map(_spreadsheet_cell, na_action="ignore")
    safe.to_csv(file, index=False, lineterminator="\n")


def _spreadsheet_cell(value: Any) -> Any:
    return for_spreadsheet(value) if isinstance(value, str) else value


def _write_json(frame: pd.DataFrame, file: TextIO) -> None:
    """A line for each row."""
    rows = ",\n".join(json.dumps(row, allow_nan=False) for row in cells.records(frame))
    file.write(f"[\n{rows}\n]\n" if rows else "[]\n")
