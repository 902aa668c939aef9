"""Which cells of a meter's table are power, and in what unit.

A cell's own unit, as in "12.5 W", counts first, then a column of units, then the heading. A long
table has one column, `value`, for temperatures and power alike: there the sensor's name comes last.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from itttrace.sources.power import headings
from itttrace.sources.power.headings import Heading
from itttrace.sources.power.layout import FIGURE, Layout
from itttrace.sources.power.log import Floats
from itttrace.sources.power.rows import Row, cell, cells, figures


def of_power(rows: list[Row], table: Layout) -> list[Row]:
    """Without a long table's rows of limits and of other quantities."""
    heading = table.power[0]
    unit_column = _unit_column(rows, table, heading)
    holds_others = table.is_long or unit_column is not None
    if holds_others and len(table.power) == 1:
        rows = [row for row in rows if _scale(row, table, heading, unit_column)]
    for label in table.labels:
        names = set(cells(rows, label.column))
        limits = {name for name in names if _as_heading(name).is_limit}
        if limits and label.may_name_quantity:
            rows = [row for row in rows if cell(row, label.column) not in limits]
    return rows


def watts(rows: list[Row], table: Layout, heading: Heading, decimal: str) -> Floats:
    unit_column = _unit_column(rows, table, heading)
    texts = cells(rows, heading.column)
    number_of = {text: _number(text) for text in set(texts)}
    scales: Floats = np.array([_scale(row, table, heading, unit_column) for row in rows], float)
    return figures([number_of[text] for text in texts], decimal) * scales


def _number(text: str) -> str:
    figure = FIGURE.fullmatch(text)
    return figure["number"] if figure else ""


def _scale(row: Row, table: Layout, heading: Heading, unit_column: int | None) -> float | None:
    """The watts in one unit of the row's figure. None if that is not power."""
    text = cell(row, heading.column)
    figure = FIGURE.fullmatch(text) if text[-1:].isalpha() else None
    if figure:
        return headings.watts_in(figure["unit"])
    if unit_column is not None and cell(row, unit_column):
        return headings.watts_in(row[unit_column])
    if heading.is_power:
        return heading.watts
    sensor = _sensor(row, table)
    return sensor.watts if sensor.is_power else None


def _unit_column(rows: list[Row], table: Layout, heading: Heading) -> int | None:
    columns = [other.column for other in table.headings if other.is_unit]
    if not columns:
        return None
    following = [column for column in columns if column > heading.column]
    column = min(following, default=columns[-1])
    if not heading.is_power:
        return column
    # Beside a column of watts, "unit" may as well mean a piece of equipment.
    has_watts = any(map(headings.watts_in, set(cells(rows, column))))
    return column if has_watts else None


def _sensor(row: Row, table: Layout) -> Heading:
    """A long table has in its rows what a wide one has in its headings."""
    names = [cell(row, heading.column) for heading in table.labels if heading.may_name_quantity]
    return _as_heading(" ".join(names))


@lru_cache(maxsize=1024)
def _as_heading(name: str) -> Heading:
    return headings.parse([name], unit_row=None)[0]
