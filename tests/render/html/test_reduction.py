import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from itttrace.render.html.reduction import Limits, reduce
from itttrace.trace.spans import SpanTable

TIMES = st.integers(0, 300)


@given(
    st.lists(st.tuples(st.integers(0, 2), TIMES, st.integers(0, 40)), min_size=1, max_size=120),
    st.lists(st.tuples(TIMES, st.integers(1, 100)), max_size=4),
    st.builds(Limits, st.integers(10, 40), st.integers(1, 10), st.integers(1, 20), st.integers(1, 30)),
    st.integers(1, 30),
)
def test_what_is_promised_is_kept_and_the_rest_lies_under_a_band(rows, windows, limits, chunk):
    tid, start, duration = np.array(rows).T
    table = SpanTable(tid * 0, tid, np.arange(len(rows)), start, start + duration)
    chunks = (own[at : at + chunk] for own in table.threads.values() for at in range(0, len(own), chunk))
    kept = reduce(chunks, [(low, low + length) for low, length in windows], limits)
    labels = [label for spans in kept.spans.values() for label in spans.label]
    assert len(labels) == len(set(labels)) <= limits.detail + limits.long
    assert all((np.diff(spans.start) >= 0).all() for spans in kept.spans.values())
    for label, (thread, begin, length) in enumerate(rows):
        if length >= kept.shortest_ns or any(low <= begin < high for low, high in kept.windows):
            assert label in kept.spans[0, thread].label
        else:
            busy = kept.busy[0, thread]
            assert ((busy.start <= begin) & (begin + length <= busy.end)).any()
