"""Finding the tables in VTune's output, whether delimited or aligned, among whatever else a console showed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from itttrace.sources import text

PROGRESS = re.compile(r"(?:vtune|amplxe): Executing actions +\d+ % (?:Generating a report *|.*?(?=vtune: |amplxe: |$))")
MESSAGE = re.compile(r"\s*(?:vtune|amplxe): |war:")
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
RULER = re.compile(r" *-+(?: +-+)+ *")
FIGURE = re.compile(r"([-+]?[\d.,][\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?) ?(s|ms|[uµ]s(?:ec)?|ns(?:ec)?|%)?")
NANOSECONDS = {"s": 1e9, "m": 1e6, "u": 1e3, "µ": 1e3, "n": 1.0}  # by the first letter of the unit

# Each figure that is read, and the headings that it goes by, best first.
HEADINGS = {
    "cpu_ns": ("cpu time:self", "cpu time"),
    "total_ns": ("task time:total", "task time"),
    "self_ns": ("task time:self",),
    "count": ("task count:self", "task count"),
    "clockticks": ("clockticks:self", "clockticks", "cpu_clk_unhalted.thread:self", "cpu_clk_unhalted.thread"),
    "instructions": ("instructions retired:self", "instructions retired", "inst_retired.any:self", "inst_retired.any"),
}
MEASURED = {"cpu time:total", *(heading for headings in HEADINGS.values() for heading in headings)}
HINT = re.compile(r"(?:cpu|task)[ _]time|clockticks|cpu_clk_unhalted", re.IGNORECASE)


@dataclass
class Grid:
    """One table. Cells keep their leading spaces, which are the depth in a tree."""

    titles: list[str]
    rows: list[list[str]] = field(default_factory=list)  # an empty one separates call stacks
    damaged: int = 0  # lines that look like rows but do not fit

    @cached_property
    def headings(self) -> list[str]:
        return [_heading(title) for title in self.titles]

    def find(self, *headings: str) -> int | None:
        return next((self.headings.index(heading) for heading in headings if heading in self.headings), None)

    def texts(self, *headings: str) -> list[str]:
        column = self.find(*headings)
        return [row[column] if row and column is not None else "" for row in self.rows]

    def figures(self, name: str) -> list[int | None]:
        """Times in nanoseconds, or counts. None for an empty cell or a percentage."""
        cells = [FIGURE.fullmatch(cell.strip()) for cell in self.texts(*HEADINGS[name])]
        if not name.endswith("_ns"):
            return [_count(cell[1]) if cell and not cell[2] else None for cell in cells]
        mark = decimal_mark([cell[1] for cell in cells if cell])
        return [nanoseconds(cell[0], mark) if cell else None for cell in cells]

    @cached_property
    def _measured(self) -> list[int]:
        return [column for column, heading in enumerate(self.headings) if heading in MEASURED]

    def fits(self, row: list[str]) -> bool:
        figures = [cell for column in self._measured if (cell := row[column].strip())]
        return bool(figures) and all(FIGURE.fullmatch(cell) or cell in ("N/A", "[Unknown]") for cell in figures)


def clean(content: str) -> list[str]:
    """The lines without VTune's messages. A report's first line is glued to the last word of progress."""
    lines = []
    for line in COLOUR.sub("", content).replace("\xa0", " ").split("\n"):
        rest = PROGRESS.sub("", line) if "Executing actions" in line else line
        if not MESSAGE.match(rest) and (rest == line or rest.strip()):
            lines.append(rest)
    return lines


def grids(lines: list[str]) -> Iterator[Grid]:
    starts = [(number, grid) for number in range(len(lines)) if (grid := _header(lines, number))]
    for (start, grid), end in zip(starts, [*(number for number, _ in starts[1:]), len(lines)], strict=False):
        if ruler := _ruler(lines, start):
            _read_aligned(grid, lines[ruler + 1 : end], lines[ruler], end == len(lines))
        else:
            _read_delimited(grid, lines[start + 1 : end], text.delimiter(lines[start]), end == len(lines))
        yield grid


def decimal_mark(times: list[str]) -> str:
    # VTune writes a time with decimals unless it is 0, so a lone comma in one is not digit grouping.
    return text.decimal_mark(times, "," if any("," in time for time in times) else ".")


def nanoseconds(cell: str, mark: str) -> int | None:
    found = FIGURE.fullmatch(cell.strip())
    if not found or found[2] == "%" or (value := text.number(found[1], mark)) is None:
        return None
    return _in_range(value * NANOSECONDS[(found[2] or "s")[0]])


def _count(figure: str) -> int | None:
    if re.fullmatch(r"\d{1,3}(\D\d{3})+", figure):
        figure = re.sub(r"\D", "", figure)
    value = text.number(figure, text.decimal_mark([figure]))
    return None if value is None else _in_range(value)


def _in_range(value: float) -> int | None:
    return round(value) if 0 <= value < 2**62 else None


def _heading(title: str) -> str:
    """One spelling for the command line's headings and the GUI's, such as "Function / Call Stack"."""
    name = " ".join(title.partition(" / ")[0].lower().split())
    name = re.sub(r"^hardware event count: ?| ?\((?:s|sec|seconds)\)$|(?<=:) ", "", name)
    return name if "." in name else name.replace("_", " ")


def _header(lines: list[str], number: int) -> Grid | None:
    line = lines[number]
    if not HINT.search(line):
        return None
    ruler = _ruler(lines, number)
    titles = re.split(r" {2,}", line.strip()) if ruler else text.cells(line, text.delimiter(line))
    if ruler and len(titles) != len(lines[ruler].split()):
        titles = [cell.strip() for cell in _slicer(lines[ruler])(line) or ()]
    while titles and not titles[-1]:
        titles.pop()
    grid = Grid(titles)
    # A summary's own line "1,CPU Time,46.03" has the heading too, but beside a figure.
    named = [title for title in titles if title and not FIGURE.fullmatch(title)]
    return grid if len(named) > 1 and MEASURED.intersection(grid.headings) else None


def _ruler(lines: list[str], header: int) -> int | None:
    below = next((number for number in range(header + 1, min(header + 3, len(lines))) if lines[number].strip()), None)
    return below if below and RULER.fullmatch(lines[below]) else None


def _slicer(ruler: str) -> Callable[[str], list[str] | None]:
    """What cuts a line at the ruler's columns, or gives None for one that runs across them."""
    starts = [dashes.start() for dashes in re.finditer("-+", ruler)]
    bounds = list(zip(starts, [*starts[1:], None], strict=True))

    def cut(line: str) -> list[str] | None:
        for encoding in ("ascii", "utf-8") if not line.isascii() else ("ascii",):  # padded to characters, or to bytes
            spaced = line if encoding == "ascii" else line.encode(errors="replace").decode("latin-1")
            if not any(spaced[start - 1 : start].strip(" ") for start in starts if start):
                cells = [spaced[start:end].rstrip(" ") for start, end in bounds]
                return cells if spaced is line else [cell.encode("latin-1").decode(errors="replace") for cell in cells]
        return None

    return cut


def _read_aligned(grid: Grid, lines: list[str], ruler: str, last: bool) -> None:
    """In a summary, the next section follows without a gap; in a capture, a stray line may interrupt."""
    cut, strays = _slicer(ruler), 0
    # Figures are aligned to the right, so a whole row reaches the end of the ruler or begins the last column of text.
    shortest = len(ruler.rstrip()) if grid.headings[-1] in MEASURED else ruler.rstrip().rindex(" ") + 2
    for number, line in enumerate(lines, 1):
        if RULER.fullmatch(line):
            return
        if not line.strip():
            grid.rows.append([])
        elif last and number == len(lines) and len(line) < shortest:  # the file ends in the middle of this row
            grid.damaged += not strays
        elif (row := cut(line)) and len(row) == len(grid.titles) and grid.fits(row):
            grid.rows.append(row)
            grid.damaged += strays
            strays = 0
        else:
            strays += 1


def _read_delimited(grid: Grid, lines: list[str], mark: str, last: bool) -> None:
    width = len(grid.titles)
    level = grid.titles[0] if grid.titles[0].isdigit() else None  # a table inside a CSV summary
    for number, line in enumerate(lines, 1):
        if not line.strip(f' "{mark}'):
            grid.rows += [[]] * (mark in line)
            continue
        row = _split(line, mark)
        if level is not None and row[0].strip() != level:
            return
        cut_off = last and number == len(lines) and len(row) < width  # the file ends in the middle of this row
        padded = (row + [""] * width)[:width]
        if not cut_off and not any(map(str.strip, row[width:])) and grid.fits(padded):
            grid.rows.append(padded)
        elif level is not None:
            return
        else:
            grid.damaged += len(row) > (1 if cut_off else width // 2)


def _split(line: str, mark: str) -> list[str]:
    """Not by the csv module: in a top-down report, the indentation may stand before the opening quote."""
    if '"' not in line:
        return line.split(mark)
    cell = rf'[{mark}](?:( *)"([^"]*(?:""[^"]*)*)" *(?=[{mark}]|$)|([^{mark}]*))'
    return [indent + quoted.replace('""', '"') + bare for indent, quoted, bare in re.findall(cell, mark + line)]
