"""Evidence, in times and figures alone, that a table's rows are of several devices in turn."""

from __future__ import annotations

from enum import IntEnum, auto

import numpy as np
import pandas as pd

from itttrace.sources.power.log import SECOND_NS, Floats
from itttrace.trace.spans import Ints, Mask

MOST_IN_TURN = 16  # devices that are looked for
MOSTLY = 0.75
CLEARLY = 4  # times as much
LONGEST_QUERY_NS = SECOND_NS // 10  # from one device to the next, within a reading
SHORTEST_PAUSE_NS = SECOND_NS // 20  # between readings; less may be a tick of the logger's clock
MINUTE_NS = 60 * SECOND_NS
FEWEST_ROUNDS = 4  # in which figures alone can show a pattern
# Labels that follow one another cover the log's time once, and devices once each.
LEAST_OVERLAP = 1.25


class Verdict(IntEnum):
    ONE_DEVICE = auto()
    COARSE_CLOCK = auto()  # rows share their times, as when a fast meter stamps whole seconds
    SEVERAL_DEVICES = auto()


def take_turns(labels: list[str], time_ns: Ints) -> bool:
    """Whether each label recurs at a steady pace, during the same time as the others."""
    moments = pd.DataFrame({"label": labels, "time_ns": time_ns}).drop_duplicates()
    counts = moments["label"].value_counts()
    if len(counts) < 2 or counts.min() < 2 or len(counts) > CLEARLY * counts.min():
        return False
    are_numbers = all(str(label).isdigit() for label in counts.index)
    if are_numbers and counts.max() > 2 * counts.min():
        return False

    covered_ns = 0.0
    for _, own in moments.groupby("label")["time_ns"]:
        gaps = np.diff(np.sort(own.to_numpy()))
        pace = np.quantile(gaps, 0.5, method="lower")
        steady = gaps <= 2 * pace
        if steady.mean() < MOSTLY:
            return False
        covered_ns += float(pace) * len(gaps)
    return bool(covered_ns > LEAST_OVERLAP * np.ptp(time_ns))


def judge(time_ns: Ints, watts: Floats, is_anonymous_gpu: bool) -> Verdict:
    """nvidia-smi writes a row for every GPU unless told otherwise, so less evidence will do."""
    order = np.argsort(time_ns, kind="stable")
    gaps = np.diff(time_ns[order])
    watts = watts[order]
    if not gaps.any():
        return Verdict.ONE_DEVICE
    is_suspect = is_anonymous_gpu or np.median(gaps) == 0
    if is_suspect and any(_repeats(watts, size) for size in _sizes_to_try(len(watts))):
        return Verdict.SEVERAL_DEVICES

    # One gap in so many is a pause between readings, however many devices there are.
    pause_ns = np.quantile(gaps, 1 - 1 / (MOST_IN_TURN + 1), method="higher")
    within = gaps <= min(pause_ns / CLEARLY, LONGEST_QUERY_NS)
    size = _usual_size(within)
    if size == 1:
        return Verdict.ONE_DEVICE
    if is_anonymous_gpu or _repeats(watts, size):
        return Verdict.SEVERAL_DEVICES
    if pause_ns < SHORTEST_PAUSE_NS:
        return Verdict.ONE_DEVICE
    is_one_tick = pause_ns <= SECOND_NS or pause_ns == MINUTE_NS
    if is_one_tick and not gaps[within].any():
        return Verdict.COARSE_CLOCK
    return Verdict.SEVERAL_DEVICES


def _sizes_to_try(rows: int) -> range:
    return range(2, min(MOST_IN_TURN, rows // FEWEST_ROUNDS) + 1)


def _usual_size(within: Mask) -> int:
    """The rows in a reading, given which gaps lie within one. 1 unless most readings agree."""
    reading_of_row = np.insert(np.cumsum(~within), 0, 0)
    sizes = np.bincount(reading_of_row)
    usual = int(np.bincount(sizes).argmax())
    if len(sizes) < 2 or np.mean(sizes == usual) < MOSTLY:
        return 1
    return usual


def _repeats(watts: Floats, size: int) -> bool:
    """Whether a figure is much more like the one `size` rows on than like the next."""
    to_next = np.abs(np.diff(watts)).mean()
    to_next_round = np.abs(watts[size:] - watts[:-size]).mean()
    return bool(to_next > CLEARLY * to_next_round)
