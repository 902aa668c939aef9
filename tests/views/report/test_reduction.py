from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from itttrace.trace.intervals import Window
from itttrace.trace.spans import SpanTable
from itttrace.views.report.reduction import Limits, reduce


class Span(NamedTuple):
    tid: int
    start: int
    duration: int


def window(start, length):
    return Window(start, start + length)


TIMES = st.integers(0, 300)
SPANS = st.builds(Span, st.integers(0, 2), TIMES, st.integers(0, 40))
WINDOWS = st.builds(window, TIMES, st.integers(1, 100))
LIMITS = st.builds(
    Limits,
    in_windows=st.integers(10, 40),
    in_one_window=st.integers(1, 10),
    long=st.integers(1, 20),
    resolution_ns=st.integers(1, 30),
)


def chunks(spans, size):
    """The label of each span is its position in the list."""
    tid, start, duration = np.array(spans).T
    table = SpanTable(np.zeros_like(tid), tid, np.arange(len(spans)), start, start + duration)
    for own in table.threads.values():
        for first in range(0, len(own), size):
            yield own[first : first + size]


@given(
    spans=st.lists(SPANS, min_size=1, max_size=120),
    windows=st.lists(WINDOWS, max_size=4),
    limits=LIMITS,
    chunk_size=st.integers(1, 30),
)
def test_what_is_promised_is_kept_and_the_rest_lies_under_a_band(
    spans, windows, limits, chunk_size
):
    reduced = reduce(chunks(spans, chunk_size), windows, limits)
    labels = [label for kept in reduced.threads for label in kept.spans.label]
    assert len(labels) == len(set(labels)) <= limits.in_windows + limits.long
    assert all((np.diff(kept.spans.start) >= 0).all() for kept in reduced.threads)

    by_tid = {kept.spans.tid: kept for kept in reduced.threads}
    for label, span in enumerate(spans):
        kept = by_tid[span.tid]
        is_in_window = any(one.holds(span.start) for one in reduced.windows)
        if is_in_window or span.duration >= reduced.shortest_ns:
            assert label in kept.spans.label
        else:
            covers = (kept.busy.start <= span.start) & (span.start + span.duration <= kept.busy.end)
            assert covers.any()
