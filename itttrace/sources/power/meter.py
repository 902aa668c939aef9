"""A plain table of time and watts, as an external meter or a GPU's monitoring tool writes it."""

from __future__ import annotations

from itertools import chain
from pathlib import Path

import numpy as np

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import devices, layout, quantities, stamps
from itttrace.sources.power.layout import PROBED_ROWS, Layout
from itttrace.sources.power.log import Column, Floats, Log, Times, Unit
from itttrace.sources.power.rows import Row, cells, fitting
from itttrace.trace.spans import Mask

ONLY_DOMAIN = "meter"  # the name of a log's one column of power


def recognises(lines: list[str]) -> bool:
    """Words alone prove little, so a sample must follow the header."""
    table = layout.by_header(lines)
    if table is None:
        return False
    rows = table.first_rows(lines)
    if table.is_long:  # its rows of power may come after all the others
        rows = map(table.split, lines[table.first_row :])
    samples = [row for row in rows if table.is_sample(row)]
    return bool(quantities.of_power(samples, table))


def parse(path: Path, lines: list[str]) -> Log:
    table = layout.by_header(lines)
    assert table is not None  # the lines were recognised
    return parse_table(path, lines, table)


def parse_table(path: Path, lines: list[str], table: Layout) -> Log:
    _require_one_table(path, lines, table)
    notices: list[str] = []
    samples = _samples(path, lines, table, notices)

    decimal = _decimal_mark(samples, table)
    times = _times(path, samples, table, decimal)
    watts = _watts(samples, table, decimal)
    readings = devices.Readings(samples, times.preferred, np.fmax.reduce(list(watts.values())))
    rows_of = devices.apart(path, table, readings, notices)
    columns = _domains(rows_of, watts)
    return Log(path, "power meter log", columns, times, rows_are_intervals=False, notices=notices)


def _require_one_table(path: Path, lines: list[str], table: Layout) -> None:
    """A logger that is started again with other options appends other columns."""
    for at, line in enumerate(lines):
        if layout.START_OF_TIME.match(line.lstrip(' "')):  # nearly every line, and no header
            continue
        other = layout.under(lines, at)
        if other is None or not other.is_complete or other.names == table.names:
            continue
        below = lines[other.first_row : other.first_row + 2]
        if sum(other.is_sample(other.split(line)) for line in below) == 2:
            raise Error(
                f"{path} holds tables with different columns, one of them from line {at + 1}: "
                "save each as a file of its own"
            )


def _samples(path: Path, lines: list[str], table: Layout, notices: list[str]) -> list[Row]:
    rows = _rows(lines, table)
    timed = [row for row in rows if table.has_time(row)]
    unusable = len(rows) - len(timed)
    timed = fitting(path, timed, table.names, notices)
    samples = [row for row in timed if table.has_figure(row)]
    unusable += len(timed) - len(samples)
    if unusable:
        skipped = units.plural(unusable, "row")
        notices.append(f"Skipped {skipped} of {path.name} without a time and watts.")

    if table.labels:  # a device that gives only "[N/A]" is still a device
        first_power = table.power[0].column
        samples = [row for row in timed if len(row) > first_power]
    samples = quantities.of_power(samples, table)
    if not samples:
        raise Error(f"{path} has no row with a time and a figure of watts")
    return samples


def _rows(lines: list[str], table: Layout) -> list[Row]:
    """All but comments, empty rows, repeats of the header and a last row that was cut off."""
    header = set(lines[max(table.first_row - 1, 0) : table.first_row])
    body = [line for line in lines[table.first_row :] if not line.startswith("#")]
    rows = [table.split(line) for line in body if line not in header]
    rows = [row for row in rows if any(row)]
    if lines[-1] and len(rows) > 1 and len(rows[-1]) < min(map(len, rows[:-1])):
        return rows[:-1]
    return rows


def _decimal_mark(samples: list[Row], table: Layout) -> str:
    # A spreadsheet writes semicolons where the comma is the decimal mark.
    likely = "," if table.delimiter == ";" else "."
    return text.decimal_mark(chain.from_iterable(samples[:PROBED_ROWS]), likely)


def _times(path: Path, samples: list[Row], table: Layout, decimal: str) -> Times:
    parts = [cells(samples, heading.column) for heading in table.time]
    if len(parts) > 1:
        dates, times_of_day = parts
        return stamps.parse_apart(path, dates, times_of_day)
    return stamps.parse(path, parts[0], table.time[0].seconds, decimal)


def _watts(samples: list[Row], table: Layout, decimal: str) -> dict[str, Floats]:
    """By heading."""
    columns = {}
    for heading in table.power:
        name = heading.name
        if name in columns:
            name += f" (column {heading.column + 1})"
        columns[name] = quantities.watts(samples, table, heading, decimal)
    return columns


def _domains(rows_of: dict[str, Mask], watts: dict[str, Floats]) -> dict[str, Column]:
    """One for each device and column of power, named by whichever of the two there are several."""
    columns = {}
    for device, own in rows_of.items():
        for heading, values in watts.items():
            parts = [device, heading] if len(watts) > 1 else [device]
            domain = "/".join(filter(None, parts)) or ONLY_DOMAIN
            columns[domain] = Column(Unit.WATTS, np.where(own, values, np.nan))
    return columns
