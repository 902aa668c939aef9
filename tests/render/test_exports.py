"""Each export, read back by a tool that it is meant for."""

import gzip
import json
import re
import resource
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto import perfetto

import itttrace
from itttrace.render.exports.schema import COLUMNS
from itttrace.result import Result
from itttrace.trace import Run, Series, Trace
from itttrace.trace.spans import Kind, Label, SpanTable
from support import ROOT, cli, refusal, shared, traced

SPAN = ["pid", "tid", "name", "start_ns", "duration_ns", "self_ns", "depth", "truncated"]
METER_LOG = "time,watts\n0,5\n1,6\n2,5\n"
RESIDENT = """select value from counter join counter_track t on track_id = t.id
    where name = 'memory.resident bytes'"""
ARROWS = """select a.ts, b.ts from flow
    join slice a on a.id = slice_out join slice b on b.id = slice_in order by 1"""
SLICES = "select category, name, ts, dur from slice where category is not 'itttrace.sampled'"


@pytest.fixture(scope="module")
def results(googlenet, tmp_path_factory):
    found = {"googlenet": googlenet}
    programs = {"queues": ["two_queues.py"], "hostile": ["hostile_layers.py", 3]}
    for name, program in programs.items():
        folder = tmp_path_factory.mktemp(name)
        traced(folder, *program)
        found[name] = folder / "result"
    return found


@pytest.fixture(scope="module")
def viewer():
    with perfetto() as ui:
        yield ui


def constructed(rows, truncated=None):
    """Of rows of tid, label, start and end. The label is a Kind, or one more for a second task."""
    labels = [*(Label("app", kind.name, kind) for kind in Kind), Label("app", "other")]
    tid, label, start, end = np.array(rows).T
    source = SpanTable(np.ones_like(tid), tid, label, start, end, truncated)
    run = Run(Path("constructed"), "Chrome trace", pid=1, span_count=len(rows))
    return Trace(run, labels, source)


def as_slices(table):
    durations = table["duration_ns"].mask(table["truncated"], -1)
    # Perfetto 52 leaves escapes in.
    names = [json.dumps(name, ensure_ascii=False)[1:-1] for name in table["name"]]
    return Counter(zip(table["domain"], names, table["start_ns"], durations, strict=True))


def stacks(text):
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    return {stack: int(ns) for stack, ns in lines}


def exported(result, path):
    result.export(path)
    return path.read_text(encoding="utf-8")


def sorted_rows(frame, columns):
    return sorted(frame[columns].to_numpy().tolist())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "file"), [("googlenet", "a.json"), ("queues", "a.json.gz"), ("hostile", "a.json")]
)
def test_perfetto_opens_every_span(viewer, results, tmp_path, name, file):
    cli("export", results[name], "-o", tmp_path / file)
    viewer.open(tmp_path / file)
    result = itttrace.load(results[name])
    assert viewer.import_errors() == []
    assert Counter(viewer.query(SLICES)) == as_slices(result.table("spans"))
    assert ("main",) in viewer.query("select name from thread")
    resident = result.table("counters", name="memory.resident")["value"]
    assert [value for (value,) in viewer.query(RESIDENT)] == list(resident)
    started = result.table("inferences").query("mode == 'async'")
    assert viewer.query(ARROWS) == list(zip(started["submit_ns"], started["start_ns"], strict=True))
    assert len(started) == (12 if name == "queues" else 0)


@pytest.mark.slow
def test_perfetto_opens_spans_that_straddle_or_never_end(viewer, tmp_path):
    count = 1500
    random = np.random.default_rng(0)
    start = random.integers(0, 3000, count) + 86_400 * 10**9
    label = random.integers(0, len(Kind) + 1, count)
    has_length = label != Kind.MARKER
    truncated = (random.random(count) < 0.02) & has_length
    duration = np.where(has_length, random.integers(0, 40, count), 0)
    end = np.where(truncated, start.max() + 50, start + duration)
    tid = random.choice([1, 2, -7, 2**40], count)
    trace = constructed(np.column_stack((tid, label, start, end)), truncated)
    values = np.array([1, np.nan, np.inf, 4])
    trace.counters = [Series("odd", "", np.array([-5, 1, 2, 3]), values)]
    result = Result(trace)
    result.export(tmp_path / "a.json")
    viewer.open(tmp_path / "a.json")
    assert viewer.import_errors() == []
    assert Counter(viewer.query(SLICES)) == as_slices(result.table("spans"))
    assert viewer.query("select ts, value from counter") == [(3, 4)]


@pytest.mark.slow
def test_no_name_keeps_perfetto_from_opening_the_trace(viewer, tmp_path):
    names = ["C:\\", "\\\\", '"}\\"', "}{]", "\0", "", "😀"]
    trace = constructed([(1, label, 10 * label, 10 * label + 5) for label in range(len(names))])
    trace.labels = [Label(name, name) for name in names]
    trace.run.command = ["C:\\"]
    trace.threads = {(1, 1): "\\"}
    Result(trace).export(tmp_path / "a.json")
    viewer.open(tmp_path / "a.json")
    assert viewer.import_errors() == []
    assert len(viewer.query(SLICES)) == len(names)
    assert list(itttrace.load(tmp_path / "a.json").table("spans")["name"]) == names


@pytest.mark.slow
@pytest.mark.parametrize("name", ["googlenet", "queues", "hostile"])
def test_our_reader_gets_the_same_tables_from_the_chrome_export(results, tmp_path, name):
    (tmp_path / "a.json").write_text(cli("export", results[name], "--format", "chrome").stdout)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    original = itttrace.load(results[name])
    again = itttrace.load(tmp_path / "a.json")
    same = {"spans": ["tid", "domain", "name", "duration_ns", "self_ns", "depth"]}
    # Only the facts tell apart two models whose first calls are in flight together.
    if name != "queues":
        same |= {
            "layers": ["model", "layer", "type", "count", "total_ns"],
            "stages": ["model", "stage", "count", "total_ns"],
        }
    for table, columns in same.items():
        pd.testing.assert_frame_equal(again.table(table)[columns], original.table(table)[columns])


def test_folded_stacks_have_each_layers_self_time(results):
    result = itttrace.load(results["googlenet"])
    times = stacks(cli("export", results["googlenet"], "--format", "folded").stdout)
    assert sum(times.values()) == result.table("spans")["self_ns"].sum()
    (stack,) = [stack for stack in times if stack.endswith(";conv2/3x3")]
    assert stack.startswith("infer googlenet;")
    assert times[stack] == result.table("layers").set_index("layer").loc["conv2/3x3", "self_ns"]


def test_a_name_cannot_add_a_frame_or_a_line(results, tmp_path):
    text = exported(itttrace.load(results["hostile"]), tmp_path / "a.folded")
    leaves = {stack.rpartition(";")[2] for stack in stacks(text)}
    assert {"</script>=1+1:[red]", "\\x1b[31mred\\nline", "卷积层/注意力"} <= leaves


@pytest.mark.parametrize(
    "path", ["results/2025-hotspots", "results/2020-itt-tasks", "reports/hotspots-2015-comma.csv"]
)
def test_folded_stacks_of_vtune_are_its_samples(path, tmp_path):
    result = itttrace.load(shared(f"vtune/{path}"))
    times = stacks(exported(result, tmp_path / "a.folded"))
    assert sum(times.values()) == result.table("functions")["cpu_ns"].sum()


TIDS = st.integers(1, 2)
LABELS = st.sampled_from([Kind.TASK, Kind.OVERLAPPED, len(Kind)])
TIMES = st.integers(0, 30)


@pytest.mark.slow
@given(st.lists(st.tuples(TIDS, LABELS, TIMES, TIMES), min_size=1), st.integers(1, 5))
def test_the_edges_of_chunks_change_nothing(tmp_path_factory, rows, size):
    folder = tmp_path_factory.getbasetemp()
    spans = [(tid, label, start, start + length + 1) for tid, label, start, length in rows]
    trace = constructed(spans)
    trace.run.start_unix_ns = 0
    result = Result(trace)
    table = result.table("spans")
    texts = {name: exported(result, folder / name) for name in ("a.folded", "a.json")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("itttrace.trace.spans.CHUNK", size)
        assert {name: exported(result, folder / name) for name in texts} == texts
        pd.testing.assert_frame_equal(result.table("spans"), table)
        result.export(folder / "a.parquet")
    assert sorted_rows(pd.read_parquet(folder / "a.parquet"), SPAN) == sorted_rows(table, SPAN)


@pytest.mark.parametrize(
    ("table", "flags", "columns"),
    [("spans", [], SPAN), ("layers", ["--table", "layers"], ["layer", "total_ns", "flops"])],
)
def test_a_parquet_file_has_the_table_with_its_exact_names(
    results, tmp_path, table, flags, columns
):
    cli("export", results["hostile"], "-o", tmp_path / "a.parquet", *flags)
    written = pd.read_parquet(tmp_path / "a.parquet")
    original = itttrace.load(results["hostile"]).table(table)
    assert sorted_rows(written, columns) == sorted_rows(original, columns)
    assert written["run"].nunique() == written["host"].nunique() == 1


def test_python_gives_the_format_by_extension_or_by_name(tmp_path):
    result = Result(constructed([(1, Kind.TASK, 0, 10), (1, Kind.REGION, 2, 5)]))
    expected = "TASK 7\nTASK;REGION 3\n"
    result.export(str(tmp_path / "a.FOLDED.gz"))
    assert gzip.decompress((tmp_path / "a.FOLDED.gz").read_bytes()).decode() == expected
    result.export(tmp_path / "a.json", format="folded")
    assert (tmp_path / "a.json").read_text() == expected


@pytest.mark.parametrize(
    ("name", "options", "says"),
    [
        ("a.txt", {}, "cannot tell the format"),
        ("a.json", {"format": "pprof"}, "choose from chrome, folded, parquet"),
        ("a.json", {"table": "spans"}, "no option 'table'"),
        ("a.parquet", {"table": "ops"}, "no table 'ops'"),
        ("meter.csv", {"format": "chrome"}, "is the input"),
    ],
)
def test_python_is_refused_without_talk_of_flags(tmp_path, name, options, says):
    log = tmp_path / "meter.csv"
    log.write_text(METER_LOG)
    with pytest.raises(itttrace.Error, match=says) as refused:
        itttrace.load(log).export(tmp_path / name, **options)
    assert " -" not in str(refused.value)
    assert list(tmp_path.iterdir()) == [log]
    assert log.read_text() == METER_LOG


def test_the_schema_names_only_columns_that_the_tables_have(results):
    result = itttrace.load(results["googlenet"])
    others = {"functions": "vtune/results/2025-hotspots", "energy": "power/pcm_2024_client.csv"}
    sources = {name: itttrace.load(shared(path)) for name, path in others.items()}
    for name in COLUMNS.keys() - {"runs"}:
        table = sources.get(name, result).table(name)
        assert COLUMNS[name].keys() <= set(table), name


@pytest.mark.slow
def test_the_documented_query_runs_over_results_of_many_machines(results, tmp_path):
    elsewhere = shutil.copytree(results["googlenet"], tmp_path / "elsewhere")
    manifest = json.loads((elsewhere / "run.json").read_text())
    manifest["machine"].update(host="edge-7", cpu="Another CPU")
    (elsewhere / "run.json").write_text(json.dumps(manifest))
    (tmp_path / "meter.csv").write_text(METER_LOG)
    copy = shutil.copytree(elsewhere, tmp_path / "copy")
    for result in (results["googlenet"], elsewhere, copy, tmp_path / "meter.csv"):
        cli("export", result, "--format", "parquet", "-o", tmp_path / "fleet")
    for name in COLUMNS:
        first, *others = map(pq.read_schema, (tmp_path / "fleet" / name).iterdir())
        assert others == [first] * 2
    page = (ROOT / "docs" / "exports.md").read_text()
    (query,) = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    query = query.replace("'fleet/", f"'{tmp_path}/fleet/")
    found = duckdb.sql(query).df().set_index(["host", "type"])
    types = itttrace.load(elsewhere).table("layers", by="type").set_index("type")
    assert len(found) == 2 * len(types)
    assert found.loc["edge-7", "cpu"].unique().tolist() == ["Another CPU"]
    mean_ms = types.loc["Convolution", "self_ns"] / 12e6
    assert found.loc[("edge-7", "Convolution"), "ms"] == pytest.approx(mean_ms)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["-o a.json", "-o a.json.gz", "-o a.folded", "-o a.parquet", "--format parquet -o a"]
)
def test_a_failed_write_keeps_the_earlier_files(googlenet, tmp_path, flags):
    def files():
        paths = filter(Path.is_file, tmp_path.rglob("*"))
        return {path: (path.stat().st_ino, path.read_bytes()) for path in paths}

    def small():
        resource.setrlimit(resource.RLIMIT_FSIZE, (7000, 7000))

    cli("export", googlenet, *flags.split(), cwd=tmp_path)
    before = files()
    line = refusal("export", googlenet, *flags.split(), cwd=tmp_path, preexec_fn=small)
    assert "cannot write" in line
    assert files() == before


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("-o a.txt", "give the format"),
        ("", "--format"),
        ("--format parquet", "-o PATH"),
        ("-o a.json --table spans", "does not take --table"),
        ("--format parquet -o meter.csv/a", "cannot write"),
        ("--format chrome -o meter.csv", "is the input"),
        ("-o a.folded", "no call stacks"),
        ("-o a.parquet", "no spans"),
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(tmp_path, flags, says):
    (tmp_path / "meter.csv").write_text(METER_LOG)
    assert says in refusal("export", "meter.csv", *flags.split(), cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["meter.csv"]
