"""Every kind of input gives a page that works, with the sections that it can fill."""

import json
import signal

import numpy as np
import pandas as pd
import pytest

from itttrace import sources
from itttrace.old_analysis.layers import timings
from itttrace.render import html
from itttrace.names import printable
from itttrace.tables.table import Table
from itttrace.trace import Run, Series, Trace
from itttrace.trace.spans import Label, SpanTable
from itttrace.views.document import Document, Section
from support import EXAMPLE, PROGRAMS, ROOT, cli, fixture, minilm, shared

ATTACKS = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    '"{{7}}\x1b[1m\u202e层',
]


def run(directory, *args, status=0):
    cli("run", "-q", "-o", directory / "result", *args, status=status)
    return sources.read(directory / "result")


def sections(page):
    return set(page.locator("section").evaluate_all("all => all.map(one => one.id)")) - {"set-up", "trust"}


def embedded(page, name):
    return json.loads(page.text_content(f"#{name}-data"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("vtune/results/2020-itt-tasks", {"verdict", "timeline", "tasks", "functions"}),
        ("vtune/results/2024-empty", set()),
        ("vtune/reports/hotspots-pytorch-comma.csv", {"verdict", "functions"}),
        ("vtune/reports/console-tasks-windows.txt", {"verdict", "tasks", "functions"}),
        ("power/pcm_2024_client.csv", {"verdict", "timeline", "resources"}),
        ("power/turbostat_2socket_no_timestamps.tsv", {"resources"}),
    ],
)
def test_files_of_other_tools(show, path, expected):
    assert sections(show(sources.read(shared(path)))) == expected


def test_the_flame_graph_has_the_widths_of_the_stacks_and_zooms(show):
    path = shared("vtune/results/2022-paused")
    stacks = json.loads(cli("report", path, "--table", "stacks", "--format", "json").stdout)
    page, name = show(sources.read(path)), "julia_#mapslices#193_214"
    frame, whole = page.locator("#flame span", has_text=name), page.locator("#flame > div").bounding_box()["width"]
    share = sum(row["share"] for row in stacks if name in row["stack"].split(";"))
    assert frame.bounding_box()["width"] == pytest.approx(share * whole, abs=1)
    frame.click()
    assert frame.bounding_box()["width"] == pytest.approx(whole, abs=1)


def test_a_killed_run_says_so_at_the_top(show, tmp_path):
    page = show(run(tmp_path, PROGRAMS / "endings.py", "SIGKILL", status=-signal.SIGKILL))
    assert "killed by SIGKILL" in page.text_content("header") and "never ended" in page.text_content("main > .notice")
    assert {"layers", "tasks"} <= sections(page)


def test_a_program_without_openvino_says_why_it_has_no_layers(show, tmp_path):
    (tmp_path / "plain.py").write_text("print()")
    page = show(run(tmp_path, tmp_path / "plain.py"))
    assert "layers" not in sections(page) and "no OpenVINO model" in page.text_content("#trust")


def test_stages_alone_still_give_graphs(show, tmp_path):
    page = show(run(tmp_path, "--detail", "stages", EXAMPLE, "--runs", 2))
    assert "--detail stages" in page.text_content("#trust")
    assert page.locator(".original .type", has_text="Convolution").count() == 57


def test_layers_from_the_counters_are_marked(show, tmp_path):
    python = fixture("openvino-2024.6/bin/python")
    page = show(run(tmp_path, "--python", python, PROGRAMS / "endings.py", "exception", status=1))
    headings = page.locator("#layers th").all_text_contents()
    assert "mean" in headings and "p50" not in headings and "performance counters" in page.text_content("#trust")


def test_a_row_of_another_model_opens_that_models_graphs(show, tmp_path):
    page = show(run(tmp_path, PROGRAMS / "two_queues.py"))
    for model in ("small", "large"):
        page.locator("#layers tr[data-row]", has_text=model).first.click()
        assert page.input_value("#graphs select") == model and model in page.text_content(".runtime .selected")


def test_a_transformer_has_every_node_and_sums_by_module(show, tmp_path):
    page = show(run(tmp_path, PROGRAMS / "plain_loop.py", minilm(), 4, 16, 32))
    assert page.locator(".original .type", has_text="MatMul").count() == 6 * 8
    assert "Time by module" in page.text_content("#layers")


def test_layer_names_stay_text(show, tmp_path):
    trace = run(tmp_path, PROGRAMS / "hostile_layers.py", 2)
    page, (model,) = show(trace), trace.facts.models.values()
    names = {printable(layer.name) for layer in model.runtime.values() if layer.type == "FullyConnected"}
    assert "</script>=1+1;[red]" in names
    assert set(page.locator("#layers tr[data-row] td:first-child").all_text_contents()) == names
    page.fill("#layers input", "</script>")
    page.click("#layers tr[data-row]")
    assert page.text_content(".detail table td") == "</script>=1+1;[red]"


@pytest.mark.parametrize("name", ATTACKS, ids=range(len(ATTACKS)))
def test_every_other_name_stays_text(show, tmp_path, name):
    about = Run(tmp_path, "Chrome trace", [name], duration_ns=100, machine={"cpu": name, name: name})
    trace = Trace(about, [Label(name, name)], SpanTable([-1], [1], [0], [0], [100]), threads={(-1, 1): name})
    trace.counters, trace.notices = [Series(name, "", np.array([0, 50]), np.array([1, np.nan]))], [name]
    trace.profile.samples = pd.DataFrame({"frame": [trace.profile.add(name, name)], "cpu_ns": [5]})
    page = show(trace)
    page.hover(".tracks", position={"x": 600, "y": 12})
    for place in ("#tooltip div", "main > .notice", "#tasks td", "#functions td", "#flame span:last-child"):
        assert page.locator(place).first.text_content() == printable(name)
    (tmp_path / "plain.html").write_text(
        html.document(Document(name, [Section(name, Table(pd.DataFrame({"a": [name]})), [name])])), "utf-8"
    )
    assert show(tmp_path / "plain.html").locator("h1, h2, td, main p").all_text_contents() == [printable(name)] * 4


def test_a_million_spans_are_reduced_and_still_zoom_to_a_layer(show, tmp_path):
    trace = run(tmp_path, ROOT / "scripts" / "bench" / "workloads.py", "tiny", "--calls", 9000)
    page = show(trace)
    assert trace.run.span_count > 1_000_000 and (tmp_path / "report.html").stat().st_size < 10e6
    assert f"of {trace.run.span_count:,} spans" in page.text_content("#timeline .notice")
    timeline = embedded(page, "timeline")
    thread = max(timeline["tracks"], key=lambda track: len(track["label"]))
    start, names = np.cumsum(thread["step"]), np.array([timeline["labels"][label][0] for label in thread["label"]])
    for moment in ("First", "Typical", "Slowest"):
        low, high = timeline["moments"][moment]
        assert set(timings(trace)["layer"]) <= set(names[(low <= start) & (start < high)])


def test_a_million_spans_of_many_threads_and_names_fit_too(tmp_path):
    start = np.arange(1_000_000) * 1_000_003
    labels = [Label("jobs", f"{number} {'long name ' * 30}") for number in range(50_000)]
    spans = SpanTable(start * 0, start % 500, start % len(labels), start, start + start % 400_000_009)
    about = Run(tmp_path, "Chrome trace", duration_ns=int(start[-1]), span_count=len(start))
    text = html.page(Trace(about, labels, spans, threads={(0, tid): "worker" for tid in range(500)}))
    assert len(text.encode()) < 10e6 and "200 busiest of 500 tracks" in text
