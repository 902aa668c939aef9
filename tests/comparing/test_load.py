"""A comparison of runs that met different machines."""

import os
import subprocess
import sys

import pytest
from built import Built
from video_runs import MS, beside, video

import itttrace
from itttrace.analysis.resources.counters import sampled
from itttrace.comparing.load import steady_load
from itttrace.monitor.gauge import Gauge
from itttrace.monitor.load import busy_ms
from itttrace.trace import counters
from support import traced

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def verdict(base, new):
    return itttrace.compare(base, new).table("latency")["verdict"].item()


def test_the_verdict_is_withheld_with_the_reason_and_the_remedy():
    found = itttrace.compare(beside(0), beside(1, infer=8))
    reason = "other work kept 0.0 cores busy during BASE, and 1.0 during NEW; `itttrace ab`"
    assert reason in " ".join(found.summary().split())
    assert reason in found.brief()
    notes = beside(1, infer=8).plot("compare", base=beside(0)).texts
    assert any(note.get_text().startswith("Verdicts are withheld: the machine") for note in notes)
    assert "slower" not in found.summary()
    with pytest.raises(itttrace.Error, match=reason):
        found.check(5)


def test_load_in_base_does_not_let_a_regression_pass():
    assert verdict(beside(1, infer=8), beside(0, infer=8)) == "withheld"


def calls_of(usual_ms, fastest_ms):
    """Without readings of the load. One call in 400 is the fastest."""
    built = Built()
    built.model("net", engines=[1])
    for number in range(400):
        start = (1 + 20 * number) * MS
        built.call("net", start, start + round((fastest_ms if number == 200 else usual_ms) * MS))
    return built.result()


def test_a_run_whose_fastest_call_shows_it_was_held_back_is_not_judged():
    calm = calls_of(4, 3.96)
    held_back = calls_of(5, 4.4)
    assert verdict(held_back, calm) == "withheld"
    with pytest.raises(itttrace.Error, match=r"1\.0% above the fastest call in BASE, and 13\.6%"):
        itttrace.compare(calm, held_back).check(5)


@pytest.mark.parametrize(
    ("base", "new"),
    [((4, 3.96), (5, 4.9)), ((4, 3.5), (5, 4.4)), ((4, 3.96), (8, 7)), ((4, 3.5), (5, 5))],
    ids=["both steady", "both unsteady", "a larger loss", "the faster was the unsteady one"],
)
def test_unsteadiness_that_explains_no_loss(base, new):
    assert verdict(calls_of(*base), calls_of(*new)) == "slower"


def test_memory_is_judged_whatever_the_load():
    found = itttrace.compare(beside(0, peak_mb=100), beside(1, peak_mb=200), metric="memory")
    assert found.check(5).failed


def test_unlike_waits_for_a_core_withhold_it_too():
    found = itttrace.compare(beside(1), beside(1, waiting=0.5, infer=8))
    with pytest.raises(itttrace.Error, match=r"waited for a core 0.* in BASE, and 50.* in NEW"):
        found.check(5)


def test_on_a_crowded_machine_a_few_points_of_waiting_are_much():
    assert verdict(beside(1.8, waiting=0.78), beside(1.8, waiting=0.84, infer=6)) == "withheld"


@pytest.mark.parametrize(
    ("base", "new"),
    [
        pytest.param({"others": 1}, {"others": 1.1}, id="the same neighbour"),
        pytest.param({"others": 0}, {"others": 0, "own": 2}, id="more threads of its own"),
        pytest.param({"others": 0}, {"others": 0, "waiting": 0.5}, id="too many of its own"),
        pytest.param({"others": 0, "cores": 64}, {"others": 2, "cores": 64}, id="a large machine"),
        pytest.param(
            {"others": 0}, {"others": lambda ms: 2.0 * (ms < 450)}, id="while it warms up"
        ),
    ],
)
def test_what_is_no_excuse(base, new):
    assert verdict(beside(**base), beside(**new, infer=8)) == "slower"


def test_a_run_without_the_readings_is_judged_as_ever():
    assert verdict(video(4), beside(2, waiting=0.5, infer=8)) == "slower"


@on_linux
def test_only_the_cores_that_the_program_may_use_count(tmp_path):
    path = tmp_path / "stat"
    path.write_text(
        "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 1 2 4 900 900 8 16 32 1 0\ncpu1 7 0 0 9 0 0 0 0"
    )
    assert busy_ms(Gauge(path), {b"cpu0"}) == 63 * 1000 // os.sysconf("SC_CLK_TCK")
    with pytest.raises(ValueError, match="lacks a core"):
        busy_ms(Gauge(path), {b"cpu0", b"cpu1"})  # whose line is cut off


@pytest.mark.slow
@pytest.mark.portable
def test_a_real_neighbour_is_seen(tmp_path):
    spin = [sys.executable, "-c", "while True: pass"]
    neighbours = [subprocess.Popen(spin) for _ in range(2)]
    try:
        result = traced(tmp_path, "conv_chain.py", "--runs", 200)
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()
    assert sampled(result._trace, counters.MACHINE_BUSY).value[-1] > 0
    if sys.platform == "linux":
        assert 0.3 < steady_load(result._analysis).other_cores < os.cpu_count() + 0.5


def test_memory_is_not_called_the_largest_change_beside_times_that_are_withheld():
    found = itttrace.compare(beside(0, peak_mb=100), beside(1, peak_mb=120, infer=8))
    bullets = [line for line in found.brief().splitlines() if line.startswith("- ")]
    assert bullets[0].startswith("- The largest change that can be judged is in peak memory")
    assert bullets[1].startswith("- Latency of net: withheld")
