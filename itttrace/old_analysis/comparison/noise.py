"""Tells a change from noise.

Interference only ever adds time, and it comes in stretches: successive calls are not independent, and a busy neighbour
can double a run's median. So a run is judged by its fast calls, and the unit of evidence is a block of consecutive
calls. More calls make longer blocks, not more of them. What differs between whole runs, such as the placement of
memory, cannot be seen within one, and is allowed for on top.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RUN_NOISE = 0.08
FAST = 0.1  # the quantile that stands for a run
BLOCKS = 10
MIN_CALLS = 3  # and so many blocks must have reached a time for it to count as the run's own
MOST_SHAPES = 20  # that are judged each by itself

SLOWER, FASTER, SAME = "slower", "faster", "within noise"
TOO_FEW, NO_SPREAD = "too few calls", "no spread"
FIGURES = ["base_ns", "new_ns", "delta_ns", "change", "low_change", "high_change", "verdict"]


class Sample(NamedTuple):
    times: pd.DataFrame  # a row for each call, in order, and a column for each thing that was timed
    shape: pd.Series[int] | None  # a number for that of each call; None if `times` is one row of means


def contrast(base: Sample, new: Sample, run_noise: float) -> pd.DataFrame:
    """FIGURES for each column. Both samples have the same columns, and calls of the same shapes."""
    if base.shape is None or new.shape is None:
        return _figures(base.times.mean(), new.times.mean()).assign(verdict=NO_SPREAD)
    before, after = _levels(base.times, base.shape, new.times, new.shape)
    table = _figures(pd.Series(before[1], base.times.columns), pd.Series(after[1], base.times.columns))
    if min(len(base.times), len(new.times)) < MIN_CALLS:
        return table.assign(verdict=TOO_FEW)
    low = (after[0] + 1) / (before[2] + 1) / (1 + run_noise) - 1
    high = (after[2] + 1) / (before[0] + 1) * (1 + run_noise) - 1
    table["low_change"], table["high_change"] = np.where(table["change"].notna(), [low, high], np.nan)
    return table.assign(verdict=np.select([low > 0, high < 0], [SLOWER, FASTER], SAME))


def mix(base: pd.Series[int], new: pd.Series[int]) -> pd.Series[float]:
    """The weight of each shape. It is the same on both sides, so that another mix of shapes is no change."""
    return base.value_counts().add(new.value_counts()) / (len(base) + len(new))


def _levels(base: pd.DataFrame, base_shape: pd.Series[int], new: pd.DataFrame, new_shape: pd.Series[int]) -> Floats:
    """By side, then the least, likely and greatest time of a call, then by column."""
    sides, weights = ((base, base_shape), (new, new_shape)), mix(base_shape, new_shape)
    fastest = base.groupby(base_shape).min().clip(upper=new.groupby(new_shape).min()).clip(lower=1)
    frequent = base_shape.value_counts().combine(new_shape.value_counts(), min) >= MIN_CALLS
    apart = (weights * fastest.sum(axis=1))[frequent].nlargest(MOST_SHAPES).index
    levels = np.zeros((2, 3, base.shape[1]))
    # Rare shapes are pooled, each call as a multiple of the fastest with its shape.
    for shapes in filter(len, [*([shape] for shape in apart), list(weights.index.difference(apart))]):
        scale = (weights[shapes] @ fastest.loc[shapes]).to_numpy(float)
        for side, (times, shape) in enumerate(sides):
            own = shape.isin(shapes)
            levels[side] += scale * _bounds(times[own].to_numpy(float) / fastest.loc[shape[own]].to_numpy(float))
    return levels


def _bounds(times: Floats) -> Floats:
    fastest, fast = np.quantile(times, (FAST / BLOCKS, FAST), axis=0)
    blocks = np.sort([np.quantile(block, FAST, axis=0) for block in np.array_split(times, min(len(times), BLOCKS))], 0)
    return np.stack([np.minimum(blocks[0], fastest), fast, np.maximum(blocks[:MIN_CALLS][-1], fast)])


def _figures(base: pd.Series[float], new: pd.Series[float]) -> pd.DataFrame:
    base, new = base.round(), new.round()
    change = new / base.where(base > 0) - 1
    return pd.DataFrame({"base_ns": base, "new_ns": new, "delta_ns": new - base, "change": change}).reindex(
        columns=FIGURES
    )
