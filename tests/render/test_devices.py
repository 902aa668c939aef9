"""A device's track in every output that has a time axis."""

import json

import pandas as pd
import pytest
from browser import chromium, opened
from built import MAIN, PID, WORKER, Built
from perfetto import perfetto

import itttrace
from itttrace.result import Result
from itttrace.trace.devices import Starts
from itttrace.trace.spans import Label
from itttrace.views.plots.timeline import timeline as plot_timeline
from itttrace.views.report.timeline import timeline as page_timeline

HOSTILE = '</script><b>"$x$\\'
MS = 1_000_000


def offloaded(starts=Starts.MEASURED, calls=3):
    """Each call enqueues for 2 ms and waits for 6. Its last two layers overlap."""
    built = Built()
    built.model("net", device="GPU", execution_devices=("GPU.0",))
    layers = []
    for start in range(10 * MS, (calls + 1) * 10 * MS, 10 * MS):
        built.device_call("net", start, start + 2 * MS, start + 8 * MS)
        layers += [
            ("conv", start + 1 * MS, start + 4 * MS),
            ("relu", start + 4 * MS, start + 6 * MS),
            (HOSTILE, start + 5 * MS, start + 7 * MS),
        ]
    built.span(Label("app", "load"), 0, MS, tid=WORKER)
    built.device_track("net", layers, starts)
    return built


def row_names(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_spans_has_the_devices_layers_and_the_hosts_times_stay_as_they_are():
    built = offloaded()
    spans = built.result().table("spans")
    on_device = spans[spans["kind"] == "device_layer"]
    assert on_device["start_ns"].head(3).tolist() == [11 * MS, 14 * MS, 15 * MS]
    assert set(zip(on_device["domain"], on_device["tid"], strict=True)) == {("GPU.0", MAIN)}
    assert spans["start_ns"].is_monotonic_increasing

    hotspots = built.result().table("hotspots")
    built.device_tracks.clear()
    on_host = spans.drop(on_device.index).reset_index(drop=True)
    pd.testing.assert_frame_equal(on_host, built.result().table("spans"))
    pd.testing.assert_frame_equal(hotspots, built.result().table("hotspots"))


def test_spans_picks_the_devices_by_name_and_window_and_parquet_has_them_too(tmp_path):
    trace = offloaded(Starts.ALIGNED).trace()
    trace.run.path = tmp_path
    result = Result(trace)
    chosen = result.table("spans", name="conv", start_ns=20 * MS, end_ns=30 * MS)
    assert chosen[["start_ns", "starts"]].to_numpy().tolist() == [[21 * MS, "aligned"]]
    result.export(tmp_path / "spans.parquet")
    exported = pd.read_parquet(tmp_path / "spans.parquet").query("kind == 'device_layer'")
    assert exported["starts"].tolist() == ["aligned"] * 9


def test_the_plot_has_the_device_under_the_hosts_enqueue_and_wait():
    built = offloaded()
    rows = row_names(built.result().plot())
    assert rows == ["main 1", "↳ enqueue, wait", "↳ GPU.0 layers", "thread 2"]
    side = built.analysis().host_sides[PID, MAIN]
    assert (side.enqueue.length(), side.wait.length()) == (6 * MS, 18 * MS)


def test_calls_that_share_a_run_share_one_caption():
    built = Built()
    built.model("net")
    for _ in range(2):
        built.task("infer", "net", 0, MS)
    assert len(built.result().plot().axes[0].texts) == 1


def test_the_plot_of_one_model_leaves_out_the_enqueue_and_wait_of_another():
    built = offloaded()
    built.model("other", device="GPU", execution_devices=("GPU.0",))
    built.device_call("other", 50 * MS, 51 * MS, 55 * MS)
    side = plot_timeline(built.analysis(), model="other").host_sides[PID, MAIN]
    assert (side.enqueue.length(), side.wait.length()) == (MS, 4 * MS)


@pytest.mark.parametrize(
    ("starts", "doubt", "sentence"),
    [
        (Starts.ALIGNED, "offset estimated", "where the first lies in that call is estimated"),
        (Starts.END_TO_END, "starts not measured", "were not measured"),
    ],
)
def test_every_output_says_when_start_times_are_derived(tmp_path, starts, doubt, sentence):
    result = offloaded(starts).result()
    figure = result.plot()
    assert f"↳ GPU.0 layers ({doubt})" in row_names(figure)
    assert sentence in " ".join(text.get_text() for text in reversed(figure.texts))
    result.report(tmp_path / "report.html")
    assert sentence in (tmp_path / "report.html").read_text()
    result.export(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"name": f"GPU.0 layers (net, from 1, {doubt})"} in [one.get("args") for one in events]


def test_a_reduced_page_counts_and_keeps_the_devices_spans(monkeypatch):
    monkeypatch.setitem(page_timeline.__globals__, "MOST_SPANS", 15)
    timeline = page_timeline(offloaded().analysis())
    assert "of 19 spans" in timeline.reduction.notice
    (track,) = [track for track in timeline.tracks if track.name == "GPU.0 layers"]
    names = [timeline.names[label].name for label in track.spans.label]
    assert names == ["conv", "relu", HOSTILE] * 3


def test_reading_the_export_back_does_not_count_the_device_as_a_thread(tmp_path):
    offloaded().result().export(tmp_path / "trace.json")
    assert set(itttrace.load(tmp_path / "trace.json").table("spans")["tid"]) == {MAIN, WORKER}


@pytest.mark.slow
def test_the_page_draws_the_device_beneath_its_host(tmp_path):
    offloaded(Starts.END_TO_END).result().report(tmp_path / "report.html")
    with chromium() as browser, opened(browser, tmp_path / "report.html") as page:
        page.click("#timeline button:text-is('Typical')")
        # Above it lie the stages, 38 pixels high, and the host's three lanes of 20.
        page.locator("#timeline .tracks canvas").hover(position={"x": 500, "y": 38 + 68 + 12})
        words = page.locator("#tooltip").inner_text()
        assert "conv" in words
        assert "3 ms, at 21 ms" in words
        assert "starts not measured" in words


@pytest.mark.slow
def test_perfetto_keeps_layers_that_overlap_and_lists_them_after_the_host(tmp_path):
    offloaded().result().export(tmp_path / "trace.json")
    with perfetto() as viewer:
        viewer.open(tmp_path / "trace.json")
        assert viewer.import_errors() == []
        lanes = viewer.query(
            "select thread.name, count(*), sum(dur) from slice "
            "join thread_track on track_id = thread_track.id join thread using (utid) "
            "group by utid order by tid"
        )
    name = "GPU.0 layers (net, from 1)"
    assert lanes[-2:] == [(name, 6, 15 * MS), (name, 3, 6 * MS)]
