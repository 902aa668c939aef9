"""Models and their inferences, as the user would count them."""

import pandas as pd
import pytest
from built import MAIN, WORKER, Built

from itttrace import vocabulary
from itttrace.trace.spans import Label


@pytest.fixture
def run():
    return Built()


def inferences(run, *columns):
    table = run.result().table("inferences")[list(columns)]
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


def test_a_synchronous_inference_lasts_as_long_as_its_call(run):
    run.call("a", 10, 50)
    columns = ("mode", "tid", "start_ns", "duration_ns", "run_ns", "queue_ns")
    assert inferences(run, *columns) == [["sync", MAIN, 10, 40, 38, None]]


def test_an_asynchronous_inference_is_where_and_when_it_ran(run):
    run.task("submit", "a", 10, 12)
    run.execution(1, 30, 70)
    columns = ("mode", "tid", "start_ns", "duration_ns", "submit_ns", "queue_ns")
    assert inferences(run, *columns) == [["async", WORKER, 30, 40, 10, 20]]


def test_without_events_an_asynchronous_inference_has_the_requests_latency_or_none(run):
    timed = run.task("submit", "a", 10, 12)
    run.outcome(timed, 11, latency_ns=500)
    run.task("submit", "a", 600, 602)
    assert inferences(run, "start_ns", "duration_ns") == [[10, 500], [600, None]]
    assert run.result().notices == [
        "1 asynchronous inference started, but the trace does not show the run."
    ]


def test_the_first_inference_is_the_first_that_succeeded(run):
    run.outcome(run.task("infer", "a", 0, 5), 4, error="wrong shape")
    run.call("a", 10, 20)
    run.call("a", 30, 40)
    expected = [["infer", True], ["first_infer", False], ["infer", False]]
    assert inferences(run, "stage", "failed") == expected


@pytest.mark.parametrize(("first_call_ns", "stage"), [(5, "infer"), (100, "first_infer")])
def test_no_call_is_the_first_if_that_fell_into_a_pause(run, first_call_ns, stage):
    run.model("a", first_call_ns=first_call_ns)
    run.paused.append((0, 50))
    run.call("a", 100, 120)
    assert inferences(run, "stage") == [[stage]]


def test_calls_that_queued_after_a_pause_have_no_queue_time(run):
    run.model("a", first_call_ns=5)
    run.paused.append((0, 50))
    for start in (100, 102):
        run.task("submit", "a", start, start + 1)
    run.execution(1, 110, 120)
    run.execution(1, 121, 130)
    assert inferences(run, "duration_ns", "queue_ns") == [[10, None], [9, None]]
    assert "cannot be tied to their calls" in run.result().notices[0]


def test_callbacks_go_to_calls_in_the_order_in_which_they_ended(run):
    for start in (0, 2):
        run.task("submit", "a", start, start + 1, callback=True)
    run.execution(1, 10, 50)
    run.execution(1, 11, 20, tid=3)
    run.task("callback", "a", 21, 24, tid=3)
    run.task("callback", "a", 51, 58, WORKER)
    assert inferences(run, "callback_ns") == [[7], [3]]


def test_namesakes_are_numbered_in_the_order_of_their_compilation(run):
    for key, start in (("late", 20), ("early", 0)):
        run.model(key, called="net")
        run.task("compile", key, start, start + 10)
    run.call("late", 40, 50)
    assert {label: model.key for label, model in run.analysis().models.items()} == {
        "net": "early",
        "net#2": "late",
    }
    assert inferences(run, "model") == [["net#2"]]


def test_without_facts_a_model_goes_by_the_name_in_its_task(run):
    run.span(Label(vocabulary.PROBE_DOMAIN, "infer take #2 #lost.1"), 0, 10)
    assert inferences(run, "model") == [["take #2"]]


def test_what_our_own_work_makes_openvino_do_is_in_no_stage(run):
    run.span(Label(vocabulary.PROBE_DOMAIN, vocabulary.OWN), 0, 100)
    run.phase("Read model", 10, 20)
    run.task("compile", "a", 200, 300)
    run.phase("Compile model", 210, 290)
    stages = run.result().table("stages")
    assert stages[["stage", "count", "total_ns"]].to_numpy().tolist() == [["compile", 1, 100]]


def test_a_shape_is_new_in_its_first_completed_call(run):
    run.outcome(run.task("infer", "a", 0, 5, shapes={"x": (2,)}), 4, error="no memory")
    for start, size in ((10, 1), (20, 2), (30, 1)):
        run.call("a", start, start + 5, shapes={"x": (size,)})
    assert run.analysis().calls["new_shape"].tolist() == [False, True, True, False]


def test_a_generation_has_prefill_and_decode_and_names_its_models(run):
    run.task("generate", "llm", 0, 1000, name="smol", token_steps=3)
    run.execution(1, 10, 20)
    for start in (100, 300, 500, 700):
        run.execution(2, start, start + 100)
    run.execution(3, 900, 910)
    assert inferences(run, "model", "phase") == [
        ["tokenizer", ""],
        *[["smol", "prefill"]] * 2,
        *[["smol", "decode"]] * 2,
        ["detokenizer", ""],
    ]
    assert run.result().table("tokens")["duration_ns"].tolist() == [400, 200, 200]


def test_a_run_without_spans_has_empty_tables(run):
    result = run.result()
    for name in ("inferences", "stages", "models"):
        assert isinstance(result.table(name), pd.DataFrame)
        assert result.table(name).empty
