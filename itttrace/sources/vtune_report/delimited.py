"""Tables whose cells are separated by a comma, a semicolon, a tab or a bar."""

from __future__ import annotations

import re

from itttrace.sources.vtune_report import figures
from itttrace.sources.vtune_report.grid import Grid

METRIC_WIDTH = 3  # in a CSV summary: level, name and value


def read_rows(grid: Grid, mark: str, lines: list[str], *, ends_file: bool) -> None:
    width = len(grid.titles)
    in_summary = grid.level is not None  # where other metrics follow the table without a gap
    for number, line in enumerate(lines, 1):
        if not line.strip(f' "{mark}'):
            if mark in line:  # empty cells separate call stacks; an empty line says nothing
                grid.rows.append([])
            continue
        cells = _cells(line, mark)
        if in_summary and figures.counts(cells[:1]) != [grid.level]:
            return
        cut_off = ends_file and number == len(lines) and len(cells) < width
        row = _of_width(cells, width)
        if row and not cut_off and grid.fits(row):
            grid.rows.append(row)
        elif in_summary and not any(map(str.strip, cells[METRIC_WIDTH:])):
            return
        elif _looks_like_a_row(cells, width, cut_off):
            grid.damaged += 1


def _of_width(cells: list[str], width: int) -> list[str] | None:
    """With empty cells added or dropped at the end. None if that is not enough."""
    if any(cell.strip() for cell in cells[width:]):
        return None
    return cells[:width] + [""] * (width - len(cells))


def _looks_like_a_row(cells: list[str], width: int, cut_off: bool) -> bool:
    if cut_off:
        return len(cells) > 1
    return len(cells) > width // 2


def _cells(line: str, mark: str) -> list[str]:
    """In a top-down report, the indentation may stand before the opening quote.

    The csv module would either split such a cell or, with skipinitialspace, drop its depth.
    """
    if '"' not in line:
        return line.split(mark)
    quoted_cell = rf'( *)"([^"]*(?:""[^"]*)*)" *(?=[{mark}]|$)'
    bare_cell = rf"([^{mark}]*)"
    found = re.findall(rf"[{mark}](?:{quoted_cell}|{bare_cell})", mark + line)
    return [indent + quoted.replace('""', '"') + bare for indent, quoted, bare in found]
