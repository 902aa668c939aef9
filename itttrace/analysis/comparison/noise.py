"""Tells a change from noise.

Successive calls are not independent: a busy neighbour or a drop in clock speed slows a whole stretch of them. So the
unit of evidence is a block of consecutive calls, and more calls make longer blocks, not more of them. What differs
between whole runs, such as the placement of memory, cannot be seen within one, and is allowed for on top.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RUN_NOISE = 0.05
MIN_CALLS = 3
FAST = 0.1  # the quantile of the calls that were least disturbed
# Student's t at 97.5%, by the number of blocks.
STUDENT = {3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31, 10: 2.26}

SLOWER, FASTER, SAME = "slower", "faster", "within noise"
TOO_FEW, NO_SPREAD = "too few calls", "no spread"
FIGURES = ["base_ns", "new_ns", "delta_ns", "change", "low_change", "high_change", "verdict"]


class Sample(NamedTuple):
    times: pd.DataFrame  # a row for each call, in order, and a column for each thing that was timed
    shape: pd.Series[str] | None  # of each call; None if `times` is one row of means


def contrast(base: Sample, new: Sample, run_noise: float) -> pd.DataFrame:
    """FIGURES for each column. Both samples have the same columns, and calls of the same shapes."""
    if base.shape is None or new.shape is None:
        return _figures(base.times.mean(), new.times.mean()).assign(verdict=NO_SPREAD)
    # Both sides are weighted alike, so that another mix of shapes is no change.
    weights = base.shape.value_counts().add(new.shape.value_counts()) / (len(base.shape) + len(new.shape))
    groups = [base.times.groupby(base.shape), new.times.groupby(new.shape)]
    medians = [group.median() for group in groups]
    table = _figures(*(weights @ median for median in medians))
    if min(len(base.times), len(new.times)) < MIN_CALLS:
        return table.assign(verdict=TOO_FEW)

    usual = (_log(medians[0]) + _log(medians[1])) / 2
    before, after = ((_log(times) - usual.loc[shape].to_numpy()).to_numpy() for times, shape in (base, new))
    typical = np.log(table["new_ns"].clip(lower=1) / table["base_ns"].clip(lower=1))
    # Interference only ever adds time, so a true change also shows in the fastest calls.
    fast = np.log((weights @ groups[1].quantile(FAST) + 1) / (weights @ groups[0].quantile(FAST) + 1))
    margin = np.hypot(_margin(before), _margin(after)) + np.log1p(run_noise)
    table["low_change"] = np.expm1(np.minimum(typical, fast) - margin).where(table["change"].notna())
    table["high_change"] = np.expm1(np.maximum(typical, fast) + margin).where(table["change"].notna())
    return table.assign(verdict=np.select([table["low_change"] > 0, table["high_change"] < 0], [SLOWER, FASTER], SAME))


def _figures(base: pd.Series[float], new: pd.Series[float]) -> pd.DataFrame:
    base, new = base.round(), new.round()
    change = (new / base.where(base > 0)) - 1
    return pd.DataFrame({"base_ns": base, "new_ns": new, "delta_ns": new - base, "change": change}, columns=FIGURES)


def _log(times: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(np.log(times.to_numpy(float).clip(min=1)), times.index, times.columns)


def _margin(logs: Floats) -> Floats:
    blocks = min(len(logs), max(STUDENT))
    medians = np.array([np.median(block, axis=0) for block in np.array_split(logs, blocks)])
    margin: Floats = STUDENT[blocks] * medians.std(axis=0, ddof=1) / np.sqrt(blocks)
    return margin
