"""Constructed sample files."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itttrace.analysis.resources.counters import Throttling, throttling
from itttrace.errors import Error, Unavailable
from itttrace.result import Result
from itttrace.sources import samples
from itttrace.trace import Run, Series, Trace

ORIGIN = 10**15
STEP = 10**8


def content(rows, wrap=None):
    known = {
        "energy.package-0": {"unit": "joules", "scale": 1e-6, "wrap": wrap},
        "cgroup.throttled": {"unit": "seconds", "scale": 1e-9, "wrap": None},
        "cgroup.quota": {"unit": "cores", "scale": 1e-3, "wrap": None},
    }
    unavailable = {"npu": "no Intel NPU"}
    records = [{"counters": known, "unavailable": unavailable, "interval_ns": STEP, "idle": False}]
    for number, row in enumerate(rows, start=1):
        records.append({"time_ns": ORIGIN + STEP * number, **row})
    return "".join(json.dumps(record) + "\n" for record in records)


def energies(*counts):
    return [{"energy.package-0": count} for count in counts]


def process(pid, resident, anonymous, peak, cpu_ns, threads):
    return [pid, resident, anonymous, peak, cpu_ns, threads]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "samples.jsonl"

    def attach(text):
        path.write_text(text)
        trace = Trace(Run(path.parent, "itttrace result"))
        samples.attach(trace, path, ORIGIN)
        return trace

    return attach


def counters(trace, name=None, **window):
    return Result(trace).table("counters", name=name, **window)


def values(trace, name):
    return counters(trace, name)["value"].tolist()


@given(st.integers(0, 10**7), st.lists(st.integers(1, 10**7 - 1), min_size=1, max_size=20))
def test_wrapping_loses_nothing(load, first, steps):
    used = np.cumsum([0, *steps])
    counts = (first + used) % 10**7
    trace = load(content(energies(*counts.tolist()), wrap=10**7))
    assert values(trace, "energy") == pytest.approx(used / 1e6)


@pytest.mark.parametrize("wrap", [None, 262_143_328_850])
def test_a_reset_is_neither_negative_nor_a_wrap(load, wrap):
    trace = load(content(energies(8_000_000, 9_000_000, 5, 1_000_005), wrap))
    assert values(trace, "energy") == pytest.approx([0, 1, 2, 3])
    assert "was reset" in trace.notices[0]


def test_a_frozen_counter_is_unavailable(load):
    trace = load(content([{"energy.package-0": 7, "cgroup.throttled": 0}] * 3))
    with pytest.raises(Unavailable, match="frozen"):
        counters(trace, "energy.package-0")


def test_processes_add_up_and_cpu_time_becomes_cores(load):
    parent = process(1, resident=100, anonymous=60, peak=150, cpu_ns=STEP, threads=2)
    parent_later = process(1, resident=100, anonymous=60, peak=150, cpu_ns=2 * STEP, threads=2)
    child = process(2, resident=300, anonymous=200, peak=300, cpu_ns=STEP // 2, threads=1)
    trace = load(content([{"processes": [parent]}, {"processes": [parent_later, child]}]))
    assert values(trace, "memory.resident") == [100, 400]
    assert values(trace, "memory.peak") == [150, 400]
    assert values(trace, "cpu.use") == [1, 1.5]
    assert values(trace, "cpu.threads") == [2, 3]
    samples.add_readings(trace, 2, [(5, 250, 100)])
    assert counters(trace, "process.resident").query("pid == 2")["value"].tolist() == [250, 300]


def test_throttling_is_that_of_the_run(load):
    rows = [{"cgroup.throttled": 10**10 + ns} for ns in (0, 300, 700)]
    assert throttling(load(content(rows))) == Throttling(None, 700)
    with_quota = [row | {"cgroup.quota": 500} for row in rows]
    assert throttling(load(content(with_quota))) == Throttling(0.5, 700)
    with pytest.raises(Unavailable):
        throttling(load(content([])))


def test_counters_are_picked_by_name_and_time_beside_the_programs_own(load):
    trace = load(content(energies(0, 10**6, 3 * 10**6)))
    trace.counters.append(Series("queue", "", np.array([5]), np.array([2.0]), pid=7))
    assert counters(trace)["unit"].tolist() == ["joules"] * 3 + [""]
    window = counters(trace, "energy.*", start_ns=2 * STEP, end_ns=3 * STEP)
    assert window["value"].tolist() == [1]
    with pytest.raises(Error, match=r"choose from energy\.package-0, queue"):
        counters(trace, "absent")


@given(st.data())
def test_a_file_cut_off_anywhere_keeps_its_whole_lines(load, data):
    text = content(energies(*range(0, 5 * 10**6, 10**6)))
    cut = text[: data.draw(st.integers(0, len(text)))]
    trace = load(cut)
    assert not trace.notices
    whole = cut.count("\n") - 1
    if whole >= 2:
        assert len(values(trace, "energy")) >= whole


@pytest.mark.parametrize(
    "line", ["\0\0", "[1]", "3", '{"time_ns": "x"}', '{"time_ns": 1e99}', '{"counters": 1}']
)
def test_a_damaged_line_is_counted_and_skipped(load, line):
    trace = load(content(energies(0, 10**6)) + line + "\n")
    assert values(trace, "energy") == [0, 1]
    assert "1 damaged line" in trace.notices[0]
