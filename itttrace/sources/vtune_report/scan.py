"""Finding the tables in VTune's output, among whatever else a console showed."""

from __future__ import annotations

from typing import NamedTuple

from itttrace.sources import text
from itttrace.sources.vtune_report import aligned, columns, delimited, figures
from itttrace.sources.vtune_report.aligned import Ruler
from itttrace.sources.vtune_report.grid import Grid

RULER_REACH = 2  # lines below its header: some captures have an empty one after each


class _Header(NamedTuple):
    titles: list[str]
    line_number: int
    first_row: int  # a line number too
    ruler: Ruler | None  # None in a delimited table


def has_grid(lines: list[str]) -> bool:
    return bool(_headers(lines))


def grids(lines: list[str]) -> list[Grid]:
    """Each table reaches at most to the next header."""
    headers = _headers(lines)
    ends = [header.line_number for header in headers[1:]] + [len(lines)]
    return [_read(lines, header, end) for header, end in zip(headers, ends, strict=False)]


def _read(lines: list[str], header: _Header, end: int) -> Grid:
    grid = Grid(header.titles, _caption(lines, header.line_number))
    body = lines[header.first_row : end]
    ends_file = end == len(lines)
    if header.ruler:
        aligned.read_rows(grid, header.ruler, body, ends_file=ends_file)
    else:
        mark = text.delimiter(lines[header.line_number])
        delimited.read_rows(grid, mark, body, ends_file=ends_file)
    return grid


def _caption(lines: list[str], header: int) -> str:
    above = lines[max(header - RULER_REACH, 0) : header]
    return next((line for line in reversed(above) if line.strip()), "")


def _headers(lines: list[str]) -> list[_Header]:
    hinted = [number for number, line in enumerate(lines) if columns.HINT.search(line)]
    candidates = [_as_header(lines, number) for number in hinted]
    return [header for header in candidates if _are_titles(header.titles)]


def _as_header(lines: list[str], number: int) -> _Header:
    line = lines[number]
    ruler_number = _ruler_below(lines, number)
    if ruler_number is None:
        titles = text.cells(line, text.delimiter(line))
        return _Header(_trimmed(titles), number, first_row=number + 1, ruler=None)
    ruler = Ruler(lines[ruler_number])
    return _Header(_trimmed(ruler.titles(line)), number, first_row=ruler_number + 1, ruler=ruler)


def _ruler_below(lines: list[str], header: int) -> int | None:
    first = header + 1
    for number, line in enumerate(lines[first : first + RULER_REACH], first):
        if line.strip():
            return number if aligned.is_ruler(line) else None
    return None


def _trimmed(titles: list[str]) -> list[str]:
    while titles and not titles[-1]:
        titles.pop()
    return titles


def _are_titles(cells: list[str]) -> bool:
    # A summary's own line "1,CPU Time,46.03" has the heading too, but beside a figure.
    names = [cell for cell in cells if cell and not figures.is_figure(cell)]
    headings = [columns.heading(name) for name in names]
    if columns.device_figure(headings):
        return True
    return len(names) > 1 and not columns.MEASURED.isdisjoint(headings)
