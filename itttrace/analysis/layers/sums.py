"""The times of layers, summed over their runs chunk by chunk."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.analysis.layers.runs import LayerRuns
from itttrace.trace.quantiles import Quantiles
from itttrace.trace.spans import Ints, Mask


class Sums:
    """A row for each key, which is a small number: that of a layer, or of a layer in a group."""

    def __init__(self, is_first_call: Mask, expected_runs: int) -> None:
        self._is_first_call = is_first_call
        self._count = _Totals()
        self._total = _Totals()
        self._self = _Totals()
        self._first_count = _Totals()
        self._first_total = _Totals()
        self._later = Quantiles(expected_runs)
        self._rows = 0

    def add(self, key: Ints, runs: LayerRuns) -> None:
        self._rows = max(self._rows, int(key.max(initial=-1)) + 1)
        self._count.padded(self._rows)[:] += np.bincount(key, minlength=self._rows)
        np.add.at(self._total.padded(self._rows), key, runs.duration)
        np.add.at(self._self.padded(self._rows), key, runs.self_time)

        is_first = self._is_first_call.take(runs.call)
        if not is_first.any():
            self._later.add(key, runs.duration)
            return
        np.add.at(self._first_count.padded(self._rows), key[is_first], 1)
        np.add.at(self._first_total.padded(self._rows), key[is_first], runs.duration[is_first])
        self._later.add(key[~is_first], runs.duration[~is_first])

    def frame(self) -> pd.DataFrame:
        """count, total_ns, self_ns, first_ns, and the p50_ns and p99_ns of all later calls."""
        first_count = self._first_count.padded(self._rows)
        first_ns = self._first_total.padded(self._rows) / np.where(first_count, first_count, np.nan)
        p50_ns, p99_ns = self._later.at(self._rows, 0.5, 0.99)
        columns = {
            "count": self._count.padded(self._rows),
            "total_ns": self._total.padded(self._rows),
            "self_ns": self._self.padded(self._rows),
            "first_ns": first_ns.round(),
            "p50_ns": p50_ns.round(),
            "p99_ns": p99_ns.round(),
        }
        return pd.DataFrame(columns).astype("Int64")


class _Totals:
    """A column that grows as keys turn up."""

    def __init__(self) -> None:
        self._values = np.zeros(0, np.int64)

    def padded(self, rows: int) -> Ints:
        if rows > len(self._values):
            self._values = np.pad(self._values, (0, rows - len(self._values)))
        return self._values
