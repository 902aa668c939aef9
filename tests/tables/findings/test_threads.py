"""Findings about streams, threads and cores."""

import os

import pytest
from built import Built
from looping import MS, ON_CPU, US, Loop, raised, sampled

from itttrace.result import Result
from itttrace.trace import counters
from support import traced


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two streams need two cores")
@pytest.mark.parametrize(("habit", "expected"), [("idle_streams", True), ("busy_streams", False)])
def test_real_streams(tmp_path, habit, expected):
    assert ("idle_streams" in raised(traced(tmp_path, "bad_habits.py", habit))) == expected


def test_streams_without_requests():
    run = Loop()
    run.model("net", settings={"NUM_STREAMS": "2"})
    found = raised(run.repeat(11, conv=MS - 10 * US).result())["idle_streams"]
    assert found.model == "net"
    assert found.at_stake_ns == 10 * MS / 2


def test_enough_requests_for_the_streams():
    run = Built()
    run.model("net", settings={"NUM_STREAMS": "2"})
    for start in range(0, 100 * MS, 10 * MS):
        for tid in (1, 2):
            run.task("infer", "net", start + tid, start + 9 * MS, tid)
    assert raised(run.result()) == {}


def processes(threads, cores):
    """Three that infer at the same moments."""
    run = Loop()
    for pid in (1, 2, 3):
        run.pid = pid
        run.now = 0
        run.model(f"net{pid}", settings={"INFERENCE_NUM_THREADS": str(threads)}, **ON_CPU)
        run.repeat(11, model=f"net{pid}", conv=MS - 10 * US)
    trace = run.trace()
    trace.run.machine["cores"] = str(cores)
    return Result(trace)


def test_processes_that_each_want_every_core():
    found = raised(processes(threads=4, cores=4))["oversubscription"]
    assert "12 threads on 4 cores" in found.evidence
    assert found.at_stake_ns == round(10 * MS * 2 / 3)


def test_processes_that_divide_the_cores():
    assert raised(processes(threads=2, cores=6)) == {}


@pytest.mark.parametrize(
    ("quota", "throttled_s", "expected"), [(1, 0.05, True), (2, 0.05, False), (1, 0, False)]
)
def test_threads_beyond_the_quota(quota, throttled_s, expected):
    run = Loop()
    run.model("net", settings={"INFERENCE_NUM_THREADS": "2"}, **ON_CPU)
    trace = run.repeat(10, conv=10 * MS).trace()
    trace.counters = [
        sampled(counters.QUOTA, "cores", run.now, quota, quota),
        sampled(counters.THROTTLED, "seconds", run.now, 0, throttled_s),
    ]
    stakes = {rule: found.at_stake_ns for rule, found in raised(Result(trace)).items()}
    assert stakes == ({"cpu_quota": 25 * MS} if expected else {})


def test_a_queue_that_is_too_short_is_not_told_to_be_a_queue():
    run = Built()
    run.model("net", engines=[1], settings={"NUM_STREAMS": "2"})
    for start in range(0, 100 * MS, 10 * MS):
        run.task("submit", "net", start, start + US)
        run.execution(1, start + 2 * US, start + 9 * MS)
    advice = raised(run.result())["idle_streams"].advice
    assert "Keep 2 requests in flight," in advice
    assert '{"NUM_STREAMS": 1}' in advice


def test_processes_of_one_thread_cannot_have_fewer():
    advice = raised(processes(threads=1, cores=2))["oversubscription"].advice
    assert "INFERENCE_NUM_THREADS" not in advice
    assert "no more of them than there are cores" in advice
