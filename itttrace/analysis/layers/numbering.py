"""Small numbers for pairs of numbers, fast enough for every span of a trace."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.trace.spans import Ints


class Numbering:
    """Numbers the pairs of a row and a column from 0, in the order in which they turn up."""

    def __init__(self, rows: int, columns: int) -> None:
        self._columns = columns
        # One more than each cell's number, so that the pages of unused cells are never touched.
        self._numbers = np.zeros(rows * columns, np.int32)
        self._cells = np.empty(0, np.int64)

    def number(self, row: Ints, column: Ints) -> Ints:
        cells = row * self._columns + column
        numbers = self._numbers.take(cells)
        if not numbers.all():
            new = pd.unique(cells[numbers == 0])
            self._numbers[new] = len(self._cells) + 1 + np.arange(len(new))
            self._cells = np.append(self._cells, new)
            numbers = self._numbers.take(cells)
        return np.subtract(numbers, 1, dtype=np.int64)

    def pairs(self) -> tuple[Ints, Ints]:
        """The row and the column of each number."""
        return np.divmod(self._cells, max(self._columns, 1))
