"""A plain table of time and watts, as an external meter writes it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

from itttrace import units
from itttrace.errors import Error
from itttrace.sources import text
from itttrace.sources.power import headings, stamps
from itttrace.sources.power.headings import Heading
from itttrace.sources.power.log import Column, Log, Times, Unit
from itttrace.sources.power.rows import Row, cells, figures

HEADER_LINES = 200  # a title and the meter's settings may come first
PROBED_ROWS = 200  # in which a table must show a sample, and its decimal mark
MAX_COLUMNS = 500
MAX_SPACED_COLUMNS = 3  # more words than this, with no delimiter between them, are prose
ONLY_DOMAIN = "meter"  # the name of a log's one column of power

SPACES = " "  # in place of a delimiter
GAP = re.compile(r"\s+(?![\s(\[])")  # but "Power (W)" is one cell
FIGURE = re.compile(r"(?P<number>[-+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*(?P<unit>[a-zA-Zμ]*)")
START_OF_TIME = re.compile(r"[-+.]?\d|\w+\.? \d")  # a number, or "Feb 1"


@dataclass(frozen=True)
class Layout:
    """Where the samples are in the file."""

    first_row: int
    delimiter: str
    time: list[Heading]  # one column, or a date and a time
    power: list[Heading]

    def is_sample(self, row: Row) -> bool:
        for heading in self.time:
            if heading.column >= len(row) or not START_OF_TIME.match(row[heading.column]):
                return False
        for heading in self.power:
            if heading.column < len(row) and FIGURE.fullmatch(row[heading.column]):
                return True
        return False


def recognises(lines: list[str]) -> bool:
    """Words alone prove little, so a sample must follow the header."""
    layout = _layout_by_header(lines)
    if layout is None:
        return False
    below = lines[layout.first_row : layout.first_row + PROBED_ROWS]
    return any(layout.is_sample(_split(line, layout.delimiter)) for line in below)


def parse(path: Path, lines: list[str]) -> Log:
    layout = _layout_by_header(lines) or _layout_without_header(lines)
    if layout is None:
        raise Error(
            f"{path} is not a power log: give the CSV of Intel PCM, the output of turbostat, "
            "or a CSV with the columns `time` and `watts`"
        )
    rows = _rows(lines, layout)
    samples = [row for row in rows if layout.is_sample(row)]
    if not samples:
        raise Error(f"{path} has no row with a time and a figure of watts")

    decimal = _decimal_mark(samples, layout)
    columns = _domains(samples, layout, decimal)
    times = _times(path, samples, layout, decimal)
    log = Log(path, "power meter log", columns, times, rows_are_intervals=False)
    if len(samples) < len(rows):
        skipped = units.plural(len(rows) - len(samples), "row")
        log.notices.append(f"Skipped {skipped} of {path.name} without a time and watts.")
    return log


def _layout_by_header(lines: list[str]) -> Layout | None:
    """By the last line that names a column of power: a title may mention power too."""
    layout = None
    for at, (line, below) in enumerate(pairwise([*lines[: HEADER_LINES + 1], ""])):
        layout = _layout_under(line, below, at) or layout
    return layout


def _layout_under(header: str, below: str, at: int) -> Layout | None:
    """The layout that line number `at` gives, if it is a header."""
    delimiter = text.delimiter(header)
    if not any(mark in header for mark in text.DELIMITERS):
        delimiter = SPACES
    names = _split(header.removeprefix("#"), delimiter)
    if not _could_be_names(names, delimiter):
        return None

    unit_row = _unit_row(below, delimiter, len(names))
    columns = headings.parse(names, unit_row)
    power = [heading for heading in columns if heading.is_power]
    time = headings.of_time(columns)
    if not power or not time:
        return None
    first_row = at + 2 if unit_row else at + 1
    return Layout(first_row, delimiter, time, power)


def _could_be_names(names: Row, delimiter: str) -> bool:
    most = MAX_SPACED_COLUMNS if delimiter == SPACES else MAX_COLUMNS
    return len(names) <= most and not any(FIGURE.fullmatch(name) for name in names)


def _unit_row(line: str, delimiter: str, width: int) -> Row | None:
    row = _split(line, delimiter)
    if len(row) != width or re.search(r"\d", line):
        return None
    return row


def _layout_without_header(lines: list[str]) -> Layout | None:
    """Two columns: the time, and watts."""
    for at, line in enumerate(lines[:HEADER_LINES]):
        if not line.strip() or line.startswith("#"):
            continue
        delimiter = next((mark for mark in text.DELIMITERS if mark in line), SPACES)
        time, power = headings.parse(["time", "watts"], unit_row=None)
        layout = Layout(at, delimiter, [time], [power])
        row = _split(line, delimiter)
        if len(row) == 2 and layout.is_sample(row):
            return layout
        break
    return None


def _split(line: str, delimiter: str) -> Row:
    if delimiter == SPACES:
        return GAP.split(line.strip())
    return text.cells(line, delimiter)


def _rows(lines: list[str], layout: Layout) -> list[Row]:
    """All but comments and empty rows."""
    body = lines[layout.first_row :]
    rows = [_split(line, layout.delimiter) for line in body if not line.startswith("#")]
    return [row for row in rows if any(row)]


def _decimal_mark(samples: list[Row], layout: Layout) -> str:
    # A spreadsheet writes semicolons where the comma is the decimal mark.
    likely = "," if layout.delimiter == ";" else "."
    return text.decimal_mark(chain.from_iterable(samples[:PROBED_ROWS]), likely)


def _domains(samples: list[Row], layout: Layout, decimal: str) -> dict[str, Column]:
    columns = {}
    for heading in layout.power:
        domain = heading.name if len(layout.power) > 1 else ONLY_DOMAIN
        columns[domain] = _watts(samples, heading, decimal)
    return columns


def _watts(samples: list[Row], heading: Heading, decimal: str) -> Column:
    """A cell's own unit, as in "12.5 W", counts before its heading's."""
    heading_scale = heading.watts
    numbers = []
    scales = []
    for cell in cells(samples, heading.column):
        figure = FIGURE.fullmatch(cell)
        number, unit = figure.groups() if figure else ("", "")
        numbers.append(number)
        scales.append(headings.watts_in(unit) or heading_scale)
    return Column(Unit.WATTS, figures(numbers, decimal) * scales)


def _times(path: Path, samples: list[Row], layout: Layout, decimal: str) -> Times:
    parts = [cells(samples, heading.column) for heading in layout.time]
    joined = [" ".join(date_and_time) for date_and_time in zip(*parts, strict=True)]
    return stamps.parse(path, joined, layout.time[-1].seconds, decimal)
