"""Which call caused which execution."""

import pytest
from built import CPU_EXECUTIONS, MAIN, OTHER_WORKER, WORKER, Built, engine_name

from itttrace.analysis.calls.matching import AMBIGUOUS, NO_CALL, match
from itttrace.analysis.calls.outline import outline
from itttrace.trace.spans import Label


@pytest.fixture
def run():
    return Built()


def matched(run):
    trace = run.trace()
    return match(trace, outline(trace))


def calls_of(run):
    """For each execution in start order, the number of its call in start order."""
    return matched(run).call_of.tolist()


def test_an_execution_on_the_callers_thread_is_that_calls_and_names_its_engine(run):
    run.call("a", 0, 10, engine=7)
    run.call("b", 20, 30, engine=8)
    assert calls_of(run) == [0, 1]
    assert matched(run).owners == {(1, engine_name(7)): "a", (1, engine_name(8)): "b"}


def test_a_models_calls_are_served_in_order(run):
    for start in (0, 2, 4):
        run.task("submit", "a", start, start + 1)
    for start in (10, 20, 30):
        run.execution(1, start, start + 5)
    assert calls_of(run) == [0, 1, 2]


def test_an_execution_before_any_call_has_none(run):
    run.execution(1, 0, 5)
    run.task("submit", "a", 10, 11)
    run.execution(1, 12, 15)
    assert calls_of(run) == [NO_CALL, 0]


def test_two_models_with_calls_waiting_are_not_guessed_between(run):
    run.task("submit", "a", 0, 1)
    run.task("submit", "b", 2, 3)
    run.execution(1, 10, 20)
    run.execution(2, 11, 21, OTHER_WORKER)
    assert calls_of(run) == [AMBIGUOUS, AMBIGUOUS]


def test_where_an_engines_name_was_made_tells_the_models_apart(run):
    run.model("a", engines=[2])
    run.model("b", engines=[1])
    run.task("submit", "a", 0, 1)
    run.task("submit", "b", 2, 3)
    run.execution(1, 10, 20)
    run.execution(2, 11, 21, OTHER_WORKER)
    assert calls_of(run) == [1, 0]


def test_an_owner_that_shows_later_settles_earlier_executions(run):
    run.task("infer", "a", 0, 20, MAIN)
    run.task("infer", "b", 1, 20, tid=9)
    run.execution(1, 5, 10)
    run.task("infer", "b", 30, 50, tid=9)
    run.execution(1, 35, 40)
    assert calls_of(run) == [1, 2]


def test_a_blocking_call_cannot_have_caused_what_outlasts_it(run):
    run.task("infer", "a", 0, 100, MAIN)
    run.task("infer", "a", 1, 20, tid=9)
    run.execution(1, 5, 90)
    run.execution(1, 6, 15, OTHER_WORKER)
    assert calls_of(run) == [0, 1]


def test_an_older_asynchronous_call_goes_first_if_the_blocking_one_can_wait(run):
    run.task("submit", "a", 0, 1)
    run.task("infer", "a", 2, 50)
    run.execution(1, 5, 20)
    run.execution(1, 25, 45)
    assert calls_of(run) == [0, 1]


def test_a_blocking_call_goes_first_if_no_later_execution_fits_it(run):
    run.task("submit", "a", 0, 1)
    run.task("infer", "a", 2, 22)
    run.execution(1, 5, 20)
    run.execution(1, 25, 45)
    assert calls_of(run) == [1, 0]


def test_a_start_that_raised_gets_no_execution(run):
    refused = run.task("submit", "a", 0, 2)
    run.outcome(refused, 1, error="wrong shape")
    run.task("submit", "a", 3, 4)
    run.execution(1, 10, 20)
    assert calls_of(run) == [1]


def test_under_hetero_a_call_passes_through_each_part(run):
    run.model("a", engines=[1, 2], device="HETERO:GPU,CPU")
    run.task("submit", "a", 0, 1)
    run.task("submit", "a", 2, 3)
    run.execution(1, 10, 19)
    run.execution(1, 20, 29)
    run.execution(2, 21, 25, OTHER_WORKER)
    run.execution(2, 30, 35, OTHER_WORKER)
    assert calls_of(run) == [0, 1, 0, 1]


@pytest.mark.parametrize(("ids", "expected"), [((None, None), [0, 1]), ((6, 5), [1, 0])])
def test_openvinos_numbering_corrects_streams_that_began_out_of_turn(run, ids, expected):
    run.task("submit", "a", 0, 1)
    run.task("submit", "a", 2, 3)
    run.execution(1, 10, 20, WORKER, inference_id=ids[0])
    run.execution(1, 11, 21, OTHER_WORKER, inference_id=ids[1])
    assert calls_of(run) == expected


def test_a_name_that_all_models_share_makes_no_owner(run):
    for model, start in (("a", 0), ("b", 20)):
        run.task("infer", model, start, start + 10)
        run.span(Label(CPU_EXECUTIONS, "SyncInferenceCPU:Model0"), start + 1, start + 9)
    assert calls_of(run) == [0, 1]
    assert matched(run).owners == {}
