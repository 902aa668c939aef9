"""Tasks that coroutines interleave get a notice, and only those."""

import pytest

from support import slow, traced


@pytest.mark.parametrize("order", ["first", slow("second")])
def test_interleaved_tasks_get_a_notice(tmp_path, order):
    result = traced(tmp_path, "coroutine_tasks.py", "interleaved", order)
    summary = " ".join(result.summary().split())
    assert "The task early ended while a later one on its thread was open" in summary
    assert "ittapi.overlapped_task" in summary


@pytest.mark.parametrize("case", ["overlapped", slow("two_domains"), slow("nested")])
def test_tasks_that_end_in_the_right_order_get_none(tmp_path, case):
    result = traced(tmp_path, "coroutine_tasks.py", case)
    tasks = result.table("spans").set_index("name")
    ends = tasks["start_ns"] + tasks["duration_ns"]
    assert (ends["early"] < ends["late"]) == (case != "nested")
    assert "overlapped_task" not in result.summary()
