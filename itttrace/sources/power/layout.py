"""Finding the table in a meter's file: its header, its delimiter and the role of each column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from itttrace.sources import text
from itttrace.sources.power import headings
from itttrace.sources.power.headings import Heading
from itttrace.sources.power.rows import Row, cell, trimmed

HEADER_LINES = 200  # a title and the meter's settings may come first
PROBED_ROWS = 200  # in which a table must show a sample, and its decimal mark
MAX_COLUMNS = 500
MAX_SPACED_COLUMNS = 3  # more words than this, with no delimiter between them, are prose
DMON_HEADER = re.compile(r"#.*\bgpu  +\w+  ")  # of `nvidia-smi dmon`, which has many more

SPACES = " "  # in place of a delimiter
# "Power (W)" is one cell, and so is "12 W".
GAP = re.compile(r"(?!(?<=\d) [mkuμ]?W\b)\s+(?![\s(\[])")
FIGURE = re.compile(r"(?P<number>[-+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*(?P<unit>[a-zA-Zμ]*)")
START_OF_TIME = re.compile(r"[-+.]?\d|\w+\.? \d")  # a number, or "Feb 1"


@dataclass(frozen=True)
class Layout:
    """Where the samples are in the file."""

    first_row: int
    delimiter: str
    headings: list[Heading]

    @cached_property
    def names(self) -> Row:
        return trimmed([heading.name for heading in self.headings])

    @cached_property
    def time(self) -> list[Heading]:
        """One column, or a date and a time."""
        return headings.of_time(self.headings)

    @cached_property
    def power(self) -> list[Heading]:
        """In a long table, the one column whose rows may hold any quantity."""
        named = [heading for heading in self.headings if heading.is_power]
        return named or [heading for heading in self.headings if heading.is_value]

    @cached_property
    def labels(self) -> list[Heading]:
        """The columns that may say what a row was read from."""
        return [heading for heading in self.headings if heading.may_name_device]

    @property
    def is_long(self) -> bool:
        return not any(heading.is_power for heading in self.power)

    @property
    def is_complete(self) -> bool:
        return bool(self.time and self.power)

    def split(self, line: str) -> Row:
        return _split(line, self.delimiter)

    def first_rows(self, lines: list[str]) -> Iterator[Row]:
        return map(self.split, lines[self.first_row : self.first_row + PROBED_ROWS])

    def has_time(self, row: Row) -> bool:
        for heading in self.time:  # noqa: SIM110 (for every row, and faster than `all`)
            if not START_OF_TIME.match(cell(row, heading.column)):
                return False
        return True

    def has_figure(self, row: Row) -> bool:
        for heading in self.power:  # noqa: SIM110
            if FIGURE.fullmatch(cell(row, heading.column)):
                return True
        return False

    def is_sample(self, row: Row) -> bool:
        return self.has_time(row) and self.has_figure(row)


def by_header(lines: list[str]) -> Layout | None:
    """By the last line that names time and power: a title may mention both too."""
    complete = [layout for layout in candidates(lines) if layout.is_complete]
    if not complete:
        return None
    # Loggers repeat their header.
    return next(layout for layout in complete if layout.names == complete[-1].names)


def candidates(lines: list[str]) -> Iterator[Layout]:
    """A layout for each of the first lines that could be a header."""
    for at in range(min(len(lines), HEADER_LINES)):
        layout = under(lines, at)
        if layout is not None:
            yield layout


def under(lines: list[str], at: int) -> Layout | None:
    """The layout that line number `at` gives, if it could be a header."""
    layout = _under(lines, at)
    if layout is None or at == 0 or not all(heading.is_bare_unit for heading in layout.power):
        return layout
    above = _under(lines, at - 1)
    is_unit_row = above is not None and above.is_complete and above.first_row > at
    return None if is_unit_row else layout


def _under(lines: list[str], at: int) -> Layout | None:
    header = lines[at]
    delimiter = _delimiter(header)
    names = _split(header.removeprefix("#"), delimiter)
    is_prose = delimiter == SPACES and not DMON_HEADER.match(header)
    most = MAX_SPACED_COLUMNS if is_prose else MAX_COLUMNS
    if len(names) > most or any(FIGURE.fullmatch(name) for name in names):
        return None

    below = "".join(lines[at + 1 : at + 2])
    unit_row = _unit_row(below, delimiter, len(names))
    first_row = at + 2 if unit_row else at + 1
    return Layout(first_row, delimiter, headings.parse(names, unit_row))


def without_header(lines: list[str]) -> Layout | None:
    """Two columns: the time, and watts."""
    for at, line in enumerate(lines[:HEADER_LINES]):
        if not line.strip() or line.startswith("#"):
            continue
        delimiter = next((mark for mark in text.DELIMITERS if mark in line), SPACES)
        layout = Layout(at, delimiter, headings.parse(["time", "watts"], unit_row=None))
        row = layout.split(line)
        if len(trimmed(row)) == len(layout.names) and layout.is_sample(row):
            return layout
        break
    return None


def _delimiter(header: str) -> str:
    if any(mark in header for mark in text.DELIMITERS):
        return text.delimiter(header)
    return SPACES


def _unit_row(line: str, delimiter: str, width: int) -> Row | None:
    row = _split(line.removeprefix("#"), delimiter)
    if len(row) != width or re.search(r"\d", line):
        return None
    return row


def _split(line: str, delimiter: str) -> Row:
    if delimiter == SPACES:
        return GAP.split(line.strip())
    return text.cells(line, delimiter)
