import numpy as np
import pandas as pd
import pytest

from itttrace.old_analysis import memory as module
from itttrace.old_analysis.memory import growth, headline, memory
from itttrace.errors import Unavailable
from itttrace.trace import Run, Series, Trace
from support import traced

MB, MS = 10**6, 10**6
GROWTH = "growth_bytes_per_inference"
DONE = np.arange(0, 1001, 10)  # inferences by each sample
NOISE = np.random.default_rng(0).normal(0, 2 * MB, len(DONE))


@pytest.fixture
def run(monkeypatch, tmp_path):
    """A constructed run of 1,000 inferences of 1 ms."""

    def build(anonymous, mapped=0, compiles=()):
        rows = [("m", "compile" if n in compiles else "infer", 1, n * MS, MS) for n in range(1000)]
        spans = pd.DataFrame(rows, columns=["model", "stage", "pid", "start_ns", "duration_ns"])
        monkeypatch.setattr(module, "stage_spans", lambda _: spans)
        own = 500.0 * MB + anonymous
        sizes = [("memory.resident", own + mapped, None), ("process.resident", own + mapped, 1)]
        sizes.append(("process.anonymous", own, 1))
        counters = [Series(name, "bytes", DONE * MS, size, pid) for name, size, pid in sizes]
        return Trace(Run(tmp_path, "itttrace result"), counters=counters)

    return build


@pytest.mark.parametrize(
    "size",
    [NOISE, np.minimum(DONE, 700) * MB, (DONE > 500) * 300 * MB, DONE % 130 * MB, DONE * 500, DONE * -1000],
    ids=["noise", "warm-up", "step", "sawtooth", "half a megabyte", "shrinking"],
)
def test_what_is_not_growth(run, size):
    trace = run(size)
    assert growth(trace) is None
    assert memory(trace)[GROWTH].tolist() == [0, 0]


@pytest.mark.parametrize("disturbance", [0, NOISE, DONE % 130 * MB / 10, np.minimum(DONE, 50) * MB])
def test_a_leak_shows_through(run, disturbance):
    assert growth(run(DONE * 100_000 + disturbance)) == pytest.approx(100_000, rel=0.1)


def test_growth_that_gathers_pace_as_shapes_change(run):
    assert 30_000 < growth(run(DONE**2 * 50 + (DONE > 300) * 20 * MB)) < 100_000


def test_a_step_is_told_in_words(run):
    assert "rose by 300 MB" in memory(run((DONE > 500) * 300 * MB)).attrs["notes"][0]


def test_mapped_pages_are_not_the_programs(run):
    trace = run(0 * DONE, mapped=DONE * 30_000)
    assert growth(trace) is None
    assert memory(trace)["added_bytes"].iloc[0] == 0


def test_what_later_compilations_add_is_not_growth(run):
    compiles = range(105, 1000, 100)
    assert growth(run(np.searchsorted(compiles, DONE) * 50 * MB, compiles=compiles)) is None


def test_a_script_that_keeps_2_mb_an_inference(tmp_path):
    result = traced(tmp_path, "hoarder.py", 60, 2 * MB, 1)
    table = result.table("memory").set_index("stage")
    assert table.loc["infer", GROWTH] == pytest.approx(2 * MB, rel=0.1)
    assert table.loc["total", "peak_bytes"] >= table.loc["infer", "resident_bytes"]
    assert "growing by" in headline(result._trace)


def test_a_steady_script_with_a_large_trace(tmp_path):
    result = traced(tmp_path, "hoarder.py", 4000, 0, 100)
    assert result.table("layers")["count"].sum() >= 400_000
    table = result.table("memory").set_index("stage")
    assert table.loc["infer", GROWTH] == 0
    assert table.loc["infer", "added_bytes"] < MB


def test_repacked_weights_show_in_the_stages_that_prepare_them(tmp_path):
    table = traced(tmp_path, "hoarder.py", 3, 0, 0).table("memory").set_index("stage")
    prepared = table.loc[["compile", "first_infer"]]
    assert prepared["anonymous_bytes"].sum() == pytest.approx(4096 * 4096 * 4, rel=0.2)
    assert set(prepared["basis"]) == {"measured"}


def test_a_run_without_sampling_says_so(tmp_path):
    result = traced(tmp_path, "hoarder.py", 2, 0, 1, flags=["--sample-interval", 0])
    assert headline(result._trace) is None
    with pytest.raises(Unavailable, match="--sample-interval"):
        result.table("memory")
