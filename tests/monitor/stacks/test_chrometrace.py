"""Reading py-spy's output gives back the stacks that it was made from."""

import json

from hypothesis import given
from hypothesis import strategies as st

from itttrace.monitor.stacks.chrometrace import NO_FRAME, Samples

PLACES = st.tuples(st.sampled_from(["f", "g", "thread (9)"]), st.integers(1, 2))
TITLES = {1: "thread (71): a: b", 2: "thread (0x7F00)"}  # by Python's id
SAMPLES = st.lists(st.tuples(st.sampled_from(list(TITLES)), st.lists(PLACES, max_size=4)))


def written(samples):
    """As py-spy's chrometrace.rs does it. The nth sample is taken at n microseconds."""
    events = []
    previous = {}
    ending = [(python_id, None) for python_id in TITLES]
    for time_us, (python_id, stack) in enumerate([*samples, *ending]):
        old = previous.get(python_id, [])
        new = [] if stack is None else [(TITLES[python_id], 0), *stack]
        kept = 0
        while kept < min(len(old), len(new)) and old[kept] == new[kept]:
            kept += 1
        for phase, places in (("E", old[kept:][::-1]), ("B", new[kept:])):
            for name, line in places:
                place = {"filename": "a.py", "line": line}
                events.append(
                    {"args": place, "name": name, "ph": phase, "tid": python_id, "ts": time_us}
                )
        previous[python_id] = new
    return json.dumps(events).encode()


def stack_at(read, thread, time_us):
    moves = zip(thread.times_us, thread.frames, strict=True)
    *_, row = [NO_FRAME, *(frame for moved_us, frame in moves if moved_us <= time_us)]
    stack = []
    while row != NO_FRAME:
        frame = list(read.frames)[row]
        stack.insert(0, (list(read.functions)[frame.function].name, frame.line))
        row = frame.caller
    return stack


@given(SAMPLES)
def test_each_thread_has_each_of_its_stacks_from_the_time_of_the_sample(samples):
    read = Samples(written(samples))
    threads = {thread.python_id: thread for thread in read.threads}
    for time_us, (python_id, stack) in enumerate(samples):
        assert stack_at(read, threads[python_id], time_us) == stack
    for thread in read.threads:
        assert stack_at(read, thread, len(samples) + len(TITLES)) == []


def test_only_a_decimal_id_is_the_kernels():
    read = Samples(written([(1, [("f", 1)]), (2, [("f", 1)])]))
    assert [(thread.tid, thread.name) for thread in read.threads] == [(71, "a: b"), (None, "")]
