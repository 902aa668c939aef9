"""The median, 99th percentile and maximum of spans' durations, for many names at once."""

from __future__ import annotations

import numpy as np
import pandas as pd

from itttrace.trace import Trace
from itttrace.trace.quantiles import LARGEST_VALUE, Quantiles
from itttrace.trace.spans import Ints, Kind, Spans

PERCENTILES = ("p50_ns", "p99_ns", "max_ns")
NONE = -1


class Durations:
    """Of the spans that were seen to end. A marker has no duration."""

    def __init__(self, trace: Trace, group_of_label: Ints) -> None:
        """Labels that are counted together have one group. Groups are numbered from 0."""
        self._group_of_label = group_of_label
        self._has_duration = trace.select(lambda label: label.kind != Kind.MARKER)
        self._longest = np.full(group_of_label.max(initial=NONE) + 1, NONE)
        self._quantiles = Quantiles(trace.run.span_count)

    def add(self, spans: Spans) -> None:
        is_timed = self._has_duration[spans.label] & ~spans.truncated
        if not is_timed.all():
            spans = spans[is_timed]
        group = self._group_of_label[spans.label]
        duration = np.maximum(spans.end - spans.start, 0)
        self._quantiles.add(group, duration)
        np.maximum.at(self._longest, group, duration)

    def frame(self) -> pd.DataFrame:
        """PERCENTILES, with a row for each group."""
        p50, p99 = self._quantiles.at(len(self._longest), 0.5, 0.99)
        percentiles = pd.DataFrame({"p50_ns": p50, "p99_ns": p99}).round().astype("Int64")
        percentiles.loc[self._longest > LARGEST_VALUE] = pd.NA  # too long for Quantiles to tell
        longest = pd.Series(self._longest, dtype="Int64")
        return percentiles.assign(max_ns=longest.mask(longest == NONE))
