"""The evidence of many pairs of runs, each of which is a round of an A/B test."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from itttrace import units
from itttrace.comparing import MEMORY, P99, Metric, noise, pooling
from itttrace.comparing.by_parts import sum_of_parts, with_proven_loss
from itttrace.comparing.calls import Subject
from itttrace.comparing.change import Change, major
from itttrace.comparing.latency import LatencyChange
from itttrace.comparing.sides import Sides
from itttrace.trace.paired import MIN_ROUNDS, PairedChange, paired_change

RESOLUTION = 0.03  # a range within this of 0 is the answer that nothing much changed
PATIENCE = 30  # rounds, after which the machine is taken to be too noisy for that
COARSE_RESOLUTION = 0.05
CLEARANCE = 1 / 3  # of a change, by which its range must clear 0 for the size to be worth telling
FINEST_RANGE = 0.02  # from end to end: more rounds would not be worth their time
STRAY = 1.25  # times the far end of the range, from which a round is not explained by the change
STRAY_DEVIATIONS = 2.4  # of the count of stray rounds against one side: six to none is past it


class Rounds:
    """Keeps the figures of each round, and not its traces."""

    def __init__(self, commands: Sides[str]) -> None:
        self.commands = commands
        self._changes: list[list[Change]] = []
        self._frames: list[dict[str, pd.DataFrame]] = []
        self._sums_of_parts: dict[Subject, list[Sides[float]]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._changes)

    def add(self, changes: list[Change], frames: dict[str, pd.DataFrame]) -> None:
        self._changes.append(changes)
        self._frames.append(frames)
        for change in changes:
            if isinstance(change, LatencyChange) and change.is_alike:
                self._sums_of_parts[change.subject].append(sum_of_parts(change, frames))

    def judged(self, change: Change) -> Change:
        """The same thing, by all the rounds. BASE is their median, and NEW follows from that."""
        if not _is_measured(change):
            return change
        values = self._values(change)
        if not _can_be_judged(change):
            return replace(change, values=values.map(lambda side: float(np.nanmedian(side))))
        found = self._paired(change)
        if found.rounds:
            base = float(np.nanmedian(values.base))
            change = replace(change, values=Sides(base, base * (1 + found.change)))
        rounds = units.plural(found.rounds, "round")
        if not found.has_range:
            return change.withheld(f"it was measured in {rounds}, and a verdict takes {MIN_ROUNDS}")
        return change.judged(change.values, found.low, found.high, basis=rounds)

    def pooled(self, frames: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """Those tables, with the figures of all the rounds in the place of one round's."""
        return {
            name: pooling.pooled(name, frame, [each[name] for each in self._frames])
            for name, frame in frames.items()
        }

    def is_settled(self, metric: Metric, limit: float | None = None) -> bool:
        """Whether more rounds would tell little. `limit` is the fraction that a gate allows."""
        if limit is not None and metric.higher_is_better:
            limit = -limit
        changes = filter(_can_be_judged, self._that_matter(metric))
        return all(_is_settled(self._paired(change), limit) for change in changes)

    def notices(self, metric: Metric) -> Iterator[str]:
        if len(self) >= MIN_ROUNDS and not self.is_settled(metric):
            yield (
                f"After {len(self)} rounds the range of {metric} is still wide, so the size of any "
                "change is uncertain. It narrows with more --rounds, or a quieter machine."
            )
        for change in filter(_can_be_judged, self._that_matter(metric)):
            if strays := self._strays_of_new(change):
                yield (
                    f"In {strays} of {len(self)} rounds, NEW's {metric} was far worse than its "
                    f"range ({change.name}). The verdict leaves such rounds out: look for "
                    "something that happens in only some runs of NEW."
                )

    def leading(self, metric: Metric) -> PairedChange | None:
        """The change so far of the busiest model, or of the program."""
        return next(map(self._paired, self._that_matter(metric)), None)

    def _that_matter(self, metric: Metric) -> list[Change]:
        return major([change for change in self._changes[-1] if change.metric == metric])

    def _strays_of_new(self, change: Change) -> int:
        """The rounds in which NEW was far worse than the range; 0 if a neighbour explains them."""
        found = self._paired(change)
        values = self._values(change)
        ratios = noise.relative_change(values.map(pd.Series)) + 1
        above = int((ratios > (1 + found.high) * STRAY).sum())
        below = int((ratios < (1 + found.low) / STRAY).sum())
        worse, better = (below, above) if change.metric.higher_is_better else (above, below)
        # A neighbour hits either side as often, and takes none of its memory.
        by_chance = 0 if change.metric == MEMORY else STRAY_DEVIATIONS * math.sqrt(worse + better)
        return worse if worse - better > by_chance else 0

    def _paired(self, change: Change) -> PairedChange:
        values = self._values(change)
        found = paired_change(values.base, values.new, change.metric.higher_is_better)
        if not isinstance(change, LatencyChange):
            return found
        sums = _by_side(self._sums_of_parts[change.subject])
        return with_proven_loss(found, paired_change(sums.base, sums.new))

    def _values(self, change: Change) -> Sides[list[float]]:
        same = [each for changes in self._changes for each in changes if each.key == change.key]
        return _by_side([each.values for each in same if each.is_alike])


def _by_side(rounds: list[Sides[float]]) -> Sides[list[float]]:
    return Sides([each.base for each in rounds], [each.new for each in rounds])


def _is_measured(change: Change) -> bool:
    return change.is_alike and not any(map(math.isnan, change.values))


def _can_be_judged(change: Change) -> bool:
    """Rounds make up for few calls in each run, but not for a tail that none of them reached."""
    lacks_tail = change.metric == P99 and change.verdict == noise.TOO_FEW
    return _is_measured(change) and not lacks_tail


def _is_settled(found: PairedChange, limit: float | None) -> bool:
    if not found.has_range:
        return False
    if found.high - found.low <= FINEST_RANGE:
        return True
    if limit is not None and found.low < limit < found.high:
        return False
    resolution = RESOLUTION if found.rounds < PATIENCE else COARSE_RESOLUTION
    margin = CLEARANCE * found.change
    return found.is_within(resolution) or found.low > margin > 0 or found.high < margin < 0
