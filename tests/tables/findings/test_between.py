"""Findings about what a program does between its calls."""

import re

import pytest
from built import MAIN, OTHER_WORKER, PID, Built
from looping import MB, MS, US, Loop, raised

from itttrace.trace.facts import RuntimeLayer
from itttrace.trace.scheduling import Period
from itttrace.trace.spans import Label
from support import traced


def test_python_that_outweighs_the_model():
    run = Loop().repeat(10, conv=MS, gap=30 * MS)
    found = raised(run.result())["python_overhead"]
    assert found.model == "net"
    assert found.at_stake_ns == 7 * 30 * MS  # nine steady calls, and all their gaps but one


@pytest.mark.parametrize(("files", "gaps_ms"), [("aaa", [50]), ("aab", [50, 40])])
def test_workers_of_one_network_have_one_finding(files, gaps_ms):
    run = Loop()
    graph = {"conv": RuntimeLayer("conv", "Convolution")}
    for pid, (file, gap_ms) in enumerate(zip(files, (30, 50, 40), strict=True), 1):
        run.pid = pid
        run.model(f"net{pid}", engines=[1], called="net", runtime=graph, file=file)
        run.repeat(10, model=f"net{pid}", conv=MS, gap=gap_ms * MS)
    found = run.result().table("findings").query("rule == 'python_overhead'")
    assert list(found["at_stake_ns"]) == [7 * gap_ms * MS for gap_ms in gaps_ms]
    assert f"the worst of {files.count('a')} such processes" in found["evidence"].iloc[0]


def test_one_long_pause_is_no_habit():
    run = Loop().repeat(5, conv=MS)
    run.infer(conv=MS, gap=500 * MS)
    run.repeat(5, conv=MS)
    assert raised(run.result()) == {}


def test_compiling_between_calls_is_not_pythons_overhead():
    run = Loop()
    for number in range(10):
        run.infer(conv=MS)
        run.compile(f"other{number}", 30 * MS)
    assert raised(run.result()) == {}


def looping_through(stack, gap=30 * MS):
    run = Loop()
    run.stack("<module>:3 probe", 0, 1)
    for _ in range(10):
        run.infer(conv=MS, gap=gap)
        run.stack(stack, run.now - gap, run.now)
    return run


def test_the_function_between_calls_is_named():
    found = raised(looping_through("<module>:4 nms:16 iou:5").result())["python_overhead"]
    assert found.evidence.endswith("inside them: nms (video.py:16) 100%.")
    assert "ittapi" not in found.advice
    assert "AsyncInferQueue" in found.advice


def test_waiting_for_requests_is_no_overhead():
    assert raised(looping_through("<module>:4 selectors.select:1").result()) == {}


@pytest.mark.parametrize(
    ("cpu_ms", "wait_ms", "expected"), [(20, 0, False), (300, 0, True), (60, 240, True)]
)
def test_sleeping_is_no_overhead_but_work_on_a_crowded_machine_is(cpu_ms, wait_ms, expected):
    run = looping_through("<module>:4 step:16")
    run.scheduling.sampled.append(Period(PID, MAIN, 0, run.now, cpu_ms * MS, wait_ms * MS))
    assert ("python_overhead" in raised(run.result())) == expected


def test_without_stacks_only_a_program_without_tasks_is_told_to_add_them():
    run = Loop().repeat(10, conv=MS, gap=30 * MS)
    assert "ittapi.overlapped_task" in raised(run.result())["python_overhead"].advice
    run.span(Label("app", "decode"), 2 * MS, 3 * MS)
    assert "ittapi" not in raised(run.result())["python_overhead"].advice


def queueing(callback_ns, waits=True):
    """Calls of 1 ms, each 60 ms after the last."""
    run = Built()
    run.model("net", engines=[1], settings={"NUM_STREAMS": "1"})
    for start in range(0, 600 * MS, 60 * MS):
        run.task("submit", "net", start, start + US, callback=True)
        end = start + 2 * US + MS
        run.execution(1, start + 2 * US, end)
        run.task("callback", "net", end, end + callback_ns, OTHER_WORKER)
        if waits:
            run.task("wait", "net", start + US, end + callback_ns)
    return raised(run.result())


def test_a_callback_that_the_program_waits_for():
    found = queueing(58 * MS)
    assert list(found) == ["slow_callback"]
    assert found["slow_callback"].at_stake_ns == 10 * 58 * MS
    assert "only stream stood idle for 100%" in found["slow_callback"].evidence


def test_a_callback_that_nothing_waits_for():
    assert queueing(58 * MS, waits=False) == {}


def test_an_asynchronous_program_is_not_told_to_become_one():
    found = queueing(MS // 2)
    assert list(found) == ["python_overhead"]
    assert "AsyncInferQueue" not in found["python_overhead"].advice


def with_state(infer_ns, write_ns):
    run = Loop()
    run.model("net", state_bytes=[16 * MB] * 3)
    for _ in range(10):
        run.infer(conv=infer_ns)
        run.task("get_state", "net", run.now, run.now + MS)
        run.task("set_state", "net", run.now + MS, run.now + MS + write_ns)
        run.now += 2 * MS + write_ns
    return run.result()


def test_the_copies_of_a_state_are_not_pythons_overhead():
    result = with_state(infer_ns=2 * MS, write_ns=9 * MS)
    found = raised(result)
    assert list(found) == ["state_copies"]
    assert found["state_copies"].at_stake_ns == 100 * MS
    assert "16.0 MB" in found["state_copies"].evidence
    assert "10 reads in 10.0 ms, 10 writes in 90.0 ms" in found["state_copies"].evidence
    assert result.table("budget").set_index("part")["total_ns"]["state"] == 100 * MS


def test_a_state_that_is_cheap_beside_the_model():
    assert raised(with_state(infer_ns=100 * MS, write_ns=9 * MS)) == {}


@pytest.mark.slow
def test_a_real_function(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "python_overhead"))["python_overhead"]
    assert "inside them: scale_pixels (bad_habits.py:" in found.evidence


@pytest.mark.slow
def test_a_real_callback(tmp_path):
    found = raised(traced(tmp_path, "bad_habits.py", "slow_callback"))
    assert "store_result (bad_habits.py:" in found["slow_callback"].evidence
    assert "python_overhead" not in found


def test_a_real_state(tmp_path):
    result = traced(tmp_path, "bad_habits.py", "state_copies")
    found = raised(result)["state_copies"]
    assert "33.6 MB" in found.evidence
    assert re.search("12 reads in .*, 13 writes in ", found.evidence)
    tasks = result.table("hotspots").set_index("name")["total_ns"]
    assert found.at_stake_ns == tasks["get_state habit"] + tasks["set_state habit"]
    assert "reading and writing states" in result.summary()
