"""The percentiles of tasks, against NumPy's."""

import numpy as np
import pytest
from built import Built

from itttrace.trace import spans
from itttrace.trace.spans import Kind, Label

PERCENTILES = ["p50_ns", "p99_ns", "max_ns"]
PERIOD = 10_000


@pytest.mark.parametrize("first", [0, 100])
def test_percentiles_over_chunks_threads_and_a_window(monkeypatch, first):
    monkeypatch.setattr(spans, "CHUNK", 16)
    durations = np.random.default_rng(0).integers(1, PERIOD, (2, 300))
    built = Built()
    for tid, own in enumerate(durations):
        for turn, duration in enumerate(own):
            built.span(Label("app", "step"), turn * PERIOD, turn * PERIOD + duration, tid)
    (row,) = built.result().table("hotspots", start_ns=first * PERIOD)[PERCENTILES].to_numpy()
    assert list(row) == list(np.percentile(durations[:, first:], [50, 99, 100]).round())


def test_the_probes_tasks_of_one_model_count_together():
    built = Built()
    built.model("net")
    for start, duration in ((0, 10), (100, 20), (200, 90)):
        built.task("infer", "net", start, start + duration)
    (row,) = built.result().table("hotspots")[PERCENTILES].to_numpy()
    assert list(row) == [20, 89, 90]


def test_the_summary_of_a_large_trace_does_without_percentiles(monkeypatch):
    built = Built()
    for start in (0, 100, 200):
        built.span(Label("app", "step"), start, start + 10)
    assert "p99" in built.result().summary()
    monkeypatch.setattr("itttrace.tables.hotspots.MANY_SPANS", 2)
    summary = built.result().summary()
    assert "step" in summary
    assert "p99" not in summary


def test_what_has_no_known_duration_has_no_percentiles():
    built = Built()
    built.span(Label("app", "open"), 0, 50, truncated=True)
    built.span(Label("app", "mark", Kind.MARKER), 10, 10)
    assert built.result().table("hotspots")[PERCENTILES].isna().all(axis=None)
