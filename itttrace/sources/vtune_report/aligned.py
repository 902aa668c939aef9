"""Tables in text, whose columns are given by a ruler of dashes below the header.

pandas.read_fwf cannot tell a row from a stray line that runs across the columns, nor read a row
that was padded to bytes.
"""

from __future__ import annotations

import re
from itertools import pairwise

from itttrace.sources.vtune_report.grid import Grid

RULER = re.compile(r" *-+(?: +-+)+ *")


def is_ruler(line: str) -> bool:
    return RULER.fullmatch(line) is not None


class Ruler:
    def __init__(self, line: str) -> None:
        self._width = len(line.rstrip())
        self._starts = [dashes.start() for dashes in re.finditer("-+", line)]
        self._cells = [slice(start, end) for start, end in pairwise([*self._starts, None])]

    def titles(self, header: str) -> list[str]:
        titles = re.split(r" {2,}", header.strip())
        if len(titles) == len(self._starts):
            return titles
        return [cell.strip() for cell in self.cells(header) or []]

    def cells(self, line: str) -> list[str] | None:
        """None for a line that runs across the columns."""
        cells = self._cut(line)
        if cells or line.isascii():
            return cells
        # It may have been padded to bytes, and not to characters. Latin-1 has one for each byte.
        cells = self._cut(line.encode(errors="replace").decode("latin-1"))
        if not cells:
            return None
        return [cell.encode("latin-1").decode(errors="replace") for cell in cells]

    def shortest_row(self, grid: Grid) -> int:
        """Figures are aligned to the right, and text to the left."""
        if len(grid.titles) - 1 in grid.measured:
            return self._width
        return self._starts[-1] + 1

    def _cut(self, line: str) -> list[str] | None:
        gaps = (line[start - 1 : start] for start in self._starts if start)
        if any(gap.strip(" ") for gap in gaps):
            return None
        return [line[cell].rstrip(" ") for cell in self._cells]


def read_rows(grid: Grid, ruler: Ruler, lines: list[str], *, ends_file: bool) -> None:
    """In a summary, the next section follows without a gap; in a capture, a line may interrupt.

    So lines that are not rows count as damage only where another row follows them.
    """
    strays = 0
    for number, line in enumerate(lines, 1):
        if is_ruler(line):
            return
        if not line.strip():
            grid.rows.append([])
            continue
        is_last = ends_file and number == len(lines)
        if is_last and len(line) < ruler.shortest_row(grid):  # the file ends within this row
            if not strays:
                grid.damaged += 1
            return
        row = ruler.cells(line)
        if row and len(row) == len(grid.titles) and grid.fits(row) and not _is_metric(row):
            grid.rows.append(row)
            grid.damaged += strays
            strays = 0
        else:
            strays += 1


def _is_metric(row: list[str]) -> bool:
    """A later line such as "Logical CPU Count: 8" may fall into the columns by chance."""
    return row[0].endswith(":")
