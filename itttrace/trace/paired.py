"""How one thing differs from another, from rounds in which both were measured, in random order.

There are two readings of the rounds, and the narrower stands.

The first is of each round's ratio, from which the machine's drift cancels. Most ratios scatter
closely about the true one. But a neighbour that loads the machine during only one of the two runs
can double or halve a ratio, and a mean would follow those rounds. So each round is taken to be
either calm, with normal noise of an unknown size, or disturbed, and every possible change is
weighed by how well it explains them all. Six rounds can be enough for that.

The second is for a crowded machine, where hardly a round is calm. Interference only makes a figure
worse, so the best runs say most, whichever rounds they fell in. With the true change taken out of
NEW, either run of a round is as likely as the other to rank better among all the runs. That holds
whatever the noise is like, but on such a machine it takes a few dozen rounds to tell.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from itttrace.trace.spans import Floats

MIN_ROUNDS = 6
# That a range misses the true change. Whoever looks after every other round takes such a risk each
# time, so it has to be far smaller than the 1 in 40 at which all the looks together aim.
RISK_OF_RANKS = 0.005
RISK_OF_RATIOS = 0.001  # smaller, as it holds only if the noise is as expected
DISTURBED_SHARE = 0.2  # of the rounds, as expected before any is seen
BEST = 0.1  # the quantile of a side's rounds that stands for its best
# Sizes are natural logarithms of a ratio, which for small changes are fractions.
DISTURBANCE = 0.5  # the scale of a Cauchy distribution
LEAST_NOISE = 0.003  # of calm rounds: a few that agree more closely do so by chance
REACH = 5  # of the changes that are tried, in multiples of the spread of the ratios
CHANGES_TRIED = 201
NOISES_TRIED = 16
TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class PairedChange:
    """Changes are fractions of the base. With fewer than MIN_ROUNDS, the range is NaN."""

    change: float
    low: float
    high: float
    rounds: int  # in which both had a figure

    @property
    def has_range(self) -> bool:
        return not math.isnan(self.low)

    def is_within(self, fraction: float) -> bool:
        return -fraction <= self.low and self.high <= fraction


def paired_change(base: ArrayLike, new: ArrayLike, higher_is_better: bool = False) -> PairedChange:
    """From a figure of each for every round. A round that lacks one above 0 is left out."""
    figures = np.array([base, new], float)
    is_whole = (np.isfinite(figures) & (figures > 0)).all(axis=0)
    logs = np.log(figures[:, is_whole])
    rounds = logs.shape[1]
    if not rounds:
        return PairedChange(math.nan, math.nan, math.nan, rounds)
    if rounds < MIN_ROUNDS:
        return PairedChange(math.expm1(np.median(logs[1] - logs[0])), math.nan, math.nan, rounds)

    sign = -1 if higher_is_better else 1
    costs = sign * logs
    reading = min(_by_ratios(*costs), _by_ranks(*costs), key=np.ptp)
    low, likely, high = np.expm1(np.sort(sign * reading)).tolist()
    return PairedChange(likely, low, high, rounds)


def _by_ratios(base: Floats, new: Floats) -> Floats:
    """The lowest, likeliest and highest change, with a flat prior on it and on the log of noise."""
    ratios = new - base
    changes = _candidates(ratios)
    errors = ratios - changes[:, np.newaxis]
    noises = np.geomspace(LEAST_NOISE, _reach(ratios), NOISES_TRIED).reshape(-1, 1, 1)
    fits = np.log(_density(errors, noises)).sum(axis=-1)
    weights = np.exp(fits - fits.max()).sum(axis=0) * np.gradient(changes)

    below = (np.cumsum(weights) - weights / 2) / weights.sum()
    tail = RISK_OF_RATIOS / 2
    low, likely, high = np.interp((tail, 0.5, 1 - tail), below, changes)

    # A neighbour that keeps hitting one side makes ratios that agree, and are wrong. So where the
    # sides' best rounds tell another change, the range has to cover that one and its noise too.
    base_best, new_best = np.quantile([base, new], BEST, axis=1, method="lower")
    of_best = new_best - base_best
    margin = 0 if low <= of_best <= high else (high - low) / 2
    return np.array([min(low, of_best - margin), likely, max(high, of_best + margin)])


def _density(errors: Floats, noises: Floats) -> Floats:
    """Of a round that may be either calm or disturbed."""
    calm = np.exp(-0.5 * (errors / noises) ** 2) / (noises * math.sqrt(2 * math.pi))
    scale = np.maximum(DISTURBANCE, noises)
    disturbed = scale / (math.pi * (scale**2 + errors**2))
    density: Floats = (1 - DISTURBED_SHARE) * calm + DISTURBED_SHARE * disturbed
    return density


def _by_ranks(base: Floats, new: Floats) -> Floats:
    """The lowest, likeliest and highest change that leaves neither side ahead beyond chance."""
    changes = _candidates(new - base)
    shifts = changes[:, np.newaxis]
    base_ranks = _beaten_by(base, base) + _beaten_by(new, base + shifts)
    new_ranks = _beaten_by(new, new) + _beaten_by(base, new - shifts)
    scores = np.log(new_ranks / base_ranks)  # so a place among the best runs counts most
    z_scores = scores.sum(axis=1) / np.linalg.norm(scores, axis=1).clip(min=TINY)

    low, high = _bounds(changes, z_scores, limit=NormalDist().inv_cdf(1 - RISK_OF_RANKS / 2))
    likely = sum(_bounds(changes, z_scores, limit=0)) / 2
    return np.array([min(low, likely - LEAST_NOISE), likely, max(high, likely + LEAST_NOISE)])


def _beaten_by(rivals: Floats, costs: Floats) -> Floats:
    """How many rivals are better than each cost. A tie counts half."""
    ordered = np.sort(rivals)
    counts: Floats = (ordered.searchsorted(costs) + ordered.searchsorted(costs, "right")) / 2
    return counts


def _bounds(changes: Floats, z_scores: Floats, limit: float) -> tuple[float, float]:
    """The changes beyond which every z-score is past the limit. Those fall as the changes rise."""
    too_low = np.minimum.accumulate(z_scores) > limit
    too_high = np.maximum.accumulate(z_scores[::-1])[::-1] < -limit
    return changes[too_low].max(initial=changes[0]), changes[too_high].min(initial=changes[-1])


def _candidates(ratios: Floats) -> Floats:
    """The changes to try, in rising order and densest around the median ratio."""
    steps = np.linspace(-1, 1, CHANGES_TRIED) * np.arcsinh(_reach(ratios) / LEAST_NOISE)
    found: Floats = np.median(ratios) + LEAST_NOISE * np.sinh(steps)
    return found


def _reach(ratios: Floats) -> float:
    return REACH * max(float(np.ptp(ratios)), 2 * LEAST_NOISE)
