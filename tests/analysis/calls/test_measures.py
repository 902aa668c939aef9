"""The definitions that every table, sentence, plot and page shares."""

import pytest
from built import Built

from itttrace.analysis.calls import measures


def run_of(*durations):
    run = Built()
    for number, duration in enumerate(durations):
        run.call("a", 1000 * number, 1000 * number + duration)
    return run


def test_steady_calls_are_those_after_the_first_that_ran_to_their_end():
    run = run_of(50, 10)
    run.outcome(run.task("infer", "a", 2000, 2005), 2004, error="wrong shape")
    run.task("submit", "a", 3000, 3001)
    run.task("infer", "a", 4000, 4900, truncated=True)
    analysis = run.analysis()
    assert measures.completed(analysis.calls).index.tolist() == [0, 1]
    assert analysis.steady_calls.index.tolist() == [1]


@pytest.mark.parametrize(("durations", "row"), [((30, 10, 20), 2), ((40, 20, 30, 10), 1)])
def test_the_typical_call_has_the_median_duration_or_the_one_below(durations, row):
    assert measures.typical(run_of(*durations).analysis().calls) == row


def test_the_rate_leaves_out_gaps_and_counts_overlaps_once():
    run = Built()
    for tid, start in ((1, 0), (2, 50), (1, 900)):
        run.task("infer", "a", start, start + 100, tid)
    assert measures.latency(run.analysis().calls) == measures.Latency(3, 100, 100, 3e9 / 250)


def test_the_main_model_has_the_most_time_in_inferences():
    run = run_of(10, 10, 10)
    run.model("never called")
    run.call("b", 5000, 5040, engine=2)
    assert run.analysis().busiest_models == ["b", "a", "never called"]
