"""One of VTune's tables, whether it was delimited or aligned."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from itttrace.sources.vtune_report import columns, figures
from itttrace.sources.vtune_report.columns import Column

UNKNOWN = ("N/A", "[Unknown]")


@dataclass
class Grid:
    """Cells keep their leading spaces, which are the depth in a tree."""

    titles: list[str]
    caption: str = ""  # the line above, which in a summary says what the table is of
    rows: list[list[str]] = field(default_factory=list)  # an empty one separates call stacks
    damaged: int = 0  # lines that look like rows but do not fit

    @cached_property
    def headings(self) -> list[str]:
        return [columns.heading(title) for title in self.titles]

    @cached_property
    def measured(self) -> list[int]:
        """The positions of the columns that must hold figures."""
        of_device = columns.device_figure(self.headings)
        wanted = of_device.headings if of_device else columns.MEASURED
        return [place for place, name in enumerate(self.headings) if name in wanted]

    @cached_property
    def level(self) -> int | None:
        """In a CSV summary, each line of a table begins with its level."""
        (level,) = figures.counts(self.titles[:1])
        return level

    @property
    def is_of_device(self) -> bool:
        return columns.device_figure(self.headings) is not None

    @property
    def has_rows(self) -> bool:
        return any(self.rows)

    @property
    def grouping(self) -> str:
        """What the rows are by: the titles before the first figure."""
        places = [self._place(column) for column in columns.FIGURES]
        first_figure = min((place for place in places if place is not None), default=0)
        return ", ".join(self.titles[: max(first_figure, 1)])

    def has(self, column: Column) -> bool:
        return self._place(column) is not None

    def fits(self, row: list[str]) -> bool:
        cells = [row[place].strip() for place in self.measured]
        filled = [cell for cell in cells if cell]
        is_valid = figures.is_size if self.has(columns.TRANSFERRED) else figures.is_figure
        return bool(filled) and all(is_valid(cell) or cell in UNKNOWN for cell in filled)

    def row_names(self) -> list[str]:
        """The cells before the first figure, but for the level in a CSV summary."""
        first = 0 if self.level is None else 1
        names = [map(str.strip, row[first : self.measured[0]]) for row in self.rows]
        return [", ".join(filter(None, cells)) for cells in names]

    def texts(self, column: Column) -> list[str]:
        place = self._place(column)
        if place is None:
            return [""] * len(self.rows)
        return [row[place] if row else "" for row in self.rows]

    def figures(self, column: Column) -> list[int | None]:
        if column in (*columns.TIMES, *columns.DEVICE_TIMES):
            return figures.times(self.texts(column))
        return figures.counts(self.texts(column))

    def table(self, measures: Sequence[Column]) -> pd.DataFrame:
        """These figures, each column of text with its NAME_depth, and whether a row is a `gap`."""
        table = pd.DataFrame(
            {column.name: pd.array(self.figures(column), "Int64") for column in measures}
        )
        for column in columns.TEXTS:
            cells = self.texts(column)
            table[column.name] = [cell.strip() for cell in cells]
            depths = [len(cell) - len(cell.lstrip()) for cell in cells]
            table[f"{column.name}_depth"] = depths if self.level is None else 0
        table["module"] = table["module"].replace(list(UNKNOWN), "")
        table["gap"] = [not row for row in self.rows]

        # The root of a top-down report, or a sum that a spreadsheet added.
        name = table["function"] + table["stack"]
        is_total = (name.str.lower() == "total") & (table["module"] == "")
        return table[~is_total].copy()

    def _place(self, column: Column) -> int | None:
        for heading in column.headings:
            if heading in self.headings:
                return self.headings.index(heading)
        return None


def outermost(table: pd.DataFrame, tree: Column) -> pd.DataFrame:
    """Without the rows that were unfolded in the GUI: they divide the time of the row above."""
    table = table[~table["gap"]]
    depth = table[f"{tree.name}_depth"]
    return table[depth <= depth.cummin()].copy()
