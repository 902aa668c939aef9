"""Findings about calls that are slower than others like them."""

import pytest
from looping import MS, US, Loop, raised

from support import traced


@pytest.mark.parametrize(("repeats", "basis"), [(2, "a later one"), (0, "its layers alone")])
def test_new_shapes_cost_their_preparation_and_are_not_taken_for_copying(repeats, basis):
    run = Loop()
    for width in range(1, 8):
        shapes = {"x": (1, width)}
        run.infer(conv=MS, outside=2 * MS, shapes=shapes)
        run.repeat(repeats, conv=MS, shapes=shapes)
    found = raised(run.result())
    assert list(found) == ["new_shapes"]
    assert found["new_shapes"].at_stake_ns == pytest.approx(6 * 2 * MS, rel=0.01)
    assert basis in found["new_shapes"].evidence


@pytest.mark.parametrize(("widths", "is_told_to_pad"), [(6, False), (20, True)])
def test_a_few_sizes_need_no_padding(widths, is_told_to_pad):
    run = Loop()
    for width in range(widths):
        run.infer(conv=MS, outside=2 * MS, shapes={"x": (1, width)})
        run.repeat(2, conv=MS, shapes={"x": (1, width)})
    assert ("Pad" in raised(run.result())["new_shapes"].advice) == is_told_to_pad


def test_warming_each_shape_up_is_no_fault():
    run = Loop()
    for outside in (2 * MS, 10 * US, 10 * US):
        for width in range(6):
            run.infer(conv=MS, outside=outside, shapes={"x": (1, width)})
    assert raised(run.result()) == {}


def bursts(count, cold_ns):
    run = Loop()
    run.infer(conv=MS - 10 * US, gap=50 * MS)
    for _ in range(count):
        run.infer(conv=cold_ns - 10 * US)
        run.infer(conv=MS - 10 * US)
        run.infer(conv=MS - 10 * US, gap=50 * MS)
    return raised(run.result())


def test_calls_after_a_pause():
    found = bursts(12, cold_ns=5 * MS)["after_pause"]
    assert found.at_stake_ns == 12 * 4 * MS
    assert found.evidence == (
        "The 12 calls that followed a pause, of 50.0 ms, took 5.00 ms, "
        "and the other 24 took 1.00 ms: 5.0× (medians)."
    )


@pytest.mark.parametrize(
    ("count", "cold_us", "expected"), [(10, 1500, True), (9, 5000, False), (20, 1400, False)]
)
def test_ten_calls_after_a_pause_must_take_half_as_long_again(count, cold_us, expected):
    assert ("after_pause" in bursts(count, cold_us * US)) == expected


@pytest.mark.slow
def test_a_real_pause(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "after_pause"))
    assert "after_pause" in found
    assert "python_overhead" not in found
