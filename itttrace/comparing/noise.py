"""Tells a change from noise.

Interference only ever adds time, and it comes in stretches: successive calls are not independent,
and a busy neighbour can double a run's median. So a run is judged by its fast calls, and the unit
of evidence is a block of consecutive calls. More calls make longer blocks, not more of them. What
differs between whole runs, such as the placement of memory, cannot be seen within one, and is
allowed for on top.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itttrace.comparing.sides import Sides

Floats = NDArray[np.float64]

RUN_NOISE = 0.08
FAST = 0.1  # the quantile that stands for a run
BLOCKS = 10
MIN_CALLS = 3  # and so many blocks must have reached a time for it to count as the run's own
MOST_SHAPES = 20  # that are judged each by itself

SLOWER = "slower"
FASTER = "faster"
SAME = "within noise"
TOO_FEW = "too few calls"
NO_SPREAD = "no spread"


@dataclass(frozen=True)
class Sample:
    times: pd.DataFrame  # a row for each call, in order, and a column for each thing that was timed
    shapes: pd.Series[int]  # a number for that of each call


@dataclass(frozen=True)
class _Level:
    """The time of a call, for each column of a sample."""

    least: Floats
    likely: Floats
    greatest: Floats


def contrast(samples: Sides[Sample], run_noise: float) -> pd.DataFrame:
    """The columns CONTRAST, in a row for each thing that was timed.

    Both samples have the same columns, and calls of the same shapes.
    """
    levels = _levels(samples)
    timed = samples.base.times.columns
    table = _figures(levels.map(lambda level: pd.Series(level.likely, timed)))
    if any(len(sample.times) < MIN_CALLS for sample in samples):
        return table.assign(verdict=TOO_FEW)

    # The added nanosecond keeps a layer that one side lacks from dividing by 0.
    low = (levels.new.least + 1) / (levels.base.greatest + 1) / (1 + run_noise) - 1
    high = (levels.new.greatest + 1) / (levels.base.least + 1) * (1 + run_noise) - 1
    has_change = table["change"].notna()
    table["low_change"] = np.where(has_change, low, np.nan)
    table["high_change"] = np.where(has_change, high, np.nan)
    table["verdict"] = np.select([low > 0, high < 0], [SLOWER, FASTER], SAME)
    return table


def contrast_means(times: Sides[pd.DataFrame]) -> pd.DataFrame:
    """As `contrast`, where a side has only one row of means, from which no noise can be told."""
    return _figures(times.map(lambda side: side.mean())).assign(verdict=NO_SPREAD)


def relative_change(figures: Sides[pd.Series[float]]) -> pd.Series[float]:
    """New less base, as a fraction of base."""
    return figures.new / figures.base.where(figures.base > 0) - 1


def shape_weights(shapes: Sides[pd.Series[int]]) -> pd.Series[float]:
    """They are the same on both sides, so that another mix of shapes is no change."""
    counts = shapes.base.value_counts().add(shapes.new.value_counts())
    return counts / (len(shapes.base) + len(shapes.new))


def _figures(times: Sides[pd.Series[float]]) -> pd.DataFrame:
    times = times.map(lambda side: side.round())
    figures = {
        **times.columns("ns"),
        "delta_ns": times.new - times.base,
        "change": relative_change(times),
        "low_change": np.nan,
        "high_change": np.nan,
    }
    return pd.DataFrame(figures)


def _levels(samples: Sides[Sample]) -> Sides[_Level]:
    shapes = samples.map(lambda sample: sample.shapes)
    weights = shape_weights(shapes)
    minima = samples.map(lambda sample: sample.times.groupby(sample.shapes).min())
    fastest = minima.base.clip(upper=minima.new).clip(lower=1)
    pools = _pools(shapes, weights * fastest.sum(axis=1))
    scales = [(weights[pool] @ fastest.loc[pool]).to_numpy(float) for pool in pools]

    def level(sample: Sample) -> _Level:
        bounds = [_bounds(_multiples(sample, pool, fastest)) for pool in pools]
        return _weighted_sum(bounds, scales)

    return samples.map(level)


def _pools(shapes: Sides[pd.Series[int]], importance: pd.Series[float]) -> list[list[int]]:
    """Shapes that are judged together: each that matters by itself, and the rare ones as one."""
    counts = shapes.map(lambda side: side.value_counts())
    is_frequent = counts.base.combine(counts.new, min) >= MIN_CALLS
    apart = importance[is_frequent].nlargest(MOST_SHAPES).index
    pools = [[shape] for shape in apart]
    if rare := list(importance.index.difference(apart)):
        pools.append(rare)
    return pools


def _multiples(sample: Sample, pool: list[int], fastest: pd.DataFrame) -> Floats:
    """Each call of the pool as a multiple of the fastest with its shape."""
    in_pool = sample.shapes.isin(pool)
    times = sample.times[in_pool].to_numpy(float)
    multiples: Floats = times / fastest.loc[sample.shapes[in_pool]].to_numpy(float)
    return multiples


def _bounds(times: Floats) -> _Level:
    fastest, fast = np.quantile(times, (FAST / BLOCKS, FAST), axis=0)
    blocks = np.array_split(times, min(len(times), BLOCKS))
    block_times = np.sort([np.quantile(block, FAST, axis=0) for block in blocks], axis=0)
    best = block_times[:MIN_CALLS]
    return _Level(np.minimum(best[0], fastest), fast, np.maximum(best[-1], fast))


def _weighted_sum(levels: list[_Level], scales: list[Floats]) -> _Level:
    def total(parts: list[Floats]) -> Floats:
        summed: Floats = np.multiply(scales, parts).sum(axis=0)
        return summed

    return _Level(
        least=total([level.least for level in levels]),
        likely=total([level.likely for level in levels]),
        greatest=total([level.greatest for level in levels]),
    )
