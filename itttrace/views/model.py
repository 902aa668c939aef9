"""How `itttrace model` arranges the tables of a model file."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from itttrace.errors import Error
from itttrace.graph.suggestions import nearest
from itttrace.tables.table import Table


def sorted_by(table: Table, column: str) -> Table:
    """Figures largest first, and names in their order."""
    frame = table.frame
    if column not in frame:
        similar = nearest(column, list(frame.columns))
        raise Error(f"there is no column {column!r}: the nearest are {similar}")
    is_text = not pd.api.types.is_numeric_dtype(frame[column])
    return replace(table, frame=frame.sort_values(column, ascending=is_text, kind="stable"))


def overview(ops: Table, totals: Table) -> list[Table]:
    """Without the operations that only unpack weights: up to half of all, and free to run."""
    is_folded = ops.frame["fate"] == "folded"
    notes = [note for note in ops.notes if note not in totals.notes]
    if is_folded.any():
        notes.append(
            f"Operations on constants alone ({is_folded.sum():,}) are folded at compilation; "
            "--table ops lists them."
        )
    return [replace(ops, frame=ops.frame[~is_folded], notes=notes), totals]
