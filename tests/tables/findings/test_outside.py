"""Findings about the time inside a call but outside its layers."""

import re
from dataclasses import replace

import pytest
from built import MAIN, PID, WORKER, Built
from looping import MB, MS, US, Loop, raised

from itttrace.trace.facts import Form, GivenInput, Handover
from itttrace.trace.scheduling import Period
from support import traced


def test_time_outside_the_layers():
    found = raised(Loop().repeat(11, conv=MS, outside=3 * MS).result())["outside_layers"]
    assert found.model == "net"
    assert found.at_stake_ns == 10 * 3 * MS
    assert found.evidence.startswith("75% of a call")
    assert found.advice == "Nothing that was recorded shows the cause."


@pytest.mark.parametrize(("calls", "expected"), [(100, False), (4000, True)])
def test_the_fixed_cost_of_a_call_has_to_add_up(calls, expected):
    found = raised(Loop().repeat(calls, conv=50 * US, outside=150 * US).result())
    assert ("outside_layers" in found) == expected
    assert not expected or "fixed cost" in found["outside_layers"].advice


def test_waiting_for_a_core_in_most_calls_is_not_taken_for_copying():
    run = Loop().repeat(5, conv=MS).repeat(15, conv=MS, outside=4 * MS)
    assert raised(run.result()) == {}


IMAGE = GivenInput("image", "f32", Form.ARRAY, MB, 4 * MB, "float32")
DOUBLES = replace(IMAGE, type="float64", size_bytes=8 * MB)


def handing_over(*handovers, before=US, after=US, layer=MS):
    run = Built()
    run.model("net", handovers=list(handovers))
    call_ns = before + layer + after
    for start in range(0, 11 * call_ns, call_ns):
        run.task("infer", "net", start, start + call_ns - 1)
        run.execution(1, start + before - 1, start + before + layer + 1, MAIN)
        run.layer("conv", start + before, start + before + layer)
    return run


def handed_over(*handovers, **times):
    return raised(handing_over(*handovers, **times).result())


@pytest.mark.parametrize(
    ("given", "seen", "change"),
    [
        (DOUBLES, "(float64, 8.00 MB) where the model takes float32", "as float32 from"),
        (replace(IMAGE, contiguous=False), "not C-contiguous", "it in C order from"),
        (replace(IMAGE, writeable=False), "read-only", "it in writeable memory"),
        (GivenInput("image", "f32", Form.LIST, MB), "a list of 1,000,000", "a NumPy array"),
    ],
)
def test_a_conversion_is_named_and_counted_once(given, seen, change):
    found = handed_over(Handover((given,), share_inputs=True), before=3 * MS)
    assert list(found) == ["input_conversion"]
    conversion = found["input_conversion"]
    assert conversion.at_stake_ns == pytest.approx(10 * 3 * MS, rel=0.001)
    assert seen in conversion.evidence
    assert change in conversion.advice
    assert "share_inputs" not in conversion.advice


@pytest.mark.parametrize(
    ("given", "layer_ms", "expected"),
    [(DOUBLES, 90, True), (DOUBLES, 110, False), (replace(DOUBLES, elements=19_999), 90, False)],
)
def test_a_conversion_must_be_large_and_take_a_hundredth_of_the_call(given, layer_ms, expected):
    found = handed_over(Handover((given,)), before=MS, layer=layer_ms * MS)
    assert ("input_conversion" in found) == expected


def test_a_conversion_in_the_warm_up_alone_is_none():
    later = [Handover((IMAGE,))] * 3
    assert handed_over(Handover((DOUBLES,)), *later, before=MS, layer=10 * MS) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("handover", "before_ms", "after_ms", "advised"),
    [
        (Handover((IMAGE,), False, False, 4 * MB), 3, 3, ["share_inputs", "share_outputs"]),
        (Handover((IMAGE,), True, False, 4 * MB), 3, 3, ["share_outputs"]),
        (Handover((IMAGE,), False, True, 4 * MB), 3, 3, ["share_inputs"]),
        (Handover((IMAGE,), True, True, 4 * MB), 3, 3, []),
        (Handover((IMAGE,), None, None, 4 * MB), 3, 3, []),
        (Handover((IMAGE,), False, False, 4 * MB), 0.01, 3, ["share_outputs"]),
        (Handover((replace(IMAGE, size_bytes=4096),), False, False, 4096), 3, 3, []),
        (Handover((replace(IMAGE, form=Form.TENSOR),), False), 3, 3, []),
        (Handover((replace(IMAGE, model_type="bf16"),), False), 3, 3, []),
    ],
)
def test_sharing_is_advised_where_it_would_save_a_copy(handover, before_ms, after_ms, advised):
    found = handed_over(handover, before=round(before_ms * MS), after=after_ms * MS)
    assert re.findall(r"share_\w+", found["outside_layers"].advice) == advised


@pytest.mark.parametrize(
    ("handovers", "expected"), [([], True), ([Handover((IMAGE,), True)], False)]
)
def test_a_short_time_that_is_no_copy_has_to_add_up(handovers, expected):
    assert ("outside_layers" in handed_over(*handovers, before=900 * US)) == expected


@pytest.mark.parametrize(("rows", "expected"), [(1, True), (8, False)])
def test_only_single_inputs_are_told_to_form_a_batch(rows, expected):
    run = Loop().repeat(4000, conv=50 * US, outside=150 * US, shapes={"x": (rows, 4)})
    assert ("batch" in raised(run.result())["outside_layers"].advice) == expected


def blocked_after_each_run(other_cpu_share, layer=MS):
    run = handing_over(Handover((IMAGE,), True, True), after=10 * MS, layer=layer)
    call_ns = US + layer + 10 * MS
    end = 11 * call_ns
    for start in range(0, end, call_ns):
        run.scheduling.probed.append(Period(PID, MAIN, start, start + call_ns - 1, layer, 0))
    run.stack("<module>:3 probe", 0, end)
    run.stack("threading.run:1 crunch:30", 0, end, WORKER)
    run.scheduling.sampled.append(Period(PID, WORKER, 0, end, end * other_cpu_share, 0))
    return raised(run.result())


def test_waiting_for_the_gil_is_not_taken_for_copying():
    found = blocked_after_each_run(other_cpu_share=1)
    assert list(found) == ["gil_contention"]
    assert found["gil_contention"].at_stake_ns == pytest.approx(100 * MS, rel=0.01)
    assert "ran crunch (video.py:30)" in found["gil_contention"].evidence


def test_a_thread_that_sleeps_does_not_hold_the_gil():
    assert list(blocked_after_each_run(other_cpu_share=0)) == ["outside_layers"]


@pytest.mark.parametrize(("layer_ms", "expected"), [(80, True), (100, False)])
def test_the_gil_must_take_a_tenth_of_the_calls(layer_ms, expected):
    assert bool(blocked_after_each_run(other_cpu_share=1, layer=layer_ms * MS)) == expected


def test_a_real_conversion(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "input_conversion"))["input_conversion"]
    assert found.evidence.startswith("Input data is an array (float64, 16.8 MB, not C-contiguous)")
    assert "4 of 4 sampled calls" in found.evidence


@pytest.mark.slow
def test_a_real_copy(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "outside_layers"))["outside_layers"]
    assert "copies 8.39 MB of inputs: pass share_inputs=True" in found.advice


@pytest.mark.slow
def test_a_real_holder_of_the_gil(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "gil_contention"))
    assert "ran crunch (bad_habits.py:" in found["gil_contention"].evidence
    assert "outside_layers" not in found
