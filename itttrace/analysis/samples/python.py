"""How time that was measured divides among Python's functions, which were only sampled.

    for function in divide(analysis.stacks, thread, gaps):
        print(function.label, function.total_ns)  # nms (video.py:16) 48000000

`blame.py` says which function a stack counts for.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from itttrace.analysis.samples.blame import Blame, Role, blames, label
from itttrace.trace.intervals import Intervals
from itttrace.trace.python_stacks import PythonStacks, Stretches
from itttrace.trace.spans import Floats, Ints, Thread

MIN_SAMPLES = 3
# Samples come at random. So many mean periods pass without one only once in 3,000 times.
UNSAMPLED_PERIODS = 8
CHANCE_DEVIATIONS = 4


@dataclass(frozen=True)
class FunctionTime:
    name: str
    file: str
    line: int  # of several, the one with the most time
    total_ns: int
    samples: int  # about: a run of equal samples is recorded by its length
    role: Role = Role.STEP

    @property
    def label(self) -> str:
        return label(self.name, self.file, self.line)


class BlamedStacks:
    """Python's stacks, each with the function that it counts for. `Analysis.stacks` has them."""

    def __init__(self, stacks: PythonStacks) -> None:
        self.threads = stacks.threads
        self.period_ns = 1e9 / stacks.rate_hz if stacks.rate_hz else math.inf
        numbers: dict[Blame, int] = {}
        of_frames = [numbers.setdefault(blame, len(numbers)) for blame in blames(stacks)]
        self.blames = list(numbers)
        self.blame_of_frame: Ints = np.array(of_frames, np.int64)


def divide(stacks: BlamedStacks, thread: Thread, intervals: Intervals) -> list[FunctionTime]:
    """What the thread did in intervals that lie outside its traced calls, the largest first.

    The times add up to the intervals' length, less any part in which the thread was not sampled.
    With too few samples there are none.
    """
    if thread not in stacks.threads or not len(intervals.start):
        return []
    stretches = _between(stacks.threads[thread], intervals.start[0], intervals.end[-1])
    watched_ns = int(intervals.overlap(stretches.start, stretches.end).sum())
    if watched_ns < MIN_SAMPLES * stacks.period_ns:
        return []
    seen = _seen_ns(stacks, stretches, intervals)
    seen_ns = sum(seen.values())
    if seen_ns < MIN_SAMPLES * stacks.period_ns:
        return []

    # A shortfall that chance cannot explain was spent in the probe, and is nobody's to claim.
    deviation_ns = math.sqrt(2 * seen_ns * stacks.period_ns)
    divided_ns = min(watched_ns, int(seen_ns + CHANCE_DEVIATIONS * deviation_ns))
    functions = _by_function(seen, divided_ns / seen_ns, stacks.period_ns)
    largest, *others = sorted(functions, key=lambda function: -function.total_ns)
    others_ns = sum(function.total_ns for function in others)
    return [replace(largest, total_ns=divided_ns - others_ns), *others]  # with what rounding lost


def _between(stretches: Stretches, start_ns: int, end_ns: int) -> Stretches:
    first = np.searchsorted(stretches.end, start_ns, "right")
    last = np.searchsorted(stretches.start, end_ns)
    rows = slice(first, last)
    return Stretches(stretches.frame[rows], stretches.start[rows], stretches.end[rows])


def _seen_ns(
    stacks: BlamedStacks, stretches: Stretches, intervals: Intervals
) -> dict[Blame, float]:
    weights = _weights(stretches, intervals, stacks.period_ns)
    sums = np.bincount(stacks.blame_of_frame[stretches.frame], weights)
    seen = {stacks.blames[number]: float(sums[number]) for number in np.flatnonzero(sums)}
    return {blame: ns for blame, ns in seen.items() if blame.role is not Role.TRACED_CALL}


def _weights(stretches: Stretches, intervals: Intervals, period_ns: float) -> Floats:
    """How much of each stretch counts for the intervals.

    Its length is a fair measure of its samples, but its overlap is not: the stretch goes on after
    the thread has left, so the last step before a call would lose time to the first one after it.
    It therefore counts wholly where it starts, unless it is too long on the other side for that to
    be chance.
    """
    chance_ns = UNSAMPLED_PERIODS * period_ns
    length = stretches.end - stretches.start
    inside = intervals.overlap(stretches.start, stretches.end)
    starts_inside = intervals.overlap(stretches.start, stretches.start + 1) > 0
    weights = np.where(starts_inside, length, 0).astype(np.float64)
    other_side = np.where(starts_inside, length - inside, inside)
    return np.where(other_side > chance_ns, inside, weights)


def _by_function(seen: dict[Blame, float], scale: float, period_ns: float) -> list[FunctionTime]:
    lines: dict[Blame, list[Blame]] = {}
    for blame in seen:
        lines.setdefault(blame.whole, []).append(blame)
    functions = []
    for own in lines.values():
        busiest = max(own, key=seen.__getitem__)
        seen_ns = sum(seen[blame] for blame in own)
        samples = max(round(seen_ns / period_ns), 1)
        total_ns = int(seen_ns * scale)
        role, name, file, line = busiest
        functions.append(FunctionTime(name, file, line, total_ns, samples, role))
    return functions
